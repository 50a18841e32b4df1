//! The regularised incomplete gamma and beta functions, as `(lower tail, upper tail)`.
//!
//! The smaller tail is always computed directly, so both are accurate relative to their size.

use std::f64::consts::TAU;

use super::special::{
    Mean, beta_excess, deviance, ln_beta_kernel, ln_gamma_step, ln_poisson, polynomial,
};

/// Below this shape nearly all mass lies at 0, and one minus the lower tail has too few digits.
const TINY_SHAPE: f64 = 1e-3;

/// `P(a, x)` and `Q(a, x)`.
pub(super) fn gamma_tails(a: f64, at: Mean) -> (f64, f64) {
    let x = at.value();
    if x.is_infinite() {
        (1.0, 0.0)
    } else if a > 1e6 {
        large_shape_gamma_tails(a, at)
    } else if x >= a + 1.0 {
        // Legendre's continued fraction.
        let first = 1.0 - at.below(a);
        let fraction = continued_fraction(first, |m| (m * (a - m), first + 2.0 * m));
        let upper = (ln_poisson(a, at) + (a / fraction).ln()).exp();
        (1.0 - upper, upper)
    } else if a < TINY_SHAPE {
        let series = power_series(a, |n| -x / n);
        from_ln_lower(a * at.ln() - ln_gamma_step(1.0, a) + (a * series).ln_1p())
    } else {
        let (mut sum, mut term, mut denominator) = (1.0, 1.0, a);
        while term > sum * 1e-19 {
            denominator += 1.0;
            term *= x / denominator;
            sum += term;
        }
        from_ln_lower(ln_poisson(a, at) + sum.ln())
    }
}

/// `I_x(a, b)` and its complement, where `x + y = 1` and the smaller of the two is exact.
pub(super) fn beta_tails(a: f64, b: f64, x: f64, y: f64) -> (f64, f64) {
    // The test for `x <= (a + 1) / (a + b + 2)`, in a form that survives rounding.
    if beta_excess(a, b, x, y) >= x - y {
        left_beta_tails(a, b, x, y)
    } else {
        let (upper, lower) = left_beta_tails(b, a, y, x);
        (lower, upper)
    }
}

/// The tails at a point left of the bulk, where the expansions converge fast.
fn left_beta_tails(a: f64, b: f64, x: f64, y: f64) -> (f64, f64) {
    if a < TINY_SHAPE {
        let series = power_series(a, |n| (n - b) * x / n);
        let ln_scale = ln_gamma_step(b, a) - ln_gamma_step(1.0, a);
        return from_ln_lower(a * x.ln() + ln_scale + (a * series).ln_1p());
    }
    // The fraction of DiDonato and Morris (ACM TOMS 708), which has the excess as one term.
    let excess = beta_excess(a, b, x, y) + 1.0;
    let fraction = continued_fraction(a * excess / (a + 1.0), |m| {
        let odd = a + (2.0 * m - 1.0);
        let shared = m * (b - m) * x / odd;
        let numerator = (a + (m - 1.0)) * (a + b + (m - 1.0)) * x / odd * shared;
        (numerator, m + shared + (a + m) * (excess + m * (1.0 + y)) / (odd + 2.0))
    });
    from_ln_lower(ln_beta_kernel(a, b, x, y) - fraction.ln())
}

/// Temme's uniform expansion (DLMF 8.12). Two terms do, since the shape is above a million.
fn large_shape_gamma_tails(a: f64, at: Mean) -> (f64, f64) {
    let excess = at.below(a);
    let deviance = deviance(a, at, excess);
    let z = deviance.sqrt().copysign(-excess);
    // Beyond this range the weight of the correction is 0.
    let eta = (z * (2.0 / a).sqrt()).clamp(-0.05, 0.05);
    let first = [-1. / 3., 1. / 12., -2. / 135., 1. / 864., 1. / 2835., -139. / 777600.];
    let second = [-1. / 540., -1. / 288., 1. / 378.];
    let terms = polynomial(eta, &first) + polynomial(eta, &second) / a;
    let correction = (-deviance).exp() / (TAU * a).sqrt() * terms;
    ((0.5 * libm::erfc(-z) - correction).max(0.0), (0.5 * libm::erfc(z) + correction).max(0.0))
}

pub(super) fn from_ln_lower(ln_lower: f64) -> (f64, f64) {
    let ln_lower = ln_lower.min(0.0);
    (ln_lower.exp(), 0.0 - ln_lower.exp_m1())
}

/// The sum over `n >= 1` of `ratio(1) ⋯ ratio(n) / (a + n)`.
fn power_series(a: f64, ratio: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term, mut n) = (0.0, 1.0_f64, 0.0);
    while term.abs() > 1e-18 {
        n += 1.0;
        term *= ratio(n);
        sum += term / (a + n);
    }
    sum
}

/// `first + a₁ / (b₁ + a₂ / (b₂ + …))` by Lentz's method, where `term(m)` is `(aₘ, bₘ)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut value, mut c, mut d) = (first, first, 0.0);
    // Shapes of 1e15 take under a million terms.
    for m in 1..10_000_000 {
        let (numerator, denominator) = term(f64::from(m));
        d = 1.0 / (denominator + numerator * d);
        c = denominator + numerator / c;
        value *= c * d;
        if (c * d - 1.0).abs() <= 2.0 * f64::EPSILON || value.is_nan() {
            break;
        }
    }
    value
}
