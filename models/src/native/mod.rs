//! Compiles a program to machine code with Cranelift.
//!
//! Machine code handles only steps that succeed. At a runtime error, a failed assertion, a very
//! long step or a full batch it *declines*, and the interpreter starts that state again. So errors
//! have one definition, and the code needs no path that traps.
//!
//! It stays inside its state whatever the state's bytes: every index that is not a constant is
//! checked, and so is every divisor. Range analysis removes only checks that guard values.

mod arithmetic;
mod effects;
mod expressions;
mod fields;
mod frame;
mod machine;
mod module;
mod rendezvous;
mod steps;
#[cfg(test)]
mod tests;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(crate) use machine::MachineCode;

use crate::prepared::Prepared;

/// A program of up to this many nodes compiles in about 50 ms, which is worth the wait.
const SIZE_TO_WAIT_FOR: usize = 20_000;

/// Writing an expression takes stack in step with its depth.
const COMPILER_STACK: usize = 32 << 20;

/// Machine code that may still be in the making.
pub(crate) struct Compilation(Arc<Progress>);

#[derive(Default)]
struct Progress {
    /// `None` inside if the host refused: it may forbid executable memory, say.
    result: OnceLock<Option<MachineCode>>,
    abandoned: AtomicBool,
}

impl Compilation {
    pub fn start(code: &Arc<Prepared>) -> Self {
        let progress = Arc::new(Progress::default());
        let (shared, program) = (Arc::clone(&progress), Arc::clone(code));
        let compile = move || {
            let compile = || module::compile(program, &|| shared.abandoned.load(Relaxed));
            shared.result.get_or_init(|| catch_unwind(AssertUnwindSafe(compile)).ok().flatten());
        };
        let thread = std::thread::Builder::new().name("tiebreak-compile".into());
        if thread.stack_size(COMPILER_STACK).spawn(compile).is_err() {
            return Self::none();
        }
        let size = code.program.edges().map(|(_, edge)| module::size(edge));
        if size.sum::<usize>() <= SIZE_TO_WAIT_FOR {
            progress.result.wait();
        }
        Self(progress)
    }

    pub fn none() -> Self {
        Self(Arc::new(Progress { result: OnceLock::from(None), ..Progress::default() }))
    }

    #[inline]
    pub fn ready(&self) -> Option<&MachineCode> {
        self.0.result.get()?.as_ref()
    }

    pub fn wait(&self) -> Option<&MachineCode> {
        self.0.result.wait().as_ref()
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Relaxed);
    }
}
