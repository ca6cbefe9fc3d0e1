//! Makes the callbacks of a C program into the engine's `Model`, `Worker` and `Visitor`.

mod adapter;
mod aligner;
mod plugin;
mod sink;
mod threads;
mod visitor;
mod worker;

pub use adapter::CModel;
pub use plugin::linked_libraries;
pub use sink::{emit, fail};
pub use threads::add_thread;
pub(crate) use visitor::CVisitor;
