//! Lookup and insertion without a lock.
//!
//! A worker writes a state under an id of its own, claims the first free slot by swapping that id
//! in, and only then writes the slot's tag. The swap is the insertion: the tag just saves others a
//! comparison. So nobody waits for a worker that stalls between the two. Slots are claimed in
//! order and never freed, so two workers with one state meet at the same slot.

use super::sync::Ordering::{Acquire, Release};
use super::sync::{AtomicU32, SLOTS, matches, snapshot};

/// Both the tag of a slot that has none yet, and the id of a free slot.
const EMPTY: u32 = 0;

/// A bucket, as several workers see it.
#[derive(Default)]
#[repr(C)]
pub(super) struct Slots {
    pub tags: [AtomicU32; SLOTS],
    pub ids: [AtomicU32; SLOTS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    Known(u32),
    New(u32),
}

/// The state that is being looked for.
pub(super) trait Candidate {
    type Refusal;

    /// Whether it equals a stored state.
    fn is(&self, id: u32) -> bool;

    /// Writes it under an id that nobody else knows, and that is not 0.
    fn write(&mut self) -> Result<u32, Self::Refusal>;
}

/// Finds a state, or inserts it. `buckets` counts from the tag's own, and has a free slot.
#[inline(always)]
pub(super) fn insert<'t, C: Candidate>(
    buckets: impl Fn(usize) -> &'t Slots,
    tag: u32,
    candidate: &mut C,
) -> Result<Entry, C::Refusal> {
    let (mut written, mut distance) = (None, 0);
    loop {
        let bucket = buckets(distance);
        // A tag acquires its slot's id and that id's state, from the release below.
        let tags = snapshot(&bucket.tags);
        let mut alike = matches(&tags, tag);
        while alike != 0 {
            let id = bucket.ids[alike.trailing_zeros() as usize % SLOTS].load(Acquire);
            if candidate.is(id) {
                return Ok(Entry::Known(id));
            }
            alike &= alike - 1;
        }
        let first_untagged = (matches(&tags, EMPTY) | 1 << SLOTS).trailing_zeros() as usize;
        for slot in first_untagged..SLOTS {
            let id = match written {
                Some(id) => id,
                None => *written.insert(candidate.write()?),
            };
            // Success releases the state to whoever fails here later, and failure acquires it.
            match bucket.ids[slot].compare_exchange(EMPTY, id, Release, Acquire) {
                Ok(_) => {
                    bucket.tags[slot].store(tag, Release);
                    return Ok(Entry::New(id));
                }
                Err(rival) if candidate.is(rival) => return Ok(Entry::Known(rival)),
                Err(_) => {}
            }
        }
        distance += 1;
    }
}
