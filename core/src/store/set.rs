//! A set of short keys that lie in the table itself. A key is a whole state or its fingerprint.
//!
//! A state is mixed in a way that can be undone, so its key is both its hash and its identity. The
//! top of a key chooses its bucket, and so need not be stored (after Cleary, 1984). Keys that differ
//! only there have homes far apart, and no entry may stray so far from its own. A bucket and an
//! entry therefore fit exactly one key.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use super::buckets::{Buckets, Glance, Shape, View, tag_of};
use super::interface::{WINDOW, Window};
use super::open::Filter;
use super::refill::Entries;
use super::slots::{Bucket, Candidate, Entry, PUBLISHED};
use super::sync::Ordering::Relaxed;
use super::table::{FIRST_CAPACITY, Table, TableHandle};
use super::words::Length;
use crate::base::{Account, HUGE_PAGE, Reason, StopToken, seeded_hash_of};
use crate::model::Successors;

/// The lengths of state that take less memory in the table than beside it.
pub(super) const LENGTHS: Range<usize> = 4..13;

/// An entry may lie at least 2 to the power of this many slots from its home.
const STRAY_BITS: u32 = if cfg!(test) { 7 } else { 10 };
const TAG_BITS: u32 = 7;
const RECENT_BITS: u32 = 10;

const ODD: [u64; 3] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0x9e37_79b9_7f4a_7c15];

/// The top of a key is a `hash` of up to 64 bits, whose low bits are zeros. Longer keys have `rest`.
#[derive(Clone, Copy, Default)]
pub(super) struct Key {
    hash: u64,
    rest: u32,
}

/// Makes a state's key.
pub(super) trait Keys: Copy + Send + 'static {
    /// The length of a key, from 32 to 96.
    fn bits(self) -> u32;

    fn key(self, state: &[u8]) -> Key;

    #[inline(always)]
    fn in_batch(self, batch: &Successors, position: usize) -> Key {
        self.key(batch.state(position))
    }
}

/// Permutes the values that have only the bits of `mask`, which are the highest.
#[inline(always)]
fn mixed(value: u64, mask: u64) -> u64 {
    let stirred = |value: u64| value ^ (value >> 23 & mask);
    stirred(stirred(stirred(value).wrapping_mul(ODD[0])).wrapping_mul(ODD[1]))
}

/// No two states of one length have the same key.
impl<const WORDS: usize> Keys for Length<WORDS> {
    #[inline(always)]
    fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    #[inline(always)]
    fn key(self, state: &[u8]) -> Key {
        let (words, unused) = (self.read(state), 64 * WORDS as u32 - self.bits());
        if WORDS == 1 {
            return Key { hash: mixed(words[0] << unused, u64::MAX << unused), rest: 0 };
        }
        let rest = words[WORDS - 1] >> unused;
        let hash = mixed(words[0] ^ rest.wrapping_mul(ODD[2]), u64::MAX);
        // The tag comes from here, so this must be mixed too.
        Key { hash, rest: (rest ^ (hash & u64::MAX >> unused)) as u32 }
    }

    #[inline(always)]
    fn in_batch(self, batch: &Successors, position: usize) -> Key {
        self.key(&batch.bytes()[position * self.bytes()..])
    }
}

/// Two states have the same key once in 2^64 times.
#[derive(Clone, Copy)]
pub(super) struct Fingerprints {
    pub seed: u64,
}

impl Fingerprints {
    /// How many states are expected to have been lost, by the time that this many are stored.
    pub fn omissions(stored: usize) -> f64 {
        stored as f64 * stored.saturating_sub(1) as f64 / 2f64.powi(65)
    }
}

impl Keys for Fingerprints {
    #[inline(always)]
    fn bits(self) -> u32 {
        64
    }

    #[inline(always)]
    fn key(self, state: &[u8]) -> Key {
        Key { hash: seeded_hash_of(self.seed, state), rest: 0 }
    }
}

/// How the keys of one length lie in a table of one shape.
#[derive(Clone, Copy)]
struct Cut {
    /// The zeros at the end of a hash, and the bits in a key's `rest`. One of them is 0.
    zeros: u32,
    rest: u32,
    /// The bits of a hash that are stored.
    kept: u64,
    /// The number of buckets that an entry may be in.
    limit: usize,
}

impl Cut {
    #[inline(always)]
    fn new(bits: u32, shape: Shape) -> Self {
        let dropped = bits.saturating_sub(TAG_BITS + 8 * shape.width as u32);
        let (zeros, rest) = (64u32.saturating_sub(bits), bits.saturating_sub(64));
        Self { zeros, rest, kept: u64::MAX >> dropped, limit: shape.count >> dropped }
    }

    #[inline(always)]
    fn slot(self, key: Key) -> (u8, Entry) {
        let kept = (key.hash & self.kept) >> self.zeros;
        let stored = (Entry::from(kept) * Entry::from(1u64 << self.rest)) | Entry::from(key.rest);
        (tag_of(stored as u64), stored >> TAG_BITS)
    }

    /// The key of a slot, in the bucket that is the home of hashes up to `last_hash`.
    #[inline(always)]
    fn key(self, (tag, entry): (u8, Entry), last_hash: u64) -> Key {
        let stored = entry << TAG_BITS | Entry::from(tag - PUBLISHED);
        let kept = ((stored >> (self.rest % 64)) as u64) << self.zeros;
        let hash = last_hash.wrapping_sub(last_hash.wrapping_sub(kept) & self.kept);
        Key { hash, rest: (stored as u64 & !(u64::MAX << self.rest)) as u32 }
    }
}

struct Sought(Entry);

impl Candidate for Sought {
    type Refusal = Reason;

    #[inline(always)]
    fn is(&mut self, entry: Entry) -> Result<bool, Reason> {
        Ok(entry == self.0)
    }

    #[inline(always)]
    fn entry(&mut self) -> Result<Entry, Reason> {
        Ok(self.0)
    }
}

/// The length of keys, which is all that a refill must know of them.
struct Bits(u32);

impl Entries for Bits {
    const NEED_OLD: bool = true;

    fn width(&self, capacity: usize) -> usize {
        let implied = capacity.ilog2().saturating_sub(STRAY_BITS);
        ((self.0 - TAG_BITS).saturating_sub(implied).div_ceil(8) as usize).max(3)
    }

    fn parts(&self, old: &Buckets) -> usize {
        old.shape.bytes().div_ceil(HUGE_PAGE)
    }

    /// Keys keep their order, so this reads and writes from front to back.
    unsafe fn refill(
        &self,
        part: usize,
        old: Option<&Buckets>,
        new: View,
        is_shared: bool,
    ) -> Result<(), Reason> {
        let old = old.ok_or(Reason::Capacity)?;
        let (from, to) = (Cut::new(self.0, old.shape), Cut::new(self.0, new.shape));
        let count = HUGE_PAGE / old.shape.size;
        for (line, last_hash) in old.view().range(part * count..(part + 1) * count) {
            let free = line.scan(PUBLISHED).1 | 1 << old.shape.slots;
            for slot in 0..free.trailing_zeros() as usize {
                // SAFETY: the slot is published.
                let entry = unsafe { line.read(slot) };
                let key = from.key((line.tag(slot).load(Relaxed), entry), last_hash);
                // SAFETY: the caller's promise.
                if !unsafe { new.place((key.hash, to.limit), to.slot(key), is_shared) } {
                    return Err(Reason::Capacity);
                }
            }
        }
        // SAFETY: no part is read twice.
        unsafe { old.region.discard(part * HUGE_PAGE, HUGE_PAGE) };
        Ok(())
    }
}

/// The keys that a worker has met last, by the top of their hashes. Two threads that move in either
/// order reach one state, so about two successors in five are here.
struct Recent([Key; 1 << RECENT_BITS]);

impl Recent {
    /// Each place starts with a key that belongs in another, and so is never found.
    fn new() -> Self {
        Self(std::array::from_fn(|at| Key { hash: !(at as u64) << (64 - RECENT_BITS), rest: 0 }))
    }

    /// Says whether it was missing.
    #[inline(always)]
    fn insert(&mut self, key: Key) -> bool {
        let old = std::mem::replace(&mut self.0[(key.hash >> (64 - RECENT_BITS)) as usize], key);
        (old.hash != key.hash) | (old.rest != key.rest)
    }
}

pub(super) struct Set<K> {
    table: TableHandle,
    keys: K,
    recent: Recent,
    /// The keys that may be new, with their positions.
    window: Window<(Key, usize)>,
}

/// The table for keys of this many bits.
pub(super) fn table_for(
    bits: u32,
    workers: usize,
    max_states: Option<u64>,
    account: &Account,
) -> Result<Arc<Table>, Reason> {
    Table::new((Bits(bits).width(FIRST_CAPACITY), 0), workers, max_states, account)
}

impl<K: Keys> Set<K> {
    /// # Safety
    /// As for [`Table::handle`].
    pub unsafe fn new(table: &Arc<Table>, keys: K, worker: usize, stop: &StopToken) -> Self {
        // SAFETY: the caller's promise.
        let table = unsafe { table.handle(worker, stop) };
        Self { table, keys, recent: Recent::new(), window: Box::new([Default::default(); WINDOW]) }
    }
}

impl<K: Keys> Filter for Set<K> {
    #[inline(always)]
    fn insert(
        &mut self,
        batch: &Successors,
        positions: &mut Range<usize>,
        fresh: &mut Vec<usize>,
    ) -> Result<(), Reason> {
        let Self { table, keys, recent, window } = self;
        // Each pass moves the keys that may still be new to the front, and takes no branch for that.
        let mut unsure = None;
        let result = table.with(&mut Bits(keys.bits()), |pass, _| {
            let (view, cut) = (pass.view, Cut::new(keys.bits(), pass.view.shape));
            let unsure = unsure.get_or_insert_with(|| {
                let mut unseen = 0;
                for position in positions.clone() {
                    let key = keys.in_batch(batch, position);
                    view.home_of(key.hash).prefetch();
                    window[unseen % WINDOW] = (key, position);
                    unseen += usize::from(recent.insert(key));
                }
                let mut absent = 0;
                for index in 0..unseen {
                    let (key, position) = window[index % WINDOW];
                    let (home, (tag, sought)) = (view.home_of(key.hash), cut.slot(key));
                    let Glance { has_tag, entry, is_full } = home.glance(tag);
                    let is_absent = !has_tag | (entry != sought);
                    home.prefetch_overflow(is_full & is_absent);
                    window[absent % WINDOW] = (key, position);
                    absent += usize::from(is_absent);
                }
                0..absent
            });
            for &(key, position) in &window[unsure.clone()] {
                let (tag, entry) = cut.slot(key);
                positions.start = position;
                if pass.insert((key.hash, cut.limit), (tag, &mut Sought(entry)))?.1 {
                    fresh.push(position);
                }
                unsure.start += 1;
            }
            positions.start = positions.end;
            Ok(())
        });
        // Some keys did not get as far as the table.
        result.inspect_err(|_| *recent = Recent::new())
    }

    fn contains(&mut self, state: &[u8]) -> Result<bool, Reason> {
        let (key, bits) = (self.keys.key(state), self.keys.bits());
        self.table.with(&mut Bits(bits), |pass, _| {
            let cut = Cut::new(bits, pass.view.shape);
            let (tag, entry) = cut.slot(key);
            Ok(pass.find((key.hash, cut.limit), (tag, &mut Sought(entry)))?.is_some())
        })
    }

    fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        self.table.save::<Bits>(out)
    }

    fn load(&mut self, input: &mut dyn Read) -> io::Result<()> {
        self.table.load(&Bits(self.keys.bits()), input)
    }
}
