//! The exponential distribution.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// A waiting time, with density `rate exp(-rate x)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Exponential {
    rate: f64,
}

family!(Exponential: rate);

impl Exponential {
    /// `rate` is one over the mean: finite and above 0.
    pub fn with_rate(rate: f64) -> Result<Self> {
        Ok(Self { rate: Check(Self::NAME).positive("rate", rate)? })
    }

    /// Fits `data` that are at least 0, and not all 0.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, Support::POSITIVE)?;
        match data::mean(data, |x| x) {
            0.0 => Err(data::unfit(Self::NAME, "every value is 0")),
            mean => Self::with_rate(1.0 / mean),
        }
    }
}

impl Univariate for Exponential {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn moments(&self) -> Moments {
        Moments::new(1.0 / self.rate, self.rate.powi(-2), 2.0, 6.0)
    }

    fn entropy(&self) -> f64 {
        1.0 - self.rate.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample::<f64, _>(Exp1) / self.rate
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.rate.ln() - self.rate * x
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        (-(-self.rate * x).exp_m1(), (-self.rate * x).exp())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        -(-p).ln_1p() / self.rate
    }
}
