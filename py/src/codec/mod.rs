//! Python values as canonical bytes.
//!
//! Two values have one encoding exactly if they have the same types and contents, and share the
//! same objects. Sets are written in the order of their members' encodings, and a class is written
//! as a hash of its name. Nothing depends on `hash`, `==`, `repr`, addresses or what was encoded
//! before. Only checkpoints store encodings, so the format may change with any version.
//!
//! Nothing here recurses over a value, since the caller's thread may have a small stack.

mod classes;
mod container;
mod decode;
mod describe;
mod encode;
mod format;
mod sharing;
mod small_ints;

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use self::classes::Registry;
pub use self::classes::{Class, Classes};
pub use self::container::{Container, has_identity, is_atom};
pub use self::decode::{assemble, decode};
pub use self::describe::describe;
pub use self::encode::encode;
pub use self::format::{is_nan, is_number, tag};
pub use self::sharing::{Occurrence, sharing};

/// Knows the classes that one model's states have used, so as to rebuild their instances.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Codec(Arc<Registry>);

impl Codec {
    pub fn classes(&self) -> Classes {
        Classes::new(self.0.clone())
    }
}

#[pymethods]
impl Codec {
    #[new]
    #[pyo3(signature = (form_of = None, sort_keys = false, types = Vec::new(), candidates = None))]
    fn new(
        py: Python<'_>,
        form_of: Option<Bound<'_, PyAny>>,
        sort_keys: bool,
        types: Vec<Bound<'_, PyType>>,
        candidates: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let usual = || py.import("tiebreak._models.states.classes")?.getattr("form_of");
        let registry = Registry::new(form_of.map_or_else(usual, Ok)?, candidates, sort_keys);
        types.iter().try_for_each(|class| registry.add(class).map(drop))?;
        Ok(Self(Arc::new(registry)))
    }

    fn types(&self, py: Python<'_>) -> Vec<Py<PyType>> {
        self.0.types(py)
    }

    fn encode<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let mut bytes = Vec::new();
        encode(value, &mut self.classes(), &mut bytes)?;
        Ok(PyBytes::new(value.py(), &bytes))
    }

    /// Whether an encoded value may hold a set.
    fn holds_set(&self, bytes: &[u8]) -> bool {
        bytes.iter().any(|&byte| matches!(byte, tag::SET | tag::FROZENSET))
    }

    fn describe(&self, value: &Bound<'_, PyAny>) -> PyResult<String> {
        describe(value, &mut self.classes())
    }

    fn decode<'py>(&self, py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        Ok(decode(py, bytes, &mut self.classes())?.value.clone())
    }
}
