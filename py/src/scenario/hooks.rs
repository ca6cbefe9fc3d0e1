//! Runs before an instruction, and lets other threads go first if that matters.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{ffi, intern};

use super::baton::{Locked, Run, RunOver, controlled};
use super::history::Access;
use super::lifetimes::free_unheld;
use super::objects::Nature;
use super::operands::{hide_class_of_address, may_loop_over_set};
use super::reach::{Object, Reach, effect};
use super::record::Row;
use super::site::{KINDS, Kind, Origin, Site, key_of};
use super::threads::Operation;
use crate::hook::hook;

/// A call that ends in an exception stays listed, so only the innermost are kept.
const MAX_CALLS: usize = 16;
/// A thread that has caught so many of the exceptions that should end it will catch them all.
const MAX_STOPS: u32 = 10_000;

fn has_exit_in_c(nature: Nature) -> bool {
    matches!(nature, Nature::Lock | Nature::Opaque | Nature::File | Nature::Buffer)
}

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
    // A frame that reports is in no call. The later ones stay, since the entry may be that of an
    // earlier frame at the same address.
    let here = frame_address();
    calls.retain(|call| call.0 != here);
    if site.kind != Kind::Return || calls.is_empty() {
        return Ok(Vec::new());
    }
    // SAFETY: the thread is attached, and the call gives a borrowed reference or null.
    let frame = unsafe { Bound::from_borrowed_ptr_or_err(py, ffi::PyEval_GetFrame().cast()) }?;
    let mut caller = frame.getattr(intern!(py, "f_back"))?;
    loop {
        if let Some(call) = calls.iter().find(|call| call.0 == caller.as_ptr().addr()) {
            return Ok(call.1.clone());
        } else if !(site.is_suspendable && is_generator(&caller)?) {
            return Ok(Vec::new());
        }
        // `yield from` passes the value on with no hook.
        caller = caller.getattr(intern!(py, "f_back"))?;
    }
}

fn is_generator(frame: &Object<'_>) -> PyResult<bool> {
    const CO_GENERATOR: u32 = 0x20;
    let py = frame.py();
    let flags = || frame.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_flags"));
    Ok(!frame.is_none() && flags()?.extract::<u32>()? & CO_GENERATOR != 0)
}

impl Run {
    /// Gives the effect of the instruction, unless it is of no further interest. The head of a loop
    /// is of interest only if the loop waits for time to pass.
    fn hook<'py>(&self, own: &Bound<'py, Site>, stack: &mut [Object<'py>]) -> PyResult<Option<u8>> {
        let (py, site, state) = (own.py(), own.get(), &mut self.state.lock());
        // A call may be that of `__exit__`, which nothing would make up for.
        state.is_in_library = site.origin != Origin::User || site.kind == Kind::Call;
        self.beat(state)?;
        let (effect, mut called) = match site.kind {
            Kind::Call => self.prepare_call(site, stack, state)?,
            // Python calls `__exit__` with no hook.
            Kind::With if has_exit_in_c(Reach::new(self, state, py).nature(&stack[0])?) => {
                stack[0] =
                    self.runtime.bind(py).call_method1(intern!(py, "guard"), (&stack[0],))?;
                Default::default()
            }
            Kind::LoopHead
                if site.origin == Origin::User
                    && std::mem::take(&mut state.seat().is_finishing) =>
            {
                return Err(RunOver::new_err(()));
            }
            Kind::LoopHead | Kind::Next
                if state.ending.is_some() && state.unwinds_too_long(site) =>
            {
                state.seat().stops += 1;
                if state.seat().stops > MAX_STOPS {
                    let abandon = || self.runtime.call_method0(py, "abandon_thread");
                    parking_lot::MutexGuard::unlocked(state, abandon)?;
                }
                return Err(RunOver::new_err(()));
            }
            _ => Default::default(),
        };
        if state.ending.is_some() {
            return Ok(None);
        }
        self.pass(site, stack, state, py)?;
        let resumed = resumed_accesses(py, site, state)?;
        match site.kind {
            Kind::Import => {
                let import = || {
                    self.runtime.call_method1(
                        py,
                        "preload",
                        (&site.name, PyTuple::new(py, &*stack)?),
                    )
                };
                parking_lot::MutexGuard::unlocked(state, import)?;
                return self.pass_freeing(py, state).map(|()| None);
            }
            Kind::Entry | Kind::LoopHead => {
                let waits_for_time = self.loop_head(own, state)?;
                self.pass_freeing(py, state)?;
                return Ok(waits_for_time.then_some(effect::NONE));
            }
            Kind::Next => self.count_turn(py, site, state)?,
            _ => {}
        }
        let is_idle =
            site.kind == Kind::Return || site.kind == Kind::Call && effect == effect::NONE;
        let freeing = state.freeing_at(site.number);
        // The call itself takes the items of `items` in `f(*items)`, whatever `f` is.
        let spread = stack
            .get(1)
            .filter(|own| site.is_starred && !own.is_exact_instance_of::<PyTuple>())
            .cloned();
        if is_idle && resumed.is_empty() && freeing.is_none() && spread.is_none() {
            return Ok(Some(effect));
        }
        let mut operands = if site.kind == Kind::Call { &*called } else { &*stack };
        if state.staleness.is_watched() && site.origin <= Origin::Library {
            self.note_uses(py, site, effect, operands, state)?;
        }
        let reach = |operands: &[Object<'py>], state: &mut Locked| -> PyResult<Operation> {
            let mut reach = Reach::new(self, state, py);
            reach.instruction(site, effect, operands)?;
            spread.iter().try_for_each(|own| reach.touch(own, false, 0))?;
            reach.accesses.extend(resumed.iter().chain(&freeing));
            Ok(Operation { site: site.number, accesses: reach.accesses, ..Operation::default() })
        };
        let mut operation = reach(operands, state)?;
        if self.must_switch(state, &operation) {
            if !self.pause(py, state, operation)? {
                return Ok(None);
            }
            // Other threads may have changed what the operands hold.
            if spread.is_some() && effect != effect::NONE {
                called = self.prepare_call(site, stack, state)?.1;
                operands = &called;
            }
            operation = reach(operands, state)?;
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
        if state.staleness.looks_for_cycle() {
            self.note_inputs(site, effect, operands, state)?;
        }
        let is_named = matches!(site.kind, Kind::SetAttribute | Kind::SetGlobal);
        self.perform(py, state, &mut operation, is_named.then_some(site.name.as_any()))?;
        if let Some(first) = operands.first().filter(|_| {
            matches!(effect, effect::UPDATES | effect::CHANGES_ALL | effect::USES_FILES)
                || site.kind == Kind::Next
        }) {
            self.note_progress(site, first, operation.accesses.first(), state)?;
        }
        if site.kind.may_call_back() && !operation.accesses.is_empty() {
            let calls = &mut state.seat().calls;
            calls.drain(..calls.len().saturating_sub(MAX_CALLS));
            calls.push((frame_address(), operation.accesses));
        }
        if site.kind == Kind::Delegate {
            stack[0] = self.runtime.bind(py).call_method1(intern!(py, "delegate"), (&stack[0],))?;
        }
        if state.objects.is_sweep_due() && !self.frees_promptly() {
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
            free_unheld()?;
            hide_class_of_address(site, stack);
            let uses = controlled(|run| {
                let Some(effect) = run.hook(own, stack)? else { return Ok(None) };
                let has_set = may_loop_over_set(site, effect, stack);
                let has_time = run.may_use_reading(py, site, effect, stack)?;
                let has_name = run.may_look_into_name(site, effect, stack);
                Ok((has_set || has_time || has_name || site.kind == Kind::LoopHead)
                    .then(|| (run.runtime.bind(py).clone(), effect, [has_set, has_time, has_name])))
            })?;
            // To choose needs the run. No other thread runs between this and the instruction.
            let Some((runtime, effect, [has_set, has_time, has_name])) = uses.flatten() else {
                return Ok(());
            };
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
            if has_name {
                let given = (site.kind as u8, site.origin as u8, &*stack);
                *stack = runtime.call_method1(intern!(py, "watch_names"), given)?.extract()?;
            }
            Ok(())
        })
    }
}
