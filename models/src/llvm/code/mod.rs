//! A linked program, in the form that the interpreter runs.

pub(super) mod address;
mod liveness;
mod ops;
mod program;
mod source;
mod value;

pub(super) use ops::{
    Binary, Cast, Check, Input, Instruction, MathFunction, Op, Order, Primitive, Register, Relation,
};
pub(super) use program::{Function, Global, Program};
pub(super) use source::{
    Allocator, Field, Kind, NOWHERE, Place, PlaceId, Site, Source, SourceType, TypeId, demangled,
};
pub(super) use value::{Value, mask, signed};
