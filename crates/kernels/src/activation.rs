//! Activation functions. Each gives its value and its derivative.

use crate::math::{self, standard_normal};

/// max(0, x). Unlike `max`, it keeps a NaN.
#[inline(always)]
pub fn relu(x: f32) -> (f32, f32) {
    if x <= 0.0 { (0.0, 0.0) } else { (x, 1.0) }
}

/// The logistic function.
#[inline(always)]
pub fn sigmoid(x: f32) -> (f32, f32) {
    let y = math::sigmoid(x);
    (y, y * (1.0 - y))
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f32) -> (f32, f32) {
    let y = 2.0 * math::sigmoid(2.0 * x) - 1.0;
    (y, 1.0 - y * y)
}

/// x times its sigmoid.
#[inline(always)]
pub fn silu(x: f32) -> (f32, f32) {
    let gate = math::sigmoid(x);
    (x * gate, gate * (1.0 + x * (1.0 - gate)))
}

/// x times the standard Normal's CDF.
#[inline(always)]
pub fn gelu(x: f32) -> (f32, f32) {
    let (density, cdf) = standard_normal(x);
    (x * cdf, cdf + x * density)
}
