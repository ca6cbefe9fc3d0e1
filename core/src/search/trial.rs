//! One seeded search, from its strategy to the path at which it ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::examiner::Examiner;
use super::idastar::Idastar;
use super::paths::{BestPaths, OnePath, Paths};
use super::stored::StoredSearch;
use super::walk::Walk;
use super::{Halt, Searcher};
use crate::error::panic_message;
use crate::frontier::{Fifo, Frontier, NBest, Ranked, Stack, TieRule, Uniform};
use crate::memory::{Account, Packed};
use crate::random::Random;
use crate::{Reason, Stats, Strategy, Ties};

const DEFAULT_N: usize = 4;

/// How a trial ended.
pub(super) struct End {
    pub halt: Halt,
    /// The states that lead to the violation or failure.
    pub path: Option<Packed>,
    pub levels: Vec<u64>,
}

/// Aligned so that racing trials share no cache line.
#[repr(align(128))]
pub(super) struct Trial<'m> {
    pub examiner: Examiner<'m>,
    pub stats: Stats,
    pub end: Option<End>,
    /// Whether the system refused it a thread.
    pub never_ran: bool,
    seed: u64,
    /// Made by the thread that first runs the trial, and dropped at the end to free its memory.
    searcher: Option<Box<dyn Searcher>>,
    account: Account,
}

impl<'m> Trial<'m> {
    pub fn new(examiner: Examiner<'m>, seed: u64, account: Account) -> Self {
        let stats = Stats::default();
        Self { examiner, stats, end: None, never_ran: false, seed, searcher: None, account }
    }

    /// Searches until the end, or for about `states` more states, and reports to `tick` every few
    /// milliseconds.
    pub fn advance(&mut self, states: u64, tick: &mut dyn FnMut(&Stats)) {
        if self.end.is_some() {
            return;
        }
        let (began, earlier) = (Instant::now(), self.stats.seconds);
        let measure = |stats: &mut Stats, account: &Account| {
            stats.seconds = earlier + began.elapsed().as_secs_f64();
            stats.peak_memory = account.peak();
        };
        let target = self.stats.states.saturating_add(states);
        let search = || -> Result<(), Halt> {
            let searcher = match &mut self.searcher {
                Some(searcher) => searcher,
                none => none.insert(new_searcher(&self.examiner, self.seed, &self.account)?),
            };
            while self.stats.states < target {
                let room = usize::try_from(target - self.stats.states).unwrap_or(usize::MAX);
                searcher.turn(&mut self.examiner, &mut self.stats, room)?;
                if self.examiner.watch.take_tick() {
                    measure(&mut self.stats, &self.account);
                    tick(&self.stats);
                }
            }
            Ok(())
        };
        let result = catch_unwind(AssertUnwindSafe(search))
            .unwrap_or_else(|panic| Err(Halt::Panicked(Box::new(panic_message(&*panic).into()))));
        measure(&mut self.stats, &self.account);
        if let Err(halt) = result {
            self.stop(halt);
        }
    }

    /// Ends the trial, unless it has ended.
    pub fn stop(&mut self, halt: Halt) {
        if self.end.is_none() {
            self.end = Some(self.wind_up(halt));
        }
    }

    /// How the trial ended. One that has not is cancelled.
    pub fn take_end(&mut self) -> End {
        self.end.take().unwrap_or_else(|| self.wind_up(Reason::Cancelled.into()))
    }

    fn wind_up(&mut self, halt: Halt) -> End {
        let mut end = End { halt, path: None, levels: Vec::new() };
        if let Some(searcher) = self.searcher.take() {
            if matches!(end.halt, Halt::Found(_) | Halt::Failed(_)) {
                // A trace is not charged to `max_memory`: the budget should not lose a found bug.
                end.path = searcher.path(&Account::unlimited()).ok();
            } else if self.examiner.plan.exploring {
                match searcher.levels(self.stats.states) {
                    Ok(levels) => end.levels = levels,
                    Err(reason) => end.halt = reason.into(),
                }
            }
        }
        end
    }
}

fn new_searcher(
    examiner: &Examiner,
    seed: u64,
    account: &Account,
) -> Result<Box<dyn Searcher>, Reason> {
    fn stored(
        frontier: impl Frontier + 'static,
        paths: impl Paths + 'static,
        (examiner, account): (&Examiner, &Account),
    ) -> Result<Box<dyn Searcher>, Reason> {
        Ok(Box::new(StoredSearch::new(frontier, paths, examiner, account)?))
    }

    let (options, random, setting) =
        (&examiner.plan.options, Random::new(seed), (examiner, account));
    let depth_limited = options.max_depth.is_some();
    let first_path = || OnePath::new(depth_limited, false, account);
    let latest_path = || OnePath::new(depth_limited, true, account);
    let greedy = |rule| stored(Ranked::new(rule, account), first_path(), setting);
    match (examiner.plan.strategy, options.ties) {
        (Strategy::Bfs, _) => stored(Fifo::new(account), first_path(), setting),
        (Strategy::Dfs, _) => stored(Stack::new(None, account), latest_path(), setting),
        (Strategy::Rdfs, _) => stored(Stack::new(Some(random), account), latest_path(), setting),
        (Strategy::Gds, Some(Ties::Newest)) => greedy(TieRule::Newest),
        (Strategy::Gds, _) => greedy(TieRule::Oldest),
        (Strategy::Rgds, Some(Ties::Uniform)) => {
            stored(Uniform::new(random, account), first_path(), setting)
        }
        (Strategy::Rgds, Some(Ties::Siblings)) => greedy(TieRule::Siblings(random)),
        (Strategy::Rgds, _) => greedy(TieRule::Key(random)),
        (Strategy::Nbest, _) => {
            let frontier = NBest::new(options.n.unwrap_or(DEFAULT_N), random, account);
            stored(frontier, first_path(), setting)
        }
        (Strategy::Astar, _) => {
            let rule = TieRule::Cheapest { weight: options.weight.unwrap_or(1.0) };
            stored(Ranked::new(rule, account), BestPaths::new(depth_limited, account), setting)
        }
        (Strategy::Walk, _) => Ok(Box::new(Walk::new(random, examiner, account))),
        (Strategy::Idastar, _) => Ok(Box::new(Idastar::new(examiner, account))),
    }
}
