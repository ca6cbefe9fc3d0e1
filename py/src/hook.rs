//! The engine's half of a hook in bytecode, as `tiebreak._models.rewriting` makes one.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PySet, PyTuple};

/// Lets `change` see an instruction's operands, with a call's function first. It gives them back in
/// the order in which `UNPACK_SEQUENCE` restores them. A split call has its arguments in a tuple.
#[inline(always)]
pub fn hook<'py>(
    operands: &Bound<'py, PyTuple>,
    is_split: bool,
    change: impl FnOnce(&mut Vec<Bound<'py, PyAny>>) -> PyResult<()>,
) -> PyResult<Bound<'py, PyTuple>> {
    let mut stack = Vec::from_iter(operands);
    if is_split {
        let arguments = stack.swap_remove(0);
        stack.extend(arguments.cast::<PyTuple>()?);
    }
    change(&mut stack)?;
    stack.rotate_left(is_split.into());
    PyTuple::new(operands.py(), stack.into_iter().rev())
}

pub fn current_frame(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    // SAFETY: the thread is attached, and the call gives a borrowed reference or null.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

pub fn is_set(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PySet>() || object.is_exact_instance_of::<PyFrozenSet>()
}
