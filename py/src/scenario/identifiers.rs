//! Lets a scenario's first thread have the identifier of the main thread.
//!
//! It runs on a worker of the pool, but code may have noted the main thread when it was imported.

use std::cell::Cell;

use pyo3::ffi;
use pyo3::prelude::*;

use crate::redirect::{Original, Raw};

static ORIGINAL: Original = Original::new();

thread_local! {
    static BORROWED: Cell<Option<u64>> = const { Cell::new(None) };
}

unsafe extern "C" fn get_ident(owner: Raw, nothing: Raw) -> Raw {
    // SAFETY: Python calls it as it would the original, which has this signature.
    unsafe {
        let original: ffi::PyCFunction = std::mem::transmute(ORIGINAL.code());
        match BORROWED.get() {
            Some(identifier) => ffi::PyLong_FromUnsignedLongLong(identifier),
            None => original(owner, nothing),
        }
    }
}

/// `function` is `_thread.get_ident`. It gives the calling thread this identifier, or its own again.
#[pyfunction]
pub fn borrow_identifier(function: Bound<'_, PyAny>, identifier: Option<u64>) {
    BORROWED.set(identifier);
    // SAFETY: the replacement takes no arguments.
    unsafe { ORIGINAL.redirect(&function, ffi::METH_NOARGS, get_ident as _, identifier.is_some()) }
}
