//! The Bernoulli distribution.

use rand::{Rng, RngExt};

use super::binomial::{trial_entropy, trial_moments, trial_support};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// One trial: 1 with probability `p`, and otherwise 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bernoulli {
    p: f64,
}

family!(Bernoulli: p);

impl Bernoulli {
    /// `p` is in [0, 1].
    pub fn new(p: f64) -> Result<Self> {
        Ok(Self { p: Check(Self::NAME).probability("p", p)? })
    }

    /// The share of ones in `data`, which holds only 0 and 1.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, Support::counts(0.0, 1.0))?;
        Self::new(data.iter().sum::<f64>() / data.len() as f64)
    }
}

impl Univariate for Bernoulli {
    fn support(&self) -> Support {
        trial_support(1.0, self.p)
    }

    fn moments(&self) -> Moments {
        trial_moments(1.0, self.p)
    }

    fn entropy(&self) -> f64 {
        trial_entropy(self.p)
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        f64::from(rng.random_bool(self.p))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        if x == 1.0 { self.p.ln() } else { (-self.p).ln_1p() }
    }

    fn tails_inside(&self, _: f64) -> (f64, f64) {
        (1.0 - self.p, self.p)
    }
}
