//! Where stored states lie.

use super::StateId;
use crate::memory::{Account, Column, HUGE_PAGE, Lease, Records, Region, prefetch};
use crate::{Reason, Successors};

/// States by id.
pub(super) trait Arena: Send + 'static {
    fn get(&self, id: StateId) -> &[u8];

    /// `id` need not exist.
    fn prefetch(&self, id: StateId);

    /// Adds a state for the caller to fill in.
    fn append(&mut self, len: usize) -> Result<&mut [u8], Reason>;

    /// The state at `position`, by the shortest way for this kind of state.
    #[inline(always)]
    fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8] {
        batch.state(position)
    }
}

/// States of one length, end to end.
pub(super) struct FixedArena(Records);

impl FixedArena {
    pub fn new(len: usize, account: &Account) -> Self {
        Self(Records::new(len, account))
    }
}

impl Arena for FixedArena {
    #[inline(always)]
    fn get(&self, id: StateId) -> &[u8] {
        self.0.get(id as usize)
    }

    #[inline(always)]
    fn prefetch(&self, id: StateId) {
        let start = self.0.address(id as usize);
        prefetch(start);
        prefetch(start.wrapping_add(self.0.stride()).wrapping_sub(1));
    }

    #[inline(always)]
    fn append(&mut self, _len: usize) -> Result<&mut [u8], Reason> {
        self.0.append()?;
        Ok(self.0.get_mut(self.0.len() - 1))
    }

    #[inline(always)]
    fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8] {
        &batch.bytes()[position * self.0.stride()..][..self.0.stride()]
    }
}

/// States of any length, and a side table of where each one is.
pub(super) struct VariableArena {
    places: Column<Place>,
    chunks: Vec<Region>,
    /// The unused end of the last chunk.
    free: *mut u8,
    free_len: usize,
    stored_bytes: usize,
    lease: Lease,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Place {
    start: *const u8,
    len: u32,
}

// SAFETY: the pointers lead into `chunks`, which the arena owns.
unsafe impl Send for VariableArena {}

impl VariableArena {
    pub fn new(account: &Account) -> Self {
        Self {
            places: Column::new(account),
            chunks: Vec::new(),
            free: std::ptr::dangling_mut(),
            free_len: 0,
            stored_bytes: 0,
            lease: account.lease(),
        }
    }

    #[cold]
    fn add_chunk(&mut self, state_len: usize) -> Result<(), Reason> {
        let len = match (self.stored_bytes / 4).max(state_len).max(4096) {
            small if small < HUGE_PAGE / 2 => small,
            large => large.min(16 * state_len.max(HUGE_PAGE)).next_multiple_of(HUGE_PAGE),
        };
        self.lease.grow(len)?;
        let chunk = Region::new(len)?;
        let start = chunk.start();
        self.lease.push(&mut self.chunks, chunk)?;
        (self.free, self.free_len) = (start, len);
        Ok(())
    }
}

impl Arena for VariableArena {
    #[inline(always)]
    fn get(&self, id: StateId) -> &[u8] {
        let Place { start, len } = self.places.get(id);
        // SAFETY: `append` cut this place from a chunk, and chunks live as long as the arena.
        unsafe { std::slice::from_raw_parts(start, len as usize) }
    }

    #[inline(always)]
    fn prefetch(&self, id: StateId) {
        if (id as usize) < self.places.len() {
            prefetch(self.places.get(id).start);
        }
    }

    #[inline]
    fn append(&mut self, len: usize) -> Result<&mut [u8], Reason> {
        if len > self.free_len {
            self.add_chunk(len)?;
        }
        let start = self.free;
        // A batch holds no state longer than `MAX_STATE_LEN`, so the length fits.
        self.places.push(Place { start, len: len as u32 })?;
        self.free = start.wrapping_add(len);
        self.free_len -= len;
        self.stored_bytes += len;
        // SAFETY: these were the first `len` free bytes of a zeroed chunk.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, len) })
    }
}
