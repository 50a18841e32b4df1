//! The normal distribution.

use std::fmt;

use ndarray_rand::rand::{Rng, RngCore};
use ndarray_rand::rand_distr::StandardNormal;
use statrs::consts::LN_SQRT_2PI;

use super::check::Check;
use super::{Family, Univariate};
use crate::Result;

/// The Gaussian, with density `exp(-z²/2) / (std_dev √(2π))` at `z = (x - mean) / std_dev`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Normal {
    mean: f64,
    std_dev: f64,
}

impl Normal {
    /// Both are finite, and `std_dev` is above 0.
    pub fn new(mean: f64, std_dev: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { mean: check.finite("mean", mean)?, std_dev: check.positive("std_dev", std_dev)? })
    }

    /// Mean 0 and standard deviation 1.
    pub const fn standard() -> Self {
        Self { mean: 0.0, std_dev: 1.0 }
    }
}

impl Family for Normal {
    const NAME: &'static str = "Normal";
}

impl Univariate for Normal {
    fn ln_density(&self, x: f64) -> f64 {
        -0.5 * ((x - self.mean) / self.std_dev).powi(2) - self.std_dev.ln() - LN_SQRT_2PI
    }

    fn sample(&self, rng: &mut dyn RngCore) -> f64 {
        self.mean + self.std_dev * rng.sample::<f64, _>(StandardNormal)
    }
}

impl fmt::Display for Normal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Normal(mean={}, std_dev={})", self.mean, self.std_dev)
    }
}
