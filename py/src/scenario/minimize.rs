//! Takes switches out of a failing schedule, for as long as it fails in the same way.

use tiebreak::CallbackResult;
use tiebreak::internal::Allowance;

use super::policy::Schedule;
use super::record::{Ending, Recorder};
use super::runner::{Finished, Runner, following};

/// Each run counts as at least this many steps, since starting its threads takes most of its time.
const LEAST_STEPS: u64 = 100;
const DEFAULT_STEPS: u64 = 100_000;

fn fails_alike(a: &Ending, b: &Ending) -> bool {
    match (a, b) {
        (Ending::Failed(a), Ending::Failed(b)) => {
            (&a.property, &a.source) == (&b.property, &b.source)
        }
        (Ending::Stuck(None), Ending::Stuck(None)) => true,
        (Ending::Stuck(Some(_)) | Ending::Stale(_), Ending::Stuck(Some(_)) | Ending::Stale(_)) => {
            true
        }
        _ => false,
    }
}

fn size(run: &Finished) -> (usize, usize, u32) {
    let Schedule { turns, options } = Schedule::of(&run.execution.steps);
    (turns.len(), run.execution.steps.len(), options.iter().map(|option| option.1).sum())
}

/// Simpler schedules, the boldest first.
fn simpler(schedule: &Schedule) -> impl Iterator<Item = Schedule> {
    let edited = move |edit: &dyn Fn(&mut Schedule)| {
        let mut other = schedule.clone();
        edit(&mut other);
        other
    };
    let (len, threads) =
        (schedule.turns.len(), schedule.turns.iter().map(|turn| turn.0 + 1).max().unwrap_or(0));
    let spans = move |count: usize| {
        let widths = std::iter::successors(Some(count.div_ceil(2)), |&width| {
            (width > 1).then_some(width / 2)
        });
        widths.flat_map(move |width| {
            (0..count).step_by(width.max(1)).map(move |at| at..count.min(at + width))
        })
    };
    let cut = (0..len.min(8)).map(move |kept| edited(&|own| own.turns.truncate(kept)));
    let without_threads = spans(threads as usize).map(move |span| {
        edited(&|own| own.turns.retain(|turn| turn.0 == 0 || !span.contains(&(turn.0 as usize))))
    });
    let without_turns =
        spans(len).map(move |span| edited(&|own| drop(own.turns.drain(span.clone()))));
    // Two turns of one thread become one, at the place of either.
    let joined = (0..2 * len).filter_map(move |index| {
        let (at, turns) = (index / 2, &schedule.turns);
        let next = (at + 1..len).find(|&other| turns[other].0 == turns[at].0)?;
        let (kept, lost) = if index % 2 == 0 { (at, next) } else { (next, at) };
        Some(edited(&|own| {
            own.turns[kept].1 += turns[lost].1;
            own.turns.remove(lost);
        }))
    });
    let first_options =
        (0..schedule.options.len()).map(move |at| edited(&|own| own.options[at].1 = 0));
    // A loop that polls may have made the same choice many times.
    let without_options = spans(schedule.options.len())
        .filter(|span| span.len() > 1)
        .map(move |span| edited(&|own| drop(own.options.drain(span.clone()))));
    cut.chain(without_threads)
        .chain(joined)
        .chain(without_turns)
        .chain(without_options)
        .chain(first_options)
        .filter(move |own| own != schedule)
}

/// If the search is stopped meanwhile, it gives the best so far.
pub fn minimize(
    runner: &mut Runner,
    mut best: Finished,
    budget: Option<u64>,
    allowance: &mut Allowance,
) -> CallbackResult<Finished> {
    let mut left = budget.unwrap_or(DEFAULT_STEPS);
    'improving: loop {
        for other in simpler(&Schedule::of(&best.execution.steps)) {
            if left == 0 || allowance.poll().is_err() {
                break;
            }
            // Another schedule may loop for far longer before it is seen never to end.
            let usual =
                std::mem::replace(&mut runner.max_steps, 2 * best.execution.steps.len() + 5000);
            let run = runner.run(following(other), (Recorder::default(), false), allowance);
            runner.max_steps = usual;
            let run = match run {
                Err(_) if allowance.poll().is_err() => break,
                run => run?,
            };
            left = left.saturating_sub(LEAST_STEPS.max(run.execution.steps.len() as u64));
            if fails_alike(&run.ending, &best.ending) && size(&run) < size(&best) {
                best = run;
                continue 'improving;
            }
        }
        return Ok(best);
    }
}
