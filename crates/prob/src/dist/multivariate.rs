//! What every distribution of a vector can do.

use std::fmt::Display;

use ndarray::{Array1, Array2};
use rand::Rng;

use crate::{Error, Result};

/// A distribution of a vector. It prints with its parameters.
pub trait Multivariate: Display + Send + Sync {
    /// The length of its vectors.
    fn dimensions(&self) -> usize;

    /// The natural logarithm of the density, which is minus infinity outside the support.
    ///
    /// Fails if `x` has another length.
    fn ln_density(&self, x: &[f64]) -> Result<f64>;

    /// The expected vector.
    fn mean(&self) -> Array1<f64>;

    /// The covariance of each pair of components.
    fn covariance(&self) -> Array2<f64>;

    /// The entropy in nats; differential for a continuous family.
    fn entropy(&self) -> f64;

    /// One draw.
    fn sample(&self, rng: &mut dyn Rng) -> Array1<f64>;

    /// Independent draws, with shape `[rows, dimensions]`.
    fn sample_array(&self, rows: usize, rng: &mut dyn Rng) -> Array2<f64> {
        let mut draws = Array2::zeros((rows, self.dimensions()));
        draws.rows_mut().into_iter().for_each(|mut row| row.assign(&self.sample(rng)));
        draws
    }
}

pub(super) fn check_length(name: &str, found: usize, expected: usize) -> Result<()> {
    Error::unless_shaped(name, &[found], &[expected])
}

/// `scale` times the covariance of one draw from categories with these `weights`.
pub(super) fn category_covariance(weights: &[f64], scale: f64) -> Array2<f64> {
    let total: f64 = weights.iter().sum();
    Array2::from_shape_fn((weights.len(), weights.len()), |(row, column)| {
        let others = || weights[..row].iter().chain(&weights[row + 1..]).sum();
        let partner = if row == column { others() } else { -weights[column] };
        scale * (weights[row] / total) * (partner / total)
    })
}
