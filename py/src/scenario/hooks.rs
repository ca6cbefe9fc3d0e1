//! Runs before an instruction, and lets other threads go first if that matters.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{ffi, intern};

use super::baton::{Locked, Run, RunOver, controlled};
use super::history::Access;
use super::loops::STALE_AND_WATCHED;
use super::objects::{LIFETIMES, Nature};
use super::operands::may_loop_over_set;
use super::reach::{Object, Reach, effect};
use super::record::Row;
use super::site::{KINDS, Kind, Origin, Site, key_of};
use super::threads::Operation;
use crate::hook::hook;

/// A call that ends in an exception stays listed, so only the innermost are kept.
const MAX_CALLS: usize = 16;

fn frame_address() -> usize {
    // SAFETY: a hook's thread is attached.
    unsafe { ffi::PyEval_GetFrame() }.addr()
}

/// What C code is about to touch again, if this site returns to some that has called back.
fn resumed_accesses(py: Python<'_>, site: &Site, state: &mut Locked) -> PyResult<Vec<Access>> {
    let calls = &mut state.seat().calls;
    if calls.is_empty() {
        return Ok(Vec::new());
    }
    // A frame that reports is in no call.
    let here = frame_address();
    calls.truncate(calls.iter().position(|call| call.0 == here).unwrap_or(calls.len()));
    if site.kind != Kind::Return || calls.is_empty() {
        return Ok(Vec::new());
    }
    // SAFETY: the thread is attached, and the call gives a borrowed reference or null.
    let frame = unsafe { Bound::from_borrowed_ptr_or_err(py, ffi::PyEval_GetFrame().cast()) }?;
    let caller = frame.getattr(intern!(py, "f_back"))?.as_ptr().addr();
    Ok(calls.iter().find(|call| call.0 == caller).map(|call| call.1.clone()).unwrap_or_default())
}

impl Run {
    /// Gives the effect of the instruction, unless it is of no further interest. The head of a loop
    /// is of interest only if the loop waits for time to pass.
    fn hook<'py>(&self, own: &Bound<'py, Site>, stack: &mut [Object<'py>]) -> PyResult<Option<u8>> {
        let (py, site, state) = (own.py(), own.get(), &mut self.state.lock());
        // A call may be that of `__exit__`, which nothing would make up for.
        state.is_in_library = site.origin != Origin::User || site.kind == Kind::Call;
        self.beat(state)?;
        let (effect, called) = match site.kind {
            Kind::Call => self.prepare_call(site, stack, state)?,
            Kind::With if Reach::new(self, state, py).nature(&stack[0])? == Nature::Lock => {
                stack[0] =
                    self.runtime.bind(py).call_method1(intern!(py, "guard"), (&stack[0],))?;
                Default::default()
            }
            Kind::LoopHead | Kind::Next
                if state.ending.is_some() && state.unwinds_too_long(site) =>
            {
                return Err(RunOver::new_err(()));
            }
            _ => Default::default(),
        };
        if state.ending.is_some() {
            return Ok(None);
        }
        self.pass(site, stack, state, py)?;
        let resumed = resumed_accesses(py, site, state)?;
        let may_free = state.knowledge.freeing_sites.contains(&site.number);
        match site.kind {
            Kind::Import => {
                let import = || {
                    self.runtime.call_method1(
                        py,
                        "preload",
                        (&site.name, PyTuple::new(py, &*stack)?),
                    )
                };
                return parking_lot::MutexGuard::unlocked(state, import).map(|_| None);
            }
            Kind::Entry | Kind::LoopHead => {
                return Ok(self.loop_head(own, state)?.then_some(effect::NONE));
            }
            Kind::Next => self.count_turn(py, site, state)?,
            _ => {}
        }
        let is_idle =
            site.kind == Kind::Return || site.kind == Kind::Call && effect == effect::NONE;
        if is_idle && resumed.is_empty() && !may_free {
            return Ok(Some(effect));
        }
        let operands = if site.kind == Kind::Call { &*called } else { &*stack };
        if state.staleness.stale >= STALE_AND_WATCHED && site.origin <= Origin::Library {
            self.note_uses(py, site, effect, operands, state)?;
        }
        let reach = |state: &mut Locked| -> PyResult<Operation> {
            let mut reach = Reach::new(self, state, py);
            reach.instruction(site, effect, operands)?;
            reach.accesses.extend(&resumed);
            reach.accesses.extend(may_free.then_some(Access {
                object: LIFETIMES,
                key: None,
                writes: true,
            }));
            Ok(Operation { site: site.number, accesses: reach.accesses, ..Operation::default() })
        };
        let mut operation = reach(state)?;
        if self.must_switch(state, &operation) {
            self.switch(py, state, operation)?;
            // Other threads may have changed what the operands hold.
            operation = reach(state)?;
            self.show(py, state, |runtime| {
                runtime.call_method1("access", (own, PyTuple::new(py, &*stack)?))
            })?;
        }
        if state.recorder.rows.is_some() && site.origin < Origin::Standard {
            let coroutine = site.is_suspendable.then(frame_address);
            if coroutine.is_some() || state.execution.threads.len() > 1 {
                let by = (state.execution.current, coroutine.unwrap_or(0));
                state.recorder.touch(
                    site.number,
                    by,
                    &operation.accesses,
                    site.kind == Kind::SetCell,
                );
            }
        }
        let is_named = matches!(site.kind, Kind::SetAttribute | Kind::SetGlobal);
        self.perform(py, state, &mut operation, is_named.then_some(site.name.as_any()))?;
        if let Some(first) = operands.first().filter(|_| {
            matches!(effect, effect::UPDATES | effect::CHANGES_ALL | effect::USES_FILES)
                || site.kind == Kind::Next
        }) {
            self.note_progress(site, first, operation.accesses.first(), state)?;
        }
        if matches!(site.kind, Kind::Call | Kind::Next | Kind::GetItem)
            && !operation.accesses.is_empty()
        {
            let calls = &mut state.seat().calls;
            calls.drain(..calls.len().saturating_sub(MAX_CALLS));
            calls.push((frame_address(), operation.accesses));
        }
        if site.kind == Kind::Delegate {
            stack[0] = self.runtime.bind(py).call_method1(intern!(py, "delegate"), (&stack[0],))?;
        }
        if state.objects.is_sweep_due() {
            self.sweep(state, 0);
        }
        Ok(Some(effect))
    }

    /// Adds a row to the trace, if the run is to be shown. `describe` gives its source, label and
    /// note.
    pub fn show<'py>(
        &self,
        py: Python<'py>,
        state: &mut Locked,
        describe: impl FnOnce(&Object<'py>) -> PyResult<Object<'py>>,
    ) -> PyResult<()> {
        if state.recorder.rows.is_some() {
            let (source, label, note): (String, String, Option<String>) =
                describe(self.runtime.bind(py))?.extract()?;
            let (thread, option) = (
                state.execution.current,
                state.execution.steps.last().and_then(|step| step.option),
            );
            state.recorder.add(Row {
                thread,
                option,
                source,
                label,
                notes: note.into_iter().collect(),
                ..Row::default()
            });
        }
        Ok(())
    }
}

#[pymethods]
impl Site {
    #[new]
    fn new(
        number: u32,
        kind: usize,
        origin: usize,
        name: Bound<'_, PyString>,
        flags: (bool, bool, bool),
    ) -> PyResult<Self> {
        const ORIGINS: [Origin; 4] =
            [Origin::User, Origin::Library, Origin::Synchronization, Origin::Standard];
        let (kind, origin, key) =
            (KINDS[kind % KINDS.len()], ORIGINS[origin % 4], key_of(name.to_str()?));
        let (is_split, is_starred, is_suspendable) = flags;
        Ok(Self {
            number,
            kind,
            origin,
            name: name.unbind(),
            key,
            is_split,
            is_starred,
            is_suspendable,
        })
    }

    #[getter(kind)]
    fn kind_number(&self) -> usize {
        self.kind as usize
    }

    fn __rmatmul__<'py>(
        own: &Bound<'py, Self>,
        operands: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        hook(operands, own.get().is_split, |stack| {
            let (py, site) = (own.py(), own.get());
            let uses = controlled(|run| {
                let Some(effect) = run.hook(own, stack)? else { return Ok(None) };
                let has_set = may_loop_over_set(site, effect, stack);
                let has_time = run.may_use_reading(py, site, effect, stack)?;
                Ok((has_set || has_time || site.kind == Kind::LoopHead)
                    .then(|| (run.runtime.bind(py).clone(), effect, has_set, has_time)))
            })?;
            // To choose needs the run. No other thread runs between this and the instruction.
            let Some((runtime, effect, has_set, has_time)) = uses.flatten() else { return Ok(()) };
            if site.kind == Kind::LoopHead {
                runtime.call_method0(intern!(py, "pass_idle_turn"))?;
            }
            if has_time {
                let given = (site.kind as u8, effect, &*stack);
                *stack = runtime.call_method1(intern!(py, "with_plain_times"), given)?.extract()?;
            }
            if has_set {
                let given = (site.kind as u8, effect, site.is_starred, &*stack);
                *stack = runtime.call_method1(intern!(py, "in_order"), given)?.extract()?;
            }
            Ok(())
        })
    }
}
