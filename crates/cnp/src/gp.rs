//! The exact Gaussian process, in f64 (Rasmussen and Williams, 2006, algorithm 2.1).

use std::sync::{Mutex, PoisonError};

use ndarray::{ArrayRef2, Axis, concatenate};
use nn::{to_array, to_tensor};
use tch::{Kind, Tensor};

use crate::{Error, Prediction, Result, points};

/// A zero-mean GP with a squared-exponential kernel, observed with noise. Outputs are independent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gp {
    /// The kernel's length scale.
    pub length: f64,
    /// The variance of the function, without the noise.
    pub variance: f64,
    /// The standard deviation of the noise.
    pub noise: f64,
    /// Where, if anywhere, another function takes over.
    pub switch: Option<Switch>,
}

/// From `at` onwards along the first input, the function is an independent one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Switch {
    /// The place of the change.
    pub at: f64,
    /// The length scale after it.
    pub length: f64,
}

impl Gp {
    /// The most context points, whose covariance then takes 3.2 GB.
    pub const MAX_POINTS: usize = 20_000;

    /// A GP of variance 1 with no switch.
    pub fn new(length: f64, noise: f64) -> Self {
        Self { length, variance: 1.0, noise, switch: None }
    }

    /// The distribution of a new noisy observation at each of `target_x`, `[targets, inputs]`,
    /// given `x`, `[points, inputs]`, and `y`, `[points, outputs]`. It costs the cube of `points`.
    pub fn predict(
        &self,
        x: &ArrayRef2<f32>,
        y: &ArrayRef2<f32>,
        target_x: &ArrayRef2<f32>,
    ) -> Result<Prediction> {
        points::check_pairs(x, y, [x.ncols().max(1), y.ncols().max(1)])?;
        points::check("the targets' x", target_x, x.ncols())?;
        let (count, limit) = (x.nrows(), format!("at most {}", Self::MAX_POINTS));
        nn::Error::check(count <= Self::MAX_POINTS, "a GP's context", count, &limit)?;
        let as_batch = |array: &ArrayRef2<f32>| to_tensor(array).to_kind(Kind::Double).unsqueeze(0);
        let (x, gps) = (as_batch(x), [*self]);
        let factor = cholesky(&gps, &x)?;
        let whiten = |values: &Tensor| factor.linalg_solve_triangular(values, false, true, false);
        let white_y = whiten(&as_batch(y));

        let nothing = ndarray::Array2::zeros((0, y.ncols()));
        let (mut means, mut std_devs) = (vec![nothing.clone()], vec![nothing]);
        for targets in target_x.axis_chunks_iter(Axis(0), 1024) {
            let cross = whiten(&covariance(&gps, &x, &as_batch(&targets))).get(0);
            let mean = cross.tr().mm(&white_y.get(0));
            let explained = cross.square().sum_dim_intlist(0, false, None).unsqueeze(1);
            let variance = (self.variance - explained).clamp_min(0.0) + self.noise.powi(2);
            std_devs.push(to_array(&variance.sqrt().expand_as(&mean))?);
            means.push(to_array(&mean)?);
        }
        let [mean, std_dev] = [means, std_devs].map(|parts| {
            let views: Vec<_> = parts.iter().map(|part| part.view()).collect();
            concatenate(Axis(0), &views).expect("the parts have the same outputs")
        });
        Ok(Prediction { mean, std_dev })
    }

    fn check(&self) -> Result<()> {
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

/// For each GP, the lower Cholesky factor of the covariance of noisy observations at its own
/// points `x`, `[GPs, points, inputs]`.
pub(crate) fn cholesky(gps: &[Gp], x: &Tensor) -> Result<Tensor> {
    gps.iter().try_for_each(Gp::check)?;
    let noisy = covariance(gps, x, x);
    let mut diagonal = noisy.diagonal(0, 1, 2);
    diagonal += column(gps, x, |gp| gp.noise.powi(2));
    // libtorch loads its CUDA solvers at the first call, and fails if two threads make it at once.
    static SOLVERS: Mutex<()> = Mutex::new(());
    let alone =
        x.device().is_cuda().then(|| SOLVERS.lock().unwrap_or_else(PoisonError::into_inner));
    let (factor, failed) = noisy.f_linalg_cholesky_ex(false, false)?;
    drop(alone);
    match failed.any().int64_value(&[]) {
        0 => Ok(factor),
        _ => Err(Error::Singular(gps[0].noise)),
    }
}

/// The noiseless covariance `[GPs, points of a, points of b]`.
fn covariance(gps: &[Gp], a: &Tensor, b: &Tensor) -> Tensor {
    let at = column(gps, a, |gp| gp.switch.map_or(f64::INFINITY, |switch| switch.at));
    let before = column(gps, a, |gp| gp.length);
    let after = column(gps, a, |gp| gp.switch.map_or(gp.length, |switch| switch.length));
    let [(a, a_after), (b, b_after)] = [a, b].map(|x| {
        let is_after = x.select(2, 0).ge_tensor(&at);
        (x / after.where_self(&is_after, &before).unsqueeze(2), is_after)
    });
    let gap = |input| (a.select(2, input).unsqueeze(2) - b.select(2, input).unsqueeze(1)).square_();
    let mut kernel = (1..a.size()[2]).fold(gap(0), |sum, input| sum + gap(input));
    // The floor keeps out subnormal numbers, which slow the factorisation several times.
    kernel *= -0.5;
    let mut kernel = kernel.clamp_min_(-80.0).exp_();
    kernel *= column(gps, &a, |gp| gp.variance).unsqueeze(2);
    kernel.masked_fill_(&a_after.unsqueeze(2).ne_tensor(&b_after.unsqueeze(1)), 0.0)
}

/// One number of each GP, as `[GPs, 1]` on the device of `like`.
fn column(gps: &[Gp], like: &Tensor, part: impl Fn(&Gp) -> f64) -> Tensor {
    Tensor::from_slice(&gps.iter().map(part).collect::<Vec<_>>()).unsqueeze(1).to(like.device())
}
