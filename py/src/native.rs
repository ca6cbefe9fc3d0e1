//! A model whose callbacks are the addresses of C functions, with printers written in Python.

use std::ffi::CString;
use std::mem::transmute;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tiebreak::{Arrival, CallbackResult, Declaration, Error, Model, Successors, Worker};
use tiebreak_c::*;

use crate::errors::in_callback;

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
    heuristics: Vec<(CString, usize)>,
    context: usize,
    thread_safe: bool,
    label: Option<Py<PyAny>>,
    describe: Option<Py<PyAny>>,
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
        // SAFETY: the caller's promise; an optional function pointer is an address or 0.
        let model = unsafe {
            let predicate = |address| transmute::<usize, tb_predicate_fn>(address);
            let invariant = |(name, address): &(CString, usize)| tb_invariant {
                name: name.as_ptr(),
                holds: predicate(*address),
            };
            let heuristic = |(name, address): &(CString, usize)| tb_heuristic {
                name: name.as_ptr(),
                estimate: transmute::<usize, tb_heuristic_fn>(*address),
                memo_size: 0,
            };
            let invariants: Vec<_> = given.always.iter().map(invariant).collect();
            let heuristics: Vec<_> = given.heuristics.iter().map(heuristic).collect();
            let failures: Vec<_> = given.failures.iter().map(|name| name.as_ptr()).collect();
            CModel::new(&tb_model_def {
                size: size_of::<tb_model_def>(),
                name: given.name.as_ptr(),
                context: std::ptr::with_exposed_provenance_mut(given.context),
                state_size: given.state_size,
                successors: transmute::<usize, tb_successors_fn>(given.successors),
                invariants: invariants.as_ptr(),
                invariant_count: invariants.len(),
                goal: predicate(given.goal),
                is_final: predicate(given.is_final),
                failures: failures.as_ptr(),
                failure_count: failures.len(),
                heuristics: heuristics.as_ptr(),
                heuristic_count: heuristics.len(),
                thread_safe: Flag(given.thread_safe.into()),
                ..Default::default()
            })?
        };
        Ok(Self {
            model: model.also_from(given.initials),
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
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        self.inner.initial_states(out)
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.inner.successors(state, out)?;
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
        self.inner.holds(property, state)
    }

    fn estimate(
        &mut self,
        index: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        self.inner.estimate(index, state, arrival)
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        let Some(describe) = &self.model.describe else { return self.inner.describe(state, text) };
        *text = in_callback(|py| {
            Ok(describe.bind(py).call1((PyBytes::new(py, state),))?.str()?.to_string())
        })?;
        Ok(())
    }
}
