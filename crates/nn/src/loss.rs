//! The losses that compare an MLP's outputs with targets.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use tch::{Kind, Reduction, Tensor};

use crate::convert::matrix;
use crate::{Dataset, Error, Mlp, Result, native, to_tensor};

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
    /// then numbers that [`Loss::std_dev`] turns into standard deviations.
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

/// The natural logarithm of a Normal's density at each element of `value`.
pub fn normal_ln_density(value: &Tensor, mean: &Tensor, std_dev: &Tensor) -> Tensor {
    ((value - mean) / std_dev).square() * -0.5 - std_dev.log() - 0.5 * TAU.ln()
}

impl Loss {
    /// What [`GaussianLikelihood`](Self::GaussianLikelihood) adds to a softplus, so that a
    /// perfect fit has a finite loss.
    pub const MIN_STD_DEV: f64 = 1e-4;

    /// The standard deviations that the second half of a Gaussian model's outputs stand for.
    pub fn std_dev(outputs: &Tensor) -> Tensor {
        outputs.softplus() + Self::MIN_STD_DEV
    }

    /// The loss of `outputs` for a batch of inputs, targets and perhaps weights.
    pub(crate) fn of(self, outputs: &Tensor, batch: &[Tensor]) -> Tensor {
        let (targets, weights) = (&batch[1], batch.get(2));
        let reduction = if weights.is_some() { Reduction::None } else { Reduction::Mean };
        let none = None::<Tensor>;
        let loss = match self {
            Self::CrossEntropy => outputs.cross_entropy_loss(targets, none, reduction, -100, 0.0),
            Self::BinaryCrossEntropy => {
                outputs.binary_cross_entropy_with_logits::<Tensor>(targets, None, none, reduction)
            }
            Self::SquaredError => outputs.mse_loss(targets, reduction),
            Self::GaussianLikelihood => {
                let halves = outputs.chunk(2, 1);
                let each = -normal_ln_density(targets, &halves[0], &Self::std_dev(&halves[1]));
                if weights.is_some() { each } else { each.mean(None) }
            }
        };
        match weights {
            Some(weights) => (loss.view([weights.size()[0], -1]) * weights.unsqueeze(1)).mean(None),
            None => loss,
        }
    }

    /// The loss and accuracy of `mlp` on `data`, which [`prepare`](Self::prepare) has checked.
    pub(crate) fn score(self, mlp: &Mlp, data: &Dataset) -> Result<Score> {
        let _no_gradients = tch::no_grad_guard();
        let (mut loss, mut right) = (0.0, None);
        for batch in data.batches(2048, mlp.device()) {
            let batch = batch?;
            // SAFETY: nothing writes to the inputs during the prediction.
            let inputs = (!mlp.device().is_cuda()).then(|| unsafe { matrix(&batch[0]) });
            let outputs = match inputs.and_then(|inputs| native::predict(mlp, inputs)) {
                Some(outputs) => to_tensor(&outputs),
                None => mlp.forward(&batch[0])?,
            };
            let share = outputs.size()[0] as f64 / data.rows() as f64;
            loss += self.of(&outputs, &batch).double_value(&[]) * share;
            let hits = match self {
                Self::CrossEntropy => outputs.argmax(1, false).eq_tensor(&batch[1]),
                Self::BinaryCrossEntropy => outputs.gt(0.0).eq_tensor(&batch[1].gt(0.5)),
                _ => continue,
            };
            *right.get_or_insert(0.0) += hits.sum(Kind::Double).double_value(&[]);
        }
        let accuracy = right.map(|right| right / data.tensors()[1].numel() as f64);
        Ok(Score { loss, accuracy })
    }

    /// Checks that `data` suits this loss and `mlp`, and gives it the types that both expect.
    pub(crate) fn prepare(self, mlp: &Mlp, data: &Dataset) -> Result<Dataset> {
        let ([inputs, targets], weights @ ([] | [_])) = split(data)? else {
            return Err(Error::Data("the data has more than inputs, targets and weights".into()));
        };
        let (rows, outputs) = (data.rows() as i64, mlp.outputs() as i64);
        let floats = |what: &str, tensor: &Tensor, shape: &[i64]| {
            if tensor.size() != shape {
                return Err(Error::shape(
                    format!("the tensor of {what}"),
                    tensor,
                    format!("{shape:?}"),
                ));
            }
            let tensor = tensor.to_kind(Kind::Float);
            // A sum needs no second tensor of the same size.
            if tensor.sum(Kind::Float).double_value(&[]).is_finite() {
                return Ok(tensor);
            }
            let row = tensor.isfinite().view([rows, -1]).all_dim(1, false).to_kind(Kind::Int);
            let row = row.argmin(0, false).int64_value(&[]) + 1;
            Err(Error::Data(format!(
                "row {row} of the {what} is not finite; fill it in or drop it"
            )))
        };
        // Classes serve as the targets of a single output too.
        let columns =
            if targets.dim() == 1 { targets.unsqueeze(1) } else { targets.shallow_clone() };
        let targets = match self {
            Self::CrossEntropy if targets.dim() != 1 || targets.is_floating_point() => {
                return Err(Error::Data("cross-entropy needs one whole class for each row".into()));
            }
            Self::CrossEntropy => {
                check_classes(targets, mlp.outputs())?;
                targets.to_kind(Kind::Int64)
            }
            Self::GaussianLikelihood => {
                Error::check(outputs % 2 == 0, "the output count", outputs, "twice the targets")?;
                floats("targets", &columns, &[rows, outputs / 2])?
            }
            Self::SquaredError => floats("targets", &columns, &[rows, outputs])?,
            Self::BinaryCrossEntropy => {
                let targets = floats("targets", &columns, &[rows, outputs])?;
                for end in [targets.min(), targets.max()].map(|end| end.double_value(&[])) {
                    Error::check((0.0..=1.0).contains(&end), "a binary target", end, "in [0, 1]")?;
                }
                targets
            }
        };
        let inputs = floats("inputs", inputs, &[rows, mlp.inputs() as i64])?;
        let weights = weights.first().map(|weights| floats("weights", weights, &[rows]));
        Dataset::new([inputs, targets].into_iter().chain(weights.transpose()?))
    }
}

impl Mlp {
    /// Its loss on `data`, and its accuracy if it is a classifier.
    pub fn evaluate(&self, loss: Loss, data: &Dataset) -> Result<Score> {
        loss.score(self, &loss.prepare(self, data)?)
    }
}

pub(crate) fn check_classes(classes: &Tensor, count: usize) -> Result<()> {
    for end in [classes.min(), classes.max()].map(|end| end.int64_value(&[])) {
        let valid = (0..count as i64).contains(&end);
        Error::check(valid, "a class", end, &format!("at least 0 and below {count}"))?;
    }
    Ok(())
}

fn split(data: &Dataset) -> Result<(&[Tensor; 2], &[Tensor])> {
    let pair = data.tensors().split_first_chunk();
    pair.ok_or_else(|| Error::Data("the data has inputs but no targets".into()))
}
