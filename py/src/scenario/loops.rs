//! Tells a loop that waits from one that works.
//!
//! A turn of a loop is *idle* if it leaves its local variables and all that it wrote as they were,
//! and no other thread came between. Another turn would do the same, so the thread can stop until
//! something that it read is changed. That makes the schedules of a polling loop finite.
//!
//! Other loops go round for ever too, as when two threads keep giving way to each other. Such a run
//! is *stale*: it tests and computes with no value that it has not lately used there. That
//! is cheap to see, but a loop that ends can be stale too. So a stale run gets a fair schedule, and
//! is said never to end only once it has been shown to go round a [`Cycle`].

use foldhash::HashMap;
use pyo3::prelude::*;

use super::cycle::Cycle;
use super::history::Access;

/// A turn that makes more accesses than this, or writes more objects, is taken to work.
const MAX_ACCESSES: usize = 1000;
const MAX_WRITTEN: usize = 24;

/// Only after so many stale turns are the uses of values noted, besides the tests.
const STALE_AND_WATCHED: u32 = 8;
/// After twice so many stale turns, the schedule becomes fair.
pub const STALE_AND_UNFAIR: u32 = 25;
/// After so many, a run that goes round a cycle never ends.
pub const STALE_FOR_EVER: u32 = 200;

/// How something was before a turn first wrote it.
pub enum Before {
    Ready(bool),
    /// With the name of the attribute or global, if only that was written.
    Contents(Option<Py<PyAny>>, Py<PyAny>),
}

/// The turn of a loop that is under way.
pub struct Turn {
    pub frame: usize,
    pub site: u32,
    pub locals: Py<PyAny>,
    /// How many events its thread had had, and the number that the next new object would get.
    pub events: u32,
    pub first_object: u32,
    pub accesses: Vec<Access>,
    pub written: Vec<(Access, Before)>,
    /// Whether it may yet prove idle. Only then are its accesses noted.
    pub is_watched: bool,
    pub reads_clock: bool,
    /// How many turns in a row have changed a local variable.
    pub working: u32,
}

impl Turn {
    /// Says whether it needs to know how the object is before this access.
    pub fn note(&mut self, access: Access) -> bool {
        self.is_watched &= self.accesses.len() < MAX_ACCESSES && self.written.len() < MAX_WRITTEN;
        if self.is_watched {
            self.accesses.push(access);
        }
        self.is_watched && access.writes && self.written.iter().all(|own| own.0 != access)
    }
}

#[derive(Default)]
pub struct Staleness {
    /// With the turn of a `while` loop in which each was last tested.
    tested: HashMap<u64, u64>,
    while_turns: u64,
    /// How often each iterator has been advanced.
    uses: HashMap<u32, u64>,
    unwinding_turns: u32,
    /// How many objects the turns had read when the last look was taken.
    read: usize,
    /// The turns of all loops, and those of `while` loops since a new value was tested.
    pub turns: u64,
    pub stale: u32,
    /// When that was, in turns.
    pub since: u64,
    /// The number of the first object that was touched since.
    pub first_object: u32,
    /// The step at which half of `STALE_FOR_EVER` was reached.
    pub halfway: usize,
    pub cycle: Cycle,
    /// The turn of a `while` loop up to which uses are noted.
    watched_until: u64,
}

impl Staleness {
    #[inline]
    pub fn test(&mut self, value: u64) {
        // A long loop that is run a second time tests the same values again, and still ends.
        let last = self.tested.insert(value, self.while_turns);
        if last.is_none_or(|turn| self.while_turns - turn > u64::from(STALE_FOR_EVER / 2)) {
            self.progress();
        }
    }

    pub fn begin_turn(&mut self) {
        (self.stale, self.while_turns) = (self.stale + 1, self.while_turns + 1);
        // Every use is new at first, so the watch must outlast the progress that it sees.
        if self.stale >= STALE_AND_WATCHED {
            self.watched_until = self.while_turns + u64::from(STALE_AND_WATCHED);
        }
        if self.stale == 2 * STALE_AND_UNFAIR {
            self.cycle.restart();
        } else if self.looks_for_cycle() {
            self.cycle.end_turn();
        }
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.while_turns < self.watched_until
    }

    #[inline]
    pub fn looks_for_cycle(&self) -> bool {
        self.stale >= 2 * STALE_AND_UNFAIR && !self.cycle.has_given_up()
    }

    pub fn count_use(&mut self, object: u32) -> u64 {
        *self.uses.entry(object).and_modify(|count| *count += 1).or_default()
    }

    /// Whether the stale turns keep coming to more objects. `read` is how many they have come to.
    pub fn spreads(&mut self, read: usize) -> bool {
        let before = std::mem::replace(&mut self.read, read);
        self.stale > STALE_AND_UNFAIR && read > before + STALE_AND_UNFAIR as usize / 2
    }

    /// Code that cleans up may have loops, but one that swallows every exception would never end.
    pub fn unwinds_too_long(&mut self, is_patient: bool) -> bool {
        self.unwinding_turns += if is_patient { 10 } else { 1000 };
        self.unwinding_turns > 1_000_000
    }

    #[inline]
    pub fn progress(&mut self) {
        (self.stale, self.since) = (0, self.turns);
    }
}
