//! The machine's data, and the rules that say where a step ends.
//!
//! A step has three parts. Its *region* makes plain accesses to shared memory. Then comes one *event*:
//! an atomic access or section, a choice, the end of a shared object's life, or a failure. Then the
//! thread goes on by itself, until it is about to touch shared memory or to start another event.
//!
//! An instruction that cannot be part of this step says so before it has any effect, and is the first
//! of the next. `model/races.rs` says when a region must be cut short.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use tiebreak::Reason;
use tiebreak::internal::Allowance;

use super::outcome::{Access, AccessKind, Ending, Failure, Outcome};
use crate::backend::Choices;
use crate::ir::Range;
use crate::llvm::code::address::{Address, Object};
use crate::llvm::code::{Function, Input, NOWHERE, Op, PlaceId, Program, Value, mask};
use crate::llvm::state::{Frame, Key, Part, Slot, State, Table, Thread};

/// How many accesses are noted of a thread that is the only one, for which they are only shown.
const SHOWN_ACCESSES: usize = 32;

/// How a program is run. Tests turn off the last two, which must change no verdict.
#[derive(Clone, Copy)]
pub(in crate::llvm) struct Rules {
    pub has_spurious_wakeups: bool,
    /// Whether each write to shared memory ends a step, so that a temporal property sees it.
    pub shows_writes: bool,
    /// Whether this evaluates a proposition, which belongs to no thread.
    pub is_proposition: bool,
    pub clears_dead_values: bool,
    /// If not, each access to shared memory ends a step.
    pub has_regions: bool,
    /// Whether a new thread is parked once a few like it are waiting to start.
    pub keeps_few_threads: bool,
}

/// A step to take.
#[derive(Clone, Copy)]
pub(in crate::llvm) struct Request<'a, 'm> {
    pub program: &'m Program,
    pub table: &'m Table,
    pub rules: Rules,
    pub state: &'a State<'m>,
    pub thread: u32,
    /// Whether all other threads have finished.
    pub is_alone: bool,
    /// Whether they have also been joined.
    pub is_only_thread: bool,
    /// The step ends once it has made this many accesses.
    pub limit: u32,
}

/// Why an instruction did not complete.
pub(super) enum Stop {
    /// It belongs to the next step.
    Pause,
    Finished,
    Exited,
    Ended(Box<Ending<'static>>),
    OutOfBudget(Reason),
}

pub(super) type Flow<T = ()> = Result<T, Stop>;

pub(super) fn end<T>(ending: Ending<'static>) -> Flow<T> {
    Err(Stop::Ended(ending.into()))
}

pub(super) fn fail<T>(message: impl Into<String>) -> Flow<T> {
    end(Ending::Failed(Failure::RuntimeError, message.into()))
}

/// What all outcomes of one step have in common.
#[derive(Default)]
pub(super) struct Trail {
    pub choices: Choices,
    pub reads: Vec<(u64, u64)>,
    pub slots: HashSet<u64>,
}

pub(super) struct Machine<'a, 'm> {
    pub request: Request<'a, 'm>,
    pub program: &'m Program,
    pub trail: &'a mut Trail,
    pub allowance: &'a mut Allowance,
    pub thread: Thread,
    /// The parts of the state that it has changed, apart from its own thread.
    pub written: BTreeMap<Key, Option<Part>>,
    /// For each chunk among those, a bit for each byte that it has written.
    pub masks: BTreeMap<Key, u64>,
    pub freed: Vec<Object>,
    /// How many of the thread's private objects are freed, at most.
    pub tombstones: usize,
    pub exception: Value,
    /// How many atomic sections it is in.
    pub depth: u32,
    /// Whether the event has begun, and whether it is over.
    pub has_event: bool,
    pub is_over: bool,
    pub accesses: u32,
    pub instructions: u64,
    pub region: Vec<Access>,
    pub noted: HashSet<(Address, u32, AccessKind, bool)>,
    pub visited: FixedBitSet,
    pub outcome: Outcome<'m>,
}

impl<'m> Machine<'_, 'm> {
    /// A thread that runs always has one.
    pub fn frame(&mut self) -> &mut Frame {
        let last = self.thread.frames.len() - 1;
        &mut self.thread.frames[last]
    }

    pub fn function(&self, frame: &Frame) -> &'m Function {
        &self.program.functions[frame.function as usize]
    }

    #[inline(always)]
    pub fn value(&self, input: &Input) -> Value {
        match *input {
            Input::Register(at) => {
                self.thread.frames[self.thread.frames.len() - 1].registers[at as usize]
            }
            Input::Constant(value) => value,
        }
    }

    /// The innermost line of the user's.
    pub fn place(&self) -> PlaceId {
        let mut places = self
            .thread
            .frames
            .iter()
            .rev()
            .map(|it| self.function(it).code[it.position as usize].place);
        places.find(|&place| place != NOWHERE).unwrap_or(NOWHERE)
    }

    /// The innermost call of the user's.
    pub fn site(&self) -> u32 {
        let site = |frame: &Frame| match self.function(frame).code[frame.position as usize].op {
            Op::Call { site, .. } => Some(site).filter(|&site| site != NOWHERE),
            _ => None,
        };
        self.thread.frames.iter().rev().find_map(site).unwrap_or(NOWHERE)
    }

    /// The step's leaf will be found only in states that have this value there.
    pub fn depend_on(&mut self, slot: Slot) -> u64 {
        let value = self.request.state.value_at(slot);
        if self.trail.slots.insert(slot.into()) {
            self.trail.reads.push((slot.into(), value));
        }
        value
    }

    /// A part as the step has left it so far. The caller must depend on what it uses of it.
    pub fn peek(&self, key: Key) -> Option<&Part> {
        match self.written.get(&key) {
            Some(part) => part.as_ref(),
            None => self.request.state.get(key).map(|interned| &interned.part),
        }
    }

    /// As [`peek`](Self::peek), and the step depends on all of it.
    pub fn part(&mut self, key: Key) -> Option<&Part> {
        self.depend_on(Slot::Part(key));
        self.peek(key)
    }

    /// Leaves what comes next to the next step, if this one has had its event.
    #[inline]
    pub fn require_turn(&self) -> Flow {
        if self.is_over { Err(Stop::Pause) } else { Ok(()) }
    }

    pub fn begin_event(&mut self) -> Flow {
        self.require_turn()?;
        if !std::mem::replace(&mut self.has_event, true) {
            self.note_place();
        }
        Ok(())
    }

    pub fn note_place(&mut self) {
        let frames = &self.thread.frames;
        let called =
            frames.iter().rposition(|frame| self.function(frame).is_users).map_or(1, |at| at + 1);
        self.outcome.routine =
            frames.get(called).or(frames.last()).map_or(0, |frame| frame.function);
        self.outcome.place = self.place();
        self.show_line();
    }

    pub fn note_sample(&mut self) {
        self.outcome.sampled_at = self.outcome.sampled_at.or(Some(self.place()));
    }

    pub fn show_line(&mut self) {
        let place = self.place();
        if place != NOWHERE && !self.outcome.shown.contains(&place) {
            self.outcome.shown.push(place);
        }
    }

    /// Notes an access to shared memory, which is about to be made.
    pub fn touch(
        &mut self,
        address: Address,
        len: usize,
        kind: AccessKind,
        is_atomic: bool,
    ) -> Flow {
        self.require_turn()?;
        self.accesses = self.accesses.saturating_add(1);
        let (len, is_atomic) = (len as u32, is_atomic || self.depth > 0);
        let Request { limit, rules, .. } = self.request;
        let is_shown = rules.shows_writes && kind != AccessKind::Read;
        if is_atomic || is_shown || self.accesses == limit || !rules.has_regions {
            self.begin_event()?;
        }
        if (!self.request.is_only_thread || self.noted.len() < SHOWN_ACCESSES)
            && self.noted.insert((address, len, kind, is_atomic))
        {
            let access =
                Access { address, len, kind, is_atomic, count: self.accesses, place: self.place() };
            if is_atomic { &mut self.outcome.atomic } else { &mut self.region }.push(access);
            self.show_line();
        }
        Ok(())
    }

    /// A number below `count`. Each is taken in an outcome of its own.
    pub fn choose(&mut self, count: usize) -> Flow<usize> {
        self.begin_event()?;
        Ok(self.trail.choices.pick(Range::new(0, count as i64 - 1)) as usize)
    }

    /// Fails in one outcome, and goes on in another.
    pub fn misuse(&mut self, message: impl FnOnce(&mut Self) -> Flow<String>) -> Flow {
        match self.choose(2)? {
            0 => end(Ending::Failed(Failure::Misuse, message(self)?)),
            _ => Ok(()),
        }
    }

    /// For a value that is needed, but is not all initialised. That is an error, and if those are not
    /// checked, the missing bits are an input of which a few values are tried.
    pub fn sample(&mut self, value: Value, what: impl FnOnce(&mut Self) -> String) -> Flow<Value> {
        self.misuse(|machine| Ok(format!("uses {}, which is uninitialised", what(machine))))?;
        self.note_sample();
        let samples = [0, 1 << value.undefined.trailing_zeros(), value.undefined];
        Ok(Value::of(value.bits | samples[self.choose(samples.len())?]))
    }

    /// The value of an input that decides something.
    #[inline(always)]
    pub fn defined(&mut self, input: &Input) -> Flow<u128> {
        match self.value(input) {
            Value { bits, undefined: 0 } => Ok(bits),
            value => Ok(self
                .sample(value.cut(if value.undefined == mask(128) { 64 } else { 128 }), |_| {
                    "a value".into()
                })?
                .bits),
        }
    }
}
