//! The exact Gaussian process, in f64 (Rasmussen and Williams, 2006, algorithm 2.1).

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{MatMut, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayRef2, ArrayViewMut2, Axis};
use prob::dist::MultivariateNormal;
use rayon::prelude::*;

use crate::{Error, Prediction, Result, points};

/// A zero-mean GP, observed with noise. Outputs are independent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gp {
    /// How the covariance falls with distance.
    pub kernel: Kernel,
    /// The kernel's length scale.
    pub length: f64,
    /// The variance of the function, without the noise.
    pub variance: f64,
    /// The standard deviation of the noise.
    pub noise: f64,
    /// Where, if anywhere, another function takes over.
    pub switch: Option<Switch>,
}

/// The correlation of two points that lie `d` length scales apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// `exp(-d²/2)`, also called RBF.
    SquaredExponential,
    /// `(1 + s + s²/3) exp(-s)` with `s = √5 d`, whose functions are rougher.
    Matern52,
}

/// From `at` onwards along the first input, the function is an independent one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Switch {
    /// The place of the change.
    pub at: f64,
    /// The length scale after it.
    pub length: f64,
}

/// The most context points of a [`Gp`], whose covariance then takes 3.2 GB.
pub const MAX_GP_POINTS: usize = 20_000;

impl Gp {
    /// A squared-exponential GP of variance 1 with no switch.
    pub fn new(length: f64, noise: f64) -> Self {
        Self { kernel: Kernel::SquaredExponential, length, variance: 1.0, noise, switch: None }
    }

    /// The distribution of a new noisy observation at each of `target_x`, `[targets, inputs]`,
    /// given `x`, `[points, inputs]`, and `y`, `[points, outputs]`, none of which may be missing.
    /// It costs the cube of `points`.
    pub fn predict(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef2<f64>,
        target_x: &ArrayRef2<f64>,
    ) -> Result<Prediction> {
        points::check_pairs(x, y, [x.ncols().max(1), y.ncols().max(1)])?;
        points::check_x(target_x, x.ncols())?;
        if y.iter().any(|value| value.is_nan()) {
            return Err(Error::Points("a GP's y is NaN; leave that point out".into()));
        }
        let (points, covariance) = (x.nrows(), self.noisy(x)?);
        let covariance = covariance.as_slice().expect("a new array is contiguous");
        let factor = MatRef::from_column_major_slice(covariance, points, points).llt(Side::Lower);
        let factor = factor.map_err(|_| Error::Singular(self.noise))?;
        // Multiplies each row by the inverse of the Cholesky factor.
        let whiten = |mut rows: Array2<f64>| {
            let (count, floats) = (rows.nrows(), rows.as_slice_mut().expect("it is contiguous"));
            let columns = MatMut::from_column_major_slice_mut(floats, points, count);
            solve_lower_triangular_in_place(factor.L(), columns, Par::Seq);
            rows
        };
        let white_y = whiten(y.t().as_standard_layout().into_owned());

        const CHUNK: usize = 256;
        let [mut means, mut std_devs] =
            [(); 2].map(|()| Array2::zeros((target_x.nrows(), y.ncols())));
        let [mean_parts, std_dev_parts] =
            [&mut means, &mut std_devs].map(|all| all.axis_chunks_iter_mut(Axis(0), CHUNK));
        let parts = target_x.axis_chunks_iter(Axis(0), CHUNK).zip(mean_parts.zip(std_dev_parts));
        Vec::from_iter(parts).into_par_iter().for_each(|(targets, (mut means, mut std_devs))| {
            let cross = whiten(self.covariance(&targets, x, false));
            let explained = cross.map_axis(Axis(1), |row| row.dot(&row)).insert_axis(Axis(1));
            let variance =
                |explained: f64| (self.variance - explained).max(0.0) + self.noise.powi(2);
            std_devs.assign(&explained.mapv(variance).sqrt());
            means.assign(&cross.dot(&white_y.t()));
        });
        Prediction::new(means, std_devs)
    }

    /// The distribution of one output's noisy observations at a few `x`.
    pub(crate) fn prior(&self, x: &ArrayRef2<f64>) -> Result<MultivariateNormal> {
        MultivariateNormal::new(Array1::zeros(x.nrows()), self.noisy(x)?)
            .map_err(|_| Error::Singular(self.noise))
    }

    fn noisy(&self, x: &ArrayRef2<f64>) -> Result<Array2<f64>> {
        self.check(x.nrows())?;
        let mut covariance = self.covariance(x, x, true);
        for row in 0..x.nrows() {
            covariance[[row, row]] += self.noise.powi(2);
            (0..row).for_each(|column| covariance[[column, row]] = covariance[[row, column]]);
        }
        Ok(covariance)
    }

    /// The noiseless covariance `[points of a, points of b]`, or its `lower` triangle.
    fn covariance(&self, a: &ArrayRef2<f64>, b: &ArrayRef2<f64>, lower: bool) -> Array2<f64> {
        const ROWS: usize = 128;
        let [a_points, b_points] = [a, b].map(|x| Vec::from_iter(x.iter().copied()));
        let fill = |(part, mut rows): (usize, ArrayViewMut2<f64>)| {
            for (row, mut entries) in (part * ROWS..).zip(rows.outer_iter_mut()) {
                let own = &a_points[row * a.ncols()..][..a.ncols()];
                let others =
                    b_points.chunks(b.ncols()).take(if lower { row + 1 } else { b.nrows() });
                entries.iter_mut().zip(others).for_each(|(k, other)| *k = self.between(own, other));
            }
        };
        let mut covariance = Array2::zeros((a.nrows(), b.nrows()));
        let parts: Vec<_> = covariance.axis_chunks_iter_mut(Axis(0), ROWS).enumerate().collect();
        parts.into_par_iter().for_each(fill);
        covariance
    }

    fn between(&self, a: &[f64], b: &[f64]) -> f64 {
        let length = match self.switch {
            Some(Switch { at, .. }) if (a[0] >= at) != (b[0] >= at) => return 0.0,
            Some(Switch { at, length }) if a[0] >= at => length,
            _ => self.length,
        };
        let square = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / length.powi(2);
        let (factor, decay) = match self.kernel {
            Kernel::SquaredExponential => (1.0, square / 2.0),
            Kernel::Matern52 => {
                let s = (5.0 * square).sqrt();
                (1.0 + s + s * s / 3.0, s)
            }
        };
        // The cut keeps out subnormal numbers, which slow the factorisation several times.
        if decay < 50.0 { self.variance * factor * (-decay).exp() } else { 0.0 }
    }

    fn check(&self, points: usize) -> Result<()> {
        let fits = points <= MAX_GP_POINTS;
        nn::Error::check(fits, "the number of a GP's points", points, "at most 20,000")?;
        let after = self.switch.map_or(1.0, |switch| switch.length);
        let positive = [
            ("a GP's length", self.length),
            ("a GP's variance", self.variance),
            ("a GP's noise", self.noise),
            ("a GP's length after its switch", after),
        ];
        for (name, value) in positive {
            nn::Error::check(value.is_finite() && value > 0.0, name, value, "above 0")?;
        }
        let at = self.switch.map_or(0.0, |switch| switch.at);
        Ok(nn::Error::check(!at.is_nan(), "the place of a GP's switch", at, "a number")?)
    }
}
