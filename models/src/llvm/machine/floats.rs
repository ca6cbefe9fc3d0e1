//! Computes with floats in software, since Rust has no `long double`.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Category, Float, FloatConvert, Status};

use crate::llvm::code::{Binary, Cast, signed};

/// Evaluates `body` with `F` as the type of this width.
macro_rules! with_format {
    ($width:expr, $F:ident => $body:expr) => {
        match $width {
            16 => with_format!(@ $F = Half, $body),
            32 => with_format!(@ $F = Single, $body),
            64 => with_format!(@ $F = Double, $body),
            80 => with_format!(@ $F = X87DoubleExtended, $body),
            _ => with_format!(@ $F = Quad, $body),
        }
    };
    (@ $F:ident = $format:ty, $body:expr) => {{
        type $F = $format;
        $body
    }};
}

/// The bit that `llvm.is.fpclass` has for a number's class.
fn class(number: impl Float) -> u32 {
    let from_zero = match number.category() {
        Category::NaN => return u32::from(!number.is_signaling()),
        Category::Zero => 0,
        Category::Normal => 2 - u32::from(number.is_denormal()),
        Category::Infinity => 3,
    };
    if number.is_negative() { 5 - from_zero } else { 6 + from_zero }
}

pub(super) fn binary(how: Binary, width: u32, a: u128, b: u128) -> u128 {
    with_format!(width, F => {
        let (x, y) = (F::from_bits(a), F::from_bits(b));
        let result = match how {
            Binary::FloatAdd => x + y,
            Binary::FloatSubtract => x - y,
            Binary::FloatMultiply => x * y,
            Binary::FloatDivide => x / y,
            Binary::FloatRemainder => x % y,
            _ => return b >> class(x) & 1,
        };
        // The NaN that x86-64 makes from numbers is negative.
        let is_new_nan = result.value.is_nan() && !x.is_nan() && !y.is_nan();
        if is_new_nan { -F::NAN } else { result.value }.to_bits()
    })
}

pub(super) fn compare(width: u32, a: u128, b: u128) -> Option<Ordering> {
    with_format!(width, F => F::from_bits(a).partial_cmp(&F::from_bits(b)))
}

/// `None` if an integer of `to` bits cannot hold it.
pub(super) fn whole_part(from: u32, to: u32, is_signed: bool, bits: u128) -> Option<u128> {
    let whole = with_format!(from, F => match is_signed {
        true => F::from_bits(bits).to_i128(to as usize).map(|own| own as u128),
        false => F::from_bits(bits).to_u128(to as usize),
    });
    (!whole.status.contains(Status::INVALID_OP)).then_some(whole.value)
}

pub(super) fn approximately(width: u32, bits: u128) -> f64 {
    f64::from_bits(cast(Cast::Float, width, 64, bits) as u64)
}

pub(super) fn cast(how: Cast, from: u32, to: u32, bits: u128) -> u128 {
    match how {
        Cast::ToFloat { is_signed: true } => {
            with_format!(to, F => F::from_i128(signed(bits, from)).value.to_bits())
        }
        Cast::ToFloat { .. } => with_format!(to, F => F::from_u128(bits).value.to_bits()),
        Cast::FromFloat { is_signed } => {
            whole_part(from, to, is_signed, bits).unwrap_or_else(|| {
                // x86-64 converts to a signed 32 or 64 bits, and gives the least of those if it cannot.
                let width = (to + u32::from(!is_signed)).next_power_of_two().clamp(32, to.max(64));
                whole_part(from, width, true, bits).unwrap_or(1 << (width - 1))
            })
        }
        _ => {
            let exact: Quad = with_format!(from, F => F::from_bits(bits).convert(&mut false).value);
            with_format!(to, F => FloatConvert::<F>::convert(exact, &mut false).value.to_bits())
        }
    }
}
