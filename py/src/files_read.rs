//! Tells Python of each file that is about to be opened or asked about, and of each folder to list.
//!
//! An audit hook would too, but it cannot be removed, and it halves the speed of `copy.deepcopy`.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::redirect::{Original, Raw, WITH_KEYWORDS, values_of};

static ORIGINALS: [Original; 6] = [const { Original::new() }; 6];
static NOTE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
/// How many searches want to be told.
static LISTENERS: Mutex<usize> = Mutex::new(0);

unsafe extern "C" fn open<const INDEX: usize>(
    owner: Raw,
    values: *const Raw,
    count: isize,
    names: Raw,
) -> Raw {
    // SAFETY: Python calls it as it would the original, which has this signature.
    unsafe {
        let py = Python::assume_attached();
        let original: ffi::PyCFunctionFastWithKeywords =
            std::mem::transmute(ORIGINALS[INDEX].code());
        let noted = NOTE.get(py).map(|note| {
            let keywords = Bound::from_borrowed_ptr_or_opt(py, names);
            note.call1(py, (INDEX, values_of(py, values, count, names)?, keywords))
        });
        match noted {
            Some(Err(error)) => (error.restore(py), null_mut()).1,
            _ => original(owner, values, count, names),
        }
    }
}

/// The last function is `sqlite3.connect`, which takes a tuple and a dict before Python 3.11.
const CONNECT: usize = 5;

unsafe extern "C" fn connect(owner: Raw, values: Raw, keywords: Raw) -> Raw {
    // SAFETY: as for `open`.
    unsafe {
        let py = Python::assume_attached();
        let original: ffi::PyCFunctionWithKeywords = std::mem::transmute(ORIGINALS[CONNECT].code());
        let given = (CONNECT, Bound::from_borrowed_ptr(py, values), py.None());
        match NOTE.get(py).map(|note| note.call1(py, given)) {
            Some(Err(error)) => (error.restore(py), null_mut()).1,
            _ => original(owner, values, keywords),
        }
    }
}

/// `functions` are those that take a path, such as `io.open`. `note` gets the index of one, a call's
/// values and its keywords, if any.
#[pyfunction]
pub fn redirect_open(functions: [Bound<'_, PyAny>; 6], note: Bound<'_, PyAny>, is_on: bool) {
    NOTE.get_or_init(note.py(), || note.unbind());
    let mut listeners = LISTENERS.lock().unwrap_or_else(PoisonError::into_inner);
    *listeners = if is_on { *listeners + 1 } else { listeners.saturating_sub(1) };
    let is_on = *listeners > 0;
    let replacements = [
        open::<0> as *mut (),
        open::<1> as _,
        open::<2> as _,
        open::<3> as _,
        open::<4> as _,
        open::<CONNECT> as _,
    ];
    for (index, replacement) in replacements.into_iter().enumerate() {
        // SAFETY: the replacement takes keywords.
        unsafe { ORIGINALS[index].redirect(&functions[index], WITH_KEYWORDS, replacement, is_on) }
    }
    let flags = ffi::METH_VARARGS | ffi::METH_KEYWORDS;
    // SAFETY: the replacement takes a tuple and a dict.
    unsafe { ORIGINALS[CONNECT].redirect(&functions[CONNECT], flags, connect as _, is_on) }
}
