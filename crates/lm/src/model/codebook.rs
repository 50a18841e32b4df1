//! Choosing the few values that a quantised weight can take.

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::Result;
use crate::arpa::NEVER;
use crate::parallel::pieces;
use crate::storage::Column;

/// A scalar quantiser.
pub(super) struct Codebook {
    /// Rising, and as many as a power of two.
    pub values: Vec<f32>,
    /// The midpoints between the values.
    edges: Vec<f32>,
}

/// A histogram keeps the sign, the exponent and this many bits of a weight's fraction.
const FRACTION_BITS: u32 = 10;

impl Codebook {
    /// Up to `2^bits` values with a low squared error on `weights`, made by always splitting the cell with the
    /// greatest error at its mean. One of them is 0, so that contexts that need no backoff stay so.
    pub fn fit(weights: &Column<f32>, bits: u8) -> Result<Self> {
        let points = histogram(weights)?;
        let cell = |range: Range<usize>| {
            let points = &points[range.clone()];
            let mean = mean(points);
            let error: f64 = points.iter().map(|&(x, weight)| weight * (x - mean).powi(2)).sum();
            // The bits of a positive number sort as it does.
            (if range.len() > 1 { error.to_bits().max(1) } else { 0 }, range.start, range.end)
        };
        let mut cells = BinaryHeap::from_iter((!points.is_empty()).then(|| cell(0..points.len())));
        while cells.len() + 1 < 1 << bits
            && let Some(&(1.., start, end)) = cells.peek()
        {
            let mean = mean(&points[start..end]);
            let middle = start + points[start..end].partition_point(|&(x, _)| x < mean);
            let middle = middle.clamp(start + 1, end - 1);
            cells.pop();
            cells.extend([cell(start..middle), cell(middle..end)]);
        }
        let means = cells.into_iter().map(|(_, start, end)| mean(&points[start..end]) as f32);
        let mut values = Vec::from_iter(means.chain([0.0]));
        values.sort_by(f32::total_cmp);
        let edges = values.array_windows().map(|&[low, high]| low.midpoint(high)).collect();
        values.resize(values.len().next_power_of_two(), 0.0);
        Ok(Self { values, edges })
    }

    pub fn bits(&self) -> u8 {
        self.values.len().ilog2() as u8
    }

    /// The code of the nearest value.
    pub fn encode(&self, weight: f32) -> u32 {
        self.edges.partition_point(|&edge| edge < weight) as u32
    }
}

/// The mean and the importance of each bin that has weights other than 0, in rising order.
///
/// Most n-grams are seen once, share a few weights, and seldom recur. So a bin counts by the square root of
/// its size.
fn histogram(weights: &Column<f32>) -> Result<Vec<(f64, f64)>> {
    const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - FRACTION_BITS;
    let mut bins = vec![[0.0; 2]; 1 << (32 - DROPPED_BITS)];
    for piece in pieces(0..weights.len(), 1 << 14) {
        for &weight in weights.read(piece)?.iter().filter(|&&weight| weight != 0.0) {
            let weight = weight.clamp(NEVER, -NEVER);
            let [sum, count] = &mut bins[(weight.to_bits() >> DROPPED_BITS) as usize];
            (*sum, *count) = (*sum + f64::from(weight), *count + 1.0);
        }
    }
    let filled = bins.into_iter().filter(|&[_, count]| count > 0.0);
    let mut points = Vec::from_iter(filled.map(|[sum, count]| (sum / count, f64::sqrt(count))));
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(points)
}

fn mean(points: &[(f64, f64)]) -> f64 {
    let total: f64 = points.iter().map(|point| point.1).sum();
    points.iter().map(|(x, weight)| x * weight).sum::<f64>() / total
}
