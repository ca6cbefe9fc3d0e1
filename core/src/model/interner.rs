//! Keeps one copy of each value that states refer to, for all workers.
//!
//! A value's id is its hash, so it does not depend on the order of a search, and another process
//! gives it the same. If that id is another value's, it takes the next.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam::utils::CachePadded;
use foldhash::HashMap;
use parking_lot::Mutex;

const SHARDS: usize = 64;

/// The ids below this stand for no value.
const LEAST_ID: u64 = 2;

type Shard<T> = HashMap<u64, Box<T>>;

/// None of its values is ever changed or removed.
pub struct Interner<T> {
    shards: [CachePadded<Mutex<Shard<T>>>; SHARDS],
    id_bits: u32,
    bytes: AtomicUsize,
}

impl<T> Interner<T> {
    /// Its ids have this many bits.
    pub fn new(id_bits: u32) -> Self {
        Self { shards: [(); SHARDS].map(|()| Default::default()), id_bits, bytes: 0.into() }
    }

    /// About how much memory it has taken since the last call, by any worker.
    pub fn take_growth(&self) -> usize {
        // A write would take the cache line from the other workers.
        if self.bytes.load(Relaxed) == 0 { 0 } else { self.bytes.swap(0, Relaxed) }
    }

    fn lasting(&self, value: &T) -> &T {
        // SAFETY: a value is in a box that neither changes nor goes before the interner does.
        unsafe { &*std::ptr::from_ref(value) }
    }

    /// The value that has this id.
    pub fn get(&self, id: u64) -> Option<&T> {
        Some(self.lasting(self.shards[id as usize % SHARDS].lock().get(&id)?))
    }

    /// The value that matches `draft`. If there is none, `make` gets the draft and an id, and gives
    /// the value and about how many bytes it takes.
    #[inline]
    pub fn intern<Draft>(
        &self,
        (hash, draft): (u64, Draft),
        matches: impl Fn(&Draft, &T) -> bool,
        make: impl FnOnce(Draft, u64) -> (T, usize),
    ) -> &T {
        let mut id = hash;
        loop {
            id = (id % (1 << self.id_bits)).max(LEAST_ID);
            let mut shard = self.shards[id as usize % SHARDS].lock();
            match shard.get(&id) {
                Some(known) if matches(&draft, known) => return self.lasting(known),
                Some(_) => id += 1,
                None => {
                    let (value, bytes) = make(draft, id);
                    self.bytes.fetch_add(bytes, Relaxed);
                    return self.lasting(shard.entry(id).or_insert(Box::new(value)));
                }
            }
        }
    }

    /// How many values it has.
    pub fn count(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().len()).sum()
    }

    /// Every value, in the order of their ids.
    #[expect(clippy::disallowed_methods, reason = "they are sorted")]
    pub fn all(&self) -> Vec<&T> {
        let mut all = Vec::new();
        for shard in &self.shards {
            all.extend(shard.lock().iter().map(|(&id, value)| (id, self.lasting(value))));
        }
        all.sort_unstable_by_key(|each| each.0);
        all.into_iter().map(|each| each.1).collect()
    }
}
