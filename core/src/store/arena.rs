//! Where stored states lie.

use bytemuck::{Pod, Zeroable};

use super::{StateId, hash};
use crate::memory::{Account, Column, HUGE_PAGE, Lease, Records, Region, Stride, prefetch};
use crate::{Reason, Successors};

/// The longest state that has code of its own for its length.
pub(super) const SHORT: usize = 64;

/// States by id.
pub(super) trait Arena: Send + 'static {
    /// Only the top 32 bits are used.
    fn hash(&self, state: &[u8]) -> u64;

    fn get(&self, id: StateId) -> &[u8];

    /// Where to prefetch a state. `id` need not exist.
    fn address(&self, id: StateId) -> *const u8;

    fn prefetch(&self, address: *const u8);

    fn push(&mut self, state: &[u8]) -> Result<(), Reason>;

    /// The state at `position`, by the shortest way for this kind of state.
    fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8];
}

/// States of one length, end to end.
impl<S: Stride> Arena for Records<S> {
    #[inline(always)]
    fn hash(&self, state: &[u8]) -> u64 {
        if (1..=SHORT).contains(&self.stride()) { hash::short(state) } else { hash::any(state) }
    }

    #[inline(always)]
    fn get(&self, id: StateId) -> &[u8] {
        self.get(id)
    }

    #[inline(always)]
    fn address(&self, id: StateId) -> *const u8 {
        self.address(id)
    }

    #[inline(always)]
    fn prefetch(&self, address: *const u8) {
        prefetch(address);
        if !SHORT.is_multiple_of(self.stride()) {
            prefetch(address.wrapping_add(self.stride()).wrapping_sub(1));
        }
    }

    #[inline(always)]
    fn push(&mut self, state: &[u8]) -> Result<(), Reason> {
        self.append()?.copy_from_slice(state);
        Ok(())
    }

    #[inline(always)]
    fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8] {
        &batch.bytes()[position * self.stride()..][..self.stride()]
    }
}

/// States of any length, and a side table of where each one is.
pub(super) struct VariableArena {
    places: Column<Place>,
    chunks: Vec<Region>,
    /// The address and length of the unused end of the last chunk.
    free: usize,
    free_len: usize,
    stored_bytes: usize,
    lease: Lease,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Place {
    address: usize,
    len: u32,
}

impl VariableArena {
    pub fn new(account: &Account) -> Self {
        let (places, lease) = (Column::new(account), account.lease());
        // Until there is a chunk, empty states need an address that is not null.
        Self { places, chunks: Vec::new(), free: 1, free_len: 0, stored_bytes: 0, lease }
    }

    #[cold]
    fn add_chunk(&mut self, state_len: usize) -> Result<(), Reason> {
        let len = match (self.stored_bytes / 4).max(state_len).max(4096) {
            small if small < HUGE_PAGE / 2 => small,
            large => large.min(16 * state_len.max(HUGE_PAGE)).next_multiple_of(HUGE_PAGE),
        };
        self.lease.grow(len)?;
        let chunk = Region::new(len)?;
        let start = chunk.start().expose_provenance();
        self.lease.push(&mut self.chunks, chunk)?;
        (self.free, self.free_len) = (start, len);
        Ok(())
    }
}

impl Arena for VariableArena {
    #[inline(always)]
    fn hash(&self, state: &[u8]) -> u64 {
        hash::any(state)
    }

    #[inline(always)]
    fn get(&self, id: StateId) -> &[u8] {
        let Place { address, len } = self.places.get(id);
        // SAFETY: `push` cut this place from a chunk, and chunks live as long as the arena.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), len as usize)
        }
    }

    #[inline(always)]
    fn address(&self, id: StateId) -> *const u8 {
        if (id as usize) < self.places.len() { self.get(id).as_ptr() } else { std::ptr::null() }
    }

    #[inline(always)]
    fn prefetch(&self, address: *const u8) {
        prefetch(address);
    }

    #[inline]
    fn push(&mut self, state: &[u8]) -> Result<(), Reason> {
        let len = state.len();
        if len > self.free_len {
            self.add_chunk(len)?;
        }
        // A batch holds no state longer than `MAX_STATE_LEN`, so the length fits.
        self.places.push(Place { address: self.free, len: len as u32 })?;
        let place: *mut u8 = std::ptr::with_exposed_provenance_mut(self.free);
        // SAFETY: these are the first `len` free bytes of a chunk.
        unsafe { place.copy_from_nonoverlapping(state.as_ptr(), len) };
        self.free += len;
        self.free_len -= len;
        self.stored_bytes += len;
        Ok(())
    }

    #[inline(always)]
    fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8] {
        batch.state(position)
    }
}
