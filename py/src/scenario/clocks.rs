//! Redirects the functions in C that read a clock.
//!
//! A hook replaces a call in bytecode, but C code can call `time.time` too, as it does for a
//! default factory. So those functions are redirected for the time of a search.

use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::baton::controlled;
use crate::redirect::{Original, Raw, WITH_KEYWORDS, values_of};

const FUNCTIONS: usize = 8;
static ORIGINALS: [Original; FUNCTIONS] = [const { Original::new() }; FUNCTIONS];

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
        let original: ffi::PyCFunction = std::mem::transmute(ORIGINALS[INDEX].code());
        answer(INDEX, owner, |py| Ok(PyTuple::empty(py)))
            .unwrap_or_else(|| original(owner, nothing))
    }
}

/// `datetime.now` has one parameter, so the name of a keyword makes no difference.
unsafe extern "C" fn now(owner: Raw, values: *const Raw, count: isize, names: Raw) -> Raw {
    // SAFETY: as above.
    unsafe {
        let original: ffi::PyCFunctionFastWithKeywords = std::mem::transmute(ORIGINALS[0].code());
        answer(0, owner, |py| values_of(py, values, count, names))
            .unwrap_or_else(|| original(owner, values, count, names))
    }
}

/// `functions` are `datetime.now`, and then those that take no argument.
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
    for (index, function) in functions.iter().enumerate() {
        let flags = if index == 0 { WITH_KEYWORDS } else { ffi::METH_NOARGS };
        // SAFETY: only the first replacement takes arguments.
        unsafe { ORIGINALS[index].redirect(function, flags, replacements[index], is_on) }
    }
}
