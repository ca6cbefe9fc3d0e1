//! Classes other than the built-in ones. `tiebreak._classes` says how to take each apart.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

pub struct Class {
    pub id: [u8; 4],
    class: Py<PyType>,
    name: String,
    flatten: Py<PyAny>,
    pub rebuild: Py<PyAny>,
    pub show: Py<PyAny>,
    /// Where each part is, for errors.
    pub place: Py<PyAny>,
    pub immutable: bool,
}

impl Class {
    fn new(class: &Bound<'_, PyType>) -> PyResult<Self> {
        let form = class.py().import("tiebreak._classes")?.call_method1("form_of", (class,))?;
        let name: String = form.getattr("name")?.extract()?;
        let function = |name: &str| form.getattr(name).map(Bound::unbind);
        Ok(Self {
            id: fnv1a(&name).to_be_bytes(),
            class: class.clone().unbind(),
            name,
            flatten: function("flatten")?,
            rebuild: function("rebuild")?,
            show: function("show")?,
            place: function("place")?,
            immutable: form.getattr("immutable")?.extract()?,
        })
    }

    pub fn parts<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
        Ok(self.flatten.bind(value.py()).call1((value,))?.cast_into()?)
    }
}

/// A hash that is the same on every machine, since sorted successors are ordered by it.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The classes that a model has used, on any worker.
#[derive(Default)]
pub struct Registry(Mutex<HashMap<[u8; 4], Arc<Class>>>);

/// One worker's view of a [`Registry`].
pub struct Classes {
    registry: Arc<Registry>,
    by_address: HashMap<usize, Arc<Class>>,
    by_id: HashMap<[u8; 4], Arc<Class>>,
}

impl Classes {
    pub(super) fn new(registry: Arc<Registry>) -> Self {
        Self { registry, by_address: HashMap::default(), by_id: HashMap::default() }
    }

    pub(super) fn of(&mut self, value: &Bound<'_, PyAny>) -> PyResult<Arc<Class>> {
        // A `Class` keeps its type alive, so the address cannot come to mean another.
        let address = value.get_type_ptr().addr();
        if let Some(class) = self.by_address.get(&address) {
            return Ok(class.clone());
        }
        let new = Arc::new(Class::new(&value.get_type())?);
        let class = self.registry.0.lock().entry(new.id).or_insert_with(|| new.clone()).clone();
        if !class.class.is(&new.class) {
            return Err(PyTypeError::new_err(format!(
                "its class cannot be told from another one called {}. If the class was defined \
                 again, as by rerunning a cell, make the tb.Model again; otherwise rename one",
                class.name
            )));
        }
        self.by_address.insert(address, class.clone());
        Ok(class)
    }

    pub(super) fn named(&mut self, id: [u8; 4]) -> PyResult<Arc<Class>> {
        if let Some(class) = self.by_id.get(&id) {
            return Ok(class.clone());
        }
        let class = self.registry.0.lock().get(&id).cloned();
        let class = class.ok_or_else(|| PyValueError::new_err("a state names an unknown class"))?;
        self.by_id.insert(id, class.clone());
        Ok(class)
    }
}
