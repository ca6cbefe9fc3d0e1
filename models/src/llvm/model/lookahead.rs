//! Finds a thread that waits for ever while others go on for ever, as a heartbeat does.
//!
//! No state then lacks steps, so this searches ahead for one in which the thread can move. A thread
//! that waits for ever still does so later, so it is enough to look from one state of each cycle:
//! one in which some thread jumps back. To run for ever is no deadlock, and so neither is joining a
//! thread that does. If that thread waits for ever in turn, it is the one that is found.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use tiebreak::CallbackResult;

use super::knowledge::ThreadSet;
use super::leaf::Summary;
use super::schedule::Schedule;
use crate::llvm::machine::{Ending, Failure};
use crate::llvm::state::State;

/// A search ahead gives up after so many states.
pub(super) const MAX_STATES: usize = 200_000;
const MAX_WALK: usize = 200;
const MAX_REMEMBERED: usize = 1 << 20;

#[derive(PartialEq)]
pub(super) enum Outlook {
    AllMove,
    Deadlocked,
    Unknown,
}

#[derive(Default)]
pub(super) struct Lookahead<'m> {
    /// The hashes of states in which each waiting thread is known to move again.
    harmless: HashSet<u64>,
    pub has_given_up: bool,
    next: State<'m>,
}

fn hash(state: &[u8]) -> u64 {
    FixedState::default().hash_one(state)
}

impl Schedule<'_> {
    /// The threads of the planned state that wait, other than to join one.
    fn waiters(&self) -> ThreadSet {
        let mut waiters = ThreadSet::default();
        for runner in &self.runners {
            let waits = match self.leaf(runner).summary {
                Summary::Blocked { is_join, .. } => !is_join,
                Summary::Replaces(..) => false,
                Summary::Other => self.wait_of(runner).is_some_and(|wait| wait.object != 0),
            };
            if waits {
                waiters |= ThreadSet::of(runner.number);
            }
        }
        waiters
    }

    #[inline]
    pub fn may_hide_deadlock(&self) -> bool {
        self.runners.iter().any(|runner| self.leaf(runner).jumps_back) && !self.waiters().is_empty()
    }
}

impl<'m> Lookahead<'m> {
    /// `state` must be planned, and is so again afterwards.
    pub fn judge(&mut self, state: &[u8], schedule: &mut Schedule<'m>) -> CallbackResult<Outlook> {
        let waiters = schedule.waiters();
        if waiters.is_empty() || self.harmless.contains(&hash(state)) {
            return Ok(Outlook::AllMove);
        }
        if self.harmless.len() > MAX_REMEMBERED {
            self.harmless.clear();
        }
        schedule.lookahead_bytes = self.harmless.capacity() * size_of::<u64>();
        let outlook = match self.walk(state, schedule)? {
            true => Outlook::AllMove,
            false => self.search(state, waiters, schedule)?,
        };
        self.harmless.extend((outlook == Outlook::AllMove).then(|| hash(state)));
        schedule.plan(state).map(|()| outlook)
    }

    /// Whether first steps soon lead to a harmless state. Such walks merge, so most are very short.
    fn walk(&mut self, start: &[u8], schedule: &mut Schedule<'m>) -> CallbackResult<bool> {
        let (mut path, mut next) = (vec![hash(start)], Vec::new());
        while path.len() < MAX_WALK {
            let goes_on = self.steps(schedule, 1, &mut next);
            if let Some(state) = next.pop().filter(|_| goes_on) {
                let own = hash(&state);
                if path.contains(&own) {
                    break;
                } else if !self.harmless.contains(&own) {
                    path.push(own);
                    schedule.plan(&state)?;
                    if !schedule.waiters().is_empty() {
                        continue;
                    }
                }
            }
            self.harmless.extend(path);
            return Ok(true);
        }
        Ok(false)
    }

    fn search(
        &mut self,
        start: &[u8],
        mut waiters: ThreadSet,
        schedule: &mut Schedule<'m>,
    ) -> CallbackResult<Outlook> {
        let (mut seen, mut open) = (HashSet::from_iter([start.to_vec()]), vec![start.to_vec()]);
        let mut next = Vec::new();
        while let Some(state) = open.pop() {
            schedule.allowance.poll()?;
            schedule.plan(&state)?;
            waiters = waiters & schedule.waiters();
            if waiters.is_empty() || !self.steps(schedule, usize::MAX, &mut next) {
                return Ok(Outlook::AllMove);
            } else if seen.len() > MAX_STATES {
                return Ok(Outlook::Unknown);
            }
            // No thread is always put last.
            next.sort_by_cached_key(|own| hash(own));
            for own in next.drain(..) {
                if self.harmless.contains(&hash(&own)) {
                    return Ok(Outlook::AllMove);
                }
                open.extend(seen.insert(own.clone()).then_some(own));
            }
        }
        Ok(Outlook::Deadlocked)
    }

    /// Gives up to `most` successors of the planned state. It says `false` if a run may end here,
    /// or do what is not known. The search proper then has something else to report.
    fn steps(&mut self, schedule: &Schedule<'m>, most: usize, states: &mut Vec<Vec<u8>>) -> bool {
        states.clear();
        let movers = schedule.runners.iter();
        let movers =
            movers.filter(|it| !matches!(schedule.leaf(it).summary, Summary::Blocked { .. }));
        for outcome in movers.flat_map(|runner| &schedule.turn(runner).outcomes) {
            match &outcome.ending {
                _ if states.len() == most => break,
                _ if outcome.is_spurious || outcome.fails_spuriously => {}
                _ if outcome.sampled_at.is_some() => return false,
                Ending::Reached(changes) => {
                    let mut bytes = Vec::new();
                    self.next.become_next(&schedule.state, changes, &schedule.patcher);
                    self.next.to_bytes(&mut bytes);
                    states.push(bytes);
                }
                Ending::Blocked { .. } | Ending::Discarded | Ending::Failed(Failure::Misuse, _) => {
                }
                Ending::Failed(..) | Ending::Limited(_) | Ending::Unsupported(_) => return false,
            }
        }
        !states.is_empty()
    }
}
