//! What Python says of a spec, and what the workers of one search share.

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::value::Values;
use crate::codec::Codec;
use crate::formula::Formula;

/// A function of the user's that gets views of states. An action has one for each choice of its
/// constant arguments.
#[derive(FromPyObject)]
pub struct Code {
    pub function: Py<PyAny>,
    /// What an error calls it.
    pub role: String,
    /// Takes what a call has chosen, and gives the label of its step.
    pub label: Py<PyAny>,
    /// Its place among the model's actions, for coverage.
    pub action: usize,
    pub fairness_class: Option<u32>,
    /// How many of its choices are arguments, from domains that depend on the state.
    pub arguments: usize,
    /// Whether a state in which only such actions are enabled counts as a dead end.
    pub is_fault: bool,
}

/// `tiebreak._models.spec.compiled._Definition`. The lists of numbers are places in `codes`.
#[derive(FromPyObject)]
pub struct Definition {
    pub name: String,
    pub codec: Py<Codec>,
    pub variables: Vec<Py<PyString>>,
    /// The declared values, as an encoded dict.
    pub declared: Vec<u8>,
    pub codes: Vec<Code>,
    pub initials: Vec<u32>,
    pub steps: Vec<u32>,
    pub constraints: Vec<u32>,
    /// Each with its name and kind. One that is a failure and has code must hold of every step.
    pub properties: Vec<(String, String, Option<u32>)>,
    pub propositions: Vec<(String, u32)>,
    /// Each takes the next propositions, one for each of its atoms.
    pub formulas: Vec<(String, Py<Formula>)>,
    pub scope: Option<String>,
    /// Why only the calling thread can run its code, if so.
    pub single_worker: Option<String>,
    pub heuristics: Vec<(String, u32)>,
    /// Each with its name and source.
    pub actions: Vec<(String, String)>,
    /// Each with its name, and whether it is strong.
    pub fairness_classes: Vec<(String, bool)>,
    /// The sets of interchangeable values.
    pub symmetric: Vec<Vec<Py<PyAny>>>,
    /// Takes a frame, and says how each instruction of its code uses its result.
    pub uses_in: Py<PyAny>,
    /// Takes a class, and gives the fields that can be read alone, and whether it has two of the
    /// flags.
    pub shape_of: Py<PyAny>,
    /// Takes an exception, and gives the property that it violates, its source and its cause.
    pub failure_of: Py<PyAny>,
    pub has_cache: bool,
    /// How many values to choose the layout by, in a test.
    pub sample_size: Option<usize>,
    /// The budget of the search that is about to begin.
    pub max_seconds: f64,
}

pub struct Shared {
    pub definition: Definition,
    pub values: Values,
    /// The place of each variable, by name.
    pub places: HashMap<String, u32>,
    /// The id of each plain key, by its object. Python's own dict decides which keys are equal.
    pub plain_keys: Py<PyDict>,
}

impl Shared {
    pub fn new(py: Python<'_>, definition: Definition) -> Self {
        let places = definition.variables.iter().map(ToString::to_string).zip(0..).collect();
        Self { definition, values: Values::new(), places, plain_keys: PyDict::new(py).unbind() }
    }

    /// The number of variables.
    pub fn width(&self) -> usize {
        self.definition.variables.len()
    }
}
