//! The Poisson distribution.

use rand::{Rng, RngExt};

use super::incomplete::gamma_tails;
use super::special::{Mean, ln_poisson};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;
use crate::check::MAX_COUNT;

/// A count of rare events, with probability `rateˣ exp(-rate) / x!`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Poisson {
    rate: f64,
}

family!(Poisson: rate);

impl Poisson {
    /// `rate` is the mean count, from 0 to 1e15.
    pub fn new(rate: f64) -> Result<Self> {
        Check(Self::NAME).that(
            (0.0..=MAX_COUNT).contains(&rate),
            "rate",
            rate,
            "from 0 to 1e15",
        )?;
        Ok(Self { rate })
    }

    /// The mean of counts.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, Support::counts(0.0, f64::INFINITY))?;
        Self::new(data::mean(data, |x| x))
    }
}

impl Univariate for Poisson {
    fn support(&self) -> Support {
        Support::counts(0.0, if self.rate == 0.0 { 0.0 } else { f64::INFINITY })
    }

    fn moments(&self) -> Moments {
        Moments::new(self.rate, self.rate, self.rate.sqrt().recip(), self.rate.recip())
    }

    fn entropy(&self) -> f64 {
        solve::expectation(self, |count| -self.ln_density(count))
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        // The sampler refuses only a rate of 0.
        rand_distr::Poisson::new(self.rate).map_or(0.0, |poisson| rng.sample(poisson))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        ln_poisson(x, Mean::of(self.rate, 1.0))
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let (above, up_to) = gamma_tails(x + 1.0, Mean::of(self.rate, 1.0));
        (up_to, above)
    }
}
