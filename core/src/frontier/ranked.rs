//! `gds`, `rgds` and `astar`: the lowest rank, with ties settled when a node is queued.

use super::queue::{Entry, Queue, sortable, unsortable};
use super::{Divisible, Frontier, Node, Score};
use crate::Reason;
use crate::memory::{Account, Lease};
use crate::random::Random;

/// How a node is ranked, and which of equal rank comes first.
pub(crate) enum TieRule {
    Oldest,
    Newest,
    /// The lowest of random keys (Rungta and Mercer, SPIN 2007).
    Key(Random),
    /// The oldest or the newest, after shuffling each parent's successors.
    Shuffled {
        random: Random,
        newest_first: bool,
    },
    /// The rank is cost + weight x estimate. Ties go to the lowest estimate, then the oldest.
    Cheapest {
        weight: f64,
    },
}

pub(crate) struct Ranked {
    pub(super) queue: Queue,
    rule: TieRule,
    /// Counts pushes. Wrapping after 2^32 would only disturb the order of ties.
    age: u32,
    siblings: Vec<(Node, f64)>,
    lease: Lease,
}

impl Ranked {
    pub fn new(rule: TieRule, account: &Account) -> Self {
        let (queue, lease) = (Queue::new(account), account.lease());
        Self { queue, rule, age: 0, siblings: Vec::new(), lease }
    }

    pub fn pop_worst(&mut self) -> Result<Option<Node>, Reason> {
        Ok(self.queue.pop_highest()?.map(Entry::node))
    }
}

impl Score {
    /// The rank of `astar` and `idastar`. Infinity stays last under any weight.
    #[inline]
    pub fn total(self, weight: f64) -> f64 {
        if self.estimate.is_finite() { self.cost + weight * self.estimate } else { self.estimate }
    }
}

impl Frontier for Ranked {
    #[inline]
    fn push(&mut self, node: Node, score: Score) -> Result<(), Reason> {
        let estimate = score.estimate;
        let (rank, key) = match &mut self.rule {
            TieRule::Key(random) => (estimate, random.key()),
            TieRule::Oldest => (estimate, self.age),
            TieRule::Newest => (estimate, !self.age),
            TieRule::Cheapest { weight } => {
                (score.total(*weight), (sortable(estimate) >> 32) as u32)
            }
            TieRule::Shuffled { .. } => {
                return self.lease.push(&mut self.siblings, (node, estimate));
            }
        };
        self.age = self.age.wrapping_add(1);
        self.queue.push(Entry::new(rank, key, node))
    }

    #[inline]
    fn end_siblings(&mut self) -> Result<(), Reason> {
        if let TieRule::Shuffled { random, newest_first } = &mut self.rule {
            random.shuffle(self.siblings.len(), |a, b| self.siblings.swap(a, b));
            for (node, estimate) in self.siblings.drain(..) {
                self.queue.push(Entry::new(
                    estimate,
                    if *newest_first { !self.age } else { self.age },
                    node,
                ))?;
                self.age = self.age.wrapping_add(1);
            }
        }
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Result<Option<Node>, Reason> {
        Ok(self.queue.pop_lowest()?.map(Entry::node))
    }

    #[inline]
    fn peek(&self) -> Option<Node> {
        self.queue.peek().map(Entry::node)
    }

    fn len(&self) -> usize {
        self.queue.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        self.pop_worst().map(drop)
    }
}

impl Divisible for Ranked {
    /// The best node, so that every worker follows the heuristic.
    fn give(&mut self) -> Result<Option<(Node, f64)>, Reason> {
        Ok(self.queue.pop_lowest()?.map(|entry| (entry.node(), unsortable(entry.rank()))))
    }
}
