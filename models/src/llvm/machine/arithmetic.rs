//! Computes with integers, and follows which bits of a result are uninitialised.

use std::cmp::Ordering;

use super::floats;
use crate::llvm::code::{Binary, Cast, Check, Relation, Value, mask, signed};

fn order(a: u128, b: u128, is_signed: bool, width: u32) -> Ordering {
    if is_signed { signed(a, width).cmp(&signed(b, width)) } else { a.cmp(&b) }
}

/// A divisor is defined, and not zero. A shift takes its count modulo the width, as x86-64 does.
pub(super) fn binary(how: Binary, width: u32, a: Value, b: Value) -> Value {
    use Binary::*;
    let (x, y, either) = (a.bits, b.bits, a.undefined | b.undefined);
    let (all, upwards) = (if either == 0 { 0 } else { u128::MAX }, either | either.wrapping_neg());
    let count = (y as u32) % width.max(32);
    let (bits, undefined) = match how {
        Add => (x.wrapping_add(y), upwards),
        Subtract => (x.wrapping_sub(y), upwards),
        Multiply => (x.wrapping_mul(y), upwards),
        Divide { is_signed: false } => (x / y, all),
        Remainder { is_signed: false } => (x % y, all),
        Divide { .. } => (signed(x, width).wrapping_div(signed(y, width)) as u128, all),
        Remainder { .. } => (signed(x, width).wrapping_rem(signed(y, width)) as u128, all),
        And | Nand => {
            let undefined = either & (x | a.undefined) & (y | b.undefined);
            (if how == And { x & y } else { !(x & y) }, undefined)
        }
        Or => (x | y, either & !x & !y),
        Xor => (x ^ y, either),
        ShiftLeft | ShiftRight { .. } if b.undefined != 0 => (0, all),
        ShiftLeft => (x << count, a.undefined << count),
        ShiftRight { is_signed: false } => (x >> count, a.undefined >> count),
        ShiftRight { .. } => {
            ((signed(x, width) >> count) as u128, (signed(a.undefined, width) >> count) as u128)
        }
        Least { is_signed } => (if order(x, y, is_signed, width).is_le() { x } else { y }, all),
        Greatest { is_signed } => (if order(x, y, is_signed, width).is_ge() { x } else { y }, all),
        Second => (y, b.undefined),
        Absolute => (signed(x, width).unsigned_abs(), all),
        CountOnes => (x.count_ones().into(), all),
        LeadingZeros => ((x.leading_zeros() - (128 - width)).into(), all),
        TrailingZeros => (x.trailing_zeros().min(width).into(), all),
        SwapBytes => (x.swap_bytes() >> (128 - width), a.undefined.swap_bytes() >> (128 - width)),
        FloatClass => return Value::new(floats::binary(how, width, x, y), all, 1),
        FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | FloatRemainder => {
            (floats::binary(how, width, x, y), all)
        }
    };
    Value::new(bits, undefined, width)
}

pub(super) fn overflows(of: Binary, is_signed: bool, width: u32, a: Value, b: Value) -> Value {
    let (x, y) = (signed(a.bits, width), signed(b.bits, width));
    let fits_signed = |exact: Option<i128>| exact.is_some_and(|it| signed(it as u128, width) == it);
    let fits_unsigned = |exact: Option<u128>| exact.is_some_and(|it| it <= mask(width));
    let fits = match (of, is_signed) {
        (Binary::Add, true) => fits_signed(x.checked_add(y)),
        (Binary::Subtract, true) => fits_signed(x.checked_sub(y)),
        (_, true) => fits_signed(x.checked_mul(y)),
        (Binary::Add, false) => fits_unsigned(a.bits.checked_add(b.bits)),
        (Binary::Subtract, false) => fits_unsigned(a.bits.checked_sub(b.bits)),
        (_, false) => fits_unsigned(a.bits.checked_mul(b.bits)),
    };
    Value::new((!fits).into(), (a.undefined | b.undefined != 0).into(), 1)
}

/// What is wrong with the operands. An uninitialised one is reported where it decides something.
#[inline]
pub(super) fn violation(check: Check, width: u32, a: Value, b: Value) -> Option<String> {
    let (x, y) = (signed(a.bits, width), signed(b.bits, width));
    match check {
        _ if b.undefined != 0 => None,
        Check::Overflow(of) if overflows(of, true, width, a, b) == Value::of(true) => {
            let sign = match of {
                Binary::Add => '+',
                Binary::Subtract => '-',
                _ => '*',
            };
            Some(format!(
                "computes {x} {sign} {y}, which overflows a signed integer of {width} bits"
            ))
        }
        Check::Shift if b.bits >= width.into() => {
            Some(format!("shifts an integer of {width} bits by {y}"))
        }
        Check::Conversion { to, is_signed }
            if floats::whole_part(width, to, is_signed, a.bits).is_none() =>
        {
            let (number, kind) = (
                floats::approximately(width, a.bits),
                if is_signed { "a signed" } else { "an unsigned" },
            );
            Some(format!(
                "converts {number:?} to {kind} integer of {to} bits, which cannot hold it"
            ))
        }
        Check::Index { count, is_accessed }
            if b.bits > u128::from(count) - u128::from(is_accessed) =>
        {
            Some(format!("uses the index {y} in an array of {count} elements"))
        }
        _ => None,
    }
}

pub(super) fn compare(relation: Relation, width: u32, a: Value, b: Value) -> Value {
    let Relation { less, equal, greater, unordered, is_signed, is_float } = relation;
    let (x, y, either) =
        (a.bits & mask(width), b.bits & mask(width), (a.undefined | b.undefined) & mask(width));
    let answer = match if is_float {
        floats::compare(width, x, y)
    } else {
        Some(order(x, y, is_signed, width))
    } {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) => equal,
        Some(Ordering::Greater) => greater,
        None => unordered,
    };
    // Two numbers that differ in an initialised bit are unequal, whatever the others are.
    let is_settled = either == 0 || !is_float && less == greater && (x ^ y) & !either != 0;
    Value::new(answer.into(), (!is_settled).into(), 1)
}

pub(super) fn cast(how: Cast, from: u32, to: u32, value: Value) -> Value {
    let Value { bits, undefined } = value.cut(from);
    match how {
        Cast::Integer { is_signed: false } => Value::new(bits, undefined, to),
        Cast::Integer { .. } => {
            Value::new(signed(bits, from) as u128, signed(undefined, from) as u128, to)
        }
        _ => Value::new(
            floats::cast(how, from, to, bits),
            if undefined == 0 { 0 } else { u128::MAX },
            to,
        ),
    }
}
