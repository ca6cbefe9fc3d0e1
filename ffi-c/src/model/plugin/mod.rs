//! Models that come from a plug-in, which may be in a shared library.

mod elf;
mod library;
mod linked;
mod loader;

pub use linked::linked_libraries;
