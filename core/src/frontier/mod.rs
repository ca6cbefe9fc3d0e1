//! The strategies that store states. Each decides which node is expanded next, and nothing else.

mod fifo;
mod nbest;
mod queue;
mod ranked;
mod stack;
mod uniform;

pub(crate) use fifo::Fifo;
pub(crate) use nbest::NBest;
pub(crate) use ranked::{Ranked, TieRule};
pub(crate) use stack::Stack;
pub(crate) use uniform::Uniform;

use crate::Reason;

/// A path's number. It is its last state's id, unless the search keeps several paths to a state.
pub(crate) type Node = u32;

/// What is known of a node when it is queued. What the search does not track is 0.
#[derive(Clone, Copy)]
pub(crate) struct Score {
    pub estimate: f64,
    pub cost: f64,
}

/// The nodes that wait to be expanded.
pub(crate) trait Frontier: Send {
    fn push(&mut self, node: Node, score: Score) -> Result<(), Reason>;

    /// Called after the last of one parent's successors.
    #[inline]
    fn end_siblings(&mut self) -> Result<(), Reason> {
        Ok(())
    }

    fn pop(&mut self) -> Result<Option<Node>, Reason>;

    /// The next node, if it is as deep as the last and no push could come before it. Such nodes
    /// are expanded as one batch.
    #[inline]
    fn pop_early(&mut self) -> Option<Node> {
        None
    }

    /// A hint: the node that would be popped now, if it may not be in the cache.
    #[inline]
    fn peek(&self) -> Option<Node> {
        None
    }

    fn len(&self) -> usize;

    /// Removes the entry that would have been expanded last. The frontier is not empty.
    fn drop_worst(&mut self) -> Result<(), Reason>;
}

/// A frontier that can pass nodes to another worker's.
pub(crate) trait Divisible: Frontier {
    /// How many nodes may be expanded before the workers must all meet.
    #[inline]
    fn available(&self) -> usize {
        self.len()
    }

    /// Makes all nodes available, now that the workers have met.
    fn start_level(&mut self) {}

    /// Removes an available node for another worker, with its estimate.
    fn give(&mut self) -> Result<Option<(Node, f64)>, Reason>;

    /// Adds nodes that a worker gave, and makes them available.
    fn take(&mut self, nodes: &[(Node, f64)]) -> Result<(), Reason> {
        for &(node, estimate) in nodes {
            self.push(node, Score { estimate, cost: 0.0 })?;
        }
        self.end_siblings()
    }
}

#[cfg(test)]
mod tests;
