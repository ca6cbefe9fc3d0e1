//! What one thread has to itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use crate::llvm::code::Value;
use crate::llvm::code::address::{self, Object};

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::llvm) struct Thread {
    /// It has finished if there is none.
    pub frames: Vec<Frame>,
    /// The objects to which no other thread has been given a pointer.
    pub private: BTreeMap<Object, Private>,
    /// Its copies of globals, by their index.
    pub thread_locals: BTreeMap<usize, Object>,
    pub result: Option<Value>,
    /// How many places in shared memory hold its number, as a lock does that of its holder.
    pub mentions: i32,
    /// In bytes, or 0 unless the program has chosen it.
    pub stack_size: u32,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::llvm) struct Frame {
    pub function: u32,
    /// The next instruction, or the call that has yet to return.
    pub position: u32,
    /// Between steps it is *packed*, and has only the live ones.
    pub registers: Vec<Value>,
    pub is_packed: bool,
    /// Its local variables in memory, each after its site.
    pub objects: Vec<(u32, Object)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::llvm) struct Private {
    pub size: u32,
    pub site: u32,
    /// It has none once it is freed. It then stays for as long as anything points to it.
    pub bytes: Option<Bytes>,
    /// If not, only registers can point to it.
    pub may_be_stored: bool,
}

impl Thread {
    /// Whether it has yet to take its first step.
    pub fn is_new(&self) -> bool {
        matches!(&self.frames[..], [only] if only.position == 0)
    }

    /// The same thread as if it were number `new`, which differs in the addresses of its private objects.
    pub fn renumbered(&self, old: u32, new: u32) -> Self {
        let object = |object: Object| match address::owner_of(object) == Some(old)
            && self.private.contains_key(&object)
        {
            true => object - address::first_slot(old, false) + address::first_slot(new, false),
            false => object,
        };
        let word = |word: u64| {
            let own = address::object_of(word);
            // A number with a tag is left as it is, since it is less sure to be a pointer.
            if word >> 47 == 0 {
                word ^ address::start_of(own) ^ address::start_of(object(own))
            } else {
                word
            }
        };
        let mut thread = self.clone();
        for frame in &mut thread.frames {
            frame.objects.iter_mut().for_each(|own| own.1 = object(own.1));
            for value in &mut frame.registers {
                let [low, high] = value.words().map(word).map(u128::from);
                value.bits = high << 64 | low;
            }
        }
        thread.thread_locals.values_mut().for_each(|own| *own = object(*own));
        thread.private = std::mem::take(&mut thread.private)
            .into_iter()
            .map(|(own, private)| (object(own), private))
            .collect();
        thread
            .private
            .values_mut()
            .flat_map(|own| &mut own.bytes)
            .for_each(|bytes| bytes.change_words(word));
        thread
    }

    /// Every number that may be a pointer.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let registers = self.frames.iter().flat_map(|frame| &frame.registers).chain(&self.result);
        let memory = self.private.values().flat_map(|object| &object.bytes).flat_map(Bytes::words);
        registers.flat_map(|value| value.words()).chain(memory)
    }
}
