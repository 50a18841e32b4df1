//! The multinomial distribution.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::Rng;

use super::multivariate::{category_covariance, check_length};
use super::special::{Mean, ln_poisson};
use super::{Binomial, Categorical, Multivariate, Support, Univariate, data, solve};
use crate::check::Check;
use crate::{Result, number};

/// How often each category comes up in `n` trials, with probability `n! ∏ pᵢ^xᵢ / xᵢ!`.
#[derive(Debug, Clone, PartialEq)]
pub struct Multinomial {
    n: f64,
    trial: Categorical,
}

const NAME: &str = "Multinomial";
const COUNTS: Support = Support::counts(0.0, f64::INFINITY);

impl Multinomial {
    /// `n` is at most 1e15. The probabilities are in [0, 1] and sum to 1 within 1e-6.
    pub fn new(n: u64, probabilities: impl Into<Vec<f64>>) -> Result<Self> {
        let trial = Categorical::checked(Check(NAME), probabilities.into())?;
        Ok(Self { n: Check(NAME).count("n", n as f64)?, trial })
    }

    /// Fits counts of shape `[rows, categories]`, whose rows all have the same sum.
    pub fn fit(data: ArrayView2<f64>) -> Result<Self> {
        data::check(NAME, data, COUNTS)?;
        let sums = data.sum_axis(Axis(1));
        if let Some(row) = sums.iter().position(|&sum| sum != sums[0]) {
            let problem = format!("row {row} has {} trials, and row 0 has {}", sums[row], sums[0]);
            return Err(data::unfit(NAME, problem));
        }
        let trial = Categorical::from_weights(data.sum_axis(Axis(0)).to_vec())?;
        Ok(Self { n: Check(NAME).count("n", sums[0])?, trial })
    }

    /// The number of trials.
    pub fn trials(&self) -> u64 {
        self.n as u64
    }

    /// The probability of each category in one trial.
    pub fn probabilities(&self) -> &[f64] {
        self.trial.probabilities()
    }

    /// The counts are independent Poisson counts, given their total. That form does not cancel.
    fn ln_term(&self, count: f64, p: f64) -> f64 {
        ln_poisson(count, Mean::of(self.n, p))
    }
}

impl Multivariate for Multinomial {
    fn dimensions(&self) -> usize {
        self.probabilities().len()
    }

    fn ln_density(&self, x: &[f64]) -> Result<f64> {
        check_length("x", x.len(), self.dimensions())?;
        if !x.iter().all(|&count| COUNTS.contains(count)) || x.iter().sum::<f64>() != self.n {
            return Ok(f64::NEG_INFINITY);
        }
        let terms = x.iter().zip(self.probabilities()).map(|(&count, &p)| self.ln_term(count, p));
        Ok(terms.sum::<f64>() - self.ln_term(self.n, 1.0))
    }

    fn mean(&self) -> Array1<f64> {
        self.probabilities().iter().map(|p| self.n * p).collect()
    }

    fn covariance(&self) -> Array2<f64> {
        category_covariance(self.probabilities(), self.n)
    }

    fn entropy(&self) -> f64 {
        let term = |&p| solve::expectation(&Binomial { n: self.n, p }, |k| self.ln_term(k, p));
        self.ln_term(self.n, 1.0) - self.probabilities().iter().map(term).sum::<f64>()
    }

    fn sample(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let mut left = self.n;
        let mut draw = |(category, &p): (usize, &f64)| {
            let p = if p > 0.0 { p / (p + self.trial.survival(category as f64)) } else { 0.0 };
            let count = Binomial { n: left, p }.sample(rng);
            left -= count;
            count
        };
        self.probabilities().iter().enumerate().map(&mut draw).collect()
    }
}

impl fmt::Display for Multinomial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{NAME}(n={}, p={})", self.n, number::list(self.probabilities()))
    }
}
