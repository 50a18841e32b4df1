//! Scaling a model's intervals until they hold as many held-out values as they promise.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::model::Description;
use crate::prediction::normal_quantile;
use crate::{Cnp, Context, Result};

/// How the logarithm of the factor follows one of an [anchor's](crate::frame::Anchor) traits.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Slope {
    centre: f64,
    spread: f64,
    slope: f64,
}

/// By how many standard deviations each value of a task was missed, and its traits.
pub(crate) type Misses = (Array2<f64>, Array2<[f64; 3]>);

impl Context<'_> {
    /// Of the values `y` at `x`.
    pub(crate) fn misses(&self, x: &Array2<f64>, y: &Array2<f64>) -> Result<Misses> {
        let (prediction, traits) = self.predict_with_traits(x)?;
        Ok((prediction.standard_errors(y)?, traits))
    }
}

impl Description {
    /// What the standard deviation of a value with these `traits` is multiplied by.
    pub fn factor(&self, output: usize, traits: [f64; 3]) -> f64 {
        self.calibration[output]
            * self.slopes.get(output).map_or(1.0, |slopes| tilt(slopes, traits))
    }

    pub fn undo_calibration(&mut self) {
        self.calibration.fill(1.0);
        self.slopes.clear();
    }
}

impl Cnp {
    /// Calibrates by the `misses` of the uncalibrated model, which come from this many `functions`
    /// unless each task has a new one.
    pub(crate) fn calibrate_by(
        &mut self,
        misses: &[Misses],
        functions: Option<usize>,
    ) -> Result<()> {
        let count = functions.map_or(f64::INFINITY, |count| count as f64);
        // A quantile of n independent errors covers about 1/n less of new ones than of themselves.
        // A function's errors count as three such.
        let level = (0.95 + (3.0 * count).recip()).min(0.98);
        let description = &mut self.description;
        for output in 0..description.calibration.len() {
            let all = misses
                .iter()
                .flat_map(|(z, traits)| z.column(output).into_iter().zip(traits.column(output)));
            let all = Vec::from_iter(
                all.map(|(z, traits)| (z.abs(), *traits)).filter(|it| !it.0.is_nan()),
            );
            let (mut slopes, mut weight) = (<[Slope; 3]>::default(), 1.0);
            if description.guide.is_some() {
                // A guide is about calibrated already, so a few functions should change little.
                (slopes, weight) = (fit(&all, 30.0 / count), (1.0 + 6.0 / count).recip());
                description.slopes.push(slopes);
            }
            let mut sizes =
                Vec::from_iter(all.iter().map(|(size, traits)| size / tilt(&slopes, *traits)));
            sizes.sort_by(f64::total_cmp);
            if let Some(size) = sizes.get((sizes.len() as f64 * level) as usize) {
                // A few easy series must not shrink the intervals to nothing.
                description.calibration[output] =
                    (size / normal_quantile(0.975)?).max(0.5).powf(weight);
            }
        }
        Ok(())
    }
}

impl Slope {
    /// The trait in standard deviations. Past the held-out values, the factor stays level.
    fn place(self, value: f64) -> f64 {
        if self.spread > 1e-9 {
            ((value - self.centre) / self.spread).clamp(-2.5, 2.5)
        } else {
            0.0
        }
    }
}

fn tilt(slopes: &[Slope; 3], traits: [f64; 3]) -> f64 {
    slopes
        .iter()
        .zip(traits)
        .map(|(slope, value)| slope.slope * slope.place(value))
        .sum::<f64>()
        .exp()
}

/// Regresses the logarithm of the errors' scale on their traits, by Fisher scoring with a ridge
/// `penalty`. Squares are capped, so that one outlier tilts nothing.
fn fit(errors: &[(f64, [f64; 3])], penalty: f64) -> [Slope; 3] {
    let mut slopes = std::array::from_fn(|index| {
        let values = Array1::from_iter(errors.iter().map(|error| error.1[index]));
        let centre = values.mean().unwrap_or(0.0);
        Slope { centre, spread: if errors.is_empty() { 0.0 } else { values.std(0.0) }, slope: 0.0 }
    });
    for _ in 0..20 {
        let square =
            |(size, traits): &(f64, [f64; 3])| (size / tilt(&slopes, *traits)).powi(2).min(16.0);
        let squares = Vec::from_iter(errors.iter().map(square));
        let total = squares.iter().sum::<f64>().max(1e-12);
        for (index, slope) in slopes.iter_mut().enumerate() {
            let terms = errors.iter().zip(&squares).map(|(error, square)| {
                (square / total - (errors.len() as f64).recip()) * slope.place(error.1[index])
            });
            slope.slope += 0.5 * (terms.sum::<f64>() - penalty * slope.slope) / (2.0 + penalty);
        }
    }
    slopes
}
