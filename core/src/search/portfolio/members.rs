//! How each member chooses its next node.

use std::ops::Range;

use super::Role;
use super::graph::Graph;
use super::novelty::Novelty;
use super::types::Types;
use crate::frontier::{Divisible, Frontier, Node, Ranked, Score, Stack, TieRule};
use crate::memory::Account;
use crate::random::Random;
use crate::search::Halt;
use crate::search::priorities::Priorities;
use crate::{Declaration, Reason, Strategy, Successors, Ties};

/// The depths of bug that `pct` aims at, in turn.
const DEPTHS: [usize; 4] = [1, 2, 2, 3];

/// One state's successors, which are all stored.
pub(super) struct Family<'a> {
    /// `None` for the initial states.
    pub parent: Option<&'a [u8]>,
    pub batch: &'a Successors,
    pub ids: &'a [Node],
    pub positions: Range<usize>,
}

enum Kind {
    /// The oldest open node.
    Sweep,
    Deep(Stack),
    Greedy(Ranked),
    Novel(Ranked, Box<Novelty>),
    Typed(Types),
    /// It follows one run at a time.
    Scheduled {
        priorities: Priorities,
        next: Option<Node>,
        runs: usize,
    },
}

pub(super) struct Member {
    kind: Kind,
    /// Its number, with which it marks the nodes that it has dealt with.
    mark: usize,
    shuffles: bool,
    /// Whether its last node showed nothing new, in `novelty`. It then skips closed nodes.
    pub is_stale: bool,
}

impl Member {
    pub fn new(
        &Role { strategy, ties, .. }: &Role,
        mark: usize,
        random: &mut Random,
        declaration: &Declaration,
        account: &Account,
    ) -> Self {
        let newest = || Ranked::new(TieRule::Newest, account);
        let kind = match strategy {
            Strategy::Dfs | Strategy::Rdfs => Kind::Deep(Stack::new(None, account)),
            Strategy::Gds => Kind::Greedy(Ranked::new(TieRule::Oldest, account)),
            Strategy::Rgds if ties == Some(Ties::Key) => {
                Kind::Greedy(Ranked::new(TieRule::Key(Random::new(random.key().into())), account))
            }
            Strategy::Rgds => Kind::Greedy(newest()),
            Strategy::Novelty => {
                Kind::Novel(newest(), Box::new(Novelty::new(declaration, account)))
            }
            Strategy::TypeBased => Kind::Typed(Types::new(account)),
            Strategy::Pct => Kind::Scheduled { priorities: Priorities::new(), next: None, runs: 0 },
            _ => Kind::Sweep,
        };
        Self { kind, mark, shuffles: strategy.is_randomized(), is_stale: false }
    }

    /// Whether it needs no word of successors, and so can expand several nodes at once.
    #[inline]
    pub fn batches(&self) -> bool {
        matches!(self.kind, Kind::Sweep)
    }

    /// Its schedule, if it follows one successor of a node and leaves the node open.
    #[inline]
    pub fn priorities(&mut self) -> Option<&mut Priorities> {
        match &mut self.kind {
            Kind::Scheduled { priorities, .. } => Some(priorities),
            _ => None,
        }
    }

    /// The graph must have an open node.
    #[inline]
    pub fn next(
        &mut self,
        graph: &mut Graph,
        random: &mut Random,
        max_depth: Option<u64>,
    ) -> Result<Node, Reason> {
        loop {
            let queued = match &mut self.kind {
                Kind::Sweep => graph.oldest_open(),
                // Depth first enters a state from its latest parent, so it marks only on entry.
                Kind::Deep(stack) => match stack.pop()? {
                    Some(node) if !graph.mark(node, self.mark) => continue,
                    node => node,
                },
                Kind::Greedy(queue) => queue.pop()?,
                Kind::Novel(queue, _) => queue.give()?.map(|(node, rank)| {
                    self.is_stale = Novelty::is_stale(rank);
                    node
                }),
                Kind::Typed(types) => types.pop(random),
                Kind::Scheduled { priorities, next, runs } => {
                    return Ok(next.take().unwrap_or_else(|| {
                        *runs += 1;
                        priorities.restart(DEPTHS[*runs % DEPTHS.len()], max_depth, random);
                        graph.any_initial(random)
                    }));
                }
            };
            match queued {
                Some(node) if !self.is_stale || graph.is_open(node) => return Ok(node),
                Some(_) => {}
                None => return Ok(graph.any_open(random)),
            }
        }
    }

    #[inline]
    pub fn receive(
        &mut self,
        Family { parent, batch, ids, positions }: Family,
        graph: &mut Graph,
        random: &mut Random,
        estimate: &mut impl FnMut(usize) -> Result<f64, Halt>,
    ) -> Result<(), Halt> {
        match (&mut self.kind, parent) {
            (Kind::Scheduled { priorities, next, .. }, _) => {
                let goes_on = parent.is_some() && !priorities.is_over();
                *next = ids[positions].first().copied().filter(|_| goes_on);
                return Ok(());
            }
            _ if ids[positions.clone()].iter().all(|&node| graph.is_marked(node, self.mark)) => {
                return Ok(());
            }
            (Kind::Novel(_, novelty), Some(parent)) => novelty.set_parent(parent),
            _ => {}
        }
        let mut queue = |position: usize, kind: &mut Kind| -> Result<(), Halt> {
            let (node, score) = (ids[position], |estimate| Score { estimate, cost: 0.0 });
            match kind {
                Kind::Deep(stack) if !graph.is_marked(node, self.mark) => {
                    stack.push_in_order(node)?
                }
                _ if !graph.mark(node, self.mark) => {}
                Kind::Greedy(queue) => queue.push(node, score(estimate(position)?))?,
                Kind::Novel(queue, novelty) => {
                    let rank = novelty.rank(batch.state(position), estimate(position)?)?;
                    queue.push(node, score(rank))?;
                }
                Kind::Typed(types) => types.push(node, estimate(position)?)?,
                Kind::Sweep | Kind::Deep(_) | Kind::Scheduled { .. } => {}
            }
            Ok(())
        };
        match self.kind {
            _ if self.shuffles => {
                random.order(positions).try_for_each(|at| queue(at, &mut self.kind))
            }
            Kind::Deep(_) => positions.rev().try_for_each(|at| queue(at, &mut self.kind)),
            _ => positions.into_iter().try_for_each(|at| queue(at, &mut self.kind)),
        }
    }

    /// Removes its worst node, if it has more than `bound`.
    pub fn overflow(&mut self, bound: usize) -> Result<Option<Node>, Reason> {
        Ok(match &mut self.kind {
            Kind::Deep(stack) if stack.len() > bound => stack.give()?.map(|(node, _)| node),
            Kind::Greedy(queue) | Kind::Novel(queue, _) if queue.len() > bound => {
                queue.pop_worst()?
            }
            Kind::Typed(types) => types.overflow(bound),
            _ => None,
        })
    }
}
