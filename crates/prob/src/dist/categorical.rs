//! The categorical distribution.

use std::fmt;

use rand::{Rng, RngExt};

use super::special::x_ln_y;
use super::{Family, Moments, Support, Univariate, data};
use crate::check::Check;
use crate::{Result, number};

/// One of the categories 0, 1, …, each with its own probability.
#[derive(Debug, Clone, PartialEq)]
pub struct Categorical {
    probabilities: Vec<f64>,
    /// `P(X <= k)` and `P(X > k)` for each category `k`.
    tails: Vec<(f64, f64)>,
    support: Support,
}

impl Categorical {
    /// Each probability is in [0, 1], and they sum to 1 within 1e-6.
    pub fn new(probabilities: impl Into<Vec<f64>>) -> Result<Self> {
        Self::checked(Check(Self::NAME), probabilities.into())
    }

    /// Probabilities in proportion to `weights`, which are at least 0 and not all 0.
    pub fn from_weights(weights: impl Into<Vec<f64>>) -> Result<Self> {
        let (check, mut probabilities) = (Check(Self::NAME), weights.into());
        let weights = probabilities.iter().map(|&weight| check.non_negative("a weight", weight));
        let total = check.positive("the sum of the weights", weights.sum::<Result<f64>>()?)?;
        probabilities.iter_mut().for_each(|p| *p /= total);

        let mut tails = vec![(0.0, 0.0); probabilities.len()];
        let (mut up_to, mut above) = (0.0_f64, 0.0_f64);
        for (rising, falling) in (0..tails.len()).zip((0..tails.len()).rev()) {
            up_to += probabilities[rising];
            (tails[rising].0, tails[falling].1) = (up_to.min(1.0), above.min(1.0));
            above += probabilities[falling];
        }
        let low = probabilities.iter().position(|&p| p > 0.0).unwrap_or(0);
        let high = probabilities.iter().rposition(|&p| p > 0.0).unwrap_or(0);
        Ok(Self { probabilities, tails, support: Support::counts(low as f64, high as f64) })
    }

    /// The share of each of `categories` categories in `data`.
    pub fn fit(categories: usize, data: &[f64]) -> Result<Self> {
        data::check(Self::NAME, data, Support::counts(0.0, categories as f64 - 1.0))?;
        let mut counts = vec![0.0; categories];
        data.iter().for_each(|&category| counts[category as usize] += 1.0);
        Self::from_weights(counts)
    }

    /// The probability of each category.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    pub(super) fn checked(check: Check, probabilities: Vec<f64>) -> Result<Self> {
        let each = probabilities.iter().map(|&p| check.probability("p", p));
        let total = each.sum::<Result<f64>>()?;
        check.that((total - 1.0).abs() <= 1e-6, "the sum of p", total, "1")?;
        Self::from_weights(probabilities)
    }
}

impl Family for Categorical {
    const NAME: &'static str = "Categorical";
}

impl fmt::Display for Categorical {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Categorical(p={})", number::list(&self.probabilities))
    }
}

impl Univariate for Categorical {
    fn support(&self) -> Support {
        self.support
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn moments(&self) -> Moments {
        let about = |centre: f64, power: i32| -> f64 {
            (0..)
                .zip(&self.probabilities)
                .map(|(k, p)| p * (f64::from(k) - centre).powi(power))
                .sum()
        };
        let mean = about(0.0, 1);
        let variance = about(mean, 2);
        let skewness = about(mean, 3) / variance.powf(1.5);
        Moments::new(mean, variance, skewness, about(mean, 4) / variance.powi(2) - 3.0)
    }

    fn entropy(&self) -> f64 {
        self.probabilities.iter().fold(0.0, |sum, &p| sum - x_ln_y(p, p))
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        let draw: f64 = rng.random();
        (self.tails.partition_point(|tails| tails.0 <= draw) as f64).min(self.support.high)
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.probabilities[x as usize].ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        self.tails[x as usize]
    }
}
