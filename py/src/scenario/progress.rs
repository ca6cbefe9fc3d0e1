//! Notes the way that a run takes and the values that it uses, to tell whether it has gone stale.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use pyo3::prelude::*;

use super::baton::{Locked, Run};
use super::history::Access;
use super::inputs::is_of_asyncio;
use super::objects::{Nature, referents};
use super::reach::{MAX_REACHED, Object, Reach, effect};
use super::site::{Kind, Origin, Site};

impl Run {
    /// Notes the way that the run takes, and the values that its conditions test.
    pub fn pass<'py>(
        &self,
        site: &Site,
        stack: &[Object<'py>],
        state: &mut Locked,
        py: Python<'py>,
    ) -> PyResult<()> {
        let mut compared = 0i64;
        if matches!(site.kind, Kind::Compare | Kind::Contains | Kind::Test) {
            let (mut reach, mut hash) = (Reach::new(self, state, py), u64::from(site.number));
            let mut numbers = Some(0i64);
            for operand in stack {
                let (seen, number) = reach.sight(operand, site.origin)?;
                hash = FixedState::default().hash_one((hash, seen));
                // Ids from a counter differ between runs, but their differences do not.
                numbers = numbers.zip(number).map(|(all, own)| own.wrapping_sub(all));
            }
            state.staleness.test(hash);
            compared = match numbers.filter(|own| own.unsigned_abs() < 1 << 20) {
                Some(own) if site.kind == Kind::Test => (own != 0).into(),
                own => own.filter(|_| site.origin == Origin::User).unwrap_or(0),
            };
        }
        if state.staleness.is_watched() {
            state.staleness.test(site.number.into());
        }
        if state.staleness.looks_for_cycle() {
            let thread = u64::from(state.execution.current);
            state.staleness.cycle.note(thread << 32 | u64::from(site.number));
        }
        state.recorder.pass(site.number, site.origin, compared as u32);
        state.seat().site = site.number;
        if site.origin == Origin::User {
            state.execution.me().place = site.number;
        }
        let (at, knowledge) = (site.number as usize, &mut state.knowledge);
        if knowledge.covered.get(at) != Some(&true) {
            knowledge.covered.resize(knowledge.covered.len().max(at + 1), false);
            (knowledge.covered[at], knowledge.new_sites) = (true, knowledge.new_sites + 1);
        }
        Ok(())
    }

    /// A test may give the same answer for long, as one that looks along a string does.
    pub fn note_uses<'py>(
        &self,
        py: Python<'py>,
        site: &Site,
        effect: u8,
        operands: &[Object<'py>],
        state: &mut Locked,
    ) -> PyResult<()> {
        if site.kind == Kind::GetAttribute {
            // A walk along a linked list comes to objects that were there before.
            let number = state
                .objects
                .known_number(&operands[0])
                .filter(|&own| own < state.staleness.first_object);
            state.staleness.test(FixedState::default().hash_one((site.number, number)));
        }
        let used = match site.kind {
            Kind::Update if site.name.bind(py) == "counter" => &operands[1..],
            Kind::GetItem | Kind::SetItem => &operands[operands.len() - 1..],
            Kind::Read | Kind::Update | Kind::Compare | Kind::Contains | Kind::Test => operands,
            Kind::Call if effect != effect::STORES => operands,
            _ => &[],
        };
        let turns = state.staleness.turns;
        for value in used {
            let mut reach = Reach::new(self, state, py);
            let seen = match reach.nature(value)? {
                // There is no telling whether what C code keeps is new.
                Nature::Buffer | Nature::Opaque | Nature::File if !is_of_asyncio(value) => {
                    vec![turns]
                }
                Nature::Tuple | Nature::List | Nature::Container if site.kind != Kind::Test => {
                    referents(value, MAX_REACHED)
                        .iter()
                        .map(|own| Ok(reach.sight(own, site.origin)?.0))
                        .collect::<PyResult<_>>()?
                }
                _ => vec![reach.sight(value, site.origin)?.0],
            };
            state.staleness.test(FixedState::default().hash_one((site.number, seen)));
        }
        Ok(())
    }

    /// A loop that uses something up is not stale, though it may test nothing new.
    pub fn note_progress(
        &self,
        site: &Site,
        object: &Object<'_>,
        access: Option<&Access>,
        state: &mut Locked,
    ) -> PyResult<()> {
        let mut reach = Reach::new(self, state, object.py());
        let seen = match (reach.nature(object)?, access) {
            (Nature::Iterator | Nature::Opaque | Nature::File, Some(access)) => {
                state.staleness.count_use(access.object)
            }
            _ => reach.sight(object, site.origin)?.0,
        };
        state.staleness.test(FixedState::default().hash_one((site.number, seen)));
        Ok(())
    }
}
