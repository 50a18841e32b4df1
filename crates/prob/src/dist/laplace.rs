//! The Laplace distribution.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// The double exponential, with density `exp(-|x - location| / scale) / (2 scale)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Laplace {
    location: f64,
    scale: f64,
}

family!(Laplace: location, scale);

impl Laplace {
    /// Both are finite, and `scale` is above 0.
    pub fn new(location: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        let location = check.finite("location", location)?;
        Ok(Self { location, scale: check.positive("scale", scale)? })
    }

    /// The median of `data` and their mean distance from it. They must not all be equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::REAL)?;
        let median = data::median(data);
        Self::new(median, data::mean(data, |x| (x - median).abs()))
    }
}

impl Univariate for Laplace {
    fn support(&self) -> Support {
        Support::REAL
    }

    fn moments(&self) -> Moments {
        Moments::new(self.location, 2.0 * self.scale.powi(2), 0.0, 3.0)
    }

    fn entropy(&self) -> f64 {
        1.0 + (2.0 * self.scale).ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        let distance = self.scale * rng.sample::<f64, _>(Exp1);
        self.location + if rng.random() { distance } else { -distance }
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        -(x - self.location).abs() / self.scale - (2.0 * self.scale).ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let tail = 0.5 * (-(x - self.location).abs() / self.scale).exp();
        if x < self.location { (tail, 1.0 - tail) } else { (1.0 - tail, tail) }
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.location + self.scale * (2.0 * p.min(1.0 - p)).ln().copysign(p - 0.5)
    }
}
