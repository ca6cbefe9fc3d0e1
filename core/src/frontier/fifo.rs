//! `bfs`: the oldest node.

use std::collections::VecDeque;

use super::{Divisible, Frontier, Node, Score};
use crate::Reason;
use crate::memory::{Account, Lease};

pub(crate) struct Fifo {
    nodes: VecDeque<Node>,
    /// How many of the first nodes belong to the level that is being expanded.
    in_level: usize,
    lease: Lease,
}

impl Fifo {
    pub fn new(account: &Account) -> Self {
        Self { nodes: VecDeque::new(), in_level: 0, lease: account.lease() }
    }
}

impl Frontier for Fifo {
    #[inline]
    fn push(&mut self, node: Node, _: Score) -> Result<(), Reason> {
        self.lease.reserve(&mut self.nodes, 1)?;
        self.nodes.push_back(node);
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Result<Option<Node>, Reason> {
        if self.in_level == 0 {
            self.start_level();
        }
        Ok(self.pop_early())
    }

    #[inline]
    fn pop_early(&mut self) -> Option<Node> {
        self.in_level = self.in_level.checked_sub(1)?;
        self.nodes.pop_front()
    }

    fn len(&self) -> usize {
        self.nodes.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        self.nodes.pop_back();
        self.in_level = self.in_level.min(self.nodes.len());
        Ok(())
    }
}

impl Divisible for Fifo {
    #[inline]
    fn available(&self) -> usize {
        self.in_level
    }

    #[inline]
    fn start_level(&mut self) {
        self.in_level = self.nodes.len();
    }

    fn give(&mut self) -> Result<Option<(Node, f64)>, Reason> {
        Ok(self.pop_early().map(|node| (node, 0.0)))
    }

    fn take(&mut self, nodes: &[(Node, f64)]) -> Result<(), Reason> {
        self.lease.reserve(&mut self.nodes, nodes.len())?;
        nodes.iter().rev().for_each(|&(node, _)| self.nodes.push_front(node));
        self.in_level += nodes.len();
        Ok(())
    }
}
