//! Runs a scenario once, and keeps what it learns from run to run.

use std::sync::Arc;

use pyo3::prelude::*;
use tiebreak::CallbackResult;
use tiebreak::internal::Allowance;

use super::baton::{Gate, Knowledge, Run, Seat, State, Status};
use super::control::Control;
use super::execution::Execution;
use super::policy::{Policy, Schedule};
use super::record::{Ending, Recorder};
use super::site::Origin;
use crate::errors::in_callback;

const MAX_KNOWN: usize = 5000;
const MAX_STEPS: usize = 2_000_000;

/// A run that is over.
pub struct Finished {
    pub execution: Execution,
    pub ending: Ending,
    pub recorder: Recorder,
    /// Whether its code could tell when objects die.
    pub sees_deaths: bool,
}

pub struct Runner {
    pub runtime: Py<PyAny>,
    pub knowledge: Knowledge,
    pub points: Arc<Vec<bool>>,
    pub max_preemptions: Option<u64>,
    /// A run that gets this far is given up.
    pub max_steps: usize,
    /// The work since these were last taken.
    pub runs: u64,
    pub steps: u64,
    pub depth: u64,
}

pub fn following(schedule: Schedule) -> Policy {
    Policy::Follow(schedule, 0)
}

impl Runner {
    pub fn new(runtime: Py<PyAny>) -> Self {
        let (knowledge, points, max_preemptions, runs, steps, depth) = Default::default();
        Self {
            runtime,
            knowledge,
            points,
            max_preemptions,
            max_steps: MAX_STEPS,
            runs,
            steps,
            depth,
        }
    }

    pub fn add_points(&mut self, sites: impl IntoIterator<Item = u32>) {
        for site in sites {
            let points = Arc::make_mut(&mut self.points);
            points.resize(points.len().max(site as usize + 1), false);
            points[site as usize] = true;
        }
    }

    /// Says whether a profiled run has found any function to instrument.
    pub fn instrument_discovered(&self) -> CallbackResult<bool> {
        in_callback(|py| self.runtime.call_method0(py, "instrument_discovered")?.is_truthy(py))
    }

    /// With `is_profiled`, Python also looks for functions that have run without hooks.
    pub fn run(
        &mut self,
        policy: Policy,
        (recorder, is_profiled): (Recorder, bool),
        allowance: &mut Allowance,
    ) -> CallbackResult<Finished> {
        // A scenario may define classes in each run.
        if self.knowledge.natures.len() + self.knowledge.callees.len() > MAX_KNOWN {
            Python::attach(|_| {
                (self.knowledge.natures, self.knowledge.callees) = Default::default()
            });
        }
        let status = Arc::<Status>::default();
        let fresh = |policy, knowledge, recorder| {
            let execution = Execution::new(policy, self.points.clone(), self.max_preemptions);
            let (objects, staleness, seats, ending) = Default::default();
            State {
                execution,
                objects,
                knowledge,
                staleness,
                recorder,
                seats,
                ending,
                is_in_library: false,
                overdue_hooks: 0,
                max_steps: self.max_steps,
                status: status.clone(),
            }
        };
        let is_shown = recorder.rows.is_some();
        let state = fresh(policy, std::mem::take(&mut self.knowledge), recorder).into();

        let runtime = Python::attach(|py| self.runtime.clone_ref(py));
        let run = Arc::new(Run { state, runtime, done: Gate::default(), status: status.clone() });
        let mut stopped = Ok(());
        let ran = in_callback(|py| {
            let waiting = self.runtime.call_method1(
                py,
                "run",
                (Control(run.clone()), is_profiled, is_shown),
            )?;
            let waiting = waiting.bind(py);
            // The generator yields while the run is under way, and ends the run if it is closed.
            let mut turns = waiting.try_iter()?;
            while stopped.is_ok() && turns.next().transpose()?.is_some() {
                stopped = py.detach(|| allowance.poll());
            }
            waiting.call_method0("close").map(drop)
        });
        // A thread that the run has gone on without may still come to a hook.
        let mut spare =
            fresh(following(Schedule::default()), Knowledge::default(), Recorder::default());
        spare.execution.spawn(true, 0);
        let mut state = std::mem::replace(
            &mut *run.state.lock(),
            State { ending: Some(Ending::Abandoned), seats: vec![Seat::default()], ..spare },
        );
        Python::attach(|_| {
            drop((std::mem::take(&mut state.objects), std::mem::take(&mut state.seats)))
        });
        let State { execution, knowledge, mut recorder, ending, .. } = state;
        // A schedule that fails only the second time has depended on the first.
        if matches!(ending, Some(Ending::Failed(_))) {
            recorder.pass(0, Origin::Synchronization, 1);
        }
        let steps = execution.steps.len() as u64;
        (self.knowledge, self.runs) = (knowledge, self.runs + 1);
        (self.steps, self.depth) = (self.steps + steps, self.depth.max(steps));
        ran?;
        stopped?;
        let (ending, sees_deaths) = (ending.unwrap_or(Ending::Abandoned), run.frees_promptly());
        Ok(Finished { execution, recorder, ending, sees_deaths })
    }
}
