//! Tells the instructions whose operands could differ in another real run: sets, whose order the
//! run then chooses, times that were read from the clock, and random names.

use pyo3::exceptions::PyBaseException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PySlice, PyString, PyTuple, PyType};

use super::baton::Run;
use super::objects::{Nature, referents};
use super::reach::{MAX_REACHED, Object, Reach, effect, is_callable_in_c};
use super::site::{Kind, Origin, Site};
use crate::hook::is_set;

const DEEPEST: u32 = 8;

/// The value and all that it holds in tuples, lists, dicts and exceptions.
fn parts<'py>(value: &Object<'py>, depth: u32) -> Vec<Object<'py>> {
    let (mut parts, mut start) = (vec![value.clone()], 0);
    for _ in 0..depth {
        for at in std::mem::replace(&mut start, parts.len())..parts.len() {
            let own = &parts[at];
            if parts.len() < MAX_REACHED
                && (own.is_exact_instance_of::<PyTuple>()
                    || own.is_exact_instance_of::<PyList>()
                    || own.is_exact_instance_of::<PyDict>()
                    || own.is_instance_of::<PyBaseException>())
            {
                parts.extend(referents(own, MAX_REACHED));
            }
        }
    }
    parts
}

fn reads_deeply(effect: u8) -> bool {
    matches!(effect, effect::READS | effect::READS_ALL | effect::CHANGES_ALL | effect::USES_FILES)
}

pub fn may_loop_over_set(site: &Site, effect: u8, stack: &[Object<'_>]) -> bool {
    let holds_set = |value: &Object<'_>| parts(value, DEEPEST).iter().any(is_set);
    match (site.kind, stack) {
        (Kind::Read, [first, ..]) if site.name.bind(first.py()) == "as text" => holds_set(first),
        (Kind::Read | Kind::Update, [text, values]) if text.is_instance_of::<PyString>() => {
            holds_set(values)
        }
        (Kind::Iterate | Kind::Unpack, [only]) | (Kind::Update, [_, only]) => is_set(only),
        (Kind::SetItem, [value, _, key]) => is_set(value) && key.is_instance_of::<PySlice>(),
        (Kind::SetItem, [value, ..]) => is_set(value),
        (Kind::Call, [_, spread, ..]) if site.is_starred => {
            is_set(spread) || effect != effect::NONE && stack[1..].iter().any(holds_set)
        }
        (Kind::Call, [callee, arguments @ ..]) if reads_deeply(effect) => {
            let name = || callee.getattr(intern!(callee.py(), "__name__"));
            let attributes = |own: &Object<'_>| referents(own, MAX_REACHED).iter().any(holds_set);
            arguments
                .iter()
                .any(|own| holds_set(own) || effect == effect::CHANGES_ALL && attributes(own))
                || effect == effect::CHANGES_ALL
                    && name().is_ok_and(|own| own.eq("from_iterable").unwrap_or(false))
        }
        // As in `map(list, groups)`.
        (Kind::Call, [_, arguments @ ..])
            if matches!(effect, effect::ITERATES | effect::COPIES)
                && arguments.iter().any(is_callable_in_c) =>
        {
            arguments.iter().any(holds_set)
        }
        (Kind::Call, [_, arguments @ ..]) => effect != effect::NONE && arguments.iter().any(is_set),
        _ => false,
    }
}

/// `type` must give `int` for what stands for an address, since code may dispatch on it.
pub fn hide_class_of_address(site: &Site, stack: &mut [Object<'_>]) {
    if let (Kind::Call, [callee, value]) = (site.kind, stack)
        && callee.is(callee.py().get_type::<PyType>())
        && value.is_instance_of::<PyInt>()
        && value.get_type().module().is_ok_and(|own| own == "tiebreak._models.scenario.addresses")
    {
        *value = PyInt::new(value.py(), 0).into_any();
    }
}

impl Run {
    pub fn may_look_into_name(&self, site: &Site, effect: u8, stack: &[Object<'_>]) -> bool {
        let is_plain_number = |own: &Object<'_>| {
            own.is_instance_of::<PyFloat>()
                || own.is_instance_of::<PyInt>() && own.extract::<i64>().is_ok()
        };
        let may = match (site.kind, stack) {
            (Kind::Compare, [first, _]) => {
                !is_plain_number(first) && site.name.bind(first.py()) == "order"
            }
            // A slice is a `Read` from Python 3.12.
            (Kind::GetItem, [text, _]) | (Kind::Read, [text, _, _]) => {
                site.origin == Origin::User && text.is_instance_of::<PyString>()
            }
            (Kind::Contains, [_, text]) => {
                site.origin == Origin::User && text.is_instance_of::<PyString>()
            }
            (Kind::Call, _) => effect != effect::NONE,
            _ => false,
        };
        may && self.state.lock().knowledge.draws_names
    }

    /// Whether C code may be about to use a time's value.
    pub fn may_use_reading<'py>(
        &self,
        py: Python<'py>,
        site: &Site,
        effect: u8,
        stack: &[Object<'py>],
    ) -> PyResult<bool> {
        let (values, is_deep) = match (site.kind, stack) {
            (Kind::Read | Kind::Update, [left, right @ ..]) => {
                (right, left.is_instance_of::<PyString>())
            }
            (Kind::Call, [_, arguments @ ..]) => (arguments, reads_deeply(effect)),
            _ => return Ok(false),
        };
        let state = &mut self.state.lock();
        if !state.knowledge.reads_clock {
            return Ok(false);
        }
        let mut reach = Reach::new(self, state, py);
        for part in values.iter().flat_map(|own| parts(own, if is_deep { DEEPEST } else { 0 })) {
            if reach.nature(&part)? == Nature::Reading {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
