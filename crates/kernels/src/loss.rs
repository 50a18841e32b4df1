//! Losses, with their derivatives by a network's outputs. Logarithms are natural.

use crate::{exp, sigmoid, softplus};

/// The cross-entropy of the softmax of `logits`. It writes `weight` times the `gradient`.
#[inline(always)]
pub fn cross_entropy(logits: &[f32], class: usize, weight: f32, gradient: &mut [f32]) -> f32 {
    let gradient = &mut gradient[..logits.len()];
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    gradient.iter_mut().zip(logits).for_each(|(odds, x)| *odds = exp(x - top));
    let total: f32 = gradient.iter().sum();
    gradient.iter_mut().for_each(|odds| *odds *= weight / total);
    gradient[class] -= weight;
    total.ln() + (top - logits[class])
}

/// The cross-entropy of a `logit` for a `target` in [0, 1], and its derivative.
#[inline(always)]
pub fn binary_cross_entropy(logit: f32, target: f32) -> (f32, f32) {
    (softplus(logit) - logit * target, sigmoid(logit) - target)
}

/// The squared error and its derivative.
#[inline(always)]
pub fn squared_error(output: f32, target: f32) -> (f32, f32) {
    ((output - target) * (output - target), 2.0 * (output - target))
}

/// The negative log density of the Normal with the [`std_dev`] of `raw`, and its derivatives by
/// the `mean` and by `raw`.
#[inline(always)]
pub fn gaussian([mean, raw]: [f32; 2], min_std_dev: f32, target: f32) -> (f32, [f32; 2]) {
    let std_dev = std_dev(raw, min_std_dev);
    let z = (mean - target) / std_dev;
    let loss = -normal_ln_density(z.into(), std_dev.ln().into()) as f32;
    (loss, [z / std_dev, (1.0 - z * z) / std_dev * sigmoid(raw)])
}

/// The standard deviation that a network's `raw` output stands for.
#[inline(always)]
pub fn std_dev(raw: f32, min_std_dev: f32) -> f32 {
    softplus(raw) + min_std_dev
}

/// The log density of a Normal at `z` standard deviations from its mean.
#[inline(always)]
pub fn normal_ln_density(z: f64, ln_std_dev: f64) -> f64 {
    -0.5 * (z * z + std::f64::consts::TAU.ln()) - ln_std_dev
}
