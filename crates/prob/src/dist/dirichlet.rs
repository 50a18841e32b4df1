//! The Dirichlet distribution.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, Gamma};

use super::multivariate::{category_covariance, check_length};
use super::special::{Mean, digamma, digamma_gap, gamma_entropy, ln_poisson, trigamma, x_ln_y};
use super::{Multivariate, data};
use crate::check::{Check, MAX_COUNT};
use crate::{Result, number};

/// Probabilities that sum to 1, with density proportional to `∏ xᵢ^(alphaᵢ - 1)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Dirichlet {
    alpha: Vec<f64>,
    total: f64,
}

const NAME: &str = "Dirichlet";

/// How far from 1 the sum of a point may be. Single precision passes.
const SUM_TOLERANCE: f64 = 1e-6;

impl Dirichlet {
    /// At least two concentrations, each above 0 and at most 1e15.
    pub fn new(alpha: impl Into<Vec<f64>>) -> Result<Self> {
        let (check, alpha) = (Check(NAME), alpha.into());
        check.that(alpha.len() >= 2, "the length of alpha", alpha.len() as f64, "at least 2")?;
        let total = alpha.iter().map(|&a| check.shape("alpha", a)).sum::<Result<f64>>()?;
        Ok(Self { alpha, total })
    }

    /// The belief about the categories' probabilities, after seeing each so many times.
    pub fn posterior(&self, counts: &[u64]) -> Result<Self> {
        check_length("counts", counts.len(), self.alpha.len())?;
        Self::new(self.alpha.iter().zip(counts).map(|(a, &n)| a + n as f64).collect::<Vec<_>>())
    }

    /// Fits `data` of shape `[rows, categories]`. Each row is above 0 and sums to 1.
    pub fn fit(data: ArrayView2<f64>) -> Result<Self> {
        data::check(NAME, data, data::ABOVE_ZERO)?;
        if let Some(row) = data.outer_iter().position(|x| (x.sum() - 1.0).abs() > SUM_TOLERANCE) {
            return Err(data::unfit(NAME, format!("row {row} does not sum to 1")));
        }
        if data.outer_iter().all(|row| row == data.row(0)) {
            return Err(data::unfit(NAME, "it needs at least two different rows"));
        }
        let columns = data.columns().into_iter();
        let mean_logs: Vec<_> = columns.map(|x| data::mean(&x.to_vec(), f64::ln)).collect();
        Self::new(fit_concentrations(NAME, &mean_logs)?)
    }

    /// The concentrations.
    pub fn alpha(&self) -> &[f64] {
        &self.alpha
    }
}

impl Multivariate for Dirichlet {
    fn dimensions(&self) -> usize {
        self.alpha.len()
    }

    fn ln_density(&self, x: &[f64]) -> Result<f64> {
        check_length("x", x.len(), self.dimensions())?;
        if !x.iter().all(|&x| x >= 0.0) || (x.iter().sum::<f64>() - 1.0).abs() > SUM_TOLERANCE {
            return Ok(f64::NEG_INFINITY);
        }
        // Independent Gamma densities, given their total. That form does not cancel.
        let term = |a: f64, x: f64| match x {
            0.0 => x_ln_y(a - 1.0, x) + self.total.ln(),
            _ => ln_poisson(a, Mean::of(self.total, x)) + a.ln() - x.ln(),
        };
        let sum: f64 = self.alpha.iter().zip(x).map(|(&a, &x)| term(a, x)).sum();
        // On an edge where one factor is 0 and another infinite, the density is taken as 0.
        Ok(if sum.is_nan() { f64::NEG_INFINITY } else { sum - term(self.total, 1.0) })
    }

    fn mean(&self) -> Array1<f64> {
        self.alpha.iter().map(|a| a / self.total).collect()
    }

    fn covariance(&self) -> Array2<f64> {
        category_covariance(&self.alpha, 1.0 / (self.total + 1.0))
    }

    fn entropy(&self) -> f64 {
        let parts: f64 = self.alpha.iter().map(|&a| gamma_entropy(a)).sum();
        parts - gamma_entropy(self.total) - (self.alpha.len() - 1) as f64 * digamma(self.total)
    }

    fn sample(&self, rng: &mut dyn Rng) -> Array1<f64> {
        // Gamma draws of a small shape can all round to 0, so they are made as logarithms.
        let mut ln_gamma_draw = |&a: &f64| {
            let boosted = rng.sample(Gamma::new(a + 1.0, 1.0).expect("alpha is checked"));
            boosted.ln() - rng.sample::<f64, _>(Exp1) / a
        };
        let logs: Array1<f64> = self.alpha.iter().map(&mut ln_gamma_draw).collect();
        let greatest = logs.fold(f64::MIN, |most, &x| most.max(x));
        let draws = logs.mapv_into(|x| (x - greatest).exp());
        let total = draws.sum();
        draws / total
    }
}

impl fmt::Display for Dirichlet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{NAME}(alpha={})", number::list(&self.alpha))
    }
}

/// The concentrations under which the components' logarithms have these means.
///
/// Newton's method, with the Hessian inverted as in Minka, "Estimating a Dirichlet distribution".
pub(super) fn fit_concentrations(family: &'static str, mean_logs: &[f64]) -> Result<Vec<f64>> {
    let slack = 1.0 - mean_logs.iter().map(|mean| mean.exp()).sum::<f64>();
    let total = 0.5 * (mean_logs.len() - 1) as f64 / slack;
    if !(0.0..MAX_COUNT).contains(&total) {
        return Err(data::unfit(family, "the values differ too little"));
    }
    let start = |mean: &f64| total * mean.exp() + 0.5 / (1.0 + mean.abs());
    let mut alpha: Array1<f64> = mean_logs.iter().map(start).collect();
    for _ in 0..200 {
        let total = alpha.sum();
        let expected = alpha.mapv(|a| (a / total).ln() - digamma_gap(a) + digamma_gap(total));
        let gradient = Array1::from(mean_logs.to_vec()) - expected;
        let flatness = alpha.mapv(|a| trigamma(a).recip());
        let shared = gradient.dot(&flatness) / (trigamma(total).recip() - flatness.sum());
        let step = (gradient + shared) * flatness;
        let relative = &step / &alpha;
        // Shortened so that no concentration falls by more than half.
        alpha += &(step / relative.fold(1.0, |most: f64, &change| most.max(-2.0 * change)));
        if relative.iter().all(|change| change.abs() < 1e-12) {
            break;
        }
    }
    Ok(alpha.to_vec())
}
