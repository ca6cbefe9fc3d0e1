//! Executes one instruction.

use super::arithmetic::{binary, cast, compare, overflows, violation};
use super::context::{Flow, Machine, Stop, end, fail};
use super::memory::Span;
use super::outcome::{AccessKind, Ending};
use crate::llvm::code::address;
use crate::llvm::code::{Binary, Cast, Input, Instruction, Op, Order, Value, mask, signed};

/// A step ends at the head of a loop, or at a call, once it has done this much. So a loop that waits
/// for ever is a cycle of states, and a region that must be run again is short.
const MAX_ACCESSES: u32 = 256;
const MAX_INSTRUCTIONS: u64 = 1 << 20;

/// An atomic section cannot be cut, so one that runs this long is given up.
const MAX_IN_SECTION: u64 = 1 << 24;

fn bytes_in(width: u32) -> usize {
    width.div_ceil(8) as usize
}

impl Machine<'_, '_> {
    fn limit_length(&mut self) -> Flow {
        self.allowance.poll().map_err(Stop::OutOfBudget)?;
        match self.depth {
            0 if self.instructions > MAX_INSTRUCTIONS => Err(Stop::Pause),
            0 if self.accesses >= MAX_ACCESSES && !self.request.is_alone && !self.is_over => {
                self.begin_event()
            }
            1.. if self.instructions > MAX_IN_SECTION => {
                end(Ending::Limited("an atomic section that does not end"))
            }
            _ => Ok(()),
        }
    }

    fn jump(&mut self, target: u32) -> Flow {
        match std::mem::replace(&mut self.frame().position, target) < target {
            true => Ok(()),
            false => self.limit_length(),
        }
    }

    #[inline]
    fn binary(&mut self, how: Binary, width: u32, a: Value, b: Value) -> Value {
        if width == 64 {
            self.watch_arithmetic(how, a, b);
        }
        binary(how, width, a, b)
    }

    /// Reads a value, and settles it if it is needed but was never written.
    fn load(&mut self, span: Span, width: u32, is_decisive: bool) -> Flow<Value> {
        let value = self.read(span).cut(width);
        if !is_decisive || value.undefined != mask(width) {
            return Ok(value);
        }
        let sample = self.sample(value, |machine| {
            let site = machine.site_of(span.object);
            let name = machine.program.source.name_of(span.object, site);
            if span.offset == 0 { name } else { format!("offset {} of {name}", span.offset) }
        })?;
        self.write(span, sample);
        Ok(sample)
    }

    fn compare_exchange(
        &mut self,
        inputs: &[Input],
        width: u32,
        order: Order,
        may_fail: bool,
    ) -> Flow<[Value; 2]> {
        let (pointer, len) = (self.defined(&inputs[0])? as u64, bytes_in(width));
        let span = self.locate(pointer, len, AccessKind::Write)?;
        let (old, expected) = (self.load(span, width, true)?, self.value(&inputs[1]));
        let expected = if expected.undefined == mask(width) {
            Value::of(self.defined(&inputs[1])?)
        } else {
            expected
        };
        // Padding is left out of the comparison.
        let is_equal = (old.bits ^ expected.bits) & !old.undefined & !expected.undefined == 0;
        let succeeds = is_equal && !(may_fail && self.choose(2)? == 1);
        self.outcome.fails_spuriously |= is_equal && !succeeds;
        self.access(
            pointer,
            len,
            if succeeds { AccessKind::Write } else { AccessKind::Read },
            order,
        )?;
        if succeeds {
            self.write(span, self.value(&inputs[2]));
        }
        Ok([old, Value::of(succeeds)])
    }

    #[inline]
    pub fn execute(&mut self, Instruction { op, inputs, outputs, .. }: &Instruction) -> Flow {
        let result = match op {
            Op::Move => self.value(&inputs[0]),
            &Op::Read { width, site, is_decisive } => match self.value(&inputs[0]).cut(width) {
                value if is_decisive && value.undefined == mask(width) => {
                    let name = &self.program.source.sites[site as usize].name;
                    let sample =
                        self.sample(value, |_| name.as_deref().unwrap_or("a value").into())?;
                    if let Input::Register(variable) = inputs[0] {
                        self.frame().registers[variable as usize] = sample;
                    }
                    sample
                }
                value => value,
            },
            &Op::Binary(
                how @ (Binary::Divide { is_signed } | Binary::Remainder { is_signed }),
                width,
            ) => {
                let (dividend, divisor) =
                    (self.value(&inputs[0]).cut(width), self.defined(&inputs[1])? & mask(width));
                match divisor {
                    0 => return fail("divides by zero"),
                    _ if is_signed
                        && divisor == mask(width)
                        && dividend.bits == 1 << (width - 1) =>
                    {
                        return fail("divides the least integer by -1");
                    }
                    _ => self.binary(how, width, dividend, Value::of(divisor)),
                }
            }
            &Op::Binary(how, width) => self.binary(
                how,
                width,
                self.value(&inputs[0]).cut(width),
                self.value(&inputs[1]).cut(width),
            ),
            &Op::Overflows { of, is_signed, width } => {
                overflows(of, is_signed, width, self.value(&inputs[0]), self.value(&inputs[1]))
            }
            &Op::Check(check, width) => {
                let (a, b) = (self.value(&inputs[0]).cut(width), self.value(&inputs[1]).cut(width));
                if let Some(message) = violation(check, width, a, b) {
                    self.misuse(|_| Ok(message))?;
                }
                a
            }
            &Op::Compare(relation, width) => {
                let (a, b) = (self.value(&inputs[0]), self.value(&inputs[1]));
                if width == 64 {
                    self.watch_comparison(relation, a, b);
                }
                compare(relation, width, a, b)
            }
            &Op::Cast { how, from, to } => {
                if matches!((how, from, to), (Cast::Integer { .. }, 64, 5..47)) {
                    self.watch_narrowing(self.value(&inputs[0]));
                }
                cast(how, from, to, self.value(&inputs[0]))
            }
            Op::Expose { is_measured } => {
                if *is_measured {
                    self.note_layout();
                }
                self.publish(self.value(&inputs[0]).words());
                self.value(&inputs[0])
            }
            &Op::Math(ref function, width) => {
                let [a, b] = [self.value(&inputs[0]), self.value(&inputs[1])];
                let bits = match width {
                    32 => (function.float)(
                        f32::from_bits(a.bits as u32),
                        f32::from_bits(b.bits as u32),
                    )
                    .to_bits()
                    .into(),
                    _ => (function.double)(
                        f64::from_bits(a.bits as u64),
                        f64::from_bits(b.bits as u64),
                    )
                    .to_bits(),
                };
                Value::new(
                    bits.into(),
                    if a.undefined | b.undefined == 0 { 0 } else { u128::MAX },
                    width,
                )
            }
            Op::Select => {
                let is_true = self.defined(&inputs[0])? & 1 == 1;
                self.value(&inputs[if is_true { 1 } else { 2 }])
            }
            Op::Offset(constant, strides) => {
                let (base, mut distance, mut undefined) = (self.value(&inputs[0]), *constant, 0);
                for (input, &(width, stride)) in inputs[1..].iter().zip(strides) {
                    let index = self.value(input);
                    distance = distance
                        .wrapping_add((signed(index.bits, width) as i64).wrapping_mul(stride));
                    undefined |= index.undefined;
                }
                let undefined = if base.undefined | undefined == 0 { 0 } else { u128::MAX };
                Value::new(address::moved(base.bits as u64, distance).into(), undefined, 64)
            }
            &Op::Load { width, order, is_decisive } => {
                let pointer = self.defined(&inputs[0])? as u64;
                let span = self.access(pointer, bytes_in(width), AccessKind::Read, order)?;
                self.load(span, width, is_decisive)?
            }
            &Op::Store { width, order } => {
                let (pointer, value) =
                    (self.defined(&inputs[0])? as u64, self.value(&inputs[1]).cut(width));
                let span = self.access(pointer, bytes_in(width), AccessKind::Write, order)?;
                self.write(span, value);
                value
            }
            Op::StoreVtable => {
                let (pointer, value) = (self.defined(&inputs[0])? as u64, self.value(&inputs[1]));
                let span = self.locate(pointer, 8, AccessKind::Write)?;
                let kind =
                    if self.read(span) == value { AccessKind::Read } else { AccessKind::Write };
                self.access(pointer, 8, kind, Order::Plain)?;
                self.write(span, value);
                value
            }
            &Op::Update { how, width, order } => {
                let pointer = self.defined(&inputs[0])? as u64;
                let span = self.access(pointer, bytes_in(width), AccessKind::Write, order)?;
                let old = self.read(span).cut(width);
                self.write(span, binary(how, width, old, self.value(&inputs[1]).cut(width)));
                old
            }
            &Op::CompareExchange { width, order, may_fail } => {
                let [old, succeeds] = self.compare_exchange(inputs, width, order, may_fail)?;
                self.frame().registers[outputs.start as usize + 1] = succeeds;
                old
            }
            &Op::Allocate { size, site, is_fixed } => {
                let known =
                    self.frame().objects.iter().find(|it| is_fixed && it.0 == site).map(|it| it.1);
                let count = self.defined(&inputs[0])? as u64;
                let object = known.map_or_else(
                    || self.allocate(u128::from(size) * u128::from(count), site, true, false),
                    Ok,
                )?;
                self.frame().objects.extend(known.is_none().then_some((site, object)));
                self.require_room_on_stack(size.saturating_mul(count))?;
                Value::of(address::start_of(object))
            }
            &Op::Release { site } => {
                if let Some(index) = self.frame().objects.iter().rposition(|it| it.0 == site) {
                    let object = self.frame().objects[index].1;
                    self.release(&[object], Self::holds)?;
                    self.frame().objects.remove(index);
                }
                Value::UNDEFINED
            }
            &Op::ThreadLocal(index) => Value::of(address::start_of(self.thread_local(index)?)),
            Op::Nondeterministic { values, is_exhaustive } => {
                let value = values[self.choose(values.len())?];
                if !is_exhaustive {
                    self.note_sample();
                }
                let width = values.last().map_or(128, |greatest| 128 - greatest.leading_zeros());
                self.outcome.chosen.push(if width >= 32 && width.is_power_of_two() {
                    signed(value, width)
                } else {
                    value as i128
                });
                Value::of(value)
            }
            &Op::Jump(target) => return self.jump(target),
            Op::Switch(default, cases) => {
                let value = self.defined(&inputs[0])?;
                return self.jump(
                    cases.iter().find(|case| case.0 == value).map_or(*default, |case| case.1),
                );
            }
            Op::Call { widths, .. } => {
                let callee = self.defined(&inputs[0])? as u64;
                self.call(
                    callee,
                    &Vec::from_iter(inputs[1..].iter().map(|it| self.value(it))),
                    widths,
                )?;
                return if self.instructions > MAX_INSTRUCTIONS {
                    self.limit_length()
                } else {
                    Ok(())
                };
            }
            &Op::Primitive(primitive) => match self.primitive(primitive, inputs)? {
                Some(result) => result,
                None => return Ok(()),
            },
            Op::Return => {
                return self.go_back(&Vec::from_iter(inputs.iter().map(|it| self.value(it))));
            }
            Op::Trap(what) => return fail(*what),
            Op::Unsupported(what) => return end(Ending::Unsupported(what.clone())),
        };
        let frame = self.frame();
        if !outputs.is_empty() {
            frame.registers[outputs.start as usize] = result;
        }
        frame.position += 1;
        Ok(())
    }
}
