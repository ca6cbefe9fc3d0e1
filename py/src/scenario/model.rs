//! A scenario as a stateless model. Its states are the rows of the one run that it shows.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::prelude::*;
use tiebreak::internal::{Allowance, Progress, RunRequest, Runs};
use tiebreak::{
    Annotation, CallbackResult, Declaration, Property, PropertyKind, Step, Successors, Trace,
    Worker,
};

use super::minimize::minimize;
use super::policy::Schedule;
use super::record::{Ending, Failure, Recorder, Row};
use super::runner::{Finished, Runner, following};
use super::search::{Search, Verdict};
use crate::errors::in_callback;
use crate::model::Model;

const PROPERTIES: [&str; 4] = ["assertion", "runtime error", "deadlock", "terminates"];
const DEADLOCK: usize = 2;
const TERMINATES: usize = 3;

/// A row has the first and the last of its notes.
const MAX_NOTES: usize = 4;

fn property_of(ending: &Ending) -> Option<usize> {
    match ending {
        Ending::Failed(failure) => PROPERTIES.iter().position(|name| *name == failure.property),
        Ending::Stuck(None) => Some(DEADLOCK),
        Ending::Stuck(Some(_)) | Ending::Stale(_) => Some(TERMINATES),
        Ending::Passed | Ending::Abandoned => None,
    }
}

/// A run, in the words of its trace.
struct Shown {
    rows: Vec<Row>,
    /// One for each row. Together they say how to run it again.
    descriptions: Vec<String>,
    failure: Option<Failure>,
    is_deadlocked: bool,
    threads: Vec<String>,
}

struct Scenario {
    declaration: Declaration,
    runtime: Py<PyAny>,
    shown: Mutex<Option<Arc<Shown>>>,
}

impl tiebreak::Model for Scenario {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        let runner = Runner::new(Python::attach(|py| self.runtime.clone_ref(py)));
        Ok(Box::new(ScenarioWorker { model: self, runner, search: None, checked: Vec::new() }))
    }

    fn enter(&self, work: &mut dyn FnMut()) {
        Python::attach(|_| work());
    }
}

struct ScenarioWorker<'m> {
    model: &'m Scenario,
    runner: Runner,
    search: Option<Search>,
    checked: Vec<usize>,
}

impl ScenarioWorker<'_> {
    fn shown(&self, state: &[u8]) -> CallbackResult<(Arc<Shown>, usize)> {
        let shown = self.model.shown.lock().clone().ok_or("a scenario has no states to search")?;
        Ok((shown, state.try_into().map_or(0, u32::from_le_bytes) as usize))
    }

    fn show(&mut self, Finished { recorder, ending, .. }: Finished) -> CallbackResult {
        let (rows, runtime) = (recorder.into_rows(), &self.model.runtime);
        let stops =
            Vec::from_iter(rows.iter().map(|row| (row.option, row.stop, row.passed.clone())));
        let shown = in_callback(|py| {
            let is_deadlocked = ending == Ending::Stuck(None);
            let failure = match ending {
                Ending::Failed(failure) => Some(failure),
                Ending::Stuck(Some(thread)) | Ending::Stale(thread) => {
                    let (source, label, cause) =
                        runtime.call_method1(py, "endless", (thread,))?.extract(py)?;
                    Some(Failure {
                        thread,
                        property: PROPERTIES[TERMINATES].into(),
                        source,
                        label,
                        cause,
                    })
                }
                _ => None,
            };
            let given = (stops, is_deadlocked, &self.runner.knowledge.freeing_sites);
            let descriptions = runtime.call_method1(py, "descriptions", given)?.extract(py)?;
            let threads = runtime.call_method0(py, "thread_names")?.extract(py)?;
            Ok(Shown { rows, descriptions, failure, is_deadlocked, threads })
        })?;
        *self.model.shown.lock() = Some(shown.into());
        Ok(())
    }
}

/// Runs a schedule to find where its threads affect each other, and then again with a row for each
/// place.
fn run_to_show(runner: &mut Runner, run: &Finished) -> CallbackResult<Finished> {
    let (schedule, unlimited) = (Schedule::of(&run.execution.steps), &mut Allowance::default());
    let options = schedule.options.clone();
    let plain = runner.run(following(schedule), (Recorder::showing(None), false), unlimited)?;
    if plain.execution.is_fair {
        return Ok(plain);
    }
    runner.add_points(plain.recorder.shared_sites());
    let recorder = Recorder::detailing(plain.recorder.into_rows());
    runner.run(following(Schedule { options, ..Schedule::default() }), (recorder, false), unlimited)
}

impl Worker for ScenarioWorker<'_> {
    fn aim_at(&mut self, properties: &[usize]) {
        self.checked = properties.into();
    }

    fn run(&mut self, request: &RunRequest, allowance: &mut Allowance) -> CallbackResult<Runs> {
        let (runner, checked) = (&mut self.runner, self.checked.clone());
        let search = match &mut self.search {
            Some(search) => search,
            none => {
                let is_checked = move |ending: &Ending| {
                    property_of(ending).is_some_and(|own| checked.contains(&own))
                };
                none.insert(Search::new(request, Box::new(is_checked))?)
            }
        };
        runner.max_preemptions = request.max_preemptions;
        let verdict = search.turn(runner, allowance)?;
        let [runs, steps, depth] =
            [&mut runner.runs, &mut runner.steps, &mut runner.depth].map(std::mem::take);
        let progress = match verdict {
            Verdict::Open => Progress::Unfinished,
            Verdict::Finished(gap) => Progress::Finished(gap),
            Verdict::Fails(run) => {
                let best = minimize(runner, *run, request.minimize_budget, allowance)?;
                let again = run_to_show(runner, &best)?;
                let property = property_of(&again.ending)
                    .filter(|&own| Some(own) == property_of(&best.ending));
                self.show(again)?;
                Progress::Found(
                    property.ok_or("a run failed, but not when its schedule was run again")?,
                )
            }
        };
        Ok(Runs { runs, steps, depth, progress })
    }

    fn expect(&mut self, trace: &Trace, allowance: &mut Allowance) -> CallbackResult {
        let (mut expected, mut schedule) = (VecDeque::new(), Schedule::default());
        for step in trace.steps().filter(|step| step.state.is_some()) {
            let description = step.state.map(|state| state.description);
            let parse = |py: Python<'_>| {
                self.model.runtime.call_method1(py, "parse", (description,))?.extract(py)
            };
            let (option, stop, passed, freeing): (_, _, _, Vec<u32>) = in_callback(parse)?;
            self.runner.knowledge.freeing_sites.extend(freeing);
            let thread = step.thread.unwrap_or(0);
            let (label, source) = (step.label.into(), step.source.unwrap_or_default().into());
            expected.push_back(Row {
                thread,
                option,
                source,
                label,
                notes: Vec::new(),
                stop,
                passed,
            });
            schedule.options.extend(option.map(|option| (thread, option)));
        }
        self.runner.add_points(
            expected
                .iter()
                .flat_map(|row| row.passed.iter().copied().chain(row.stop.map(|it| it.0))),
        );
        let mut follow = |runner: &mut Runner, is_profiled| {
            let recorder = Recorder::showing(Some(expected.clone()));
            runner.run(following(schedule.clone()), (recorder, is_profiled), allowance)
        };
        let strays =
            |run: &Finished| run.recorder.expected.as_ref().is_some_and(|own| own.len() > 1);
        // The search may have given hooks to functions that only C code calls.
        let mut run = follow(&mut self.runner, false)?;
        while strays(&run) {
            run = follow(&mut self.runner, true)?;
            if !self.runner.instrument_discovered()? {
                break;
            }
        }
        self.show(run)
    }

    fn thread_names(&mut self) -> Option<Vec<String>> {
        Some(self.shown(&[]).ok()?.0.threads.clone())
    }

    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        self.shown(&[])?;
        out.push(Step::default(), &0u32.to_le_bytes());
        Ok(())
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        let (shown, at) = self.shown(state)?;
        match (shown.rows.get(at), &shown.failure) {
            (Some(row), _) => {
                out.push(Step::default().by_thread(row.thread), &(at as u32 + 1).to_le_bytes());
                out.label(&row.label);
            }
            (None, Some(failure)) => {
                out.fail(Step::default().by_thread(failure.thread), &failure.property);
                out.label(&failure.label);
            }
            (None, None) => {}
        }
        Ok(())
    }

    fn holds(&mut self, _: usize, state: &[u8]) -> CallbackResult<bool> {
        Ok(!self.shown(state)?.0.is_deadlocked)
    }

    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        let (shown, at) = self.shown(state)?;
        text.push_str(
            at.checked_sub(1).map_or(&self.model.declaration.name, |row| &shown.descriptions[row]),
        );
        Ok(())
    }

    fn annotate(
        &mut self,
        before: &[u8],
        _: Step,
        _: Result<&[u8], &str>,
    ) -> CallbackResult<Option<Annotation>> {
        let (shown, at) = self.shown(before)?;
        let Some(Row { source, notes, .. }) = shown.rows.get(at) else {
            return Ok(shown.failure.as_ref().map(|own| Annotation::new(&own.source, &own.cause)));
        };
        let notes = match notes.len() {
            ..=MAX_NOTES => notes.join(", "),
            len => format!("{}, ..., {}", notes[..2].join(", "), notes[len - 2..].join(", ")),
        };
        Ok(Some(Annotation::new(source, notes)))
    }
}

#[pyfunction]
pub fn scenario_model(name: String, runtime: Py<PyAny>) -> Model {
    let mut declaration = Declaration::new(name);
    let kind = |at| if at == DEADLOCK { PropertyKind::Deadlock } else { PropertyKind::Failure };
    declaration.properties =
        (0..).zip(PROPERTIES).map(|(at, name)| Property::new(name, kind(at))).collect();
    (declaration.is_stateless, declaration.one_worker_by_default) = (true, true);
    declaration.single_worker = Some("a scenario runs in one process at a time".into());
    declaration.unshareable.clone_from(&declaration.single_worker);
    Model(Arc::new(Scenario { declaration, runtime, shown: Mutex::default() }))
}
