//! The log-normal distribution.

use rand::Rng;

use super::univariate::family;
use super::{Family, Moments, Normal, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// A positive number whose logarithm is normal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogNormal {
    ln_mean: f64,
    ln_std_dev: f64,
}

family!(LogNormal: ln_mean, ln_std_dev);

impl LogNormal {
    /// The mean and the standard deviation of the number's natural logarithm.
    pub fn new(ln_mean: f64, ln_std_dev: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        let ln_mean = check.finite("ln_mean", ln_mean)?;
        Ok(Self { ln_mean, ln_std_dev: check.positive("ln_std_dev", ln_std_dev)? })
    }

    /// Fits `data` that are above 0 and not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, data::ABOVE_ZERO)?;
        let normal = Normal::fit(&data.iter().map(|x| x.ln()).collect::<Vec<_>>())?;
        Self::new(normal.mean, normal.std_dev)
    }

    fn normal(&self) -> Normal {
        Normal { mean: self.ln_mean, std_dev: self.ln_std_dev }
    }
}

impl Univariate for LogNormal {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn moments(&self) -> Moments {
        let square = self.ln_std_dev.powi(2);
        let (ln_mean, g) = (self.ln_mean + 0.5 * square, square.exp_m1());
        let kurtosis = g * (16.0 + g * (15.0 + g * (6.0 + g)));
        Moments::new(ln_mean.exp(), (2.0 * ln_mean + g.ln()).exp(), (g + 3.0) * g.sqrt(), kurtosis)
    }

    fn entropy(&self) -> f64 {
        self.ln_mean + self.normal().entropy()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.normal().sample(rng).exp()
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        if x == 0.0 { f64::NEG_INFINITY } else { self.normal().ln_density(x.ln()) - x.ln() }
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        self.normal().tails_inside(x.ln())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.normal().quantile_inside(p).exp()
    }
}
