//! The beta distribution.

use rand::{Rng, RngExt};

use super::dirichlet::fit_concentrations;
use super::incomplete::beta_tails;
use super::special::{digamma, gamma_entropy, ln_beta, ln_beta_kernel, x_ln_y};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// A probability, with density `xᵃ⁻¹ (1 - x)ᵇ⁻¹ / B(a, b)` for `a = alpha` and `b = beta`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Beta {
    alpha: f64,
    beta: f64,
}

family!(Beta: alpha, beta);

impl Beta {
    /// Both are above 0 and at most 1e15.
    pub fn new(alpha: f64, beta: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { alpha: check.shape("alpha", alpha)?, beta: check.shape("beta", beta)? })
    }

    /// The belief about a chance of success, after seeing these outcomes.
    pub fn posterior(&self, successes: u64, failures: u64) -> Result<Self> {
        Self::new(self.alpha + successes as f64, self.beta + failures as f64)
    }

    /// Fits `data` that lie strictly between 0 and 1 and are not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        let inside = Support { high: 1_f64.next_down(), ..data::ABOVE_ZERO };
        data::check_spread(Self::NAME, data, inside)?;
        let mean_logs = [data::mean(data, f64::ln), data::mean(data, |x| (-x).ln_1p())];
        let fitted = fit_concentrations(Self::NAME, &mean_logs)?;
        Self::new(fitted[0], fitted[1])
    }
}

impl Univariate for Beta {
    fn support(&self) -> Support {
        Support::interval(0.0, 1.0)
    }

    fn moments(&self) -> Moments {
        let n = self.alpha + self.beta;
        let (spread, lean) = (self.alpha / n * (self.beta / n), (self.beta - self.alpha) / n);
        let skewness = 2.0 * lean * ((n + 1.0) / spread).sqrt() / (n + 2.0);
        let kurtosis = 6.0 * (lean * lean * (n + 1.0) / (spread * (n + 2.0)) - 1.0) / (n + 3.0);
        Moments::new(self.alpha / n, spread / (n + 1.0), skewness, kurtosis)
    }

    fn entropy(&self) -> f64 {
        let n = self.alpha + self.beta;
        gamma_entropy(self.alpha) + gamma_entropy(self.beta) - gamma_entropy(n) - digamma(n)
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample(rand_distr::Beta::new(self.alpha, self.beta).expect("the shapes are checked"))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        let (a, b) = (self.alpha, self.beta);
        if x == 0.0 || x == 1.0 {
            return x_ln_y(a - 1.0, x) + x_ln_y(b - 1.0, 1.0 - x) - ln_beta(a, b);
        }
        ln_beta_kernel(a, b, x, 1.0 - x) - x.ln() - (-x).ln_1p()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        beta_tails(self.alpha, self.beta, x, 1.0 - x)
    }
}
