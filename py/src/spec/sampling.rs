//! Looks at some of a spec's states before the search, to choose their layout.

use std::sync::Arc;

use foldhash::HashSet;
use tiebreak::internal::Random;
use tiebreak::{CallbackResult, Options};

use super::definition::Shared;
use super::evaluator::Evaluator;
use super::expansion::{Ending, Expansion};
use super::interpreter::Role;
use super::layout::Layout;
use super::value::{Value, tag};

/// The walks end when they have seen this many values, or none that is new for so many steps. These
/// are counts and not times, so that another process comes to the same layout, and can use a
/// checkpoint.
const MAX_VALUES: usize = 6000;
const PATIENCE: usize = 100;
const LONGEST_WALK: usize = 200;

/// Values that grow fast, as a number that is squared does, would take all the time.
const MAX_BYTES_OF_A_STEP: usize = 256 << 10;
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Sample {
    variables: Vec<Vec<Value>>,
    seen: HashSet<(usize, Value)>,
}

/// The layout with an id for each variable.
pub fn plain_layout(shared: &Shared) -> Arc<Layout> {
    Layout::new(&vec![Vec::new(); shared.width()]).into()
}

/// Also gives what ended the walks early, if anything did.
pub fn sampled_layout(shared: &Arc<Shared>) -> (Arc<Layout>, CallbackResult) {
    let mut sample = Sample { variables: vec![Vec::new(); shared.width()], ..Sample::default() };
    let ending = walk(shared, &mut sample);
    (Layout::new(&sample.variables).into(), ending)
}

fn walk(shared: &Arc<Shared>, sample: &mut Sample) -> CallbackResult {
    let (mut evaluator, mut expansion) =
        (Evaluator::new(shared.clone(), plain_layout(shared)), Expansion::default());
    let seconds = (shared.definition.max_seconds / 4.0).min(2.0);
    evaluator.allowance = (&Options::new().max_memory(64 << 20).max_seconds(seconds)).into();
    let (mut random, mut state, mut length, mut idle) = (Random::new(0), Vec::new(), 0, 0);
    let (most, mut bytes) = (shared.definition.sample_size.unwrap_or(MAX_VALUES), 0);
    while sample.seen.len() < most && idle < PATIENCE && bytes < MAX_BYTES {
        match state.is_empty() {
            true => expansion.fill_initial(&mut evaluator)?,
            false => expansion.fill(
                &mut evaluator,
                &state,
                (&shared.definition.steps, Role::Action),
                &[],
            )?,
        }
        let arrivals = expansion.moves.iter().filter(|step| step.ending == Ending::Arrives);
        let nexts = Vec::from_iter(
            arrivals.map(|step| expansion.successor(step)).filter(|&it| it != state),
        );
        idle += 1;
        for next in nexts.iter().take(most) {
            for (at, value) in evaluator.variables(next.iter().copied())?.into_iter().enumerate() {
                if value.tag != tag::OPAQUE && sample.seen.insert((at, value)) {
                    sample.variables[at].push(value);
                    idle = 0;
                }
            }
        }
        length += 1;
        let growth = shared.values.take_growth();
        bytes += growth;
        state.clear();
        if !nexts.is_empty() && length < LONGEST_WALK && growth < MAX_BYTES_OF_A_STEP {
            state.extend(nexts[random.below(nexts.len())]);
        }
        if state.is_empty() || violates_invariant(&mut evaluator, &state)? {
            (state, length) = (Vec::new(), 0);
        }
    }
    Ok(())
}

/// A search would end there, so the steps from there need not work.
fn violates_invariant(evaluator: &mut Evaluator, state: &[u64]) -> CallbackResult<bool> {
    evaluator.load(state.iter().copied())?;
    for (_, kind, code) in &evaluator.shared.clone().definition.properties {
        if let Some(code) = code.filter(|_| kind == "invariant")
            && !evaluator.holds(code)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
