//! Lowers LLVM's intrinsics.

use super::emitter::{Emitter, constant};
use super::math::math_function;
use super::operations::{binary, relation};
use crate::llvm::code::{Binary, Input, Op, Order, Primitive, Register, address, mask};
use crate::llvm::reader::Parsed;

const WITHOUT_EFFECT: [&str; 9] = [
    "assume",
    "donothing",
    "invariant",
    "prefetch",
    "va_end",
    "lifetime",
    "var",
    "sideeffect",
    "fake",
];

/// The fields of a `va_list`, as offsets and widths.
const VA_LIST: [(u64, u32); 4] = [(0, 32), (4, 32), (8, 64), (16, 64)];

impl Emitter<'_, '_> {
    /// `name` comes after `llvm.`, and `width` is that of the first argument.
    pub fn intrinsic(
        &mut self,
        name: &str,
        (arguments, width): (&[Input], u32),
        further_arguments: Option<Register>,
    ) -> Parsed<Vec<Input>> {
        let words: Vec<_> = name.split('.').collect();
        let (sign, plain) = (constant(1u128 << (width - 1)), Order::Plain);
        let result = match (&words[..], arguments) {
            ([first, ..], _) if WITHOUT_EFFECT.contains(first) => constant(0u8),
            (["x86", "sse2", "pause" | "mfence" | "lfence"] | ["x86", "sse", "sfence"], _) => {
                constant(0u8)
            }
            (["expect" | "threadlocal" | "launder" | "strip", ..], &[value, ..]) => value,
            (["is", "constant", ..], _) => constant(0u8),
            (["objectsize", ..], &[_, is_least, ..]) => {
                self.compute(Op::Select, [is_least, constant(0u8), constant(u64::MAX)])
            }
            (["trap" | "debugtrap" | "ubsantrap"], _) => {
                self.compute(Op::Trap("reaches a trap"), [])
            }
            (["stacksave", ..], _) => self.compute(Op::Primitive(Primitive::SaveStack), []),
            (["stackrestore", ..], &[saved]) => {
                self.compute(Op::Primitive(Primitive::RestoreStack), [saved])
            }
            (["memcpy" | "memmove", ..], &[to, from, size, _]) => {
                self.call_library("memmove", &[to, from, size])?
            }
            (["memset", ..], &[to, byte, size, _]) => {
                self.call_library("memset", &[to, byte, size])?
            }
            (["eh", "typeid", ..], &[type_info]) => selector_of(type_info)?,
            // With no register left, `va_arg` takes every argument from the overflow area.
            (["va_start", ..], &[list]) => {
                let area = Input::Register(further_arguments.ok_or("va_start without `...`")?);
                let fields = [constant(48u8), constant(304u16), area, constant(0u8)];
                VA_LIST
                    .into_iter()
                    .zip(fields)
                    .for_each(|(at, value)| self.store(list, at, value, plain));
                list
            }
            (["va_copy", ..], &[to, from]) => {
                for field in VA_LIST {
                    let value = self.load(from, field, plain);
                    self.store(to, field, value, plain);
                }
                to
            }
            ([how, "with", "overflow", ..], &[a, b]) => {
                let (of, is_signed) = (binary(how.get(1..).unwrap_or(how))?, how.starts_with('s'));
                let overflows = self.compute(Op::Overflows { of, is_signed, width }, [a, b]);
                return Ok(vec![self.binary(of, width, [a, b]), overflows]);
            }
            ([direction @ ("fshl" | "fshr"), ..], &[high, low, amount]) => {
                let (whole, is_left) = (constant(width), *direction == "fshl");
                let own =
                    self.binary(Binary::Remainder { is_signed: false }, width, [amount, whole]);
                let other = self.binary(Binary::Subtract, width, [whole, own]);
                let up = self.binary(
                    Binary::ShiftLeft,
                    width,
                    [high, if is_left { own } else { other }],
                );
                let down = [low, if is_left { other } else { own }];
                let down = self.binary(Binary::ShiftRight { is_signed: false }, width, down);
                let joined = self.binary(Binary::Or, width, [up, down]);
                let stays =
                    self.compute(Op::Compare(relation("eq", false)?, width), [own, constant(0u8)]);
                self.compute(Op::Select, [stays, if is_left { high } else { low }, joined])
            }
            (["ptrmask", ..], &[pointer, bits]) => self.binary(Binary::And, width, [pointer, bits]),
            (["fabs", ..], &[value]) => {
                self.binary(Binary::And, width, [value, constant(mask(width) >> 1)])
            }
            (["copysign", ..], &[value, signed]) => {
                let magnitude =
                    self.binary(Binary::And, width, [value, constant(mask(width) >> 1)]);
                let sign = self.binary(Binary::And, width, [signed, sign]);
                self.binary(Binary::Or, width, [magnitude, sign])
            }
            (["fmuladd", ..], &[a, b, c]) => {
                let product = self.binary(Binary::FloatMultiply, width, [a, b]);
                self.binary(Binary::FloatAdd, width, [product, c])
            }
            (["is", "fpclass", ..], &[value, classes]) => {
                self.binary(Binary::FloatClass, width, [value, classes])
            }
            ([first, "f32" | "f64"], &[a, ..]) if math_function(first).is_some() => {
                let function = math_function(first).ok_or("")?;
                self.compute(Op::Math(function.into(), width), [a, arguments[arguments.len() - 1]])
            }
            ([first, ty], &[a, ..]) if ty.starts_with('i') && binary(first).is_ok() => {
                self.binary(binary(first)?, width, [a, arguments[arguments.len() - 1]])
            }
            _ => return Err(format!("the intrinsic `llvm.{name:.60}`")),
        };
        Ok(vec![result])
    }
}

/// The number by which a landing pad names a type. That of `catch (...)` is 1.
pub(super) fn selector_of(type_info: Input) -> Parsed<Input> {
    match type_info {
        Input::Constant(value) => Ok(constant(address::object_of(value.bits as u64) + 1)),
        Input::Register(_) => Err("a catch clause whose type is no constant".into()),
    }
}
