//! Notices when a run depends on where objects lie in memory. The interpreter has one layout and the
//! real program another, so an address is then a sampled input.
//!
//! It is no dependence to test two pointers for equality, to order two within one object, or to keep
//! a tag in the bits that every address leaves free.

use super::context::Machine;
use crate::llvm::code::address::{self, MAX_OBJECT_SIZE, Object};
use crate::llvm::code::{Binary, Relation, Value};

/// The bits that differ from one allocation to the next.
const PLACED: u128 = (1 << 47) - ALIGNMENT;
const ALIGNMENT: u128 = 16;

impl Machine<'_, '_> {
    /// The object that a number points into, or just past.
    fn pointee(&mut self, number: Value) -> Option<Object> {
        let address = u64::try_from(number.bits).ok()?;
        let offset = u64::try_from(address::offset_of(address)).ok()?;
        let object = Some(address::object_of(address)).filter(|_| offset <= MAX_OBJECT_SIZE)?;
        let own = self.thread.private.get(&object).map(|own| own.size);
        let size = own.or_else(|| Some(self.header(object)?.size)).or_else(|| {
            address::owner_of(object)?;
            self.shared_tombstones().iter().find(|it| it.object == object).map(|it| it.size)
        })?;
        (offset <= size.into()).then_some(object)
    }

    fn note_dependence(&mut self) {
        let called = self.thread.frames.iter().rev().map(|frame| self.function(frame));
        if !called.take_while(|it| !it.is_users).any(|it| it.ignores_layout) {
            self.note_layout();
        }
    }

    pub fn note_layout(&mut self) {
        let place = self.place();
        self.note_sample();
        self.outcome.uses_layout_at.get_or_insert(place);
    }

    pub fn watch_comparison(&mut self, relation: Relation, a: Value, b: Value) {
        if relation.less != relation.greater
            && !relation.is_float
            && let (Some(a), Some(b)) = (self.pointee(a), self.pointee(b))
            && a != b
        {
            self.note_dependence();
        }
    }

    /// For an operation on 64 bits.
    pub fn watch_arithmetic(&mut self, how: Binary, a: Value, b: Value) {
        let splits = |mask: Value| ![0, PLACED].contains(&(mask.bits & PLACED));
        let depends = match how {
            Binary::And => {
                splits(b) && self.pointee(a).is_some() || splits(a) && self.pointee(b).is_some()
            }
            Binary::Remainder { .. } if ALIGNMENT.is_multiple_of(b.bits) => false,
            Binary::ShiftRight { .. } if PLACED >> b.bits.min(64) == 0 => false,
            Binary::Remainder { .. } | Binary::Divide { .. } | Binary::ShiftRight { .. } => {
                self.pointee(a).is_some()
            }
            Binary::Multiply => self.pointee(a).or_else(|| self.pointee(b)).is_some(),
            _ => false,
        };
        if depends {
            self.note_dependence();
        }
    }

    /// For a number that loses some of its 64 bits.
    pub fn watch_narrowing(&mut self, number: Value) {
        if self.pointee(number).is_some() {
            self.note_dependence();
        }
    }
}
