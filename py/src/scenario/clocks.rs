//! Redirects the functions in C that read a clock.
//!
//! A hook replaces a call in bytecode, but C code can call `time.time` too, as it does for a
//! default factory. So for the time of a search, each function's entry in its method table is
//! changed. That reaches every reference to it, and is how the library time-machine works.

use std::ptr::null_mut;
use std::sync::atomic::{
    AtomicPtr,
    Ordering::{Relaxed, Release},
};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyTuple};

use super::baton::controlled;

type Raw = *mut ffi::PyObject;

const FUNCTIONS: usize = 8;
static ORIGINALS: [AtomicPtr<()>; FUNCTIONS] = [const { AtomicPtr::new(null_mut()) }; FUNCTIONS];

/// The scenario's answer, or `None` if the real clock is to be read.
///
/// # Safety
/// The thread is attached, and `owner` is live.
unsafe fn answer<'py>(
    index: usize,
    owner: Raw,
    arguments: impl FnOnce(Python<'py>) -> PyResult<Bound<'py, PyTuple>>,
) -> Option<Raw> {
    // SAFETY: the caller promises both.
    let (py, owner) = unsafe {
        let py = Python::assume_attached();
        (py, Bound::from_borrowed_ptr(py, owner))
    };
    let runtime = controlled(|run| Ok(run.runtime.clone_ref(py))).ok()??;
    match arguments(py).and_then(|own| runtime.call_method1(py, "read_for_c", (index, owner, own)))
    {
        Ok(time) => (!time.is_none(py)).then(|| time.into_ptr()),
        Err(error) => Some((error.restore(py), null_mut()).1),
    }
}

unsafe extern "C" fn without_arguments<const INDEX: usize>(owner: Raw, nothing: Raw) -> Raw {
    // SAFETY: Python calls it as it would the original, which has this signature.
    unsafe {
        let original: ffi::PyCFunction = std::mem::transmute(ORIGINALS[INDEX].load(Relaxed));
        answer(INDEX, owner, |py| Ok(PyTuple::empty(py)))
            .unwrap_or_else(|| original(owner, nothing))
    }
}

/// `datetime.now` has one parameter, so the name of a keyword makes no difference.
unsafe extern "C" fn now(owner: Raw, values: *const Raw, count: isize, names: Raw) -> Raw {
    // SAFETY: as above. There is a value for each positional argument and for each name.
    unsafe {
        let original: ffi::PyCFunctionFastWithKeywords =
            std::mem::transmute(ORIGINALS[0].load(Relaxed));
        let count_with_names = count + if names.is_null() { 0 } else { ffi::PyTuple_Size(names) };
        let arguments = |py| {
            PyTuple::new(
                py,
                (0..count_with_names).map(|at| Bound::from_borrowed_ptr(py, *values.offset(at))),
            )
        };
        answer(0, owner, arguments).unwrap_or_else(|| original(owner, values, count, names))
    }
}

/// `functions` are `datetime.now`, and then those that take no argument. One that a test has
/// replaced is left alone.
#[pyfunction]
pub fn redirect_clocks(functions: [Bound<'_, PyAny>; FUNCTIONS], is_on: bool) {
    let replacements = [
        now as *mut (),
        without_arguments::<1> as _,
        without_arguments::<2> as _,
        without_arguments::<3> as _,
        without_arguments::<4> as _,
        without_arguments::<5> as _,
        without_arguments::<6> as _,
        without_arguments::<7> as _,
    ];
    for (index, function) in
        functions.iter().enumerate().filter(|own| own.1.is_instance_of::<PyCFunction>())
    {
        // SAFETY: a built-in function's first field points to its static, writable entry, which
        // starts with a name and then the code. The flags confirm the signature.
        unsafe {
            let flags = ffi::PyCFunction_GetFlags(function.as_ptr()) & !ffi::METH_CLASS;
            if flags
                != if index == 0 {
                    ffi::METH_FASTCALL | ffi::METH_KEYWORDS
                } else {
                    ffi::METH_NOARGS
                }
            {
                continue;
            }
            let entry = *function.as_ptr().add(1).cast::<*mut ffi::PyMethodDef>();
            let code = AtomicPtr::<()>::from_ptr((&raw mut (*entry).ml_meth).cast());
            match (is_on, code.load(Relaxed) == replacements[index]) {
                (true, false) => {
                    ORIGINALS[index].store(code.load(Relaxed), Relaxed);
                    code.store(replacements[index], Release);
                }
                (false, true) => code.store(ORIGINALS[index].load(Relaxed), Release),
                _ => {}
            }
        }
    }
}
