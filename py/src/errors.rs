//! The engine's errors as exceptions, and exceptions as a callback's errors.

use std::cell::Cell;

use pyo3::create_exception;
use pyo3::exceptions::{
    PyException, PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PySystemExit,
    PyValueError,
};
use pyo3::prelude::*;
use tiebreak::{CallbackError, Error, Interrupt};

use crate::trace::Trace;

create_exception!(tiebreak, UsageError, PyValueError, "An option, a model or a file is wrong.");
create_exception!(tiebreak, ReplayError, UsageError, "A trace does not apply from step `step` on.");
create_exception!(tiebreak._native, Failure, PyException, "The parts of a `ModelError`.");

pub fn to_python(py: Python<'_>, error: Error) -> PyErr {
    match error {
        Error::Usage(message) | Error::Format(message) => UsageError::new_err(message),
        Error::Mismatch { step, message, .. } => {
            let error = ReplayError::new_err(message);
            error.value(py).setattr("step", step).err().unwrap_or(error)
        }
        Error::Io { path, source } => match source.raw_os_error() {
            Some(code) => {
                let words = source.to_string().replace(&format!(" (os error {code})"), "");
                PyOSError::new_err((code, words, path.into_os_string()))
            }
            None => PyOSError::new_err(format!("{}: {source}", path.display())),
        },
        Error::Model(failure) => {
            let cause = failure.cause.and_then(|cause| cause.downcast::<PyErr>().ok());
            let stats = serde_json::to_string(&failure.stats).unwrap_or_default();
            let (cause, trace) =
                (cause.map(|cause| cause.into_value(py)), failure.trace.map(Trace));
            Failure::new_err((failure.message, cause, trace, stats, failure.seed))
        }
        error => PyRuntimeError::new_err(error.to_string()),
    }
}

thread_local! {
    /// Whether a callback on this thread took a Ctrl-C, which the call around it owes the user.
    pub static INTERRUPTED: Cell<bool> = const { Cell::new(false) };
    /// The `SystemExit` of a callback on this thread. A call that outlives failures must pass it on.
    pub static EXIT: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs part of a callback with the interpreter. Ctrl-C or a lack of memory inside it is not the
/// model's failure.
#[inline]
pub fn in_callback<T>(body: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, CallbackError> {
    Python::attach(|py| {
        body(py).map_err(|error| match error.is_instance_of::<PyKeyboardInterrupt>(py) {
            true => {
                INTERRUPTED.set(true);
                Interrupt.into()
            }
            false if error.is_instance_of::<PyMemoryError>(py) => {
                std::io::Error::from(std::io::ErrorKind::OutOfMemory).into()
            }
            false if error.is_instance_of::<PySystemExit>(py) => {
                EXIT.set(Some(error.clone_ref(py)));
                error.into()
            }
            false => error.into(),
        })
    })
}

/// Whether a callback raised it, as opposed to being stopped.
pub fn is_exception(error: &CallbackError) -> bool {
    let is_ordinary = |own: &PyErr| Python::attach(|py| own.is_instance_of::<PyException>(py));
    error.downcast_ref().is_some_and(is_ordinary)
}
