//! Gives the engine's threads the caller's context variables, such as `decimal`'s precision.

use pyo3::ffi;
use pyo3::prelude::*;

pub struct CallersContext(Vec<(Py<PyAny>, Py<PyAny>)>);

impl CallersContext {
    pub fn capture(py: Python<'_>) -> PyResult<Self> {
        let items =
            py.import("contextvars")?.call_method0("copy_context")?.call_method0("items")?;
        items.try_iter()?.map(|item| item?.extract()).collect::<PyResult<_>>().map(Self)
    }

    /// As `Python::attach`. A thread that Python knows already keeps its own variables.
    pub fn attach(&self, work: impl FnOnce(Python<'_>)) {
        // SAFETY: the call may be made on any thread, attached or not.
        let is_new = unsafe { ffi::PyGILState_GetThisThreadState() }.is_null();
        Python::attach(|py| {
            for (variable, value) in self.0.iter().filter(|_| is_new) {
                if let Err(error) = variable.call_method1(py, "set", (value,)) {
                    error.write_unraisable(py, None);
                }
            }
            work(py);
        });
    }
}
