//! What every distribution of one number can do.

use std::fmt::Display;

use ndarray::{Array, ShapeBuilder};
use ndarray_rand::rand::RngCore;

/// A distribution of one number. It prints with its parameters.
pub trait Univariate: Display + Send + Sync {
    /// The natural logarithm of the density.
    fn ln_density(&self, x: f64) -> f64;

    /// One draw.
    fn sample(&self, rng: &mut dyn RngCore) -> f64;
}

/// A [`Univariate`] whose type is known.
pub trait Family: Univariate + Sized + 'static {
    /// The family's name, such as `Normal`.
    const NAME: &'static str;

    /// An array of independent draws.
    fn sample_array<S: ShapeBuilder>(&self, shape: S, rng: &mut dyn RngCore) -> Array<f64, S::Dim> {
        Array::from_shape_simple_fn(shape, || self.sample(rng))
    }
}
