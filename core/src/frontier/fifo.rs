//! `bfs`: the oldest node.

use std::collections::VecDeque;

use super::{Frontier, Node, Score};
use crate::Reason;
use crate::memory::{Account, Lease};

pub(crate) struct Fifo {
    nodes: VecDeque<Node>,
    lease: Lease,
}

impl Fifo {
    pub fn new(account: &Account) -> Self {
        Self { nodes: VecDeque::new(), lease: account.lease() }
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
        Ok(self.nodes.pop_front())
    }

    #[inline]
    fn pop_early(&mut self) -> Option<Node> {
        self.nodes.pop_front()
    }

    fn len(&self) -> usize {
        self.nodes.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        self.nodes.pop_back();
        Ok(())
    }
}
