//! The product of a model and the automata of its temporal properties.
//!
//! Each step of the model pairs with each move of the automaton, whose guards read the state that
//! the step leaves. A property is violated by a fair cycle on which its automaton accepts. If a finite
//! run can violate it, the product also has it as an invariant, so that the ordinary search finds that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::{Annotation, CallbackResult, PropertyKind, Step, guard};
use crate::model::{Arrival, Declaration, Heuristic, Model, Successors, Threads, Worker};
use crate::temporal::{Position, StepKind, Transition, Union, Valuation};

/// The name of the product's own heuristic.
const ACCEPTANCE_DISTANCE: &str = "acceptance-distance";

/// What each move of the automaton adds to that estimate. It outweighs the way to the next one.
const ESTIMATE_OF_A_MOVE: f64 = 1000.0;

/// The step by which the last state of a run repeats.
const STUTTER: Step = Step::new(u32::MAX);

/// The places in [`Product::seen`] of a dead end of the model, and of a step without a successor.
const DEAD_END: usize = 0;
const CUT: usize = 1;
const FIRST_TRIGGER: usize = 2;

pub(crate) struct Product<'m> {
    pub model: &'m dyn Model,
    pub union: Arc<Union>,
    declaration: Declaration,
    /// Each with its claim.
    triggers: Vec<(usize, usize)>,
    /// What any worker has met. The flags are read once all have stopped, so they are `Relaxed`.
    seen: Vec<AtomicBool>,
}

impl<'m> Product<'m> {
    pub fn new(model: &'m dyn Model, union: &Arc<Union>) -> Self {
        let triggers =
            Vec::from_iter(union.claims.iter().enumerate().flat_map(|(claim, (_, own))| {
                own.formula()
                    .map(|own| own.triggers())
                    .into_iter()
                    .flatten()
                    .map(move |each| (claim, each))
            }));
        let seen = (0..FIRST_TRIGGER + triggers.len()).map(|_| false.into()).collect();
        let declaration = Self::declare(model.declaration(), union);
        Self { model, union: union.clone(), declaration, triggers, seen }
    }

    pub fn declare(inner: &Declaration, union: &Union) -> Declaration {
        let mut declaration = inner.clone();
        declaration.state_len = inner.state_len.map(|len| len + union.width);
        let slots = &mut declaration.structure.slots;
        slots.extend(inner.state_len.filter(|_| !slots.is_empty()).map(|len| 8 * len));
        union
            .claims
            .iter()
            .for_each(|claim| declaration.properties[claim.0].kind = PropertyKind::Invariant);
        declaration
            .heuristics
            .push(Heuristic { overestimates: true, ..Heuristic::new(ACCEPTANCE_DISTANCE) });
        declaration
    }

    pub fn met_dead_end(&self) -> bool {
        self.seen[DEAD_END].load(Relaxed)
    }

    /// Whether some step had no successor. If none has, every run can go on fairly.
    pub fn met_cut(&self) -> bool {
        self.seen[CUT].load(Relaxed)
    }

    /// The properties that have a trigger which has never held, by index.
    pub fn untriggered(&self) -> impl Iterator<Item = usize> {
        let triggers = self.triggers.iter().zip(&self.seen[FIRST_TRIGGER..]);
        triggers
            .filter(|(_, seen)| !seen.load(Relaxed))
            .map(|(trigger, _)| self.union.claims[trigger.0].0)
    }

    /// Evaluates a proposition. If that fails, the error names it, and not the product's own callback.
    #[inline]
    fn ask(
        &self,
        inner: &mut dyn Worker,
        proposition: usize,
        state: &[u8],
    ) -> CallbackResult<bool> {
        let name = || &self.declaration.propositions[proposition];
        Ok(guard(|| inner.proposition(proposition, state))
            .map_err(|fault| fault.by_named("proposition", name()))?)
    }

    fn note(&self, flag: usize) {
        // A write would take the cache line from the other workers.
        if !self.seen[flag].load(Relaxed) {
            self.seen[flag].store(true, Relaxed);
        }
    }
}

impl Model for Product<'_> {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        Ok(Box::new(ProductWorker {
            product: self,
            union: &self.union,
            inner: self.model.worker()?,
            valuation: Valuation::new(&self.union),
            steps: None,
            deadlocks: Vec::new(),
            untriggered: (0..self.triggers.len()).collect(),
        }))
    }

    fn enter(&self, work: &mut dyn FnMut()) {
        self.model.enter(work);
    }

    fn fingerprint(&self) -> CallbackResult<Option<Vec<u8>>> {
        self.model.fingerprint()
    }

    fn files_read(&self, earlier: &[&str]) -> CallbackResult<BTreeMap<String, String>> {
        self.model.files_read(earlier)
    }
}

struct ProductWorker<'m> {
    product: &'m Product<'m>,
    union: &'m Union,
    inner: Box<dyn Worker + 'm>,
    valuation: Valuation,
    /// The model's own steps.
    steps: Option<Box<Successors>>,
    /// The deadlock properties that are checked.
    deadlocks: Vec<usize>,
    untriggered: Vec<usize>,
}

impl ProductWorker<'_> {
    #[cold]
    fn test_triggers(&mut self, state: &[u8]) -> CallbackResult {
        for place in (0..self.untriggered.len()).rev() {
            let number = self.untriggered[place];
            let (claim, trigger) = self.product.triggers[number];
            let Some(formula) = self.union.claims[claim].1.formula() else { continue };
            let mut atom = |atom| {
                self.valuation
                    .holds(claim, atom, |own| self.product.ask(&mut *self.inner, own, state))
            };
            if formula.holds_in(trigger, &mut atom)? {
                self.product.note(FIRST_TRIGGER + number);
                self.untriggered.remove(place);
            }
        }
        Ok(())
    }

    fn stutter(&self, state: &[u8], out: &mut Successors) {
        for each in &self.valuation.moves {
            let tail = Union::tail(Position { state: each.target, has_ended: true });
            out.push_joined(STUTTER, state, &tail[..self.union.width]);
        }
    }

    /// For a state from which the run may end, or that has a step without a successor.
    #[cold]
    fn add_endings(
        &mut self,
        state: &[u8],
        position: Position,
        steps: &Successors,
        out: &mut Successors,
    ) -> CallbackResult {
        let mut must_go_on =
            steps.current().any(|at| self.inner.kind_of(steps.step(at)) != StepKind::Spurious);
        for step in steps.steps_without_successors() {
            self.product.note(CUT);
            must_go_on |= self.inner.kind_of(step) != StepKind::Spurious;
            if self.union.at(position).component.is_some() {
                out.push_joined(step, state, &Union::tail(Position::NOWHERE)[..self.union.width]);
            }
        }
        for failing in steps.failing().iter().filter(|_| position == Position::FIRST) {
            out.fail(failing.step, &failing.property);
            out.label(&failing.label);
        }
        if steps.is_dead_end() {
            self.product.note(DEAD_END);
            // The search sees a deadlock only in a state that has no step.
            for &deadlock in &self.deadlocks {
                must_go_on |= !self.inner.holds(deadlock, state)?;
            }
        }
        if !must_go_on {
            self.stutter(state, out);
        }
        Ok(())
    }

    /// How far `state` is from a move that brings the automaton nearer to acceptance.
    fn distance_to_progress(&mut self, state: &[u8], position: Position) -> CallbackResult<f64> {
        let (here, mut least) = (self.union.at(position), ESTIMATE_OF_A_MOVE - 1.0);
        for each in &here.transitions {
            if self.union.states[each.target as usize].distance < here.distance {
                let propositions = &self.union.claims[each.claim].1.propositions;
                let distance = |(atom, value): (usize, bool)| {
                    self.inner.distance_to(propositions[atom], value, state)
                };
                least =
                    least.min(each.guard.literals().map(distance).sum::<CallbackResult<f64>>()?);
            }
        }
        Ok(least)
    }
}

impl Worker for ProductWorker<'_> {
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        let steps = out.lend(&mut self.steps, self.product.model.declaration().state_len);
        let listed = self.inner.initial_states(steps);
        if out.take_back(steps) && listed.is_ok() {
            for &state in &self.union.initials {
                out.push_all_joined(
                    steps,
                    &Union::tail(Position { state, has_ended: false })[..self.union.width],
                );
            }
            steps
                .failing()
                .iter()
                .for_each(|failing| _ = out.fail(failing.step, &failing.property));
        }
        listed
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        let (state, position) = self.union.split(state);
        self.valuation.find_moves(
            position,
            |_| true,
            |own| self.product.ask(&mut *self.inner, own, state),
        )?;
        if position == Position::FIRST && !self.untriggered.is_empty() {
            self.test_triggers(state)?;
        }
        if position.has_ended || self.valuation.moves.is_empty() {
            self.stutter(state, out);
            return Ok(());
        }
        let steps = out.lend(&mut self.steps, self.product.model.declaration().state_len);
        let listed = self.inner.successors(state, steps);
        if !out.take_back(steps) || listed.is_err() {
            return listed;
        }
        for each in &self.valuation.moves {
            let tail = Union::tail(Position { state: each.target, has_ended: false });
            out.push_all_joined(steps, &tail[..self.union.width]);
        }
        let is_usual = steps.len() > 0
            && steps.steps_without_successors().next().is_none()
            && self.inner.kind_of(steps.step(0)) != StepKind::Spurious;
        let Some(steps) = self.steps.take_if(|_| !is_usual) else { return Ok(()) };
        let added = self.add_endings(state, position, &steps, out);
        self.steps = Some(steps);
        added
    }

    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        let (state, position) = self.union.split(state);
        match self.product.model.declaration().properties[property].kind {
            PropertyKind::Temporal => {
                let claims = &self.union.claims;
                let is_final =
                    |each: &Transition| each.is_final && claims[each.claim].0 == property;
                self.valuation.find_moves(position, is_final, |own| {
                    self.product.ask(&mut *self.inner, own, state)
                })?;
                Ok(self.valuation.moves.is_empty())
            }
            _ if position == Position::FIRST => self.inner.holds(property, state),
            kind => Ok(kind != PropertyKind::Goal),
        }
    }

    fn is_deadlocked(&mut self, state: &[u8]) -> CallbackResult<bool> {
        let (state, position) = self.union.split(state);
        Ok(position == Position::FIRST && self.inner.is_deadlocked(state)?)
    }

    fn proposition(&mut self, proposition: usize, state: &[u8]) -> CallbackResult<bool> {
        self.product.ask(&mut *self.inner, proposition, self.union.split(state).0)
    }

    fn inner(&mut self) -> Option<&mut dyn Worker> {
        Some(&mut *self.inner)
    }

    fn aim_at(&mut self, properties: &[usize]) {
        let is_deadlock = |&index: &usize| {
            self.product.declaration.properties[index].kind == PropertyKind::Deadlock
        };
        self.deadlocks = properties.iter().copied().filter(is_deadlock).collect();
        self.inner.aim_at(properties);
    }

    fn estimate(
        &mut self,
        heuristic: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        let (state, position) = self.union.split(state);
        if heuristic == self.product.model.declaration().heuristics.len() {
            return Ok(match self.union.at(position).distance {
                0 => 0.0,
                moves => {
                    ESTIMATE_OF_A_MOVE * moves as f64
                        + self.distance_to_progress(state, position)?
                }
            });
        } else if position.has_ended || position == Position::NOWHERE {
            // The model took no step to come here.
            return Ok(0.0);
        }
        let from = arrival.from.map(|(before, step)| (self.union.split(before).0, step));
        self.inner.estimate(
            heuristic,
            state,
            Arrival { from, memo: arrival.memo, tie_breakers: arrival.tie_breakers },
        )
    }

    fn threads(&mut self, state: &[u8], out: &mut Threads) -> CallbackResult {
        self.inner.threads(self.union.split(state).0, out)
    }

    fn mark_actions(&mut self, state: &[u8], steps: &[Step], taken: &mut [bool]) -> CallbackResult {
        let steps = Vec::from_iter(steps.iter().copied().filter(|&step| step != STUTTER));
        self.inner.mark_actions(self.union.split(state).0, &steps, taken)
    }

    fn save_tables(&mut self) -> CallbackResult<Vec<u8>> {
        let flags = self.product.seen.iter().map(|flag| u8::from(flag.load(Relaxed)));
        Ok(flags.chain(self.inner.save_tables()?).collect())
    }

    fn load_tables(&mut self, saved: &[u8]) -> CallbackResult {
        let (flags, rest) =
            saved.split_at_checked(self.product.seen.len()).ok_or("it is too short")?;
        self.product
            .seen
            .iter()
            .zip(flags)
            .for_each(|(flag, &saved)| flag.store(saved != 0, Relaxed));
        self.inner.load_tables(rest)
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        self.inner.describe(self.union.split(state).0, text)
    }

    /// Users are shown only traces of the model beneath.
    fn annotate(
        &mut self,
        _: &[u8],
        _: Step,
        _: Result<&[u8], &str>,
    ) -> CallbackResult<Option<Annotation>> {
        Ok(None)
    }
}
