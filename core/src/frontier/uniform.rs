//! `rgds` with `uniform` ties: every pop draws anew among all nodes of the lowest estimate.

use std::collections::VecDeque;

use super::queue::{Entry, Queue, unsortable};
use super::{Divisible, Frontier, Node, Score};
use crate::Reason;
use crate::memory::{Account, Lease};
use crate::random::Random;

/// Nodes wait in a queue until their estimate is the lowest. They then move, once, to a stack of
/// tiers with falling estimates, from whose top tier a pop can draw in constant time.
pub(crate) struct Uniform {
    waiting: Queue,
    tiered: VecDeque<Node>,
    /// From the highest estimate to the lowest. No tier is empty.
    tiers: VecDeque<Tier>,
    random: Random,
    lease: Lease,
}

struct Tier {
    rank: u64,
    len: usize,
}

impl Uniform {
    pub fn new(random: Random, account: &Account) -> Self {
        let (tiered, tiers) = Default::default();
        Self { waiting: Queue::new(account), tiered, tiers, random, lease: account.lease() }
    }

    /// `entry` ranks no higher than the top tier.
    fn add_to_top(&mut self, entry: Entry) -> Result<(), Reason> {
        self.lease.reserve(&mut self.tiered, 1)?;
        self.lease.reserve(&mut self.tiers, 1)?;
        self.tiered.push_back(entry.node());
        match self.tiers.back_mut() {
            Some(top) if top.rank == entry.rank() => top.len += 1,
            _ => self.tiers.push_back(Tier { rank: entry.rank(), len: 1 }),
        }
        Ok(())
    }

    /// Removes a node of the lowest rank.
    #[inline]
    fn draw(&mut self) -> Result<Option<(Node, u64)>, Reason> {
        while let Some(entry) = self.waiting.lowest()?.filter(|&entry| self.fits_on_top(entry)) {
            self.waiting.pop_lowest()?;
            self.add_to_top(entry)?;
        }
        let Some(top) = self.tiers.back_mut() else { return Ok(None) };
        let chosen = self.tiered.len() - 1 - self.random.below(top.len);
        let rank = top.rank;
        top.len -= 1;
        if top.len == 0 {
            self.tiers.pop_back();
        }
        Ok(self.tiered.swap_remove_back(chosen).map(|node| (node, rank)))
    }

    fn fits_on_top(&self, entry: Entry) -> bool {
        self.tiers.back().is_none_or(|top| entry.rank() <= top.rank)
    }
}

impl Frontier for Uniform {
    #[inline]
    fn push(&mut self, node: Node, score: Score) -> Result<(), Reason> {
        // The key decides only which of the worst a full frontier drops.
        let entry = Entry::new(score.estimate, self.random.key(), node);
        if self.fits_on_top(entry) { self.add_to_top(entry) } else { self.waiting.push(entry) }
    }

    fn pop(&mut self) -> Result<Option<Node>, Reason> {
        Ok(self.draw()?.map(|(node, _)| node))
    }

    fn len(&self) -> usize {
        self.waiting.len() + self.tiered.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        let waiting = self.waiting.pop_highest()?;
        let Some(bottom) = self.tiers.front_mut() else { return Ok(()) };
        match waiting {
            Some(entry) if entry.rank() >= bottom.rank => return Ok(()),
            Some(entry) => self.waiting.push(entry)?,
            None => {}
        }
        self.tiered.swap_remove_front(self.random.below(bottom.len));
        bottom.len -= 1;
        if bottom.len == 0 {
            self.tiers.pop_front();
        }
        Ok(())
    }
}

impl Divisible for Uniform {
    fn give(&mut self) -> Result<Option<(Node, f64)>, Reason> {
        Ok(self.draw()?.map(|(node, rank)| (node, unsortable(rank))))
    }
}
