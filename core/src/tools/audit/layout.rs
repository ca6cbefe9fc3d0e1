//! Looks in a C model's states for bytes that should not be there: addresses and padding.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::{Answer, Callback, Survey, differing_offsets, hexadecimal, runs};
use crate::base::Addresses;

/// Fewer pairs of states than this may agree by chance.
const ENOUGH_PAIRS: usize = 8;

/// The largest alignment that a field asks for.
const MAX_ALIGNMENT: usize = 16;

/// A state that holds addresses, and their offsets.
pub(super) fn find_addresses(survey: &Survey) -> Option<(&[u8], Vec<usize>)> {
    let addresses = Addresses::default();
    survey.states().find_map(|state| {
        let words = addresses.offsets(state).into_iter();
        let offsets: Vec<_> = words.flat_map(|offset| offset..offset + size_of::<u64>()).collect();
        (!offsets.is_empty()).then_some((state, offsets))
    })
}

/// Two states that differ only in padding, and its offsets.
///
/// Repeating a call does not always show padding. If the callback itself has just used the stack,
/// it leaves the same leftovers there each time. But the leftovers vary with the path to a state.
/// So this looks for states that every callback treats alike, and that differ only in bytes just
/// before an aligned field.
pub(super) fn find_padding(survey: &Survey) -> Option<([&[u8]; 2], Vec<usize>)> {
    let mut behaviours = BTreeMap::<usize, Vec<&Answer>>::new();
    // A representative passes padding on, so it would tell such states apart.
    let answers = survey.answers.iter().filter(|each| each.1 != Callback::Representative);
    for (place, callback, answer) in answers.filter(|each| each.0 > 0) {
        // The default description shows every byte, so it would tell any two states apart.
        if *callback != Callback::Describe || answer[0].text != hexadecimal(&survey.states[*place])
        {
            behaviours.entry(*place).or_default().push(answer);
        }
    }
    // All dead ends behave alike, whatever their bytes mean.
    let moving = || behaviours.iter().filter(|(_, answers)| !answers[0].is_empty());
    let (mut first_alike, mut pairs) = (BTreeMap::new(), Vec::new());
    for (&place, answers) in moving() {
        let state = &*survey.states[place];
        let first = *first_alike.entry((state.len(), answers)).or_insert(state);
        let offsets = differing_offsets(first, state);
        if !offsets.is_empty() && runs(&offsets).all(fills_a_gap) {
            pairs.push(([first, state], offsets));
        }
    }
    let offsets: BTreeSet<_> = pairs.iter().flat_map(|pair| pair.1.clone()).collect();
    let mut by_other_bytes = BTreeMap::new();
    let never_matter = behaviours.iter().all(|(&place, answers)| {
        let bytes = survey.states[place].iter().enumerate();
        let others: Vec<_> = bytes.filter(|(at, _)| !offsets.contains(at)).collect();
        *by_other_bytes.entry(others).or_insert(answers) == answers
    });
    (pairs.len() >= ENOUGH_PAIRS && never_matter).then(|| (pairs[0].0, Vec::from_iter(offsets)))
}

/// Whether a compiler could have put these bytes before a field, to align it.
fn fills_a_gap(run: &[usize]) -> bool {
    let end = run[0] + run.len();
    run.len() < (1 << end.trailing_zeros()).min(MAX_ALIGNMENT)
}
