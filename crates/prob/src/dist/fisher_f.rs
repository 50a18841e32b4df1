//! The F distribution of Fisher and Snedecor.

use rand::{Rng, RngExt};

use super::incomplete::{beta_tails, from_ln_lower};
use super::special::{digamma_gap, gamma_entropy, ln_beta, ln_beta_kernel, x_ln_y};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The ratio of two chi-squared variables, each over its degrees of freedom.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FisherF {
    dof1: f64,
    dof2: f64,
}

family!(FisherF: dof1, dof2);

/// Beyond this logarithm of the odds, one of the Beta variable and its complement would underflow.
const FAR: f64 = 600.0;

impl FisherF {
    /// The degrees of freedom of the numerator and of the denominator, above 0 and at most 1e15.
    pub fn new(dof1: f64, dof2: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { dof1: check.shape("dof1", dof1)?, dof2: check.shape("dof2", dof2)? })
    }

    /// Fits `data` that are above 0 and not all equal, with degrees of freedom from 0.01 to a million.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, data::ABOVE_ZERO)?;
        let mean_ln = data::mean(data, f64::ln);
        // For each ratio of the two, the data enter through one mean.
        let best_with = |ln_ratio: f64| {
            let ratio = ln_ratio.exp();
            let spread = data.iter().map(|x| (ratio * x).ln_1p()).sum::<f64>() / data.len() as f64;
            let ln_likelihood = |ln_dof2: f64| {
                let (a, b) = (0.5 * ratio * ln_dof2.exp(), 0.5 * ln_dof2.exp());
                a * (ln_ratio + mean_ln) - (a + b) * spread - ln_beta(a, b)
            };
            let [low, high] = [0.01_f64.ln() - ln_ratio.min(0.0), 1e6_f64.ln() - ln_ratio.max(0.0)];
            solve::peak(low, high, ln_likelihood)
        };
        let (ln_ratio, _) = solve::peak(-18.0, 18.0, |ln_ratio| best_with(ln_ratio).1);
        let dof2 = best_with(ln_ratio).0.exp();
        Self::new(dof2 * ln_ratio.exp(), dof2)
    }

    /// The shapes of the Beta variable whose odds are `x dof1 / dof2`.
    fn shapes(&self) -> (f64, f64) {
        (0.5 * self.dof1, 0.5 * self.dof2)
    }

    fn ln_odds(&self, x: f64) -> f64 {
        x.ln() + self.dof1.ln() - self.dof2.ln()
    }

    /// That variable, and its complement.
    fn shares(&self, x: f64) -> (f64, f64) {
        let odds = x * (self.dof1 / self.dof2);
        (odds / (1.0 + odds), 1.0 / (1.0 + odds))
    }
}

impl Univariate for FisherF {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn moments(&self) -> Moments {
        let Self { dof1: m, dof2: n } = *self;
        // A moment diverges once the one before it is the last that is finite.
        let above = |least: f64, moment: f64| match n {
            _ if n > least => moment,
            _ if least <= 4.0 || n > 4.0 => f64::INFINITY,
            _ => f64::NAN,
        };
        let (mean, both) = (n / (n - 2.0), m * (m + n - 2.0));
        let variance = 2.0 * mean * mean * (m + n - 2.0) / (m * (n - 4.0));
        let skewness = (2.0 * m + n - 2.0) * (8.0 * (n - 4.0) / both).sqrt() / (n - 6.0);
        let kurtosis = 12.0 * (5.0 * n - 22.0 + (n - 4.0) * (n - 2.0).powi(2) / both)
            / ((n - 6.0) * (n - 8.0));
        let variance = if n > 2.0 { above(4.0, variance) } else { f64::NAN };
        Moments::new(above(2.0, mean), variance, above(6.0, skewness), above(8.0, kurtosis))
    }

    fn entropy(&self) -> f64 {
        let (a, b) = self.shapes();
        let gammas = gamma_entropy(a) + gamma_entropy(b) - gamma_entropy(a + b);
        gammas + (1.0 / a + 1.0 / b).ln() + 2.0 * digamma_gap(b) - digamma_gap(a + b)
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        rng.sample(rand_distr::FisherF::new(self.dof1, self.dof2).expect("both are checked"))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        let ((a, b), ln_odds) = (self.shapes(), self.ln_odds(x));
        if x == 0.0 {
            return x_ln_y(a - 1.0, x) + a * (a / b).ln() - ln_beta(a, b);
        } else if ln_odds.abs() > FAR {
            return (a * ln_odds).min(-b * ln_odds) - ln_beta(a, b) - x.ln();
        }
        let (share, rest) = self.shares(x);
        ln_beta_kernel(a, b, share, rest) - x.ln()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let ((a, b), ln_odds) = (self.shapes(), self.ln_odds(x));
        if ln_odds < -FAR {
            return from_ln_lower(a * ln_odds - a.ln() - ln_beta(a, b));
        } else if ln_odds > FAR {
            let (upper, lower) = from_ln_lower(-b * ln_odds - b.ln() - ln_beta(a, b));
            return (lower, upper);
        }
        let (share, rest) = self.shares(x);
        beta_tails(a, b, share, rest)
    }
}
