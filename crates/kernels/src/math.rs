//! Elementary functions, in forms that the compiler vectorises.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E, TAU};

/// e^x to a relative 2e-7. It stays within e^±50, which keeps gradients from going subnormal.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = x.clamp(-50.0, 50.0);
    let shifted = x * LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    // ln 2 in two parts, the first of which multiplies exactly.
    let rest = x - power * (355.0 / 512.0) + power * 2.121_944_4e-4;
    let series = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    polynomial(1.0 / 5040.0, series, rest)
        * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// 1 / (1 + e^-x).
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// ln(1 + e^x).
#[inline]
pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + exp(-x.abs()).ln_1p()
}

/// The standard Normal's density and CDF, the latter to 1e-7 (Abramowitz and Stegun, 7.1.26).
#[inline(always)]
pub(crate) fn standard_normal(x: f32) -> (f32, f32) {
    let (bell, t) = (exp(-0.5 * x * x), 1.0 / (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs()));
    let terms = [-1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
    let tail = 0.5 * bell * polynomial(1.061_405_4, terms, t);
    (bell * TAU.sqrt().recip(), if x < 0.0 { tail } else { 1.0 - tail })
}

/// Horner's rule, from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(mut sum: f32, rest: [f32; N], x: f32) -> f32 {
    for term in rest {
        sum = sum * x + term;
    }
    sum
}
