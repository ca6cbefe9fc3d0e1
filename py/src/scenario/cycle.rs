//! Shows that a stale run goes round a cycle, before it is said never to end.
//!
//! What an instruction does follows from what it reads. So if all that the instructions read comes
//! round again and again, so does all that they write, and the run never leaves that cycle. A value
//! that is only moved, stored or added to is not read, so a counter or a log may grow meanwhile.
//!
//! A turn may make new objects. So an object is named by how long ago it was last used, as in
//! parameterized matching (Baker, STOC 1993).

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

/// A run stops looking for a cycle after it has noted so many things.
const MAX_EFFORT: usize = 3_000_000;
/// Local variables can hand a value on for a few rounds before any instruction reads it.
const ROUNDS: usize = 4;

#[derive(Default)]
pub struct Cycle {
    /// A hash of what each turn has read, and of what the current one has so far.
    turns: Vec<u64>,
    current: u64,
    /// By an object's number: when it was last used, and how often it has been advanced.
    objects: HashMap<u32, (usize, u64)>,
    effort: usize,
    /// The looks at `turns` grow rarer, since each takes longer.
    next_look: usize,
}

impl Cycle {
    pub fn has_given_up(&self) -> bool {
        self.effort > MAX_EFFORT
    }

    pub fn restart(&mut self) {
        *self = Self { effort: self.effort, ..Self::default() };
    }

    pub fn note(&mut self, value: u64) {
        self.current = FixedState::default().hash_one((self.current, value));
        self.effort += 1;
    }

    /// For what cannot be seen, and so may never repeat.
    pub fn note_unknown(&mut self) {
        self.note(self.effort as u64);
    }

    /// Says whether it is the first use.
    pub fn note_object(&mut self, number: u32, advances: bool) -> bool {
        let now = self.effort;
        let (last, uses) = self.objects.get(&number).copied().unwrap_or((now, 0));
        self.objects.insert(number, (now, uses + u64::from(advances)));
        self.note((now - last) as u64);
        self.note(uses);
        last == now
    }

    /// Makes an object's first use depend on when that comes. Says whether it is new.
    pub fn meet(&mut self, number: u32) -> bool {
        let is_new = !self.objects.contains_key(&number);
        self.objects.entry(number).or_insert((self.effort, 0));
        self.effort += usize::from(is_new);
        is_new
    }

    pub fn end_turn(&mut self) {
        self.turns.push(std::mem::take(&mut self.current));
    }

    /// Whether the later half of the turns, and at least so many, go round one cycle.
    pub fn is_shown(&mut self, at_least: usize) -> bool {
        if self.turns.len() < self.next_look || self.has_given_up() {
            return false;
        }
        self.next_look = self.turns.len() * 9 / 8;
        let start = self.turns.len().checked_sub(at_least.max(self.turns.len() / 2));
        start
            .map(|start| &self.turns[start..])
            .is_some_and(|later| ROUNDS * period(later) <= later.len())
    }
}

/// The shortest, by the failure function of Knuth, Morris and Pratt.
fn period(items: &[u64]) -> usize {
    let mut borders = vec![0; items.len()];
    for at in 1..items.len() {
        let mut border = borders[at - 1];
        while border > 0 && items[at] != items[border] {
            border = borders[border - 1];
        }
        borders[at] = border + usize::from(items[at] == items[border]);
    }
    items.len() - borders.last().unwrap_or(&0)
}
