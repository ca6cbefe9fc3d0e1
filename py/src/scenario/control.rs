//! What the Python models of threads, locks and clocks ask of a run.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::baton::{CURRENT, Locked, Run, RunOver, Seat, controlled};
use super::history::Access;
use super::lifetimes::free_unheld;
use super::pool::Pool;
use super::reach::FILE_ACCESSES;
use super::record::{Ending, Failure};
use super::site::key_of;
use super::threads::{Operation, Waiting};

/// One run. Its static methods act for the calling thread, and give `None` if that is not
/// controlled.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Control(pub Arc<Run>);

/// Carries out an operation at the thread's last site. `note` says what it is, by whether it
/// succeeds.
fn operate(
    py: Python<'_>,
    run: &Run,
    state: &mut Locked,
    (accesses, waiting): (&[Access], Waiting),
    note: impl FnOnce(bool) -> String,
) -> PyResult<()> {
    run.beat(state)?;
    let site = state.seat().site;
    let accesses = accesses.iter().copied().chain(state.freeing_at(site)).collect();
    let mut operation = Operation { site, accesses, waiting };
    if state.ending.is_some() {
        let must_stop = state.execution.is_blocked(&operation)
            && std::mem::take(&mut state.seat().is_finishing);
        return if must_stop { Err(RunOver::new_err(())) } else { Ok(()) };
    }
    if run.must_switch(state, &operation) {
        if !run.pause(py, state, operation.clone())? {
            return Ok(());
        }
        let succeeds = !state.execution.is_blocked(&operation);
        run.show(py, state, |runtime| runtime.call_method1("here", (note(succeeds),)))?;
    }
    if state.recorder.rows.is_some() && waiting != Waiting::No {
        let by = (state.execution.current, 0);
        state.recorder.touch(operation.site, by, &operation.accesses, false);
    }
    run.perform(py, state, &mut operation, None).map(drop)
}

#[pymethods]
impl Control {
    /// Adds a thread on the idle worker with this number. It calls `body` once it gets the baton,
    /// which the first has at once.
    fn spawn(
        &self,
        pool: &Pool,
        number: usize,
        is_daemon: bool,
        role: &str,
        body: Py<PyAny>,
    ) -> PyResult<()> {
        let mut state = self.0.state.lock();
        let worker = pool.worker(number).ok_or_else(|| PyIndexError::new_err(()))?;
        *worker.job.lock() = Some((self.0.clone(), body));
        state.seats.push(Seat { gate: worker.gate.clone(), worker: number, ..Seat::default() });
        if state.execution.spawn(is_daemon, key_of(role)) == 0 {
            state.decide();
            worker.gate.open();
        }
        Ok(())
    }

    /// Takes control of the calling thread. Says whether the run is still under way.
    fn enter(&self, py: Python<'_>) -> PyResult<bool> {
        let state = &mut self.0.state.lock();
        CURRENT.set(Some(self.0.clone()));
        self.0.status.current.store(state.execution.current, Relaxed);
        let is_under_way = state.ending.is_none();
        if is_under_way {
            self.0
                .show(py, state, |_| Ok(("", "starts", py.None()).into_pyobject(py)?.into_any()))?;
        }
        Ok(is_under_way)
    }

    /// The baton passes on when the thread's body returns.
    fn leave(&self, number: usize) {
        CURRENT.set(None);
        let turns =
            self.0.state.lock().seats.get_mut(number).map(|own| std::mem::take(&mut own.turns));
        drop(turns);
    }

    /// Waits for the last thread to leave, and says whether it has.
    fn wait(&self, py: Python<'_>, seconds: f64) -> bool {
        let is_done = py.detach(|| self.0.done.pass(Duration::from_secs_f64(seconds)));
        // Ctrl-C may keep the caller from seeing the answer, and it then asks again.
        is_done.then(|| self.0.done.open()).is_some()
    }

    /// Ends the run at its next hook. Says whether it has begun.
    fn stop(&self, py: Python<'_>) -> bool {
        self.0.status.should_stop.store(true, Relaxed);
        py.detach(|| !self.0.state.lock().seats.is_empty())
    }

    /// After `stop`, gives a library no more time to return.
    fn insist(&self) {
        self.0.status.must_stop.store(true, Relaxed);
    }

    /// Unwinds the other threads, while the one with the baton is stuck in C. Says which that is.
    fn desert(&self, py: Python<'_>, pool: &Pool) -> u32 {
        let mut state = py.detach(|| Sent(self.0.state.lock())).0;
        let stuck = state.execution.current;
        state.end(Ending::Abandoned);
        pool.worker(state.seat().worker).inspect(|own| own.is_deserted.store(true, Relaxed));
        self.0.leave(state);
        stuck
    }

    #[getter]
    fn hooks(&self) -> u64 {
        self.0.status.hooks.load(Relaxed)
    }

    #[getter]
    fn is_over(&self) -> bool {
        self.0.status.is_over.load(Relaxed)
    }

    #[getter]
    fn current(&self) -> u32 {
        self.0.status.current.load(Relaxed)
    }

    /// Ends the run with a violation, unless it has ended. Says whether it did.
    fn fail(&self, property: String, source: String, label: String, cause: String) -> bool {
        let mut state = self.0.state.lock();
        let (thread, is_first) = (state.execution.current, state.ending.is_none());
        state.end(Ending::Failed(Failure { thread, property, source, label, cause }));
        is_first
    }

    /// Reads or writes a lock or the like, and says whether it was ready. `waiting` is 0 not to
    /// wait for that, 1 to wait, 2 to wait or time out, 3 to time out only if no other thread can
    /// move, and 4 to try. Once the run is over, no thread waits. `is_ready` is its state if the
    /// run has yet to see it.
    #[staticmethod]
    fn touch(
        object: &Bound<'_, PyAny>,
        writes: bool,
        waiting: usize,
        is_ready: bool,
        verb: &str,
    ) -> PyResult<Option<bool>> {
        free_unheld()?;
        controlled(|run| {
            let state = &mut run.state.lock();
            let number = state.objects.number(object);
            state.execution.history.set_ready_at_first(number, is_ready);
            let waiting = [
                Waiting::No,
                Waiting::Forever,
                Waiting::OrTimeout,
                Waiting::OrLastTimeout,
                Waiting::Tries,
            ][waiting % 5];
            let note = |succeeds| {
                if succeeds {
                    verb.into()
                } else {
                    if waiting == Waiting::Tries { "gives up" } else { "times out" }.into()
                }
            };
            operate(
                object.py(),
                run,
                state,
                (&[Access { object: number, key: None, writes }], waiting),
                note,
            )?;
            Ok(state.execution.history.is_ready(number))
        })
    }

    #[staticmethod]
    fn set_ready(object: &Bound<'_, PyAny>, is_ready: bool) -> PyResult<Option<()>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            let number = state.objects.number(object);
            state.execution.history.set_ready(number, is_ready);
            run.pass_freeing(object.py(), state)
        })
    }

    /// A step that conflicts with every other use of a file.
    #[staticmethod]
    fn use_files(py: Python<'_>) -> PyResult<Option<()>> {
        free_unheld()?;
        controlled(|run| {
            let accesses = (&FILE_ACCESSES[..], Waiting::No);
            operate(py, run, &mut run.state.lock(), accesses, |_| "lists a folder".into())
        })
    }

    /// Gives the calling thread's number.
    #[staticmethod]
    fn set_daemon(is_daemon: bool) -> PyResult<Option<u32>> {
        controlled(|run| {
            let execution = &mut run.state.lock().execution;
            execution.me().is_daemon = is_daemon;
            Ok(execution.current)
        })
    }

    /// Gives a run that has been long a fair schedule, and ends it once only daemons are left.
    /// A daemon gives it up if it `is_too_long`.
    #[staticmethod]
    fn hasten(is_too_long: bool) -> PyResult<Option<()>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            state.execution.is_fair = true;
            if state.ending.is_none() && state.execution.has_only_daemons() {
                state.execution.is_cut = true;
                return Err(state.end(Ending::Passed));
            } else if state.ending.is_none() && is_too_long && state.execution.me().is_daemon {
                return Err(state.end(Ending::Abandoned));
            }
            Ok(())
        })
    }

    /// Lets other threads go between a call that has started one and an object's death.
    #[staticmethod]
    fn pass_freeing(py: Python<'_>) -> PyResult<Option<()>> {
        controlled(|run| run.pass_freeing(py, &mut run.state.lock()))
    }

    /// The calling thread's number, and how many events of each thread happen before its next one,
    /// with that itself.
    #[staticmethod]
    fn known_events(reads_clock: bool) -> PyResult<Option<(u32, Vec<u32>)>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            state.knowledge.reads_clock |= reads_clock;
            state.seat().turns.iter_mut().for_each(|turn| turn.reads_clock |= reads_clock);
            let (me, count) = (state.execution.current, state.execution.threads.len() as u32);
            let own = state.execution.me();
            let known = |at| if at == me { own.events + 1 } else { own.clock.of(at) };
            Ok((me, (0..count).map(known).collect()))
        })
    }

    /// From now on, the runtime hears of the instructions that may look into a random name.
    #[staticmethod]
    fn watch_names() -> PyResult<Option<()>> {
        controlled(|run| {
            run.state.lock().knowledge.draws_names = true;
            Ok(())
        })
    }

    /// A loop that comes to a new value here is not stale. With no value, it is taken to be new.
    #[staticmethod]
    fn note_value(value: Option<u32>) -> PyResult<Option<()>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            let site = state.seat().site;
            match value {
                Some(value) => {
                    state.staleness.test(u64::from(site) << 32 | u64::from(value));
                    if state.staleness.looks_for_cycle() {
                        state.staleness.cycle.note(value.into());
                    }
                }
                // Daemons would otherwise keep the run going for ever.
                None if state.execution.me().is_daemon => {}
                None => state.staleness.progress(),
            }
            Ok(())
        })
    }

    /// Takes one of `count` options. `describe` takes it, and gives a note for the trace.
    #[staticmethod]
    fn choose(count: u32, describe: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            if state.ending.is_some() || count < 2 {
                return Ok(0);
            }
            let site = state.seat().site;
            state.execution.me().pending = Operation { site, ..Operation::default() };
            let state_itself = &mut **state;
            state_itself.recorder.count(state_itself.execution.current, site);
            state_itself.recorder.arrive(&mut state_itself.execution);
            let option = state.execution.choose(count);
            run.show(describe.py(), state, |own| {
                own.call_method1("here", (describe.call1((option,))?,))
            })?;
            Ok(option)
        })
    }

    /// A number for an object that is the same in every run of one schedule, unlike its address.
    fn serial(&self, object: &Bound<'_, PyAny>) -> u32 {
        self.0.state.lock().objects.number(object)
    }

    /// Whether nothing but the run holds an object with one of these numbers.
    #[staticmethod]
    fn has_any_died(py: Python<'_>, numbers: Vec<u32>) -> PyResult<Option<bool>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            numbers.iter().min().inspect(|&&first| run.sweep(state, first));
            Ok(numbers.iter().any(|&own| state.objects.get(py, own).is_none()))
        })
    }

    /// Hands over the objects that the run keeps alive, with their numbers.
    #[staticmethod]
    fn lend() -> PyResult<Vec<(u32, Py<PyAny>)>> {
        Ok(controlled(|run| Ok(run.state.lock().objects.lend()))?.unwrap_or_default())
    }

    #[staticmethod]
    fn take_back(lent: Vec<(u32, Py<PyAny>)>) -> PyResult<Option<()>> {
        controlled(|run| {
            run.state.lock().objects.take_back(lent);
            Ok(())
        })
    }

    /// Calls a function as one step that touches nothing.
    #[staticmethod]
    #[pyo3(signature = (function, /, *arguments, **keywords))]
    fn quietly<'py>(
        function: &Bound<'py, PyAny>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let run = CURRENT.take();
        let answer = function.call(arguments, keywords);
        CURRENT.set(run);
        answer
    }

    /// From now on, the run keeps no object alive.
    #[staticmethod]
    fn free_promptly() -> PyResult<Option<()>> {
        controlled(|run| {
            if !run.status.frees_promptly.swap(true, Relaxed) {
                let take = |seat: &mut Seat| std::mem::take(&mut seat.turns);
                let turns = Vec::from_iter(run.state.lock().seats.iter_mut().map(take));
                drop(turns);
            }
            Ok(())
        })
    }

    /// The last step has freed an object that has a weak reference.
    #[staticmethod]
    fn note_freeing(py: Python<'_>) -> PyResult<Option<()>> {
        controlled(|run| {
            let state = &mut run.state.lock();
            let site = state.seat().site;
            if state.ending.is_none() && !state.knowledge.freeing_sites.contains(&site) {
                state.knowledge.freeing_sites.push(site);
                state.knowledge.discoveries += 1;
                // No hook has announced this write, and a thread may be spinning until it comes.
                let accesses = Vec::from_iter(state.freeing_at(site));
                run.perform(
                    py,
                    state,
                    &mut Operation { site, accesses, ..Operation::default() },
                    None,
                )?;
            }
            Ok(())
        })
    }

    #[staticmethod]
    fn is_controlled() -> bool {
        matches!(controlled(|_| Ok(())), Ok(Some(())))
    }
}

/// `detach` runs its work on the calling thread.
struct Sent<T>(T);

// SAFETY: it never leaves its thread.
unsafe impl<T> Send for Sent<T> {}
