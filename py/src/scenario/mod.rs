//! Scenarios: real Python code, run again and again under other schedules.
//!
//! The scenario's threads are real, but only the one that holds the [`baton`] runs. Its code has
//! [`hooks`] that report each access. The [`history`] of a run finds the accesses that race, and
//! from then on threads may switch there. At each such point the [`execution`] asks a [`policy`]
//! who goes on. The [`search`] takes turns between [`dpor`] and [`sampling`].

mod baton;
mod calls;
mod clocks;
mod control;
mod cycle;
mod dpor;
mod execution;
mod history;
mod hooks;
mod identifiers;
mod inputs;
mod lifetimes;
mod loops;
mod minimize;
mod model;
mod objects;
mod operands;
mod policy;
mod pool;
mod progress;
mod reach;
mod record;
mod runner;
mod sampling;
mod search;
mod site;
mod threads;
mod turns;

pub use clocks::redirect_clocks;
pub use control::Control;
pub use identifiers::{borrow_identifier, redirect_identifiers};
pub use model::scenario_model;
pub use pool::Pool;
pub use site::Site;
