//! Watches the turns of loops, by the rules of [`super::loops`].

use pyo3::prelude::*;
use pyo3::{ffi, intern};

use super::baton::{Locked, Run, State};
use super::loops::{Before, STALE_AND_UNFAIR, STALE_FOR_EVER, Turn};
use super::record::Ending;
use super::site::{Kind, Site};
use super::threads::Operation;

/// A run with this many turns of loops gets a fair schedule, and one with this many is given up.
const UNFAIR_TURNS: u64 = 200_000;
const MAX_TURNS: u64 = 5_000_000;

impl State {
    /// A `for` loop seldom goes on for ever, and a search that is over can wait for a library.
    pub fn unwinds_too_long(&mut self, site: &Site) -> bool {
        let is_patient = site.kind == Kind::Next || self.overdue_hooks > 0 && self.is_in_library;
        self.staleness.unwinds_too_long(is_patient)
    }
}

impl Run {
    /// Lets other threads run at a loop, once the run must be fair.
    pub fn count_turn(&self, py: Python<'_>, site: &Site, state: &mut Locked) -> PyResult<()> {
        let me = state.execution.current;
        state.recorder.count(me, site.number);
        state.staleness.turns += 1;
        let turns = state.staleness.turns;
        if turns > MAX_TURNS {
            return Err(state.end(Ending::Abandoned));
        }
        state.execution.is_fair |= turns > UNFAIR_TURNS;
        state.execution.keeps_in_step =
            state.staleness.stale > STALE_FOR_EVER && state.staleness.looks_for_cycle();
        state.execution.me().has_gone_round |= site.kind == Kind::LoopHead;
        let is_due = state.execution.is_fair
            && (site.kind == Kind::LoopHead && turns < UNFAIR_TURNS || turns.is_multiple_of(1024));
        if is_due && state.execution.has_others() {
            state.execution.learn(site.number);
        } else if site.kind == Kind::Next || !state.execution.is_point(site.number) {
            return Ok(());
        }
        self.switch(py, state, Operation { site: site.number, ..Operation::default() })?;
        self.show(py, state, |runtime| runtime.call_method1("here", (py.None(),)))
    }

    /// Says whether the last turn did nothing but read the clock, so that the next may differ.
    pub fn loop_head(&self, own: &Bound<'_, Site>, state: &mut Locked) -> PyResult<bool> {
        let (py, site) = (own.py(), own.get());
        // SAFETY: the thread is attached, and the call gives a borrowed reference or null.
        let frame = unsafe { Bound::from_borrowed_ptr_or_err(py, ffi::PyEval_GetFrame().cast()) }?;
        let (address, turns) = (frame.as_ptr().addr(), &mut state.seat().turns);
        let is_last = |turn: &Turn| {
            turn.frame == address && (site.kind == Kind::Entry || turn.site == site.number)
        };
        // The loops that began after it have ended.
        let over = turns.iter().position(is_last).map(|at| turns.split_off(at)).unwrap_or_default();
        if site.kind == Kind::Entry {
            parking_lot::MutexGuard::unlocked(state, || drop(over));
            return Ok(false);
        }

        let mut waits_for_time = false;
        if !site.is_suspendable {
            let last = over.into_iter().next();
            let locals = self.runtime.call_method1(py, intern!(py, "locals"), (&frame,))?;
            self.let_go(locals.bind(py), &mut state.objects)?;
            let is_same = last.as_ref().map_or(Ok(false), |own| {
                let both = (&locals, &own.locals, own.reads_clock);
                self.runtime.call_method1(py, intern!(py, "are_same"), both)?.is_truthy(py)
            })?;
            let working = last.as_ref().filter(|_| !is_same).map_or(0, |own| own.working + 1);
            if let Some(last) = last.filter(|own| is_same && own.is_watched)
                && self.is_idle(py, &last, state)?
            {
                waits_for_time = last.reads_clock;
                if !waits_for_time {
                    // A replay must tell this stop from one at the loop's last turn.
                    let me = state.execution.current;
                    state.recorder.count(me, site.number);
                    state.execution.spin(last.events, last.accesses);
                    self.switch(
                        py,
                        state,
                        Operation { site: site.number, ..Operation::default() },
                    )?;
                    self.show(py, state, |runtime| runtime.call_method1("here", (py.None(),)))?;
                }
            }
            let (events, first_object) = (state.execution.me().events, state.objects.next_number());
            let (accesses, written, is_watched) = (Vec::new(), Vec::new(), working < 3);
            let turn = Turn {
                frame: address,
                site: site.number,
                locals,
                events,
                first_object,
                accesses,
                written,
                is_watched,
                reads_clock: false,
                working,
            };
            let turns = &mut state.seat().turns;
            turns.drain(..turns.len().saturating_sub(8));
            turns.push(turn);
        }
        self.judge_staleness(py, state)?;
        self.count_turn(py, site, state).map(|()| waits_for_time)
    }

    fn is_idle(&self, py: Python<'_>, turn: &Turn, state: &mut Locked) -> PyResult<bool> {
        if state.execution.me().disturbed > turn.events {
            return Ok(false);
        }
        self.sweep(state, turn.first_object);
        for (access, before) in &turn.written {
            let name = if let Before::Contents(name, _) = before { name.as_ref() } else { None };
            let State { execution, objects, .. } = &mut **state;
            let is_kept = match (before, self.before(py, *access, name, (execution, objects))?) {
                _ if objects.get(py, access.object).is_none() => access.object >= turn.first_object,
                (Before::Ready(before), Some(Before::Ready(now))) => *before == now,
                (Before::Contents(_, before), Some(Before::Contents(_, now))) => !self
                    .runtime
                    .call_method1(py, intern!(py, "differ"), (before, now))?
                    .is_truthy(py)?,
                _ => false,
            };
            if !is_kept {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn judge_staleness(&self, py: Python<'_>, state: &mut Locked) -> PyResult<()> {
        if state.staleness.stale == 0 {
            state.staleness.first_object = state.objects.next_number();
        }
        state.staleness.begin_turn();
        let (stale, since) = (state.staleness.stale, state.staleness.since);
        if stale % STALE_AND_UNFAIR != 0 {
            return Ok(());
        }
        // A walk along a linked list tests nothing new either, but it comes to new objects.
        self.sweep(state, 0);
        let read = state.objects.count_read_since(py, since);
        if state.staleness.spreads(read) {
            state.staleness.progress();
            return Ok(());
        }
        state.execution.is_fair |= stale > STALE_AND_UNFAIR;
        let (me, halfway) = (state.execution.current, state.staleness.halfway);
        if state.execution.has_only_daemons() && stale > STALE_AND_UNFAIR {
            return Err(state.end(Ending::Passed));
        } else if stale >= STALE_FOR_EVER
            && state.execution.has_been_fair_since(halfway)
            && state.staleness.cycle.is_shown(STALE_FOR_EVER as usize / 2)
        {
            let is_deadlocked = state.execution.have_only_daemons_moved_since(halfway);
            return Err(state.end(if is_deadlocked {
                Ending::Stuck(None)
            } else {
                Ending::Stale(me)
            }));
        } else if stale % (STALE_FOR_EVER / 2) == 0 {
            state.staleness.halfway = state.execution.steps.len();
        }
        Ok(())
    }
}
