//! A search in progress.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Halt;
use super::examiner::Examiner;
use super::race::{self, Standing};
use super::trial::{End, Trial};
use crate::memory::Budget;
use crate::model::{Caller, Fault};
use crate::options::Plan;
use crate::trace::confirm;
use crate::watch::{Signals, Watch};
use crate::{
    Error, Exploration, Model, ModelError, Options, Outcome, Property, Reason, Stats, random,
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A search that a host can run in slices, or with progress reports.
///
/// Slices change nothing: on one worker the outcome is that of [`check`](crate::check).
///
/// ```
/// use tiebreak::{FnModel, Options, Search, Verdict};
///
/// let model = FnModel::new(0u32, |&n, out| { out.push("next", &(n + 1)); }).goal(|&n| n == 2500);
/// let mut search = Search::new(&model, &Options::new())?;
/// let mut seen = Vec::new();
/// while !search.run_for(1000) {
///     seen.push(search.stats().states);
/// }
/// assert_eq!(seen, [1000, 2000]);
/// assert_eq!(search.finish()?.verdict, Verdict::Found);
/// # Ok::<(), tiebreak::Error>(())
/// ```
pub struct Search<'m> {
    model: &'m dyn Model,
    plan: Arc<Plan>,
    signals: Arc<Signals>,
    trials: Vec<Trial<'m>>,
    /// Time inside slices, which is all that counts towards `max_seconds`.
    spent: Duration,
}

impl<'m> Search<'m> {
    /// Prepares a search and its workers. No state is generated yet.
    ///
    /// # Errors
    /// [`Error::Usage`] if the options do not fit the model or there is nothing to check, and
    /// [`Error::Model`] if the model cannot make a worker.
    pub fn new(model: &'m dyn Model, options: &Options) -> Result<Self, Error> {
        Self::from_plan(model, Plan::check(model.declaration(), options)?)
    }

    pub(super) fn from_plan(model: &'m dyn Model, plan: Plan) -> Result<Self, Error> {
        let plan = Arc::new(plan);
        let signals = Signals::new(plan.options.cancel.clone().unwrap_or_default());
        let budget = Budget::new(plan.options.max_memory);
        let new_trial = |index| {
            let examiner = Examiner::new(Caller::new(model)?, &plan, Watch::new(&signals));
            Ok(Trial::new(examiner, random::trial_seed(plan.seed, index), budget.account()))
        };
        let trials = (0..plan.workers).map(new_trial).collect::<Result<_, Error>>()?;
        Ok(Self { model, plan, signals, trials, spent: Duration::ZERO })
    }

    /// Lets each worker add `states` more states, and returns whether the search has ended. A
    /// slice ends between expansions, so it can overshoot by one state's successors.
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
        let decides = |end: &End| Standing::of(&end.halt) < Standing::OutOfBudget;
        let ends = || self.trials.iter().map(|trial| trial.end.as_ref());
        ends().all(|end| end.is_some()) || ends().flatten().any(decides)
    }

    /// The work of all workers so far.
    pub fn stats(&self) -> Stats {
        Stats::total(self.trials.iter().map(|trial| trial.stats))
    }

    /// Replays the trace, if there is one, and returns the outcome. A search that has not ended
    /// is cancelled.
    ///
    /// # Errors
    /// [`Error::Model`] if a callback failed or the trace does not repeat.
    pub fn finish(self) -> Result<Outcome, Error> {
        Ok(self.conclude()?.0)
    }

    pub(super) fn explore(
        mut self,
        mut progress: impl FnMut(&Stats) -> ControlFlow<()>,
    ) -> Result<Exploration, Error> {
        self.advance(u64::MAX, &mut progress);
        let (Outcome { reason, detail, stats, workers, notes, .. }, levels) = self.conclude()?;
        Ok(Exploration {
            complete: reason.is_none(),
            reason,
            detail,
            levels,
            stats,
            workers,
            notes,
        })
    }

    fn advance(&mut self, states: u64, progress: &mut dyn FnMut(&Stats) -> ControlFlow<()>) {
        if self.is_finished() {
            return;
        }
        let limit = self.plan.options.max_seconds.and_then(|s| Duration::try_from_secs_f64(s).ok());
        self.signals.resume(limit.map(|limit| limit.saturating_sub(self.spent)));
        let began = Instant::now();
        let mut next_report = began + PROGRESS_INTERVAL;
        let mut report = |stats: &Stats| {
            if Instant::now() >= next_report {
                if progress(stats).is_break() {
                    self.signals.raise(Reason::Cancelled);
                }
                next_report = Instant::now() + PROGRESS_INTERVAL;
            }
        };
        match &mut self.trials[..] {
            [trial] => self.model.enter(&mut || trial.advance(states, &mut report)),
            trials => race::advance_all(self.model, trials, &self.signals, states, &mut report),
        }
        self.spent += began.elapsed();
    }

    fn conclude(mut self) -> Result<(Outcome, Vec<u64>), Error> {
        let total_stats = self.stats();
        let workers = self.trials.iter().filter(|trial| !trial.never_ran).count();
        let mut notes = self.plan.notes.clone();
        if workers < self.trials.len() {
            let asked = self.trials.len();
            notes
                .push(format!("ran {workers} of {asked} workers: the system refused more threads"));
        }
        let ends = self.trials.iter_mut().map(Trial::take_end).enumerate();
        let (index, End { halt, path, levels }) = ends
            .min_by_key(|(_, end)| Standing::of(&end.halt))
            .ok_or_else(|| Error::Internal("a search has no trial".into()))?;
        let Trial { examiner: Examiner { mut caller, .. }, stats, .. } =
            self.trials.swap_remove(index);
        let options = self.plan.trial_options(index);

        // The deadline and the end of the race are past, but the user can still stop the replay.
        let watch = Watch::new(&Signals::new(self.plan.options.cancel.clone().unwrap_or_default()));
        let mut replay = |property: Option<&Property>| {
            let mut trace = Err(Reason::MaxMemory.into());
            if let Some(path) = &path {
                self.model.enter(&mut || trace = confirm(&mut caller, path, property, &watch));
            }
            trace
        };
        let failure = |mut error: Box<ModelError>| {
            (error.stats, error.seed) = (stats, options.seed.filter(|_| !self.plan.exploring));
            Err(error.into())
        };
        let end = match halt {
            Halt::Exhausted => Ok(None),
            Halt::Stopped(reason) => Err(reason),
            Halt::Panicked(message) => return Err(Error::Internal(*message)),
            Halt::Failed(mut error) => {
                error.trace = replay(None).ok();
                return failure(error);
            }
            Halt::Found(property) => match replay(Some(&property)) {
                Ok(trace) => Ok(Some(trace)),
                Err(Fault::Failed(error)) => return failure(error),
                Err(Fault::Stopped(reason)) => {
                    let name = property.name;
                    notes.push(format!(
                        "a path to {name:?} was found, but its replay was cut short"
                    ));
                    Err(reason)
                }
            },
        };
        Ok((Outcome { workers, total_stats, notes, ..Outcome::new(end, options, stats) }, levels))
    }
}
