//! `walk` and `pct`: one run after another, each from an initial state.

use super::examiner::Examiner;
use super::priorities::{Luby, Priorities, names_a_thread};
use super::{Halt, Searcher, count_visit};
use crate::memory::{Account, Packed};
use crate::random::Random;
use crate::{Error, Reason, Stats, Strategy, Successors};

const DEFAULT_D: usize = 3;

/// How a run chooses its steps, and how long it may be without `max_depth`.
enum Rule {
    Uniform(Luby),
    Scheduled(Priorities),
}

/// A run ends at a dead end or at its limit.
pub(super) struct Walk {
    initials: Successors,
    batch: Successors,
    path: Packed,
    random: Random,
    rule: Rule,
    max_steps: u64,
}

impl Walk {
    pub fn new(random: Random, examiner: &Examiner, account: &Account) -> Self {
        let (initials, batch) = (examiner.new_batch(account), examiner.new_batch(account));
        let rule = match examiner.plan.strategy {
            Strategy::Pct => Rule::Scheduled(Priorities::new()),
            _ => Rule::Uniform(Luby::new()),
        };
        Self { initials, batch, path: Packed::new(account), random, rule, max_steps: 0 }
    }

    fn restart(&mut self, examiner: &mut Examiner, stats: &mut Stats) -> Result<(), Halt> {
        self.path.truncate(0);
        if self.initials.len() == 0 {
            examiner.initial_states(&mut self.initials)?;
        }
        let (d, max_depth) = (examiner.plan.options.d, examiner.plan.options.max_depth);
        self.max_steps = match &mut self.rule {
            Rule::Uniform(limits) => max_depth.unwrap_or_else(|| limits.next_limit()),
            Rule::Scheduled(priorities) => {
                priorities.restart(d.unwrap_or(DEFAULT_D), max_depth, &mut self.random)
            }
        };
        let first = self.initials.state(self.random.below(self.initials.len()));
        Self::enter(first, &mut self.path, examiner, stats)
    }

    fn choose(&mut self) -> Result<usize, Halt> {
        let Self { batch, random, .. } = self;
        let Rule::Scheduled(priorities) = &mut self.rule else {
            return Ok(random.below(batch.len()));
        };
        if self.path.len() == 1 && !names_a_thread(batch) {
            let fix = "pct needs steps that name their thread, and no first step does: name them, or use walk";
            return Err(Halt::Broken(Box::new(Error::Usage(fix.into()))));
        }
        Ok(priorities.choose(batch, random))
    }

    fn enter(
        state: &[u8],
        path: &mut Packed,
        examiner: &mut Examiner,
        stats: &mut Stats,
    ) -> Result<(), Halt> {
        count_visit(examiner, stats)?;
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
        let chosen = self.choose()?;
        Self::enter(self.batch.state(chosen), &mut self.path, examiner, stats)
    }

    fn path(&self, account: &Account) -> Result<Packed, Reason> {
        let mut path = Packed::new(account);
        (0..self.path.len()).try_for_each(|index| path.push(self.path.get(index)))?;
        Ok(path)
    }
}
