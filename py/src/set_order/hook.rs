//! The hook that notes a set in a usual run, and reorders it in a repeated one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyCFunction, PyDict, PyDictItems, PyDictKeys, PyDictValues, PyFrozenSet, PyInt, PyList, PySet,
    PyString, PyTuple, PyType,
};

use super::callee::{Callee, LIBRARIES, draws, partial};
use super::orders::{Noted, PLACES, Permutation, Place, THOROUGH_PASSES, note, other_order};
use super::search::HookedSearch;
use crate::codec::is_atom;
use crate::hook::{hook, is_set};

/// At a line that is not suspect, the first so many sets are tested, and then one in so many.
const PASSES_TESTED: usize = 500;
const GAP: usize = 101;

/// A hash or a draw is tested as often as a set of this size, so that it can hardly pass by luck.
const AS_A_SET_OF: usize = 5;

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
    /// A library's source is not read, so each of its sets is tested.
    is_in_library: bool,
    is_split: bool,
    is_starred: bool,
    passes: AtomicUsize,
    library_calls: AtomicUsize,
    search: Mutex<Option<Py<HookedSearch>>>,
    /// Each empties a cache of the hook's function.
    cache_clears: Mutex<Vec<Py<PyAny>>>,
}

#[pymethods]
impl SetHook {
    #[new]
    fn new(
        consumers: Option<Py<PyFrozenSet>>,
        is_text: bool,
        is_suspect: bool,
        is_in_library: bool,
        is_split: bool,
        is_starred: bool,
    ) -> Self {
        let (passes, library_calls, search, cache_clears) = Default::default();
        Self {
            consumers,
            is_text,
            is_suspect,
            is_in_library,
            is_split,
            is_starred,
            passes,
            library_calls,
            search,
            cache_clears,
        }
    }

    /// Readies it for a search. Each of `cache_clears` empties a cache of its function.
    fn join(&self, search: Py<HookedSearch>, cache_clears: Vec<Py<PyAny>>) {
        self.library_calls.store(0, Relaxed);
        self.passes.store(0, Relaxed);
        // What is replaced is dropped after the lock, since that may run any code.
        let _old = self.search.lock().replace(search);
        let _old = std::mem::replace(&mut *self.cache_clears.lock(), cache_clears);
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

    /// Stands for `hash`. In a repeated run it gives what another process might.
    fn hash(&self, object: &Object<'_>) -> PyResult<isize> {
        static VARIES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, own) = (object.py(), object.hash()?);
        let varies =
            VARIES.import(py, "tiebreak._models.set_order.hashes", "varies_with_process")?;
        if !varies.call1((object,))?.is_truthy()? {
            return Ok(own);
        }
        let permutation = self.permutation(py, Place::Hashes, AS_A_SET_OF)?;
        Ok(permutation.map_or(own, |permutation| permutation.rehash(own)))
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
        if !this.is_in_library && names.bind(py).contains(intern!(py, "hash"))? {
            static HASH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            let hash = HASH.import(py, "builtins", "hash")?;
            for each in arguments.iter_mut().chain([&mut *callee]).filter(|each| each.is(hash)) {
                *each = slf.getattr(intern!(py, "hash"))?;
            }
        }
        if !this.is_in_library && names.bind(py).contains(intern!(py, "random"))? && draws(callee) {
            this.permutation(py, Place::Draws, AS_A_SET_OF)?;
        }
        let has_set = arguments.iter().any(|each| this.varies(each));
        let may_pop = || arguments.is_empty() && set_of_method(callee).is_some();
        if !(has_set || this.is_suspect || may_pop()) {
            return Ok(());
        }
        let hooked = |function| partial(py)?.call1((slf.getattr(intern!(py, "call"))?, function));
        match (Callee::of(callee, names)?, arguments) {
            (Callee::Consumer(name), []) if name == "pop" => {
                if let Some(set) = set_of_method(callee)
                    && let Some(members) = this.members_of(&set, Place::Loops)?
                {
                    set.call_method1("remove", (&members[0],))?;
                    *callee = PyList::new(py, &members[..1])?.getattr("pop")?;
                }
            }
            (Callee::Consumer(name), arguments) => {
                if has_set && set_of_method(callee).is_none() && shows_order(&name, arguments)? {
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
            // A library's own function is about to get hooks.
            (Callee::Library, _) if this.is_in_library && callee.hasattr("__code__")? => {}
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
        let dicts_vary = |search: &Py<HookedSearch>| search.get().dicts_vary.load(Relaxed);
        is_set(object) || is_dict() && self.search.lock().as_ref().is_some_and(dicts_vary)
    }

    /// What this run does with a set of this size. A usual run leaves it, and may ask for others.
    fn permutation(
        &self,
        py: Python<'_>,
        place: Place,
        size: usize,
    ) -> PyResult<Option<Permutation>> {
        let Some(search) = self.search.lock().as_ref().map(|own| own.clone_ref(py)) else {
            return Ok(None);
        };
        if self.is_in_library && search.get().is_vouched_for(py)? {
            return Ok(None);
        }
        if let Some(order) = other_order() {
            if order.place == place && PLACES.with_borrow(Option::is_some) {
                let line = search.get().current_place(py)?;
                PLACES.with_borrow_mut(|places| places.get_or_insert_default().extend(line));
            }
            return Ok((order.place == place).then_some(order.permutation));
        }
        let passes = self.passes.fetch_add(1, Relaxed);
        if self.is_suspect || self.is_in_library || is_sampled(passes) {
            let all = self.cache_clears.lock();
            // To empty a cache any more often would defeat it.
            let clears = all.iter().filter(|_| passes < THOROUGH_PASSES);
            let cache_clears = clears.map(|own| own.clone_ref(py)).collect();
            note(place, Noted { size, passes, search, cache_clears });
        }
        Ok(None)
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
        let Some(permutation) = self.permutation(set.py(), place, size)? else { return Ok(None) };
        let mut members = set.try_iter()?.collect::<PyResult<Vec<_>>>()?;
        permutation.apply(&mut members);
        Ok(Some(members))
    }

    /// For a library or for text. An argument that is no set itself is looked through only by sample.
    fn reorder_within(&self, operands: &mut [Object<'_>]) -> PyResult<()> {
        let is_open = match other_order() {
            Some(order) if order.place != Place::LibrariesAndText => return Ok(()),
            _ if self.is_in_library => false,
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

fn set_of_method<'py>(callee: &Object<'py>) -> Option<Object<'py>> {
    let owner = callee.cast::<PyCFunction>().ok()?.getattr(intern!(callee.py(), "__self__"));
    owner.ok().filter(Bound::is_exact_instance_of::<PySet>)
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
