//! A search in progress.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::Keeper;
use super::layers::{reduce, unbounded};
use super::liveness::Liveness;
use super::outcome::{Exploration, Outcome};
use crate::base::{Budget, Error, Fault, Interruption, Reason, Signals, Stats, StopToken};
use crate::layer::{Product, Reduced};
use crate::minimize::GRACE;
use crate::model::{Caller, Model};
use crate::plan::{Options, Plan};
use crate::search::{
    End, Expander, Tally, Tick, Trial, WorkerPool, advance_all, test_thread_safety,
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Whether a search is worth more threads. A count and a time must both say so, since either alone
/// misjudges quick states or a busy machine. After a long time, the callbacks must be slow.
fn has_proved_long(stats: &Stats) -> bool {
    stats.states >= 10_000 && stats.seconds >= 0.01 || stats.seconds >= 0.2
}

/// A search that a host can run in slices, or with progress reports.
///
/// Slices change nothing: on one worker the outcome is that of [`check`](crate::check).
///
/// ```
/// use tiebreak::{FnModel, Options, Search, Verdict};
///
/// let model = FnModel::new(0u32, |&n, out| { out.push("next", &(n + 1)); }).goal(|&n| n == 2500);
/// let mut search = Search::new(&model, &Options::new().workers(1))?;
/// let mut seen = Vec::new();
/// while !search.run_for(1000) {
///     seen.push(search.stats().states);
/// }
/// assert_eq!(seen, [1000, 2000]);
/// assert_eq!(search.finish()?.verdict, Verdict::Found);
/// # Ok::<(), tiebreak::Error>(())
/// ```
pub struct Search<'m> {
    /// The user's model, or one of the layers below.
    pub(super) model: &'m dyn Model,
    pub(super) plan: Arc<Plan>,
    pub(super) signals: Arc<Signals>,
    /// Whether a report of progress has asked it to stop.
    pub(super) is_cancelled: bool,
    pub(super) trials: Vec<Trial<'m>>,
    budget: Arc<Budget>,
    /// Whether the first worker is still searching alone.
    has_head_start: bool,
    /// Time inside slices, which is all that counts towards `max_seconds`.
    pub(super) spent: Duration,
    /// The time of the calls that it was resumed from.
    inherited: Duration,
    pub(super) keeper: Option<Keeper>,
    /// These own the layers, so they are the last to be dropped.
    pub(super) liveness: Option<Liveness<'m>>,
    pub(super) reduced: Option<Arc<Reduced<'m>>>,
}

impl<'m> Search<'m> {
    /// Prepares a search and its workers, and loads its checkpoint if it has one.
    ///
    /// # Errors
    /// [`Error::Usage`] if the options do not fit the model or there is nothing to check, or if the
    /// checkpoint is of another search or damaged. [`Error::Io`] if its folder cannot be written.
    /// [`Error::Model`] if the model cannot make a worker.
    pub fn new(model: &'m dyn Model, options: &Options) -> Result<Self, Error> {
        Self::from_plan(model, Plan::check(model.declaration(), options)?)
    }

    pub(crate) fn from_plan(model: &'m dyn Model, mut plan: Plan) -> Result<Self, Error> {
        let (signals, budget) =
            (Signals::new(plan.options.token()), Budget::new(plan.memory_limit()));
        let liveness = plan.union.as_ref().map(|union| Liveness::new(Product::new(model, union)));
        let reduced = reduce(model, &mut plan)?.map(Arc::new);
        // SAFETY: the search keeps its layers until its trials are gone, and lends neither to its user.
        let model = unsafe {
            match (&liveness, &reduced) {
                (Some(liveness), _) => unbounded(&liveness.product),
                (_, Some(reduced)) => unbounded(reduced),
                _ => model,
            }
        };
        let path = plan.options.checkpoint.clone();
        let keeper = path.map(|path| Keeper::open(&path, &mut plan, &budget)).transpose()?;
        let resumes_race = !plan.is_shared && keeper.as_ref().is_some_and(Keeper::has_race);
        let has_head_start = plan.has_head_start() && !resumes_race;
        let workers = if plan.options.workers.is_some() || resumes_race { plan.workers } else { 1 };
        let (plan, (trials, spent, inherited)) = (Arc::new(plan), Default::default());
        let mut search = Self {
            model,
            plan,
            signals,
            trials,
            budget,
            has_head_start,
            spent,
            inherited,
            keeper,
            liveness,
            reduced,
            is_cancelled: false,
        };
        search.add_workers(workers)?;
        if let Some(keeper) = &mut search.keeper {
            search.signals.heed_interruption();
            search.budget.stop_early(&search.signals, search.plan.reserve());
            keeper.resume(model, &mut search.trials)?;
            search.inherited = Duration::from_secs_f64(search.trials[0].stats.seconds);
        }
        Ok(search)
    }

    pub(super) fn add_workers(&mut self, total: usize) -> Result<(), Error> {
        let Self { model, plan, signals, trials, budget, .. } = self;
        for index in trials.len()..total {
            let mut expander =
                Expander::new(Caller::aimed(*model, &plan.checked)?, plan, StopToken::new(signals));
            // A worker that joins a search need not find out again whether stubborn sets pay.
            if let Some(first) = trials.first().filter(|_| plan.is_shared) {
                expander.stubborn.clone_from(&first.expander.stubborn);
            }
            let shared = trials.first().filter(|_| plan.is_shared).map(|first| first.pool.clone());
            let pool = shared
                .unwrap_or_else(|| WorkerPool::new(plan, model.declaration(), budget.account()));
            trials.push(Trial::new(expander, index, pool));
        }
        Ok(())
    }

    pub(super) fn users_model(&self) -> &'m dyn Model {
        let unreduced = self.reduced.as_ref().map_or(self.model, |own| own.model);
        self.liveness.as_ref().map_or(unreduced, |own| own.product.model)
    }

    /// For the work after the last slice, which always gets a little time.
    pub(super) fn time_left(&self) -> Option<Duration> {
        self.plan.options.time_limit().map(|limit| limit.saturating_sub(self.spent).max(GRACE))
    }

    pub(super) fn stop_after_search(&self) -> StopToken {
        StopToken::until(self.plan.options.token(), self.time_left())
    }

    /// How many of the trials have been set to work.
    pub(super) fn at_work(&self) -> usize {
        if self.has_head_start { 1 } else { self.trials.len() }
    }

    /// Lets each worker add `states` more states, and returns whether the search has ended. A
    /// slice ends between expansions, so it can overshoot by one state's successors. In a
    /// shared search, a worker that runs out of work ends its slice with the first to end one.
    pub fn run_for(&mut self, states: u64) -> bool {
        self.advance(states, &mut |_| ControlFlow::Continue(()));
        self.is_finished()
    }

    /// Runs to the end. About ten times a second this thread passes the work of all workers to
    /// `progress`, which can cancel the search by returning `Break`.
    ///
    /// # Errors
    /// As for [`finish`](Self::finish).
    pub fn run(
        mut self,
        mut progress: impl FnMut(&Stats) -> ControlFlow<()>,
    ) -> Result<Outcome, Error> {
        self.advance(u64::MAX, &mut progress);
        self.finish()
    }

    /// Whether [`finish`](Self::finish) would give the search's own verdict.
    pub fn is_finished(&self) -> bool {
        let decides = |end: &End| end.stops_others(self.plan.is_shared).is_some();
        let running = || self.trials[..self.at_work()].iter().filter(|trial| !trial.never_ran);
        running().all(|trial| trial.end.is_some())
            || running().flat_map(|trial| &trial.end).any(decides)
            || self.liveness.as_ref().is_some_and(|own| own.found.is_some())
    }

    /// The work of all workers so far.
    pub fn stats(&self) -> Stats {
        let total = Stats::total(self.trials.iter().map(|trial| trial.stats));
        match self.plan.is_shared {
            true => of_pool(total, &self.trials[0].pool, self.inherited + self.spent),
            false => total,
        }
    }

    /// Replays the trace, if there is one, and returns the outcome. A search that has not ended
    /// is cancelled.
    ///
    /// # Errors
    /// [`Error::Model`] if a callback failed or the trace does not repeat.
    pub fn finish(self) -> Result<Outcome, Error> {
        Ok(self.conclude()?.0)
    }

    /// Runs a search on one worker, which adds to `tally`.
    pub(crate) fn run_with(mut self, tally: Box<Tally>) -> Result<(Outcome, Box<Tally>), Error> {
        self.trials[0].expander.tally = Some(tally);
        self.advance(u64::MAX, &mut |_| ControlFlow::Continue(()));
        let lost = || Error::Internal("a trial lost its tally".into());
        let tally = self.trials[0].expander.tally.take().ok_or_else(lost)?;
        Ok((self.finish()?, tally))
    }

    pub(super) fn explore(
        mut self,
        mut progress: impl FnMut(&Stats) -> ControlFlow<()>,
    ) -> Result<Exploration, Error> {
        self.advance(u64::MAX, &mut progress);
        let (
            Outcome {
                reason, detail, stats, workers, notes, coverage, omissions, reduction, ..
            },
            levels,
        ) = self.conclude()?;
        Ok(Exploration {
            complete: reason.is_none(),
            reason,
            detail,
            levels,
            reduction,
            omissions,
            stats,
            workers,
            notes,
            coverage,
        })
    }

    /// Saves the search where it has stopped, if it has a checkpoint.
    #[inline(never)]
    pub(super) fn save_last(&mut self) {
        if let Some(keeper) = &mut self.keeper {
            let _signals_wait = Interruption::hold_back();
            keeper.save_last(self.model, &mut self.trials);
        }
    }

    pub(super) fn advance(
        &mut self,
        states: u64,
        progress: &mut dyn FnMut(&Stats) -> ControlFlow<()>,
    ) {
        let _signals_wait = self.keeper.is_some().then(Interruption::hold_back);
        let (mut earlier, mut keeper) = (self.stats().states, self.keeper.take());
        let mut next_report = Instant::now() + PROGRESS_INTERVAL;
        let mut left = states;
        while !self.is_finished() && left > 0 {
            let is_due = || keeper.as_ref().is_some_and(Keeper::is_due);
            let slice = left.min(self.states_before_analysis());
            self.run_slice(slice, progress, &mut next_report, &is_due);
            if self.restart_if_refuted() {
                (earlier, left) = (0, states);
                continue;
            }
            let began = Instant::now();
            self.analyse_if_due();
            let keeper = keeper.as_mut().filter(|keeper| keeper.is_due() && !self.is_finished());
            let has_paused =
                keeper.map(|keeper| keeper.save(self.model, &mut self.trials)).is_some()
                    || slice < left;
            self.spent += began.elapsed();
            if !has_paused {
                break;
            }
            left = states.saturating_sub(self.stats().states - earlier);
        }
        self.keeper = keeper;
        if self.keeper.is_some() && Interruption::is_pending() {
            self.signals.raise(Reason::Interrupted);
            self.save_last();
        } else if self.is_finished() {
            self.save_last();
        }
    }

    /// How many states each worker may add before the next look for cycles.
    fn states_before_analysis(&self) -> u64 {
        let left = |own: &Liveness| {
            own.due.saturating_sub(self.stats().states).div_ceil(self.at_work() as u64)
        };
        self.liveness.as_ref().map_or(u64::MAX, |own| left(own).max(1))
    }

    fn analyse_if_due(&mut self) {
        let (states, at_work, is_finished) =
            (self.stats().states, self.at_work(), self.is_finished());
        if let Some(liveness) = self.liveness.as_mut().filter(|_| !is_finished) {
            let mut stop = StopToken::new(&self.signals);
            let analysed = liveness.analyse_if_due(&mut self.trials[..at_work], states, &mut stop);
            analysed.unwrap_or_else(|reason| self.signals.raise(reason));
        }
    }

    /// Runs until each worker has added `states`, or a checkpoint `is_due`.
    fn run_slice(
        &mut self,
        states: u64,
        progress: &mut dyn FnMut(&Stats) -> ControlFlow<()>,
        next_report: &mut Instant,
        is_due: &dyn Fn() -> bool,
    ) {
        let limit = self.plan.options.time_limit();
        self.signals.resume(limit.map(|limit| limit.saturating_sub(self.spent)));
        let (began, spent, signals) =
            (Instant::now(), self.inherited + self.spent, self.signals.clone());
        let pool = self.plan.is_shared.then(|| self.trials[0].pool.clone());
        let mut is_cancelled = false;
        let mut report = |&stats: &Stats| {
            if Instant::now() >= *next_report {
                let stats = pool
                    .as_ref()
                    .map_or(stats, |pool| of_pool(stats, pool, spent + began.elapsed()));
                if progress(&stats).is_break() {
                    is_cancelled = true;
                    signals.raise(Reason::Cancelled);
                }
                *next_report = Instant::now() + PROGRESS_INTERVAL;
            }
            !is_due()
        };
        let earlier = self.trials[0].stats.states;
        if self.has_head_start {
            let first = &mut self.trials[0];
            first
                .advance(self.model, states, &mut |stats| report(stats) && !has_proved_long(stats));
            if first.end.is_none() && has_proved_long(&first.stats) {
                self.has_head_start = false;
                // A model may be unable to make more workers, and nobody asked for these.
                _ = self.add_workers(self.plan.workers);
            }
        }
        if !self.has_head_start {
            self.advance_all(
                states.saturating_sub(self.trials[0].stats.states - earlier),
                &mut report,
            );
        }
        self.is_cancelled |= is_cancelled;
        self.spent += began.elapsed();
    }

    fn advance_all(&mut self, states: u64, report: Tick) {
        let [first, second, ..] = &mut self.trials[..] else {
            return self.trials[0].advance(self.model, states, report);
        };
        if self.model.declaration().is_foreign && !second.has_started() {
            let callers = [&mut first.expander.caller, &mut second.expander.caller];
            let stop = StopToken::new(&self.signals);
            if let Err(fault @ Fault::Failed(_)) = test_thread_safety(self.model, callers, &stop) {
                return second.stop(fault.into());
            }
        }
        first.pool.balancer.set_dismissed(false);
        advance_all(self.model, &mut self.trials, &self.signals, states, report);
    }
}

/// The workers of a pool share one account and one clock, which a sum would count many times.
fn of_pool(total: Stats, pool: &WorkerPool, spent: Duration) -> Stats {
    Stats { peak_memory: pool.account.peak(), seconds: spent.as_secs_f64(), ..total }
}
