//! Redirects a built-in function, by changing its entry in its method table.
//!
//! That reaches every reference to it, also from C code, and is how the library time-machine works.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{
    AtomicPtr,
    Ordering::{Relaxed, Release},
};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyTuple};

pub type Raw = *mut ffi::PyObject;

/// The flags of a function that is an [`ffi::PyCFunctionFastWithKeywords`].
pub const WITH_KEYWORDS: c_int = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;

/// The code that a redirected function had.
pub struct Original(AtomicPtr<()>);

impl Original {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    pub fn code(&self) -> *mut () {
        self.0.load(Relaxed)
    }

    /// Sends the calls of `function` to `replacement`, or back. A function that is not built in,
    /// such as a mock, is left alone.
    ///
    /// # Safety
    /// `replacement` has the signature that `flags` stand for.
    pub unsafe fn redirect(
        &self,
        function: &Bound<'_, PyAny>,
        flags: c_int,
        replacement: *mut (),
        is_on: bool,
    ) {
        // SAFETY: a built-in function's first field points to its static, writable entry, which
        // starts with a name and then the code. The flags confirm the signature.
        unsafe {
            if !function.is_instance_of::<PyCFunction>()
                || ffi::PyCFunction_GetFlags(function.as_ptr()) & !ffi::METH_CLASS != flags
            {
                return;
            }
            let entry = *function.as_ptr().add(1).cast::<*mut ffi::PyMethodDef>();
            let code = AtomicPtr::<()>::from_ptr((&raw mut (*entry).ml_meth).cast());
            match (is_on, code.load(Relaxed) == replacement) {
                (true, false) => {
                    self.0.store(code.load(Relaxed), Relaxed);
                    code.store(replacement, Release);
                }
                (false, true) => code.store(self.code(), Release),
                _ => {}
            }
        }
    }
}

/// The values of a call's positional arguments, and then those of its keywords.
///
/// # Safety
/// The last three arguments are those of a call to a function [`WITH_KEYWORDS`].
pub unsafe fn values_of(
    py: Python<'_>,
    values: *const Raw,
    count: isize,
    names: Raw,
) -> PyResult<Bound<'_, PyTuple>> {
    // SAFETY: there is a value for each positional argument and for each name.
    unsafe {
        let all = count + if names.is_null() { 0 } else { ffi::PyTuple_Size(names) };
        PyTuple::new(py, (0..all).map(|at| Bound::from_borrowed_ptr(py, *values.offset(at))))
    }
}
