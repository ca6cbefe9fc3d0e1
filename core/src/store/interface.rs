//! What a search asks of a store.

use std::io::{self, Read, Write};

use crate::base::{Account, Lease, Reason};
use crate::model::Successors;

/// A state's number. In a numbered store on one worker, it is how many were stored before it.
pub(crate) type StateId = u32;

pub(super) const NO_STATE: StateId = StateId::MAX;

/// How many states are in flight at once: enough to hide the wait for the first, and so few that
/// their cache lines fit the first-level cache.
pub(crate) const WINDOW: usize = 256;

/// An entry for each state of a window. It is on the heap, since a store is made on the caller's
/// stack, which may be small.
pub(crate) type Window<T> = Box<[T; WINDOW]>;

/// The visited set, which answers "have I seen this?".
pub(crate) trait Visited {
    /// Inserts the states of a batch, in order. After an error, `inserted` covers the states before
    /// it.
    fn insert(&mut self, batch: &Successors, inserted: &mut InsertResult) -> Result<(), Reason>;

    /// The id of a state that it has. That means nothing in a store that keeps only open states. It may
    /// miss a state that another worker is inserting.
    fn find(&mut self, state: &[u8]) -> Result<Option<StateId>, Reason>;
}

/// Gives back the states that the visited set has numbered.
pub(crate) trait States {
    /// A state that is stored in parts has to be put together, which takes memory.
    fn get(&mut self, id: StateId) -> Result<&[u8], Reason>;

    /// The state, if it is stored in one piece.
    fn whole(&self, id: StateId) -> Option<&[u8]>;

    /// Starts loading a state that will be wanted soon.
    fn prefetch(&self, id: StateId);

    /// Says that no worker will ask for a state again. A store that keeps only open states then
    /// gives its id to another.
    fn release(&mut self, _: StateId) -> Result<(), Reason> {
        Ok(())
    }
}

/// One worker's way to a store. It knows nothing of paths, which are in the search's node table.
pub(crate) trait Store: Visited + States + Send {
    /// Writes the whole store, while this worker and all `others` rest between two batches.
    fn save(&self, others: &[&dyn Store], out: &mut dyn Write) -> io::Result<()>;

    /// Reads what a store of the same layout has saved, before any other worker joins. It trusts
    /// its input.
    fn load(&mut self, input: &mut dyn Read) -> io::Result<()>;

    /// The starts and ends of the runs of ids that this worker may use again.
    fn released(&self) -> Vec<[StateId; 2]> {
        Vec::new()
    }
}

/// What became of a batch.
pub(crate) struct InsertResult {
    /// The id of each state, by position. A store that keeps only open states numbers only new ones.
    pub ids: Vec<StateId>,
    /// The positions of the new states, in order.
    pub fresh: Vec<usize>,
    /// How many new states a lossy store passed over, for want of room to keep them open.
    pub skipped: u64,
    /// Whether the store has marked new states as seen, and then found no memory to keep them.
    pub has_lost_states: bool,
    /// Every id so far is below this.
    pub end_of_ids: StateId,
    lease: Lease,
}

impl InsertResult {
    pub fn new(account: &Account) -> Self {
        let (ids, fresh) = Default::default();
        Self {
            ids,
            fresh,
            skipped: 0,
            has_lost_states: false,
            end_of_ids: 0,
            lease: account.lease(),
        }
    }

    #[inline]
    pub(super) fn reset(&mut self, len: usize) -> Result<(), Reason> {
        self.ids.clear();
        self.fresh.clear();
        self.skipped = 0;
        self.lease.reserve(&mut self.ids, len)?;
        self.lease.reserve(&mut self.fresh, len)
    }
}
