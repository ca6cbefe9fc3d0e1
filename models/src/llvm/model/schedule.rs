//! Works out what each thread can do in a state, from the step cache where it can.

use foldhash::HashMap;
use tiebreak::CallbackResult;
use tiebreak::internal::{Allowance, StepCache, Tree};

use super::leaf::Leaf;
use super::learner::Learner;
use super::races::{Conflict, find_conflicts};
use super::settings::Settings;
use crate::llvm::code::Program;
use crate::llvm::machine::{Ending, Outcome, Request, Rules, Turn, run};
use crate::llvm::state::{ID_LEN, Interned, Patcher, State, Table, Thread};

/// The cache starts afresh when it has grown to this.
const MAX_CACHE_BYTES: usize = 512 << 20;

const WHOLE: u32 = u32::MAX;

type Root = (u64, u32, bool, bool);

/// A thread that has not finished.
pub(super) struct Runner<'m> {
    pub number: u32,
    pub id: u64,
    pub thread: &'m Thread,
    /// The leaves of its whole step, and of the step that it takes.
    pub whole: u32,
    taken: u32,
    pub conflict: Option<Conflict>,
}

pub(super) struct Schedule<'m> {
    pub program: &'m Program,
    pub table: &'m Table,
    pub patcher: Patcher<'m>,
    pub settings: &'m Settings,
    pub allowance: Allowance,
    /// Only in a search that is reduced. It is told of every leaf, in order.
    pub learner: Option<Learner>,
    /// The state that was loaded last, and its running threads once they are planned.
    pub state: State<'m>,
    pub runners: Vec<Runner<'m>>,
    keeps_few_threads: bool,
    /// The table's parts, so that looking one up takes no lock.
    known: HashMap<u64, &'m Interned>,
    /// By a thread's id, its limit on accesses, whether it is alone, and whether it is the only
    /// one.
    cache: StepCache<Leaf<'m>>,
    trees: HashMap<Root, Tree>,
    leaf_bytes: usize,
    pub lookahead_bytes: usize,
    patcher_bytes: usize,
    /// The part of the table's growth that this worker pays for.
    table_bytes: usize,
}

impl<'m> Schedule<'m> {
    pub fn new(program: &'m Program, table: &'m Table, settings: &'m Settings) -> Self {
        let (allowance, state, runners, known, cache, trees, leaf_bytes, table_bytes) =
            Default::default();
        Self {
            program,
            table,
            patcher: Patcher::new(table),
            patcher_bytes: 0,
            lookahead_bytes: 0,
            settings,
            learner: None,
            keeps_few_threads: false,
            allowance,
            state,
            runners,
            known,
            cache,
            trees,
            leaf_bytes,
            table_bytes,
        }
    }

    /// Lends `work` a schedule with a cache of its own, in which most new threads are parked.
    pub fn with_few_threads<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut other = Self {
            keeps_few_threads: true,
            allowance: std::mem::take(&mut self.allowance),
            table_bytes: self.table_bytes,
            ..Self::new(self.program, self.table, self.settings)
        };
        let answer = work(&mut other);
        (self.allowance, self.table_bytes) = (other.allowance, other.table_bytes);
        answer
    }

    pub fn rules(&self) -> Rules {
        let Settings { has_spurious_wakeups, clears_dead_values, has_regions, .. } = *self.settings;
        let shows_writes = self.settings.has_temporal_properties();
        Rules {
            has_spurious_wakeups,
            shows_writes,
            is_proposition: false,
            clears_dead_values,
            has_regions,
            keeps_few_threads: self.keeps_few_threads,
        }
    }

    /// Whether the real program has runs that an outcome does not stand for.
    pub fn has_gap(&self, outcome: &Outcome) -> bool {
        outcome.sampled_at.is_some()
            || outcome.is_weak && !self.settings.assumes_sequential_consistency
            || matches!(outcome.ending, Ending::Limited(_))
    }

    #[inline]
    pub fn load(&mut self, bytes: &[u8]) -> CallbackResult {
        const FOREIGN: &str = "the state is not one that this program has reached";
        let (ids, []) = bytes.as_chunks::<ID_LEN>() else { return Err(FOREIGN.into()) };
        self.state.0.clear();
        for id in ids.iter().map(|&[a, b, c, d, e]| u64::from_le_bytes([a, b, c, d, e, 0, 0, 0])) {
            let part = match self.known.get(&id) {
                Some(&part) => part,
                None => *self.known.entry(id).or_insert(self.table.get(id).ok_or(FOREIGN)?),
            };
            self.state.0.push((part.key, part));
        }
        Ok(())
    }

    /// Loads a state, and finds its steps.
    #[inline]
    pub fn plan(&mut self, bytes: &[u8]) -> CallbackResult {
        self.load(bytes).and_then(|()| self.plan_loaded())
    }

    #[inline]
    pub fn plan_loaded(&mut self) -> CallbackResult {
        if self.patcher.bytes() != self.patcher_bytes {
            self.count_memory()?;
        }
        if !self.settings.has_cache || self.leaf_bytes + self.patcher_bytes > MAX_CACHE_BYTES {
            (self.cache, self.trees, self.leaf_bytes) = Default::default();
            self.patcher = Patcher::new(self.table);
            self.learner.iter_mut().for_each(Learner::forget_leaves);
        }
        self.runners.clear();
        let running = self.state.threads().filter(|(_, _, thread)| thread.result.is_none());
        self.runners.extend(running.map(|(number, id, thread)| Runner {
            number,
            id,
            thread,
            whole: 0,
            taken: 0,
            conflict: None,
        }));
        for index in 0..self.runners.len() {
            let leaf = self.find(index, WHOLE)?;
            (self.runners[index].whole, self.runners[index].taken) = (leaf, leaf);
        }
        let (Self { runners, cache, .. }, mut conflicts) = (&*self, Vec::new());
        let whole = |index: usize| cache.leaf(runners[index].whole);
        let details = |index| (&whole(index).details.0.region[..], &whole(index).details.1);
        find_conflicts(
            runners.len(),
            |index| &whole(index).outline,
            details,
            |index, conflict| conflicts.push((index, conflict)),
        );
        for (index, conflict) in conflicts {
            self.runners[index].conflict = Some(conflict);
            self.runners[index].taken = self.find(index, conflict.access.count)?;
        }
        Ok(())
    }

    /// The step that a thread takes.
    #[inline]
    pub fn turn(&self, runner: &Runner) -> &Turn<'m> {
        &self.leaf(runner).details.0
    }

    #[inline]
    pub fn leaf(&self, runner: &Runner) -> &Leaf<'m> {
        self.cache.leaf(runner.taken)
    }

    pub fn outcomes(&self) -> impl Iterator<Item = (&Runner<'m>, &Outcome<'m>)> {
        self.runners
            .iter()
            .flat_map(|runner| self.turn(runner).outcomes.iter().map(move |it| (runner, it)))
    }

    #[inline]
    fn find(&mut self, index: usize, limit: u32) -> CallbackResult<u32> {
        let is_alone = self.runners.len() == 1;
        let root = (
            self.runners[index].id,
            limit,
            is_alone,
            is_alone && self.state.threads().count() == 1,
        );
        let tree = self.trees.get(&root).copied().unwrap_or_default();
        match self.cache.find(tree, |slot| self.state.value_at(slot.into())) {
            Some(leaf) => Ok(leaf),
            None => self.interpret(index, root),
        }
    }

    #[inline(never)]
    fn interpret(
        &mut self,
        index: usize,
        root @ (_, limit, is_alone, is_only_thread): Root,
    ) -> CallbackResult<u32> {
        let rules = self.rules();
        let Runner { number, id, thread, .. } = self.runners[index];
        let (program, table, state) = (self.program, self.table, &self.state);
        let request = Request {
            program,
            table,
            rules,
            state,
            thread: number,
            is_alone,
            is_only_thread,
            limit,
        };
        let mut turn = run(request, thread, &mut self.allowance)?;
        self.leaf_bytes += self
            .learner
            .as_mut()
            .map_or(0, |learner| learner.add_leaf(&request, (id, thread), &turn));
        let (reads, has_gap) =
            (std::mem::take(&mut turn.reads), turn.outcomes.iter().any(|it| self.has_gap(it)));
        let leaf = Leaf::new(turn, has_gap, (number, thread));
        self.leaf_bytes += leaf.bytes() + 48 * reads.len();
        let leaf = self.cache.insert(self.trees.entry(root).or_default(), &reads, leaf);
        self.count_memory().map(|()| leaf)
    }

    fn count_memory(&mut self) -> CallbackResult {
        self.table_bytes += self.table.take_growth();
        self.patcher_bytes = self.patcher.bytes();
        Ok(self
            .allowance
            .hold(self.leaf_bytes + self.patcher_bytes + self.table_bytes + self.lookahead_bytes)?)
    }
}
