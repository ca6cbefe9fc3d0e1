//! Finds a state's id from its hash.
//!
//! A bucket is one cache line: eight tags and their eight ids. A tag is the top of a hash, and its
//! own top bits choose the bucket. So the table doubles in place, in one pass that reads no
//! state. A full bucket overflows into the next. Nothing is ever removed.

use std::hint::select_unpredictable;

use super::{NO_GUESS, StateId};
use crate::Reason;
use crate::memory::{Account, Lease, Region, prefetch};
use crate::watch::Watch;

const SLOTS: usize = 8;
const EMPTY: u32 = 0;
const FIRST_BITS: u32 = 5;
const MAX_BITS: u32 = 29;
pub(super) const MAX_ENTRIES: usize = brim(1 << MAX_BITS);

/// The table doubles at this many entries.
const fn comfortable(buckets: usize) -> usize {
    buckets * (SLOTS * 3 / 4)
}

/// If it cannot double, it goes on to this many.
const fn brim(buckets: usize) -> usize {
    buckets * SLOTS - buckets / 2
}

#[inline(always)]
pub(super) fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32 | 1
}

/// Slots fill from the front.
#[derive(Default)]
#[repr(C, align(64))]
struct Bucket {
    tags: [u32; SLOTS],
    ids: [StateId; SLOTS],
}

impl Bucket {
    /// One bit for each slot that holds `tag`.
    #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
    #[inline(always)]
    fn matches(&self, tag: u32) -> u32 {
        use std::arch::x86_64::*;
        // SAFETY: every x86-64 has SSE2, and the tags are 32 aligned bytes.
        unsafe {
            let (tags, wanted) = (self.tags.as_ptr().cast::<__m128i>(), _mm_set1_epi32(tag as i32));
            let half = |index| _mm_cmpeq_epi32(_mm_load_si128(tags.add(index)), wanted);
            let shorts = _mm_packs_epi32(half(0), half(1));
            _mm_movemask_epi8(_mm_packs_epi16(shorts, _mm_setzero_si128())) as u32
        }
    }

    #[cfg(not(all(target_arch = "x86_64", not(feature = "portable"))))]
    #[inline(always)]
    fn matches(&self, tag: u32) -> u32 {
        (0..SLOTS).fold(0, |bits, slot| bits | u32::from(self.tags[slot] == tag) << slot)
    }
}

/// An empty slot in which a tag can be found again.
#[derive(Clone, Copy)]
pub(super) struct Vacancy {
    bucket: usize,
    slot: usize,
}

/// `2^bits` buckets.
struct Buckets {
    region: Region,
    bits: u32,
    lease: Lease,
}

impl Buckets {
    fn new(bits: u32, account: &Account) -> Result<Self, Reason> {
        let bytes = size_of::<Bucket>().checked_mul(1 << bits).ok_or(Reason::MaxMemory)?;
        let mut lease = account.lease();
        lease.grow(bytes)?;
        Ok(Self { region: Region::new(bytes)?, bits, lease })
    }

    #[inline(always)]
    fn len(&self) -> usize {
        1 << self.bits
    }

    #[inline(always)]
    fn home(&self, tag: u32) -> usize {
        (tag >> (32 - self.bits)) as usize
    }

    #[inline(always)]
    fn home_address(&self, tag: u32) -> *const Bucket {
        self.region.start().cast::<Bucket>().wrapping_add(self.home(tag))
    }

    /// Indices wrap around.
    #[inline(always)]
    fn address(&self, index: usize) -> *mut Bucket {
        self.region.start().cast::<Bucket>().wrapping_add(index & (self.len() - 1))
    }

    #[inline(always)]
    fn at(&self, index: usize) -> &Bucket {
        // SAFETY: the address is inside the region, which is aligned and starts out zeroed.
        unsafe { &*self.address(index) }
    }

    #[inline(always)]
    fn write(&mut self, Vacancy { bucket, slot }: Vacancy, tag: u32, id: StateId) {
        // SAFETY: as in `at`, and `self` is borrowed exclusively.
        let bucket = unsafe { &mut *self.address(bucket) };
        bucket.tags[slot % SLOTS] = tag;
        bucket.ids[slot % SLOTS] = id;
    }

    #[inline(always)]
    fn find(&self, tag: u32, mut is_it: impl FnMut(StateId) -> bool) -> Result<StateId, Vacancy> {
        let mut index = self.home(tag);
        loop {
            let bucket = self.at(index);
            let mut candidates = bucket.matches(tag);
            while candidates != 0 {
                let id = bucket.ids[candidates.trailing_zeros() as usize % SLOTS];
                if is_it(id) {
                    return Ok(id);
                }
                candidates &= candidates - 1;
            }
            let empty = bucket.matches(EMPTY);
            if empty != 0 {
                return Err(Vacancy { bucket: index, slot: empty.trailing_zeros() as usize });
            }
            index += 1;
        }
    }

    /// Makes room for twice as many buckets. Unless that fails, `spread` must follow.
    fn enlarge(&mut self) -> Result<(), Reason> {
        if self.bits == MAX_BITS {
            return Err(Reason::Capacity);
        }
        let bytes = self.len() * size_of::<Bucket>();
        self.lease.grow(bytes)?;
        let enlarged =
            bytes.checked_mul(2).ok_or(Reason::MaxMemory).and_then(|len| self.region.enlarge(len));
        enlarged.inspect(|()| self.bits += 1).inspect_err(|_| self.lease.shrink(bytes))
    }

    /// Moves the entries of the lower half to their new buckets. Going downwards, each lands among
    /// buckets that were emptied already; the few that would not, wait until the end. After an
    /// error, entries are missing.
    fn spread(&mut self, watch: &mut Watch) -> Result<(), Reason> {
        let mut waiting = Vec::new();
        for index in (0..self.len() / 2).rev() {
            if index % 4096 == 4095 {
                watch.poll()?;
            }
            // SAFETY: as in `write`.
            let old = std::mem::take(unsafe { &mut *self.address(index) });
            let mut strays = self.adopt(&old, index);
            while strays != 0 {
                let slot = strays.trailing_zeros() as usize % SLOTS;
                let (tag, id) = (old.tags[slot], old.ids[slot]);
                match (self.home(tag) >= index).then(|| self.vacancy(tag)) {
                    Some(vacancy) if vacancy.bucket < self.len() => self.write(vacancy, tag, id),
                    _ => self.lease.push(&mut waiting, (tag, id))?,
                }
                strays &= strays - 1;
            }
        }
        waiting.iter().for_each(|&(tag, id)| self.write(self.vacancy(tag), tag, id));
        self.lease.release(waiting);
        Ok(())
    }

    /// Places the entries of what was bucket `index` that fit the two buckets it became, and
    /// returns a bit for each of the others. Their fill is counted here, since reading it back
    /// would wait for each store.
    #[inline(always)]
    fn adopt(&mut self, old: &Bucket, index: usize) -> u32 {
        let fill = |bucket: &Bucket| (bucket.matches(EMPTY) | 1 << SLOTS).trailing_zeros() as usize;
        let mut fills = [fill(self.at(2 * index)), fill(self.at(2 * index + 1))];
        let mut strays = 0;
        for slot in 0..fill(old) {
            let (tag, id) = (old.tags[slot % SLOTS], old.ids[slot % SLOTS]);
            let bucket = self.home(tag);
            if bucket / 2 == index && fills[bucket % 2] < SLOTS {
                self.write(Vacancy { bucket, slot: fills[bucket % 2] }, tag, id);
                fills[bucket % 2] += 1;
            } else {
                strays |= 1 << slot;
            }
        }
        strays
    }

    #[inline(always)]
    fn vacancy(&self, tag: u32) -> Vacancy {
        let mut index = self.home(tag);
        while self.at(index).tags[SLOTS - 1] != EMPTY {
            index += 1;
        }
        Vacancy { bucket: index, slot: self.at(index).matches(EMPTY).trailing_zeros() as usize }
    }
}

pub(super) struct Table {
    buckets: Buckets,
    len: usize,
    /// At this length, the table grows or refuses.
    threshold: usize,
    max_states: usize,
    watch: Watch,
}

impl Table {
    pub fn new(max_states: Option<u64>, watch: &Watch, account: &Account) -> Result<Self, Reason> {
        let buckets = Buckets::new(FIRST_BITS, account)?;
        let max_states = max_states.and_then(|max| max.try_into().ok()).unwrap_or(usize::MAX);
        let threshold = comfortable(buckets.len()).min(max_states);
        Ok(Self { buckets, len: 0, threshold, max_states, watch: watch.clone() })
    }

    #[inline(always)]
    pub fn prefetch(&self, tag: u32) {
        prefetch(self.buckets.home_address(tag));
    }

    /// The first id with this tag in its own bucket, or [`NO_GUESS`]; and where a search for it
    /// would go on, which is the next bucket if this one is full. Neither takes a branch.
    #[inline(always)]
    pub fn guess(&self, tag: u32) -> (StateId, *const u8) {
        let address = self.buckets.home_address(tag);
        // SAFETY: a tag's own bucket is inside the table.
        let bucket = unsafe { &*address };
        let candidates = bucket.matches(tag);
        let id = bucket.ids[candidates.trailing_zeros() as usize % SLOTS];
        // A tag is odd and `EMPTY` is even.
        let full = (bucket.tags[SLOTS - 1] & 1) as usize;
        (select_unpredictable(candidates == 0, NO_GUESS, id), address.wrapping_add(full).cast())
    }

    #[inline(always)]
    pub fn find(&self, tag: u32, is_it: impl FnMut(StateId) -> bool) -> Result<StateId, Vacancy> {
        self.buckets.find(tag, is_it)
    }

    /// Allows one more entry, and says where `vacancy` is after any growth.
    #[inline(always)]
    pub fn make_room(&mut self, tag: u32, vacancy: Vacancy) -> Result<Vacancy, Reason> {
        if self.len < self.threshold {
            return Ok(vacancy);
        }
        self.raise_threshold()?;
        Ok(self.buckets.vacancy(tag))
    }

    /// Gives the next id to `tag`.
    #[inline(always)]
    pub fn fill(&mut self, vacancy: Vacancy, tag: u32) -> StateId {
        let id = self.len as StateId;
        self.buckets.write(vacancy, tag, id);
        self.len += 1;
        id
    }

    #[cold]
    fn raise_threshold(&mut self) -> Result<(), Reason> {
        if self.len >= self.max_states {
            return Err(Reason::MaxStates);
        }
        let brim = brim(self.buckets.len());
        let threshold = match self.buckets.enlarge() {
            Ok(()) => {
                self.buckets.spread(&mut self.watch)?;
                comfortable(self.buckets.len())
            }
            Err(_) if self.len < brim => brim,
            Err(reason) => return Err(reason),
        };
        self.threshold = threshold.min(self.max_states);
        Ok(())
    }
}
