//! Distributions, products of named distributions, factor graphs and inference.

mod dag;
pub mod dist;
mod error;
pub mod named;

pub use error::{Error, Result};
pub use ndarray;
pub use ndarray_rand::rand;
