//! Finds the words of a state that are addresses. A C model that keeps data behind a pointer has
//! states that change without their bytes changing.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

/// Smaller numbers are far more likely to be data, and larger ones are outside user space.
const LIKELY: std::ops::Range<u64> = 1 << 32..1 << 48;

/// Reads this process's memory through the system, so that a wrong guess cannot crash it. On a
/// system without `/proc/self/mem`, it finds no address.
#[derive(Default)]
pub(crate) struct Addresses {
    memory: OnceCell<Option<File>>,
}

impl Addresses {
    /// The offset of each aligned word of `state` that points to memory.
    pub fn offsets(&self, state: &[u8]) -> Vec<usize> {
        let offsets = (0..state.len()).step_by(size_of::<u64>());
        offsets.filter(|&offset| self.target(state, offset).is_some()).collect()
    }

    /// The first bytes that the word at `offset` points to, if it is an address.
    pub fn target(&self, state: &[u8], offset: usize) -> Option<Vec<u8>> {
        let word = u64::from_ne_bytes(*state.get(offset..)?.first_chunk()?);
        let address = LIKELY.contains(&word).then_some(word)?;
        let mut memory = self.memory.get_or_init(|| File::open("/proc/self/mem").ok()).as_ref()?;
        let mut bytes = vec![0; 256];
        memory.seek(SeekFrom::Start(address)).ok()?;
        let count = memory.read(&mut bytes).ok().filter(|&count| count > 0)?;
        bytes.truncate(count);
        Some(bytes)
    }
}
