//! The activations and losses with their derivatives, in forms that the compiler vectorises.
//! `cuda/formulas.cu` has their twins.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E, TAU};

use crate::{Activation, Loss};

/// What one row's outputs are compared with.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Class(usize),
    Values(&'a [f32]),
}

impl Activation {
    /// Writes its value and its derivative at each of `inputs`.
    #[inline(always)]
    pub(crate) fn with_slopes(self, inputs: &[f32], values: &mut [f32], slopes: &mut [f32]) {
        macro_rules! each {
            (|$x:ident| $pair:expr) => {
                for ((&$x, value), slope) in inputs.iter().zip(values).zip(slopes) {
                    (*value, *slope) = $pair;
                }
            };
        }
        match self {
            // Unlike `max`, this keeps a NaN.
            Self::Relu => each!(|x| if x <= 0.0 { (0.0, 0.0) } else { (x, 1.0) }),
            Self::Sigmoid => each!(|x| {
                let y = sigmoid(x);
                (y, y * (1.0 - y))
            }),
            Self::Tanh => each!(|x| {
                let y = 2.0 * sigmoid(2.0 * x) - 1.0;
                (y, 1.0 - y * y)
            }),
            Self::Silu => each!(|x| {
                let gate = sigmoid(x);
                (x * gate, gate * (1.0 + x * (1.0 - gate)))
            }),
            Self::Gelu => each!(|x| {
                let (density, cdf) = standard_normal(x);
                (x * cdf, cdf + x * density)
            }),
        }
    }
}

impl Loss {
    /// One row's loss times `weight`. It writes the derivative of that by each output.
    #[inline(always)]
    pub(crate) fn with_gradient(
        self,
        outputs: &[f32],
        target: Target,
        weight: f32,
        gradient: &mut [f32],
    ) -> f32 {
        let gradient = &mut gradient[..outputs.len()];
        let targets = match target {
            Target::Values(targets) => targets,
            Target::Class(class) => {
                let top = outputs.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                gradient.iter_mut().zip(outputs).for_each(|(odds, x)| *odds = exp(x - top));
                let total: f32 = gradient.iter().sum();
                gradient.iter_mut().for_each(|odds| *odds *= weight / total);
                gradient[class] -= weight;
                return weight * (total.ln() + (top - outputs[class]));
            }
        };
        let (weight, mut sum) = (weight / targets.len() as f32, 0.0);
        for (index, (&x, &y)) in outputs.iter().zip(targets).enumerate() {
            let (loss, slope) = match self {
                Self::BinaryCrossEntropy => (softplus(x) - x * y, sigmoid(x) - y),
                Self::GaussianLikelihood => {
                    let raw = outputs[targets.len() + index];
                    let std_dev = std_dev(raw);
                    let z = (x - y) / std_dev;
                    gradient[targets.len() + index] =
                        weight * (1.0 - z * z) / std_dev * sigmoid(raw);
                    (0.5 * z * z + std_dev.ln() + 0.5 * TAU.ln(), z / std_dev)
                }
                _ => ((x - y) * (x - y), 2.0 * (x - y)),
            };
            gradient[index] = weight * slope;
            sum += loss;
        }
        weight * sum
    }
}

/// [`Loss::std_dev`] of one output.
pub(crate) fn std_dev(output: f32) -> f32 {
    softplus(output) + Loss::MIN_STD_DEV as f32
}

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
pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + exp(-x.abs()).ln_1p()
}

/// The density and the CDF, the latter to 1e-7 (Abramowitz and Stegun, 7.1.26).
#[inline(always)]
fn standard_normal(x: f32) -> (f32, f32) {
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
