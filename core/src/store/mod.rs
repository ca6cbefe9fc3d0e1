//! Stores each state once and numbers it.
//!
//! The [`Arena`] holds the states in the order they came, and the [`Table`] finds them by hash.
//! A lookup misses the cache twice, at the table and at the arena, so states are inserted a batch
//! at a time: one pass starts all loads of a kind, and the next uses them.

mod arena;
mod layout;
mod table;

use self::arena::{Arena, FixedArena, VariableArena};
use self::layout::{AnyLength, Layout, with_layout};
use self::table::Table;
use crate::memory::{Account, Lease};
use crate::watch::Watch;
use crate::{Reason, Successors};

/// A state's number: how many were stored before it.
pub(crate) type StateId = u32;

/// The most states that one search can store.
pub const MAX_STATES: u64 = table::MAX_ENTRIES as u64;

/// How many states are in flight at once. Their cache lines must all fit the first-level cache.
pub(crate) const WINDOW: usize = 128;

/// A set of states.
pub(crate) trait Store: Send {
    fn get(&self, id: StateId) -> &[u8];

    fn contains(&self, state: &[u8]) -> bool;

    /// Starts loading a state that will be wanted soon.
    fn prefetch(&self, id: StateId);

    /// Inserts the batch's states in order. On an error, `receipt` covers those before it.
    fn insert(&mut self, batch: &Successors, receipt: &mut Receipt) -> Result<(), Reason>;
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

/// The store for states of `state_len` bytes, compiled for that length if it is a common one.
pub(crate) fn new(
    state_len: Option<usize>,
    max_states: Option<u64>,
    watch: &Watch,
    account: &Account,
) -> Result<Box<dyn Store>, Reason> {
    let table = Table::new(max_states, watch, account)?;
    Ok(match state_len {
        None => Box::new(HashStore::new(AnyLength, VariableArena::new(account), table)),
        Some(len) => with_layout!(len, |layout| {
            Box::new(HashStore::new(layout, FixedArena::new(len, account), table))
        }),
    })
}

struct HashStore<L, A> {
    layout: L,
    arena: A,
    table: Table,
    tags: [u32; WINDOW],
    /// For each state in the window, the stored state that most likely equals it.
    guesses: [Option<StateId>; WINDOW],
}

impl<L: Layout, A: Arena> HashStore<L, A> {
    fn new(layout: L, arena: A, table: Table) -> Self {
        Self { layout, arena, table, tags: [0; _], guesses: [None; _] }
    }

    #[inline(always)]
    fn holds_at(&self, id: StateId, state: &[u8]) -> bool {
        self.layout.equal(self.arena.get(id), state)
    }

    #[inline(always)]
    fn find_or_add(&mut self, tag: u32, state: &[u8]) -> Result<(StateId, bool), Reason> {
        let vacancy = match self.table.find(tag, |id| self.holds_at(id, state)) {
            Ok(id) => return Ok((id, false)),
            Err(vacancy) => vacancy,
        };
        let vacancy = self.table.make_room(tag, vacancy)?;
        self.layout.copy(state, self.arena.append(state.len())?);
        Ok((self.table.fill(vacancy, tag), true))
    }
}

impl<L: Layout, A: Arena> Store for HashStore<L, A> {
    fn get(&self, id: StateId) -> &[u8] {
        self.arena.get(id)
    }

    fn contains(&self, state: &[u8]) -> bool {
        let tag = table::tag(self.layout.hash(state));
        self.table.find(tag, |id| self.holds_at(id, state)).is_ok()
    }

    fn prefetch(&self, id: StateId) {
        self.arena.prefetch(id);
    }

    fn insert(&mut self, batch: &Successors, receipt: &mut Receipt) -> Result<(), Reason> {
        receipt.reset(batch.len())?;
        for start in (0..batch.len()).step_by(WINDOW) {
            let count = WINDOW.min(batch.len() - start);
            for offset in 0..count {
                let state = self.arena.in_batch(batch, start + offset);
                self.tags[offset] = table::tag(self.layout.hash(state));
                self.table.prefetch(self.tags[offset]);
            }
            for offset in 0..count {
                self.guesses[offset] = self.table.guess(self.tags[offset]);
                self.arena.prefetch(self.guesses[offset].unwrap_or(0));
            }
            for offset in 0..count {
                let state = self.arena.in_batch(batch, start + offset);
                let (id, is_new) = match self.guesses[offset] {
                    Some(id) if self.holds_at(id, state) => (id, false),
                    _ => self.find_or_add(self.tags[offset], state)?,
                };
                receipt.ids.push(id);
                if is_new {
                    receipt.fresh.push(start + offset);
                }
            }
        }
        Ok(())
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
            store.insert(&batch, &mut receipt).unwrap();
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

    struct ConstantHash<L>(L, u64);

    impl<L: Layout> Layout for ConstantHash<L> {
        fn hash(&self, _: &[u8]) -> u64 {
            self.1
        }

        fn equal(&self, a: &[u8], b: &[u8]) -> bool {
            self.0.equal(a, b)
        }
    }

    #[test]
    fn a_constant_hash_loses_no_state() {
        let account = Account::unlimited();
        for hash in [0, u64::MAX] {
            let table = || Table::new(None, &watch(), &account).unwrap();
            for len in [3, 5, 8, 19, 64] {
                let store: Box<dyn Store> = with_layout!(len, |layout| {
                    let arena = FixedArena::new(len, &account);
                    Box::new(HashStore::new(ConstantHash(layout, hash), arena, table()))
                });
                agrees_with_a_map(store, Some(len), 6);
            }
            let arena = VariableArena::new(&account);
            let store = HashStore::new(ConstantHash(AnyLength, hash), arena, table());
            agrees_with_a_map(Box::new(store), None, 6);
        }
    }
}
