//! What a model says about some targets.

use ndarray::{Array2, ArrayRef2};
use nn::{normal_ln_density, to_tensor};
use tch::{Kind, Tensor};

use crate::{Error, Result, points};

/// An independent Normal for each output at each target, in the data's units.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// The means, `[targets, outputs]`.
    pub mean: Array2<f32>,
    /// The standard deviations, `[targets, outputs]`.
    pub std_dev: Array2<f32>,
}

impl Prediction {
    /// The low and high ends of the central intervals that hold `probability`, in (0, 1).
    pub fn interval(&self, probability: f64) -> Result<(Array2<f32>, Array2<f32>)> {
        let valid = probability > 0.0 && probability < 1.0;
        nn::Error::check(valid, "an interval's probability", probability, "in (0, 1)")?;
        let width = Tensor::from(0.5 + probability / 2.0).special_ndtri().double_value(&[]);
        let half = &self.std_dev * width as f32;
        Ok((&self.mean - &half, &self.mean + &half))
    }

    /// How well it foresaw the true values `y`, `[targets, outputs]`.
    pub fn score(&self, y: &ArrayRef2<f32>) -> Result<Score> {
        points::check("y", y, self.mean.ncols())?;
        if y.nrows() != self.mean.nrows() || y.is_empty() {
            let (found, targets) = (y.nrows(), self.mean.nrows());
            return Err(Error::Points(format!("y has {found} points, for {targets} targets")));
        }
        let (low, high) = self.interval(0.95)?;
        let [y, mean, std_dev, low, high] =
            [y, &self.mean, &self.std_dev, &low, &high].map(|a| to_tensor(a).to_kind(Kind::Double));
        let average = |values: Tensor| values.mean(Kind::Double).double_value(&[]);
        Ok(Score {
            ln_likelihood: average(normal_ln_density(&y, &mean, &std_dev)),
            squared_error: average((&y - mean).square()),
            coverage_95: average(y.ge_tensor(&low).logical_and(&y.le_tensor(&high))),
        })
    }
}

/// Means over targets and outputs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The natural logarithm of the density of the true value.
    pub ln_likelihood: f64,
    /// The square of the mean's error.
    pub squared_error: f64,
    /// The share of true values inside the central 95% interval.
    pub coverage_95: f64,
}

impl Score {
    /// The mean of `scores`, each of equal weight.
    pub fn mean(scores: &[Self]) -> Self {
        let mean =
            |part: fn(&Self) -> f64| scores.iter().map(part).sum::<f64>() / scores.len() as f64;
        Self {
            ln_likelihood: mean(|score| score.ln_likelihood),
            squared_error: mean(|score| score.squared_error),
            coverage_95: mean(|score| score.coverage_95),
        }
    }

    /// The root of the mean squared error.
    pub fn rmse(&self) -> f64 {
        self.squared_error.sqrt()
    }
}
