//! `nbest`: any of the `n` nodes that `gds` would take next.

use super::queue::Entry;
use super::{Frontier, Node, Ranked, Score, TieRule};
use crate::Reason;
use crate::memory::{Account, Lease};
use crate::random::Random;

pub(crate) struct NBest {
    n: usize,
    /// Up to `n` entries, sorted. Each pop first makes them the lowest of all.
    best: Vec<Entry>,
    rest: Ranked,
    random: Random,
    lease: Lease,
}

impl NBest {
    pub fn new(n: usize, random: Random, account: &Account) -> Self {
        let rest = Ranked::new(TieRule::Oldest, account);
        Self { n, best: Vec::new(), rest, random, lease: account.lease() }
    }

    fn insert_among_best(&mut self, entry: Entry) -> Result<(), Reason> {
        self.lease.reserve(&mut self.best, 1)?;
        self.best.insert(self.best.partition_point(|&other| other < entry), entry);
        Ok(())
    }
}

impl Frontier for NBest {
    #[inline]
    fn push(&mut self, node: Node, score: Score) -> Result<(), Reason> {
        self.rest.push(node, score)
    }

    fn pop(&mut self) -> Result<Option<Node>, Reason> {
        while let Some(entry) = self.rest.queue.lowest()? {
            let displaced = self.best.get(self.n - 1).copied();
            if displaced.is_some_and(|last| last <= entry) {
                break;
            }
            self.rest.queue.pop_lowest()?;
            if let Some(last) = displaced {
                self.best.pop();
                self.rest.queue.push(last)?;
            }
            self.insert_among_best(entry)?;
        }
        let count = self.best.len();
        Ok((count > 0).then(|| self.best.remove(self.random.below(count)).node()))
    }

    fn len(&self) -> usize {
        self.best.len() + self.rest.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        if let Some(last) = self.best.pop() {
            self.rest.queue.push(last)?;
        }
        self.rest.drop_worst()
    }
}
