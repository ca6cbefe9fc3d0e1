//! Tells a [`Cycle`](super::cycle::Cycle) all that an instruction is about to read.

use foldhash::HashSet;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyModule, PyString, PyType};

use super::baton::{Locked, Run};
use super::objects::{Nature, referents};
use super::reach::{Object, Reach, effect, is_builtin, is_callable_in_c};
use super::site::{Kind, Origin, Site};
use crate::hook::is_set;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Depth {
    Identity,
    /// Also how many items it has.
    Top,
    Items,
    ItemsAndAttributes,
}

/// How deeply an instruction reads each operand. `None` is for one that it only moves or adds to.
fn depths(site: &Site, effect: u8, operands: &[Object<'_>]) -> impl Fn(usize) -> Option<Depth> {
    let (top, items) = (Some(Depth::Top), Some(Depth::Items));
    let all = Some(Depth::ItemsAndAttributes);
    let can_grow = |own: &Object<'_>| {
        own.is_exact_instance_of::<PyInt>()
            || own.is_exact_instance_of::<PyFloat>()
            || own.is_exact_instance_of::<PyString>()
    };
    let is_table = |own: &Object<'_>| own.is_exact_instance_of::<PyDict>() || is_set(own);
    let [first, second, rest] = match (site.kind, effect, operands) {
        (Kind::SetGlobal, ..) => [None; 3],
        (Kind::GetAttribute, ..) => [Some(Depth::Identity); 3],
        (Kind::SetAttribute | Kind::SetCell, _, [_, _]) => [None, top, None],
        (Kind::SetItem, _, [_, _, _]) => [None, top, items],
        (Kind::Update, _, [left, _])
            if can_grow(left) && site.name.bind(left.py()) == "counter" =>
        {
            [None, items, None]
        }
        (Kind::Call, effect::STORES, [list, _]) if list.is_exact_instance_of::<PyList>() => {
            [None; 3]
        }
        (Kind::GetItem, ..)
        | (Kind::Call, effect::GETS_ITEM | effect::GETS_ATTRIBUTE | effect::SETS_ATTRIBUTE, _) => {
            [top, items, None]
        }
        (Kind::Contains, _, [_, table]) if is_table(table) => [items, top, None],
        (Kind::Call, effect::READS | effect::READS_ALL | effect::CHANGES_ALL, _)
        | (Kind::Match, ..) => [all; 3],
        (Kind::Call, ..) if operands.iter().any(is_callable_in_c) => [all; 3],
        (Kind::Call | Kind::Read | Kind::Compare | Kind::Contains, ..)
        | (Kind::Update | Kind::SetItem, ..) => [items; 3],
        _ => [top; 3],
    };
    move |at| [first, second, rest][at.min(2)]
}

impl Run {
    pub fn note_inputs(
        &self,
        site: &Site,
        effect: u8,
        operands: &[Object<'_>],
        state: &mut Locked,
    ) -> PyResult<()> {
        if effect == effect::USES_FILES {
            state.staleness.cycle.note_unknown();
        }
        let depth_of = depths(site, effect, operands);
        for (at, operand) in operands.iter().enumerate() {
            let Some(depth) = depth_of(at) else { continue };
            let (mut pending, mut opened) = (vec![operand.clone()], HashSet::default());
            while let Some(value) = pending.pop().filter(|_| !state.staleness.cycle.has_given_up())
            {
                if self.note_input(site, &value, depth, state)? && opened.insert(value.as_ptr()) {
                    let mut held = referents(&value, usize::MAX);
                    if let Ok(dict) = value.cast::<PyDict>() {
                        // The collector has no need to list keys that are strings.
                        held.extend(dict.keys());
                    } else if is_set(&value) {
                        held.sort_by_key(|own| state.objects.known_number(own));
                    }
                    pending.extend(held);
                }
            }
        }
        Ok(())
    }

    /// Says whether what it holds is read too.
    fn note_input(
        &self,
        site: &Site,
        value: &Object<'_>,
        depth: Depth,
        state: &mut Locked,
    ) -> PyResult<bool> {
        let nature = Reach::new(self, state, value.py()).nature(value)?;
        let cycle = &mut state.staleness.cycle;
        match nature {
            // Those of the standard library are times, which never repeat.
            _ if site.origin >= Origin::Synchronization
                && (nature == Nature::Reading || value.is_exact_instance_of::<PyFloat>()) => {}
            Nature::Reading => cycle.note(value.hash().unwrap_or(0) as u64),
            Nature::Atom if is_builtin(value) && !value.is_callable() && !holds_objects(value) => {
                cycle.note(value.hash().unwrap_or(0) as u64);
                if value.is_exact_instance_of::<PyInt>() && value.extract::<i32>().is_err() {
                    // Doubling an int comes back to its hash after 61 times.
                    cycle.note(value.call_method0(intern!(value.py(), "bit_length"))?.extract()?);
                }
            }
            Nature::Buffer | Nature::Opaque | Nature::File if !is_of_asyncio(value) => {
                cycle.note_unknown()
            }
            _ => {
                let number = state.objects.number(value);
                if state.staleness.cycle.note_object(number, nature == Nature::Iterator) {
                    meet_all_in(value, state);
                }
                let has_items = nature.is_container() || nature == Nature::Tuple;
                if depth >= Depth::Top && has_items && is_builtin(value) {
                    state.staleness.cycle.note(value.len().unwrap_or(0) as u64);
                }
            }
        }
        Ok(match nature {
            Nature::Tuple | Nature::View | Nature::Iterator => depth >= Depth::Items,
            Nature::Instance => depth == Depth::ItemsAndAttributes && holds_objects(value),
            _ => depth >= Depth::Items && nature.is_container(),
        })
    }
}

/// Tasks, futures and coroutines keep only what instructions have given them, and count nothing.
pub fn is_of_asyncio(value: &Object<'_>) -> bool {
    let class = value.get_type();
    class.module().is_ok_and(|own| own == "_asyncio" || own == "_contextvars")
        || class.name().is_ok_and(|own| own == "coroutine" || own == "TaskStepMethWrapper")
}

/// Without this, a walk along an old linked list would look like a loop that makes new objects.
fn meet_all_in(root: &Object<'_>, state: &mut Locked) {
    let mut pending = Vec::from_iter(Some(root.clone()).filter(holds_objects));
    while let Some(holder) = pending.pop().filter(|_| !state.staleness.cycle.has_given_up()) {
        for own in referents(&holder, usize::MAX).into_iter().filter(holds_objects) {
            let number = state.objects.number(&own);
            pending.extend(state.staleness.cycle.meet(number).then_some(own));
        }
    }
}

/// Modules, classes and functions do not count, since all of the program can be reached through them.
fn holds_objects(value: &Object<'_>) -> bool {
    let is_code = value.is_instance_of::<PyModule>()
        || value.is_instance_of::<PyType>()
        || value.is_callable() && is_builtin(value);
    !is_code && referents(value, 2).iter().any(|own| !own.is(value.get_type()))
}
