//! Compares two runs of a function by what they do, since a loop over a set can make the same
//! writes and choices in another order.

use std::collections::BTreeSet;

use super::context::{Choice, Stop};
use super::interpreter::Outcome;
use super::run::Run;
use super::value::keys_among;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Disabled,
    Chooses(BTreeSet<(Option<u32>, u32)>),
    /// The ids of the variables' values.
    LeadsTo(Vec<u32>),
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
pub fn effect_of(outcome: &Outcome, run: &Run) -> Effect {
    match outcome {
        Outcome::Stopped(_) => options_of(outcome, run).map_or(Effect::Disabled, |options| {
            let key = |choice: Choice| (choice.value.map(|value| value.id), choice.nth);
            Effect::Chooses(options.into_iter().map(key).collect())
        }),
        Outcome::Writes(writes) => {
            Effect::LeadsTo(run.after(writes).iter().map(|value| value.id).collect())
        }
        Outcome::Fails(_) => Effect::Fails,
        Outcome::Truth(truth) => Effect::Answers(vec![u64::from(*truth)]),
        Outcome::Estimate(numbers) => Effect::Answers(numbers.to_vec()),
    }
}
