//! Tells the engine what a checkpoint needs to know of a model that Python has made.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use tiebreak::{CallbackResult, Declaration, Worker};

use crate::errors::in_callback;
use crate::model::Model;

struct WithFingerprint {
    model: Arc<dyn tiebreak::Model + Send>,
    declaration: Declaration,
    digest: Py<PyAny>,
    files_read: Py<PyAny>,
}

impl tiebreak::Model for WithFingerprint {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        self.model.worker()
    }

    fn enter(&self, work: &mut dyn FnMut()) {
        self.model.enter(work);
    }

    fn fingerprint(&self) -> CallbackResult<Option<Vec<u8>>> {
        in_callback(|py| Ok(Some(self.digest.call0(py)?.extract::<String>(py)?.into())))
    }

    fn files_read(&self, earlier: &[&str]) -> CallbackResult<BTreeMap<String, String>> {
        in_callback(|py| self.files_read.call1(py, (earlier,))?.extract(py))
    }
}

#[pyfunction]
pub fn with_fingerprint(
    model: &Model,
    digest: Py<PyAny>,
    files_read: Py<PyAny>,
    needs_processes: bool,
) -> Model {
    let mut declaration = model.0.declaration().clone();
    if needs_processes {
        let why = "these callbacks race only in processes, which cannot share a checkpoint";
        declaration.single_worker = Some(why.into());
    }
    Model(Arc::new(WithFingerprint { model: model.0.clone(), declaration, digest, files_read }))
}
