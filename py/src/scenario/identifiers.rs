//! Lets a scenario's threads have the identifiers that the run gives them.
//!
//! Those note how they are used. The first thread's equals that of the main thread, which code may
//! have noted when it was imported.

use std::cell::RefCell;

use pyo3::ffi;
use pyo3::prelude::*;

use crate::redirect::{Original, Raw};

static ORIGINAL: Original = Original::new();

thread_local! {
    static BORROWED: RefCell<Option<Py<PyAny>>> = const { RefCell::new(None) };
}

unsafe extern "C" fn get_ident(owner: Raw, nothing: Raw) -> Raw {
    let borrowed = BORROWED.try_with(|own| own.borrow().as_ref().map(Py::as_ptr));
    // SAFETY: Python calls it as it would the original, which has this signature. The thread's own
    // reference keeps its identifier alive.
    unsafe {
        let original: ffi::PyCFunction = std::mem::transmute(ORIGINAL.code());
        borrowed.ok().flatten().map_or_else(|| original(owner, nothing), |own| ffi::Py_NewRef(own))
    }
}

/// `function` is `_thread.get_ident`.
#[pyfunction]
pub fn redirect_identifiers(function: Bound<'_, PyAny>, is_on: bool) {
    // SAFETY: the replacement takes no arguments.
    unsafe { ORIGINAL.redirect(&function, ffi::METH_NOARGS, get_ident as _, is_on) }
}

/// Gives the calling thread this identifier, or its own again.
#[pyfunction]
pub fn borrow_identifier(identifier: Option<Py<PyAny>>) {
    drop(BORROWED.replace(identifier));
}
