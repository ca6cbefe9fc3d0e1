//! `auto`: several strategies that take turns over one store.
//!
//! Each member keeps the course that it would take alone, so it may expand a state that another
//! has expanded. Such a state is stored and tested once, and the repeated work costs the member
//! extra, which moves turns to those that find new ground.
//!
//! No member is relied on for completeness: the search is exhausted only when no state is open.
//! `novelty` and `type-based` run here too, as portfolios of one.

mod graph;
mod members;
mod mix;
mod novelty;
mod turns;
mod types;

use self::graph::Graph;
use self::members::{Family, Member};
pub(crate) use self::mix::{Role, members_of};
pub(crate) use self::novelty::Novelty;
use self::turns::{Progress, Turns};
use super::examiner::{Examiner, Expansion};
use super::memos::Memos;
use super::paths::NO_NODE;
use super::priorities::names_a_thread;
use super::stored::{self, MAX_BATCH_PARENTS};
use super::{Halt, Searcher};
use crate::frontier::Node;
use crate::memory::{Account, Lease, Packed};
use crate::options::Plan;
use crate::random::Random;
use crate::store::{self, NO_GUESS, Receipt, Store};
use crate::{Arrival, Options, Reason, Stats, Successors};

/// How many times its work a member pays for a state that is closed already, or is not novel.
const REPEATED_PRICE: usize = 3;
const STALE_PRICE: usize = 4;

struct Seat {
    member: Member,
    role: Role,
}

pub(super) struct Portfolio {
    store: Box<dyn Store>,
    graph: Graph,
    memos: Memos,
    memo: Vec<u8>,
    seats: Vec<Seat>,
    turns: Turns,
    random: Random,
    batch: Successors,
    receipt: Receipt,
    /// The nodes whose successors are in the batch, and where those end.
    parents: Vec<(Node, usize, Expansion)>,
    /// The node that the model was last asked about: where a trace would end.
    focus: Node,
    /// Nodes whose steps were not followed because of `max_depth`.
    cut: Vec<Node>,
    /// The work on states that were closed already, or were left open.
    repeated: Stats,
    started: bool,
    lease: Lease,
}

impl Portfolio {
    pub fn new(
        roles: Vec<Role>,
        mut random: Random,
        examiner: &Examiner,
        account: &Account,
    ) -> Result<Self, Reason> {
        let (declaration, options) = (examiner.caller.declaration, &examiner.plan.options);
        let (mut memo, mut lease) = (Vec::new(), account.lease());
        lease.reserve(&mut memo, examiner.memo_len())?;
        memo.resize(examiner.memo_len(), 0);
        let seat = |(mark, role): (usize, Role)| Seat {
            member: Member::new(&role, mark, &mut random, declaration, account),
            role,
        };
        Ok(Self {
            store: store::new(declaration.state_len, options.max_states, &examiner.watch, account)?,
            graph: Graph::new(options.max_depth, account),
            memos: Memos::private(memo.len(), account),
            memo,
            turns: Turns::new(&roles),
            seats: roles.into_iter().enumerate().map(seat).collect(),
            random,
            batch: examiner.new_batch(account),
            receipt: Receipt::new(account),
            parents: Vec::with_capacity(MAX_BATCH_PARENTS),
            focus: NO_NODE,
            cut: Vec::new(),
            repeated: Stats::default(),
            started: false,
            lease,
        })
    }

    /// Fills the batch with about `room` successors at most.
    #[inline]
    fn gather(
        &mut self,
        examiner: &mut Examiner,
        stats: &mut Stats,
        room: usize,
    ) -> Result<(), Halt> {
        if self.graph.open_nodes() == 0 {
            return self.conclude(examiner, stats);
        }
        let member = &mut self.seats[self.turns.current()].member;
        let max_depth = examiner.plan.options.max_depth;
        // Under a limit, a successor may reopen a node that would come before the rest of a batch.
        let batches = member.batches() && max_depth.is_none();
        let mut node = member.next(&mut self.graph, &mut self.random, max_depth)?;
        if member.priorities().is_some() {
            return self.follow(node, examiner);
        }
        loop {
            self.expand(node, examiner)?;
            let is_full = stored::is_full(&self.batch, self.parents.len(), room)
                || self.turns.would_end(self.parents.len() + self.batch.len());
            match if batches && !is_full { self.graph.oldest_open() } else { None } {
                Some(next) => node = next,
                None => return Ok(()),
            }
        }
    }

    #[inline]
    fn expand(&mut self, node: Node, examiner: &mut Examiner) -> Result<(), Halt> {
        self.focus = node;
        let (state, start, was_open) =
            (self.store.get(node), self.batch.len(), self.graph.close(node));
        let expansion = examiner.expand(state, &mut self.batch)?;
        self.parents.push((node, start, expansion));
        if !was_open {
            expansion.count(&mut self.repeated);
            self.turns.charge((REPEATED_PRICE - 1) * (1 + expansion.successors));
        }
        if expansion.is_dead_end() {
            return examiner.test_dead_end(state);
        }
        if self.graph.is_at_limit(node) {
            self.batch.truncate(start);
            return if was_open { Ok(self.lease.push(&mut self.cut, node)?) } else { Ok(()) };
        }
        if expansion.failing_steps > 0
            && let Some((property, _)) = examiner.cheapest_failure(&self.batch)
        {
            return Err(Halt::found(property));
        }
        self.parents.last_mut().into_iter().for_each(|parent| parent.1 = self.batch.len());
        Ok(())
    }

    /// Keeps only the successor that the current member's schedule takes.
    fn follow(&mut self, node: Node, examiner: &mut Examiner) -> Result<(), Halt> {
        self.focus = node;
        let (state, member) = (self.store.get(node), &mut self.seats[self.turns.current()].member);
        let expansion = examiner.expand(state, &mut self.batch)?;
        self.parents.push((node, 0, expansion));
        expansion.count(&mut self.repeated);
        // The successors that it drops cost no lookup.
        self.turns.charge(expansion.successors / 4);
        if expansion.is_dead_end() {
            return examiner.test_dead_end(state);
        }
        let (batch, false) = (&mut self.batch, self.graph.is_at_limit(node)) else { return Ok(()) };
        if let Some((property, _)) = examiner.cheapest_failure(batch) {
            return Err(Halt::found(property));
        }
        if self.graph.parent(node) == NO_NODE && !names_a_thread(batch) {
            self.turns.retire();
        } else if let Some(priorities) = member.priorities().filter(|_| expansion.successors > 0) {
            batch.keep_only(priorities.choose(batch, &mut self.random));
            self.parents[0].1 = 1;
        }
        Ok(())
    }

    /// A search that has seen every state reports the model's own counts.
    #[cold]
    fn conclude(&mut self, examiner: &mut Examiner, stats: &mut Stats) -> Result<(), Halt> {
        if stats.dropped > 0 {
            return Err(Reason::QueueBound.into());
        }
        let repeated = std::mem::take(&mut self.repeated);
        stats.transitions -= repeated.transitions;
        stats.expansions -= repeated.expansions;
        stats.dead_ends -= repeated.dead_ends;
        stats.failing_steps -= repeated.failing_steps;
        let Some(node) = self.cut.pop() else { return Err(examiner.exhausted()) };
        self.focus = node;
        examiner.look_behind_cut(&*self.store, node, &mut self.batch)
    }

    /// Stores the batch, tests the new states, and hands each family to the current member.
    #[inline]
    fn absorb(&mut self, examiner: &mut Examiner, stats: &mut Stats) -> Result<(), Halt> {
        self.batch.truncate(self.parents.last().map_or(0, |parent| parent.1));
        let member = &self.seats[self.turns.current()].member;
        let price = if member.is_stale { STALE_PRICE } else { 1 };
        let only_new = member.batches() && !self.graph.is_limited();
        let guesses = self.store.start(&self.batch);
        if !only_new {
            guesses.iter().filter(|&&id| id != NO_GUESS).for_each(|&id| self.graph.prefetch(id));
        }
        let refusal = self.store.finish(&self.batch, &mut self.receipt);
        let (stored, mut start, mut fresh) = (self.receipt.ids.len(), 0, 0);
        for index in 0..self.parents.len() {
            let (parent, end, expansion) = self.parents[index];
            if parent != NO_NODE {
                expansion.count(stats);
            }
            while let Some(&position) = self.receipt.fresh.get(fresh).filter(|&&at| at < end) {
                self.add(parent, position, examiner, stats)?;
                fresh += 1;
            }
            if end > stored {
                break;
            }
            if !only_new {
                self.hand_over(parent, start..end, examiner, stats)?;
            }
            self.turns.charge(price * (1 + end - start));
            start = end;
        }
        Ok(refusal?)
    }

    #[inline(always)]
    fn add(
        &mut self,
        parent: Node,
        position: usize,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<(), Halt> {
        let (node, state) = (self.receipt.ids[position], self.batch.state(position));
        self.graph.add(parent)?;
        self.focus = node;
        stats.states += 1;
        examiner.test_state(state)?;
        // Any member may go on from here, so a heuristic that follows paths must see every one.
        if !self.memo.is_empty() {
            self.memos.read(parent, &mut self.memo);
            let from =
                (parent != NO_NODE).then(|| (self.store.get(parent), self.batch.step(position)));
            examiner.estimate(state, Arrival { from, memo: &mut self.memo })?;
            self.memos.write(node, true, &self.memo)?;
        }
        Ok(())
    }

    #[inline]
    fn hand_over(
        &mut self,
        parent: Node,
        positions: std::ops::Range<usize>,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<(), Halt> {
        let Self { store, graph, memos, memo, batch, receipt, focus, random, .. } = self;
        if graph.is_limited() {
            positions
                .clone()
                .try_for_each(|position| graph.shorten(receipt.ids[position], parent))?;
        }
        let parent_state = (parent != NO_NODE).then(|| store.get(parent));
        let bound = examiner.plan.options.queue_bound;
        let current = self.turns.current();
        // Every member starts from the initial states.
        let seats = if parent == NO_NODE { 0..self.seats.len() } else { current..current + 1 };
        for index in seats {
            let Seat { member, role, .. } = &mut self.seats[index];
            let mut estimate = |position: usize| {
                let Some(guide) = role.guide else { return Ok(0.0) };
                *focus = receipt.ids[position];
                memos.read(parent, memo);
                let from = parent_state.map(|state| (state, batch.step(position)));
                Ok(examiner.estimate_by(guide, batch.state(position), Arrival { from, memo })?)
            };
            let family = Family {
                parent: parent_state,
                batch,
                ids: &receipt.ids,
                positions: positions.clone(),
            };
            member.receive(family, graph, random, &mut estimate)?;
            while let Some(node) = bound.map_or(Ok(None), |bound| member.overflow(bound))? {
                stats.dropped += u64::from(graph.close(node));
            }
        }
        Ok(())
    }
}

impl Searcher for Portfolio {
    fn turn(
        &mut self,
        examiner: &mut Examiner,
        stats: &mut Stats,
        room: usize,
    ) -> Result<(), Halt> {
        self.batch.truncate(0);
        self.parents.clear();
        let ending = if std::mem::replace(&mut self.started, true) {
            if self.turns.would_end(0) {
                let closed = stats.states - self.graph.open_nodes() as u64;
                self.turns.deal(Progress { states: stats.states, closed });
            }
            self.gather(examiner, stats, room)
        } else {
            examiner.initial_states(&mut self.batch)?;
            self.parents.push((NO_NODE, self.batch.len(), Expansion::default()));
            Ok(())
        };
        if !self.parents.is_empty() {
            let focus = self.focus;
            self.absorb(examiner, stats)?;
            self.focus = focus;
        }
        ending
    }

    fn path(&self, account: &Account) -> Result<Packed, Reason> {
        super::paths::states_to(
            self.focus,
            |node| self.graph.parent(node),
            |node| self.store.get(node),
            account,
        )
    }

    fn member(&self, plan: &Plan) -> Option<Options> {
        Some(self.seats[self.turns.current()].role.options(plan))
    }
}
