//! Makes a `Model` of a program.

mod control_flow;
mod deadlock;
mod estimate;
mod knowledge;
mod leaf;
mod learner;
mod lookahead;
mod program;
mod propositions;
mod races;
mod schedule;
mod settings;
mod shortcut;
mod stubborn;
mod symmetry;
mod worker;

pub use program::CProgram;
pub use settings::Settings;
