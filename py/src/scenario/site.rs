//! A place in a function's bytecode that reports to the run.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// What the instruction does with its operands. `tiebreak._models.scenario.sites.Kind` has the
/// same.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    GetAttribute,
    SetAttribute,
    GetGlobal,
    SetGlobal,
    GetCell,
    SetCell,
    GetItem,
    SetItem,
    /// It reads its operands, and perhaps all that they hold.
    Read,
    /// Likewise, and what the code does next depends on them.
    Compare,
    /// `in`, which is a comparison too.
    Contains,
    /// It looks only at the size of its operand.
    Test,
    /// It changes its first operand.
    Update,
    Iterate,
    Next,
    With,
    Call,
    Import,
    LoopHead,
    /// A function that has a loop starts.
    Entry,
    /// A function returns or yields, perhaps to C code.
    Return,
    /// `yield from`.
    Delegate,
    /// It takes all the items of its operand at once.
    Unpack,
    /// A pattern reads attributes of its first operand.
    Match,
}

impl Kind {
    /// Whether C code may go on with its operands after it has called Python code, such as `__eq__`.
    pub fn may_call_back(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Call | Next | GetItem | SetItem | Read | Compare | Contains | Update | Unpack
        )
    }
}

pub const KINDS: [Kind; 24] = {
    use Kind::*;
    [
        GetAttribute,
        SetAttribute,
        GetGlobal,
        SetGlobal,
        GetCell,
        SetCell,
        GetItem,
        SetItem,
        Read,
        Compare,
        Contains,
        Test,
        Update,
        Iterate,
        Next,
        With,
        Call,
        Import,
        LoopHead,
        Entry,
        Return,
        Delegate,
        Unpack,
        Match,
    ]
};

/// Whose code it is in.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Origin {
    User,
    /// An installed package.
    Library,
    /// `threading` or `queue`, whose objects are the user's state.
    Synchronization,
    /// The rest of the standard library, whose caches may fill as they like.
    Standard,
}

/// It is a constant of the instrumented code, which computes `operands @ site`.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Site {
    /// Sites with one description have one number.
    #[pyo3(get)]
    pub number: u32,
    pub kind: Kind,
    pub origin: Origin,
    /// That of an attribute, a global or a module, and its hash.
    #[pyo3(get)]
    pub name: Py<PyString>,
    pub key: u64,
    /// Whether the operands of a call come as a tuple of the arguments and then the function.
    pub is_split: bool,
    /// Whether its arguments are one sequence, and perhaps one dict.
    pub is_starred: bool,
    /// For a loop, whether its function can be suspended, so that other code runs within a turn.
    pub is_suspendable: bool,
}

pub fn key_of(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}
