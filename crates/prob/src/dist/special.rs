//! Gamma-function terms, arranged so that large parameters do not cancel.
//!
//! Densities follow C. Loader, "Fast and accurate computation of binomial probabilities" (2000):
//! Stirling's formula is taken out by hand, and only its error and a deviance are computed.

use statrs::consts::LN_SQRT_2PI;
pub(super) use statrs::function::gamma::digamma;

/// From here on the asymptotic series below are good to the last digit.
const ASYMPTOTIC: f64 = 15.0;

pub(crate) fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// `x ln y`, which is 0 at `x = 0`.
pub(crate) fn x_ln_y(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * y.ln() }
}

/// `ln(x / y)` for positive numbers, which keeps its digits where they are close or far apart.
pub(super) fn ln_ratio(x: f64, y: f64) -> f64 {
    match x / y {
        0.5..2.0 => ((x - y) / y).ln_1p(),
        ratio if ratio.is_normal() => ratio.ln(),
        _ => x.ln() - y.ln(),
    }
}

/// The polynomial with these coefficients, lowest power first.
pub(super) fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// `ln Γ(x)` less Stirling's `(x - ½) ln x - x + ln √(2π)`.
pub(super) fn stirling_error(x: f64) -> f64 {
    if x < ASYMPTOTIC {
        return ln_gamma(x) - (x - 0.5) * x.ln() + x - LN_SQRT_2PI;
    }
    polynomial(x.powi(-2), &[1. / 12., -1. / 360., 1. / 1260., -1. / 1680., 1. / 1188.]) / x
}

/// `ln x - ψ(x)`.
pub(super) fn digamma_gap(x: f64) -> f64 {
    if x < ASYMPTOTIC {
        return x.ln() - digamma(x);
    }
    let series = [0.0, 1. / 12., -1. / 120., 1. / 252., -1. / 240., 1. / 132.];
    0.5 / x + polynomial(x.powi(-2), &series)
}

/// `ψ'(x)`.
pub(super) fn trigamma(x: f64) -> f64 {
    if x < ASYMPTOTIC {
        return x.powi(-2) + trigamma(x + 1.0);
    }
    (0.5 / x + polynomial(x.powi(-2), &[1.0, 1. / 6., -1. / 30., 1. / 42., -1. / 30.])) / x
}

/// `ln Γ(x + step) - ln Γ(x)` for a step below 0.001, whose digits the sum would lose.
pub(super) fn ln_gamma_step(x: f64, step: f64) -> f64 {
    if step < 1e-5 * x { step * digamma(x + 0.5 * step) } else { ln_gamma(x + step) - ln_gamma(x) }
}

/// `ln B(a, b)`.
pub(super) fn ln_beta(a: f64, b: f64) -> f64 {
    let errors = stirling_error(a) + stirling_error(b) - stirling_error(a + b);
    LN_SQRT_2PI + errors - a * (b / a).ln_1p() - b * (a / b).ln_1p() + 0.5 * (1. / a + 1. / b).ln()
}

/// The entropy of the Gamma distribution with rate 1.
pub(super) fn gamma_entropy(shape: f64) -> f64 {
    LN_SQRT_2PI + 0.5 * shape.ln() + stirling_error(shape) + (shape - 1.0) * digamma_gap(shape)
}

/// A mean `size * share`, whose logarithm and distance from a count keep the digits that the
/// rounded product has lost.
#[derive(Clone, Copy)]
pub(super) struct Mean {
    pub size: f64,
    pub share: f64,
}

impl Mean {
    pub fn of(size: f64, share: f64) -> Self {
        Self { size, share }
    }

    pub fn value(self) -> f64 {
        self.size * self.share
    }

    pub fn ln(self) -> f64 {
        let value = self.value();
        if value.is_normal() { value.ln() } else { self.size.ln() + self.share.ln() }
    }

    /// `x - mean`.
    pub fn below(self, x: f64) -> f64 {
        self.size.mul_add(-self.share, x)
    }
}

/// `x ln(x / mean) + mean - x`, where `excess` is `x - mean`.
pub(super) fn deviance(x: f64, mean: Mean, excess: f64) -> f64 {
    let v = excess / (x + mean.value());
    if v.abs() < 0.1 {
        let odd = [3., 5., 7., 9., 11., 13., 15., 17.].map(f64::recip);
        return excess * v + 2.0 * x * v.powi(3) * polynomial(v * v, &odd);
    }
    x * (x.ln() - mean.ln()) - excess
}

/// `ln(meanˣ e⁻ᵐᵉᵃⁿ / Γ(x + 1))` for any real `x >= 0`.
pub(super) fn ln_poisson(x: f64, mean: Mean) -> f64 {
    if x == 0.0 || mean.value().is_infinite() {
        return -mean.value();
    }
    -stirling_error(x) - deviance(x, mean, mean.below(x)) - LN_SQRT_2PI - 0.5 * x.ln()
}

/// `a - (a + b) x`, where `x + y = 1` and the smaller of the two is exact.
pub(super) fn beta_excess(a: f64, b: f64, x: f64, y: f64) -> f64 {
    if x > y {
        return -beta_excess(b, a, y, x);
    }
    let n = a + b;
    let lost_in_sum = a.min(b) - (n - a.max(b));
    Mean::of(n, x).below(a) - lost_in_sum * x
}

/// `ln(xᵃ yᵇ / B(a, b))` for `a, b > 0`, where `x + y = 1` and the smaller of the two is exact.
pub(super) fn ln_beta_kernel(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let (n, excess) = (a + b, beta_excess(a, b, x, y));
    let errors = stirling_error(n) - stirling_error(a) - stirling_error(b);
    let deviances = deviance(a, Mean::of(n, x), excess) + deviance(b, Mean::of(n, y), -excess);
    errors - deviances - LN_SQRT_2PI - 0.5 * (1.0 / a + 1.0 / b).ln()
}
