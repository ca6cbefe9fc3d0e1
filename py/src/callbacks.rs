//! A model whose callbacks are Python functions.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::iterator::PySendResult;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyIterator, PyList, PySet, PyString, PyTuple};
use pyo3::{ffi, intern};
use tiebreak::internal::nearest_name;
use tiebreak::{Arrival, CallbackResult, Declaration, StepKind, Successors, Threads, Worker};

use crate::codec::{Classes, Codec, decode, describe, encode};
use crate::context::CallersContext;
use crate::errors::in_callback;
use crate::set_order::test_set_order;
use crate::step::{Fail, Step, Taken};
use crate::view::add_thread;

pub struct PythonModel {
    pub declaration: Declaration,
    pub context: CallersContext,
    pub codec: Py<Codec>,
    pub initials: Vec<Vec<u8>>,
    pub successors: Py<PyAny>,
    pub predicates: Vec<Py<PyAny>>,
    pub propositions: Vec<Py<PyAny>>,
    pub heuristics: Vec<Py<PyAny>>,
    pub threads: Py<PyAny>,
    pub representative: Py<PyAny>,
    /// The user's function for a state's text, or `None`.
    pub describe: Py<PyAny>,
    pub thread_numbers: HashMap<String, u32>,
    pub location_numbers: Py<PyDict>,
    /// Whether every state's successors are sorted by label. Otherwise only those of a state with a
    /// set are sorted, and by their bytes.
    pub always_sort: bool,
    pub refuses_leaks: bool,
    /// Raises if a change leaks between a state's steps through a variable of the successor
    /// function. There is none if its syntax rules that out.
    pub test_local_copies: Option<Py<PyAny>>,
    /// Whether some step has had both a label and a successor that look like the state before.
    /// Such labels are then this model's habit, and no sign that a pair is the wrong way round.
    pub labels_resemble_states: AtomicBool,
}

/// Says what follows for the workers of a model that calls Python.
pub fn declare_python_callbacks(py: Python<'_>, declaration: &mut Declaration) {
    // Even without the GIL, nothing shows that Python functions are thread safe.
    declaration.one_worker_by_default = true;
    let has_gil = py.import("sys").and_then(|sys| sys.call_method0("_is_gil_enabled")?.is_truthy());
    if has_gil.unwrap_or(true) {
        declaration.unshareable =
            Some("callbacks that hold the GIL cannot share one search".into());
    }
}

impl tiebreak::Model for PythonModel {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        let classes = self.codec.get().classes();
        Ok(Box::new(PythonWorker {
            model: self,
            classes,
            scratch: Vec::new(),
            last: None,
            last_bytes: Vec::new(),
            kinds: HashMap::default(),
            kind: 0,
            expansions: 0,
        }))
    }

    fn enter(&self, work: &mut dyn FnMut()) {
        self.context.attach(|_| work());
    }
}

struct PythonWorker<'m> {
    model: &'m PythonModel,
    classes: Classes,
    scratch: Vec<u8>,
    /// The state that was tested last, if no callback can have changed it. Its other properties
    /// and its estimate come next.
    last: Option<Py<PyAny>>,
    last_bytes: Vec<u8>,
    /// Only for `test_local_copies`: the words that the last expansion's labels began with, as bits,
    /// and how many states have had each such kind of steps.
    kind: u64,
    kinds: HashMap<u64, u64>,
    expansions: u64,
}

/// `test_local_copies` traces the function, which is slow. It gets the first so many states, a few
/// of each later kind, and then one in every `COPIES_GAP`.
const COPIES_FIRST: u64 = 300;
const COPIES_LATER: u64 = 20;
const COPIES_GAP: u64 = 4999;
/// Labels that hold a state's text could make each state a kind of its own.
const MAX_KINDS: usize = 64;

/// A hash of the first word of a step's label. A branch of the successor function that runs only
/// late in a search is likely to have a word of its own.
fn first_word(label: &Bound<'_, PyAny>) -> u64 {
    if let Ok(text) = label.cast_exact::<PyString>() {
        let word = text.to_str().unwrap_or_default().bytes().take_while(u8::is_ascii_alphabetic);
        return word.fold(0, |hash: u64, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    }
    let first = label.cast_exact::<PyTuple>().ok().and_then(|own| own.iter_borrowed().next());
    first.filter(|own| own.is_exact_instance_of::<PyString>()).map_or(0, |own| first_word(&own))
}

/// As `call1`, which under the stable ABI makes a tuple for the arguments.
#[inline(always)]
fn call_on<'py>(
    function: &Bound<'py, PyAny>,
    state: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let end = std::ptr::null_mut::<ffi::PyObject>();
    // SAFETY: both objects are live, a null ends the arguments, and the call gives a new reference
    // or null.
    unsafe {
        let answer = ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), state.as_ptr(), end);
        Bound::from_owned_ptr_or_err(function.py(), answer)
    }
}

fn short_repr(value: &Bound<'_, PyAny>) -> String {
    let text =
        value.py().import("reprlib").and_then(|reprlib| reprlib.call_method1("repr", (value,)));
    text.map_or_else(|_| "an object".into(), |text| text.to_string())
}

/// A predicate's answer. A message, and what a forgotten `return`, `all` or call gives, have a truth
/// value too, and would make a false proof.
pub fn truth(answer: &Bound<'_, PyAny>) -> PyResult<bool> {
    if let Ok(answer) = answer.cast_exact::<PyBool>() {
        return Ok(answer.is_true());
    }
    let is_collection = answer.is_exact_instance_of::<PyTuple>()
        || answer.is_exact_instance_of::<PyList>()
        || answer.is_exact_instance_of::<PySet>();
    let first = match answer.cast_exact::<PyDict>() {
        Ok(answers) => answers.iter().next().map(|entry| entry.1),
        Err(_) if is_collection => answer.try_iter()?.next().transpose()?,
        Err(_) => None,
    };
    let is_message =
        answer.cast_exact::<PyString>().is_ok_and(|own| own.to_string_lossy().contains(' '));
    let is_slip = answer.is_none()
        || is_message
        || answer.is_callable()
        || answer.is_instance_of::<PyIterator>()
        || answer.hasattr(intern!(answer.py(), "__await__"))?
        || first.is_some_and(|first| first.is_exact_instance_of::<PyBool>());
    if is_slip {
        return Err(PyTypeError::new_err(format!(
            "it returned {}, and not True or False",
            short_repr(answer)
        )));
    }
    answer.is_truthy()
}

/// A heuristic's answer. Of a tuple, it returns the first number and pushes the others.
pub fn read_estimate(answer: &Bound<'_, PyAny>, tie_breakers: &mut Vec<f64>) -> PyResult<f64> {
    let Ok(tuple) = answer.cast::<PyTuple>() else { return answer.extract() };
    let mut numbers = tuple.iter().map(|number| number.extract());
    let empty = || PyTypeError::new_err("it returned an empty tuple, and not a number");
    let first = numbers.next().ok_or_else(empty)??;
    for number in numbers {
        tie_breakers.push(number?);
    }
    Ok(first)
}

/// What one call of the successor function has done so far.
struct Expansion<'a, 'py> {
    parent: &'a Bound<'py, PyAny>,
    bytes: &'a [u8],
    /// A label that looks like a state, with a state that looks like a label.
    swapped: Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    /// Whether the parent can be changed, and leaks are errors. Only then are the fields below
    /// kept.
    may_leak: bool,
    last: Option<Bound<'py, PyAny>>,
    /// Whether some step led to another state.
    moves: bool,
    /// Whether two steps in a row gave one object, other than the parent.
    reuses: bool,
}

/// Whether a tuple starts with a string, as `("send", 3)` does. Nothing else has an answer.
fn starts_with_text(value: &Bound<'_, PyAny>) -> Option<bool> {
    let first = value.cast_exact::<PyTuple>().ok()?.iter_borrowed().next()?;
    Some(first.is_instance_of::<PyString>())
}

fn resembles(value: &Bound<'_, PyAny>, state: &Bound<'_, PyAny>) -> bool {
    value.get_type_ptr() == state.get_type_ptr()
        && starts_with_text(value).zip(starts_with_text(state)).is_none_or(|(a, b)| a == b)
}

fn could_be_label(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(value.is_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyInt>()
        || starts_with_text(value) == Some(true)
        || value.is_instance(&value.py().import("enum")?.getattr("Enum")?)?)
}

/// Says that a step names something that the argument `keyword` of the model does not list.
#[cold]
fn undeclared<'a>(
    kind: &str,
    name: &str,
    declared: impl Iterator<Item = &'a str>,
    keyword: &str,
) -> String {
    let advice = match nearest_name(name, declared) {
        Some(near) => format!("did you mean {near:?}?"),
        None => format!("add it to {keyword}="),
    };
    format!("gave a step the {kind} {name:?}, which the model does not declare: {advice}")
}

impl PythonWorker<'_> {
    fn call<'py>(
        &mut self,
        function: &Bound<'py, PyAny>,
        state: &[u8],
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(value) = self.last.as_ref().filter(|_| self.last_bytes == state) {
            return call_on(function, value.bind(function.py()));
        }
        let decoded = decode(function.py(), state, &mut self.classes)?;
        self.last = decoded.contents.is_reusable().then(|| decoded.value.clone().unbind());
        state.clone_into(&mut self.last_bytes);
        call_on(function, &decoded.value)
    }

    /// The step with its thread's number. A name that the model lacks fails `out`.
    #[inline]
    fn numbered(&self, py: Python<'_>, taken: &Taken, out: &mut Successors) -> tiebreak::Step {
        let Some(name) = &taken.thread_name else { return taken.step };
        let name = name.bind(py).to_string_lossy();
        if let Some(&number) = self.model.thread_numbers.get(&*name) {
            return taken.step.by_thread(number);
        }
        let declared = self.model.declaration.threads.names.iter().map(String::as_str);
        out.reject(&undeclared("thread", &name, declared, "thread_names"));
        taken.step
    }

    /// A step's action is one more than the index of its fairness class, or else 0. A class that
    /// the model lacks fails `out`, which then takes no more steps.
    #[inline]
    fn in_class(
        &self,
        step: tiebreak::Step,
        class: Option<&str>,
        out: &mut Successors,
    ) -> tiebreak::Step {
        let Some(class) = class else { return step };
        let declared = || self.model.declaration.fairness_classes.iter().map(|class| &*class.name);
        let Some(index) = declared().position(|name| name == class) else {
            out.reject(&undeclared("fairness class", class, declared(), "fairness_classes"));
            return step;
        };
        tiebreak::Step::new(index as u32 + 1)
            .by_thread(step.thread().unwrap_or(u32::MAX))
            .at_cost(step.cost())
    }

    /// Passes on one yielded item, and returns whether to go on.
    #[inline(always)]
    fn receive<'py>(
        &mut self,
        item: &Bound<'py, PyAny>,
        expansion: &mut Expansion<'_, 'py>,
        out: &mut Successors,
    ) -> PyResult<bool> {
        let py = item.py();
        let (label, state, step) =
            if let Some(pair) = item.cast_exact::<PyTuple>().ok().filter(|t| t.len() == 2) {
                (pair.get_borrowed_item(0)?, pair.get_borrowed_item(1)?, tiebreak::Step::default())
            } else if let Ok(step) = item.cast_exact::<Step>().map(Bound::get) {
                (
                    step.label.bind_borrowed(py),
                    step.state.bind_borrowed(py),
                    self.in_class(
                        self.numbered(py, &step.taken, out),
                        step.fairness_class.as_deref(),
                        out,
                    ),
                )
            } else if let Ok(fail) = item.cast_exact::<Fail>().map(Bound::get) {
                let step = self.in_class(
                    self.numbered(py, &fail.taken, out),
                    fail.fairness_class.as_deref(),
                    out,
                );
                let more = out.fail(step, &fail.property);
                return self.label(fail.label.bind(py), out).map(|()| more);
            } else {
                let expected = "a pair (label, state), a tb.Step or a tb.Fail";
                return Err(PyTypeError::new_err(format!(
                    "it yielded {}, and not {expected}",
                    short_repr(item)
                )));
            };
        encode(&state, &mut self.classes, &mut self.scratch)?;
        if label.get_type_ptr() == expansion.parent.get_type_ptr()
            && !self.model.labels_resemble_states.load(Relaxed)
            && !(label.is_none() || label.is_exact_instance_of::<PyString>())
            && resembles(&label, expansion.parent)
        {
            if resembles(&state, expansion.parent) {
                self.model.labels_resemble_states.store(true, Relaxed);
            } else if expansion.swapped.is_none() && could_be_label(&state)? {
                expansion.swapped = Some((label.to_owned(), state.to_owned()));
            }
        }
        if self.model.test_local_copies.is_some() {
            self.kind |= 1 << (first_word(&label) % 61);
        }
        if expansion.may_leak {
            expansion.moves |= self.scratch != expansion.bytes;
            let before = expansion.last.replace(state.to_owned());
            expansion.reuses |=
                before.is_some_and(|before| before.is(&*state) && !before.is(expansion.parent));
        }
        let more = out.push(step, &self.scratch);
        self.label(&label, out).map(|()| more)
    }

    #[inline(always)]
    fn label(&mut self, label: &Bound<'_, PyAny>, out: &mut Successors) -> PyResult<()> {
        if out.wants_labels() {
            out.label(self.label_text(label)?);
        }
        Ok(())
    }

    /// Fails if a change that was made for one step reached another. Most callbacks leave their
    /// argument as it was and make a new state for each step, and need no closer look.
    #[inline(never)]
    fn refuse_leak(&mut self, expansion: &Expansion, is_list: bool) -> PyResult<()> {
        let py = expansion.parent.py();
        // Nothing in a list moves if each change was undone before the list was returned.
        let may_be_undone = is_list && !expansion.moves && expansion.last.is_some();
        let is_changed = match encode(expansion.parent, &mut self.classes, &mut self.scratch) {
            Ok(()) => self.scratch != expansion.bytes,
            Err(error) if error.is_instance_of::<PyException>(py) => true,
            Err(interrupt) => return Err(interrupt),
        };
        if is_changed || expansion.reuses || may_be_undone {
            let PythonModel { successors, codec, .. } = self.model;
            let arguments = (successors, codec, PyBytes::new(py, expansion.bytes), is_list);
            py.import("tiebreak._models.states.leaks")?.call_method1("refuse_leak", arguments)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn expand(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        in_callback(|py| {
            let parent = decode(py, state, &mut self.classes)?;
            if self.model.always_sort {
                out.sort();
            } else if parent.contents.unordered {
                out.sort_by_state();
            }
            let steps = call_on(self.model.successors.bind(py), &parent.value)?;
            if steps.is_none() {
                return Err(PyTypeError::new_err(
                    "it returned None: yield the steps, or return a list of them",
                ));
            }
            let mut expansion = Expansion {
                parent: &parent.value,
                bytes: state,
                swapped: None,
                may_leak: parent.contents.mutable && self.model.refuses_leaks,
                last: None,
                moves: false,
                reuses: false,
            };
            let (iterator, nothing) = (steps.try_iter()?, py.None().into_bound(py));
            loop {
                match iterator.send(&nothing)? {
                    PySendResult::Next(item) if self.receive(&item, &mut expansion, out)? => {}
                    PySendResult::Next(_) => return Ok(()),
                    PySendResult::Return(lost) if lost.is_truthy()? => {
                        let what =
                            format!("it yields steps, but also returned {}", short_repr(&lost));
                        return Err(PyTypeError::new_err(format!("{what}: yield that instead")));
                    }
                    PySendResult::Return(_) => break,
                }
            }
            if let Some((label, state)) = &expansion.swapped
                && !self.model.labels_resemble_states.load(Relaxed)
            {
                return Err(PyTypeError::new_err(format!(
                    "it gave the label {} and the state {}, which look swapped: the label comes \
                     first. If they are right, make the label a string",
                    short_repr(label),
                    short_repr(state)
                )));
            }
            if expansion.may_leak {
                self.refuse_leak(&expansion, !iterator.is(&steps))?;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn test(&mut self, predicate: &Py<PyAny>, state: &[u8]) -> CallbackResult<bool> {
        let mut ask = || in_callback(|py| truth(&self.call(predicate.bind(py), state)?));
        let answer = ask()?;
        test_set_order(|_| Ok(ask()? == answer)).map(|()| answer)
    }

    fn label_text(&mut self, label: &Bound<'_, PyAny>) -> PyResult<String> {
        if label.is_none() {
            return Ok(String::new());
        }
        if let Ok(text) = label.cast::<PyString>() {
            return Ok(text.to_string_lossy().into_owned());
        }
        match describe(label, &mut self.classes) {
            Err(error) if error.is_instance_of::<PyTypeError>(label.py()) => label
                .py()
                .import("tiebreak._models.states.classes")?
                .call_method1("label_of", (label,))?
                .extract(),
            text => text,
        }
    }
}

impl Worker for PythonWorker<'_> {
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        for state in &self.model.initials {
            out.push(tiebreak::Step::default(), state);
        }
        Ok(())
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.expand(state, out)?;
        if let Some(test) = &self.model.test_local_copies {
            let kind = std::mem::take(&mut self.kind);
            let is_told_apart = self.kinds.len() < MAX_KINDS || self.kinds.contains_key(&kind);
            let count = self.kinds.entry(if is_told_apart { kind } else { u64::MAX }).or_default();
            *count += 1;
            self.expansions += 1;
            let is_early = self.expansions <= COPIES_FIRST || *count <= COPIES_LATER;
            if is_early || self.expansions.is_multiple_of(COPIES_GAP) {
                in_callback(|py| test.call1(py, (PyBytes::new(py, state),)))?;
            }
        }
        test_set_order(|ignores_key_order| {
            let mut sorting = ignores_key_order.then(|| self.classes.with_sorted_keys());
            let key = |state: &[u8]| {
                let Some(classes) = &mut sorting else { return Ok(state.to_vec()) };
                let mut bytes = Vec::new();
                in_callback(|py| encode(&decode(py, state, classes)?.value, classes, &mut bytes))?;
                Ok(bytes)
            };
            out.are_given_by(|again| self.expand(state, again), key)
        })
    }

    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        self.test(&self.model.predicates[property], state)
    }

    fn proposition(&mut self, index: usize, state: &[u8]) -> CallbackResult<bool> {
        self.test(&self.model.propositions[index], state)
    }

    fn representative(&mut self, state: &[u8], out: &mut Vec<u8>) -> CallbackResult {
        in_callback(|py| {
            // It may sort its argument in place, so no other callback shares this copy.
            let given = decode(py, state, &mut self.classes)?;
            let own = call_on(self.model.representative.bind(py), &given.value)?;
            if own.is_none() && !given.value.is_none() {
                return Err(PyTypeError::new_err(
                    "it returned None: return the state, even if it was changed in place",
                ));
            }
            encode(&own, &mut self.classes, &mut self.scratch)?;
            out.extend_from_slice(&self.scratch);
            Ok(())
        })
    }

    fn kind_of(&mut self, step: tiebreak::Step) -> StepKind {
        step.action().checked_sub(1).map_or(StepKind::Plain, StepKind::InClass)
    }

    fn estimate(
        &mut self,
        index: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        in_callback(|py| {
            let answer = self.call(self.model.heuristics[index].bind(py), state)?;
            read_estimate(&answer, arrival.tie_breakers)
        })
    }

    fn threads(&mut self, state: &[u8], out: &mut Threads) -> CallbackResult {
        in_callback(|py| {
            let numbers = self.model.location_numbers.bind(py);
            for thread in self.call(self.model.threads.bind(py), state)?.try_iter()? {
                if !add_thread(&thread?, numbers, out)? {
                    break;
                }
            }
            Ok(())
        })
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        *text = in_callback(|py| {
            if self.model.describe.is_none(py) {
                return describe(&decode(py, state, &mut self.classes)?.value, &mut self.classes);
            }
            let answer = self.call(self.model.describe.bind(py), state)?;
            let wrong = |_| format!("it returned {}, and not a str", short_repr(&answer));
            let text = answer.cast::<PyString>().map_err(wrong).map_err(PyTypeError::new_err)?;
            Ok(text.to_string_lossy().into_owned())
        })?;
        Ok(())
    }
}
