//! `walk`: random successors, restarting.

use super::examiner::Examiner;
use super::{Halt, Searcher, count_visit};
use crate::memory::{Account, Packed};
use crate::random::Random;
use crate::{Reason, Stats, Successors};

/// The shortest walk that is cut off.
const UNIT: u64 = 64;

/// A walk ends at a dead end or at `max_depth`. Without that limit, lengths follow the sequence of
/// Luby, Sinclair and Zuckerman (1993), 1 1 2 1 1 2 4 ..., which has no bound and still frees a
/// walk that is caught in a cycle.
pub(super) struct Walk {
    initials: Successors,
    batch: Successors,
    path: Packed,
    random: Random,
    /// Knuth's pair for the sequence; the second is its current term.
    luby: (u64, u64),
    max_steps: u64,
}

impl Walk {
    pub fn new(random: Random, examiner: &Examiner, account: &Account) -> Self {
        let (initials, batch) = (examiner.new_batch(account), examiner.new_batch(account));
        Self { initials, batch, path: Packed::new(account), random, luby: (1, 1), max_steps: 0 }
    }

    fn restart(&mut self, examiner: &mut Examiner, stats: &mut Stats) -> Result<(), Halt> {
        self.path.truncate(0);
        if self.initials.len() == 0 {
            examiner.initial_states(&mut self.initials)?;
        }
        let (run, term) = self.luby;
        self.luby = if run & run.wrapping_neg() == term { (run + 1, 1) } else { (run, 2 * term) };
        self.max_steps = examiner.plan.options.max_depth.unwrap_or(UNIT * term);
        Self::enter(&self.initials, &mut self.path, &mut self.random, examiner, stats)
    }

    fn enter(
        choices: &Successors,
        path: &mut Packed,
        random: &mut Random,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<(), Halt> {
        count_visit(examiner, stats)?;
        let state = choices.state(random.below(choices.len()));
        path.push(state)?;
        examiner.test_state(state)
    }
}

impl Searcher for Walk {
    fn turn(&mut self, examiner: &mut Examiner, stats: &mut Stats, _: usize) -> Result<(), Halt> {
        let Some(steps) = self.path.len().checked_sub(1) else {
            return self.restart(examiner, stats);
        };
        let state = self.path.get(steps);
        self.batch.truncate(0);
        let expansion = examiner.expand(state, &mut self.batch)?;
        expansion.count(stats);
        if expansion.is_dead_end() {
            examiner.test_dead_end(state)?;
        }
        let may_step = (steps as u64) < self.max_steps;
        if may_step && let Some((property, _)) = examiner.cheapest_failure(&self.batch) {
            return Err(Halt::found(property));
        }
        if !may_step || expansion.successors == 0 {
            return self.restart(examiner, stats);
        }
        Self::enter(&self.batch, &mut self.path, &mut self.random, examiner, stats)
    }

    fn path(&self, account: &Account) -> Result<Packed, Reason> {
        let mut path = Packed::new(account);
        (0..self.path.len()).try_for_each(|index| path.push(self.path.get(index)))?;
        Ok(path)
    }
}
