//! What is kept of a run: how it ended, the way that it took, and for a trace its rows.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::execution::Execution;
use super::history::Access;
use super::policy::Policy;
use super::site::Origin;

pub type Way = Vec<(u32, Origin, u32)>;

/// A longer way is compared only up to here.
pub const MAX_WAY: usize = 200_000;

#[derive(Clone, PartialEq)]
pub struct Failure {
    pub thread: u32,
    pub property: String,
    pub source: String,
    pub label: String,
    pub cause: String,
}

#[derive(Clone, PartialEq)]
pub enum Ending {
    Passed,
    Failed(Failure),
    /// No thread can move. If one of them spins, this is it.
    Stuck(Option<u32>),
    /// This thread and others have gone on fairly for long, and nothing new has happened.
    Stale(u32),
    /// It was too long, or the search is over.
    Abandoned,
}

/// Where a thread has stopped: at a site for the nth time, or else at its end.
pub type Stop = Option<(u32, u32)>;

/// Some steps of one thread, which a trace shows as one.
#[derive(Clone, Default)]
pub struct Row {
    pub thread: u32,
    pub option: Option<u32>,
    pub source: String,
    pub label: String,
    pub notes: Vec<String>,
    pub stop: Stop,
    /// The other switch points within it.
    pub passed: Vec<u32>,
}

impl Row {
    /// A replay has other switch points than the saved run had, and so other steps within a row.
    fn stand_for(&mut self, saved: Self) {
        (self.label, self.source, self.passed) = (saved.label, saved.source, saved.passed);
    }
}

#[derive(Default)]
pub struct Recorder {
    /// Each site that the run has passed, with its origin, and a hash of
    /// what it compared. Two runs of one schedule must agree on that.
    pub way: Way,
    /// Only in a run that is to be shown.
    pub rows: Option<Vec<Row>>,
    /// How often each thread has come to each site.
    arrivals: HashMap<(u32, u32), u32>,
    /// The rows of a saved trace that are yet to end. Their steps are not known, but their stops
    /// are.
    pub expected: Option<VecDeque<Row>>,
    /// Whether the next step must start a row.
    is_row_over: bool,
    /// Whether each step gets its own row, also within one that is expected.
    is_detailed: bool,
    /// In a run that is shown, who has touched what, at which sites of the user's code.
    touches: BTreeMap<(u32, Option<u64>), Touches>,
}

#[derive(Default)]
struct Touches {
    sites: Vec<u32>,
    /// A thread, with the frame of a coroutine if it is in one.
    first: Option<(u32, usize)>,
    is_shared: bool,
    is_written: bool,
}

impl Recorder {
    pub fn showing(expected: Option<VecDeque<Row>>) -> Self {
        Self { rows: Some(Vec::new()), expected, is_row_over: true, ..Self::default() }
    }

    pub fn detailing(rows: Vec<Row>) -> Self {
        Self { is_detailed: true, ..Self::showing(Some(rows.into())) }
    }

    /// The first write of a variable that closures share only defines it.
    pub fn touch(&mut self, site: u32, by: (u32, usize), accesses: &[Access], is_cell: bool) {
        for access in accesses {
            let own = self.touches.entry((access.object, access.key)).or_default();
            own.sites.extend(Some(site).filter(|site| !own.sites.contains(site)));
            own.is_written |= access.writes && !(is_cell && own.first.is_none());
            own.is_shared |= *own.first.get_or_insert(by) != by;
        }
    }

    /// The sites at which threads or tasks have affected each other, whether they raced or not.
    pub fn shared_sites(&self) -> impl Iterator<Item = u32> {
        let shared = self.touches.values().filter(|own| own.is_shared && own.is_written);
        shared.flat_map(|own| own.sites.iter().copied())
    }

    #[inline]
    pub fn pass(&mut self, site: u32, origin: Origin, compared: u32) {
        if self.way.len() < MAX_WAY {
            self.way.push((site, origin, compared));
        }
    }

    /// A thread has come to a site at which it might stop.
    #[inline]
    pub fn count(&mut self, thread: u32, site: u32) {
        if self.rows.is_some() {
            *self.arrivals.entry((thread, site)).or_default() += 1;
        }
    }

    /// The current thread has come to a switch point or a choice, or to its end.
    pub fn arrive(&mut self, execution: &mut Execution) {
        let Some(rows) = &mut self.rows else { return };
        let (thread, me) = (execution.current, execution.me());
        let count = self.arrivals.get(&(thread, me.pending.site)).map_or(0, |&count| count);
        let stop = (!me.has_ended).then_some((me.pending.site, count));
        rows.last_mut().into_iter().for_each(|last| last.stop = stop);
        let (Some(expected), Policy::Follow(schedule, _)) =
            (&mut self.expected, &mut execution.policy)
        else {
            return;
        };
        if let Some(last) = rows.last_mut()
            && expected.front().is_some_and(|row| (row.thread, row.stop) == (thread, stop))
            && let Some(saved) = expected.pop_front()
            && !self.is_detailed
        {
            last.stand_for(saved);
            self.is_row_over = true;
        }
        schedule.turns = expected.front().map(|row| (row.thread, 1)).into_iter().collect();
    }

    /// The last row of a run that has failed has no stop.
    pub fn into_rows(self) -> Vec<Row> {
        let mut rows = self.rows.unwrap_or_default();
        if let (Some(last), Some(saved)) =
            (rows.last_mut(), self.expected.and_then(|mut own| own.pop_front()))
            && (last.thread, None) == (saved.thread, saved.stop)
            && !self.is_detailed
        {
            last.stand_for(saved);
        }
        rows
    }

    /// A step starts. One that goes on in the same line of the user's code joins the row before it.
    pub fn add(&mut self, mut row: Row) {
        let Some(rows) = &mut self.rows else { return };
        let is_over = std::mem::take(&mut self.is_row_over);
        let follows =
            !self.is_detailed && self.expected.as_ref().is_some_and(|rest| !rest.is_empty());
        // A thread that goes round a loop would fill the trace.
        let stretch = rows.iter().rev().take_while(|own| own.thread == row.thread);
        let is_repeated =
            stretch.take(20).any(|own| (&own.source, &own.label) == (&row.source, &row.label));
        let has_no_line = |own: &Row| own.source.is_empty() && own.option.is_none();
        let is_repeated = is_repeated || has_no_line(&row) || rows.last().is_some_and(has_no_line);
        match rows.last_mut().filter(|last| last.thread == row.thread && row.option.is_none()) {
            Some(last) if !is_over && (follows || is_repeated) => {
                if has_no_line(last) && !row.source.is_empty() {
                    (last.source, last.label) = (row.source, row.label);
                }
                last.notes.append(&mut row.notes);
                last.passed.extend(
                    last.stop.take().map(|stop| stop.0).filter(|site| !last.passed.contains(site)),
                );
            }
            _ => rows.push(row),
        }
    }
}
