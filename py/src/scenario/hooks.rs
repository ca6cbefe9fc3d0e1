//! Runs before an instruction, and lets other threads go first if that matters.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{ffi, intern};

use super::baton::{Locked, Run, RunOver, controlled};
use super::history::Access;
use super::loops::STALE_AND_WATCHED;
use super::objects::{LIFETIMES, Nature, referents};
use super::operands::may_loop_over_set;
use super::reach::{MAX_REACHED, Object, Reach, effect};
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

    /// Notes the way that the run takes, and the values that its conditions test.
    fn pass<'py>(
        &self,
        site: &Site,
        stack: &[Object<'py>],
        state: &mut Locked,
        py: Python<'py>,
    ) -> PyResult<()> {
        let mut compared = 0i64;
        if matches!(site.kind, Kind::Compare | Kind::Contains | Kind::Test) {
            let (mut reach, mut hash) = (Reach::new(self, state, py), u64::from(site.number));
            let mut numbers = Some(0i64);
            for operand in stack {
                let (seen, number) = reach.sight(operand, site.origin)?;
                hash = FixedState::default().hash_one((hash, seen));
                // Ids from a counter differ between runs, but their differences do not.
                numbers = numbers.zip(number).map(|(all, own)| own.wrapping_sub(all));
            }
            state.staleness.test(hash);
            compared = match numbers.filter(|own| own.unsigned_abs() < 1 << 20) {
                Some(own) if site.kind == Kind::Test => (own != 0).into(),
                own => own.filter(|_| site.origin == Origin::User).unwrap_or(0),
            };
        }
        if state.staleness.stale >= STALE_AND_WATCHED {
            state.staleness.test(site.number.into());
        }
        state.recorder.pass(site.number, site.origin, compared as u32);
        state.seat().site = site.number;
        if site.origin == Origin::User {
            state.execution.me().place = site.number;
        }
        let (at, knowledge) = (site.number as usize, &mut state.knowledge);
        if knowledge.covered.get(at) != Some(&true) {
            knowledge.covered.resize(knowledge.covered.len().max(at + 1), false);
            (knowledge.covered[at], knowledge.new_sites) = (true, knowledge.new_sites + 1);
        }
        Ok(())
    }

    /// A test may give the same answer for long, as one that looks along a string does.
    fn note_uses<'py>(
        &self,
        py: Python<'py>,
        site: &Site,
        effect: u8,
        operands: &[Object<'py>],
        state: &mut Locked,
    ) -> PyResult<()> {
        if site.kind == Kind::GetAttribute {
            // A walk along a linked list comes to objects that were there before.
            let number = state
                .objects
                .known_number(&operands[0])
                .filter(|&own| own < state.staleness.first_object);
            state.staleness.test(FixedState::default().hash_one((site.number, number)));
        }
        let used = match site.kind {
            Kind::Update if site.name.bind(py) == "counter" => &operands[1..],
            Kind::GetItem | Kind::SetItem => &operands[operands.len() - 1..],
            Kind::Read | Kind::Update | Kind::Compare | Kind::Contains | Kind::Test => operands,
            Kind::Call if effect != effect::STORES => operands,
            _ => &[],
        };
        let turns = state.staleness.turns;
        for value in used {
            let mut reach = Reach::new(self, state, py);
            let seen = match reach.nature(value)? {
                // There is no telling whether an array's contents are new.
                Nature::Buffer => vec![turns],
                Nature::Tuple | Nature::List | Nature::Container if site.kind != Kind::Test => {
                    referents(value, MAX_REACHED)
                        .iter()
                        .map(|own| Ok(reach.sight(own, site.origin)?.0))
                        .collect::<PyResult<_>>()?
                }
                _ => vec![reach.sight(value, site.origin)?.0],
            };
            state.staleness.test(FixedState::default().hash_one((site.number, seen)));
        }
        Ok(())
    }

    /// A loop that uses something up is not stale, though it may test nothing new.
    fn note_progress(
        &self,
        site: &Site,
        object: &Object<'_>,
        access: Option<&Access>,
        state: &mut Locked,
    ) -> PyResult<()> {
        let mut reach = Reach::new(self, state, object.py());
        let seen = match (reach.nature(object)?, access) {
            (Nature::Iterator | Nature::Opaque, Some(access)) => {
                state.staleness.count_use(access.object)
            }
            _ => reach.sight(object, site.origin)?.0,
        };
        state.staleness.test(FixedState::default().hash_one((site.number, seen)));
        Ok(())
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
                let state = &mut run.state.lock();
                let has_time = state.knowledge.reads_clock
                    && Reach::new(run, state, py).may_use_reading(site, effect, stack)?;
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
