//! The hook that notes a set in a usual run, and reorders it in a repeated one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyDict, PyDictItems, PyDictKeys, PyDictValues, PyFrozenSet, PyInt, PyList, PySet, PyString,
    PyTuple, PyType,
};

use super::callee::{Callee, LIBRARIES, partial};
use super::orders::{Noted, PLACES, Permutation, Place, THOROUGH_PASSES, note, other_order};
use crate::codec::is_atom;
use crate::hook::{current_frame, hook, is_set};

/// At a line that is not suspect, the first so many sets are tested, and then one in so many.
const PASSES_TESTED: usize = 500;
const GAP: usize = 101;

fn is_sampled(passes: usize) -> bool {
    passes < PASSES_TESTED || passes.is_multiple_of(GAP)
}

type Object<'py> = Bound<'py, PyAny>;

/// Gets the operands of an instruction that may loop over a set.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct SetHook {
    /// At a call, the names of the functions that loop over their arguments.
    consumers: Option<Py<PyFrozenSet>>,
    /// Whether the instruction turns its operands into text.
    is_text: bool,
    /// Whether the source suggests that the order matters here.
    is_suspect: bool,
    is_split: bool,
    is_starred: bool,
    passes: AtomicUsize,
    library_calls: AtomicUsize,
    search: Mutex<(Arc<AtomicBool>, Vec<Py<PyAny>>)>,
}

/// Readies hooks for a search. Each comes with what empties the caches of its function.
#[pyfunction]
pub fn reset_hooks(hooks: Vec<(Bound<'_, SetHook>, Vec<Py<PyAny>>)>) {
    let dicts_vary = Arc::<AtomicBool>::default();
    for (own, cache_clears) in hooks {
        own.get().library_calls.store(0, Relaxed);
        own.get().passes.store(0, Relaxed);
        let _old =
            std::mem::replace(&mut *own.get().search.lock(), (dicts_vary.clone(), cache_clears));
    }
}

#[pymethods]
impl SetHook {
    #[new]
    fn new(
        consumers: Option<Py<PyFrozenSet>>,
        is_text: bool,
        is_suspect: bool,
        is_split: bool,
        is_starred: bool,
    ) -> Self {
        let (passes, library_calls, search) = Default::default();
        Self { consumers, is_text, is_suspect, is_split, is_starred, passes, library_calls, search }
    }

    fn __rmatmul__<'py>(
        slf: &Bound<'py, Self>,
        operands: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let this = slf.get();
        if this.consumers.is_none()
            && !this.is_text
            && operands.len() == 1
            && !this.varies(&*operands.get_borrowed_item(0)?)
        {
            return Ok(operands.clone());
        }
        hook(operands, this.is_split, |stack| match (&this.consumers, &mut stack[..]) {
            (Some(names), [callee, spread, ..]) if this.is_starred => {
                this.reorder(spread)?;
                if this.is_suspect
                    && Callee::of(callee, names)? != Callee::Other
                    && let Ok(each) = spread.try_iter()
                {
                    let mut arguments = each.collect::<PyResult<Vec<_>>>()?;
                    Self::before_call(slf, names, callee, &mut arguments)?;
                    *spread = PyTuple::new(slf.py(), arguments)?.into_any();
                }
                Ok(())
            }
            (Some(names), [callee, arguments @ ..]) => {
                Self::before_call(slf, names, callee, arguments)
            }
            (_, all) if this.is_text => this.reorder_within(all),
            (_, all) => all.iter_mut().try_for_each(|each| this.reorder(each)),
        })
    }

    /// Makes a call for `map` or the like, as if it were written at this place.
    #[pyo3(signature = (callee, *arguments))]
    fn call<'py>(
        slf: &Bound<'py, Self>,
        mut callee: Object<'py>,
        mut arguments: Vec<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        if let Some(names) = &slf.get().consumers {
            Self::before_call(slf, names, &mut callee, &mut arguments)?;
        }
        callee.call1(PyTuple::new(slf.py(), arguments)?)
    }
}

impl SetHook {
    fn before_call<'py>(
        slf: &Bound<'py, Self>,
        names: &Py<PyFrozenSet>,
        callee: &mut Object<'py>,
        arguments: &mut [Object<'py>],
    ) -> PyResult<()> {
        let (this, py) = (slf.get(), slf.py());
        let has_set = arguments.iter().any(|each| this.varies(each));
        if !(has_set || this.is_suspect || arguments.is_empty()) {
            return Ok(());
        }
        let hooked = |function| partial(py)?.call1((slf.getattr(intern!(py, "call"))?, function));
        match (Callee::of(callee, names)?, arguments) {
            (Callee::Consumer(name), []) if name == "pop" => {
                let owner = callee.getattr_opt(intern!(py, "__self__"))?;
                if let Some(set) = owner.filter(Bound::is_exact_instance_of::<PySet>)
                    && let Some(members) = this.members_of(&set, Place::Loops)?
                {
                    set.call_method1("remove", (&members[0],))?;
                    *callee = PyList::new(py, &members[..1])?.getattr("pop")?;
                }
            }
            (Callee::Consumer(name), arguments) => {
                if has_set && shows_order(&name, arguments)? {
                    arguments.iter_mut().try_for_each(|each| this.reorder(each))?;
                }
                // These loop over the sets inside an argument, or have another function do so.
                match (&*name, arguments) {
                    ("from_iterable", [outer]) => {
                        let builtins = py.import(intern!(py, "builtins"))?;
                        let iter = hooked(builtins.getattr(intern!(py, "iter"))?)?;
                        *outer = builtins.call_method1(intern!(py, "map"), (iter, &*outer))?;
                    }
                    ("map" | "starmap", [function, ..])
                        if Callee::of(function, names)? != Callee::Other =>
                    {
                        *function = hooked(function.clone())?;
                    }
                    _ => {}
                }
            }
            (Callee::Library, arguments) => this.reorder_within(arguments)?,
            (Callee::Other, _) => {}
        }
        Ok(())
    }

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
    fn members_of<'py>(
        &self,
        set: &Object<'py>,
        place: Place,
    ) -> PyResult<Option<Vec<Object<'py>>>> {
        let size = if self.varies(set) { set.len()? } else { 0 };
        if size < 2 || is_set(set) && has_fixed_order(set, size)? {
            return Ok(None);
        }
        let Some(order) = other_order() else {
            let passes = self.passes.fetch_add(1, Relaxed);
            if self.is_suspect || is_sampled(passes) {
                let (dicts_vary, cache_clears) = &*self.search.lock();
                // To empty a cache any more often would defeat it.
                let clears = cache_clears.iter().filter(|_| passes < THOROUGH_PASSES);
                let cache_clears = clears.map(|own| own.clone_ref(set.py())).collect();
                note(place, Noted { size, passes, dicts_vary: dicts_vary.clone(), cache_clears });
            }
            return Ok(None);
        };
        if order.place != place {
            return Ok(None);
        }
        let mut members = set.try_iter()?.collect::<PyResult<Vec<_>>>()?;
        match order.permutation {
            Permutation::Reversed(places) => {
                members.reverse();
                members.rotate_left(places % size);
            }
            Permutation::Rotated(places) => members.rotate_left(places % size),
            Permutation::Sorted { descending } => {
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

    /// For a library or for text. An argument that is no set itself is looked through only by sample.
    fn reorder_within(&self, operands: &mut [Object<'_>]) -> PyResult<()> {
        let is_open = match other_order() {
            Some(order) if order.place == Place::Loops => return Ok(()),
            Some(_) => true,
            None => is_sampled(self.library_calls.fetch_add(1, Relaxed)),
        };
        for operand in operands.iter_mut().filter(|each| is_set(each) || is_open && !is_atom(each))
        {
            let (module, mut orders) = (operand.py().import(LIBRARIES)?, Vec::new());
            for set in module.call_method1("sets_in", (&*operand,))?.try_iter()?.flatten() {
                let members = self.members_of(&set, Place::LibrariesAndText)?;
                orders.extend(members.map(|members| (set, members)));
            }
            if !orders.is_empty() {
                *operand = module.call_method1("reordered", (&*operand, orders))?;
            }
        }
        Ok(())
    }

    fn reorder(&self, operand: &mut Object<'_>) -> PyResult<()> {
        let Some(members) = self.members_of(operand, Place::Loops)? else { return Ok(()) };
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

fn shows_order(consumer: &str, arguments: &[Object<'_>]) -> PyResult<bool> {
    let is_plain = |member: Object<'_>| {
        member.is_exact_instance_of::<PyInt>() || member.is_exact_instance_of::<PyString>()
    };
    Ok(match (consumer, arguments) {
        // Ints and strings never tie.
        ("sorted" | "min" | "max", [only]) => !only.try_iter()?.flatten().all(is_plain),
        _ => true,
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
