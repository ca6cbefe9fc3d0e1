//! Runs a function again, and fails if it depends on the order of a set or on more than the state.

use std::collections::BTreeSet;

use tiebreak::{CallbackError, CallbackResult};

use super::effects::{Effect, effect_of, options_of};
use super::{Evaluator, Leaf, Translation};
use crate::errors::is_exception;
use crate::set_order::{OrderMatters, in_own_order, other_order, test_set_order};
use crate::spec::context::{IMPURE, Stop};
use crate::spec::interpreter::{Outcome, Role, run_of};

/// A function has been caught depending on more than the state.
#[derive(Debug, thiserror::Error)]
#[error("{0} did something else when it was run again on the same values: {IMPURE}")]
pub struct Unrepeatable(String);

impl Evaluator {
    /// Follows the run that gave a leaf.
    pub(super) fn test_orders(&mut self, call: u32, role: Role, leaf: u32) -> CallbackResult {
        test_set_order(|ignores_key_order| self.agrees(call, role, leaf, ignores_key_order))
            .map_err(|error| {
                error.downcast().map_or_else(
                    |other| other,
                    |own: Box<OrderMatters>| self.ordered(call, own.places),
                )
            })
    }

    #[inline(never)]
    pub(super) fn repeat(&mut self, call: u32, role: Role, leaf: u32) -> CallbackResult {
        let objects = &mut self.run().objects;
        (objects.reorders_sets, objects.has_reordered) = (true, false);
        let agrees = self.agrees(call, role, leaf, true);
        self.run().objects.reorders_sets = false;
        if agrees? {
            // From now on, this leaf is not run again.
            if let Leaf { translation: Translation::Guard(span, content), hits: 4096.., .. } =
                *self.cache.leaf(leaf)
                && let Some(guard) = self.guards.get_mut(call as usize)
            {
                *guard = (span, guard.1 | 1 << content);
            }
            return Ok(());
        }
        let mut is_ordered = self.run().objects.has_reordered;
        for _ in 0..8 {
            is_ordered &= self.interpret(call, role)? == self.cache.leaf(leaf).outcome;
        }
        Err(match is_ordered {
            true => self.ordered(call, String::new()),
            false => Unrepeatable(self.who(call)).into(),
        })
    }

    /// Runs a call again, perhaps with its sets in another order, and compares that with its leaf.
    fn agrees(
        &mut self,
        call: u32,
        role: Role,
        leaf: u32,
        ignores_key_order: bool,
    ) -> CallbackResult<bool> {
        let again = self.interpret(call, role);
        let (first, run) = (&self.cache.leaf(leaf).outcome, run_of(&mut self.context));
        let effect = |outcome| effect_of(outcome, run, ignores_key_order);
        let is_reordered =
            other_order().is_some() || run.objects.reorders_sets && run.objects.has_reordered;
        let is_same = |again| again == first || is_reordered && effect(again) == effect(first);
        let is_same = again.as_ref().is_ok_and(is_same);
        let has_choice = self.calls[call as usize].last_choice.is_some()
            || matches!(first, Outcome::Stopped(Stop::Options(_) | Stop::Keys(_)));

        let is_interrupted = again.as_ref().is_err_and(|error| !is_exception(error));
        if is_same || is_interrupted || !(has_choice && is_reordered) {
            return again.map(|_| is_same);
        }
        // In another order the same choices mean other things, so all of them are compared.
        let (code, order) = (self.code_of(call), other_order());
        if self.compared.0 != run_of(&mut self.context).state {
            self.compared = (self.run().state.clone(), Vec::new());
        }
        if !self.compared.1.contains(&(code, order)) {
            let reorders = std::mem::take(&mut self.run().objects.reorders_sets);
            let usual = in_own_order(|| self.all_effects(code, role, ignores_key_order));
            self.run().objects.reorders_sets = reorders;
            if usual? != self.all_effects(code, role, ignores_key_order)? {
                return Ok(false);
            }
            self.compared.1.push((code, order));
        }
        Ok(true)
    }

    /// Those of an action in the loaded state, over all its choices.
    fn all_effects(
        &mut self,
        code: u32,
        role: Role,
        ignores_key_order: bool,
    ) -> CallbackResult<BTreeSet<Effect>> {
        let (mut effects, mut pending) = (BTreeSet::new(), vec![Vec::new()]);
        while let Some(choices) = pending.pop() {
            self.allowance.poll()?;
            let outcome = self.interpret_with(code, choices.clone(), role)?;
            match options_of(&outcome, self.run()) {
                Some(options) => {
                    pending.extend(options.iter().map(|&one| [&[one], &*choices].concat()))
                }
                None => _ = effects.insert(effect_of(&outcome, self.run(), ignores_key_order)),
            }
        }
        effects.remove(&Effect::Disabled);
        Ok(effects)
    }

    fn who(&self, call: u32) -> String {
        self.shared.definition.codes[self.code_of(call) as usize].role.clone()
    }

    fn ordered(&self, call: u32, places: String) -> CallbackError {
        OrderMatters { who: self.who(call), places, remedy: "take any member with tb.choose" }
            .into()
    }
}
