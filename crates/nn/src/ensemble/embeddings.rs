//! How a member's table of embeddings follows from the weights that are trained.
//!
//! A knot's vector is a running sum of steps from the median outwards, so a row teaches all the
//! knots beyond it, and weight decay keeps the embedding smooth. Its first lane is not learnt, but
//! holds the scaled number. The optimizer has one learning rate; since Adam ignores the size of a
//! gradient, a weight that is multiplied by a gain learns that much faster.

use credence_kernels::ops::{EMBEDDING, Span, Vector};
use credence_kernels::{padded, vectorised};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Rng;

/// One input of the ensemble. Its vectors are those of its knots or categories, then that of a
/// missing cell, and for categories then that of an unknown one.
#[derive(Debug, Clone)]
pub(crate) enum Slot {
    /// A number. Each knot has its value, robustly scaled and smoothly clipped.
    Knots(Vec<f32>),
    /// Each category has its share of the rows.
    Categories(Vec<f32>),
}

/// The layout of the trained weights: a step for each vector, then a scale for each slot.
#[derive(Debug)]
pub(super) struct Embeddings {
    slots: Vec<Slot>,
    pub spans: Vec<Span>,
    /// How many vectors the table has.
    vectors: usize,
}

/// The gains of the steps and of the scales. A scale starts at 1 and must learn quickly, since its
/// weight decay is what turns a useless column off.
const STEP_GAIN: f32 = 2.0;
const SCALE_GAIN: f32 = 20.0;
/// The standard deviation of the first steps.
const FIRST_STEP: f32 = 0.1;
/// Embeddings get narrower where the first layer, which then takes most of the time, would have
/// more inputs than this.
const MOST_INPUTS: usize = 512;

impl Slot {
    pub fn vectors(&self) -> usize {
        match self {
            Self::Knots(values) => values.len() + 1,
            Self::Categories(shares) => shares.len() + 2,
        }
    }
}

/// The spans of slots with these counts of vectors and these widths, and their table's length.
pub(super) fn spans(slots: impl Iterator<Item = [usize; 2]>) -> (Vec<Span>, usize) {
    let mut end = 0;
    let spans = Vec::from_iter(slots.map(|[vectors, width]| {
        end += vectors;
        Span { first: end - vectors, width }
    }));
    (spans, end + 1)
}

impl Embeddings {
    pub fn new(slots: Vec<Slot>) -> Self {
        let widest = (MOST_INPUTS / slots.len()).clamp(1, EMBEDDING);
        let width = |slot: &Slot| {
            let (Slot::Knots(levels) | Slot::Categories(levels)) = slot;
            levels.len().min(widest)
        };
        let (spans, vectors) = spans(slots.iter().map(|slot| [slot.vectors(), width(slot)]));
        Self { slots, spans, vectors }
    }

    /// How many inputs the first layer has.
    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| span.width).sum()
    }

    /// How many weights it has.
    pub fn len(&self) -> usize {
        padded(self.vectors * EMBEDDING + self.slots.len())
    }

    /// Draws the first `weights`.
    pub fn initialise(&self, weights: &mut [f32], rng: &mut Rng) {
        let (steps, scales) = weights.split_at_mut(self.vectors * EMBEDDING);
        steps.fill_with(|| FIRST_STEP / STEP_GAIN * rng.sample::<f32, _>(StandardNormal));
        scales.fill(SCALE_GAIN.recip());
    }

    /// The table that these `weights` stand for, and the same before it is scaled.
    pub fn tables(&self, weights: &[f32]) -> [Vec<Vector>; 2] {
        let (steps, scales) = weights.split_at(self.vectors * EMBEDDING);
        vectorised(
            #[inline(always)]
            || {
                let steps = steps.as_chunks().0.iter();
                let mut unscaled = Vec::from_iter(steps.map(|&step| times(step, STEP_GAIN)));
                let mut table = vec![[0.0; EMBEDDING]; self.vectors];
                for ((slot, span), scale) in self.slots.iter().zip(&self.spans).zip(scales) {
                    let vectors = &mut unscaled[span.first..][..slot.vectors()];
                    if let Slot::Knots(values) = slot {
                        let (low, high) = vectors[..values.len()].split_at_mut(median(values));
                        accumulate(low.iter_mut().rev());
                        accumulate(high.iter_mut());
                        vectors.iter_mut().zip(values).for_each(|(knot, &value)| knot[0] = value);
                    }
                    for (vector, unscaled) in table[span.first..].iter_mut().zip(vectors) {
                        *vector = times(*unscaled, SCALE_GAIN * scale);
                    }
                }
                [table, unscaled]
            },
        )
    }

    /// The table for predicting, in which an unknown category is the mean of the known ones.
    pub fn final_table(&self, weights: &[f32]) -> Vec<Vector> {
        let [mut table, _] = self.tables(weights);
        for (slot, span) in self.slots.iter().zip(&self.spans) {
            let Slot::Categories(shares) = slot else { continue };
            let vectors = &mut table[span.first..];
            vectors[shares.len() + 1] = std::array::from_fn(|lane| {
                shares.iter().zip(&*vectors).map(|(share, vector)| share * vector[lane]).sum()
            });
        }
        table
    }

    /// Turns the `gradient` by the table into that by the `weights`, given the table `unscaled`.
    pub fn backward(&self, weights: &[f32], unscaled: &[Vector], gradient: &mut [f32]) {
        let scales = &weights[self.vectors * EMBEDDING..];
        let (steps, by_scales) = gradient.split_at_mut(self.vectors * EMBEDDING);
        let steps = steps.as_chunks_mut::<EMBEDDING>().0;
        vectorised(
            #[inline(always)]
            || {
                for (at, (slot, span)) in self.slots.iter().zip(&self.spans).enumerate() {
                    let vectors = &mut steps[span.first..][..slot.vectors()];
                    let gain = STEP_GAIN * SCALE_GAIN * scales[at];
                    let gains: Vector =
                        std::array::from_fn(|lane| f32::from(lane < span.width) * gain);
                    let mut sum = [0.0; EMBEDDING];
                    for (slope, unscaled) in vectors.iter_mut().zip(&unscaled[span.first..]) {
                        sum = std::array::from_fn(|lane| sum[lane] + slope[lane] * unscaled[lane]);
                        *slope = std::array::from_fn(|lane| slope[lane] * gains[lane]);
                    }
                    by_scales[at] = SCALE_GAIN * sum[..span.width].iter().sum::<f32>();
                    if let Slot::Knots(values) = slot {
                        let knots = &mut vectors[..values.len()];
                        let (low, high) = knots.split_at_mut(median(values));
                        accumulate(low.iter_mut());
                        accumulate(high.iter_mut().rev());
                        knots.iter_mut().for_each(|knot| knot[0] = 0.0);
                    }
                }
            },
        );
    }
}

/// The first knot that is not below the median.
fn median(values: &[f32]) -> usize {
    values.partition_point(|&value| value < 0.0)
}

/// Replaces each vector by the sum of those up to it.
#[inline(always)]
fn accumulate<'a>(vectors: impl Iterator<Item = &'a mut Vector>) {
    let mut sum = [0.0; EMBEDDING];
    for vector in vectors {
        sum = std::array::from_fn(|lane| sum[lane] + vector[lane]);
        *vector = sum;
    }
}

#[inline(always)]
fn times(vector: Vector, factor: f32) -> Vector {
    vector.map(|lane| lane * factor)
}
