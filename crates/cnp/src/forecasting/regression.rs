//! The effects of inputs that vary, by regression with autocorrelated errors.
//!
//! Each series has its own coefficients, shrunk towards those of all the series. The network
//! forecasts what is left, and the effects are put back.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::tracks::{Track, Tracks};
use crate::covariates::ridge;

/// What one series says of the coefficients, with y in units of the series' own size.
struct Evidence {
    /// The normal equations, each over the variance of the errors.
    gram: Array2<f64>,
    right: Array2<f64>,
    size: f64,
    ln_likelihood: f64,
}

impl Tracks {
    /// Sets the effects from the first `points(track)` of each series. They multiply y if that is
    /// the likelier, and otherwise add to it.
    pub fn regress(&mut self, points: impl Fn(&Track) -> usize + Sync) {
        let width = self.all[0].inputs.ncols();
        if self.all.iter().all(|track| track.inputs.iter().all(|&input| input == 0.0)) {
            return;
        }
        let is_positive = self.all.iter().all(|track| track.y.iter().all(|&y| y > 0.0));
        let fits =
            [false, true].into_iter().filter(|&is_log| is_positive || !is_log).map(|is_log| {
                let each = self
                    .all
                    .par_iter()
                    .map(|track| Evidence::of(track, points(track), self.season, is_log));
                (is_log, each.collect::<Vec<_>>())
            });
        let total = |all: &[Evidence]| all.iter().map(|one| one.ln_likelihood).sum::<f64>();
        let (is_log, all) =
            fits.max_by(|a, b| total(&a.1).total_cmp(&total(&b.1))).expect("one suits");

        // Each coefficient's mean and variance over the series, by expectation maximisation.
        let (mut mean, mut variance) = (Array1::zeros(width), Array1::from_elem(width, 0.1));
        let mut found = Vec::new();
        for _ in 0..12 {
            found = all.par_iter().map(|one| one.posterior(&mean, &variance)).collect::<Vec<_>>();
            // One more series with no effects stands for the prior of the mean.
            let count = found.len() as f64;
            mean = found.iter().fold(Array1::zeros(width), |sum, one| sum + &one.0) / (count + 1.0);
            let squares =
                found.iter().fold(mean.pow2(), |sum, one| sum + (&one.0 - &mean).pow2() + &one.1);
            variance = squares / (count + 1.0) + 1e-12;
        }
        for ((track, evidence), (coefficients, _)) in self.all.iter_mut().zip(&all).zip(found) {
            let effect = |sum: &f64| {
                if is_log {
                    [sum.clamp(-20.0, 20.0).exp(), 0.0]
                } else {
                    [1.0, evidence.size * sum]
                }
            };
            track.effects = track.inputs.dot(&coefficients).iter().map(effect).collect();
        }
    }
}

impl Evidence {
    fn of(track: &Track, points: usize, season: Option<f64>, is_log: bool) -> Self {
        let (y, width) = (ndarray::aview1(&track.y[..points]), track.inputs.ncols());
        let size = y.abs().mean().filter(|&size| size > 0.0).unwrap_or(1.0);
        let target = if is_log { y.ln() } else { &y / size };
        let all = ndarray::concatenate![
            Axis(1),
            track.inputs.view().split_at(Axis(0), points).0,
            target.insert_axis(Axis(1))
        ];
        let times = &track.times[..points];
        let fits = [0.03, 0.1, 0.25, 0.5, 0.9].into_iter().map(|alpha| {
            let errors = innovations(all.clone(), times, season, alpha);
            let products = errors.t().dot(&errors);
            let (gram, right) = products.view().split_at(Axis(0), width).0.split_at(Axis(1), width);
            let (gram, right) = (gram.to_owned(), right.to_owned());
            let explained = (ridge(&gram, &right, 1e-3) * &right).sum();
            // The margin keeps a fit of very few points from looking exact.
            let left = products[[width, width]]
                - explained * (1.0 - width as f64 / points as f64).clamp(0.0, 0.999);
            ((left / points as f64).max(1e-10), gram, right)
        });
        let (noise, gram, right) = fits.min_by(|a, b| a.0.total_cmp(&b.0)).expect("it has some");
        let stretch = if is_log { y.ln().sum() } else { points as f64 * size.ln() };
        let ln_likelihood = -0.5 * points as f64 * noise.ln() - stretch;
        Self { gram: gram / noise, right: right / noise, size, ln_likelihood }
    }

    /// The mean and variance of each coefficient, given their prior's.
    fn posterior(&self, mean: &Array1<f64>, variance: &Array1<f64>) -> (Array1<f64>, Array1<f64>) {
        let precision = &self.gram + Array2::from_diag(&variance.recip());
        let covariance = ridge(&precision, &Array2::eye(mean.len()), 0.0);
        (covariance.dot(&(&self.right.column(0) + mean / variance)), covariance.diag().to_owned())
    }
}

/// Each column's one-step errors under exponential smoothing with a drift and a fixed season. That
/// is linear, so the regression holds for the errors too, and they are nearly independent.
fn innovations(
    mut all: Array2<f64>,
    times: &[f64],
    season: Option<f64>,
    alpha: f64,
) -> Array2<f64> {
    let season = season.filter(|season| times.len() as f64 >= 2.0 * season).unwrap_or(1.0);
    let bins = season.round() as usize;
    let bin = |time: f64| ((time / season).rem_euclid(1.0) * bins as f64 + 0.5) as usize % bins;
    for mut column in all.columns_mut() {
        let (mut level, mut sums) = (column[0], vec![(0.0, 0.0); bins]);
        for (at, (value, &time)) in column.iter_mut().zip(times).enumerate() {
            *value -= level;
            level += alpha.max((at as f64 + 1.0).recip()) * *value;
            sums[bin(time)] = (sums[bin(time)].0 + *value, sums[bin(time)].1 + 1.0);
        }
        column
            .iter_mut()
            .zip(times)
            .for_each(|(value, &time)| *value -= sums[bin(time)].0 / sums[bin(time)].1);
    }
    all
}
