//! Evaluating a costly monotone function at many values.
//!
//! The values are cut into pieces of about equal counts. On each, the function is replaced by its
//! Chebyshev interpolant or by a constant, if that is right at the piece's ends, where such an
//! interpolant errs most. The other pieces, as near a singularity or a jump, are evaluated directly.

use std::array;
use std::f64::consts::PI;

/// Fewer values would not repay the set-up.
const LEAST_VALUES: usize = 4096;
const NODES: usize = 10;
const RELATIVE_ERROR: f64 = 1e-12;

enum Piece {
    Constant(f64),
    Chebyshev { centre: f64, scale: f64, coefficients: [f64; NODES] },
    Direct,
}

/// Replaces each of `values` by its `function`, which `is_step` if it changes only by jumps.
pub(super) fn apply(values: &mut [f64], is_step: bool, function: impl Fn(f64) -> f64) {
    if values.len() < LEAST_VALUES {
        return values.iter_mut().for_each(|value| *value = function(*value));
    }
    // A step function's pieces cost two evaluations each, so there can be more of them.
    let edges = edges(values, values.len().isqrt() * if is_step { 8 } else { 1 });
    let inner = edges.array_windows().map(|&[low, high]| Piece::fit(low, high, is_step, &function));
    let pieces = Vec::from_iter([Piece::Direct].into_iter().chain(inner).chain([Piece::Direct]));
    // The searches and the polynomials each overlap better in a loop of their own.
    for values in values.chunks_mut(64) {
        let mut chosen = [&pieces[0]; 64];
        for (piece, value) in chosen.iter_mut().zip(&*values) {
            *piece = &pieces[edges.partition_point(|edge| edge <= value)];
        }
        for (value, piece) in values.iter_mut().zip(chosen) {
            *value = if let Piece::Direct = piece { function(*value) } else { piece.at(*value) };
        }
    }
}

/// Rising values that cut `values` into at most `count` pieces.
fn edges(values: &[f64], count: usize) -> Vec<f64> {
    const SAMPLED: usize = 8;
    // An odd stride does not keep to one column of a table with an even number of them.
    let sample = values.iter().step_by((values.len() / (SAMPLED * count)) | 1);
    let mut sample = Vec::from_iter(sample.copied().filter(|value| value.is_finite()));
    sample.sort_unstable_by(f64::total_cmp);
    let end = sample.last().map(|last| last.next_up());
    let mut edges = Vec::from_iter(sample.into_iter().step_by(SAMPLED).chain(end));
    edges.dedup();
    edges
}

impl Piece {
    /// For the values from `low` up to, but without, `high`.
    fn fit(low: f64, high: f64, is_step: bool, function: impl Fn(f64) -> f64) -> Self {
        let ends = [low, high.next_down()].map(|x| (x, function(x)));
        if ends[0].1 == ends[1].1 {
            return Self::Constant(ends[0].1);
        } else if is_step {
            return Self::Direct;
        }
        let (centre, radius) = (low.midpoint(high), 0.5 * (high - low));
        let angles: [f64; NODES] = array::from_fn(|node| PI * (node as f64 + 0.5) / NODES as f64);
        let found = angles.map(|angle| function(centre + radius * angle.cos()));
        let coefficients = array::from_fn(|degree| {
            let terms =
                angles.iter().zip(found).map(|(angle, y)| y * (degree as f64 * angle).cos());
            terms.sum::<f64>() * 2.0 / NODES as f64
        });
        let piece = Self::Chebyshev { centre, scale: radius.recip(), coefficients };
        // The bound is relative to the smallest value, so a piece in which the sign changes fails.
        let ([(_, first), (_, last)], error) = (ends, |(x, y): (f64, f64)| (piece.at(x) - y).abs());
        let bound = RELATIVE_ERROR * first.abs().min(last.abs());
        let is_inside = |y: &f64| first.min(last) <= *y && *y <= first.max(last);
        // The nodes are rounded, which matters where a narrow distribution lies far from 0.
        let rounding = f64::EPSILON * low.abs().max(high.abs()) * (last - first).abs() / radius;
        let is_right = first.signum() == last.signum()
            && rounding <= bound
            && found.iter().all(is_inside)
            && ends.into_iter().all(|end| error(end) <= bound);
        // Rounding must not lift a probability above 1.
        let is_near_one = (1.0 - last).abs() <= 4.0 * RELATIVE_ERROR;
        if is_right && !is_near_one { piece } else { Self::Direct }
    }

    #[inline(always)]
    fn at(&self, x: f64) -> f64 {
        match *self {
            Self::Constant(value) => value,
            // Clenshaw's recurrence.
            Self::Chebyshev { centre, scale, coefficients: [first, ref rest @ ..] } => {
                let t = (x - centre) * scale;
                let step = |(b1, b2), coefficient: &f64| (coefficient - b2 + 2.0 * t * b1, b1);
                let (b1, b2) = rest.iter().rev().fold((0.0, 0.0), step);
                0.5 * first - b2 + t * b1
            }
            Self::Direct => f64::NAN,
        }
    }
}
