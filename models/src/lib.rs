//! Models that Tiebreak can read, and so compile.
//!
//! A front end, [`dve`] or [`threaded`], makes a [`Program`](program::Program). A [`ProgramModel`]
//! runs it for the engine. A [`theory`] is another kind of model, with searches of its own, and so is
//! a C program in [`llvm`].
//!
//! The folders are tiers, and each imports only those before it: `source`, `ir`, `analysis`,
//! `backend`, `reduction`, `model`, and last `frontend`, `theory` and `llvm`.
//!
//! ```
//! use tiebreak::{Options, Verdict};
//! use tiebreak_models::{Backend, ProgramModel, dve};
//!
//! let text = "byte n; process P { state s; init s; trans s -> s { effect n = n + 50; }; }
//!             system async;";
//! let program = dve::read("count.dve", text.as_bytes(), &dve::Queries::default())?;
//! let model = ProgramModel::new(program, Backend::Native)?;
//! let outcome = tiebreak::check(&model, &Options::new())?;
//! assert_eq!(outcome.verdict, Verdict::Found);
//! assert_eq!(outcome.trace.unwrap().len(), 6); // the sixth step overflows a byte
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! ```text
//! source ──▶ Program ──▶ checks ──▶ ranges ──▶ layout ──┬─▶ machine code: the plain cases
//!                                                       └─▶ interpreter: every case, and traces
//! ```

mod analysis;
mod backend;
mod background;
mod frontend;
mod ir;
pub mod llvm;
mod model;
mod reduction;
mod source;
pub mod theory;

/// The program form: threads as control-flow graphs over bounded integers.
///
/// A state is the value of every variable, and the location and call stack of every thread. A
/// *step* is one [`Edge`](program::Edge) from a thread's location, or a sending and a receiving edge together,
/// and then the edges of any [transient](program::LocationKind::Transient) locations that follow.
///
/// Things refer to each other by their index in [`Program`](program::Program), and locations by their index in their
/// thread. [`ProgramModel::new`] checks all of them.
pub mod program {
    pub use crate::ir::*;
}

pub use frontend::{dve, threads as threaded};
pub use model::{Backend, ProgramModel, Value};
#[doc(hidden)]
pub use source::require_for_program;
pub use source::{MAX_FILE_LEN, SourceError, read_text};
