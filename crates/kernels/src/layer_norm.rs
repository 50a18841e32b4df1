//! Layer normalisation (Ba et al., 2016) of one row, as PyTorch has it.

use ndarray::aview1;

/// What is added to the variance.
pub const EPSILON: f32 = 1e-5;

/// Gives `row` a mean of 0 and a variance of 1, and returns what it was multiplied by.
#[inline(always)]
pub fn normalise(row: &mut [f32]) -> f32 {
    let count = row.len() as f32;
    let mean = aview1(row).sum() / count;
    row.iter_mut().for_each(|x| *x -= mean);
    let scale = (aview1(row).dot(&aview1(row)) / count + EPSILON).sqrt().recip();
    row.iter_mut().for_each(|x| *x *= scale);
    scale
}

/// Takes the `gradient` by a `normalised` row back through [`normalise`], which returned `scale`.
#[inline(always)]
pub fn backward(gradient: &mut [f32], normalised: &[f32], scale: f32) {
    let count = gradient.len() as f32;
    let mean = aview1(gradient).sum() / count;
    let along = aview1(gradient).dot(&aview1(normalised)) / count;
    gradient.iter_mut().zip(normalised).for_each(|(g, x)| *g = scale * (*g - mean - x * along));
}
