//! A Student-t process around the population's mean (Shah et al., 2014), and its hyperparameters.
//!
//! The kernel adds the series' empirical covariance, a Matérn-3/2 kernel, a random level, slope and
//! multiple of the mean curve, and noise. Unlike a GP's, its scale follows each series' own points.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatMut, Par, Side};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::curves::Site;
use crate::{Error, Result};

/// The hyperparameters, as unbounded numbers. See [`Kernel`] for what each is.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Hyper([f64; 15]);

/// The hyperparameters in their own units.
#[derive(Debug, Clone, Copy)]
pub(super) struct Kernel {
    /// The variances of its parts.
    empirical: f64,
    level: f64,
    slope: f64,
    multiple: f64,
    matern: f64,
    noise: f64,
    /// The powers of the series' local spread that scale the other parts, and the noise.
    powers: [f64; 2],
    /// How far distances follow the ranks of x and not its values.
    by_rank: f64,
    /// How much of the mean curve's shape is believed.
    shape: f64,
    /// The degrees of freedom.
    pub freedom: f64,
    /// The inverse length scales. Further axes share them.
    rates: [f64; 4],
}

/// A site under a kernel.
#[derive(Debug, Clone)]
pub(super) struct Point {
    pub mean: f64,
    pub coordinates: Vec<f64>,
    shape: f64,
    size: f64,
    noise: f64,
}

/// Some points of one series, for the likelihood.
pub(super) struct Block {
    sites: Vec<Site>,
    values: Vec<f64>,
    empirical: Array2<f64>,
}

/// The Cholesky factor of a covariance.
#[derive(Debug, Clone)]
pub(super) struct Factor(Mat<f64>);

impl Hyper {
    /// Maximises the likelihood of `blocks`, which stand for this many `series`, under a weak prior.
    /// It gives the log-likelihood too.
    pub fn fit(blocks: &[Block], axes: usize, series: usize) -> (Self, f64) {
        let squares = blocks.iter().flat_map(|block| block.sites.iter().zip(&block.values));
        let squares = ndarray::Array1::from_iter(
            squares.map(|(site, value)| (value - site.base - site.shape).powi(2)),
        );
        let ln_variance = squares.mean().unwrap_or(1.0).max(1e-8).ln();
        let mut start =
            [-1.0, -2.0, -2.0, -4.0, -1.5, -3.0, 0.0, 0.0, 0.0, 3.0, 2.0, 1.0, 1.0, 1.0, 1.0];
        start[1..6].iter_mut().for_each(|part| *part += ln_variance);
        let ln_likelihood = |at: [f64; 15]| {
            let kernel = Self(at).kernel();
            blocks
                .par_iter()
                .map(|block| block.ln_likelihood(&kernel))
                .collect::<Vec<_>>()
                .iter()
                .sum::<f64>()
        };
        let repeats = (blocks.len() as f64 / series as f64).max(1.0).sqrt();
        let score = |at: [f64; 15]| {
            ln_likelihood(at) / repeats
                - at.iter().zip(start).map(|(at, start)| (at - start).powi(2) / 8.0).sum::<f64>()
        };
        // A compass search, in which each direction has its own step.
        let (mut at, mut best, mut steps) = (start, score(start), [1.0f64; 15]);
        for _ in 0..24 {
            for (index, step) in
                steps.iter_mut().enumerate().take(11 + axes).filter(|it| it.1.abs() > 0.05)
            {
                let mut tries = [1.0, -1.0].into_iter().map(|sign| {
                    let mut next = at;
                    next[index] += sign * *step;
                    (next, score(next), sign)
                });
                match tries.find(|found| found.1 > best + 0.01) {
                    Some((next, score, sign)) => {
                        (at, best, *step) = (next, score, (1.4 * sign * *step).clamp(-2.0, 2.0))
                    }
                    None => *step *= 0.55,
                }
            }
        }
        (Self(at), ln_likelihood(at))
    }

    pub fn kernel(self) -> Kernel {
        let size = |index: usize| self.0[index].clamp(-30.0, 10.0).exp();
        let share = |index: usize| size(index) / (1.0 + size(index));
        Kernel {
            empirical: size(0),
            level: size(1),
            slope: size(2),
            multiple: size(3),
            matern: size(4),
            // A series that repeats another exactly must not make the covariance singular.
            noise: size(5) + 1e-7 * (size(0) + size(1) + size(4)),
            powers: [6, 7].map(|index| 1.5 * share(index)),
            by_rank: share(8),
            shape: share(9),
            freedom: 3.0 + size(10),
            rates: [11, 12, 13, 14].map(size),
        }
    }
}

impl Kernel {
    pub fn point(&self, site: &Site) -> Point {
        let [size, noise] = self.powers.map(|power| (power * site.ln_size).exp());
        Point {
            mean: site.base + self.shape * site.shape,
            coordinates: site
                .coordinates
                .iter()
                .map(|[value, rank]| value + self.by_rank * (rank - value))
                .collect(),
            shape: site.shape,
            size,
            noise: self.noise * noise * noise,
        }
    }

    /// The noiseless covariance of two points whose `empirical` one is given.
    pub fn between(&self, a: &Point, b: &Point, empirical: f64) -> f64 {
        let (mut square, mut product) = (0.0, 0.0);
        for (axis, (a, b)) in a.coordinates.iter().zip(&b.coordinates).enumerate() {
            square += ((a - b) * self.rates[axis % 4]).powi(2);
            product += 4.0 * (a - 0.5) * (b - 0.5);
        }
        let distance = (3.0 * square).sqrt().min(50.0);
        let own =
            self.level + self.slope * product + self.matern * (1.0 + distance) * (-distance).exp();
        self.empirical * empirical + a.size * b.size * own + self.multiple * a.shape * b.shape
    }

    /// The variance of a new observation.
    pub fn variance(&self, point: &Point, empirical: f64) -> f64 {
        self.between(point, point, empirical) + point.noise
    }

    pub fn factor(&self, points: &[Point], empirical: &Array2<f64>) -> Result<Factor> {
        let covariance = Mat::from_fn(points.len(), points.len(), |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => {
                self.variance(&points[i], empirical[[i, i]]) * (1.0 + 1e-10)
            }
            std::cmp::Ordering::Greater => self.between(&points[i], &points[j], empirical[[i, j]]),
        });
        let factor = covariance.llt(Side::Lower).map_err(|_| Error::Singular(self.noise.sqrt()))?;
        Ok(Factor(factor.L().to_owned()))
    }
}

impl Factor {
    /// Multiplies each of the `count` vectors that `values` holds by the factor's inverse.
    pub fn whiten(&self, mut values: Vec<f64>, count: usize) -> Vec<f64> {
        let columns = MatMut::from_column_major_slice_mut(&mut values, self.0.nrows(), count);
        solve_lower_triangular_in_place(self.0.as_ref(), columns, Par::Seq);
        values
    }
}

impl Block {
    pub fn new(sites: Vec<Site>, values: Vec<f64>) -> Self {
        let factors = factors(&sites);
        Self { empirical: factors.dot(&factors.t()), sites, values }
    }

    fn ln_likelihood(&self, kernel: &Kernel) -> f64 {
        let points = Vec::from_iter(self.sites.iter().map(|site| kernel.point(site)));
        let Ok(factor) = kernel.factor(&points, &self.empirical) else { return f64::NEG_INFINITY };
        let white = factor.whiten(
            self.values.iter().zip(&points).map(|(value, point)| value - point.mean).collect(),
            1,
        );
        let ln_root: f64 = (0..points.len()).map(|at| factor.0[(at, at)].ln()).sum();
        student(kernel.freedom, points.len(), white.iter().map(|it| it * it).sum()) - ln_root
    }
}

/// `[sites, rank]`.
pub(super) fn factors(sites: &[Site]) -> Array2<f64> {
    let rank = sites.first().map_or(0, |site| site.factors.len());
    Array2::from_shape_fn((sites.len(), rank), |(site, index)| sites[site].factors[index])
}

/// The log density of `count` values of a standard multivariate t, whose squares add up to `square`.
pub(super) fn student(freedom: f64, count: usize, square: f64) -> f64 {
    let (half, all) = (count as f64 / 2.0, (freedom + count as f64) / 2.0);
    libm::lgamma(all)
        - libm::lgamma(freedom / 2.0)
        - half * (std::f64::consts::PI * freedom).ln()
        - all * (square / freedom).ln_1p()
}
