//! Stores each state once and numbers it.
//!
//! The [`Arena`] holds the states in the order they came, and the [`Table`] finds them by hash.
//! A lookup misses the cache twice, at the table and at the arena, so states are inserted a batch
//! at a time, in three passes: hash each state and start loading its bucket; read the bucket and
//! start loading the likely match; compare.
//!
//! Two other arrangements measured slower. Prefetches spread among the model's callbacks stall
//! them, because one that misses the TLB holds up what follows. In a loop of nothing but
//! prefetches, the processor drops some.

mod arena;
mod hash;
mod table;

use self::arena::{Arena, VariableArena};
use self::table::Table;
use crate::memory::{Account, Constant, Lease, Measured, Records};
use crate::watch::Watch;
use crate::{Reason, Successors};

/// A state's number: how many were stored before it.
pub(crate) type StateId = u32;

pub(crate) const NO_GUESS: StateId = StateId::MAX;

/// The most states that one search can store.
pub const MAX_STATES: u64 = table::MAX_ENTRIES as u64;

/// How many states are in flight at once. Their cache lines must all fit the first-level cache.
pub(crate) const WINDOW: usize = 96;

/// A set of states.
pub(crate) trait Store: Send {
    fn get(&self, id: StateId) -> &[u8];

    fn contains(&self, state: &[u8]) -> bool;

    /// Starts loading a state that will be wanted soon.
    fn prefetch(&self, id: StateId);

    /// Starts to insert a batch, and returns for each of its first states the id that it most
    /// likely has already, or [`NO_GUESS`]. The caller can then load its own data about them.
    fn start(&mut self, batch: &Successors) -> &[StateId];

    /// Inserts, in order, the states of the batch that was started. On an error, `receipt` covers
    /// those before it, and only `get` may be used afterwards.
    fn finish(&mut self, batch: &Successors, receipt: &mut Receipt) -> Result<(), Reason>;
}

/// What became of a batch.
pub(crate) struct Receipt {
    /// The id of each state, by position.
    pub ids: Vec<StateId>,
    /// The positions of the new states, in order.
    pub fresh: Vec<usize>,
    lease: Lease,
}

impl Receipt {
    pub fn new(account: &Account) -> Self {
        Self { ids: Vec::new(), fresh: Vec::new(), lease: account.lease() }
    }

    #[inline]
    fn reset(&mut self, len: usize) -> Result<(), Reason> {
        self.ids.clear();
        self.fresh.clear();
        self.lease.reserve(&mut self.ids, len)?;
        self.lease.reserve(&mut self.fresh, len)
    }
}

/// The store for states of `state_len` bytes, compiled for that length if it is short.
pub(crate) fn new(
    state_len: Option<usize>,
    max_states: Option<u64>,
    watch: &Watch,
    account: &Account,
) -> Result<Box<dyn Store>, Reason> {
    let table = Table::new(max_states, watch, account)?;
    macro_rules! by_length {
        ($($len:literal)+) => {
            match state_len {
                $(Some($len) => HashStore::boxed(Records::new(Constant::<$len>, account), table),)+
                Some(len) => HashStore::boxed(Records::new(Measured::new(len), account), table),
                None => HashStore::boxed(VariableArena::new(account), table),
            }
        };
    }
    Ok(by_length!(
         1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
    ))
}

struct HashStore<A> {
    arena: A,
    table: Table,
    tags: [u32; WINDOW],
    /// For each state in the window, the stored state that most likely equals it, or [`NO_GUESS`].
    guesses: [StateId; WINDOW],
}

impl<A: Arena> HashStore<A> {
    fn boxed(arena: A, table: Table) -> Box<dyn Store> {
        Box::new(Self { arena, table, tags: [0; _], guesses: [NO_GUESS; _] })
    }

    /// The first two passes, over the window from `start`.
    #[inline(never)]
    fn prepare(&mut self, batch: &Successors, start: usize) -> &[StateId] {
        let Self { arena, table, tags, guesses } = self;
        let count = WINDOW.min(batch.len() - start);
        for (position, tag) in (start..).zip(&mut tags[..count]) {
            *tag = table::tag(arena.hash(arena.in_batch(batch, position)));
            table.prefetch(*tag);
        }
        for (&tag, guess) in tags.iter().zip(&mut guesses[..count]) {
            let bucket;
            (*guess, bucket) = table.guess(tag);
            arena.prefetch(std::hint::select_unpredictable(
                *guess == NO_GUESS,
                bucket,
                arena.address(*guess),
            ));
        }
        &guesses[..count]
    }
}

impl<A: Arena> Store for HashStore<A> {
    fn get(&self, id: StateId) -> &[u8] {
        self.arena.get(id)
    }

    fn contains(&self, state: &[u8]) -> bool {
        let tag = table::tag(self.arena.hash(state));
        self.table.find(tag, |id| self.arena.get(id) == state).is_ok()
    }

    fn prefetch(&self, id: StateId) {
        self.arena.prefetch(self.arena.address(id));
    }

    fn start(&mut self, batch: &Successors) -> &[StateId] {
        self.prepare(batch, 0)
    }

    fn finish(&mut self, batch: &Successors, receipt: &mut Receipt) -> Result<(), Reason> {
        receipt.reset(batch.len())?;
        let mut start = 0;
        loop {
            let count = WINDOW.min(batch.len() - start);
            let Self { arena, table, tags, guesses } = self;
            for (offset, id) in guesses[..count].iter_mut().enumerate() {
                let state = arena.in_batch(batch, start + offset);
                if *id != NO_GUESS && arena.get(*id) == state {
                    continue;
                }
                let tag = tags[offset];
                let vacancy = match table.find(tag, |id| arena.get(id) == state) {
                    Ok(known) => {
                        *id = known;
                        continue;
                    }
                    Err(vacancy) => vacancy,
                };
                match table.make_room(tag, vacancy).and_then(|at| arena.push(state).map(|()| at)) {
                    Ok(vacancy) => *id = table.fill(vacancy, tag),
                    Err(reason) => {
                        receipt.ids.extend_from_slice(&guesses[..offset]);
                        return Err(reason);
                    }
                }
                receipt.fresh.push(start + offset);
            }
            receipt.ids.extend_from_slice(&guesses[..count]);
            start += count;
            if start == batch.len() {
                return Ok(());
            }
            self.prepare(batch, start);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::random::Random;
    use crate::watch::Signals;
    use crate::{Cancel, Step};

    fn watch() -> Watch {
        Watch::new(&Signals::new(Cancel::new()))
    }

    /// Inserts states that differ in few bytes, and compares every id with a B-tree's.
    fn agrees_with_a_map(mut store: Box<dyn Store>, state_len: Option<usize>, rounds: usize) {
        let account = Account::unlimited();
        let mut random = Random::new(1);
        let mut batch = Successors::new(state_len, &watch(), &account);
        let mut receipt = Receipt::new(&account);
        let mut expected = BTreeMap::new();
        for _ in 0..rounds {
            batch.truncate(0);
            batch.begin(false);
            for _ in 0..random.below(3 * WINDOW) {
                let mut state = vec![0; state_len.unwrap_or_else(|| random.below(40))];
                for _ in 0..2.min(state.len()) {
                    let place = random.below(state.len());
                    state[place] = random.below(4) as u8;
                }
                assert!(batch.push(Step::default(), &state));
            }
            let before = expected.len();
            store.start(&batch);
            store.finish(&batch, &mut receipt).unwrap();
            let mut fresh = Vec::new();
            for position in 0..batch.len() {
                let (state, next) = (batch.state(position), expected.len() as StateId);
                let id = *expected.entry(state.to_vec()).or_insert(next);
                fresh.extend((id == next).then_some(position));
                assert_eq!(receipt.ids[position], id);
                assert_eq!(store.get(id), state);
                assert!(store.contains(state));
            }
            assert_eq!(receipt.fresh, fresh);
            assert_eq!(expected.len() - before, fresh.len());
        }
    }

    #[test]
    fn every_length_numbers_states_like_a_map() {
        for state_len in (0..=70).chain([200, 5000]).map(Some).chain([None]) {
            let store = new(state_len, None, &watch(), &Account::unlimited()).unwrap();
            agrees_with_a_map(store, state_len, 30);
        }
    }

    struct ConstantHash<A>(A, u64);

    impl<A: Arena> Arena for ConstantHash<A> {
        fn hash(&self, _: &[u8]) -> u64 {
            self.1
        }

        fn get(&self, id: StateId) -> &[u8] {
            self.0.get(id)
        }

        fn address(&self, id: StateId) -> *const u8 {
            self.0.address(id)
        }

        fn prefetch(&self, _: *const u8) {}

        fn push(&mut self, state: &[u8]) -> Result<(), Reason> {
            self.0.push(state)
        }

        fn in_batch<'b>(&self, batch: &'b Successors, position: usize) -> &'b [u8] {
            self.0.in_batch(batch, position)
        }
    }

    #[test]
    fn a_constant_hash_loses_no_state() {
        let account = Account::unlimited();
        let table = || Table::new(None, &watch(), &account).unwrap();
        for hash in [0, u64::MAX] {
            let fixed = ConstantHash(Records::new(Constant::<19>, &account), hash);
            agrees_with_a_map(HashStore::boxed(fixed, table()), Some(19), 15);
            let variable = ConstantHash(VariableArena::new(&account), hash);
            agrees_with_a_map(HashStore::boxed(variable, table()), None, 15);
        }
    }
}
