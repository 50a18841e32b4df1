//! How exactly a GPU multiplies matrices in training.

use serde::Serialize;

/// The least precision that a GPU's matrix products may have in training. Weights, gradients and
/// the optimizer stay f32. So does all work on the CPU, and in the fused kernels of a small MLP.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Full single precision.
    #[default]
    F32,
    /// Operands rounded to 10 bits of mantissa. libtorch has one switch for the whole process:
    /// other trainings wait while it is on, but a prediction in another thread may be rounded too.
    Tf32,
    /// Operands and results in bfloat16, by libtorch's autocast.
    Bf16,
}
