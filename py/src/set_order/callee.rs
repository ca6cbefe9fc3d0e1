//! Tells what a function may do with a set that it is given.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFrozenSet, PyString, PyType};

pub const LIBRARIES: &str = "tiebreak._models.set_order.libraries";

#[derive(PartialEq)]
pub enum Callee {
    /// One of Python's own functions that loop over their arguments, by name.
    Consumer(String),
    /// It has no hooks, or it makes text.
    Library,
    /// It has hooks of its own, or shows no order.
    Other,
}

pub fn partial(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static PARTIAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    PARTIAL.import(py, "functools", "partial")
}

/// Whether it is a method of a random generator, as the functions of `random` are.
pub fn draws(callee: &Bound<'_, PyAny>) -> bool {
    let owner = callee.getattr_opt(intern!(callee.py(), "__self__")).ok().flatten();
    let module = owner.and_then(|own| own.get_type().module().ok());
    module.is_some_and(|own| own == "random" || own.to_string_lossy().starts_with("numpy.random"))
}

impl Callee {
    pub fn of(callee: &Bound<'_, PyAny>, consumers: &Py<PyFrozenSet>) -> PyResult<Self> {
        static IS_UNKNOWN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = callee.py();
        if callee.is_exact_instance(partial(py)?) {
            // With the arguments that it adds, it may do anything.
            let inner = Self::of(&callee.getattr(intern!(py, "func"))?, consumers)?;
            return Ok(if inner == Self::Other { inner } else { Self::Library });
        }
        let text = |name| callee.getattr(name).ok()?.cast_into::<PyString>().ok();
        let (name, module) = (text(intern!(py, "__name__")), text(intern!(py, "__module__")));
        // A function of the user's may have one of the names too. A method of C's has no module.
        let standard =
            ["builtins", "collections", "itertools", "_functools", "heapq", "statistics"];
        if let Some(name) = name
            && module.as_ref().is_none_or(|own| own.to_str().is_ok_and(|it| standard.contains(&it)))
        {
            if consumers.bind(py).contains(&name)? {
                return name.extract().map(Self::Consumer);
            } else if matches!(name.to_str(), Ok("str" | "repr" | "ascii" | "format")) {
                return Ok(Self::Library);
            }
        }
        let Some(module) = module else { return Ok(Self::Other) };
        let is_unknown = IS_UNKNOWN.import(py, LIBRARIES, "is_unknown_library")?;
        // A class of the user's may inherit its constructor, as a model of pydantic's does.
        let bases = callee.cast::<PyType>().into_iter().flat_map(|class| class.mro());
        let inherited = bases.filter_map(|base| base.cast_into::<PyType>().ok()?.module().ok());
        for module in [module].into_iter().chain(inherited) {
            if is_unknown.call1((module,))?.is_truthy()? {
                return Ok(Self::Library);
            }
        }
        Ok(Self::Other)
    }
}
