//! Reads the text of LLVM IR, from version 15 on.
//!
//! A module is only indexed at first. A function, a type or a piece of debug information is parsed
//! when it is needed, since most of a C++ module never is.

mod instructions;
mod metadata;
mod module;
mod operands;
mod syntax;
mod tokens;
mod types;

pub(super) use instructions::Body;
pub(super) use metadata::Node;
pub(super) use module::{Definition, Linkage, Module, Symbol};
pub(super) use syntax::{Argument, Call, Operand, Operation, Statement, Typed};
pub(super) use tokens::Parsed;
pub(super) use types::{Shape, Type};
