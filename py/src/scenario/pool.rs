//! The threads of the operating system on which a scenario's threads run.
//!
//! Starting them anew would take half of a short run. Each job gets a new Python thread state, so
//! nothing that is local to a thread lasts from one run to the next.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::ffi;
use pyo3::prelude::*;

use super::baton::{Gate, Run};
use crate::redirect::Raw;

/// Python's recursion limit assumes a stack of at least half this.
const STACK: usize = 16 << 20;

const DESERTED_PATIENCE: Duration = Duration::from_millis(300);

/// Python's number for a thread, and the system's.
type Identity = (u64, u64);

#[derive(Default)]
pub struct Worker {
    /// It opens for a job too. If there is none, the worker ends.
    pub gate: Arc<Gate>,
    pub job: Mutex<Option<(Arc<Run>, Py<PyAny>)>>,
    /// Whether its run has gone on without it, since it is stuck in C.
    pub is_deserted: AtomicBool,
}

impl Worker {
    fn serve(&self, processor: &AtomicUsize) {
        let mut pinned = usize::MAX;
        loop {
            self.gate.wait();
            let Some((run, body)) = self.job.lock().take() else { return };
            if std::mem::replace(&mut pinned, processor.load(Relaxed)) != pinned {
                stay_on(pinned);
            }
            Python::attach(|py| {
                call_or_hang(&body.into_bound(py))
                    .map_err(|error| error.write_unraisable(py, None))
                    .ok();
            });
            if self.is_deserted.load(Relaxed) {
                return;
            }
            run.leave(run.state.lock());
        }
    }
}

/// Before 3.14, Python ends a thread that wakes while the process exits, with `pthread_exit`. That
/// would abort the process once it unwound into Rust, so the thread stays asleep instead.
fn call_or_hang<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    struct Hang;
    impl Drop for Hang {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    // SAFETY: it is the same function, declared as one that may unwind. The call gives a new
    // reference or null.
    unsafe {
        let call: unsafe extern "C-unwind" fn(Raw) -> Raw =
            std::mem::transmute(std::hint::black_box(ffi::PyObject_CallNoArgs as *const ()));
        let guard = Hang;
        let answer = call(function.as_ptr());
        std::mem::forget(guard);
        Bound::from_owned_ptr_or_err(function.py(), answer)
    }
}

type Started = (Arc<Worker>, Identity, JoinHandle<()>);

#[pyclass(frozen, module = "tiebreak._native")]
#[derive(Default)]
pub struct Pool {
    workers: Mutex<Vec<Started>>,
    processor: Arc<AtomicUsize>,
}

impl Pool {
    pub fn worker(&self, number: usize) -> Option<Arc<Worker>> {
        Some(self.workers.lock().get(number)?.0.clone())
    }
}

#[pymethods]
impl Pool {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// That of the worker with this number, which is started if it is the next.
    fn identity(&self, py: Python<'_>, number: usize) -> PyResult<Identity> {
        if let Some(known) = self.workers.lock().get(number) {
            return Ok(known.1);
        }
        let (worker, (sender, receiver)) = (Arc::<Worker>::default(), mpsc::channel());
        let (own, processor) = (worker.clone(), self.processor.clone());
        let handle = std::thread::Builder::new().stack_size(STACK).spawn(move || {
            let ask = |py: Python<'_>, name| py.import("_thread")?.call_method0(name)?.extract();
            let identity = |py: Python<'_>| Ok((ask(py, "get_ident")?, ask(py, "get_native_id")?));
            let identity: PyResult<Identity> = Python::attach(identity);
            if identity.is_ok() & sender.send(identity).is_ok() {
                own.serve(&processor);
            }
        })?;
        let answer = py.detach(move || receiver.recv());
        let identity = answer.map_err(|_| PyRuntimeError::new_err("can't start new thread"))??;
        self.workers.lock().push((worker, identity, handle));
        Ok(identity)
    }

    /// Moves the workers to the caller's processor. Only one of them runs at a time, and waking
    /// another processor takes several times as long as a switch.
    fn follow(&self) {
        #[cfg(target_os = "linux")]
        // SAFETY: the call has no arguments and no preconditions.
        self.processor.store(unsafe { libc::sched_getcpu() } as usize, Relaxed);
    }

    /// Ends the workers. No run may be under way.
    fn close(&self, py: Python<'_>) {
        for (worker, _, handle) in std::mem::take(&mut *self.workers.lock()) {
            if !worker.is_deserted.load(Relaxed) {
                worker.gate.open();
                py.detach(|| handle.join().ok());
            } else {
                // It may have waited for a lock that the other threads have now released.
                let began = Instant::now();
                while !handle.is_finished() && began.elapsed() < DESERTED_PATIENCE {
                    py.detach(|| std::thread::sleep(Duration::from_millis(5)));
                }
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn stay_on(processor: usize) {
    // SAFETY: the set is plain data, which is valid when it is zeroed, and the number fits in it.
    unsafe {
        let mut set = std::mem::zeroed();
        if processor < libc::CPU_SETSIZE as usize {
            libc::CPU_SET(processor, &mut set);
            libc::sched_setaffinity(0, size_of_val(&set), &set);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn stay_on(_: usize) {}
