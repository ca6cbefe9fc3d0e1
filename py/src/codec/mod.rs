//! Python values as canonical bytes.
//!
//! Two values have one encoding exactly if they have the same types and contents. Sets and dicts
//! are written in the order of their members' encodings, and a class is written as a hash of its
//! name. Nothing depends on `hash`, `==`, `repr`, addresses or what was encoded before. Encodings
//! are never stored, so the format may change.

mod classes;
mod decode;
mod describe;
mod encode;

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

pub use self::classes::Classes;
use self::classes::Registry;
pub use self::decode::decode;
pub use self::describe::describe;
pub use self::encode::encode;

/// Values nest no deeper than this, which also catches those that contain themselves.
const MAX_DEPTH: usize = 1000;

/// The first byte of a value. A byte below `POSITIVE` is that int.
mod tag {
    /// Plus 0 to 7: then one to eight bytes, most significant first.
    pub const POSITIVE: u8 = 200;
    /// Likewise, for the complement.
    pub const NEGATIVE: u8 = 208;
    /// A length and hexadecimal digits.
    pub const BIG_INT: u8 = 216;
    pub const NONE: u8 = 217;
    pub const FALSE: u8 = 218;
    pub const TRUE: u8 = 219;
    pub const FLOAT: u8 = 220;
    /// UTF-8 with each byte plus one, then a zero, so that strings sort as in Python.
    pub const STR: u8 = 221;
    pub const BYTES: u8 = 222;
    /// These have a count and then their members.
    pub const TUPLE: u8 = 223;
    pub const LIST: u8 = 224;
    pub const SET: u8 = 225;
    pub const FROZENSET: u8 = 226;
    pub const DICT: u8 = 227;
    /// A class's four bytes, then a count and the parts of its instance.
    pub const INSTANCE: u8 = 228;
}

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
    fn new() -> Self {
        Self(Arc::default())
    }

    fn encode<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let mut bytes = Vec::new();
        encode(value, &mut self.classes(), &mut bytes)?;
        Ok(PyBytes::new(value.py(), &bytes))
    }

    fn decode<'py>(&self, py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        Ok(decode(py, bytes, &mut self.classes())?.0)
    }
}
