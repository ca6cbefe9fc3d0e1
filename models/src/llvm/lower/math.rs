//! The functions of `<math.h>`. Libraries differ in the last digit, so the host's own computes them,
//! as it would for a native build.

use crate::llvm::code::MathFunction;

/// Makes a `MathFunction` of the C functions with these names, for `double` and for `float`.
macro_rules! of_host {
    ($double:ident, $float:ident, $($argument:ident),+) => {{
        unsafe extern "C" {
            safe fn $double($($argument: f64),+) -> f64;
            safe fn $float($($argument: f32),+) -> f32;
        }
        MathFunction { double: of_host!(@ $double, $($argument),+), float: of_host!(@ $float, $($argument),+) }
    }};
    (@ $name:ident, $x:ident) => { |x, _| $name(x) };
    (@ $name:ident, $x:ident, $y:ident) => { |x, y| $name(x, y) };
}

/// For a function whose result is exact, or that Rust leaves to the host's library.
macro_rules! of_rust {
    ($function:expr) => {
        MathFunction { double: $function, float: $function }
    };
}

/// Rust links a `cbrt` of its own ahead of glibc's, and theirs differ even at some whole cubes.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn cube_root() -> MathFunction {
    use std::ffi::{CStr, c_char, c_void};
    use std::mem::transmute;

    unsafe extern "C" {
        fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    }
    const NEXT_LIBRARY: *mut c_void = usize::MAX as _;
    fn call<F>(name: &CStr, x: F) -> Option<F> {
        // SAFETY: the name ends in a NUL, and is that of a function from `F` to `F`.
        unsafe {
            let found = dlsym(NEXT_LIBRARY, name.as_ptr());
            transmute::<*mut c_void, Option<extern "C" fn(F) -> F>>(found).map(|own| own(x))
        }
    }
    MathFunction {
        double: |x, _| call(c"cbrt", x).unwrap_or(x.cbrt()),
        float: |x, _| call(c"cbrtf", x).unwrap_or(x.cbrt()),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn cube_root() -> MathFunction {
    of_host!(cbrt, cbrtf, x)
}

/// By its name for `double`.
pub(super) fn math_function(name: &str) -> Option<MathFunction> {
    Some(match name {
        "cbrt" => cube_root(),
        "acos" => of_host!(acos, acosf, x),
        "acosh" => of_host!(acosh, acoshf, x),
        "asin" => of_host!(asin, asinf, x),
        "asinh" => of_host!(asinh, asinhf, x),
        "atan" => of_host!(atan, atanf, x),
        "atanh" => of_host!(atanh, atanhf, x),
        "cos" => of_host!(cos, cosf, x),
        "cosh" => of_host!(cosh, coshf, x),
        "erf" => of_host!(erf, erff, x),
        "erfc" => of_host!(erfc, erfcf, x),
        "exp" => of_host!(exp, expf, x),
        "exp2" => of_host!(exp2, exp2f, x),
        "expm1" => of_host!(expm1, expm1f, x),
        "log" => of_host!(log, logf, x),
        "log10" => of_host!(log10, log10f, x),
        "log1p" => of_host!(log1p, log1pf, x),
        "log2" => of_host!(log2, log2f, x),
        "logb" => of_host!(logb, logbf, x),
        "sin" => of_host!(sin, sinf, x),
        "sinh" => of_host!(sinh, sinhf, x),
        "tan" => of_host!(tan, tanf, x),
        "tanh" => of_host!(tanh, tanhf, x),
        "tgamma" => of_host!(tgamma, tgammaf, x),
        "atan2" => of_host!(atan2, atan2f, x, y),
        "fdim" => of_host!(fdim, fdimf, x, y),
        "nextafter" => of_host!(nextafter, nextafterf, x, y),
        "pow" => of_host!(pow, powf, x, y),
        "remainder" => of_host!(remainder, remainderf, x, y),
        "hypot" => of_rust!(|x, y| x.hypot(y)),
        "ceil" => of_rust!(|x, _| x.ceil()),
        "copysign" => of_rust!(|x, y| x.copysign(y)),
        "fabs" => of_rust!(|x, _| x.abs()),
        "floor" => of_rust!(|x, _| x.floor()),
        "fmax" | "maxnum" => of_rust!(|x, y| x.max(y)),
        "fmin" | "minnum" => of_rust!(|x, y| x.min(y)),
        "fmod" => of_rust!(|x, y| x % y),
        "rint" | "nearbyint" | "roundeven" => of_rust!(|x, _| x.round_ties_even()),
        "round" => of_rust!(|x, _| x.round()),
        "sqrt" => of_rust!(|x, _| x.sqrt()),
        "trunc" => of_rust!(|x, _| x.trunc()),
        _ => return None,
    })
}
