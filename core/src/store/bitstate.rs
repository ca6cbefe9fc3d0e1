//! Bitstate hashing (Holzmann, 1987): a state sets a few bits, and counts as seen if all were set.
//!
//! A state's bits lie in one cache line, as in the blocked Bloom filter of Putze, Sanders and
//! Singler (2007). The bits order no other memory, so they are `Relaxed`.
//!
//! A worker that finds a bit missing locks the line and looks again, so exactly one wins a state.
//! Letting the setter of the last bit win would need no lock, but nobody would win if another state
//! set that bit first. Looking up a known state takes no lock.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam::utils::{Backoff, CachePadded};

use super::interface::{WINDOW, Window};
use super::open::Filter;
use crate::base::{
    Account, Lease, Reason, Region, prefetch, read_plain, scramble, seeded_hash_of, write_plain,
};
use crate::model::Successors;

type Line = [AtomicU64; 8];

/// The bits that a state sets. More lose fewer states in an empty filter, and fill it sooner.
const PROBES: usize = 4;
const LINE_BITS: u64 = 8 * size_of::<Line>() as u64;

/// The risk of loss is measured at one new state in this many, since counting bits is slow.
const SAMPLE: u64 = 8;

/// Holds a line by its last bit, which no state uses. Only the holder changes the line.
struct LineLock<'b>(&'b AtomicU64);

impl<'b> LineLock<'b> {
    const BIT: u64 = 1 << 63;

    #[inline(always)]
    fn new([.., word]: &'b Line) -> Self {
        let backoff = Backoff::new();
        // It acquires the bits that the last holder released in `drop`.
        while word.fetch_or(Self::BIT, Acquire) & Self::BIT != 0 {
            backoff.snooze();
        }
        Self(word)
    }
}

impl Drop for LineLock<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) & !Self::BIT, Release);
    }
}

pub(super) struct Bits {
    region: Region,
    lines: usize,
    seed: u64,
    /// How many more states may be stored, if there is a limit.
    allowed: Option<CachePadded<AtomicU64>>,
    /// For each worker, how many states it has stored, and the bits of how many it expects to have lost.
    counts: Box<[CachePadded<[AtomicU64; 2]>]>,
    _lease: Lease,
}

impl Bits {
    pub fn new(
        (bytes, seed): (usize, u64),
        workers: usize,
        max_states: Option<u64>,
        account: &Account,
    ) -> Result<Arc<Self>, Reason> {
        let (lines, mut lease) = ((bytes / size_of::<Line>()).max(1), account.lease());
        lease.grow(lines * size_of::<Line>())?;
        Ok(Arc::new(Self {
            region: Region::new(lease.bytes())?,
            lines,
            seed,
            allowed: max_states.map(|max| CachePadded::new(max.into())),
            counts: (0..workers).map(|_| CachePadded::default()).collect(),
            _lease: lease,
        }))
    }

    pub fn filter(self: &Arc<Self>, worker: usize) -> Bitstate {
        Bitstate { bits: self.clone(), worker, hashes: Box::new([0; WINDOW]) }
    }

    /// How many states are expected to have been taken for ones that were seen.
    pub fn omissions(&self) -> f64 {
        // While most lines are empty, the samples may miss every pair of states that shares one.
        let pairs = (self.stored() as f64).powi(2) / 2.0 / self.lines as f64;
        self.sampled_omissions().max(pairs * (PROBES as f64 / LINE_BITS as f64).powi(PROBES as i32))
    }

    fn sampled_omissions(&self) -> f64 {
        self.counts.iter().map(|own| f64::from_bits(own[1].load(Relaxed))).sum()
    }

    fn stored(&self) -> u64 {
        self.counts.iter().map(|own| own[0].load(Relaxed)).sum()
    }

    #[inline(always)]
    fn line(&self, hash: u64) -> &Line {
        let index = ((u128::from(hash) * self.lines as u128) >> 64) as usize;
        // SAFETY: the line lies in the region, which is aligned, zeroed and only used as atomics.
        unsafe { &*self.region.start().cast::<Line>().add(index) }
    }

    /// The words and bits of a hash.
    #[inline(always)]
    fn probes(&self, hash: u64) -> [(&AtomicU64, u64); PROBES] {
        let (line, bits) = (self.line(hash), scramble(hash));
        std::array::from_fn(|probe| {
            // The last bit is the lock.
            let bit = ((bits >> (16 * probe)) % LINE_BITS).min(LINE_BITS - 2);
            (&line[bit as usize / 64], 1 << (bit % 64))
        })
    }

    #[inline(always)]
    fn has(&self, hash: u64) -> bool {
        self.probes(hash).iter().fold(0, |unset, (word, bit)| unset | !word.load(Relaxed) & bit)
            == 0
    }
}

/// One worker's way to the bits.
pub(super) struct Bitstate {
    bits: Arc<Bits>,
    worker: usize,
    hashes: Window<u64>,
}

impl Bitstate {
    /// If a new state is lost in this line with the chance p, then p / (1 - p) are lost there for
    /// each that is not.
    fn note_risk(&self, hash: u64, is_locked: bool) {
        let set: u32 =
            self.bits.line(hash).iter().map(|word| word.load(Relaxed).count_ones()).sum();
        let chance = (f64::from(set - u32::from(is_locked)) / LINE_BITS as f64).powi(PROBES as i32);
        let own = &self.bits.counts[self.worker][1];
        let sum = f64::from_bits(own.load(Relaxed)) + SAMPLE as f64 * chance / (1.0 - chance);
        own.store(sum.to_bits(), Relaxed);
    }

    /// Says whether the hash was new.
    #[inline(always)]
    fn mark(&mut self, hash: u64) -> Result<bool, Reason> {
        if self.bits.has(hash) {
            return Ok(false);
        }
        let lock = (self.bits.counts.len() > 1).then(|| LineLock::new(self.bits.line(hash)));
        if lock.is_some() && self.bits.has(hash) {
            return Ok(false);
        }
        if let Some(allowed) = &self.bits.allowed {
            let one_less = |left: u64| left.checked_sub(1).ok_or(Reason::MaxStates);
            let mut left = allowed.load(Relaxed);
            while let Err(now) = allowed.compare_exchange(left, one_less(left)?, Relaxed, Relaxed) {
                left = now;
            }
        }
        let stored = &self.bits.counts[self.worker][0];
        stored.store(stored.load(Relaxed) + 1, Relaxed);
        if stored.load(Relaxed).is_multiple_of(SAMPLE) {
            self.note_risk(hash, lock.is_some());
        }
        for (word, bit) in self.bits.probes(hash) {
            word.store(word.load(Relaxed) | bit, Relaxed);
        }
        Ok(true)
    }
}

impl Filter for Bitstate {
    #[inline(always)]
    fn insert(
        &mut self,
        batch: &Successors,
        positions: &mut Range<usize>,
        fresh: &mut Vec<usize>,
    ) -> Result<(), Reason> {
        for (position, hash) in positions.clone().zip(self.hashes.iter_mut()) {
            *hash = seeded_hash_of(self.bits.seed, batch.state(position));
            prefetch(self.bits.line(*hash));
        }
        for index in 0..positions.len() {
            if self.mark(self.hashes[index])? {
                fresh.push(positions.start);
            }
            positions.start += 1;
        }
        Ok(())
    }

    fn contains(&mut self, state: &[u8]) -> Result<bool, Reason> {
        Ok(self.bits.has(seeded_hash_of(self.bits.seed, state)))
    }

    fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        let Bits { region, lines, .. } = &*self.bits;
        write_plain(out, [self.bits.stored(), self.bits.sampled_omissions().to_bits()])?;
        // SAFETY: no worker is inserting.
        out.write_all(unsafe { &*region.bytes(lines * size_of::<Line>()) })
    }

    fn load(&mut self, input: &mut dyn Read) -> io::Result<()> {
        let (Bits { region, lines, counts, allowed, .. }, saved) =
            (&*self.bits, read_plain::<[u64; 2]>(input)?);
        counts[self.worker].iter().zip(saved).for_each(|(own, count)| own.store(count, Relaxed));
        allowed
            .iter()
            .for_each(|left| left.store(left.load(Relaxed).saturating_sub(saved[0]), Relaxed));
        // SAFETY: no other worker has joined.
        input.read_exact(unsafe { &mut *region.bytes(lines * size_of::<Line>()) })
    }
}
