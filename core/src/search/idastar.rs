//! `idastar`: depth-first searches under a rising bound on cost + weight x estimate (Korf, 1985).
//!
//! It departs from the paper in never entering a state that is on its path. Cycles of zero cost
//! then end, and so does the search of a finite model.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::examiner::Examiner;
use super::{Halt, Searcher, count_visit};
use crate::frontier::Score;
use crate::memory::{Account, Lease, Packed};
use crate::{Arrival, Reason, Stats, Successors};

/// A state on the path.
struct Frame {
    /// Where it lies in `states`.
    position: usize,
    hash: u64,
    cost: f64,
    /// Its successors in `states` that are yet to be tried.
    untried: std::ops::Range<usize>,
    first_successor: usize,
}

pub(super) struct Idastar {
    /// The initial states, then the successors of each state on the path.
    states: Successors,
    initial_count: usize,
    next_initial: usize,
    frames: Vec<Frame>,
    /// The positions of the states on the path, with their hashes.
    on_path: HashTable<(u64, usize)>,
    /// Zeros, then one memo for each frame.
    memos: Vec<u8>,
    /// A state beyond the path that the model is being asked about.
    candidate: Option<usize>,
    parent: Vec<u8>,
    bound: f64,
    /// The lowest total that this iteration found to be over the bound.
    next_bound: Option<f64>,
    cut_by_depth: bool,
    lease: Lease,
}

impl Idastar {
    pub fn new(examiner: &Examiner, account: &Account) -> Self {
        Self {
            states: examiner.new_batch(account),
            initial_count: 0,
            next_initial: 0,
            frames: Vec::new(),
            on_path: HashTable::new(),
            memos: Vec::new(),
            candidate: None,
            parent: Vec::new(),
            bound: f64::NEG_INFINITY,
            next_bound: None,
            cut_by_depth: false,
            lease: account.lease(),
        }
    }

    fn within_bound(&mut self, total: f64) -> bool {
        if total > self.bound {
            self.next_bound = Some(self.next_bound.map_or(total, |next| next.min(total)));
            return false;
        }
        true
    }

    fn next_iteration(&mut self, examiner: &mut Examiner) -> Result<(), Halt> {
        if self.initial_count == 0 {
            examiner.initial_states(&mut self.states)?;
            self.initial_count = self.states.len();
            return Ok(());
        }
        match self.next_bound.take() {
            Some(bound) => (self.bound, self.next_initial, self.cut_by_depth) = (bound, 0, false),
            None if self.cut_by_depth => return Err(Reason::MaxDepth.into()),
            None => return Err(examiner.exhausted()),
        }
        Ok(())
    }

    fn retreat(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        self.states.truncate(frame.first_successor);
        if let Ok(entry) = self.on_path.find_entry(frame.hash, |held| held.1 == frame.position) {
            entry.remove();
        }
    }

    fn estimate(&mut self, position: usize, examiner: &mut Examiner) -> Result<f64, Halt> {
        let len = examiner.memo_len();
        let inherited = self.frames.len() * len;
        self.lease.reserve(&mut self.memos, 2 * len)?;
        self.memos.resize(inherited + len, 0);
        self.memos.extend_from_within(inherited..);
        let step = self.states.step(position);
        let from = self.frames.last().map(|parent| (self.states.state(parent.position), step));
        let arrival = Arrival { from, memo: &mut self.memos[inherited + len..] };
        Ok(examiner.estimate(self.states.state(position), arrival)?)
    }

    fn try_state(
        &mut self,
        position: usize,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<(), Halt> {
        let state = self.states.state(position);
        let hash = FixedState::default().hash_one(state);
        if self.on_path.find(hash, |held| self.states.state(held.1) == state).is_some() {
            return Ok(());
        }
        if examiner.plan.options.max_depth.is_some_and(|max| self.frames.len() as u64 > max) {
            self.cut_by_depth = true;
            return Ok(());
        }
        self.candidate = Some(position);
        let step_cost = self.states.step(position).cost();
        let cost = self.frames.last().map_or(0.0, |parent| parent.cost + step_cost);
        let score = Score { estimate: self.estimate(position, examiner)?, cost };
        if self.within_bound(score.total(examiner.plan.options.weight.unwrap_or(1.0))) {
            count_visit(examiner, stats)?;
            let untried = self.expand(position, cost, examiner, stats)?;
            let frame = Frame { position, hash, cost, first_successor: untried.start, untried };
            self.lease.push(&mut self.frames, frame)?;
            self.on_path.try_reserve(1, |held| held.0).map_err(|_| Reason::MaxMemory)?;
            self.on_path.insert_unique(hash, (hash, position), |held| held.0);
        }
        self.candidate = None;
        Ok(())
    }

    fn expand(
        &mut self,
        position: usize,
        cost: f64,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<std::ops::Range<usize>, Halt> {
        // The state is copied because its successors go to the buffer that holds it.
        self.parent.clear();
        self.lease.reserve(&mut self.parent, self.states.state(position).len())?;
        self.parent.extend_from_slice(self.states.state(position));
        examiner.test_state(&self.parent)?;
        let expansion = examiner.expand(&self.parent, &mut self.states)?;
        expansion.count(stats);
        if expansion.is_dead_end() {
            examiner.test_dead_end(&self.parent)?;
        }
        if let Some((property, step_cost)) = examiner.cheapest_failure(&self.states) {
            if examiner.plan.options.max_depth == Some(self.frames.len() as u64) {
                self.cut_by_depth = true;
            } else if self.within_bound(cost + step_cost) {
                return Err(Halt::found(property));
            }
        }
        Ok(self.states.current())
    }
}

impl Searcher for Idastar {
    fn turn(&mut self, examiner: &mut Examiner, stats: &mut Stats, _: usize) -> Result<(), Halt> {
        examiner.watch.poll()?;
        match self.frames.last_mut().map(|frame| frame.untried.next()) {
            Some(Some(position)) => self.try_state(position, examiner, stats),
            Some(None) => {
                self.retreat();
                Ok(())
            }
            None if self.next_initial < self.initial_count => {
                self.next_initial += 1;
                self.try_state(self.next_initial - 1, examiner, stats)
            }
            None => self.next_iteration(examiner),
        }
    }

    fn path(&self, account: &Account) -> Result<Packed, Reason> {
        let mut path = Packed::new(account);
        for position in self.frames.iter().map(|frame| frame.position).chain(self.candidate) {
            path.push(self.states.state(position))?;
        }
        Ok(path)
    }
}
