//! The Cauchy distribution.

use std::f64::consts::PI;

use rand::{Rng, RngExt};
use rand_distr::Open01;

use super::univariate::family;
use super::{Family, Moments, StudentT, Support, Univariate};
use crate::Result;
use crate::check::Check;

/// Density proportional to `1 / (1 + ((x - location) / scale)²)`. It has no moments.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cauchy {
    location: f64,
    scale: f64,
}

family!(Cauchy: location, scale);

impl Cauchy {
    /// The median, and half the distance between the quartiles, which is above 0.
    pub fn new(location: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self {
            location: check.finite("location", location)?,
            scale: check.positive("scale", scale)?,
        })
    }

    /// Fails if half of `data` are equal, since the scale then shrinks to nothing.
    pub fn fit(data: &[f64]) -> Result<Self> {
        let fitted = StudentT::fit_with(Self::NAME, Some(1.0), data)?;
        Self::new(fitted.location, fitted.scale)
    }
}

impl Univariate for Cauchy {
    fn support(&self) -> Support {
        Support::REAL
    }

    fn moments(&self) -> Moments {
        Moments::new(f64::NAN, f64::NAN, f64::NAN, f64::NAN)
    }

    fn entropy(&self) -> f64 {
        (4.0 * PI).ln() + self.scale.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.quantile_inside(rng.sample(Open01))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.scale.ln() - PI.ln() - 2.0 * self.scale.hypot(x - self.location).ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        (self.scale.atan2(self.location - x) / PI, self.scale.atan2(x - self.location) / PI)
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        let tail = p.min(1.0 - p);
        let distance =
            if tail < 0.25 { (PI * tail).tan().recip() } else { (PI * (0.5 - tail)).tan() };
        self.location + self.scale * distance.copysign(p - 0.5)
    }
}
