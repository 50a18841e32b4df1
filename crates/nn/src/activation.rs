//! The functions between layers.

use serde::{Deserialize, Serialize};
use tch::Tensor;

/// A function that is applied to each element.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// 1 / (1 + exp(-x)).
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// max(0, x).
    #[default]
    Relu,
    /// x times the standard Normal's CDF, without approximation.
    Gelu,
    /// x times its sigmoid.
    Silu,
}

impl Activation {
    /// Every activation.
    pub const ALL: [Self; 5] = [Self::Sigmoid, Self::Tanh, Self::Relu, Self::Gelu, Self::Silu];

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
