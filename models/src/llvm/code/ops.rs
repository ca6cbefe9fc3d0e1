//! The interpreter's instructions. They work on registers, each of which holds one scalar.

use std::ops::Range;

use super::source::PlaceId;
use super::value::Value;

pub(in crate::llvm) type Register = u32;
#[derive(Clone, Copy)]
pub(in crate::llvm) struct MathFunction {
    pub double: fn(f64, f64) -> f64,
    pub float: fn(f32, f32) -> f32,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Input {
    Register(Register),
    Constant(Value),
}

pub(in crate::llvm) struct Instruction {
    pub op: Op,
    pub inputs: Box<[Input]>,
    pub outputs: Range<Register>,
    pub place: PlaceId,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Order {
    Plain,
    Sequential,
    /// Atomic, but with an order that the search does not explore.
    Weak,
}

/// The unary ones ignore their second input.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide {
        is_signed: bool,
    },
    Remainder {
        is_signed: bool,
    },
    And,
    Nand,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight {
        is_signed: bool,
    },
    Least {
        is_signed: bool,
    },
    Greatest {
        is_signed: bool,
    },
    Second,
    Absolute,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatRemainder,
    /// Whether a float is in one of the classes that `llvm.is.fpclass` numbers.
    FloatClass,
}

/// The orderings for which a comparison is true.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
    pub is_signed: bool,
    pub is_float: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Cast {
    Integer { is_signed: bool },
    Float,
    ToFloat { is_signed: bool },
    FromFloat { is_signed: bool },
}

/// What C requires of two operands.
#[derive(Clone, Copy)]
pub(in crate::llvm) enum Check {
    /// The signed result fits.
    Overflow(Binary),
    /// The count is less than the width.
    Shift,
    /// The index is within an array, or else at its end and not accessed.
    Index { count: u64, is_accessed: bool },
    /// The whole part of a float fits an integer of this width.
    Conversion { to: u32, is_signed: bool },
}

/// `library/primitives.h` says what each does.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Primitive {
    Begin,
    End,
    Block,
    Choose,
    Spurious,
    Sampled,
    FailAssertion,
    Fail,
    Misuse,
    Discard,
    Unsupported,
    Exit,
    Own,
    Mention,
    Spawn,
    Status,
    Reap,
    Finish,
    Allocate,
    Size,
    Free,
    Copy,
    Fill,
    Print,
    IsInitialised,
    FormatFloat,
    ParseFloat,
    Unwind,
    SetJump,
    LongJump,
    /// The exception that has come to a landing pad.
    Exception,
    SaveStack,
    RestoreStack,
}

/// Widths are in bits, and targets are positions in the function.
///
/// A load is *decisive* if its value goes on to decide a branch, an address or a division. Other
/// loads only move data, which may well be uninitialised.
pub(in crate::llvm) enum Op {
    Move,
    /// Loads a local variable that lives in a register.
    Read {
        width: u32,
        site: u32,
        is_decisive: bool,
    },
    Binary(Binary, u32),
    /// Whether an addition, subtraction or multiplication overflows.
    Overflows {
        of: Binary,
        is_signed: bool,
        width: u32,
    },
    /// A runtime error unless its inputs pass, after which a run can go on.
    Check(Check, u32),
    Compare(Relation, u32),
    Cast {
        how: Cast,
        from: u32,
        to: u32,
    },
    /// Turns a pointer into a number, which may hide it from those who look for pointers. If that is
    /// *measured* against a constant, the answer depends on where objects happen to lie.
    Expose {
        is_measured: bool,
    },
    Math(Box<MathFunction>, u32),
    Select,
    /// Adds a distance to an address, and then each further input, of its width, times its stride.
    Offset(i64, Box<[(u32, i64)]>),
    Load {
        width: u32,
        order: Order,
        is_decisive: bool,
    },
    /// Of the second input, at the first.
    Store {
        width: u32,
        order: Order,
    },
    /// A store that only reads if it changes nothing. A destructor starts with one, and may then join
    /// a thread that still makes virtual calls.
    StoreVtable,
    Update {
        how: Binary,
        width: u32,
        order: Order,
    },
    CompareExchange {
        width: u32,
        order: Order,
        may_fail: bool,
    },
    /// Makes a local variable in memory, of a size times its input.
    Allocate {
        size: u64,
        site: u32,
        is_fixed: bool,
    },
    /// Ends the life of the one that was made at this site.
    Release {
        site: u32,
    },
    /// The address of this thread's copy of a global.
    ThreadLocal(usize),
    /// An input of the program, which takes each of these values.
    Nondeterministic {
        values: Vec<u128>,
        is_exhaustive: bool,
    },
    Jump(u32),
    /// The default, and the cases.
    Switch(u32, Box<[(u128, u32)]>),
    /// Of the first input. It has the width of each other input, and then of each output.
    Call {
        widths: Box<[u32]>,
        landing_pad: Option<u32>,
        site: u32,
    },
    Primitive(Primitive),
    Return,
    /// A runtime error.
    Trap(&'static str),
    Unsupported(String),
}

impl Instruction {
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Register(register) => Some(*register),
            Input::Constant(_) => None,
        })
    }

    /// The positions that may come after it, if it is at `position`.
    pub fn successors(&self, position: u32) -> Vec<u32> {
        use Primitive::*;
        match &self.op {
            Op::Jump(target) => vec![*target],
            Op::Switch(default, cases) => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Op::Call { landing_pad, .. } => {
                landing_pad.iter().copied().chain([position + 1]).collect()
            }
            Op::Return | Op::Trap(_) | Op::Unsupported(_) => Vec::new(),
            Op::Primitive(Block | FailAssertion | Fail | Discard | Exit | Finish) => Vec::new(),
            _ => vec![position + 1],
        }
    }
}
