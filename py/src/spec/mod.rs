//! Specs: variables and guarded actions in plain Python, searched at native speed.
//!
//! Each variable holds an interned [`value`], and a [`layout`] packs a state's values into a few
//! bytes. The [`interpreter`] has Python run an action on a [`view`], and the [`run`] notes which
//! [`paths`] into the state it reads, and a [`patch`] of what it writes. The [`evaluator`]
//! translates both into operations on the [`packed`] bits, and keeps them in the step cache. From
//! then on it answers for every state that agrees on those reads, without Python.

mod checkpoint;
mod choice;
mod context;
mod definition;
mod evaluator;
mod expansion;
mod interpreter;
mod layout;
mod memo;
mod model;
mod objects;
mod options;
mod packed;
mod packer;
mod patch;
mod paths;
mod reduction;
mod run;
mod sampling;
mod step_key;
mod steps;
mod symmetry;
mod value;
mod view;
mod worker;

pub use choice::{argument, choose, require};
pub use model::Spec;
pub use steps::Steps;
