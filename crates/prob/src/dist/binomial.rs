//! The binomial distribution.

use rand::{Rng, RngExt};

use super::incomplete::beta_tails;
use super::special::ln_beta_kernel;
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The successes in `n` trials, with probability `C(n, x) pˣ (1 - p)ⁿ⁻ˣ`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Binomial {
    pub(super) n: f64,
    pub(super) p: f64,
}

family!(Binomial: n, p);

impl Binomial {
    /// `n` is at most 1e15, and `p` is in [0, 1].
    pub fn new(n: u64, p: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { n: check.count("n", n as f64)?, p: check.probability("p", p)? })
    }

    /// Fits `p` to counts of successes, each out of `n` trials.
    pub fn fit(n: u64, data: &[f64]) -> Result<Self> {
        Check(Self::NAME).that(n > 0, "n", n as f64, "at least 1 for a fit")?;
        data::check(Self::NAME, data, Support::counts(0.0, n as f64))?;
        Self::new(n, data::mean(data, |x| x / n as f64).clamp(0.0, 1.0))
    }
}

impl Univariate for Binomial {
    fn support(&self) -> Support {
        trial_support(self.n, self.p)
    }

    fn moments(&self) -> Moments {
        trial_moments(self.n, self.p)
    }

    fn entropy(&self) -> f64 {
        solve::expectation(self, |count| -self.ln_density(count))
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample(rand_distr::Binomial::new(self.n as u64, self.p).expect("p is checked")) as f64
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        let (n, p) = (self.n, self.p);
        if n == 0.0 {
            0.0
        } else if x == 0.0 {
            n * (-p).ln_1p()
        } else if x == n {
            n * p.ln()
        } else {
            ln_beta_kernel(x, n - x, p, 1.0 - p) + (1.0 / x + 1.0 / (n - x)).ln()
        }
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        beta_tails(self.n - x, x + 1.0, 1.0 - self.p, self.p)
    }
}

pub(super) fn trial_support(n: f64, p: f64) -> Support {
    Support::counts(if p == 1.0 { n } else { 0.0 }, if p == 0.0 { 0.0 } else { n })
}

pub(super) fn trial_moments(n: f64, p: f64) -> Moments {
    let spread = p * (1.0 - p);
    let variance = n * spread;
    Moments::new(n * p, variance, (1. - 2. * p) / variance.sqrt(), (1. - 6. * spread) / variance)
}

/// The entropy of one trial.
pub(super) fn trial_entropy(p: f64) -> f64 {
    if p == 0.0 || p == 1.0 { 0.0 } else { -p * p.ln() - (1.0 - p) * (-p).ln_1p() }
}
