//! `tb.require`, `tb.choose` and the domains of parameters.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};

use super::context::{Context, Stop, with};
use super::options::{MAX_CHOICES, choose_member};
use super::view::View;
use crate::errors::UsageError;
use crate::hook::current_frame;

/// Lets an action of a `Spec` go on only if `condition` is true. Otherwise the action is not
/// enabled in this state, and whatever it has changed is dropped.
#[pyfunction]
#[pyo3(signature = (condition, /))]
pub fn require(condition: &Bound<'_, PyAny>) -> PyResult<()> {
    if condition.is_callable() || condition.is_instance_of::<PyIterator>() {
        let name = condition.get_type().name()?;
        return Err(UsageError::new_err(format!("tb.require takes a condition, and not a {name}")));
    }
    let holds = condition.is_truthy()?;
    with(|context| {
        context.next_choice("tb.require")?;
        if holds { Ok(()) } else { Err(context.end(Stop::Disabled)) }
    })
}

#[pyfunction]
pub fn choose<'py>(options: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = options.py();
    let Ok(view) = options.cast::<View>().map(Bound::get) else {
        return choose_member(options);
    };
    let tracked = |context: &mut Context| match context.next_choice("tb.choose")? {
        Some(_) => context.take_immutable(py),
        None => match context.run.path_of_keys(view.part).filter(|_| context.made < MAX_CHOICES) {
            Some(path) => Err(context.end(Stop::Keys(path))),
            None => Ok(None),
        },
    };
    view.either(py, tracked, |object| choose(&object))
}

/// Chooses an argument from what `domain`, a Python function, gives for `arguments`. Once the
/// choice is made, the action does not depend on the other options, so the domain is not called.
#[pyfunction]
#[pyo3(signature = (domain, *arguments))]
pub fn argument<'py>(
    domain: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = domain.py();
    if let Some(chosen) = with(|context| context.take_immutable(py))? {
        return Ok(chosen);
    }
    let set_caller =
        |address| with(|context| Ok(std::mem::replace(&mut context.domain_caller, address)));
    set_caller(current_frame(py).map_or(0, |frame| frame.as_ptr().addr()))?;
    let options = domain.call1(arguments);
    set_caller(0)?;
    let options = options?;
    if options.is_none() {
        return Err(PyTypeError::new_err("a domain returned None, and not its values"));
    }
    choose(&options)
}
