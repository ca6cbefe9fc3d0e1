//! What every search loop asks about a state: its steps, its violations and its estimate.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::growth::Growth;
use super::recheck::Recheck;
use super::sample::Sample;
use super::stubborn::Stubborn;
use super::tally::Tally;
use super::termination::Termination;
use super::visitor::Visitor;
use crate::base::{Account, Fault, Property, PropertyKind, Reason, Stats, Step, StopToken, brief};
use crate::cycle::Recorder;
use crate::model::{Caller, STEPS_ALWAYS_ALLOWED, Successors};
use crate::plan::{Order, Plan};

/// What the expansion of one state showed, apart from its successors.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Expansion {
    pub successors: usize,
    pub failing_steps: usize,
    /// If only a stubborn set was kept under a proviso, the place of the successor that meets it.
    pub witness: Option<u32>,
}

impl Expansion {
    #[inline(always)]
    pub fn is_dead_end(self) -> bool {
        self.successors + self.failing_steps == 0
    }

    #[inline(always)]
    pub fn count(self, stats: &mut Stats) {
        stats.expansions += 1;
        stats.transitions += self.successors as u64;
        stats.failing_steps += self.failing_steps as u64;
        stats.dead_ends += u64::from(self.is_dead_end());
    }
}

/// One trial's model, with the plan's choice of properties and heuristic.
pub(crate) struct Expander<'m> {
    pub caller: Caller<'m>,
    pub plan: Arc<Plan>,
    pub stop: StopToken,
    /// The first property that a step failed with, and that was not being checked.
    pub unchecked_failure: Option<String>,
    /// Why the model has ruled out a proof, if it has, and its note on that.
    pub gap: Option<(Reason, String)>,
    pub recheck: Recheck,
    /// Some of the states that were rechecked, if the model is made of the user's callbacks.
    rechecked: Option<Box<Sample>>,
    pub stubborn: Stubborn,
    pub tally: Option<Box<Tally>>,
    /// Only if a temporal property is checked.
    pub recorder: Option<Box<Recorder>>,
    pub growth: Growth,
    /// Only if the search is saved.
    pub sample: Option<Box<Sample>>,
    pub visitor: Option<&'m mut dyn Visitor>,
    wants_labels: bool,
}

impl<'m> Expander<'m> {
    pub fn new(caller: Caller<'m>, plan: &Arc<Plan>, stop: StopToken) -> Self {
        let tally = plan.covers.then(|| Tally::new(caller.declaration));
        let sample = plan.is_saved().then(Box::default);
        let is_own = caller.declaration.structure.is_analysed || caller.declaration.is_stateless;
        let (plan, recheck, rechecked) =
            (plan.clone(), Recheck::new(), (!is_own).then(Box::default));
        let wants_labels = plan.known_failures.iter().any(|known| known.label.is_some());
        let (unchecked_failure, gap, recorder, growth, visitor) = Default::default();
        Self {
            caller,
            stubborn: Stubborn::new(&plan),
            plan,
            stop,
            unchecked_failure,
            gap,
            recheck,
            rechecked,
            tally,
            recorder,
            growth,
            sample,
            visitor,
            wants_labels,
        }
    }

    pub fn new_batch(&self, account: &Account) -> Successors {
        let stop = self.stop.with_patience(self.plan.patience());
        let mut batch = Successors::new(self.caller.declaration.state_len, &stop, account);
        if let Some(max) = self.plan.options.max_states {
            batch.max_states = max;
            batch.limit_steps(max.max(STEPS_ALWAYS_ALLOWED).try_into().unwrap_or(usize::MAX));
        }
        batch
    }

    pub fn memo_len(&self) -> usize {
        self.plan
            .evaluators
            .first()
            .map_or(0, |(_, evaluator)| evaluator.memo_len(self.caller.declaration))
    }

    pub fn initial_states(&mut self, batch: &mut Successors) -> Result<(), Fault> {
        self.begin(batch);
        self.caller.initial_states(batch)
    }

    /// Appends the successors of `state` to `batch`.
    #[inline(always)]
    pub fn expand(&mut self, state: &[u8], batch: &mut Successors) -> Result<Expansion, Fault> {
        self.stop.poll()?;
        self.begin(batch);
        self.caller.successors(state, batch)?;
        if let Some(gap) = &batch.gap {
            self.note_gap(gap);
        }
        if let Some(tally) = &mut self.tally {
            tally.note_steps(&mut self.caller, state, batch)?;
        }
        self.growth.note(state);
        if let Some(sample) = &mut self.sample
            && sample.is_due()
        {
            sample.add(&mut self.caller, &self.plan, state, batch)?;
        }
        if self.recheck.is_due() {
            if self.plan.request.learning.as_ref().is_some_and(|own| own.is_abandoned()) {
                return Err(Reason::Cancelled.into());
            }
            self.recheck.run(
                &mut self.caller,
                state,
                batch,
                &self.plan.state_properties,
                &self.stop,
            )?;
            if let Some(sample) = &mut self.rechecked
                && sample.is_due()
            {
                sample.add(&mut self.caller, &self.plan, state, batch)?;
            }
        }
        Ok(Expansion {
            successors: batch.current().len(),
            failing_steps: batch.failing().len(),
            witness: None,
        })
    }

    #[cold]
    fn note_gap(&mut self, gap: &(Reason, String)) {
        if self.gap.as_ref().is_none_or(|own| (own.0 as usize) < gap.0 as usize) {
            self.gap = Some(gap.clone());
        }
    }

    #[inline(always)]
    fn begin(&self, batch: &mut Successors) {
        batch.begin(
            self.wants_labels
                || self.visitor.is_some()
                || self.tally.as_ref().is_some_and(|t| t.wants_labels()),
        );
        if self.plan.options.order == Some(Order::Sorted) {
            batch.sort();
        }
    }

    /// Tests the invariants and goals.
    #[inline(always)]
    pub fn test_state(&mut self, state: &[u8]) -> Result<(), Termination> {
        if let Some(tally) = &mut self.tally {
            tally.note_state(&mut self.caller, state)?;
        }
        for &index in &self.plan.state_properties {
            self.stop.poll()?;
            if self.caller.violates(index, state)? {
                return Err(self.found(index));
            }
        }
        Ok(())
    }

    /// Tests a state that has no step.
    pub fn test_dead_end(&mut self, state: &[u8]) -> Result<(), Termination> {
        for &index in &self.plan.deadlock_properties {
            if !self.caller.holds(index, state)? {
                return Err(self.found(index));
            }
        }
        Ok(())
    }

    #[cold]
    fn found(&self, property: usize) -> Termination {
        Termination::found(self.caller.declaration.properties[property].clone())
    }

    /// The cheapest step of the last expansion that fails with a checked property, and its cost.
    pub fn cheapest_failure(&mut self, batch: &Successors) -> Option<(Property, f64)> {
        let checked = |name: &str| self.plan.checks_failure(name);
        if self.unchecked_failure.is_none() {
            let unchecked = batch.failing().iter().find(|step| !checked(&step.property));
            self.unchecked_failure = unchecked.map(|step| step.property.clone());
        }
        let is_known = |step| self.plan.known_failures.iter().any(|known| known.is(step));
        let failing =
            batch.failing().iter().filter(|step| checked(&step.property) && !is_known(step));
        let cheapest = failing.min_by(|a, b| a.step.cost().total_cmp(&b.step.cost()))?;
        Some((Property::new(&cheapest.property, PropertyKind::Failure), cheapest.step.cost()))
    }

    /// The estimate of one of the plan's heuristics, or 0 if it has none. Only the first has a memo.
    #[inline(always)]
    pub fn estimate(
        &mut self,
        heuristic: usize,
        state: &[u8],
        from: Option<(&[u8], Step)>,
        memo: &mut [u8],
    ) -> Result<f64, Fault> {
        let Some((_, evaluator)) = self.plan.evaluators.get(heuristic) else { return Ok(0.0) };
        self.stop.poll()?;
        evaluator.estimate(
            &mut self.caller,
            state,
            from,
            if heuristic == 0 { memo } else { &mut [] },
        )
    }

    /// For the searches that store nothing, where visits stand in for states.
    pub fn count_visit(&self, depth: usize, stats: &mut Stats) -> Result<(), Reason> {
        if self.plan.options.max_states == Some(stats.states) {
            return Err(Reason::MaxStates);
        }
        stats.states += 1;
        stats.depth = stats.depth.max(depth as u64);
        Ok(())
    }

    /// Fails if the model now answers otherwise for a state that it was asked about earlier. Two
    /// calls in a row would not show that, if it counts its calls or keeps the best cost so far.
    pub fn require_unchanged(&mut self, stop: &mut StopToken) -> Result<(), Fault> {
        let Some(sample) = &self.rechecked else { return Ok(()) };
        let no_limit = (usize::MAX, Duration::MAX);
        let Some(state) = sample.find_change(&mut self.caller, &self.plan, no_limit, stop)? else {
            return Ok(());
        };
        let state = brief(&self.caller.description(state)?);
        Err(Fault::unrepeatable(&format!(
            "at the end of the search, the steps or properties of the state {state} had changed"
        )))
    }

    /// The ending of a search that has no state left to expand.
    pub fn exhausted(&self, stats: &Stats) -> Termination {
        self.plan
            .proves(stats, self.unchecked_failure.is_some(), self.gap.as_ref().map(|gap| gap.0))
            .map_or_else(Termination::from, |()| Termination::Exhausted)
    }
}
