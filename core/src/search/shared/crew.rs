//! Passes work between workers, and sees when a level, or the whole search, is done.
//!
//! Frontiers are private, and a worker with nothing to do asks for some (after Acar, Charguéraud
//! and Rainey, PPoPP 2013). So a busy worker pays one load a turn, and all else is under a lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crossbeam::utils::{Backoff, CachePadded};
use parking_lot::{Condvar, Mutex};

use crate::Reason;
use crate::frontier::Node;
use crate::memory::{Account, Lease};

/// Work usually comes sooner than a sleeping thread would wake.
const SPIN: Duration = Duration::from_micros(200);

/// What an idle worker is to do next.
pub(super) enum Order {
    /// Gather the initial states.
    Begin,
    /// Expand these nodes, which have these estimates.
    Take(Vec<(Node, f64)>),
    /// Expand the nodes that it has queued.
    NextLevel,
    /// No worker has a node left.
    Conclude,
    /// Some worker holds a violation, and the level had no deadlock.
    Stop,
}

enum Status {
    /// Its thread has not come yet, and may never.
    Absent,
    Busy,
    /// It waits, with this many nodes of the next level.
    Idle(usize),
    Told(Order),
}

struct Roster {
    statuses: Vec<Status>,
    /// How many are neither absent nor idle.
    working: usize,
    begun: bool,
    violation_held: bool,
    concluded: bool,
    /// The sizes of the levels that have been started, if they are wanted.
    levels: Option<Vec<u64>>,
    lease: Lease,
}

/// The atomics are hints, which the lock confirms, so they are `Relaxed`.
pub(super) struct Crew {
    roster: Mutex<Roster>,
    /// How many workers are idle.
    idle: CachePadded<AtomicUsize>,
    /// For each worker, whether it has been told something, and where it sleeps.
    bells: Box<[CachePadded<(AtomicBool, Condvar)>]>,
    dismissed: AtomicBool,
}

impl Crew {
    pub fn new(workers: usize, counts_levels: bool, account: &Account) -> Self {
        let roster = Roster {
            statuses: (0..workers).map(|_| Status::Absent).collect(),
            working: 0,
            begun: false,
            violation_held: false,
            concluded: false,
            levels: counts_levels.then(Vec::new),
            lease: account.lease(),
        };
        let bells = (0..workers).map(|_| CachePadded::default()).collect();
        Self {
            roster: Mutex::new(roster),
            idle: CachePadded::default(),
            bells,
            dismissed: false.into(),
        }
    }

    #[inline]
    pub fn idle_workers(&self) -> usize {
        self.idle.load(Relaxed)
    }

    /// Reports that a worker has nothing to expand now, and `queued` nodes for the next level.
    /// Returns its order, or `None` if it must wait for one.
    pub fn ask(
        &self,
        seat: usize,
        queued: usize,
        holds_violation: bool,
    ) -> Result<Option<Order>, Reason> {
        let roster = &mut *self.roster.lock();
        roster.violation_held |= holds_violation;
        match roster.statuses[seat] {
            Status::Told(_) | Status::Idle(_) => {}
            Status::Absent if roster.concluded => return Ok(Some(roster.last_order())),
            Status::Absent | Status::Busy => {
                roster.working -= usize::from(matches!(roster.statuses[seat], Status::Busy));
                roster.statuses[seat] = Status::Idle(queued);
                self.idle.fetch_add(1, Relaxed);
                if !std::mem::replace(&mut roster.begun, true) {
                    self.tell(roster, seat, Order::Begin);
                } else if roster.working == 0 {
                    self.end_level(roster)?;
                }
            }
        }
        self.bells[seat].0.store(false, Relaxed);
        Ok(match std::mem::replace(&mut roster.statuses[seat], Status::Busy) {
            Status::Told(order) => Some(order),
            idle => {
                roster.statuses[seat] = idle;
                None
            }
        })
    }

    /// Everyone is idle. Those with nodes go on, and if there are none, the search is over.
    fn end_level(&self, roster: &mut Roster) -> Result<(), Reason> {
        let queued =
            |status: &Status| if let Status::Idle(nodes) = *status { Some(nodes) } else { None };
        let size: usize = roster.statuses.iter().filter_map(queued).sum();
        roster.concluded = size == 0 || roster.violation_held;
        if let Some(levels) = roster.levels.as_mut().filter(|_| size > 0) {
            roster.lease.push(levels, size as u64)?;
        }
        for seat in 0..roster.statuses.len() {
            match queued(&roster.statuses[seat]) {
                Some(_) if roster.concluded => self.tell(roster, seat, roster.last_order()),
                Some(1..) => self.tell(roster, seat, Order::NextLevel),
                Some(0) | None => {}
            }
        }
        Ok(())
    }

    fn tell(&self, roster: &mut Roster, seat: usize, order: Order) {
        roster.statuses[seat] = Status::Told(order);
        roster.working += 1;
        self.idle.fetch_sub(1, Relaxed);
        let (told, sleeper) = &*self.bells[seat];
        told.store(true, Relaxed);
        sleeper.notify_one();
    }

    /// Gives nodes to an idle worker, or gives them back if another was quicker.
    pub fn offer(&self, nodes: Vec<(Node, f64)>) -> Option<Vec<(Node, f64)>> {
        let roster = &mut *self.roster.lock();
        let Some(seat) =
            roster.statuses.iter().position(|status| matches!(status, Status::Idle(_)))
        else {
            return Some(nodes);
        };
        self.tell(roster, seat, Order::Take(nodes));
        None
    }

    /// Waits until a worker has an order, or the slice has ended without one.
    pub fn await_order(&self, seat: usize) -> bool {
        let (told, sleeper) = &*self.bells[seat];
        let waiting = || !told.load(Relaxed) && !self.dismissed.load(Relaxed);
        let (backoff, began) = (Backoff::new(), Instant::now());
        while waiting() && began.elapsed() < SPIN {
            backoff.snooze();
        }
        sleeper.wait_while(&mut self.roster.lock(), |_| waiting());
        told.load(Relaxed)
    }

    /// Whether idle workers end their slice. They must once any worker has ended its own, since
    /// it may have taken the last nodes with it.
    pub fn set_dismissed(&self, dismissed: bool) {
        let _roster = self.roster.lock();
        if self.dismissed.swap(dismissed, Relaxed) != dismissed {
            self.bells.iter().for_each(|bell| _ = bell.1.notify_one());
        }
    }

    pub fn take_levels(&self) -> Option<Vec<u64>> {
        self.roster.lock().levels.take()
    }
}

impl Roster {
    fn last_order(&self) -> Order {
        if self.violation_held { Order::Stop } else { Order::Conclude }
    }
}
