//! The activations and losses on tensors.

use credence_kernels::loss;
use tch::{Reduction, Tensor};

use crate::{Activation, Loss};

/// The natural logarithm of a Normal's density at each element of `value`.
pub fn normal_ln_density(value: &Tensor, mean: &Tensor, std_dev: &Tensor) -> Tensor {
    let gap = value - mean;
    // A small batch's time goes into the number of operations, and a constant needs fewer.
    if std_dev.dim() == 0 && !std_dev.requires_grad() && !std_dev.device().is_cuda() {
        let std_dev = std_dev.double_value(&[]);
        return &gap * &gap * (-0.5 / std_dev.powi(2)) + loss::normal_ln_density(0.0, std_dev.ln());
    }
    let z = gap / std_dev;
    std_dev.log().addcmul(&z, &(&z * 0.5)).neg() + loss::normal_ln_density(0.0, 0.0)
}

impl Activation {
    /// Applies it.
    pub fn apply(self, x: &Tensor) -> Tensor {
        match self {
            Self::Sigmoid => x.sigmoid(),
            Self::Tanh => x.tanh(),
            Self::Relu => x.relu(),
            Self::Gelu => x.gelu("none"),
            Self::Silu => x.silu(),
        }
    }
}

impl Loss {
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
}
