//! From the ends of a search's trials to its outcome.

use std::sync::Arc;

use super::outcome::Outcome;
use super::search::Search;
use crate::base::{Error, Fault, ModelError, Packed, Property, Reason, Stats, StopToken, Trace};
use crate::minimize::{Counterexample, Minimality, Run, TemporalCounterexample, Work};
use crate::model::{Caller, enter};
use crate::plan::{Algorithm, Minimize, Optimality, Options};
use crate::search::{End, Expander, Termination, Trial, WorkerPool};
use crate::trace::Replayer;

const REORDERED: &str =
    "the model gave a state's steps in two orders, so seeds repeat only under order=sorted";

const DEAD_ENDS: &str = "the search met dead ends, but deadlocks were not checked";

pub(super) fn cut_short(property: &str) -> String {
    format!("a path to {property:?} was found, but its replay was cut short")
}

/// A trace, and what is known of it.
struct Presented {
    trace: Trace,
    minimality: Minimality,
    optimality: Option<Optimality>,
    /// Its number of steps before it was minimized.
    found_length: usize,
    notes: Vec<String>,
}

impl<'m> Search<'m> {
    /// Ends every trial, and picks the one that speaks for the search.
    pub(super) fn decide(&mut self) -> Result<(usize, End), Error> {
        let (is_shared, at_work) = (self.plan.is_shared, self.at_work());
        let ends =
            self.trials[..at_work].iter_mut().enumerate().filter(|(_, trial)| !trial.never_ran);
        let best = ends
            .map(|(index, trial)| (index, trial.take_end()))
            .min_by_key(|(_, end)| end.rank(is_shared));
        best.ok_or_else(|| Error::Internal("a search has no trial".into()))
    }

    /// The options that repeat the search, as far as any can.
    fn options_to_repeat(&self, trial: usize) -> Options {
        // Among several workers, even the first takes another depth-first order than it would
        // alone.
        let is_as_alone =
            self.at_work() == 1 && self.plan.capabilities.algorithm != Algorithm::Single;
        match self.plan.is_shared && !is_as_alone {
            true => {
                let options = self.plan.options.clone().without_checkpoint();
                Options { cancel: None, ..options.workers(self.plan.workers) }
            }
            false => self.plan.trial_options(trial),
        }
    }

    /// The run of the user's model that a path stands for. Without memory for the path, there is
    /// none.
    fn lift(&self, path: Option<Packed>, stop: &StopToken) -> Result<Packed, Fault> {
        let path = path.ok_or(Reason::MaxMemory)?;
        match &self.reduced {
            Some(reduced) => reduced.lift(path, stop),
            None => Ok(path),
        }
    }

    /// Minimizes and validates a path.
    #[inline(never)]
    fn present(
        &self,
        caller: &mut Caller,
        path: Option<Packed>,
        property: &Property,
        stats: &Stats,
    ) -> Result<Presented, Fault> {
        let (model, path) =
            (self.users_model(), self.lift(path, &self.plan.options.untimed_stop())?);
        let is_shortest = self.plan.finds_shortest(stats);
        let minimality = if is_shortest { Minimality::Shortest } else { Minimality::AsFound };
        let mut found = Counterexample::new(path, property.clone(), minimality);
        found.optimality = self.plan.optimality(model.declaration(), stats);
        let (found_length, work) = (found.len(), Work::after_search(stats.transitions));
        let mut options = self.plan.options.clone();
        // A stateless model has minimized its run itself.
        if model.declaration().is_stateless
            && options.minimize.replace(Minimize::None) != Some(Minimize::None)
        {
            (found.minimality, options.minimize_budget) = (Minimality::Reduced, None);
        }
        let trace = found.finish(model, caller, &options, work, &self.stop_after_search())?;
        let Counterexample { minimality, optimality, notes, .. } = found;
        Ok(Presented { trace, minimality, optimality, found_length, notes })
    }

    /// Does so for a run that violates a temporal property. `None` if the run is finite, and
    /// evaluating the formula does not show that.
    #[inline(never)]
    fn present_run(
        &self,
        (property, run): (usize, Run),
        stats: &Stats,
    ) -> Result<Option<Presented>, Fault> {
        let (found_length, work) = (run.len(), Work::after_cycle_search(stats.transitions));
        let mut found = TemporalCounterexample::new(run, property, self.plan.fairness);
        let validated = found.finish(
            self.users_model(),
            &self.plan.options,
            work,
            &self.stop_after_search(),
        )?;
        let TemporalCounterexample { run, minimality, notes, .. } = found;
        match validated {
            Ok(trace) => {
                Ok(Some(Presented { trace, minimality, optimality: None, found_length, notes }))
            }
            Err(_) if run.cycle.is_none() && self.plan.stops_early() => Ok(None),
            Err(objection) => {
                Err(Fault::unrepeatable(&format!("when the lasso was replayed, {objection}")))
            }
        }
    }

    /// A proof stands only if the model still gives the answers that it rests on.
    #[inline(never)]
    fn confirm_proof(&mut self) -> Termination {
        let mut stop = self.stop_after_search();
        let mut expanders = self.trials.iter_mut().map(|trial| &mut trial.expander);
        match enter(self.model, || expanders.try_for_each(|own| own.require_unchanged(&mut stop))) {
            Ok(()) | Err(Fault::Stopped(Reason::MaxSeconds)) => Termination::Exhausted,
            Err(fault) => fault.into(),
        }
    }

    /// A trial takes kilobytes, which should not lie on the stack while its path is minimized.
    #[inline(never)]
    fn take_trial(&mut self, index: usize) -> (Caller<'m>, Stats, Arc<WorkerPool>) {
        let Trial { expander: Expander { caller, .. }, stats, pool, .. } =
            self.trials.swap_remove(index);
        (caller, stats, pool)
    }

    /// The outcome, and the sizes of the levels if they were counted. Its larger steps are not
    /// inlined, so that their frames do not add up on a small stack.
    pub(super) fn conclude(mut self) -> Result<(Outcome, Vec<u64>), Error> {
        self.save_last();
        self.trials.iter_mut().for_each(|trial| trial.settle(self.model));
        let (mut index, mut end) = self.decide()?;
        let violating_run = self.conclude_liveness(&mut index, &mut end);
        if let Termination::Exhausted = end.termination {
            end.termination = self.confirm_proof();
        }
        let End { termination, path, member, omissions } = end;
        let (total_stats, plan, reduction) = (self.stats(), self.plan.clone(), self.reduction());
        let (asked, mut notes) = (self.trials.len(), plan.notes.clone());
        let workers = self.trials.iter().filter(|trial| !trial.never_ran).count();
        if workers < asked && plan.options.workers.is_some() {
            notes
                .push(format!("ran {workers} of {asked} workers: the system refused more threads"));
        }
        notes.extend(self.asymmetry().map(|why| format!("no symmetry was used, since {why}")));
        let expanders = || self.trials.iter().map(|trial| &trial.expander);
        notes.extend(expanders().any(|each| each.recheck.was_reordered).then(|| REORDERED.into()));
        let unchecked = expanders().find_map(|each| each.unchecked_failure.clone());
        let gaps = Vec::from_iter(expanders().filter_map(|each| each.gap.clone()));
        let tallies = self.trials.iter_mut().filter_map(|trial| trial.expander.tally.take());
        let tally = tallies.reduce(|mut all, other| {
            all.merge(&other);
            all
        });
        let coverage = tally.map(|tally| tally.coverage(self.model.declaration()));

        let mut options = self.options_to_repeat(index);
        let repeats_exactly = self.at_work() == 1 && options.workers.is_none();
        let growth = std::mem::take(
            &mut self.trials[if plan.is_shared { 0 } else { index }].expander.growth,
        );
        let (mut caller, stats, pool) = self.take_trial(index);
        let stats = if plan.is_shared { total_stats } else { stats };
        let (levels, level) = (pool.balancer.take_levels(stats.states), pool.balancer.level());
        let omissions = omissions.or(pool.close());
        // The states are freed before minimizing asks for memory.
        drop((pool, std::mem::take(&mut self.trials)));

        let (mut minimality, mut optimality) = (None, None);
        let (mut found_length, mut safe_depth, mut vacuities) = (None, None, Vec::new());
        // A trace is a run of the user's model, so that is the one to ask about it.
        if (self.liveness.is_some() || self.reduced.is_some()) && path.is_some() {
            drop(caller);
            caller = Caller::aimed(self.users_model(), &plan.checked)?;
        }
        let failure = |mut error: Box<ModelError>| {
            (error.stats, error.seed) = (stats, options.seed.filter(|_| !plan.exploring));
            Err(error.into())
        };
        let end = match termination {
            Termination::Exhausted => {
                notes.extend(plan.left_out(self.model.declaration()));
                notes.extend(self.model.declaration().scope.clone());
                vacuities = self.vacuities()?;
                notes.extend(vacuities.iter().map(|how| format!("the proof is vacuous: {how}")));
                Ok(None)
            }
            Termination::Stopped(reason) => {
                safe_depth = plan.safe_depth(level, reason, &stats).filter(|_| gaps.is_empty());
                notes.extend(
                    plan.suggest_stores(&stats, growth.usual_len())
                        .filter(|_| reason == Reason::MaxMemory),
                );

                if reason == Reason::UncheckedFailure {
                    let fix = |name| {
                        format!("a step fails with {name:?}: give that as properties to see it")
                    };
                    notes.extend(unchecked.map(fix));
                } else if reason.is_models_own() {
                    notes.extend(gaps.into_iter().find(|gap| gap.0 == reason).map(|gap| gap.1));
                } else if plan.capabilities.stores_states()
                    && !self.model.declaration().is_stateless
                    && !matches!(reason, Reason::Cancelled | Reason::LossyStore)
                {
                    self.model
                        .enter(&mut || notes.extend(growth.diagnose(&mut caller).ok().flatten()));
                }
                Err(reason)
            }
            Termination::Broken(error) => return Err(*error),
            Termination::Failed(mut error) => {
                // The deadline and the end of the race are past, but the user can stop the replay.
                let stop = plan.options.untimed_stop();
                if let Ok(path) = &self.lift(path, &stop) {
                    let mut replayer = Replayer::new(&mut caller, &stop);
                    self.model.enter(&mut || error.trace = replayer.validate(path, None).ok());
                }
                return failure(error);
            }
            Termination::Found(property) => {
                let presented = match violating_run {
                    Some(run) => self.present_run(run, &stats),
                    None => self.present(&mut caller, path, &property, &stats).map(Some),
                };
                match presented {
                    Ok(None) => return Ok((self.with_lassos_only()?, levels)),
                    Ok(Some(found)) => {
                        (minimality, optimality) = (Some(found.minimality), found.optimality);
                        found_length = Some(found.found_length);
                        notes.extend(found.notes);
                        Ok(Some(found.trace))
                    }
                    Err(Fault::Failed(error)) => return failure(error),
                    Err(Fault::Stopped(reason)) => {
                        notes.push(cut_short(&property.name));
                        Err(reason)
                    }
                }
            }
        };
        let overlooks_dead_ends = plan.deadlock_properties.is_empty() && !plan.exploring;
        // The product also has a dead end wherever its automaton cannot move.
        let met_dead_end = self
            .liveness
            .as_ref()
            .map_or(total_stats.dead_ends > 0, |own| own.product.met_dead_end());
        if overlooks_dead_ends && met_dead_end && !matches!(end, Ok(Some(_))) {
            notes.push(DEAD_ENDS.into());
        }
        notes.extend(
            self.keeper
                .take()
                .into_iter()
                .flat_map(|keeper| keeper.close(end.as_ref().err().copied())),
        );
        if end.is_ok() && !repeats_exactly {
            plan.make_room_to_repeat(&mut options, stats.peak_memory);
        }
        let member_options = member.filter(|_| end.is_ok());
        let member = member_options.as_ref().and_then(|options| options.strategy);
        let outcome = Outcome::new(end, options, stats).having_followed(&plan);
        let outcome = Outcome {
            minimality,
            optimality,
            found_length,
            vacuities,
            reduction,
            safe_depth,
            member,
            member_options,
            workers,
            total_stats,
            notes,
            coverage,
            omissions,
            ..outcome
        };
        Ok((outcome.explained(), levels))
    }
}
