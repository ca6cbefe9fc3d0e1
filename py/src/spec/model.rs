//! A spec as a model, for the time of one call.

use std::sync::{Arc, Weak};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tiebreak::internal::Language;
use tiebreak::{Action, CallbackResult, Declaration, Error, FairnessClass, Heuristic, Worker};

use super::definition::{Definition, Shared};
use super::evaluator::repetition::Unrepeatable;
use super::layout::Layout;
use super::objects::Objects;
use super::packer::{Packer, words_of};
use super::sampling::sampled_layout;
use super::worker::{Refusal, SpecWorker};
use crate::context::CallersContext;
use crate::errors::{INTERRUPTED, UsageError, to_python};
use crate::model::{Model, declare_property};
use crate::set_order::OrderMatters;

struct SpecModel {
    declaration: Declaration,
    shared: Arc<Shared>,
    layout: Arc<Layout>,
    refusal: Option<Refusal>,
    context: CallersContext,
}

fn declare(definition: &Definition) -> Result<Declaration, Error> {
    let mut own = Declaration::new(&definition.name);
    own.structure.is_analysed = true;
    own.partial_deadlocks = definition.codes.iter().any(|code| code.is_fault);
    own.deadlocks_are_dead_ends = true;
    for (name, kind, _) in &definition.properties {
        declare_property(&mut own, name, kind)?;
    }
    let mut propositions = definition.propositions.iter().map(|each| each.0.clone());
    for (name, formula) in &definition.formulas {
        let formula = formula.get().formula.clone();
        let atoms = propositions.by_ref().take(formula.atoms().len());
        own.add_claim_over(name, Language::Ltl(formula), atoms)?;
    }
    own.scope.clone_from(&definition.scope);
    own.single_worker.clone_from(&definition.single_worker);
    own.heuristics = definition.heuristics.iter().map(|each| Heuristic::new(&each.0)).collect();
    own.actions = definition.actions.iter().map(|each| Action::new(&each.0).at(&each.1)).collect();
    let class = |(name, is_strong): &(String, bool)| match is_strong {
        true => FairnessClass::new(name).strong(),
        false => FairnessClass::new(name),
    };
    own.fairness_classes = definition.fairness_classes.iter().map(class).collect();
    own.validate().map(|()| own)
}

impl tiebreak::Model for SpecModel {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        let mut worker = SpecWorker::new(&self.shared, self.layout.clone(), &self.declaration);
        worker.refusal = self.refusal.as_ref();
        Ok(Box::new(worker))
    }

    /// The thread keeps its Python state, which is slow to make, and takes the GIL only for a miss.
    fn enter(&self, work: &mut dyn FnMut()) {
        struct OnThisThread<'a>(&'a mut dyn FnMut());
        // SAFETY: `detach` runs it on this thread, and the engine's work holds no Python reference.
        unsafe impl Send for OnThisThread<'_> {}
        let work = OnThisThread(work);
        self.context.attach(|py| py.detach(move || ({ work }.0)()));
    }
}

/// Reads the states of one search, for as long as its model lives.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Spec(Weak<SpecModel>);

#[pymethods]
impl Spec {
    #[staticmethod]
    fn model(py: Python<'_>, definition: Definition) -> PyResult<(Model, Self)> {
        let mut declaration = declare(&definition).map_err(|error| to_python(py, error))?;
        let shared = Arc::new(Shared::new(py, definition));
        INTERRUPTED.set(false);
        // The search will meet any other failure by itself, and can then show the way to it.
        let (layout, ending) = sampled_layout(&shared);
        let impurity = ending
            .err()
            .filter(|error| error.is::<Unrepeatable>() || error.is::<OrderMatters>())
            .map(|it| it.to_string());
        let refusal =
            INTERRUPTED.take().then_some(Refusal::Interrupted).or(impurity.map(Refusal::Impure));
        declaration.state_len = Some(layout.bytes);
        declaration.structure.slots.clone_from(&layout.slots);
        let model = Arc::new(SpecModel {
            declaration,
            shared,
            layout,
            refusal,
            context: CallersContext::capture(py)?,
        });
        Ok((Model(model.clone()), Self(Arc::downgrade(&model))))
    }

    fn decode<'py>(&self, py: Python<'py>, state: &[u8]) -> PyResult<Bound<'py, PyDict>> {
        let gone = || UsageError::new_err("the state is one of a search that has ended");
        let model =
            self.0.upgrade().filter(|own| own.layout.bytes == state.len()).ok_or_else(gone)?;
        let (words, mut variables) = (Vec::from_iter(words_of(state).chain([0])), Vec::new());
        let mut packer = Packer::new(model.shared.clone(), model.layout.clone());
        packer.unpack(&words, &mut variables).map_err(|_| gone())?;
        Objects::new(model.shared.clone()).dict_of(py, &variables)
    }
}
