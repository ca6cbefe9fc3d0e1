//! A value's text in a trace. It looks like `repr`, but is the same in every process.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple,
};

use super::{Classes, MAX_DEPTH};

pub fn describe(value: &Bound<'_, PyAny>, classes: &mut Classes) -> PyResult<String> {
    text(value, classes, 0)
}

fn text(value: &Bound<'_, PyAny>, classes: &mut Classes, depth: usize) -> PyResult<String> {
    if depth > MAX_DEPTH + 1 {
        return Err(PyValueError::new_err("the value nests too deeply"));
    }
    let mut members = |container: &Bound<'_, PyAny>| -> PyResult<Vec<String>> {
        container.try_iter()?.map(|member| text(&member?, classes, depth + 1)).collect()
    };
    let is_frozen = value.is_exact_instance_of::<PyFrozenSet>();
    Ok(if value.is_exact_instance_of::<PyInt>() {
        match value.extract::<i64>() {
            Ok(number) => number.to_string(),
            // How many decimal digits Python will print depends on its settings.
            Err(_) if value.call_method0("bit_length")?.gt(2000)? => {
                value.call_method1("__format__", ("#x",))?.extract()?
            }
            Err(_) => value.repr()?.to_string(),
        }
    } else if value.is_none()
        || value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyBytes>()
    {
        value.repr()?.to_string()
    } else if value.is_exact_instance_of::<PyTuple>() {
        let items = members(value)?;
        format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
    } else if value.is_exact_instance_of::<PyList>() {
        format!("[{}]", members(value)?.join(", "))
    } else if is_frozen || value.is_exact_instance_of::<PySet>() {
        let mut members = members(value)?;
        members.sort_unstable_by(|a, b| reading_order(a).cmp(&reading_order(b)));
        match (is_frozen, members.is_empty()) {
            (true, true) => "frozenset()".into(),
            (false, true) => "set()".into(),
            (true, false) => format!("frozenset({{{}}})", members.join(", ")),
            (false, false) => format!("{{{}}}", members.join(", ")),
        }
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let mut entries: Vec<_> =
            members(&dict.keys())?.into_iter().zip(members(&dict.values())?).collect();
        entries
            .sort_unstable_by(|a, b| (reading_order(&a.0), &a.1).cmp(&(reading_order(&b.0), &b.1)));
        let entries: Vec<_> = entries.iter().map(|(key, item)| format!("{key}: {item}")).collect();
        format!("{{{}}}", entries.join(", "))
    } else {
        let class = classes.of(value)?;
        let parts = class.parts(value)?.iter().map(|part| text(&part, classes, depth + 1));
        class
            .show
            .bind(value.py())
            .call1((value, parts.collect::<PyResult<Vec<_>>>()?))?
            .extract()?
    })
}

/// Numbers by value, and the rest by text, so that saved traces do not depend on the encoding.
fn reading_order(text: &str) -> (Option<i64>, &str) {
    (text.parse().ok(), text)
}
