//! The store that keeps every state, and numbers them.
//!
//! A slot holds only an id and seven bits of the hash. When the table grows, it is freed and made
//! again from the arena, so the old and the new never take memory together.

use std::hint::select_unpredictable;
use std::io::{self, Read, Write};
use std::sync::Arc;

use super::arena::Arena;
use super::buckets::{Buckets, Glance, View, tag_of};
use super::ids::{Block, Ids};
use super::interface::{InsertResult, NO_STATE, StateId, States, Store, Visited, WINDOW, Window};
use super::refill::Entries;
use super::slots::{Candidate, Entry};
use super::table::{FIRST_CAPACITY, Obstacle, Pass, Table, TableHandle};
use crate::base::{Account, Reason, SharedRecords, StopToken};
use crate::model::Successors;

/// How many ids are moved as one part of a refill.
const PART: usize = 1 << 15;

/// Three bytes hold 16 million ids, of which a sixteenth may be unused in the workers' blocks.
fn width_of_ids(capacity: usize) -> usize {
    let most_in_three_bytes = if cfg!(test) { 10_000 } else { 15_000_000 };
    if capacity <= most_in_three_bytes { 3 } else { 4 }
}

/// What the workers of a numbered store have in common.
pub(super) struct Numbering {
    table: Arc<Table>,
    ids: Arc<Ids>,
}

impl Numbering {
    pub fn new(
        record_len: usize,
        workers: usize,
        max_states: Option<u64>,
        account: &Account,
    ) -> Result<Self, Reason> {
        let table =
            Table::new((width_of_ids(FIRST_CAPACITY), record_len), workers, max_states, account)?;
        Ok(Self { table, ids: Ids::new(record_len, workers, account) })
    }

    /// # Safety
    /// No other store may have the same `worker`. All must have arenas of one kind.
    pub unsafe fn store<A: Arena>(
        &self,
        worker: usize,
        stop: &StopToken,
        arena: impl FnOnce(SharedRecords) -> A,
    ) -> Numbered<A> {
        // SAFETY: the caller's promise. The store writes only the next id of its block, which the
        // table then passes to the others.
        let (table, records) = unsafe { (self.table.handle(worker, stop), self.ids.records()) };
        let keeper = Keeper { arena: arena(records), block: self.ids.block(worker) };
        Numbered {
            table,
            keeper,
            hashes: Box::new([0; WINDOW]),
            guesses: Box::new([NO_STATE; WINDOW]),
        }
    }
}

pub(super) struct Numbered<A> {
    table: TableHandle,
    keeper: Keeper<A>,
    /// For each state in flight, its hash, and the stored state that most likely equals it.
    hashes: Window<u64>,
    guesses: Window<StateId>,
}

/// The side of the store that the table's entries stand for.
struct Keeper<A> {
    arena: A,
    block: Block,
}

struct Sought<'a, A> {
    state: &'a [u8],
    hash: u64,
    keeper: &'a mut Keeper<A>,
}

impl<A: Arena> Candidate for Sought<'_, A> {
    type Refusal = Reason;

    #[inline(always)]
    fn is(&mut self, entry: Entry) -> Result<bool, Reason> {
        self.keeper.arena.holds(entry as StateId, self.state, self.hash)
    }

    #[inline(always)]
    fn entry(&mut self) -> Result<Entry, Reason> {
        let id = self.keeper.block.next()?;
        self.keeper.arena.put(id, self.state, self.hash)?;
        Ok(id.into())
    }
}

impl<A: Arena> Keeper<A> {
    /// A state's id, and whether it is new. The block must report before the pass ends.
    #[inline(always)]
    fn number(
        &mut self,
        pass: &mut Pass,
        state: &[u8],
        hash: u64,
    ) -> Result<(StateId, bool), Obstacle> {
        let sought = (tag_of(hash), &mut Sought { state, hash, keeper: self });
        let (entry, is_new) = pass.insert((hash, usize::MAX), sought)?;
        if is_new {
            self.block.take();
        }
        Ok((entry as StateId, is_new))
    }

    /// The first two passes over the states from `start`, which only start loads.
    #[inline(never)]
    fn prepare(
        &self,
        view: View,
        (batch, start): (&Successors, usize),
        hashes: &mut [u64],
        guesses: &mut [StateId],
    ) {
        for (position, hash) in (start..).zip(&mut *hashes) {
            *hash = self.arena.hash(self.arena.in_batch(batch, position));
            view.home_of(*hash).prefetch();
        }
        for (&hash, guess) in hashes.iter().zip(guesses) {
            let home = view.home_of(hash);
            let Glance { has_tag, entry, is_full } = home.glance(tag_of(hash));
            *guess = select_unpredictable(has_tag, entry as StateId, NO_STATE);
            let record = self.arena.records().address(*guess);
            self.arena.prefetch(select_unpredictable(has_tag, record, home.address()));
            home.prefetch_overflow(is_full & !has_tag);
        }
    }
}

impl<A: Arena> Entries for Keeper<A> {
    const NEED_OLD: bool = false;

    fn width(&self, capacity: usize) -> usize {
        width_of_ids(capacity)
    }

    fn parts(&self, _: &Buckets) -> usize {
        (self.block.ids.end() as usize).div_ceil(PART)
    }

    unsafe fn refill(
        &self,
        part: usize,
        _: Option<&Buckets>,
        new: View,
        is_shared: bool,
    ) -> Result<(), Reason> {
        const AHEAD: usize = 32;
        let (first, mut hashes) = ((part * PART) as StateId, [0; AHEAD]);
        for run in self.block.ids.used(first..first.saturating_add(PART as StateId)) {
            let (start, end) = (run.start as usize, run.end as usize);
            for id in start..end + AHEAD {
                let hash = &mut hashes[id % AHEAD];
                if id >= start + AHEAD {
                    let slot = (tag_of(*hash), (id - AHEAD) as Entry);
                    // SAFETY: the caller's promise.
                    unsafe { new.place((*hash, usize::MAX), slot, is_shared) };
                }
                if id < end {
                    *hash = self.arena.hash_at(id as StateId);
                    new.home_of(*hash).prefetch();
                }
            }
        }
        Ok(())
    }
}

impl<A: Arena> Numbered<A> {
    /// The id of one state, and whether it is new.
    #[inline]
    pub fn intern(&mut self, state: &[u8]) -> Result<(StateId, bool), Reason> {
        let hash = self.keeper.arena.hash(state);
        self.table.with(&mut self.keeper, |pass, keeper| {
            let numbered = keeper.number(pass, state, hash);
            keeper.block.report();
            numbered
        })
    }

    #[inline(always)]
    pub fn record(&self, id: StateId) -> &[u8] {
        self.keeper.arena.records().get(id)
    }
}

impl<A: Arena> Visited for Numbered<A> {
    fn insert(&mut self, batch: &Successors, inserted: &mut InsertResult) -> Result<(), Reason> {
        inserted.reset(batch.len())?;
        let Self { table, keeper, hashes, guesses } = self;
        let mut result = Ok(());
        while inserted.ids.len() < batch.len() && result.is_ok() {
            result = table.with(keeper, |pass, keeper| {
                let start = inserted.ids.len();
                let count = WINDOW.min(batch.len() - start);
                let (hashes, ids) = (&mut hashes[..count], &mut guesses[..count]);
                keeper.prepare(pass.view, (batch, start), hashes, ids);
                let mut done = 0;
                let result = hashes.iter().zip(&mut *ids).try_for_each(|(&hash, id)| {
                    let state = keeper.arena.in_batch(batch, start + done);
                    if *id == NO_STATE || !keeper.arena.holds(*id, state, hash)? {
                        let is_new;
                        (*id, is_new) = keeper.number(pass, state, hash)?;
                        if is_new {
                            inserted.fresh.push(start + done);
                        }
                    }
                    done += 1;
                    Ok(())
                });
                inserted.ids.extend_from_slice(&ids[..done]);
                keeper.block.report();
                result
            });
        }
        inserted.end_of_ids = keeper.block.ids.end();
        result
    }

    fn find(&mut self, state: &[u8]) -> Result<Option<StateId>, Reason> {
        let hash = self.keeper.arena.hash(state);
        self.table.with(&mut self.keeper, |pass, keeper| {
            let found =
                pass.find((hash, usize::MAX), (tag_of(hash), &mut Sought { state, hash, keeper }))?;
            Ok(found.map(|entry| entry as StateId))
        })
    }
}

impl<A: Arena> States for Numbered<A> {
    fn get(&mut self, id: StateId) -> Result<&[u8], Reason> {
        self.keeper.arena.get(id)
    }

    fn whole(&self, id: StateId) -> Option<&[u8]> {
        self.keeper.arena.whole(id)
    }

    fn prefetch(&self, id: StateId) {
        self.keeper.arena.prefetch(self.keeper.arena.records().address(id));
    }
}

impl<A: Arena> Store for Numbered<A> {
    fn save(&self, _: &[&dyn Store], out: &mut dyn Write) -> io::Result<()> {
        let Keeper { arena, block } = &self.keeper;
        block.ids.save(out)?;
        arena.save(&block.ids, out)?;
        self.table.save::<Keeper<A>>(out)
    }

    fn load(&mut self, input: &mut dyn Read) -> io::Result<()> {
        let Keeper { arena, block } = &mut self.keeper;
        block.ids.load(input)?;
        arena.load(&block.ids, input)?;
        self.table.load(&self.keeper, input)
    }
}
