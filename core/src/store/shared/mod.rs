//! One store for several workers.
//!
//! Lookups and insertions take no lock (`slots.rs`). Ids come to each worker in blocks, so that it
//! writes memory of its own; drawing a block takes a lock. Growth is a pause (`table.rs`).

mod gate;
mod slots;
mod spread;
mod sync;
mod table;

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use self::slots::{Candidate, Entry};
use self::table::{Era, SharedTable};
use super::arena::{Arena, Heap, PLACE_LEN};
use super::window::Window;
use super::{Builder, NO_GUESS, Receipt, StateId, Store, buckets, specialised};
use crate::memory::{Account, HUGE_PAGE, Rows, SharedChunks, SharedRecords, Stride};
use crate::watch::Watch;
use crate::{Reason, Successors};

/// A block's entries in the narrowest side table then fill a huge page.
const MAX_BLOCK: usize = HUGE_PAGE / size_of::<StateId>();

/// What the workers have in common.
pub(crate) struct SharedStates {
    table: SharedTable,
    state_len: Option<usize>,
    states: Arc<SharedChunks>,
    heap: Heap,
    /// Other tables with a record for each id.
    side_tables: Vec<Arc<SharedChunks>>,
    /// Ids from here on are in no worker's block.
    unused_ids: Mutex<StateId>,
    workers: usize,
}

impl SharedStates {
    pub fn new(
        state_len: Option<usize>,
        side_tables: &[Arc<SharedChunks>],
        workers: usize,
        max_states: Option<u64>,
        account: &Account,
    ) -> Result<Arc<Self>, Reason> {
        Ok(Arc::new(Self {
            table: SharedTable::new(workers, max_states, account)?,
            state_len,
            states: SharedChunks::new(state_len.unwrap_or(PLACE_LEN), account),
            heap: Heap::new(account),
            side_tables: side_tables.to_vec(),
            // 0 marks a free slot.
            unused_ids: Mutex::new(1),
            workers,
        }))
    }

    /// One worker's way to the states. No two may have the same `seat`.
    pub fn store(self: &Arc<Self>, seat: usize, watch: &Watch) -> Box<dyn Store> {
        specialised(self.state_len, self.seat(seat, watch))
    }

    pub(super) fn seat(self: &Arc<Self>, seat: usize, watch: &Watch) -> Seat {
        Seat { shared: self.clone(), index: seat, watch: watch.clone() }
    }

    /// Blocks grow with the store, so that their unused ends stay a small part of it.
    #[cold]
    fn draw_ids(&self) -> Result<Range<StateId>, Reason> {
        let mut unused = self.unused_ids.lock();
        let least = (4096 / self.states.stride().max(1)).clamp(1, 64);
        let len = (*unused as usize / (16 * self.workers)).clamp(least, MAX_BLOCK);
        let end = unused.checked_add(len as StateId).ok_or(Reason::Capacity)?;
        for records in self.side_tables.iter().chain([&self.states]) {
            records.reserve(*unused, end - 1)?;
        }
        Ok(std::mem::replace(&mut *unused, end)..end)
    }
}

pub(super) struct Seat {
    shared: Arc<SharedStates>,
    index: usize,
    watch: Watch,
}

impl Builder for Seat {
    fn rows<S: Stride>(&self, stride: S) -> impl Rows + use<S> {
        // SAFETY: the store writes only ids of its own block that are not in the table yet, and
        // reads only ids that came from the table.
        unsafe { SharedRecords::new(stride, &self.shared.states) }
    }

    fn heap(&self) -> Heap {
        self.shared.heap.clone()
    }

    fn build(self, arena: impl Arena) -> Box<dyn Store> {
        let inserter = Inserter { arena, ids: 0..0, era: 0, quota: 0, inserted: 0 };
        Box::new(SharedStore { seat: self, inserter, window: Window::new() })
    }
}

struct SharedStore<A> {
    seat: Seat,
    inserter: Inserter<A>,
    window: Window,
}

/// What one worker may insert without asking.
struct Inserter<A> {
    arena: A,
    ids: Range<StateId>,
    era: u64,
    quota: usize,
    inserted: usize,
}

enum Obstacle {
    NeedsPause,
    Refused(Reason),
}

impl From<Reason> for Obstacle {
    fn from(reason: Reason) -> Self {
        Self::Refused(reason)
    }
}

struct Newcomer<'a, A> {
    state: &'a [u8],
    inserter: &'a mut Inserter<A>,
    shared: &'a SharedStates,
    era: &'a Era,
}

impl<A: Arena> Candidate for Newcomer<'_, A> {
    type Refusal = Obstacle;

    #[inline(always)]
    fn is(&self, id: StateId) -> bool {
        self.inserter.arena.get(id) == self.state
    }

    #[inline(always)]
    fn write(&mut self) -> Result<StateId, Obstacle> {
        let inserter = &mut *self.inserter;
        if inserter.quota == 0 {
            inserter.quota = self.shared.table.draw_quota();
            if inserter.quota == 0 {
                return Err(self.era.full.map_or(Obstacle::NeedsPause, Obstacle::Refused));
            }
        }
        if inserter.ids.is_empty() {
            inserter.ids = self.shared.draw_ids()?;
        }
        inserter.arena.put(inserter.ids.start, self.state)?;
        Ok(inserter.ids.start)
    }
}

/// A state that is looked for, and never written.
struct Visitor<'a, A>(&'a [u8], &'a A);

impl<A: Arena> Candidate for Visitor<'_, A> {
    type Refusal = ();

    fn is(&self, id: StateId) -> bool {
        self.1.get(id) == self.0
    }

    fn write(&mut self) -> Result<StateId, ()> {
        Err(())
    }
}

#[inline(always)]
fn insert<C: Candidate>(era: &Era, tag: u32, candidate: &mut C) -> Result<Entry, C::Refusal> {
    let home = era.buckets.home(tag);
    slots::insert(|distance| era.slots(home + distance), tag, candidate)
}

impl<A: Arena> Inserter<A> {
    /// Inserts the next window of states that `receipt` does not cover.
    #[inline(always)]
    fn insert_window(
        &mut self,
        (shared, era): (&SharedStates, &Era),
        window: &mut Window,
        batch: &Successors,
        receipt: &mut Receipt,
    ) -> Result<(), Obstacle> {
        if self.era != era.number {
            (self.era, self.quota) = (era.number, 0);
        }
        let start = receipt.ids.len();
        let count =
            window.prepare(&self.arena, &era.buckets, |tag| era.guess(tag), batch, start).len();
        for (offset, id) in window.guesses[..count].iter_mut().enumerate() {
            let state = self.arena.in_batch(batch, start + offset);
            if *id != NO_GUESS && self.arena.get(*id) == state {
                continue;
            }
            match insert(
                era,
                window.tags[offset],
                &mut Newcomer { state, inserter: self, shared, era },
            ) {
                Ok(Entry::Known(known)) => *id = known,
                Ok(Entry::New(new)) => {
                    *id = new;
                    self.ids.start += 1;
                    self.quota -= 1;
                    self.inserted += 1;
                    receipt.fresh.push(start + offset);
                }
                Err(obstacle) => {
                    receipt.ids.extend_from_slice(&window.guesses[..offset]);
                    return Err(obstacle);
                }
            }
        }
        receipt.ids.extend_from_slice(&window.guesses[..count]);
        Ok(())
    }
}

impl<A: Arena> Store for SharedStore<A> {
    fn get(&self, id: StateId) -> &[u8] {
        self.inserter.arena.get(id)
    }

    /// It may miss a state that is being inserted.
    fn contains(&self, state: &[u8]) -> bool {
        let (Seat { shared, index, watch }, arena) = (&self.seat, &self.inserter.arena);
        let find = |era| insert(era, buckets::tag(arena.hash(state)), &mut Visitor(state, arena));
        shared.table.enter(*index, &mut watch.clone()).is_ok_and(|pass| find(pass.era).is_ok())
    }

    fn prefetch(&self, id: StateId) {
        self.inserter.arena.prefetch(self.inserter.arena.address(id));
    }

    /// The table may grow before `finish`, so all the work is done there.
    fn start(&mut self, _: &Successors) -> &[StateId] {
        &[]
    }

    fn finish(&mut self, batch: &Successors, receipt: &mut Receipt) -> Result<(), Reason> {
        receipt.reset(batch.len())?;
        let Self { seat: Seat { shared, index, watch }, inserter, window } = self;
        while receipt.ids.len() < batch.len() {
            let pass = shared.table.enter(*index, watch)?;
            let result = inserter.insert_window((shared, pass.era), window, batch, receipt);
            shared.table.report(*index, inserter.inserted);
            drop(pass);
            match result {
                Ok(()) => {}
                Err(Obstacle::NeedsPause) => shared.table.pause(inserter.era, watch),
                Err(Obstacle::Refused(reason)) => return Err(reason),
            }
        }
        Ok(())
    }
}
