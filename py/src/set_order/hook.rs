//! The hook that notes a set in a usual run, and reorders it in a repeated one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyCFunction, PyDict, PyDictItems, PyDictKeys, PyDictValues, PyFrozenSet, PyInt, PyList, PySet,
    PyString, PyTuple, PyType,
};

use super::orders::{Noted, Order, PLACES, THOROUGH_PASSES, note, other_order};
use crate::hook::{current_frame, hook, is_set};

/// At a line that is not suspect, the first so many sets are tested, and then one in so many.
const PASSES_TESTED: usize = 500;
const GAP: usize = 101;

type Object<'py> = Bound<'py, PyAny>;

/// Gets the operands of an instruction that may loop over a set.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct SetHook {
    /// At a call, the names of the functions that loop over their arguments.
    consumers: Option<Py<PyFrozenSet>>,
    /// Whether the source suggests that the order matters here.
    is_suspect: bool,
    is_split: bool,
    is_starred: bool,
    passes: AtomicUsize,
    search: Mutex<(Arc<AtomicBool>, Option<Py<PyAny>>)>,
}

/// Readies hooks for a search. Each comes with what empties the cache of its function, if any.
#[pyfunction]
pub fn reset_hooks(hooks: Vec<(Bound<'_, SetHook>, Option<Py<PyAny>>)>) {
    let dicts_vary = Arc::<AtomicBool>::default();
    for (own, cache_clear) in hooks {
        own.get().passes.store(0, Relaxed);
        let _old =
            std::mem::replace(&mut *own.get().search.lock(), (dicts_vary.clone(), cache_clear));
    }
}

#[pymethods]
impl SetHook {
    #[new]
    fn new(
        consumers: Option<Py<PyFrozenSet>>,
        is_suspect: bool,
        is_split: bool,
        is_starred: bool,
    ) -> Self {
        let (passes, search) = Default::default();
        Self { consumers, is_suspect, is_split, is_starred, passes, search }
    }

    fn __rmatmul__<'py>(&self, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        if self.consumers.is_none()
            && operands.len() == 1
            && !self.varies(&*operands.get_borrowed_item(0)?)
        {
            return Ok(operands.clone());
        }
        hook(operands, self.is_split, |stack| match (&self.consumers, &mut stack[..]) {
            (Some(names), [callee]) if callee.is_instance_of::<PyCFunction>() => {
                let owner = callee.getattr(intern!(callee.py(), "__self__"))?;
                if owner.is_exact_instance_of::<PySet>()
                    && consumer_name(callee, names)?.is_some()
                    && let Some(members) = self.members_of(&owner)?
                {
                    // It is `pop`, which now gives the first of these.
                    owner.call_method1("remove", (&members[0],))?;
                    *callee = PyList::new(owner.py(), &members[..1])?.getattr("pop")?;
                }
                Ok(())
            }
            (Some(names), [callee, arguments @ ..]) => {
                if arguments.iter().any(|each| self.varies(each))
                    && (self.is_starred || shows_order(callee, arguments, names)?)
                {
                    arguments.iter_mut().try_for_each(|each| self.reorder(each))?;
                }
                Ok(())
            }
            (_, all) => all.iter_mut().try_for_each(|each| self.reorder(each)),
        })
    }
}

impl SetHook {
    fn varies(&self, object: &Object<'_>) -> bool {
        let is_dict = || {
            object.is_exact_instance_of::<PyDict>()
                || object.is_exact_instance_of::<PyDictKeys>()
                || object.is_exact_instance_of::<PyDictValues>()
                || object.is_exact_instance_of::<PyDictItems>()
        };
        is_set(object) || is_dict() && self.search.lock().0.load(Relaxed)
    }

    /// The members in the order of this run, unless that is their own.
    fn members_of<'py>(&self, set: &Object<'py>) -> PyResult<Option<Vec<Object<'py>>>> {
        let size = if self.varies(set) { set.len()? } else { 0 };
        if size < 2 || is_set(set) && has_fixed_order(set, size)? {
            return Ok(None);
        }
        let Some(order) = other_order() else {
            let passes = self.passes.fetch_add(1, Relaxed);
            if self.is_suspect || passes < PASSES_TESTED || passes.is_multiple_of(GAP) {
                let (dicts_vary, cache_clear) = &*self.search.lock();
                // To empty a cache any more often would defeat it.
                let clears = cache_clear.iter().filter(|_| passes < THOROUGH_PASSES);
                let cache_clears = clears.map(|own| own.clone_ref(set.py())).collect();
                note(Noted { size, passes, dicts_vary: dicts_vary.clone(), cache_clears });
            }
            return Ok(None);
        };
        let mut members = set.try_iter()?.collect::<PyResult<Vec<_>>>()?;
        match order {
            Order::Reversed => members.reverse(),
            Order::Rotated(places) => members.rotate_left(places % size),
            Order::Sorted { descending } => {
                members.sort_by_cached_key(|each| {
                    each.hash().map_or(0, |own| own ^ -isize::from(descending))
                });
            }
        }
        if let Some(frame) = current_frame(set.py()) {
            static PLACE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            let file = frame.getattr("f_code")?.getattr("co_filename")?;
            let place = PLACE.import(set.py(), "tiebreak._models.bytecodes", "place")?;
            let place = place.call1((file, frame.getattr("f_lineno")?))?.extract()?;
            PLACES.with_borrow_mut(|places| places.insert(place));
        }
        Ok(Some(members))
    }

    fn reorder(&self, operand: &mut Object<'_>) -> PyResult<()> {
        let Some(members) = self.members_of(operand)? else { return Ok(()) };
        *operand = if operand.is_exact_instance_of::<PyDict>() {
            let dict = PyDict::new(operand.py());
            members.iter().try_for_each(|key| dict.set_item(key, operand.get_item(key)?))?;
            dict.into_any()
        } else {
            PyList::new(operand.py(), members)?.into_any()
        };
        Ok(())
    }
}

/// A function of the user's may have one of the names, but it has hooks of its own.
fn consumer_name(callee: &Object<'_>, names: &Py<PyFrozenSet>) -> PyResult<Option<String>> {
    let py = callee.py();
    let name = callee.getattr_opt(intern!(py, "__name__"))?;
    let Some(name) = name.filter(|own| names.bind(py).contains(own).unwrap_or(false)) else {
        return Ok(None);
    };
    let module: Option<String> =
        callee.getattr_opt(intern!(py, "__module__"))?.and_then(|name| name.extract().ok());
    let standard = ["builtins", "collections", "itertools", "_functools", "heapq", "statistics"];
    module.is_none_or(|own| standard.contains(&&*own)).then(|| name.extract()).transpose()
}

fn shows_order(
    callee: &Object<'_>,
    arguments: &[Object<'_>],
    names: &Py<PyFrozenSet>,
) -> PyResult<bool> {
    let is_plain = |member: Object<'_>| {
        member.is_exact_instance_of::<PyInt>() || member.is_exact_instance_of::<PyString>()
    };
    Ok(match (consumer_name(callee, names)?.as_deref(), arguments) {
        // Ints and strings never tie.
        (Some("sorted" | "min" | "max"), [only]) => !only.try_iter()?.flatten().all(is_plain),
        (name, _) => name.is_some(),
    })
}

/// Small ints have a slot each in any table that holds the set, and so always come in order. So do
/// the values of `tb.symmetric`, and the test of symmetry finds what depends on that.
fn has_fixed_order(set: &Object<'_>, size: usize) -> PyResult<bool> {
    static SYMMETRIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let symmetric = SYMMETRIC.import(set.py(), "tiebreak._models.states.symmetric", "Symmetric")?;
    let slots = (size + 1).next_power_of_two().max(8);
    Ok(set.try_iter()?.flatten().all(|member| match member.cast::<PyInt>() {
        Ok(number) => number.extract::<usize>().is_ok_and(|own| own < slots),
        Err(_) => member.is_exact_instance(symmetric),
    }))
}
