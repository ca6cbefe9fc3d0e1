//! `dfs` and `rdfs`: the newest parent's successors, in the model's order or shuffled.
//!
//! The search pushes a state again each time that it is generated before its expansion, and skips
//! the older entries. That makes the order that of a recursive search.

use std::collections::VecDeque;

use super::{Divisible, Frontier, Node, Score};
use crate::Reason;
use crate::memory::{Account, Lease};
use crate::random::Random;

pub(crate) struct Stack {
    nodes: VecDeque<Node>,
    /// How many of the top nodes came from the current parent.
    siblings: usize,
    shuffle: Option<Random>,
    lease: Lease,
}

impl Stack {
    pub fn new(shuffle: Option<Random>, account: &Account) -> Self {
        Self { nodes: VecDeque::new(), siblings: 0, shuffle, lease: account.lease() }
    }

    /// Pushes the node that is to come next.
    #[inline]
    pub fn push_in_order(&mut self, node: Node) -> Result<(), Reason> {
        self.lease.reserve(&mut self.nodes, 1)?;
        self.nodes.push_back(node);
        Ok(())
    }
}

impl Frontier for Stack {
    #[inline]
    fn push(&mut self, node: Node, _: Score) -> Result<(), Reason> {
        self.siblings += 1;
        self.push_in_order(node)
    }

    #[inline]
    fn end_siblings(&mut self) -> Result<(), Reason> {
        let count = std::mem::take(&mut self.siblings);
        let first = self.nodes.len() - count;
        let mut swap = |a, b| self.nodes.swap(first + a, first + b);
        match &mut self.shuffle {
            Some(random) => random.shuffle(count, swap),
            None => (0..count / 2).for_each(|low| swap(low, count - 1 - low)),
        }
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Result<Option<Node>, Reason> {
        Ok(self.nodes.pop_back())
    }

    #[inline]
    fn peek(&self) -> Option<Node> {
        self.nodes.back().copied()
    }

    fn len(&self) -> usize {
        self.nodes.len()
    }

    fn drop_worst(&mut self) -> Result<(), Reason> {
        self.nodes.pop_front();
        Ok(())
    }
}

impl Divisible for Stack {
    /// The oldest node, which is likely to have the most work under it.
    fn give(&mut self) -> Result<Option<(Node, f64)>, Reason> {
        Ok(self.nodes.pop_front().map(|node| (node, 0.0)))
    }
}
