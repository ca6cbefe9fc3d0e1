//! Turns the end of a search of the product into an answer about the model.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::liveness::Found;
use super::outcome::Outcome;
use super::search::Search;
use crate::base::{Error, Reason};
use crate::minimize::Run;
use crate::plan::{Options, Plan};
use crate::search::{End, Termination};
use crate::temporal::{Buchi, Claim, Language, Union};

impl Search<'_> {
    /// Takes the `end` of the trial at `index`, and makes its path one of the model. If a temporal
    /// property is violated, it returns that property's index and the run instead.
    #[inline(never)]
    pub(super) fn conclude_liveness(
        &mut self,
        index: &mut usize,
        end: &mut End,
    ) -> Option<(usize, Run)> {
        let (mut stop, at_work) = (self.stop_after_search(), self.at_work());
        let liveness = self.liveness.as_mut()?;
        let saw_all = match end.termination {
            Termination::Exhausted => Some(true),
            Termination::Stopped(Reason::Cancelled | Reason::Interrupted) => None,
            Termination::Stopped(reason) => Some(reason.is_models_own()),
            _ => None,
        };
        if let Some(saw_all) = saw_all {
            let began = std::time::Instant::now();
            let analysed = liveness.analyse(
                &mut self.trials[..at_work],
                |trial| !saw_all || trial == *index,
                &mut stop,
            );
            self.spent += began.elapsed();
            // Having seen every state proves nothing until their cycles have been looked at.
            if let Some(reason) = analysed.err().filter(|_| saw_all) {
                end.termination = reason.into();
            }
        }
        let (union, declaration) = (&liveness.product.union, liveness.product.model.declaration());
        let (property, run) = match (liveness.found.take(), &end.termination) {
            (Some(Found { trial, lasso }), _) => {
                let last = union.at(union.split(lasso.states.get(lasso.len())).1);
                (*index, end.member) = (trial, None);
                (last.component.map(|(claim, _)| union.claims[claim].0), Some(lasso))
            }
            (None, termination) => {
                let is_violated = |&index: &usize| matches!(termination, Termination::Found(found) if found.name == declaration.properties[index].name);
                let run = end.path.take().map(|states| Run { states, cycle: None });
                (union.claims.iter().map(|claim| claim.0).find(is_violated), run)
            }
        };
        let run = run.and_then(|run| run.project(union).ok());
        let Some(property) = property else {
            end.path = run.map(|run| run.states);
            return None;
        };
        end.termination = Termination::found(declaration.properties[property].clone());
        Some((property, run?))
    }

    /// The ways in which a proof is empty, as sentences.
    pub(super) fn vacuities(&self) -> Result<Vec<String>, Error> {
        let Some(product) = self.liveness.as_ref().map(|own| &own.product) else {
            return Ok(Vec::new());
        };
        let name = |index: usize| &product.model.declaration().properties[index].name;
        let mut sentences = Vec::from_iter(
            product
                .untriggered()
                .map(|index| format!("the trigger of '{}' never holds", name(index))),
        );
        sentences.dedup();
        if product.met_cut() && self.has_fair_run()? == Some(false) {
            sentences.push(
                "no fair run exists, since each ends in a step that fails or is ruled out".into(),
            );
        }
        Ok(sentences)
    }

    /// Searches for any fair run. `None` if that search is stopped.
    fn has_fair_run(&self) -> Result<Option<bool>, Error> {
        let every_run = Buchi { start: 0, is_accepting: vec![true], edges: vec![(0, 0, None)] };
        let claim = Arc::new(Claim::new(Language::Never(every_run), Vec::new())?);
        let mut search = self.again(|union| Union::new(vec![(union.claims[0].0, claim)], false))?;
        search.advance(u64::MAX, &mut |_| ControlFlow::Continue(()));
        let (mut index, mut end) = search.decide()?;
        let has_lasso = search.conclude_liveness(&mut index, &mut end).is_some();
        Ok((has_lasso || matches!(end.termination, Termination::Exhausted)).then_some(has_lasso))
    }

    /// The outcome of this search if it takes only lassos. The automaton can know that a finite run is
    /// a violation for a reason that evaluating the formula does not show, as with `X (p && !p)`.
    #[inline(never)]
    pub(super) fn with_lassos_only(&self) -> Result<Outcome, Error> {
        let outcome = self
            .again(|union| Union::new(union.claims.clone(), false))?
            .run(|_| ControlFlow::Continue(()))?;
        let max_seconds = self.plan.options.max_seconds;
        Ok(Outcome { options: Options { max_seconds, ..outcome.options }, ..outcome }.explained())
    }

    /// The same search with other automata, in the time that is left.
    fn again(&self, change: impl FnOnce(&Union) -> Union) -> Result<Search<'_>, Error> {
        let model = self.users_model();
        let max_seconds = self.time_left().map(|left| left.as_secs_f64());
        let options = Options { max_seconds, ..self.plan.options.clone().without_checkpoint() };
        let mut plan = Plan::check(model.declaration(), &options)?;
        plan.union = plan.union.as_deref().map(change).map(Arc::new);
        Search::from_plan(model, plan)
    }
}
