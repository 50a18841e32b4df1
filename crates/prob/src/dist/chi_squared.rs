//! The chi-squared distribution.

use rand::Rng;

use super::special::digamma;
use super::univariate::family;
use super::{Family, Gamma, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The sum of `dof` squared standard Normals: a [`Gamma`] with shape `dof / 2` and scale 2.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ChiSquared {
    dof: f64,
    gamma: Gamma,
}

family!(ChiSquared: dof);

impl ChiSquared {
    /// The degrees of freedom are above 0 and at most 1e15.
    pub fn new(dof: f64) -> Result<Self> {
        let dof = Check(Self::NAME).shape("dof", dof)?;
        Ok(Self { dof, gamma: Gamma::with_rate(0.5 * dof, 0.5)? })
    }

    /// Fits `data` that are above 0.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, data::ABOVE_ZERO)?;
        let mean_ln = data::mean(data, |x| (0.5 * x).ln());
        Self::new(2.0 * solve::least(1e-6, f64::MAX, |shape| digamma(shape) >= mean_ln))
    }
}

impl Univariate for ChiSquared {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn moments(&self) -> Moments {
        self.gamma.moments()
    }

    fn entropy(&self) -> f64 {
        self.gamma.entropy()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.gamma.sample(rng)
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.gamma.ln_density_inside(x)
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        self.gamma.tails_inside(x)
    }
}
