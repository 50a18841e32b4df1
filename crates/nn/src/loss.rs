//! The losses that compare an MLP's outputs with targets.

use credence_kernels::loss;
use serde::{Deserialize, Serialize};

/// A loss, as a mean over rows and, where there are several, over targets. Logarithms are natural.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// An output is the logit of a class, and the target is the class.
    CrossEntropy,
    /// Each output is the logit of its own target in [0, 1].
    BinaryCrossEntropy,
    /// The square of each output less its target.
    SquaredError,
    /// The negative log density of a Normal. For `k` targets there are `2k` outputs: the means,
    /// then numbers whose softplus, plus [`Loss::MIN_STD_DEV`], is the standard deviation.
    GaussianLikelihood,
}

/// How well a model does on some data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The mean loss.
    pub loss: f64,
    /// For a classifier, the share of the rows that it gets right.
    pub accuracy: Option<f64>,
}

impl Loss {
    /// What [`GaussianLikelihood`](Self::GaussianLikelihood) adds to a softplus, so that a
    /// perfect fit has a finite loss.
    pub const MIN_STD_DEV: f64 = 1e-4;

    /// One row's loss times `weight`. It writes the derivative of that by each output.
    /// `cuda/formulas.cu` has its twin.
    #[inline(always)]
    pub(crate) fn with_gradient(
        self,
        outputs: &[f32],
        target: Target,
        weight: f32,
        gradient: &mut [f32],
    ) -> f32 {
        let targets = match target {
            Target::Values(targets) => targets,
            Target::Class(class) => {
                return weight * loss::cross_entropy(outputs, class, weight, gradient);
            }
        };
        let (weight, mut sum) = (weight / targets.len() as f32, 0.0);
        for (index, (&x, &y)) in outputs.iter().zip(targets).enumerate() {
            let (loss, slope) = match self {
                Self::BinaryCrossEntropy => loss::binary_cross_entropy(x, y),
                Self::GaussianLikelihood => {
                    let raw = outputs[targets.len() + index];
                    let (loss, slopes) = loss::gaussian([x, raw], Self::MIN_STD_DEV as f32, y);
                    gradient[targets.len() + index] = weight * slopes[1];
                    (loss, slopes[0])
                }
                _ => loss::squared_error(x, y),
            };
            gradient[index] = weight * slope;
            sum += loss;
        }
        weight * sum
    }
}

/// What one row's outputs are compared with.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Class(usize),
    Values(&'a [f32]),
}

/// The standard deviation that one output of a Gaussian model stands for.
pub(crate) fn std_dev(output: f32) -> f32 {
    loss::std_dev(output, Loss::MIN_STD_DEV as f32)
}
