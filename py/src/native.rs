//! A model whose callbacks are the addresses of C functions, with printers written in Python.

use std::cell::Cell;
use std::ffi::CString;
use std::mem::transmute;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use tiebreak::{Arrival, CallbackResult, Declaration, Error, Model, Successors, Threads, Worker};
use tiebreak_c::*;

use crate::errors::in_callback;
use crate::view::ControlFlow;

/// The fields of `tiebreak.native.Definition`.
#[derive(FromPyObject)]
pub struct Definition {
    name: CString,
    initials: Vec<Vec<u8>>,
    state_size: usize,
    successors: usize,
    always: Vec<(CString, usize)>,
    goal: usize,
    is_final: usize,
    failures: Vec<CString>,
    actions: Vec<CString>,
    sometimes: Vec<(CString, usize)>,
    propositions: Vec<(CString, usize)>,
    ltl: Vec<(String, String)>,
    /// Each with an action, and whether it is strong.
    fairness_classes: Vec<(CString, u32, bool)>,
    heuristics: Vec<(CString, usize)>,
    threads: usize,
    representative: usize,
    control_flow: Option<Py<ControlFlow>>,
    prefer: Vec<u32>,
    context: usize,
    thread_safe: bool,
    label: Option<Py<PyAny>>,
    describe: Option<Py<PyAny>>,
}

thread_local! {
    /// What a [`Guard`] caught during the running callback.
    static CAUGHT: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Calls a Python function for ctypes, and returns False if it raises. Written in Python, it could
/// itself be interrupted outside its `try`.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Guard(Py<PyAny>);

#[pymethods]
impl Guard {
    #[new]
    fn new(function: Py<PyAny>) -> Self {
        Self(function)
    }

    #[pyo3(signature = (*arguments))]
    fn __call__(&self, arguments: &Bound<'_, PyTuple>) -> bool {
        let answer = self.0.bind(arguments.py()).call1(arguments).and_then(|ok| ok.is_truthy());
        answer.map_err(|error| CAUGHT.set(Some(error))).unwrap_or(false)
    }
}

/// Replaces "it returned false" with the exception behind it, if there is one.
fn explained<T>(result: CallbackResult<T>) -> CallbackResult<T> {
    result.or_else(|error| CAUGHT.take().map_or(Err(error), |cause| in_callback(|_| Err(cause))))
}

pub struct AddressModel {
    model: CModel,
    label: Option<Py<PyAny>>,
    describe: Option<Py<PyAny>>,
}

impl AddressModel {
    /// # Safety
    /// Each address is 0 or a function that keeps the rules of `tiebreak.h` while the model lives.
    pub unsafe fn new(given: Definition) -> Result<Self, Error> {
        // SAFETY: each `transmute` makes an optional function pointer of an address or 0, for which
        // the caller vouches. The arrays and strings outlive `CModel::new`, which copies them.
        let model = unsafe {
            let predicate = |address| transmute::<usize, tb_predicate_fn>(address);
            let invariant = |(name, address): &(CString, usize)| tb_predicate {
                name: name.as_ptr(),
                holds: predicate(*address),
            };
            let heuristic = |(name, address): &(CString, usize)| tb_heuristic {
                name: name.as_ptr(),
                estimate: transmute::<usize, tb_heuristic_fn>(*address),
                memo_size: 0,
            };
            let invariants: Vec<_> = given.always.iter().map(invariant).collect();
            let sometimes: Vec<_> = given.sometimes.iter().map(invariant).collect();
            let propositions: Vec<_> = given.propositions.iter().map(invariant).collect();
            let class = |&(ref name, action, is_strong): &(CString, u32, bool)| tb_fairness_class {
                name: name.as_ptr(),
                first_action: action,
                last_action: action,
                is_strong: Flag(is_strong.into()),
            };
            let classes: Vec<_> = given.fairness_classes.iter().map(class).collect();
            let actions: Vec<_> = given.actions.iter().map(|name| name.as_ptr()).collect();
            let heuristics: Vec<_> = given.heuristics.iter().map(heuristic).collect();
            let failures: Vec<_> = given.failures.iter().map(|name| name.as_ptr()).collect();
            CModel::new(&tb_model_def {
                size: size_of::<tb_model_def>(),
                name: given.name.as_ptr(),
                context: std::ptr::with_exposed_provenance_mut(given.context),
                state_size: given.state_size,
                successors: transmute::<usize, tb_successors_fn>(given.successors),
                invariants: invariants.first().map_or(std::ptr::null(), |_| invariants.as_ptr()),
                invariant_count: invariants.len(),
                goal: predicate(given.goal),
                is_final: predicate(given.is_final),
                failures: failures.as_ptr(),
                failure_count: failures.len(),
                propositions: propositions.as_ptr(),
                proposition_count: propositions.len(),
                fairness_classes: classes.as_ptr(),
                fairness_class_count: classes.len(),
                heuristics: heuristics.as_ptr(),
                heuristic_count: heuristics.len(),
                threads: transmute::<usize, tb_threads_fn>(given.threads),
                representative: transmute::<usize, tb_representative_fn>(given.representative),
                preferred_threads: given.prefer.as_ptr(),
                preferred_thread_count: given.prefer.len(),
                actions: actions.as_ptr(),
                action_count: actions.len(),
                sometimes: sometimes.as_ptr(),
                sometimes_count: sometimes.len(),
                thread_safe: Flag(given.thread_safe.into()),
                ..Default::default()
            })?
        };
        Ok(Self {
            model: model
                .with_ltl(&given.ltl)?
                .also_from(given.initials)
                .with_control_flow(given.control_flow.map(|graph| graph.get().0.clone())),
            label: given.label,
            describe: given.describe,
        })
    }
}

impl Model for AddressModel {
    fn declaration(&self) -> &Declaration {
        self.model.declaration()
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        Ok(Box::new(AddressWorker { model: self, inner: self.model.worker()? }))
    }
}

struct AddressWorker<'m> {
    model: &'m AddressModel,
    inner: Box<dyn Worker + 'm>,
}

impl Worker for AddressWorker<'_> {
    fn inner(&mut self) -> Option<&mut dyn Worker> {
        Some(&mut *self.inner)
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        explained(self.inner.successors(state, out))?;
        let Some(label) = &self.model.label else { return Ok(()) };
        out.label_all(|step| {
            in_callback(|py| {
                Ok(label
                    .bind(py)
                    .call1((PyBytes::new(py, state), step.action()))?
                    .str()?
                    .to_string())
            })
        })
    }

    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        explained(self.inner.holds(property, state))
    }

    fn proposition(&mut self, proposition: usize, state: &[u8]) -> CallbackResult<bool> {
        explained(self.inner.proposition(proposition, state))
    }

    fn estimate(
        &mut self,
        index: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        explained(self.inner.estimate(index, state, arrival))
    }

    fn threads(&mut self, state: &[u8], out: &mut Threads) -> CallbackResult {
        explained(self.inner.threads(state, out))
    }

    fn representative(&mut self, state: &[u8], out: &mut Vec<u8>) -> CallbackResult {
        explained(self.inner.representative(state, out))
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        let Some(describe) = &self.model.describe else { return self.inner.describe(state, text) };
        *text = in_callback(|py| {
            Ok(describe.bind(py).call1((PyBytes::new(py, state),))?.str()?.to_string())
        })?;
        Ok(())
    }
}

/// The contents of the libraries that a plug-in finds outside the system's folders.
#[pyfunction]
pub fn linked_code(code: &[u8], path: PathBuf) -> PyResult<Vec<Vec<u8>>> {
    linked_libraries(code, &path).into_iter().map(|file| Ok(std::fs::read(file)?)).collect()
}
