//! A double-ended priority queue that sorts only what is about to leave.
//!
//! It follows the quickheap of Navarro and Paredes (2010). Entries lie in unsorted runs between
//! pivots, and a run is split only when an end of the queue reaches it. Splitting scans memory in
//! order, where a binary heap of millions of entries misses the cache at every level.

use std::collections::VecDeque;

use super::Node;
use crate::Reason;
use crate::memory::{Account, Lease};

/// Runs this short are sorted or scanned, not split.
const SHORT: usize = 24;

/// A node in the order of its rank, then its key, then its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(u128);

impl Entry {
    #[inline]
    pub fn new(rank: f64, key: u32, node: Node) -> Self {
        Self(u128::from(sortable(rank)) << 64 | u128::from(key) << 32 | u128::from(node))
    }

    #[inline]
    pub fn node(self) -> Node {
        self.0 as Node
    }

    /// Compares as the rank does.
    #[inline]
    pub fn rank(self) -> u64 {
        (self.0 >> 64) as u64
    }
}

/// An integer that orders as `value` does, with both zeros equal.
#[inline]
pub(super) fn sortable(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The inverse of [`sortable`].
pub(super) fn unsortable(rank: u64) -> f64 {
    f64::from_bits(if rank >> 63 == 1 { rank ^ 1 << 63 } else { !rank })
}

pub(super) struct Queue {
    /// The lowest entries, sorted with the lowest last. None is above a floor.
    head: Vec<Entry>,
    /// From the highest run to the lowest. No run is empty.
    runs: VecDeque<Vec<Entry>>,
    /// No entry of a run is below its floor, or above the floor of the run before it.
    floors: VecDeque<Entry>,
    len: usize,
    lease: Lease,
}

impl Queue {
    pub fn new(account: &Account) -> Self {
        let (head, runs, floors) = Default::default();
        Self { head, runs, floors, len: 0, lease: account.lease() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) -> Result<(), Reason> {
        if self.floors.back().is_some_and(|&lowest| entry >= lowest) {
            let run = self.floors.partition_point(|&floor| floor > entry);
            self.lease.push(&mut self.runs[run], entry)?;
        } else {
            self.lease.push(&mut self.head, entry)?;
            let mut place = self.head.len() - 1;
            while place > 0 && self.head[place - 1] < entry {
                self.head[place] = self.head[place - 1];
                place -= 1;
            }
            self.head[place] = entry;
            if self.head.len() > 2 * SHORT {
                self.spill_head()?;
            }
        }
        self.len += 1;
        Ok(())
    }

    /// The lowest entry, if that takes no work.
    #[inline]
    pub fn peek(&self) -> Option<Entry> {
        self.head.last().copied()
    }

    #[inline]
    pub fn lowest(&mut self) -> Result<Option<Entry>, Reason> {
        if self.head.is_empty() && self.len > 0 {
            self.refill_head()?;
        }
        Ok(self.head.last().copied())
    }

    #[inline]
    pub fn pop_lowest(&mut self) -> Result<Option<Entry>, Reason> {
        self.len -= usize::from(self.lowest()?.is_some());
        Ok(self.head.pop())
    }

    pub fn pop_highest(&mut self) -> Result<Option<Entry>, Reason> {
        while self.runs.front().is_some_and(|run| run.len() > SHORT) {
            self.split(0)?;
        }
        let run = self.runs.front_mut().unwrap_or(&mut self.head);
        let Some(place) = (0..run.len()).max_by_key(|&place| run[place]) else { return Ok(None) };
        let entry = run.remove(place);
        if self.runs.front().is_some_and(Vec::is_empty) {
            self.floors.pop_front();
            self.runs.pop_front().into_iter().for_each(|run| self.lease.release(run));
        }
        self.len -= 1;
        Ok(Some(entry))
    }

    /// Makes the higher half of the head the lowest run.
    fn spill_head(&mut self) -> Result<(), Reason> {
        let mut run = self.new_run(SHORT)?;
        run.extend(self.head.drain(..SHORT));
        self.floors.push_back(run[SHORT - 1]);
        self.runs.push_back(run);
        Ok(())
    }

    fn refill_head(&mut self) -> Result<(), Reason> {
        while self.runs.back().is_some_and(|run| run.len() > SHORT) {
            self.split(self.runs.len() - 1)?;
        }
        if let Some(run) = self.runs.pop_back() {
            self.floors.pop_back();
            self.lease.reserve(&mut self.head, run.len())?;
            self.head.extend_from_slice(&run);
            self.head.sort_unstable_by(|a, b| b.cmp(a));
            self.lease.release(run);
        }
        Ok(())
    }

    /// Moves the lower half of a run to a new run after it.
    fn split(&mut self, index: usize) -> Result<(), Reason> {
        let middle = self.runs[index].len() / 2;
        let mut lower = self.new_run(self.runs[index].len() - middle)?;
        let run = &mut self.runs[index];
        let pivot = *run.select_nth_unstable_by(middle - 1, |a, b| b.cmp(a)).1;
        lower.extend(run.drain(middle..));
        self.runs.insert(index + 1, lower);
        self.floors.insert(index, pivot);
        Ok(())
    }

    fn new_run(&mut self, capacity: usize) -> Result<Vec<Entry>, Reason> {
        let mut run = Vec::new();
        self.lease.reserve(&mut self.runs, 1)?;
        self.lease.reserve(&mut self.floors, 1)?;
        self.lease.reserve(&mut run, capacity)?;
        Ok(run)
    }
}
