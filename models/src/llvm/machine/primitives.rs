//! What the C library asks of the interpreter. `library/primitives.h` says what each does.

use super::calls::new_frame;
use super::context::{Flow, Machine, Stop, end, fail};
use super::outcome::{AccessKind, Ending, Failure};
use crate::llvm::code::address::{self, MAX_THREADS, PARKED};
use crate::llvm::code::{Input, Order, Primitive, Value};
use crate::llvm::state::{Bytes, Part, Slot, Thread};

const MAX_PRINTED: usize = 1 << 16;

/// As C has it, with a sign and two digits in the exponent.
fn formatted(number: f64, conversion: u8, precision: usize) -> String {
    if conversion != b'e' {
        return format!("{number:.precision$}");
    }
    let text = format!("{number:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// So many threads of each function are not parked, if only a few are kept.
const THREADS_KEPT: usize = 3;

impl Machine<'_, '_> {
    /// `None` if there is no such thread, and `Some(None)` while it runs.
    fn result_of(&mut self, thread: u32) -> Flow<Option<Option<Value>>> {
        self.begin_event()?;
        if thread >= MAX_THREADS {
            return Ok(None);
        }
        self.depend_on(Slot::Status(thread.into()));
        Ok(match self.peek(thread.into()) {
            Some(Part::Thread(thread)) => Some(thread.result),
            _ => None,
        })
    }

    fn exists(&mut self, thread: u32) -> Flow<bool> {
        self.begin_event()?;
        self.depend_on(Slot::Exists(thread.into()));
        Ok(self.peek(thread.into()).is_some())
    }

    /// The library starts each thread in one function, whose first argument is the program's.
    fn starts_with(&mut self, thread: u32, argument: Value) -> bool {
        self.depend_on(Slot::Part(thread.into()));
        matches!(self.peek(thread.into()), Some(Part::Thread(own))
        if own.is_new() && own.frames[0].registers.first() == Some(&argument))
    }

    fn spawn(&mut self, entry: u64, arguments: [Value; 2], stack_size: u32) -> Flow<u32> {
        let (index, function) = self.function_at(entry)?;
        let (mut number, mut alike) = (1, 0);
        while number < PARKED && self.exists(number)? {
            if self.request.rules.keeps_few_threads {
                alike += usize::from(self.starts_with(number, arguments[0]));
            }
            number = if alike == THREADS_KEPT { PARKED } else { number + 1 };
        }
        self.outcome.starts_thread = true;
        if number == PARKED && self.exists(number)? {
            return Ok(number);
        }
        self.publish(arguments.into_iter().flat_map(Value::words));
        let mut frame = new_frame(index, function, arguments.into_iter());
        (frame.registers, frame.is_packed) = (self.live_values(&frame, true), true);
        self.written.insert(
            number.into(),
            Some(Part::Thread(Thread { frames: vec![frame], stack_size, ..Thread::default() })),
        );
        Ok(number)
    }

    /// `from` is an address, or else a byte to fill with.
    fn transfer(&mut self, to: u64, from: Result<u64, Value>, len: usize) -> Flow<bool> {
        if len == 0 {
            return Ok(true);
        }
        let source = from.ok().map(|from| self.locate(from, len, AccessKind::Read)).transpose()?;
        let target = self.locate(to, len, AccessKind::Write)?;
        let is_seen = !self.request.is_alone
            && (target.is_shared() || source.is_some_and(|it| it.is_shared()));
        if is_seen && (!target.is_shared() || source.is_none_or(|it| it.is_shared())) {
            return Ok(false);
        }
        let bytes = match (source, from) {
            (Some(source), _) => self.read_all(source),
            (None, byte) => Bytes::filled(len, byte.err().unwrap_or(Value::UNDEFINED)),
        };
        // A pointer that is copied in pieces might not be recognised.
        if target.is_shared() {
            self.publish(bytes.words());
        }
        if !is_seen {
            from.iter().try_for_each(|&from| {
                self.access(from, len, AccessKind::Read, Order::Plain).map(drop)
            })?;
            let target = self.access(to, len, AccessKind::Write, Order::Plain)?;
            self.write_all(target, &bytes);
        }
        Ok(!is_seen)
    }

    fn bytes_at(&mut self, address: u64, len: usize) -> Flow<String> {
        let span = self.locate(address, len, AccessKind::Read)?;
        Ok(String::from_utf8_lossy(self.read_all(span).bits()).into())
    }

    /// Returns `None` if the thread has gone on somewhere else.
    pub fn primitive(&mut self, primitive: Primitive, inputs: &[Input]) -> Flow<Option<Value>> {
        use Primitive::*;
        let mut numbers = [0; 5];
        for (index, input) in inputs.iter().enumerate() {
            let is_data = matches!(
                (primitive, index),
                (Spawn, 1 | 2) | (Finish | IsInitialised, _) | (Fill, 1)
            );
            numbers[index] = if is_data { 0 } else { self.defined(input)? as u64 };
        }
        let [first, second, third, fourth, _] = numbers;
        let result: u64 = match primitive {
            Begin => self.begin_event().map(|()| self.depth += 1).map(|()| 0)?,
            End => {
                self.depth = self.depth.saturating_sub(1);
                0
            }
            Block => {
                return end(Ending::Blocked {
                    object: first,
                    holder: u32::try_from(second as i32).ok(),
                });
            }
            Choose if first as u32 == 0 => return end(Ending::Discarded),
            Choose => {
                let chosen = self.choose(first as u32 as usize)?;
                let is_users =
                    self.thread.frames.last().is_some_and(|frame| self.function(frame).is_users);
                self.outcome.chosen.extend(is_users.then_some(chosen as i128));
                chosen as u64
            }
            Spurious if !self.request.rules.has_spurious_wakeups => 0,
            Spurious => {
                let wakes = self.choose(2)? == 1;
                self.outcome.is_spurious |= wakes;
                wakes.into()
            }
            Sampled => {
                self.note_sample();
                0
            }
            FailAssertion => return end(Ending::Failed(Failure::Assertion, self.text_at(first)?)),
            Fail => return fail(self.text_at(first)?),
            Misuse => self.misuse(|machine| machine.text_at(first)).map(|()| 0)?,
            Discard => return end(Ending::Discarded),
            Unsupported => return end(Ending::Unsupported(self.text_at(first)?)),
            Exit => return self.begin_event().and(Err(Stop::Exited)),
            Own => {
                self.outcome.needs_own_number = true;
                self.request.thread.into()
            }
            Mention => {
                self.thread.mentions = self.thread.mentions.wrapping_add(first as i32);
                self.request.thread.into()
            }
            Spawn => self
                .spawn(first, [self.value(&inputs[1]), self.value(&inputs[2])], fourth as u32)?
                .into(),
            Status => {
                self.result_of(first as u32)?.map_or(0, |result| 1 + u64::from(result.is_some()))
            }
            Reap => {
                let Some(Some(result)) = self.result_of(first as u32)? else {
                    return fail("joins no finished thread");
                };
                self.written.insert((first as u32).into(), None);
                return Ok(Some(result));
            }
            Finish => return self.finish(self.value(&inputs[0])).map(|()| None),
            Allocate => address::start_of(self.allocate(
                first.into(),
                self.site(),
                false,
                second & 1 == 1,
            )?),
            Size => self.allocation(first)?.len as u64,
            Free => {
                let object = self.allocation(first)?.object;
                self.check_allocator(object)?;
                self.release(&[object], |_, _| true).map(|()| 0)?
            }
            Copy => self.transfer(first, Ok(second), third as usize)?.into(),
            Fill => self.transfer(first, Err(self.value(&inputs[1])), third as usize)?.into(),
            Print => {
                let text = if second == 0 {
                    String::new()
                } else {
                    self.bytes_at(first, second as usize)?
                };
                self.outcome.printed.push_str(if self.outcome.printed.len() < MAX_PRINTED {
                    &text
                } else {
                    ""
                });
                self.show_line();
                0
            }
            IsInitialised => (self.value(&inputs[0]).undefined == 0).into(),
            FormatFloat => {
                let text = formatted(
                    f64::from_bits(third).abs(),
                    numbers[3] as u8,
                    (numbers[4] as u32).min(4000) as usize,
                );
                let span =
                    self.locate(first, text.len().min(second as usize), AccessKind::Write)?;
                self.write_all(span, &Bytes::initial(text.as_bytes(), 0, span.len));
                text.len() as u64
            }
            ParseFloat => self.bytes_at(first, second as usize)?.parse().unwrap_or(0f64).to_bits(),
            Unwind => return self.unwind(Value::of(first)).map(|()| None),
            SetJump => self.set_jump(first).map(|()| 0)?,
            LongJump => return self.long_jump(first, second as u32).map(|()| None),
            Exception => return Ok(Some(self.exception)),
            SaveStack => self.frame().objects.len() as u64,
            RestoreStack => {
                let later =
                    Vec::from_iter(self.frame().objects.iter().skip(first as usize).map(|it| it.1));
                self.release(&later, Self::holds)?;
                self.frame().objects.truncate(first as usize);
                0
            }
        };
        Ok(Some(Value::of(result)))
    }
}
