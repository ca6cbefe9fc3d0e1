//! Programs, from DVE files or from pickles.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tiebreak::Error;
use tiebreak_models::{Backend, ProgramModel, Value, dve, program};

use crate::errors::to_python;
use crate::model::Model;

const BACKENDS: [(&str, Backend); 2] =
    [("native", Backend::Native), ("interpreter", Backend::Interpreter)];

#[pyclass(frozen, module = "tiebreak._native")]
pub struct Program(Arc<ProgramModel>);

impl Program {
    fn new(
        py: Python<'_>,
        backend: &str,
        read: impl FnOnce() -> Result<program::Program, Error> + Send,
    ) -> PyResult<Self> {
        let make = || {
            let known = BACKENDS.iter().find(|known| known.0 == backend);
            let unknown = || Error::unknown("backend", backend, BACKENDS.map(|known| known.0));
            let backend = known.ok_or_else(unknown)?.1;
            ProgramModel::new(read()?, backend)
        };
        py.detach(make).map(|model| Self(Arc::new(model))).map_err(|error| to_python(py, error))
    }
}

#[pymethods]
impl Program {
    #[staticmethod]
    fn from_dve(
        py: Python<'_>,
        path: PathBuf,
        goal: Option<String>,
        always: Vec<(String, String)>,
        backend: &str,
    ) -> PyResult<Self> {
        let mut questions = dve::Questions::default();
        (questions.goal, questions.always) = (goal, always);
        Self::new(py, backend, || dve::load(path, &questions))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], backend: &str) -> PyResult<Self> {
        Self::new(py, backend, || program::Program::from_bytes(bytes))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.program().to_bytes()
    }

    fn model(&self) -> Model {
        Model(self.0.clone())
    }

    fn backend(&self, py: Python<'_>) -> &'static str {
        let backend = py.detach(|| self.0.backend());
        BACKENDS.iter().find(|known| known.1 == backend).map_or("", |known| known.0)
    }

    fn values<'py>(&self, py: Python<'py>, state: &[u8]) -> PyResult<Bound<'py, PyDict>> {
        let foreign = || PyValueError::new_err("the state is not one of this program's");
        let values = PyDict::new(py);
        for (name, value) in self.0.values(state).ok_or_else(foreign)? {
            let value = match value {
                Value::Integer(value) => value.into_py_any(py)?,
                Value::Array(values) => values.into_py_any(py)?,
                other => other.to_string().into_py_any(py)?,
            };
            values.set_item(name, value)?;
        }
        Ok(values)
    }
}
