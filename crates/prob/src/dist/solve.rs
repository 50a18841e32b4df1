//! Searching a monotone function, and summing over counts.

use super::{Support, Univariate};

/// The `x` in `(0, high]` at which `tails(x)` equals `target`. `slope` is the lower tail's.
///
/// The smaller tail is matched, by Newton's steps on its logarithm inside a shrinking bracket.
pub(super) fn crossing(
    high: f64,
    target: (f64, f64),
    tails: impl Fn(f64) -> (f64, f64),
    slope: impl Fn(f64) -> f64,
) -> f64 {
    let (mut low, mut high) = (0.0, high);
    let (mut x, mut last_step) = (midpoint(low, high), f64::INFINITY);
    while low < x && x < high {
        let (lower, upper) = tails(x);
        let (tail, overshoot) = match target.0 <= target.1 {
            true => (lower, (lower / target.0).ln()),
            false => (upper, (target.1 / upper).ln()),
        };
        *(if overshoot >= 0.0 { &mut high } else { &mut low }) = x;
        // The step is in ln x, where a power-law tail is a straight line.
        let step = overshoot * tail / (slope(x) * x);
        let next = x * (-step).exp();
        if step.abs() < 1e-14 && overshoot.abs() < 1e-6 {
            return next.clamp(low, high);
        }
        if low < next && next < high && step.abs() < 0.5 * last_step {
            (x, last_step) = (next, step.abs());
        } else {
            (x, last_step) = (midpoint(low, high), f64::INFINITY);
        }
    }
    if low == 0.0 { low } else { high }
}

/// The least `x` in `(low, high]` at which `holds`, which once true stays so. `low >= 0`.
pub(super) fn least(mut low: f64, mut high: f64, mut holds: impl FnMut(f64) -> bool) -> f64 {
    loop {
        let x = midpoint(low, high);
        if x == low {
            return high;
        }
        *(if holds(x) { &mut high } else { &mut low }) = x;
    }
}

/// Where a function with one peak between `low` and `high` has it, and its value there, by
/// golden-section search.
pub(super) fn peak(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> (f64, f64) {
    const SHARE: f64 = 0.381_966_011_250_105;
    let at = |x: f64| (x, function(x));
    let mut best = at(low + SHARE * (high - low));
    for _ in 0..40 {
        let far = if high - best.0 > best.0 - low { high } else { low };
        let mut other = at(best.0 + SHARE * (far - best.0));
        if other.1 > best.1 {
            std::mem::swap(&mut best, &mut other);
        }
        *(if other.0 < best.0 { &mut low } else { &mut high }) = other.0;
    }
    best
}

/// The least count whose lower tail reaches `p`.
pub(super) fn least_count(support: Support, p: f64, tails: impl Fn(f64) -> (f64, f64)) -> f64 {
    // An exact tie, as at the median of fair tosses, must not be decided by rounding.
    const SLACK: f64 = 1e-13;
    let reaches = |count: f64| {
        let (lower, upper) = tails(count);
        lower >= p
            || if p <= 0.5 { lower >= p - p * SLACK } else { upper <= (1. - p) * (1. + SLACK) }
    };
    let (mut below, mut enough) = (support.low - 1.0, support.low);
    while !reaches(enough) {
        (below, enough) = (enough, (2.0 * enough + 1.0).min(support.high));
    }
    loop {
        let count = (0.5 * below + 0.5 * enough).floor();
        if count <= below || count >= enough {
            return enough;
        }
        *(if reaches(count) { &mut enough } else { &mut below }) = count;
    }
}

/// The expectation of `function` under a bell-shaped distribution of counts.
///
/// A wide bell is summed at every few counts, which for a smooth function is as exact.
pub(super) fn expectation(counts: &impl Univariate, function: impl Fn(f64) -> f64) -> f64 {
    let mean = counts.mean().unwrap_or_default().round();
    let stride = (counts.variance().unwrap_or_default().sqrt() / 8.0).floor().max(1.0);
    let term = |count: f64| match counts.density(count) {
        0.0 => 0.0,
        mass => stride * mass * function(count),
    };
    (-250..=250).map(|step| term(mean + stride * f64::from(step))).sum()
}

/// Halfway by the count of `f64` values between, so that 64 halvings always suffice.
fn midpoint(low: f64, high: f64) -> f64 {
    f64::from_bits(low.to_bits().midpoint(high.to_bits()))
}
