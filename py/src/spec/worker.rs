//! Answers the engine for a spec.

use std::sync::Arc;

use foldhash::HashMap;
use pyo3::exceptions::PyKeyboardInterrupt;
use tiebreak::internal::bytemuck::cast_slice;
use tiebreak::internal::{Offer, Request, changes_between};
use tiebreak::{
    Annotation, Arrival, CallbackResult, Declaration, PropertyKind, Step, StepKind, Successors,
    Worker,
};

use super::checkpoint;
use super::context::Choice;
use super::definition::Shared;
use super::evaluator::Evaluator;
use super::expansion::{Ending, Expansion, Move};
use super::interpreter::{Failure, Outcome, Role};
use super::layout::Layout;
use super::packer::words_of;
use super::reduction::Reduction;
use super::step_key::StepKey;
use super::symmetry::Symmetry;
use crate::errors::in_callback;

/// The cache starts afresh when it has grown to this.
const MAX_CACHE_BYTES: usize = 256 << 20;

/// The action of the step in which nothing happens. No call has this number.
const STUTTER: u32 = 1;

/// What has happened during the first walks, and ends the search as soon as it starts.
pub enum Refusal {
    Interrupted,
    Impure(String),
}

pub struct SpecWorker<'m> {
    pub refusal: Option<&'m Refusal>,
    shared: &'m Shared,
    declaration: &'m Declaration,
    evaluator: Evaluator,
    expansion: Expansion,
    state: Vec<u64>,
    state_len: usize,
    step_properties: Vec<(usize, u32)>,
    checks_liveness: bool,
    /// The index of the deadlock property, if faults could hide a deadlock that is sought.
    hidden_deadlock: Option<usize>,
    labels: HashMap<u32, String>,
    reduction: Option<Reduction>,
    expansions: u64,
    /// How often Python had run when memory was last counted.
    runs_counted: u64,
}

impl<'m> SpecWorker<'m> {
    pub fn new(shared: &'m Arc<Shared>, layout: Arc<Layout>, declaration: &'m Declaration) -> Self {
        let (expansion, state, step_properties, checks_liveness, labels, reduction, expansions) =
            Default::default();
        let (state_len, evaluator) = (layout.bytes, Evaluator::new(shared.clone(), layout));
        Self {
            shared,
            declaration,
            evaluator,
            expansion,
            state,
            state_len,
            step_properties,
            checks_liveness,
            labels,
            reduction,
            expansions,
            runs_counted: 0,
            refusal: None,
            hidden_deadlock: None,
        }
    }

    #[inline(always)]
    fn successor(&self, step: &Move) -> &[u8] {
        &cast_slice(self.expansion.successor(step))[..self.state_len]
    }

    #[inline(always)]
    fn expand(&mut self, state: impl Iterator<Item = u64>) -> CallbackResult {
        self.state.clear();
        state.for_each(|word| self.state.push(word));
        let actions = (&*self.shared.definition.steps, Role::Action);
        self.expansion.fill(&mut self.evaluator, &self.state, actions, &self.step_properties)
    }

    /// Keeps to the search's budget. The cache gives way before the search does.
    fn count_memory(&mut self) -> CallbackResult {
        let count = |own: &mut Self| {
            let tables = own.reduction.as_ref().map_or(0, |own| own.symmetry.bytes());
            own.evaluator.count_memory(tables + own.expansion.bytes()).map(|()| tables)
        };
        if count(self).is_ok_and(|tables| tables + self.evaluator.bytes() <= MAX_CACHE_BYTES) {
            return Ok(());
        }
        self.evaluator.clear();
        self.reduction.iter_mut().for_each(|own| own.symmetry = Symmetry::new(self.shared));
        count(self).map(drop)
    }

    fn label(&mut self, action: u32) -> CallbackResult<String> {
        if let Some(label) = self.labels.get(&action) {
            return Ok(label.clone());
        }
        let Some(key) = StepKey::of(action, self.shared) else {
            return Ok("(no fair action is enabled)".into());
        };
        let label: String = in_callback(|py| {
            let objects = &mut self.evaluator.run().objects;
            let mut chosen = Vec::new();
            for Choice { value, nth } in key.choices {
                let object = value.map(|value| objects.object_of(py, value)).transpose()?;
                chosen.push((object.map(|object| (object,)), nth));
            }
            self.shared.definition.codes[key.code as usize].label.call1(py, (chosen,))?.extract(py)
        })?;
        Ok(self.labels.entry(action).or_insert(label).clone())
    }

    fn text_of(&mut self, state: impl Iterator<Item = u64>) -> CallbackResult<String> {
        let state = self.evaluator.variables(state)?;
        in_callback(|py| self.evaluator.run().objects.describe(py, &state))
    }

    #[inline(always)]
    fn evaluate(&mut self, code: u32, state: &[u8]) -> CallbackResult<bool> {
        self.evaluator.load(words_of(state))?;
        let answer = self.evaluator.holds(code)?;
        if let Some(reduction) = &mut self.reduction {
            reduction.test_predicate(state, (code, answer), &mut self.evaluator)?;
        }
        Ok(answer)
    }

    fn is_fault(&self, step: &Move) -> bool {
        self.shared.definition.codes[step.code as usize].is_fault
    }

    /// Whether only faults can happen in `state`, which was expanded last, and it is not final.
    fn is_stuck(&mut self, deadlock: usize, state: &[u8]) -> CallbackResult<bool> {
        let code = self.shared.definition.properties[deadlock].2;
        Ok(self.expansion.moves.iter().all(|step| self.is_fault(step))
            && !code.map_or(Ok(false), |code| self.evaluate(code, state))?)
    }

    fn deadlock(&self) -> Option<usize> {
        self.declaration.properties.iter().position(|own| own.kind == PropertyKind::Deadlock)
    }

    /// An action that is not fair need never be taken. So a run may stay for ever in a state where
    /// only such actions can change it.
    fn may_stay(&mut self) -> bool {
        let moves = self.expansion.moves.clone();
        !moves.is_empty()
            && moves.iter().all(|step| self.kind_of(Step::new(step.action)) == StepKind::Plain)
    }
}

impl Worker for SpecWorker<'_> {
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        self.evaluator.allowance.follow(out);
        match self.refusal {
            Some(Refusal::Interrupted) => in_callback(|_| Err(PyKeyboardInterrupt::new_err(())))?,
            Some(Refusal::Impure(why)) => return Err(tiebreak::ModelError::worded(why.clone())),
            None => {}
        }
        self.expansion.fill_initial(&mut self.evaluator)?;
        let expansion = &self.expansion;
        let mut arrivals =
            expansion.moves.iter().filter(|step| step.ending == Ending::Arrives).peekable();
        if arrivals.peek().is_none() {
            return Err("no initial state meets the spec's requirements and constraints".into());
        }
        arrivals.all(|step| out.push(Step::default(), self.successor(step)));
        Ok(())
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.evaluator.allowance.follow(out);
        if self.expansions.is_multiple_of(64) || self.evaluator.runs != self.runs_counted {
            self.runs_counted = self.evaluator.runs;
            self.count_memory()?;
        }
        self.expansions += 1;
        self.expand(words_of(state))?;
        if let Some(property) = self.hidden_deadlock
            && self.is_stuck(property, state)?
        {
            return Ok(());
        }
        for each in &self.expansion.moves {
            let step = Step::new(each.action);
            match each.ending {
                Ending::Arrives => _ = out.push(step, self.successor(each)),
                Ending::Leaves => out.discard(step),
                _ => _ = out.fail(step, each.violated(&self.evaluator).unwrap_or_default()),
            }
        }
        if self.checks_liveness && self.may_stay() {
            out.push(Step::new(STUTTER), state);
        }
        out.label_all(|step| self.label(step.action()))?;
        let Some(reduction) = &mut self.reduction else { return Ok(()) };
        reduction.test_steps((state, &self.expansion), &self.step_properties, &mut self.evaluator)
    }

    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        let code = self.shared.definition.properties[property].2;
        let holds = code.map_or(Ok(false), |code| self.evaluate(code, state))?;
        if holds || self.declaration.properties[property].kind != PropertyKind::Deadlock {
            return Ok(holds);
        }
        // A state whose steps all leave the constraints is no dead end of the system.
        self.expand(words_of(state))?;
        Ok(self
            .expansion
            .moves
            .iter()
            .any(|step| step.ending == Ending::Leaves && !self.is_fault(step)))
    }

    fn is_deadlocked(&mut self, state: &[u8]) -> CallbackResult<bool> {
        self.expand(words_of(state))?;
        self.deadlock().map_or(Ok(false), |property| self.is_stuck(property, state))
    }

    fn proposition(&mut self, proposition: usize, state: &[u8]) -> CallbackResult<bool> {
        self.evaluate(self.shared.definition.propositions[proposition].1, state)
    }

    /// As in TLA+, only a step that changes the state counts as taking a fair action.
    fn kind_of(&mut self, step: Step) -> StepKind {
        let Some(mut key) = StepKey::of(step.action(), self.shared) else { return StepKind::Plain };
        let code = &self.shared.definition.codes[key.code as usize];
        key.choices.truncate(code.arguments);
        match code.fairness_class.filter(|_| !key.stutters) {
            None => StepKind::Plain,
            Some(class) if code.arguments == 0 => StepKind::InClass(class),
            Some(class) => StepKind::InPart(class, key.number(self.shared)),
        }
    }

    fn prepare_reductions(&mut self, request: &Request) -> Offer {
        let is_offered = request.symmetry && !self.shared.definition.symmetric.is_empty();
        let learning = request.learning.clone();
        if is_offered && learning.as_ref().is_none_or(|own| own.asymmetry().is_none()) {
            self.reduction = Some(Reduction::new(self.shared, learning));
        }
        Offer { representative: is_offered, tests_symmetry: is_offered, ..Offer::default() }
    }

    fn representative(&mut self, state: &[u8], out: &mut Vec<u8>) -> CallbackResult {
        let own = self.reduction.as_mut().map(|own| own.representative(state, &mut self.evaluator));
        let own = own.transpose()?;
        out.extend_from_slice(own.as_ref().map_or(state, |own| &cast_slice(own)[..state.len()]));
        Ok(())
    }

    fn aim_at(&mut self, properties: &[usize]) {
        self.hidden_deadlock = self
            .deadlock()
            .filter(|own| self.declaration.partial_deadlocks && properties.contains(own));
        let kind = |index: usize| self.declaration.properties[index].kind;
        self.checks_liveness =
            properties.iter().any(|&index| kind(index) == PropertyKind::Temporal);
        let own = self.shared.definition.properties.iter().enumerate();
        let checked = own.filter(|&(index, _)| {
            kind(index) == PropertyKind::Failure
                && (properties.is_empty() || properties.contains(&index))
        });
        self.step_properties = checked.filter_map(|(index, own)| Some((index, own.2?))).collect();
    }

    fn estimate(
        &mut self,
        index: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        self.evaluator.load(words_of(state))?;
        let leaf =
            self.evaluator.leaf(self.shared.definition.heuristics[index].1, Role::Heuristic)?;
        let Outcome::Estimate(bits) = &self.evaluator.cache.leaf(leaf).outcome else {
            return Ok(0.0);
        };
        arrival.tie_breakers.extend(bits[1..].iter().map(|&bits| f64::from_bits(bits)));
        Ok(f64::from_bits(bits[0]))
    }

    fn mark_actions(&mut self, _: &[u8], steps: &[Step], taken: &mut [bool]) -> CallbackResult {
        for key in steps.iter().filter_map(|step| StepKey::of(step.action(), self.shared)) {
            taken[self.shared.definition.codes[key.code as usize].action] = true;
        }
        Ok(())
    }

    fn save_tables(&mut self) -> CallbackResult<Vec<u8>> {
        checkpoint::save(&self.evaluator)
    }

    fn load_tables(&mut self, saved: &[u8]) -> CallbackResult {
        checkpoint::load(&mut self.evaluator, saved)
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        *text = self.text_of(words_of(state))?;
        Ok(())
    }

    fn annotate(
        &mut self,
        before: &[u8],
        step: Step,
        arrival: Result<&[u8], &str>,
    ) -> CallbackResult<Option<Annotation>> {
        let after = match arrival {
            Ok(after) => words_of(after).collect(),
            Err(property) => {
                self.expand(words_of(before))?;
                let is_it = |own: &&Move| {
                    own.action == step.action() && own.violated(&self.evaluator) == Some(property)
                };
                let Some(failing) = self.expansion.moves.iter().find(is_it) else {
                    return Ok(None);
                };
                if let Some(Failure { source, cause, .. }) = failing.failure(&self.evaluator) {
                    return Ok(Some(Annotation::new(source, cause)));
                }
                self.expansion.successor(failing).to_vec()
            }
        };
        let (before, after) = (self.text_of(words_of(before))?, self.text_of(after.into_iter())?);
        Ok(Some(Annotation::new("", changes_between(&before, &after))))
    }
}
