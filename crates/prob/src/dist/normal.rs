//! The normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use statrs::consts::LN_SQRT_2PI;
use statrs::function::erf::erfc_inv;

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// The Gaussian, with density `exp(-z²/2) / (std_dev √(2π))` at `z = (x - mean) / std_dev`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Normal {
    pub(super) mean: f64,
    pub(super) std_dev: f64,
}

family!(Normal: mean, std_dev);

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

    /// The mean of `data`, and their deviation with divisor `n`. They must not all be equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::REAL)?;
        let mean = data::mean(data, |x| x);
        // In this unit the squares neither overflow nor vanish.
        let unit = data.iter().map(|x| (x - mean).abs()).fold(0.0, f64::max);
        Self::new(mean, unit * data::mean(data, |x| ((x - mean) / unit).powi(2)).sqrt())
    }
}

impl Univariate for Normal {
    fn support(&self) -> Support {
        Support::REAL
    }

    fn moments(&self) -> Moments {
        Moments::new(self.mean, self.std_dev.powi(2), 0.0, 0.0)
    }

    fn entropy(&self) -> f64 {
        0.5 + LN_SQRT_2PI + self.std_dev.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.mean + self.std_dev * rng.sample::<f64, _>(StandardNormal)
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        -0.5 * ((x - self.mean) / self.std_dev).powi(2) - self.std_dev.ln() - LN_SQRT_2PI
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let z = (x - self.mean) / self.std_dev * FRAC_1_SQRT_2;
        let tail = 0.5 * libm::erfc(z.abs());
        if z < 0.0 { (tail, 1.0 - tail) } else { (1.0 - tail, tail) }
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.mean - self.std_dev * SQRT_2 * erfc_inv(2.0 * p)
    }
}
