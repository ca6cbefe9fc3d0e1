//! Compares two runs of a function by what they do, since a loop over a set can make the same
//! writes and choices in another order.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::spec::context::{Choice, Stop};
use crate::spec::interpreter::Outcome;
use crate::spec::run::Run;
use crate::spec::value::{Value, keys_among, tag};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Disabled,
    Chooses(BTreeSet<(Option<u32>, u32)>),
    /// A number for each variable's value.
    LeadsTo(Vec<u64>),
    Fails,
    Answers(Vec<u64>),
}

/// The options of a run that has come to a choice.
pub fn options_of(outcome: &Outcome, run: &Run) -> Option<Vec<Choice>> {
    match outcome {
        Outcome::Stopped(Stop::Options(options)) => Some(options.to_vec()),
        Outcome::Stopped(Stop::Keys(path)) => {
            let keyed = run.paths.resolve(*path, &run.state).ok()?;
            let keys = keys_among(keyed.tag, &keyed.items);
            Some(keys.map(|key| Choice { value: Some(key), nth: 0 }).collect())
        }
        _ => None,
    }
}

/// In the state of `run`.
pub fn effect_of(outcome: &Outcome, run: &Run, ignores_key_order: bool) -> Effect {
    match outcome {
        Outcome::Stopped(_) => options_of(outcome, run).map_or(Effect::Disabled, |options| {
            let key = |choice: Choice| (choice.value.map(|value| value.id), choice.nth);
            Effect::Chooses(options.into_iter().map(key).collect())
        }),
        Outcome::Writes(writes) => {
            let key =
                |value: Value| if ignores_key_order { digest(value) } else { value.id.into() };
            Effect::LeadsTo(run.after(writes).into_iter().map(key).collect())
        }
        Outcome::Fails(_) => Effect::Fails,
        Outcome::Truth(truth) => Effect::Answers(vec![u64::from(*truth)]),
        Outcome::Estimate(numbers) => Effect::Answers(numbers.to_vec()),
    }
}

/// It is the same for values that differ only in the order of their dicts' keys.
fn digest(value: Value) -> u64 {
    if value.is_immutable || value.items.is_empty() {
        return value.id.into();
    }
    let mut items = Vec::from_iter(value.items.iter().copied().map(digest));
    if value.tag == tag::DICT {
        items.as_chunks_mut::<2>().0.sort_unstable();
    }
    FixedState::default().hash_one((value.tag, items))
}
