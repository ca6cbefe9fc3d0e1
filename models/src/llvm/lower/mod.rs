//! Links modules, and turns what `main` can reach into the interpreter's code.

mod calls;
mod checks;
mod constants;
mod debug;
mod decisions;
mod emitter;
mod function;
mod intrinsics;
mod link;
mod locals;
mod math;
mod operations;
mod source_types;
mod symbols;

pub(super) use debug::ReadSource;
pub(super) use link::link;
