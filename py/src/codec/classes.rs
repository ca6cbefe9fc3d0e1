//! Classes other than the built-in ones. `tiebreak._models.states.classes` says how to take each
//! apart.

mod class;
mod leaves;
mod new_tuple;
mod recent;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyType;

pub use self::class::Class;
use self::class::fnv1a;
pub(super) use self::leaves::Leaves;
pub(super) use self::new_tuple::NewTuple;
pub(super) use self::recent::Frozen;
use self::recent::RecentParts;
use super::small_ints::SmallInts;

/// The classes that a model has used, on any worker.
pub struct Registry {
    known: Mutex<BTreeMap<[u8; 4], Arc<Class>>>,
    form_of: Py<PyAny>,
    /// Gives the classes that a state from another process may name, as lists by their name.
    candidates: Option<Py<PyAny>>,
    sort_keys: bool,
    small_ints: SmallInts,
}

impl Registry {
    pub(super) fn new(
        form_of: Bound<'_, PyAny>,
        candidates: Option<Py<PyAny>>,
        sort_keys: bool,
    ) -> Self {
        let small_ints = SmallInts::new(form_of.py());
        Self {
            known: Mutex::default(),
            form_of: form_of.unbind(),
            candidates,
            sort_keys,
            small_ints,
        }
    }

    pub(super) fn add(&self, class: &Bound<'_, PyType>) -> PyResult<Arc<Class>> {
        let new = Arc::new(Class::new(&self.form_of.bind(class.py()).call1((class,))?, class)?);
        let known = self.known.lock().entry(new.id).or_insert_with(|| new.clone()).clone();
        if !known.class.is(class) {
            return Err(PyTypeError::new_err(format!(
                "its class cannot be told from another one called {}. If the class was defined \
                 again, as by rerunning a cell, make the tb.Model again; otherwise rename one",
                known.name
            )));
        }
        Ok(known)
    }

    /// A class that no state of this process has had yet, but one from a checkpoint has.
    #[cold]
    fn recall(&self, py: Python<'_>, id: [u8; 4]) -> PyResult<Arc<Class>> {
        let candidates: BTreeMap<String, Vec<Bound<'_, PyType>>> = match &self.candidates {
            Some(candidates) => candidates.bind(py).call0()?.extract()?,
            None => BTreeMap::new(),
        };
        let named = candidates.iter().filter(|(name, _)| fnv1a(name).to_be_bytes() == id);
        let mut classes = named.flat_map(|(name, all)| all.iter().map(move |class| (name, class)));
        match (classes.next(), classes.next()) {
            (Some((_, class)), None) => self.add(class),
            (Some((name, _)), Some(_)) => Err(PyValueError::new_err(format!(
                "a state names the class {name}, and there are several of that name"
            ))),
            (None, _) => Err(PyValueError::new_err(
                "a state names an unknown class: define or import it before the search",
            )),
        }
    }

    pub(super) fn types(&self, py: Python<'_>) -> Vec<Py<PyType>> {
        self.known.lock().values().map(|known| known.class.clone_ref(py)).collect()
    }
}

/// One worker's view of a [`Registry`], and what it keeps from one state to the next.
pub struct Classes {
    registry: Arc<Registry>,
    by_address: HashMap<usize, Arc<Class>>,
    by_id: HashMap<[u8; 4], Arc<Class>>,
    pub(super) recent: RecentParts,
    pub(super) leaves: Leaves,
    /// The class of the state that was encoded last.
    pub(super) last_record: Option<Arc<Class>>,
    sort_keys: bool,
}

impl Classes {
    pub(super) fn new(registry: Arc<Registry>) -> Self {
        let (by_address, by_id, recent, leaves) = Default::default();
        let sort_keys = registry.sort_keys;
        Self { registry, by_address, by_id, recent, leaves, last_record: None, sort_keys }
    }

    /// Another view, whose encodings ignore the order of a dict's keys.
    pub fn with_sorted_keys(&self) -> Self {
        Self { sort_keys: true, ..Self::new(self.registry.clone()) }
    }

    #[inline(always)]
    pub(super) fn small_ints(&self) -> &SmallInts {
        &self.registry.small_ints
    }

    pub(super) fn sort_keys(&self) -> bool {
        self.sort_keys
    }

    pub(super) fn of(&mut self, value: &Bound<'_, PyAny>) -> PyResult<Arc<Class>> {
        // A `Class` keeps its type alive, so the address cannot come to mean another.
        let address = value.get_type_ptr().addr();
        if let Some(class) = self.by_address.get(&address) {
            return Ok(class.clone());
        }
        let class = self.registry.add(&value.get_type())?;
        self.by_address.insert(address, class.clone());
        Ok(class)
    }

    pub fn named(&mut self, py: Python<'_>, id: [u8; 4]) -> PyResult<Arc<Class>> {
        if let Some(class) = self.by_id.get(&id) {
            return Ok(class.clone());
        }
        let class = self.registry.known.lock().get(&id).cloned();
        let class = class.map_or_else(|| self.registry.recall(py, id), Ok)?;
        self.by_id.insert(id, class.clone());
        Ok(class)
    }
}
