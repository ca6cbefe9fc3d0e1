//! Lets a thread that is alone start many others in one step.
//!
//! Otherwise a search would try the first threads in all their orders before the last has started.
//! The single steps are still there, so the shortcut adds an edge and no state.
//!
//! A program may start more threads than a state has room for. The rest are then *parked*, which is
//! a schedule in which they never run, and there can be no proof. To find a bug it is better to run
//! a few threads of each function than to fill the room with the first, so such a shortcut does.

use std::sync::{Arc, Mutex, PoisonError};

use tiebreak::{CallbackResult, Step};

use super::schedule::Schedule;
use crate::llvm::code::PlaceId;
use crate::llvm::code::address::PARKED;
use crate::llvm::machine::{Ending, Outcome};
use crate::llvm::state::State;

const LEAST_THREADS: usize = 4;

/// It is no line's, and so tells the shortcut from its first step.
const ACTION: u32 = u32::MAX;

/// A program may start threads without end.
const MAX_STEPS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Shortcut {
    thread: u32,
    steps: usize,
    /// The line of its last step.
    pub place: PlaceId,
    pub printed: String,
    pub end: Vec<u8>,
}

impl Shortcut {
    pub fn step(&self) -> Step {
        Step::new(ACTION).by_thread(self.thread)
    }
}

/// The last one that was found, with the state that it leaves.
type Last = Option<(Vec<u8>, Arc<Shortcut>)>;

/// That of a whole program, among those that park threads. Each takes long to find.
pub(super) type Parking = Mutex<Last>;

pub(super) struct Shortcuts<'m> {
    /// Every member of `auto` comes the same way.
    last: Last,
    parking: &'m Parking,
}

impl<'m> Shortcuts<'m> {
    pub fn new(parking: &'m Parking) -> Self {
        Self { last: None, parking }
    }

    /// That from `state`, which is planned. Another may be planned afterwards.
    #[inline]
    pub fn from(
        &mut self,
        state: &[u8],
        schedule: &mut Schedule,
    ) -> CallbackResult<Option<&Shortcut>> {
        // A temporal property must see the states between the steps.
        let ([only], false) = (&schedule.runners[..], schedule.settings.has_temporal_properties())
        else {
            return Ok(None);
        };
        if self.last.as_ref().is_none_or(|known| known.0 != state) {
            let thread = only.number;
            let shortcut = follow(thread, schedule, has_parked)?;
            if shortcut.steps < LEAST_THREADS {
                return Ok(None);
            }
            let shortcut = match has_parked(&schedule.state) {
                true => self.with_few_threads(state, thread, schedule)?,
                false => shortcut.into(),
            };
            self.last = Some((state.into(), shortcut));
        }
        Ok(self.last.as_ref().map(|known| &*known.1))
    }

    fn with_few_threads(
        &self,
        state: &[u8],
        thread: u32,
        schedule: &mut Schedule,
    ) -> CallbackResult<Arc<Shortcut>> {
        let parking = || self.parking.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = parking().as_ref().filter(|known| known.0 == state) {
            return Ok(known.1.clone());
        }
        let shortcut = Arc::new(schedule.with_few_threads(|own| {
            own.plan(state).and_then(|()| follow(thread, own, |_| false))
        })?);
        *parking() = Some((state.into(), shortcut.clone()));
        Ok(shortcut)
    }
}

fn has_parked(state: &State) -> bool {
    state.get(PARKED.into()).is_some()
}

fn follow(
    thread: u32,
    schedule: &mut Schedule,
    is_far_enough: fn(&State) -> bool,
) -> CallbackResult<Shortcut> {
    let (mut shortcut, mut next, mut last) =
        (Shortcut { thread, ..Shortcut::default() }, State::default(), Vec::new());
    while shortcut.steps < MAX_STEPS
        && !is_far_enough(&schedule.state)
        && let Some(runner) =
            schedule.runners.iter().find(|it| it.number == thread && it.conflict.is_none())
        && let [outcome @ Outcome { ending: Ending::Reached(changes), starts_thread: true, .. }] =
            &schedule.turn(runner).outcomes[..]
    {
        (shortcut.steps, shortcut.place) = (shortcut.steps + 1, outcome.place);
        shortcut.printed.push_str(&outcome.printed);
        next.become_next(&schedule.state, changes, &schedule.patcher);
        std::mem::swap(&mut last, &mut shortcut.end);
        next.to_bytes(&mut shortcut.end);
        if shortcut.end == last {
            break;
        }
        std::mem::swap(&mut schedule.state, &mut next);
        schedule.allowance.poll()?;
        schedule.plan_loaded()?;
    }
    Ok(shortcut)
}
