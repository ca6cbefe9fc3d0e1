//! Takes turns among the ways to shorten a path, with allowances that double.

use super::{edits, searches};
use crate::Reason;
use crate::atlas::{Atlas, END, Edge, Length, Routes};
use crate::model::Fault;

/// Each way's first allowance, in steps generated.
const FIRST_ALLOWANCE: u64 = 256;

pub(super) struct Reducer {
    /// The best so far.
    pub path: Vec<Edge>,
    pub is_shortest: bool,
    /// Where the budget ends.
    limit: u64,
}

pub(super) fn switches(path: &[Edge]) -> usize {
    let threads = || path.iter().filter_map(Edge::thread);
    threads().zip(threads().skip(1)).filter(|(a, b)| a != b).count()
}

impl Reducer {
    pub fn new(path: Vec<Edge>, is_shortest: bool) -> Self {
        Self { path, is_shortest, limit: 0 }
    }

    /// Takes a path that is neither dearer nor longer, and gains something. Says whether it did.
    pub fn offer(&mut self, path: &[Edge]) -> bool {
        let (new, old) = (Length::of(path), Length::of(&self.path));
        let gains = new.is_within(old) && (new != old || switches(path) < switches(&self.path));
        if gains {
            path.clone_into(&mut self.path);
        }
        gains
    }

    /// Runs one way until it ends or has spent `allowance`, and says whether it ended.
    fn attempt(
        &mut self,
        atlas: &mut Atlas,
        allowance: u64,
        way: impl FnOnce(&mut Self, &mut Atlas) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        atlas.allow(atlas.work().saturating_add(allowance).min(self.limit));
        match way(self, atlas) {
            Err(Fault::Stopped(Reason::MaxStates)) => Ok(false),
            ending => ending.map(|()| true),
        }
    }

    /// Takes the best path over all edges that any way has generated.
    fn join_up(&mut self, atlas: &mut Atlas) -> Result<(), Fault> {
        atlas.allow(u64::MAX);
        let best = Routes::known(atlas)?.tree.path_to(END, atlas);
        self.offer(&best);
        Ok(())
    }

    pub fn run(&mut self, atlas: &mut Atlas, budget: u64) -> Result<(), Fault> {
        self.limit = atlas.work().saturating_add(budget - budget / 8);
        self.join_up(atlas)?;
        let (mut allowance, mut width) = (FIRST_ALLOWANCE, 1);
        // Deleting is certain to fail again on a path on which it has failed.
        let mut pruned = Length::ENDLESS;
        while !self.is_shortest && atlas.work() < self.limit {
            if self.attempt(atlas, allowance, searches::breadth_first)? {
                break;
            }
            // As long as deleting gains, it is the cheapest way.
            let mut before = Length::ENDLESS;
            while pruned != Length::of(&self.path) && before != Length::of(&self.path) {
                before = Length::of(&self.path);
                if self.attempt(atlas, 2 * allowance, edits::delete)? {
                    pruned = Length::of(&self.path);
                }
            }
            let until = atlas.work().saturating_add(2 * allowance);
            while let Some(left) = until.checked_sub(atlas.work())
                && width < atlas.len()
                && self
                    .attempt(atlas, left, |reducer, atlas| searches::beam(reducer, atlas, width))?
            {
                width *= 2;
            }
            self.attempt(atlas, allowance, searches::surroundings)?;
            self.join_up(atlas)?;
            allowance = allowance.saturating_mul(2);
        }
        self.join_up(atlas)?;
        self.limit = atlas.work().saturating_add(budget / 8);
        self.attempt(atlas, u64::MAX, edits::regroup).map(drop)
    }
}
