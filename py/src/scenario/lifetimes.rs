//! Lets an object die when it would in a real run, once a weak reference or `__del__` could tell.
//!
//! A run holds the lists and dicts that it has numbered, and so all that is in them. It usually
//! frees those in batches. From the first weak reference on, it does so before each hook.

use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{ffi, intern};

use super::baton::{Locked, Run, State, controlled};
use super::history::Access;
use super::objects::{LIFETIMES, Objects};
use super::reach::Object;
use super::threads::Operation;

impl State {
    /// A write, if an object with a weak reference has ever been freed after this site.
    pub fn freeing_at(&self, site: u32) -> Option<Access> {
        let access = Access { object: LIFETIMES, key: None, writes: true };
        self.knowledge.freeing_sites.contains(&site).then_some(access)
    }

    /// Takes the objects from number `first` on that only the run holds.
    pub fn take_unheld(&mut self, first: u32) -> Vec<(u32, Py<PyAny>)> {
        let dead = self.objects.sweep(first);
        dead.iter().for_each(|each| self.execution.history.forget(each.0));
        dead
    }
}

/// It must be called outside a hook, so that the finalizers are steps of the calling thread.
#[inline]
pub fn free_unheld() -> PyResult<()> {
    loop {
        let dead = controlled(|run| {
            Ok(if run.frees_promptly() { run.state.lock().take_unheld(0) } else { Vec::new() })
        })?;
        if dead.is_none_or(|dead| dead.is_empty()) {
            return Ok(());
        }
    }
}

impl Run {
    #[inline]
    pub fn frees_promptly(&self) -> bool {
        self.status.frees_promptly.load(Relaxed)
    }

    /// Stands for the freeing that may follow the last site, as an operation of its own.
    pub fn pass_freeing(&self, py: Python<'_>, state: &mut Locked) -> PyResult<()> {
        let site = state.seat().site;
        let Some(access) = state.freeing_at(site).filter(|_| state.ending.is_none()) else {
            return Ok(());
        };
        let mut operation = Operation { site, accesses: vec![access], ..Operation::default() };
        if self.must_switch(state, &operation) {
            if !self.pause(py, state, operation.clone())? {
                return Ok(());
            }
            self.show(py, state, |runtime| runtime.call_method1("here", (py.None(),)))?;
        }
        self.perform(py, state, &mut operation, None).map(drop)
    }

    /// Puts their numbers in place of the objects in a list that a loop keeps for comparison.
    pub fn let_go(&self, values: &Object<'_>, objects: &mut Objects) -> PyResult<()> {
        let Some(values) = values.cast::<PyList>().ok().filter(|_| self.frees_promptly()) else {
            return Ok(());
        };
        let time = self.runtime.bind(values.py()).getattr(intern!(values.py(), "time_class"))?;
        for (at, value) in values.iter().enumerate() {
            // SAFETY: the type is live.
            let flags = unsafe { ffi::PyType_GetFlags(value.get_type_ptr()) };
            if flags & ffi::Py_TPFLAGS_HAVE_GC != 0 && !value.get_type().is_subclass(&time)? {
                values.set_item(at, format!("\0{}", objects.number(&value)))?;
            }
        }
        Ok(())
    }
}
