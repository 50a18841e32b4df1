//! The functions between layers.

use credence_kernels::activation;
use serde::{Deserialize, Serialize};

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

    /// Writes its value and its derivative at each of `inputs`.
    #[inline(always)]
    pub(crate) fn with_slopes(self, inputs: &[f32], values: &mut [f32], slopes: &mut [f32]) {
        // A loop for each function lets the compiler vectorise it.
        macro_rules! each {
            ($function:path) => {
                for ((&x, value), slope) in inputs.iter().zip(values).zip(slopes) {
                    (*value, *slope) = $function(x);
                }
            };
        }
        match self {
            Self::Sigmoid => each!(activation::sigmoid),
            Self::Tanh => each!(activation::tanh),
            Self::Relu => each!(activation::relu),
            Self::Gelu => each!(activation::gelu),
            Self::Silu => each!(activation::silu),
        }
    }
}
