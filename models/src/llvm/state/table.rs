//! Interns the parts of states, for all workers.

use std::hash::BuildHasher;
use std::ops::Deref;

use foldhash::quality::FixedState;
use tiebreak::internal::Interner;

use super::key::Key;
use super::parts::{Interned, Part};

/// The bytes of an id. Among a million parts, about one then has an id that is not its hash.
pub(in crate::llvm) const ID_LEN: usize = 5;

const MOST_FREED_AT_ONCE: usize = 20_000;
const FREEING_STACK: usize = 8 << 20;

pub(in crate::llvm) struct Table(Interner<Interned>);

impl Table {
    pub fn new() -> Self {
        Self(Interner::new(8 * ID_LEN as u32))
    }

    pub fn intern(&self, key: Key, part: Part) -> &Interned {
        self.0.intern(
            (FixedState::default().hash_one((key, &part)), part),
            |part, known| known.key == key && known.part == *part,
            |part, id| {
                let bytes = part.footprint();
                (Interned { id, key, referents: part.referents(), part }, bytes)
            },
        )
    }
}

/// To free a million parts takes seconds, for which neither the user nor a time budget should wait.
impl Drop for Table {
    fn drop(&mut self) {
        if self.0.count() > MOST_FREED_AT_ONCE {
            let parts = std::mem::replace(&mut self.0, Interner::new(0));
            // If no thread can start, they are freed here after all.
            crate::background::spawn("tiebreak-free", FREEING_STACK, move || drop(parts));
        }
    }
}

impl Deref for Table {
    type Target = Interner<Interned>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
