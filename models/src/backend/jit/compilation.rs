//! Compiles on a thread of its own, so that a search can start meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use super::machine::MachineCode;
use super::module;
use super::size::size;
use crate::analysis::AnalysedProgram;

/// A program of up to this many nodes compiles in about 50 ms, which is worth the wait.
const SIZE_TO_WAIT_FOR: usize = 20_000;

/// Writing an expression takes stack in step with its depth.
const COMPILER_STACK: usize = 32 << 20;

/// What one more function costs to compile, in nodes.
const FUNCTION_SIZE: usize = 40;

/// Machine code that may still be in the making.
pub(crate) struct Compilation(Arc<Progress>);

#[derive(Default)]
struct Progress {
    // The atomics are `Relaxed` and pair with nothing, since `result` carries the code itself.
    source: Option<Arc<AnalysedProgram>>,
    /// `None` inside if the host refused: it may forbid executable memory, say.
    result: OnceLock<Option<MachineCode>>,
    /// The process that has a thread at work on it.
    process: AtomicU32,
    abandoned: AtomicBool,
}

impl Compilation {
    pub fn start(code: &Arc<AnalysedProgram>) -> Self {
        let compilation =
            Self(Arc::new(Progress { source: Some(code.clone()), ..Progress::default() }));
        compilation.resume_after_fork();
        let edges = code.program.edges().map(|(_, edge)| size(edge));
        let predicates =
            code.program.predicates().map(|predicate| FUNCTION_SIZE + predicate.size());
        let channels = FUNCTION_SIZE * code.program.channels.len();
        let distances = code.distances.iter().flatten().map(|d| FUNCTION_SIZE + d.size());
        if edges.chain(predicates).chain(distances).sum::<usize>() + channels <= SIZE_TO_WAIT_FOR {
            compilation.wait();
        }
        compilation
    }

    pub fn none() -> Self {
        Self(Arc::new(Progress { result: OnceLock::from(None), ..Progress::default() }))
    }

    /// Starts the compiler's thread, unless the work is done or this process already has one. A
    /// forked child inherits no threads, so it must start its own.
    pub fn resume_after_fork(&self) {
        let (progress, process) = (self.0.clone(), std::process::id());
        if progress.result.get().is_some() || progress.process.swap(process, Relaxed) == process {
            return;
        }
        let compile = move || {
            let abandoned = || progress.abandoned.load(Relaxed);
            let compile = || module::compile(progress.source.clone()?, &abandoned);
            _ = progress.result.set(catch_unwind(AssertUnwindSafe(compile)).ok().flatten());
        };
        if !crate::background::spawn("tiebreak-compile", COMPILER_STACK, compile) {
            _ = self.0.result.set(None);
        }
    }

    #[inline]
    pub fn ready(&self) -> Option<&MachineCode> {
        self.0.result.get()?.as_ref()
    }

    pub fn wait(&self) -> Option<&MachineCode> {
        self.resume_after_fork();
        self.0.result.wait().as_ref()
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Relaxed);
    }
}
