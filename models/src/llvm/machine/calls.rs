//! Calls, returns, exceptions and long jumps, and the start and end of a thread.

use super::context::{Flow, Machine, Stop, end, fail};
use super::memory::Span;
use super::outcome::{AccessKind, Ending};
use crate::llvm::code::address::{self, Address};
use crate::llvm::code::{Function, NOWHERE, Op, Order, Primitive, Value};
use crate::llvm::state::{Bytes, Frame, Thread};

const MAX_FRAMES: usize = 100_000;
/// What Linux gives a thread unless it is told otherwise.
const USUAL_STACK: u32 = 8 << 20;
/// To add up a stack at every smaller variable would make a deep recursion quadratic.
const LARGE_VARIABLE: u64 = 1024;

/// A call that is about to start. Arguments that are missing are uninitialised.
pub(super) fn new_frame(
    index: u32,
    function: &Function,
    arguments: impl Iterator<Item = Value>,
) -> Frame {
    let mut registers = vec![Value::UNDEFINED; function.registers as usize];
    let given = arguments.chain(std::iter::repeat(Value::UNDEFINED)).zip(&function.parameters);
    registers
        .iter_mut()
        .zip(given)
        .for_each(|(register, (value, &width))| *register = value.cut(width));
    Frame { function: index, position: 0, registers, is_packed: false, objects: Vec::new() }
}

impl<'m> Machine<'_, 'm> {
    pub fn function_at(&self, pointer: Address) -> Flow<(u32, &'m Function)> {
        match address::function_at(pointer)
            .and_then(|index| Some((index as u32, self.program.functions.get(index)?)))
        {
            Some(found) => Ok(found),
            None if pointer == 0 => fail("calls a null pointer"),
            None => fail(format!("calls {pointer:#x}, which is no function")),
        }
    }

    pub fn call(&mut self, callee: Address, arguments: &[Value], widths: &[u32]) -> Flow {
        let (index, function) = self.function_at(callee)?;
        if self.thread.frames.len() == MAX_FRAMES {
            return end(Ending::Limited("more than 100,000 calls within each other"));
        }
        let mut frame = new_frame(index, function, arguments.iter().copied());
        if function.is_variadic {
            let (mut size, mut placed) = (0usize, Vec::new());
            for (&value, &width) in arguments.iter().zip(widths).skip(function.parameters.len()) {
                let len = if width > 64 { 16 } else { 8 };
                placed.push((size.next_multiple_of(len), len, value));
                size = size.next_multiple_of(len) + len;
            }
            let area = self.allocate(size as u128, NOWHERE, true, false)?;
            let whole = self.whole(area, size);
            placed
                .into_iter()
                .for_each(|(offset, len, value)| self.write(Span { offset, len, ..whole }, value));
            frame.registers[function.parameters.len()] = Value::of(address::start_of(area));
            frame.objects.push((NOWHERE, area));
        }
        self.thread.frames.push(frame);
        Ok(())
    }

    /// For when the thread has got a local variable of this size.
    pub fn require_room_on_stack(&mut self, size: u64) -> Flow {
        if size < LARGE_VARIABLE && !self.thread.frames.len().is_multiple_of(256) {
            return Ok(());
        }
        let objects = self.thread.frames.iter().flat_map(|frame| &frame.objects).map(|own| own.1);
        let mut used = 0u64;
        for object in Vec::from_iter(objects) {
            let private = self.thread.private.get(&object).map(|own| own.size);
            used += u64::from(private.or_else(|| Some(self.header(object)?.size)).unwrap_or(0));
        }
        let room = if self.thread.stack_size == 0 { USUAL_STACK } else { self.thread.stack_size };
        match used > room.into() {
            true => end(Ending::Limited("local variables that overflow their thread's stack")),
            false => Ok(()),
        }
    }

    /// Gives the innermost call all its registers again.
    pub fn unpack(&mut self, is_top: bool) {
        let Some(frame) = self.thread.frames.last_mut().filter(|frame| frame.is_packed) else {
            return;
        };
        let function = &self.program.functions[frame.function as usize];
        frame.is_packed = false;
        if self.request.rules.clears_dead_values && !function.sets_jump {
            let live = std::mem::replace(
                &mut frame.registers,
                vec![Value::UNDEFINED; function.registers as usize],
            );
            let places = function.live(frame.position, !is_top);
            places
                .iter()
                .zip(live)
                .for_each(|(&register, value)| frame.registers[register as usize] = value);
        }
    }

    /// Leaves all calls but the first `depth`.
    fn leave(&mut self, depth: usize, is_held: impl Fn(&Self, u32) -> bool) -> Flow {
        let frames = self.thread.frames[depth..].iter().rev();
        let objects =
            Vec::from_iter(frames.flat_map(|frame| frame.objects.iter().rev().map(|it| it.1)));
        self.release(&objects, is_held)?;
        self.thread.frames.truncate(depth);
        self.unpack(false);
        Ok(())
    }

    pub fn go_back(&mut self, results: &[Value]) -> Flow {
        let depth = self.thread.frames.len() - 1;
        match (depth, self.request.thread, &mut self.thread.frames[..]) {
            (0, 0, _) => return self.require_turn().and(Err(Stop::Exited)),
            (0, ..) => return self.finish(results.first().copied().unwrap_or(Value::UNDEFINED)),
            // Returning from `main` ends the process, so other threads never outlive its variables.
            (_, 0, [start, main]) if main.function == self.program.main => {
                start.objects.append(&mut main.objects)
            }
            _ => {}
        }
        self.leave(depth, Self::holds)?;
        let frame = &mut self.thread.frames[depth - 1];
        let call = &self.program.functions[frame.function as usize].code[frame.position as usize];
        let Op::Call { widths, .. } = &call.op else {
            return fail("returns from a function that must not");
        };
        let results = results.iter().chain(std::iter::repeat(&Value::UNDEFINED));
        for ((output, result), &width) in
            call.outputs.clone().zip(results).zip(&widths[call.inputs.len() - 1..])
        {
            frame.registers[output as usize] = result.cut(width);
        }
        frame.position += 1;
        Ok(())
    }

    pub fn finish(&mut self, result: Value) -> Flow {
        let locals = self.thread.frames.iter().flat_map(|frame| &frame.objects).map(|it| it.1);
        let objects = Vec::from_iter(locals.chain(self.thread.thread_locals.values().copied()));
        self.release(&objects, |_, _| true)?;
        if !self.has_event {
            self.note_place();
        }
        // The next thread with its number would seem to hold what it has left behind.
        self.outcome.needs_own_number |= self.thread.mentions != 0;
        self.publish(result.words());
        self.thread = Thread { result: Some(result), ..Thread::default() };
        Err(Stop::Finished)
    }

    pub fn unwind(&mut self, exception: Value) -> Flow {
        let pad = |(depth, frame): (usize, &Frame)| match self.function(frame).code
            [frame.position as usize]
            .op
        {
            Op::Call { landing_pad, .. } => Some((depth, landing_pad?)),
            _ => None,
        };
        let Some((depth, pad)) = self.thread.frames.iter().enumerate().rev().find_map(pad) else {
            let handler =
                if exception.bits == 0 { self.program.unwound } else { self.program.uncaught };
            let Some(handler) = handler else {
                return fail("throws an exception that nothing catches");
            };
            return self.call(address::of_function(handler), &[exception], &[64]);
        };
        self.leave(depth + 1, |_, _| true)?;
        (self.frame().position, self.exception) = (pad, exception);
        Ok(())
    }

    pub fn set_jump(&mut self, buffer: Address) -> Flow {
        let (depth, frame) = (self.thread.frames.len() as u32, self.frame());
        let words = [depth, frame.function, frame.position, 0];
        let span = self.access(buffer, 16, AccessKind::Write, Order::Plain)?;
        self.write_all(span, &Bytes::initial(words.map(u32::to_le_bytes).as_flattened(), 0, 16));
        Ok(())
    }

    pub fn long_jump(&mut self, buffer: Address, result: u32) -> Flow {
        let saved =
            self.access(buffer, 16, AccessKind::Read, Order::Plain).map(|span| self.read(span))?;
        let [depth, function, position, _] =
            [0, 32, 64, 96].map(|shift| (saved.bits >> shift) as u32);
        let frame = self
            .thread
            .frames
            .get((depth as usize).wrapping_sub(1))
            .filter(|it| it.function == function);
        let origin = frame.and_then(|frame| self.function(frame).code.get(position as usize));
        let Some(origin) = origin.filter(|it| matches!(it.op, Op::Primitive(Primitive::SetJump)))
        else {
            return fail("jumps to a call that has returned");
        };
        self.leave(depth as usize, |_, _| true)?;
        self.frame().registers[origin.outputs.start as usize] = Value::of(result.max(1));
        self.frame().position = position + 1;
        Ok(())
    }
}
