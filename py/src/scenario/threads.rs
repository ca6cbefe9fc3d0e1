//! What a policy sees of a run: its threads, their steps, and the races between those.

use super::history::{Access, Clock, Event};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Waiting {
    #[default]
    No,
    /// Until the object of its first access is ready.
    Forever,
    /// Likewise, but it may give up at any time.
    OrTimeout,
    /// Likewise, but it gives up only when no other thread can move.
    OrLastTimeout,
    /// It gives up at once if the object is not ready.
    Tries,
}

/// What a thread is about to do.
#[derive(Clone, Default)]
pub struct Operation {
    pub site: u32,
    pub accesses: Vec<Access>,
    pub waiting: Waiting,
}

/// How a thread can move, from the most natural way to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Ability {
    Ready,
    /// It was spinning, and something that it read has changed.
    Retries,
    TimesOut,
}

/// A thread whose last turn of a loop changed nothing. More turns would change nothing either.
pub struct Spin {
    pub accesses: Vec<Access>,
    /// The writes that have conflicted with those since, each as a thread and the number of its
    /// event.
    pub changes: Vec<(u32, u32)>,
}

#[derive(Default)]
pub struct Thread {
    pub is_daemon: bool,
    pub has_ended: bool,
    pub pending: Operation,
    pub spin: Option<Spin>,
    pub events: u32,
    pub clock: Clock,
    /// The last of its events with which one of another thread has conflicted.
    pub disturbed: u32,
    /// The last site in the user's own code that it has passed.
    pub place: u32,
    /// Tells the function that it runs from those of other threads.
    pub role: u64,
    pub last_step: Option<usize>,
    /// The last step at which it could have moved.
    pub last_chance: Option<usize>,
    /// Whether it has begun a turn of a loop since all threads last had.
    pub has_gone_round: bool,
}

pub struct Step {
    /// Its first event.
    pub event: Event,
    /// If it goes on from a choice of data, the option that was taken.
    pub option: Option<u32>,
}

/// An earlier step, and a later event that could come before it. That has `step` steps before it.
pub struct Race(pub u32, pub Event);

pub struct Situation<'a> {
    /// The threads that can move. There is at least one.
    pub options: &'a [(u32, Ability)],
    pub threads: &'a [Thread],
    pub current: u32,
}

impl Situation<'_> {
    /// The choice that preempts no thread, and lets no timeout fire while a thread is ready.
    pub fn usual(&self) -> u32 {
        let rank = |&&(thread, ability): &&(u32, Ability)| match ability {
            Ability::Ready => (ability, usize::from(thread != self.current)),
            _ => (ability, self.threads[thread as usize].last_step.unwrap_or(0)),
        };
        self.options.iter().min_by_key(rank).map_or(0, |option| option.0)
    }

    pub fn has(&self, thread: u32) -> bool {
        self.options.iter().any(|option| option.0 == thread)
    }
}
