//! Lets one thread of a scenario run at a time.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use pyo3::create_exception;
use pyo3::exceptions::{PyBaseException, PyRecursionError};
use pyo3::prelude::*;

use super::execution::Execution;
use super::history::Access;
use super::loops::{Before, Staleness, Turn};
use super::objects::{Nature, Objects};
use super::record::{Ending, Recorder};
use super::threads::{Operation, Waiting};

create_exception!(
    tiebreak._native,
    RunOver,
    PyBaseException,
    "Unwinds the threads of a run that is over."
);

#[derive(Default)]
pub struct Gate(Mutex<bool>, Condvar);

impl Gate {
    pub fn open(&self) {
        *self.0.lock() = true;
        self.1.notify_one();
    }

    pub fn wait(&self) {
        let mut is_open = self.0.lock();
        self.1.wait_while(&mut is_open, |is_open| !*is_open);
        *is_open = false;
    }

    /// Says whether it opened in time.
    pub fn pass(&self, patience: Duration) -> bool {
        let mut is_open = self.0.lock();
        self.1.wait_while_for(&mut is_open, |is_open| !*is_open, patience);
        std::mem::take(&mut is_open)
    }
}

/// What tells a call from others, its effect, and its model.
type Callee = (Py<PyAny>, u8, Option<Py<PyAny>>);

/// What is known of types and functions, from one run to the next. Each entry keeps its object
/// alive.
#[derive(Default)]
pub struct Knowledge {
    pub natures: HashMap<usize, (Py<PyAny>, Nature)>,
    /// By the address of a function's code, or of whatever else tells what a call does.
    pub callees: HashMap<(usize, usize), Callee>,
    /// The hashes of the attributes that have been assigned on a class.
    pub class_attributes: Vec<u64>,
    /// The sites after which an object with a weak reference has been freed.
    pub freeing_sites: Vec<u32>,
    /// How often those have grown. Earlier runs have then missed some conflicts.
    pub discoveries: u64,
    /// Whether any run has read the clock. Only then are operands searched for times.
    pub reads_clock: bool,
    /// Likewise for the names that `uuid4` and `tempfile` draw.
    pub draws_names: bool,
    /// The sites that some run has passed, and how many those are.
    pub covered: Vec<bool>,
    pub new_sites: u64,
}

#[derive(Default)]
pub struct Seat {
    pub gate: Arc<Gate>,
    /// The number of its worker in the pool.
    pub worker: usize,
    /// The site of its last hook.
    pub site: u32,
    pub turns: Vec<Turn>,
    /// How often a loop of its has been cut short, since the run ended.
    pub stops: u32,
    /// Whether it goes on although the run has ended, until it waits or comes to a user's loop.
    pub is_finishing: bool,
    /// The calls of C code that may be under way, by the frames that made them. Such code goes on
    /// touching its operands after each callback.
    pub calls: Vec<(usize, Vec<Access>)>,
}

/// What other threads may ask of a run without its lock.
#[derive(Default)]
pub struct Status {
    pub hooks: AtomicU64,
    pub current: AtomicU32,
    pub is_over: AtomicBool,
    pub should_stop: AtomicBool,
    /// Whether even a library is to be stopped at once.
    pub must_stop: AtomicBool,
    pub frees_promptly: AtomicBool,
}

const MAX_OVERDUE_HOOKS: u32 = 500_000;

pub struct State {
    pub execution: Execution,
    pub objects: Objects,
    pub knowledge: Knowledge,
    pub staleness: Staleness,
    pub recorder: Recorder,
    pub seats: Vec<Seat>,
    /// Once it has one, the threads unwind, one after another.
    pub ending: Option<Ending>,
    /// Whether the last hook was outside the user's code, or about to leave it.
    pub is_in_library: bool,
    pub overdue_hooks: u32,
    pub max_steps: usize,
    pub status: Arc<Status>,
}

pub struct Run {
    /// Only the thread with the baton locks it while a run is under way, and never across user
    /// code.
    pub state: Mutex<State>,
    /// `tiebreak._models.scenario.reports.ReportingRuntime`.
    pub runtime: Py<PyAny>,
    /// Opens when the last thread has left.
    pub done: Gate,
    pub status: Arc<Status>,
}

thread_local! {
    /// The run that controls this thread. A hook takes it out, so that what it calls is not
    /// controlled.
    pub static CURRENT: Cell<Option<Arc<Run>>> = const { Cell::new(None) };
}

/// Gives `None` on a thread that is not controlled.
#[inline]
pub fn controlled<T>(work: impl FnOnce(&Run) -> PyResult<T>) -> PyResult<Option<T>> {
    let Some(run) = CURRENT.take() else { return Ok(None) };
    // The scenario must neither catch a failure of Tiebreak's nor be blamed for it.
    let answer = work(&run).map_err(|error| {
        Python::attach(|py| {
            if error.is_instance_of::<RunOver>(py) || error.is_instance_of::<PyRecursionError>(py) {
                return error;
            }
            run.runtime
                .call_method1(py, "stop", (error.into_value(py),))
                .err()
                .unwrap_or_else(|| RunOver::new_err(()))
        })
    });
    CURRENT.set(Some(run));
    answer.map(Some)
}

pub type Locked<'r> = MutexGuard<'r, State>;

impl State {
    pub fn seat(&mut self) -> &mut Seat {
        &mut self.seats[self.execution.current as usize]
    }

    pub fn end(&mut self, ending: Ending) -> PyErr {
        if self.ending.is_none() {
            self.execution.stop_watching();
            self.ending = Some(ending);
            self.status.is_over.store(true, Relaxed);
        }
        RunOver::new_err(())
    }

    /// Starts the next step, or ends the run if no thread can move.
    pub fn decide(&mut self) -> Option<u32> {
        self.recorder.arrive(&mut self.execution);
        let is_long = self.execution.steps.len() > self.max_steps;
        let next = (!is_long).then(|| self.execution.decide()).flatten();
        if next.is_none() {
            let Execution { threads, .. } = &self.execution;
            self.end(match threads.iter().position(|own| own.spin.is_some() && !own.is_daemon) {
                _ if is_long => Ending::Abandoned,
                _ if self.execution.has_only_daemons() => Ending::Passed,
                spinner => Ending::Stuck(spinner.map(|at| at as u32)),
            });
        }
        next
    }
}

impl Run {
    /// Lets the policy choose who goes on, and returns when it is this thread.
    pub fn switch(&self, py: Python<'_>, state: &mut Locked, pending: Operation) -> PyResult<()> {
        let me = state.execution.current;
        state.execution.me().pending = pending;
        let Some(next) = state.decide() else { return Err(RunOver::new_err(())) };
        if next != me {
            let [own, other] = [me, next].map(|at| state.seats[at as usize].gate.clone());
            // The GIL is free before the other thread wakes, so that it need not wait a second
            // time.
            MutexGuard::unlocked(state, || {
                py.detach(|| {
                    other.open();
                    own.wait();
                });
            });
        }
        if state.ending.is_some() { Err(RunOver::new_err(())) } else { Ok(()) }
    }

    /// As `switch`, but says whether the run is still under way. A thread that is stopped where it
    /// could go on may be about to clean up, as by undoing a patch, so it may finish that.
    pub fn pause(&self, py: Python<'_>, state: &mut Locked, pending: Operation) -> PyResult<bool> {
        let Err(over) = self.switch(py, state, pending) else { return Ok(true) };
        let pending = state.execution.me().pending.clone();
        if state.ending == Some(Ending::Abandoned) || state.execution.is_blocked(&pending) {
            return Err(over);
        }
        state.seat().is_finishing = true;
        Ok(false)
    }

    /// Passes the baton on for good, when the current thread has ended.
    pub fn leave(&self, mut state: Locked) {
        state.execution.me().has_ended = true;
        let next = if state.ending.is_none() { state.decide() } else { None };
        let next = next.or_else(|| {
            let unwinding = state.execution.threads.iter().rposition(|own| !own.has_ended)? as u32;
            state.execution.current = unwinding;
            Some(unwinding)
        });
        let gate = next.map(|at| state.seats[at as usize].gate.clone());
        drop(state);
        gate.as_deref().unwrap_or(&self.done).open();
    }

    /// Whether the thread must stop before an operation.
    pub fn must_switch(&self, state: &mut State, operation: &Operation) -> bool {
        let is_blocked =
            operation.waiting != Waiting::Tries && state.execution.is_blocked(operation);
        state.recorder.count(state.execution.current, operation.site);
        if is_blocked {
            state.execution.learn(operation.site);
        }
        is_blocked || state.execution.is_point(operation.site) && !operation.accesses.is_empty()
    }

    /// Carries out an operation. `name` is that of the attribute or global, if it writes one.
    pub fn perform(
        &self,
        py: Python<'_>,
        state: &mut State,
        operation: &mut Operation,
        name: Option<&Py<PyAny>>,
    ) -> PyResult<bool> {
        let succeeds = state.execution.perform(operation);
        let State { seats, execution, objects, .. } = state;
        for turn in seats[execution.current as usize].turns.iter_mut().filter(|own| own.is_watched)
        {
            for &access in &operation.accesses {
                if turn.note(access) {
                    let before = self.before(py, access, name, (execution, objects))?;
                    turn.is_watched &= before.is_some();
                    turn.written.extend(before.map(|before| (access, before)));
                }
            }
        }
        Ok(succeeds)
    }

    /// `None` if there is no telling.
    pub fn before(
        &self,
        py: Python<'_>,
        access: Access,
        name: Option<&Py<PyAny>>,
        (execution, objects): (&Execution, &mut Objects),
    ) -> PyResult<Option<Before>> {
        let Some(object) = objects.get(py, access.object) else { return Ok(None) };
        let contents =
            self.runtime.call_method1(py, pyo3::intern!(py, "contents"), (object, name))?;
        self.let_go(contents.bind(py), objects)?;
        Ok(match contents.extract::<bool>(py) {
            Ok(is_lock) => {
                is_lock.then(|| Before::Ready(execution.history.is_ready(access.object)))
            }
            Err(_) => Some(Before::Contents(name.map(|name| name.clone_ref(py)), contents)),
        })
    }

    /// Counts a hook, and ends the run if the search is to stop.
    #[inline]
    pub fn beat(&self, state: &mut State) -> PyResult<()> {
        let Status { hooks, current, should_stop, must_stop, .. } = &*self.status;
        hooks.store(hooks.load(Relaxed) + 1, Relaxed);
        current.store(state.execution.current, Relaxed);
        // A library that is cut short may leave the process half patched, so it gets a while to return.
        let is_due = should_stop.load(Relaxed) && state.ending.is_none();
        state.overdue_hooks += u32::from(is_due);
        let is_overdue = || state.overdue_hooks > MAX_OVERDUE_HOOKS || must_stop.load(Relaxed);
        match is_due && (!state.is_in_library || is_overdue()) {
            true => Err(state.end(Ending::Abandoned)),
            false => Ok(()),
        }
    }

    /// Frees the objects from number `first` on that only the run has held.
    pub fn sweep(&self, state: &mut Locked, first: u32) {
        loop {
            let dead = state.take_unheld(first);
            if dead.is_empty() {
                return;
            }
            MutexGuard::unlocked(state, || drop(dead));
        }
    }
}
