//! What a model says about some targets, and how right it was.

use credence_kernels::loss::normal_ln_density;
use ndarray::{Array2, ArrayRef2, Zip};
use nn::Rng;
use prob::dist::{Normal, Univariate};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::transform::Transform;
use crate::{Error, Result, points};

/// An independent distribution for each output at each target, in the data's units. It is Normal,
/// or its logarithm is, which makes intervals skewed. If y was never negative in training, bounds
/// and draws stop at zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// The means, `[targets, outputs]`.
    pub mean: Array2<f64>,
    /// The standard deviations, `[targets, outputs]`.
    pub std_dev: Array2<f64>,
    transforms: Array2<Transform>,
    /// The mean and standard deviation of each transformed value.
    normals: Array2<[f64; 2]>,
}

impl Prediction {
    /// Normals with these means and standard deviations, such as a baseline's. Fails unless the
    /// two have one shape, all are finite, and the standard deviations are above 0.
    pub fn new(mean: Array2<f64>, std_dev: Array2<f64>) -> Result<Self> {
        if mean.dim() != std_dev.dim() {
            let shapes = [mean.shape(), std_dev.shape()];
            return Err(Error::Points(format!("the means and deviations have shapes {shapes:?}")));
        }
        if !(mean.iter().all(|x| x.is_finite())
            && std_dev.iter().all(|&x| x.is_finite() && x > 0.0))
        {
            let problem =
                "a prediction is out of range; the points may lie far from the training data";
            return Err(Error::Points(problem.into()));
        }
        let normals = Zip::from(&mean).and(&std_dev).map_collect(|&mean, &std_dev| [mean, std_dev]);
        Ok(Self { transforms: Array2::default(mean.dim()), mean, std_dev, normals })
    }

    /// The values that are as likely too high as too low. For a Normal they are the means.
    pub fn median(&self) -> Array2<f64> {
        self.at(|| 0.0)
    }

    /// The low and high ends of the central intervals that hold `probability`, in (0, 1).
    pub fn interval(&self, probability: f64) -> Result<(Array2<f64>, Array2<f64>)> {
        let valid = probability > 0.0 && probability < 1.0;
        nn::Error::check(valid, "an interval's probability", probability, "in (0, 1)")?;
        let z = normal_quantile(0.5 - probability / 2.0)?;
        Ok((self.at(|| z), self.at(|| -z)))
    }

    /// How well it foresaw the true values `y`, `[targets, outputs]`, of which NaN are left out.
    pub fn score(&self, y: &ArrayRef2<f64>) -> Result<Score> {
        Ok(Score::pooled(self.score_outputs(y)?))
    }

    /// [`score`](Self::score) for each output on its own.
    pub fn score_outputs(&self, y: &ArrayRef2<f64>) -> Result<Vec<Score>> {
        let (errors, limit) = (self.standard_errors(y)?, normal_quantile(0.975)?);
        let of_value = |place: (usize, usize)| {
            let (y, z, mean) = (y[place], errors[place], self.mean[place]);
            let spread = self.normal(place)[1];
            (!y.is_nan()).then(|| Score {
                ln_likelihood: normal_ln_density(z, spread.ln())
                    + self.transforms[place].ln_slope(y),
                squared_error: (y - mean).powi(2),
                coverage_95: f64::from(z.abs() <= limit),
                values: 1,
            })
        };
        let of_output =
            |output| Score::pooled((0..y.nrows()).filter_map(|row| of_value((row, output))));
        Ok((0..y.ncols()).map(of_output).collect())
    }

    /// From the Normals of the transformed values.
    pub(crate) fn of_normals(
        centre: Array2<f64>,
        spread: Array2<f64>,
        transforms: Array2<Transform>,
    ) -> Result<Self> {
        let normals = Self::new(centre, spread)?.normals;
        let moments = Zip::from(&normals).and(&transforms).map_collect(|&[centre, spread], it| {
            // A logarithm that the user did not ask for must not cost them the quantiles.
            let is_chosen = it.logarithm.is_some_and(|log| log.least > 0.0);
            it.moments(centre, spread)
                .map(|x| if is_chosen && x == f64::INFINITY { f64::MAX } else { x })
        });
        if moments.iter().flatten().any(|moment| !moment.is_finite()) {
            let problem = "y is uncertain by so many orders of magnitude that its mean \
                           overflows; give its logarithm as a plain y";
            return Err(Error::Points(problem.into()));
        }
        Ok(Self {
            mean: moments.map(|it| it[0]),
            std_dev: moments.map(|it| it[1]),
            transforms,
            normals,
        })
    }

    /// An independent draw of each value.
    pub(crate) fn draw(&self, rng: &mut Rng) -> Array2<f64> {
        self.at(|| rng.sample(StandardNormal))
    }

    /// Each value at the next `z` standard deviations of its Normal.
    pub(crate) fn at(&self, mut z: impl FnMut() -> f64) -> Array2<f64> {
        Array2::from_shape_fn(self.mean.dim(), |place| {
            let [centre, spread] = self.normal(place);
            self.transforms[place].undo(centre + z() * spread)
        })
    }

    /// The sum of the Normals' entropies, less a constant.
    pub(crate) fn entropy(&self) -> f64 {
        self.normals.iter().map(|normal| normal[1].ln()).sum()
    }

    /// By how many standard deviations of its Normal each of `y` is off.
    pub(crate) fn standard_errors(&self, y: &ArrayRef2<f64>) -> Result<Array2<f64>> {
        points::check_y(y, self.mean.ncols())?;
        if y.nrows() != self.mean.nrows() {
            let (found, targets) = (y.nrows(), self.mean.nrows());
            return Err(Error::Points(format!("y has {found} points, for {targets} targets")));
        }
        if let Some((y, _)) = y.iter().zip(&self.transforms).find(|(y, it)| it.refuses(**y)) {
            return Err(Error::no_logarithm(*y));
        }
        Ok(Array2::from_shape_fn(y.dim(), |place| {
            let [centre, spread] = self.normal(place);
            (self.transforms[place].apply(y[place]) - centre) / spread
        }))
    }

    /// The mean and standard deviation of one transformed value.
    pub(crate) fn normal(&self, place: (usize, usize)) -> [f64; 2] {
        match self.transforms[place] == Transform::default() {
            true => [self.mean[place], self.std_dev[place]],
            false => self.normals[place],
        }
    }
}

pub(crate) fn normal_quantile(probability: f64) -> Result<f64> {
    Ok(Normal::standard().quantile(probability).map_err(nn::Error::from)?)
}

/// Means over some predicted values. They are zero if there are none.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The natural logarithm of the density of the true value.
    pub ln_likelihood: f64,
    /// The square of the mean's error.
    pub squared_error: f64,
    /// The share of true values inside the central 95% interval.
    pub coverage_95: f64,
    /// How many values there were.
    pub values: usize,
}

impl Score {
    /// The score of all the values behind `scores`.
    pub fn pooled(scores: impl IntoIterator<Item = Self>) -> Self {
        scores.into_iter().fold(Self::default(), |all, next| {
            let values = all.values + next.values;
            let share = next.values as f64 / values.max(1) as f64;
            let mix = |part: fn(Self) -> f64| (1.0 - share) * part(all) + share * part(next);
            Self {
                ln_likelihood: mix(|score| score.ln_likelihood),
                squared_error: mix(|score| score.squared_error),
                coverage_95: mix(|score| score.coverage_95),
                values,
            }
        })
    }

    /// The root of the mean squared error.
    pub fn rmse(&self) -> f64 {
        self.squared_error.sqrt()
    }
}
