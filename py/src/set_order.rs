//! Runs a callback again with its sets in other orders, since a proof must hold for all of them.
//!
//! `tiebreak._models.set_order` puts hooks where the order may matter. In a callback's usual run, a
//! hook only notes that a set has passed. In a repeated run, it puts a list in the set's place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyFrozenSet, PyInt, PyList, PySet, PyTuple, PyType};
use tiebreak::CallbackResult;

use crate::errors::is_exception;
use crate::hook::{current_frame, hook, is_set};

/// So many calls of a worker are tried with each member first. Later ones take turns among the
/// members, so that a large set does not multiply the time of a search.
const THOROUGH_CALLS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Reversed,
    /// The set's own order, rotated by so many places.
    Rotated(usize),
}

thread_local! {
    /// The size of the largest set that a hook has seen since the last test.
    static LARGEST: Cell<usize> = const { Cell::new(0) };
    static ORDER: Cell<Option<Order>> = const { Cell::new(None) };
    /// Where the current run has changed an order.
    static PLACES: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) };
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{who} depends on the order of a set{places}, which can differ in another process: use \
     sorted(a_set), with a key that cannot tie, or else {remedy}"
)]
pub struct OrderMatters {
    pub who: String,
    /// Empty if they are not known.
    pub places: String,
    pub remedy: &'static str,
}

/// Follows the usual run of a callback. `is_repeated` runs it again, and compares the results.
/// `calls` picks the worker's count of such tests.
#[inline(always)]
pub fn test_set_order<W>(
    worker: &mut W,
    calls: impl FnOnce(&mut W) -> &mut usize,
    mut is_repeated: impl FnMut(&mut W) -> CallbackResult<bool>,
) -> CallbackResult {
    let size @ 2.. = LARGEST.get() else { return Ok(()) };
    let calls = calls(worker);
    *calls += 1;
    try_orders(size, *calls, &mut || is_repeated(worker))
}

#[inline(never)]
fn try_orders(
    size: usize,
    calls: usize,
    is_repeated: &mut dyn FnMut() -> CallbackResult<bool>,
) -> CallbackResult {
    let mut agrees = |order| {
        PLACES.take();
        ORDER.set(Some(order));
        let answer = is_repeated();
        ORDER.set(None);
        LARGEST.set(0);
        answer.or_else(|error| if is_exception(&error) { Ok(false) } else { Err(error) })
    };
    // Reversing puts the last member first, and so these are the members in between.
    let inner = 1..size - 1;
    let (skipped, taken) = if calls < THOROUGH_CALLS { (0, size) } else { (calls % size, 1) };
    let rotations = inner.clone().cycle().skip(skipped).take(taken.min(inner.len()));
    for order in [Order::Reversed].into_iter().chain(rotations.map(Order::Rotated)) {
        if !agrees(order)? {
            let places = Vec::from_iter(PLACES.take()).join(" or ");
            // Otherwise the difference comes from using a list, or from a function that varies.
            if agrees(Order::Rotated(0))? && !places.is_empty() {
                let (who, places) = ("it".into(), format!(" at {places}"));
                return Err(
                    OrderMatters { who, places, remedy: "yield a step for each member" }.into()
                );
            }
        }
    }
    Ok(())
}

/// The order of the run that is under way, if it is a repeated one.
pub fn other_order() -> Option<Order> {
    ORDER.get()
}

pub fn in_own_order<T>(work: impl FnOnce() -> T) -> T {
    let other = ORDER.take();
    (work(), ORDER.set(other)).0
}

/// Gets the operands of an instruction that may loop over a set, as `rewriting.py` describes.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct SetHook {
    /// At a call, the names of the functions that loop over their arguments.
    consumers: Option<Py<PyFrozenSet>>,
    is_split: bool,
    is_starred: bool,
}

#[pymethods]
impl SetHook {
    #[new]
    fn new(consumers: Option<Py<PyFrozenSet>>, is_split: bool, is_starred: bool) -> Self {
        Self { consumers, is_split, is_starred }
    }

    fn __rmatmul__<'py>(&self, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        hook(operands, self.is_split, |stack| {
            let (Some(consumers), [callee, arguments @ ..]) = (&self.consumers, &mut stack[..])
            else {
                return stack.iter_mut().try_for_each(reorder);
            };
            if arguments.is_empty() && callee.is_instance_of::<PyCFunction>() {
                let owner = callee.getattr(intern!(callee.py(), "__self__"))?;
                if owner.is_exact_instance_of::<PySet>() && is_consumer(callee, consumers)? {
                    reorder_pop(callee, owner)?;
                }
            } else if arguments.iter().any(is_set)
                && (self.is_starred || is_consumer(callee, consumers)?)
            {
                arguments.iter_mut().try_for_each(reorder)?;
            }
            Ok(())
        })
    }
}

/// A function of the user's may have one of the names, but it has hooks of its own.
fn is_consumer(callee: &Bound<'_, PyAny>, names: &Py<PyFrozenSet>) -> PyResult<bool> {
    let py = callee.py();
    let Some(name) = callee.getattr_opt(intern!(py, "__name__"))? else { return Ok(false) };
    let module: Option<String> =
        callee.getattr_opt(intern!(py, "__module__"))?.and_then(|name| name.extract().ok());
    let standard = ["builtins", "collections", "itertools", "_functools", "heapq"];
    Ok(module.is_none_or(|own| standard.contains(&&*own)) && names.bind(py).contains(name)?)
}

/// Small ints have a slot each in any table that holds the set, and so always come in order. So do
/// the values of `tb.symmetric`, and the test of symmetry finds what depends on that.
fn has_fixed_order(set: &Bound<'_, PyAny>, size: usize) -> PyResult<bool> {
    static SYMMETRIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let symmetric = SYMMETRIC.import(set.py(), "tiebreak._models.states.symmetric", "Symmetric")?;
    let slots = (size + 1).next_power_of_two().max(8);
    Ok(set.try_iter()?.flatten().all(|member| match member.cast::<PyInt>() {
        Ok(number) => number.extract::<usize>().is_ok_and(|own| own < slots),
        Err(_) => member.is_exact_instance(symmetric),
    }))
}

/// The members in the order of this run, unless that is the set's own.
fn members_of<'py>(set: &Bound<'py, PyAny>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
    let size = if is_set(set) { set.len()? } else { 0 };
    if size < 2 || has_fixed_order(set, size)? {
        return Ok(None);
    }
    let Some(order) = ORDER.get() else {
        LARGEST.set(LARGEST.get().max(size));
        return Ok(None);
    };
    let mut members = set.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    match order {
        Order::Reversed => members.reverse(),
        Order::Rotated(places) => members.rotate_left(places % size),
    }
    if let Some(frame) = current_frame(set.py()) {
        let place = set.py().import("tiebreak._models.bytecodes")?.getattr("place")?;
        let file = frame.getattr("f_code")?.getattr("co_filename")?;
        let place = place.call1((file, frame.getattr("f_lineno")?))?.extract()?;
        PLACES.with_borrow_mut(|places| places.insert(place));
    }
    Ok(Some(members))
}

fn reorder(operand: &mut Bound<'_, PyAny>) -> PyResult<()> {
    if let Some(members) = members_of(operand)? {
        *operand = PyList::new(operand.py(), members)?.into_any();
    }
    Ok(())
}

/// Takes the first member out, and makes the call give that.
fn reorder_pop<'py>(callee: &mut Bound<'py, PyAny>, set: Bound<'py, PyAny>) -> PyResult<()> {
    if let Some(members) = members_of(&set)? {
        set.call_method1("remove", (&members[0],))?;
        *callee = PyList::new(set.py(), &members[..1])?.getattr("pop")?;
    }
    Ok(())
}
