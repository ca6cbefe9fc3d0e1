//! Tells the instructions that may loop over a set, whose order the run then chooses.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::reach::{Object, effect};
use super::site::{Kind, Site};
use crate::hook::is_set;

pub fn may_loop_over_set(site: &Site, effect: u8, stack: &[Object<'_>]) -> bool {
    let holds_set = |all: &Object<'_>| {
        (all.is_exact_instance_of::<PyTuple>() || all.is_exact_instance_of::<PyList>())
            && all.try_iter().is_ok_and(|each| each.flatten().any(|own| is_set(&own)))
    };
    match (site.kind, stack) {
        (Kind::Read, [only]) => is_set(only) && site.name.bind(only.py()) == "as text",
        (Kind::Iterate | Kind::Unpack, [only]) | (Kind::Update, [_, only]) => is_set(only),
        (Kind::Call, [_, spread, ..]) if site.is_starred => {
            is_set(spread) || effect != effect::NONE && holds_set(spread)
        }
        (Kind::Call, [callee, _]) if effect == effect::CHANGES_ALL => callee
            .getattr(intern!(callee.py(), "__name__"))
            .is_ok_and(|own| own.eq("from_iterable").unwrap_or(false)),
        (Kind::Call, [_, arguments @ ..]) => effect != effect::NONE && arguments.iter().any(is_set),
        _ => false,
    }
}
