//! Runs a step, once for each way in which its choices can go.

use fixedbitset::FixedBitSet;
use tiebreak::Reason;
use tiebreak::internal::Allowance;

use super::calls::new_frame;
use super::context::{Machine, Request, Stop, Trail};
use super::outcome::{Ending, Outcome, Turn};
use crate::llvm::code::{NOWHERE, Program, Value, address};
use crate::llvm::state::{Changes, Part, Patch, Thread, Write};

const MAX_OUTCOMES: usize = 1 << 16;

/// A thread that is about to call a function without arguments.
pub(in crate::llvm) fn thread_at(program: &Program, function: u32) -> Thread {
    let frame = new_frame(function, &program.functions[function as usize], std::iter::empty());
    Thread { frames: vec![frame], ..Thread::default() }
}

pub(in crate::llvm) fn run<'m>(
    request: Request<'_, 'm>,
    thread: &Thread,
    allowance: &mut Allowance,
) -> Result<Turn<'m>, Reason> {
    let (mut trail, mut outcomes, mut runs) = (Trail::default(), Vec::<Outcome>::new(), 0);
    loop {
        let mut machine = Machine::new(request, thread.clone(), &mut trail, allowance);
        runs += 1;
        machine.outcome.ending = match runs {
            _ if request.thread == address::PARKED => {
                Ending::Limited("more than 254 threads at once")
            }
            MAX_OUTCOMES => Ending::Limited("more than 65,535 choices in one step"),
            _ => machine.step()?,
        };
        let Machine { outcome, region, .. } = machine;
        // The values of an input often differ only until it is dead.
        let is_like = |other: &Outcome| {
            other.ending == outcome.ending
                && other.is_spurious <= outcome.is_spurious
                && other.fails_spuriously <= outcome.fails_spuriously
        };
        match outcomes.iter_mut().rev().take(8).find(|other| is_like(other)) {
            Some(other) => other.absorb(outcome),
            None => outcomes.push(outcome),
        }
        if runs == MAX_OUTCOMES || !trail.choices.advance() {
            return Ok(Turn { region, outcomes, reads: trail.reads });
        }
        allowance.poll()?;
    }
}

impl Outcome<'_> {
    /// Stands also for another outcome that ends alike.
    fn absorb(&mut self, other: Self) {
        self.is_weak |= other.is_weak;
        self.sampled_at = self.sampled_at.or(other.sampled_at);
        self.uses_layout_at = self.uses_layout_at.or(other.uses_layout_at);
        self.needs_own_number |= other.needs_own_number;
        self.atomic.extend(other.atomic);
        self.visited.extend(other.visited);
    }
}

impl<'a, 'm> Machine<'a, 'm> {
    fn new(
        request: Request<'a, 'm>,
        thread: Thread,
        trail: &'a mut Trail,
        allowance: &'a mut Allowance,
    ) -> Self {
        let (atomic, printed, chosen, shown, visited) = Default::default();
        let (is_spurious, fails_spuriously, is_weak, starts_thread) = Default::default();
        let (ending, place, routine) = (Ending::Discarded, NOWHERE, 0);
        Self {
            request,
            program: request.program,
            trail,
            allowance,
            tombstones: thread.private.values().filter(|own| own.bytes.is_none()).count(),
            thread,
            written: Default::default(),
            masks: Default::default(),
            freed: Vec::new(),
            exception: Value::UNDEFINED,
            depth: 0,
            has_event: false,
            is_over: false,
            accesses: 0,
            instructions: 0,
            region: Vec::new(),
            noted: Default::default(),
            visited: FixedBitSet::with_capacity(request.program.source.places.len()),
            outcome: Outcome {
                ending,
                place,
                routine,
                is_spurious,
                fails_spuriously,
                sampled_at: None,
                uses_layout_at: None,
                is_weak,
                starts_thread,
                needs_own_number: false,
                atomic,
                printed,
                chosen,
                shown,
                visited,
            },
        }
    }

    fn step(&mut self) -> Result<Ending<'m>, Reason> {
        self.unpack(true);
        let stop = loop {
            let frame = &self.thread.frames[self.thread.frames.len() - 1];
            let instruction = &self.function(frame).code[frame.position as usize];
            self.instructions += 1;
            if !self.visited.put(instruction.place as usize) {
                self.outcome.visited.push(instruction.place);
            }
            if let Err(stop) = self.execute(instruction) {
                break stop;
            }
            self.is_over = self.has_event && self.depth == 0;
        };
        match stop {
            Stop::OutOfBudget(reason) => Err(reason),
            // Other threads must see what the step has done, before the thread fails.
            Stop::Ended(_) if self.is_over => Ok(Ending::Reached(self.changes(false))),
            Stop::Ended(ending) => {
                self.note_place();
                Ok(*ending)
            }
            Stop::Pause | Stop::Finished | Stop::Exited => {
                if !self.has_event && !matches!(stop, Stop::Finished) {
                    self.note_place();
                }
                Ok(Ending::Reached(self.changes(matches!(stop, Stop::Exited))))
            }
        }
    }

    fn changes(&mut self, ends_threads: bool) -> Changes<'m> {
        self.collect();
        let (table, mut writes) = (self.request.table, Vec::new());
        for index in 0..self.thread.frames.len() {
            if !self.thread.frames[index].is_packed {
                let live = self
                    .live_values(&self.thread.frames[index], index + 1 == self.thread.frames.len());
                (self.thread.frames[index].registers, self.thread.frames[index].is_packed) =
                    (live, true);
            }
        }
        self.thread.private.values_mut().for_each(|own| own.may_be_stored = true);
        for key in Vec::from_iter(self.written.keys().copied()) {
            let header = self.header(address::object_of(key));
            let write = match (&self.written[&key], header) {
                (Some(Part::Chunk(chunk)), Some(header)) => {
                    let mask = self.masks.get(&key).copied().unwrap_or(0);
                    Write::Patch(Patch::new(
                        table,
                        key,
                        self.first_contents(key, header),
                        chunk,
                        mask,
                    ))
                }
                (part, _) => Write::Whole(part.clone().map(|part| table.intern(key, part))),
            };
            writes.push((key, write));
        }
        if !ends_threads {
            let key = self.request.thread.into();
            let own = table.intern(key, Part::Thread(std::mem::take(&mut self.thread)));
            writes.insert(
                writes.partition_point(|write| write.0 < key),
                (key, Write::Whole(Some(own))),
            );
        }
        Changes { writes, freed: std::mem::take(&mut self.freed), ends_threads }
    }
}
