//! Runs a scenario once, and keeps what it learns from run to run.

use std::sync::Arc;

use pyo3::prelude::*;
use tiebreak::CallbackResult;
use tiebreak::internal::Allowance;

use super::baton::{Gate, Knowledge, Run, State, Status};
use super::control::Control;
use super::execution::Execution;
use super::policy::{Policy, Schedule};
use super::record::{Ending, Recorder};
use super::site::Origin;
use crate::errors::in_callback;

const MAX_KNOWN: usize = 5000;

/// A run that is over.
pub struct Finished {
    pub execution: Execution,
    pub ending: Ending,
    pub recorder: Recorder,
}

pub struct Runner {
    pub runtime: Py<PyAny>,
    pub knowledge: Knowledge,
    pub points: Arc<Vec<bool>>,
    pub max_preemptions: Option<u64>,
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
        Self { runtime, knowledge, points, max_preemptions, runs, steps, depth }
    }

    pub fn add_points(&mut self, sites: impl IntoIterator<Item = u32>) {
        for site in sites {
            let points = Arc::make_mut(&mut self.points);
            points.resize(points.len().max(site as usize + 1), false);
            points[site as usize] = true;
        }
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
        let spare =
            fresh(following(Schedule::default()), Knowledge::default(), Recorder::default());
        let mut state = std::mem::replace(
            &mut *run.state.lock(),
            State { ending: Some(Ending::Abandoned), ..spare },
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
        Ok(Finished { execution, recorder, ending: ending.unwrap_or(Ending::Abandoned) })
    }
}
