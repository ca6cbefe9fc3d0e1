//! What the hooks of one search share.

use std::sync::atomic::AtomicBool;

use pyo3::prelude::*;

#[pyclass(frozen, module = "tiebreak._native")]
pub struct HookedSearch {
    /// Whether this search has made a dict in the order of a set. Dicts then count as sets.
    pub dicts_vary: AtomicBool,
    /// Names the line that a frame has come to. It gives `None` if the user vouches for that line.
    place_of: Py<PyAny>,
    /// Whether the user vouches for any line.
    vouches: bool,
}

#[pymethods]
impl HookedSearch {
    #[new]
    fn new(place_of: Py<PyAny>, vouches: bool) -> Self {
        Self { dicts_vary: false.into(), place_of, vouches }
    }
}

impl HookedSearch {
    pub fn is_vouched_for(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.vouches && self.current_place(py)?.is_none())
    }

    pub fn current_place(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.place_of.call1(py, (crate::hook::current_frame(py),))?.extract(py)
    }
}
