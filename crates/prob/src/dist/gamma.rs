//! The gamma distribution.

use rand::{Rng, RngExt};

use super::incomplete::gamma_tails;
use super::special::{Mean, deviance, digamma_gap, gamma_entropy, ln_poisson, x_ln_y};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// Density `rateˢʰᵃᵖᵉ xˢʰᵃᵖᵉ⁻¹ exp(-rate x) / Γ(shape)`, for `x >= 0`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gamma {
    shape: f64,
    rate: f64,
}

family!(Gamma: shape, rate);

impl Gamma {
    /// The mean is `shape / rate`. Both are above 0, and `shape` is at most 1e15.
    pub fn with_rate(shape: f64, rate: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { shape: check.shape("shape", shape)?, rate: check.positive("rate", rate)? })
    }

    /// The mean is `shape * scale`.
    pub fn with_scale(shape: f64, scale: f64) -> Result<Self> {
        Self::with_rate(shape, 1.0 / Check(Self::NAME).positive("scale", scale)?)
    }

    /// Fits `data` that are above 0 and not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, data::ABOVE_ZERO)?;
        let mean = data::mean(data, |x| x);
        // This is ln(mean) - mean(ln x), summed in terms that are all positive.
        let gap = data::mean(data, |x| deviance(mean, Mean::of(x, 1.0), mean - x) / mean);
        let shape = solve::least(0.0, f64::MAX, |shape| digamma_gap(shape) <= gap);
        Self::with_rate(shape, shape / mean)
    }
}

impl Univariate for Gamma {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn moments(&self) -> Moments {
        let mean = self.shape / self.rate;
        Moments::new(mean, mean / self.rate, 2.0 / self.shape.sqrt(), 6.0 / self.shape)
    }

    fn entropy(&self) -> f64 {
        gamma_entropy(self.shape) - self.rate.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample(rand_distr::Gamma::new(self.shape, 1.0).expect("the shape is checked"))
            / self.rate
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        if x == 0.0 {
            return x_ln_y(self.shape - 1.0, x) + self.rate.ln();
        }
        ln_poisson(self.shape, Mean::of(self.rate, x)) + self.shape.ln() - x.ln()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        gamma_tails(self.shape, Mean::of(self.rate, x))
    }
}
