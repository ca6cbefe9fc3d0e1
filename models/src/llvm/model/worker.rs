//! Answers the engine's callbacks for a C program.

use tiebreak::internal::{Offer, Request};
use tiebreak::{
    Annotation, Arrival, CallbackResult, Reason, Step, StepKind, Successors, ThreadStatus, Threads,
    Worker,
};

use super::control_flow::{ASSERTION, Locations};
use super::estimate::Estimator;
use super::knowledge::ThreadSet;
use super::leaf::Summary;
use super::learner::Learner;
use super::lookahead::{Lookahead, MAX_STATES, Outlook};
use super::propositions::Propositions;
use super::races::Conflict;
use super::schedule::{Runner, Schedule};
use super::shortcut::Shortcuts;
use super::stubborn::Chooser;
use super::symmetry::{Twins, has_new_copies};
use crate::llvm::code::NOWHERE;
use crate::llvm::machine::{AccessKind, Ending, Failure, Outcome, thread_at};
use crate::llvm::show::{self, View};
use crate::llvm::state::{ID_LEN, Key, Part, State};

pub(super) const DEADLOCK: &str = "deadlock";
pub(super) const DATA_RACE: &str = "data race";
pub(super) const RUNTIME_ERROR: &str = "runtime error";

/// The order in which they are declared.
pub(super) const PROPERTIES: [&str; 4] = [ASSERTION, DEADLOCK, DATA_RACE, RUNTIME_ERROR];

pub(super) struct ProgramWorker<'m> {
    pub schedule: Schedule<'m>,
    pub locations: &'m Locations,
    pub estimator: Estimator<'m>,
    pub propositions: Propositions<'m>,
    pub shortcuts: Shortcuts<'m>,
    pub chooser: Chooser,
    pub twins: Twins,
    pub lookahead: Lookahead<'m>,
    /// Whether it uses stubborn sets only until it sees threads that start alike.
    pub awaits_copies: bool,
    pub stops_at_deadlocks: bool,
    /// A run goes on after a race or a misuse, so they are failing steps only while they are checked.
    pub reports_races: bool,
    pub reports_misuse: bool,
    pub next: State<'m>,
    pub bytes: Vec<u8>,
}

fn step_of(runner: &Runner, place: u32) -> Step {
    Step::new(place).by_thread(runner.number)
}

/// The bit of an action that marks a spurious step.
const SPURIOUS: u32 = 1 << 31;

fn step_to(runner: &Runner, outcome: &Outcome) -> Step {
    let is_spurious = outcome.is_spurious || outcome.fails_spuriously;
    step_of(runner, outcome.place | if is_spurious { SPURIOUS } else { 0 })
}

fn property_of(failure: Failure) -> &'static str {
    if failure == Failure::Assertion { ASSERTION } else { RUNTIME_ERROR }
}

impl<'m> Schedule<'m> {
    fn view(&self) -> View<'_, 'm> {
        View::new(self.program, &self.state)
    }

    /// The first data race. A conflict with a `free` is left to become a use after it.
    fn race(&self) -> Option<(&Runner<'m>, Conflict)> {
        let mut races = self.runners.iter().filter_map(|runner| Some((runner, runner.conflict?)));
        races.find(|(_, conflict)| conflict.rivals_access.kind != AccessKind::Free)
    }

    #[cold]
    fn note_gap(&self, outcome: &Outcome, out: &mut Successors) {
        let at = || show::call_position(self.program, outcome);
        if let Ending::Limited(what) = outcome.ending {
            out.rule_out_proof(Reason::ProgramLimit, || format!("a run needs {what}{}", at()));
        } else if let Some(place) = outcome.uses_layout_at {
            out.rule_out_proof(Reason::SampledInputs, || {
                let at = show::position(self.program, place);
                format!("a run depends on an address{at}, and only one layout of memory was tried")
            });
        } else if let Some(place) = outcome.sampled_at {
            out.rule_out_proof(Reason::SampledInputs, || {
                format!(
                    "only some values of an input were tried{}",
                    show::position(self.program, place)
                )
            });
        } else {
            out.rule_out_proof(Reason::WeakMemory, || {
                format!("an atomic access has a weaker order{}", at())
            });
        }
    }
}

impl ProgramWorker<'_> {
    /// What the planned state's threads are at, and for those that wait, what for.
    fn describe_threads(&self) -> Vec<String> {
        let (schedule, view) = (&self.schedule, self.schedule.view());
        let own = |(number, _, thread)| {
            let runner = schedule.runners.iter().find(|it| it.number == number);
            let doing = match runner.and_then(|runner| schedule.wait_of(runner)) {
                Some(wait) => view.wait(wait.outcome, wait.object, wait.holder),
                None => show::whereabouts(schedule.program, thread),
            };
            format!("{}={doing}", show::thread_name(number))
        };
        schedule.state.threads().map(own).collect()
    }
}

impl Worker for ProgramWorker<'_> {
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        // A replay starts here, and must not be stopped by the end of the search before it.
        self.schedule.allowance.follow(out);
        let main = self
            .schedule
            .table
            .intern(0, Part::Thread(thread_at(self.schedule.program, self.schedule.program.start)));
        out.push(Step::default(), &main.id.to_le_bytes()[..ID_LEN]);
        Ok(())
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.schedule.allowance.follow(out);
        self.schedule.plan(state)?;
        if self.stops_at_deadlocks && self.schedule.is_deadlocked() {
            return Ok(());
        }
        if self.stops_at_deadlocks
            && !self.lookahead.has_given_up
            && self.schedule.may_hide_deadlock()
        {
            match self.lookahead.judge(state, &mut self.schedule)? {
                Outlook::AllMove => {}
                Outlook::Deadlocked => return Ok(()),
                Outlook::Unknown => {
                    self.lookahead.has_given_up = true;
                    out.rule_out_proof(Reason::ProgramLimit, || format!("a thread waits through more than {MAX_STATES} states of the others, and may do so for ever"));
                }
            }
        }
        let learner = self.schedule.learner.as_ref().filter(|learner| learner.uses_symmetry);
        let (uses_symmetry, spared) = (
            learner.is_some(),
            learner
                .map_or(ThreadSet::default(), |learner| self.twins.find(&self.schedule, learner)),
        );
        let Self { schedule, next, bytes, .. } = self;
        let is_plain = !out.wants_labels() && schedule.state.tombstones().is_empty();
        for runner in schedule.runners.iter().filter(|runner| !spared.contains(runner.number)) {
            match schedule.leaf(runner).summary {
                Summary::Blocked { .. } => continue,
                Summary::Replaces(place, len, ref writes)
                    if is_plain
                        && schedule
                            .state
                            .replace(state, &writes[..len.into()], &schedule.patcher, bytes)
                            .is_some() =>
                {
                    out.push(step_of(runner, place), bytes);
                    continue;
                }
                _ => {}
            }
            for outcome in &schedule.turn(runner).outcomes {
                if schedule.has_gap(outcome) {
                    schedule.note_gap(outcome, out);
                }
                let step = step_to(runner, outcome);
                match &outcome.ending {
                    Ending::Reached(changes) => {
                        next.become_next(&schedule.state, changes, &schedule.patcher);
                        next.to_bytes(bytes);
                        out.push(step, bytes)
                    }
                    Ending::Failed(Failure::Misuse, _) if !self.reports_misuse => continue,
                    Ending::Failed(failure, _) => out.fail(step, property_of(*failure)),
                    // A trace to the deadlock must replay, and that asks for its last state's steps.
                    Ending::Unsupported(what) if schedule.is_deadlocked() => {
                        out.rule_out_proof(Reason::ProgramLimit, || {
                            show::refusal(schedule.program, outcome, what)
                        });
                        out.discard(step);
                        continue;
                    }
                    Ending::Unsupported(what) => {
                        return Err(show::refusal(schedule.program, outcome, what).into());
                    }
                    Ending::Discarded | Ending::Limited(_) => {
                        out.discard(step);
                        continue;
                    }
                    Ending::Blocked { .. } => continue,
                };
                if out.wants_labels() {
                    out.label(show::label(schedule.program, outcome));
                }
            }
        }
        if let Some((runner, conflict)) = self.reports_races.then(|| schedule.race()).flatten() {
            out.fail(step_of(runner, conflict.access.place), DATA_RACE);
            out.label(show::line(schedule.program, conflict.access.place));
        }
        // Once it is alone, the order in which the others have ended no longer shows.
        let is_alone = schedule.runners.len() == 1;
        if let Some(shortcut) = self.shortcuts.from(state, schedule)? {
            out.push(shortcut.step(), &shortcut.end);
            out.label(show::line(schedule.program, shortcut.place));
        }
        if uses_symmetry && !is_alone { self.twins.test_joins(schedule) } else { Ok(()) }
    }

    /// Copies of a thread conflict with each other, so it uses symmetry if there are any. Footprints go by
    /// the threads' numbers, and would be wrong if it used both.
    fn prepare_reductions(&mut self, request: &Request) -> Offer {
        let Request { symmetry, partial_order, keeps_distances, learning, .. } = request;
        if let Some(mut learner) = learning.as_ref().and_then(Learner::new) {
            let known = learner.known();
            let (may_be_symmetric, has_copies) =
                (*symmetry && !known.is_asymmetric, known.has_copies);
            drop(known);
            let is_stubborn = *partial_order && !learner.learning.has_given_up_partial_order();
            learner.uses_symmetry = may_be_symmetric && (has_copies || !is_stubborn);
            self.awaits_copies = may_be_symmetric && !learner.uses_symmetry;
            self.schedule.learner =
                Some(learner).filter(|learner| learner.uses_symmetry || is_stubborn);
        }
        let learns = !keeps_distances;
        Offer { stubborn_sets: *partial_order && learns, learns, ..Offer::default() }
    }

    fn stubborn_set(
        &mut self,
        _: &[u8],
        steps: &[Step],
        chosen: &mut [bool],
    ) -> CallbackResult<u64> {
        let is_usable = |learner: &&Learner| {
            !learner.uses_symmetry && steps.iter().any(|step| step.thread() != steps[0].thread())
        };
        let Some(learner) = self.schedule.learner.as_ref().filter(is_usable) else { return Ok(0) };
        if self.awaits_copies && has_new_copies(&self.schedule) {
            learner.revise(|knowledge| !std::mem::replace(&mut knowledge.has_copies, true));
            learner.learning.abandon_round();
        }
        Ok(self.chooser.choose(&mut self.schedule, steps, chosen))
    }

    fn estimate(&mut self, _: usize, state: &[u8], _: Arrival<'_>) -> CallbackResult<f64> {
        self.schedule.load(state).map(|()| self.estimator.estimate(&self.schedule.state))
    }

    /// Only deadlock has a predicate.
    fn holds(&mut self, _: usize, state: &[u8]) -> CallbackResult<bool> {
        Ok(!self.is_deadlocked(state)?)
    }

    fn proposition(&mut self, proposition: usize, state: &[u8]) -> CallbackResult<bool> {
        self.schedule.load(state)?;
        self.propositions.holds(proposition, &mut self.schedule)
    }

    fn kind_of(&mut self, step: Step) -> StepKind {
        if step.action() & SPURIOUS == 0 { StepKind::Plain } else { StepKind::Spurious }
    }

    fn is_deadlocked(&mut self, state: &[u8]) -> CallbackResult<bool> {
        self.schedule.plan(state)?;
        Ok(self.schedule.is_deadlocked()
            || self.schedule.may_hide_deadlock()
                && self.lookahead.judge(state, &mut self.schedule)? == Outlook::Deadlocked)
    }

    fn aim_at(&mut self, properties: &[usize]) {
        // A replay aims at nothing, and must be offered every failing step.
        let is_checked = |name| {
            properties.is_empty()
                || properties.iter().any(|&index| PROPERTIES.get(index) == Some(&name))
        };
        (self.reports_races, self.reports_misuse) =
            (is_checked(DATA_RACE), is_checked(RUNTIME_ERROR));
        self.stops_at_deadlocks = !properties.is_empty() && is_checked(DEADLOCK);
        self.estimator.seeks_assertions = is_checked(ASSERTION);
    }

    fn threads(&mut self, state: &[u8], out: &mut Threads) -> CallbackResult {
        let (schedule, mut next) = (&mut self.schedule, 0);
        schedule.runners.clear();
        if out.wants_blocking() { schedule.plan(state) } else { schedule.load(state) }?;
        let mut runners = schedule.runners.iter().peekable();
        for (number, _, thread) in schedule.state.threads() {
            // A number that is free again was that of a thread which has been joined.
            (std::mem::replace(&mut next, number + 1)..number)
                .for_each(|_| _ = out.push(ThreadStatus::Finished, 0, []));
            let status =
                match runners.next_if(|it| it.number == number).and_then(|it| schedule.wait_of(it))
                {
                    _ if thread.result.is_some() => ThreadStatus::Finished,
                    Some(_) => ThreadStatus::Blocked,
                    None => ThreadStatus::Enabled,
                };
            match out.wants_locations() {
                true => {
                    let (location, stack) = self.locations.of_thread(thread);
                    out.push(status, location, stack)
                }
                false => out.push(status, 0, []),
            };
        }
        Ok(())
    }

    /// An action is a line, and the first place is none.
    fn mark_actions(&mut self, state: &[u8], steps: &[Step], taken: &mut [bool]) -> CallbackResult {
        self.schedule.plan(state)?;
        let is_taken =
            |(runner, outcome): &(&Runner, &Outcome)| steps.contains(&step_to(runner, outcome));
        let places =
            self.schedule.outcomes().filter(is_taken).flat_map(|(_, outcome)| &outcome.visited);
        places
            .filter(|&&place| place != NOWHERE)
            .for_each(|&place| taken[place as usize - 1] = true);
        Ok(())
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        self.schedule.plan(state)?;
        let variables = self
            .schedule
            .view()
            .variables()
            .into_iter()
            .map(|(name, value)| format!("{name}={value}"));
        let exited = self.schedule.state.threads().next().is_none().then(|| "main=exited".into());
        text.push_str(
            &Vec::from_iter(self.describe_threads().into_iter().chain(exited).chain(variables))
                .join(", "),
        );
        Ok(())
    }

    fn annotate(
        &mut self,
        before: &[u8],
        step: Step,
        arrival: Result<&[u8], &str>,
    ) -> CallbackResult<Option<Annotation>> {
        self.schedule.plan(before)?;
        let Self { schedule, next, bytes, .. } = self;
        let view = View::new(schedule.program, &schedule.state);
        if let (Err(DATA_RACE), Some((_, conflict))) = (arrival, schedule.race()) {
            let race = view.race(
                &conflict.access,
                schedule.runners[conflict.rival].number,
                &conflict.rivals_access,
            );
            return Ok(Some(Annotation::new(
                show::source(schedule.program, conflict.access.place),
                race,
            )));
        }
        for (runner, outcome) in
            schedule.outcomes().filter(|(runner, it)| step_to(runner, it) == step)
        {
            let region = &schedule.turn(runner).region;
            let changes = match (&outcome.ending, arrival) {
                (Ending::Reached(changes), Ok(after)) => {
                    next.become_next(&schedule.state, changes, &schedule.patcher);
                    next.to_bytes(bytes);
                    (bytes == after)
                        .then(|| view.effects(region, outcome, &View::new(schedule.program, next)))
                }
                (Ending::Failed(failure, why), Err(property))
                    if property == property_of(*failure) =>
                {
                    Some(view.failure(region, outcome, why))
                }
                _ => None,
            };
            if let Some(changes) = changes {
                return Ok(Some(Annotation::new(
                    show::source(schedule.program, outcome.place),
                    changes,
                )));
            }
        }
        let first = schedule.state.clone();
        let shortcut = self.shortcuts.from(before, schedule)?;
        let Some(shortcut) = shortcut.filter(|it| it.step() == step) else { return Ok(None) };
        schedule.load(&shortcut.end)?;
        let changes =
            View::new(schedule.program, &first).changes(&schedule.view(), &shortcut.printed);
        Ok(Some(Annotation::new(show::source(schedule.program, shortcut.place), changes)))
    }

    fn save_tables(&mut self) -> CallbackResult<Vec<u8>> {
        let parts = self.schedule.table.all().into_iter().map(|it| (it.id, it.key, &it.part));
        Ok(postcard::to_allocvec(&Vec::from_iter(parts)).map_err(|error| error.to_string())?)
    }

    fn load_tables(&mut self, saved: &[u8]) -> CallbackResult {
        let mut parts: Vec<(u64, Key, Part)> =
            postcard::from_bytes(saved).map_err(|error| error.to_string())?;
        parts.sort_by_key(|part| part.0);
        let keeps_id = |(id, key, part)| self.schedule.table.intern(key, part).id == id;
        Ok(parts
            .into_iter()
            .all(keeps_id)
            .then_some(())
            .ok_or("two of its values have one hash: load the program anew")?)
    }
}
