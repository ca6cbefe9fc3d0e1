//! The C interface, and [`CModel`], which makes a C model a [`tiebreak::Model`].
//!
//! Each folder imports only those to its left: `abi < model < handles < calls`.
//!
//! cbindgen turns the comments on the `tb_` items into `include/tiebreak.h`, so they speak C. The
//! safety conditions of every function are the conventions at the top of that header.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod abi;
mod calls;
mod handles;
mod model;

pub use abi::*;
pub use model::{CModel, add_thread, emit, fail, linked_libraries};
