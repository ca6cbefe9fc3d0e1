//! Makes a store of the layout that a search asks for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::arena::ShortArena;
use super::bitstate::Bits;
use super::interface::{InsertResult, StateId, Store};
use super::long::{LongStates, RECORD_LEN, patience_of};
use super::numbered::Numbering;
use super::open::OpenStates;
use super::set::{Fingerprints, Keys, LENGTHS, Set, table_for};
use super::table::Table;
use super::words::{Length, SHORT};
use crate::base::{Account, Reason, StopToken, scramble};
use crate::model::Successors;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    /// Every state has an id. Long ones are split once the first worker has `patience` bytes of them, or
    /// sooner, and never if that is `None`.
    Numbered { patience: Option<usize> },
    /// Exact, for states of `len` bytes, which lie in the table. Only open states have ids.
    InTable { len: usize },
    /// Lossy, with a fingerprint for each state.
    Hash,
    /// Lossy, with `bytes` of bits. It skips new states while the open ones fill `room` bytes.
    Bitstate { bytes: usize, room: usize },
}

impl Layout {
    /// The one that is smallest for these states, if no closed state is wanted again.
    pub fn in_table(state_len: Option<usize>) -> Option<Self> {
        state_len.filter(|len| LENGTHS.contains(len)).map(|len| Self::InTable { len })
    }

    /// That of one trial in a race, if this is the first's.
    pub fn of_trial(self, trial: usize, trials: usize) -> Self {
        match self {
            Self::Numbered { patience } => {
                Self::Numbered { patience: patience_of(trial, trials, patience) }
            }
            other => other,
        }
    }

    /// Whether a state keeps its id for ever. If not, the search must release those it is done with.
    pub fn is_numbered(self) -> bool {
        matches!(self, Self::Numbered { .. })
    }
}

enum Parts {
    Short(Numbering, usize),
    Long(Numbering, LongStates),
    InTable(OpenStates, Arc<Table>, usize),
    Hash(OpenStates, Arc<Table>, Fingerprints),
    Bitstate(OpenStates, Arc<Bits>),
}

/// What the workers of one store have in common.
pub(crate) struct SharedStore {
    parts: Parts,
    /// Whether each worker has been given its way to the store.
    has_joined: Box<[AtomicBool]>,
}

impl SharedStore {
    /// `seed` chooses the hash of a lossy store.
    pub fn new(
        (layout, seed): (Layout, u64),
        state_len: Option<usize>,
        workers: usize,
        max_states: Option<u64>,
        account: &Account,
    ) -> Result<Self, Reason> {
        let seed = scramble(seed);
        let numbering = |record_len| Numbering::new(record_len, workers, max_states, account);
        let open = |room| OpenStates::new(state_len, workers, room, account);
        let set = |bits| table_for(bits, workers, max_states, account);
        let parts = match (layout, state_len) {
            (Layout::Numbered { .. }, Some(len @ ..=SHORT)) => Parts::Short(numbering(len)?, len),
            (Layout::Numbered { patience }, _) => {
                Parts::Long(numbering(RECORD_LEN)?, LongStates::new(workers, patience, account)?)
            }
            (Layout::InTable { len }, _) => {
                Parts::InTable(open(usize::MAX), set(8 * len as u32)?, len)
            }
            (Layout::Hash, _) => {
                let keys = Fingerprints { seed };
                Parts::Hash(open(usize::MAX), set(keys.bits())?, keys)
            }
            (Layout::Bitstate { bytes, room }, _) => {
                Parts::Bitstate(open(room), Bits::new((bytes, seed), workers, max_states, account)?)
            }
        };
        Ok(Self { parts, has_joined: (0..workers).map(|_| false.into()).collect() })
    }

    /// One worker's way to the store.
    ///
    /// # Panics
    /// If that worker has had one.
    pub fn join(&self, worker: usize, stop: &StopToken) -> Box<dyn Store> {
        assert!(!self.has_joined[worker].swap(true, Relaxed));
        // SAFETY: no other has this number, and the parts decide the kind of arena.
        unsafe {
            match &self.parts {
                Parts::Short(ids, len) => match len.div_ceil(8) {
                    ..=1 => boxed(|| ids.store(worker, stop, ShortArena::<1>::new)),
                    2 => boxed(|| ids.store(worker, stop, ShortArena::<2>::new)),
                    3 => boxed(|| ids.store(worker, stop, ShortArena::<3>::new)),
                    4 => boxed(|| ids.store(worker, stop, ShortArena::<4>::new)),
                    5 => boxed(|| ids.store(worker, stop, ShortArena::<5>::new)),
                    6 => boxed(|| ids.store(worker, stop, ShortArena::<6>::new)),
                    7 => boxed(|| ids.store(worker, stop, ShortArena::<7>::new)),
                    _ => boxed(|| ids.store(worker, stop, ShortArena::<8>::new)),
                },
                Parts::Long(ids, long) => {
                    boxed(|| ids.store(worker, stop, |records| long.arena(records, worker, stop)))
                }
                Parts::InTable(open, table, len @ ..=8) => boxed(|| {
                    open.store(worker, Set::new(table, Length::<1>::new(*len), worker, stop))
                }),
                Parts::InTable(open, table, len) => boxed(|| {
                    open.store(worker, Set::new(table, Length::<2>::new(*len), worker, stop))
                }),
                Parts::Hash(open, table, keys) => {
                    boxed(|| open.store(worker, Set::new(table, *keys, worker, stop)))
                }
                Parts::Bitstate(open, bits) => boxed(|| open.store(worker, bits.filter(worker))),
            }
        }
    }

    /// If the store is lossy, how many states it expects to have taken for ones that it had seen.
    pub fn omissions(&self) -> Option<f64> {
        match &self.parts {
            Parts::Hash(_, table, _) => Some(Fingerprints::omissions(table.len())),
            Parts::Bitstate(_, bits) => Some(bits.omissions()),
            _ => None,
        }
    }
}

/// A numbered store of one worker that splits no state, so that several can be borrowed at once.
pub(crate) struct WholeStates(Box<dyn Store>);

impl WholeStates {
    pub fn new(
        state_len: Option<usize>,
        stop: &StopToken,
        account: &Account,
    ) -> Result<Self, Reason> {
        let layout = Layout::Numbered { patience: None };
        Ok(Self(SharedStore::new((layout, 0), state_len, 1, None, account)?.join(0, stop)))
    }

    pub fn insert(
        &mut self,
        batch: &Successors,
        inserted: &mut InsertResult,
    ) -> Result<(), Reason> {
        self.0.insert(batch, inserted)
    }

    pub fn get(&self, id: StateId) -> &[u8] {
        self.0.whole(id).expect("a store without patience splits no state")
    }
}

/// A store takes kilobytes. With a frame for each kind, only the one that is made needs stack.
#[inline(never)]
fn boxed<S: Store + 'static>(make: impl FnOnce() -> S) -> Box<dyn Store> {
    Box::new(make())
}
