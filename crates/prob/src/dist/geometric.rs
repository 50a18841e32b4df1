//! The geometric distribution.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::binomial::trial_entropy;
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// The trials up to and including the first success: 1, 2, … with probability `p (1 - p)ˣ⁻¹`.
///
/// SciPy and statrs count this way too. R counts the failures, which are one fewer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Geometric {
    p: f64,
}

family!(Geometric: p);

impl Geometric {
    /// `p` is above 0 and at most 1.
    pub fn new(p: f64) -> Result<Self> {
        Check(Self::NAME).that(p > 0.0 && p <= 1.0, "p", p, "a probability above 0")?;
        Ok(Self { p })
    }

    /// Fits counts of trials, each at least 1.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, Support::counts(1.0, f64::INFINITY))?;
        Self::new(data::mean(data, |x| x).recip().min(1.0))
    }

    fn ln_failure(&self) -> f64 {
        (-self.p).ln_1p()
    }
}

impl Univariate for Geometric {
    fn support(&self) -> Support {
        Support::counts(1.0, if self.p == 1.0 { 1.0 } else { f64::INFINITY })
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn moments(&self) -> Moments {
        let (p, q) = (self.p, 1.0 - self.p);
        Moments::new(1.0 / p, q / p / p, (2.0 - p) / q.sqrt(), 6.0 + p * p / q)
    }

    fn entropy(&self) -> f64 {
        trial_entropy(self.p) / self.p
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        (rng.sample::<f64, _>(Exp1) / -self.ln_failure()).floor() + 1.0
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.p.ln() + if x > 1.0 { (x - 1.0) * self.ln_failure() } else { 0.0 }
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let ln_above = x * self.ln_failure();
        (-ln_above.exp_m1(), ln_above.exp())
    }
}
