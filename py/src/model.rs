//! Any kind of model, as one Python object.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tiebreak::{Action, Declaration, Error, FairnessClass, Heuristic, Property};
use tiebreak_c::CModel;

use crate::callbacks::{PythonModel, declare_python_callbacks};
use crate::codec::Codec;
use crate::context::CallersContext;
use crate::errors::to_python;
use crate::native::{AddressModel, Definition};
use crate::view::ControlFlow;

/// A `threads` function or `None`, the threads' names, the preferred threads, the graph, and its
/// locations' numbers.
#[derive(FromPyObject)]
struct View(Py<PyAny>, Vec<String>, Vec<u32>, Option<Py<ControlFlow>>, Py<PyDict>);

/// The propositions, the formulas, and whether each fairness class is strong. All are by name.
#[derive(FromPyObject)]
struct Temporal(Vec<(String, Py<PyAny>)>, Vec<(String, String)>, Vec<(String, bool)>);

#[pyclass(frozen, module = "tiebreak._native")]
pub struct Model(pub Arc<dyn tiebreak::Model + Send>);

pub fn declare_property(
    declaration: &mut Declaration,
    name: &str,
    kind: &str,
) -> Result<(), Error> {
    match kind {
        "sometimes" => declaration.add_sometimes(name),
        _ => declaration.properties.push(Property::new(name, kind.parse()?)),
    }
    Ok(())
}

impl Model {
    fn wrap(
        py: Python<'_>,
        model: Result<impl tiebreak::Model + Send + 'static, Error>,
    ) -> PyResult<Self> {
        let checked = model.and_then(|model| model.declaration().validate().map(|()| model));
        Ok(Self(Arc::new(checked.map_err(|error| to_python(py, error))?)))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    #[allow(clippy::too_many_arguments)]
    fn from_functions(
        name: String,
        codec: Bound<'_, Codec>,
        initials: Vec<Vec<u8>>,
        successors: Py<PyAny>,
        properties: Vec<(String, String, Py<PyAny>)>,
        heuristics: Vec<(String, Py<PyAny>)>,
        actions: Vec<String>,
        always_sort: bool,
        refuses_leaks: bool,
        test_local_copies: Option<Py<PyAny>>,
        view: View,
        temporal: Temporal,
        representative: Py<PyAny>,
        describe: Py<PyAny>,
    ) -> PyResult<Self> {
        let py = codec.py();
        let mut declaration = Declaration::new(name);
        declare_python_callbacks(py, &mut declaration);
        for (name, kind, _) in &properties {
            declare_property(&mut declaration, name, kind).map_err(|error| to_python(py, error))?;
        }
        let Temporal(propositions, formulas, classes) = temporal;
        declaration.propositions = propositions.iter().map(|(name, _)| name.clone()).collect();
        for (name, formula) in formulas {
            declaration.add_ltl(name, &formula).map_err(|error| to_python(py, error))?;
        }
        let class = |(name, is_strong)| {
            if is_strong { FairnessClass::new(name).strong() } else { FairnessClass::new(name) }
        };
        declaration.fairness_classes = classes.into_iter().map(class).collect();
        declaration.actions = actions.into_iter().map(Action::new).collect();
        declaration.labels_name_actions = true;
        declaration.heuristics = heuristics.iter().map(|(name, _)| Heuristic::new(name)).collect();
        let View(threads, names, preferred, graph, location_numbers) = view;
        let thread_numbers = names.iter().cloned().zip(0..).collect();
        declaration.threads.names = names;
        declaration.threads.is_offered = !threads.is_none(py);
        declaration.threads.preferred = preferred;
        declaration.threads.control_flow = graph.map(|graph| graph.get().0.clone());
        declaration.structure.has_representative = !representative.is_none(py);
        let model = PythonModel {
            representative,
            describe,
            thread_numbers,
            threads,
            location_numbers,
            declaration,
            context: CallersContext::capture(py)?,
            codec: codec.unbind(),
            initials,
            successors,
            predicates: properties.into_iter().map(|property| property.2).collect(),
            propositions: propositions.into_iter().map(|proposition| proposition.1).collect(),
            heuristics: heuristics.into_iter().map(|heuristic| heuristic.1).collect(),
            always_sort,
            refuses_leaks,
            test_local_copies,
            labels_resemble_states: false.into(),
        };
        Self::wrap(py, Ok(model))
    }

    #[staticmethod]
    fn from_addresses(py: Python<'_>, definition: Definition) -> PyResult<Self> {
        // SAFETY: as with ctypes, the user vouches for the addresses. `NativeModel` keeps their
        // owners alive.
        Self::wrap(py, unsafe { AddressModel::new(definition) })
    }

    #[staticmethod]
    fn from_plugin(
        py: Python<'_>,
        path: PathBuf,
        params: Vec<(String, String)>,
        ltl: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let params: Vec<_> = params.iter().map(|(name, value)| (&**name, &**value)).collect();
        // SAFETY: as with `import`, the user vouches for the code that they load.
        Self::wrap(
            py,
            unsafe { CModel::load(&path, &params) }.and_then(|model| model.with_ltl(&ltl)),
        )
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.declaration().name
    }

    #[getter]
    fn single_worker(&self) -> bool {
        self.0.declaration().single_worker.is_some()
    }
}
