//! What a thread does when it is its turn.

use crate::llvm::code::PlaceId;
use crate::llvm::code::address::Address;
use crate::llvm::state::Changes;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) enum AccessKind {
    Read,
    Write,
    /// The end of an object's life.
    Free,
}

/// Of shared memory.
#[derive(Clone, Copy)]
pub(in crate::llvm) struct Access {
    pub address: Address,
    pub len: u32,
    pub kind: AccessKind,
    pub is_atomic: bool,
    /// How many accesses the step has made with this one.
    pub count: u32,
    pub place: PlaceId,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::llvm) enum Failure {
    Assertion,
    RuntimeError,
    /// A runtime error after which another outcome goes on, as a real system would.
    Misuse,
}

#[derive(PartialEq)]
pub(in crate::llvm) enum Ending<'m> {
    Reached(Changes<'m>),
    /// It waits for an object, or for the end of a thread if that is 0.
    Blocked {
        object: Address,
        holder: Option<u32>,
    },
    Failed(Failure, String),
    /// It has broken an assumption.
    Discarded,
    /// It has come to a limit of the interpreter, which this names.
    Limited(&'static str),
    Unsupported(String),
}

/// One way for a step to go.
pub(in crate::llvm) struct Outcome<'m> {
    pub ending: Ending<'m>,
    /// The user's line of its event, or of its failure.
    pub place: PlaceId,
    /// The library's function in which that was.
    pub routine: u32,
    /// Whether it wakes without a signal, and whether a weak compare-and-swap fails for no reason.
    pub is_spurious: bool,
    pub fails_spuriously: bool,
    /// The line at which it has taken one of a few values of an input.
    pub sampled_at: Option<PlaceId>,
    /// The line at which it has depended on an address, which is also a sampled input.
    pub uses_layout_at: Option<PlaceId>,
    pub is_weak: bool,
    pub starts_thread: bool,
    /// Whether its thread has used its number in a way that may tell it from one that is otherwise alike.
    pub needs_own_number: bool,
    /// The accesses of its event.
    pub atomic: Vec<Access>,
    pub printed: String,
    /// The inputs that it has chosen.
    pub chosen: Vec<i128>,
    /// The lines that touched shared memory or printed, in order.
    pub shown: Vec<PlaceId>,
    /// All lines that it ran.
    pub visited: Vec<PlaceId>,
}

pub(in crate::llvm) struct Turn<'m> {
    /// The plain accesses before the event, in order, and without repeats.
    pub region: Vec<Access>,
    pub outcomes: Vec<Outcome<'m>>,
    /// The slots that it has looked at, in order, with their values.
    pub reads: Vec<(u64, u64)>,
}

impl Turn<'_> {
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.region.iter().chain(self.outcomes.iter().flat_map(|outcome| &outcome.atomic))
    }
    /// About how much memory it points to.
    pub fn bytes(&self) -> usize {
        let own = |it: &Outcome| {
            128 + size_of_val(it)
                + size_of_val(&*it.atomic)
                + it.printed.len()
                + 4 * it.visited.len()
        };
        size_of_val(&*self.region) + self.outcomes.iter().map(own).sum::<usize>()
    }
}
