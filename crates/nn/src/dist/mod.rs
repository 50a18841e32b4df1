//! Named distributions over tensors, whose parameters may come from networks.
//!
//! They multiply, print, sample and score by the algebra of [`prob::named`].
//!
//! ```
//! use nn::dist::{Expr, Normal, Values};
//! use nn::{Device, Mlp, Rng};
//!
//! let linear = |inputs, outputs| Mlp::builder([inputs, outputs]).device(Device::Cpu).build();
//! let hidden = Expr::variable("z").through(&linear(4, 8)?).relu();
//! let mean = hidden.through(&linear(8, 2)?);
//! let decoder = Normal::named("x", mean, hidden.through(&linear(8, 2)?).softplus())?;
//! let joint = (decoder * Normal::standard("z", [4], Device::Cpu)?)?;
//! assert_eq!(joint.to_string(), "p(x,z) = p(x|z)p(z)");
//!
//! let draw = joint.sample(&Values::batch(16), &mut Rng::new(7))?;
//! let per_row = joint.log_likelihood(&draw)?;
//! assert!(per_row.size() == [16] && per_row.requires_grad());
//! # Ok::<(), nn::Error>(())
//! ```

mod expr;
mod normal;

use prob::named::{Backend, Conditional};
use tch::Tensor;

pub use expr::Expr;
pub use normal::Normal;

use crate::{Error, Result, Rng};

/// One named factor over tensors, or a product of several.
pub type Distribution = prob::named::Named<Tensors>;

/// Tensors by name. The first dimension of each runs over the batch.
pub type Values = prob::named::Values<Tensors>;

/// The [`Backend`] whose values are tensors.
#[derive(Debug, Clone, Copy)]
pub struct Tensors;

/// A factor that may have something to learn.
pub trait Factor: Conditional<Tensors> {
    /// Handles on the parameters of its networks.
    fn parameters(&self) -> Vec<Tensor>;
}

/// The parameters of every factor of `distribution`, for an [`Objective`](crate::Objective).
pub fn parameters(distribution: &Distribution) -> Vec<Tensor> {
    distribution.terms().flat_map(|term| term.factor().parameters()).collect()
}

impl Backend for Tensors {
    type Value = Tensor;
    type Rng = Rng;
    type Error = Error;
    type Factor = dyn Factor;

    fn share(value: &Tensor) -> Tensor {
        value.shallow_clone()
    }

    fn shape(value: &Tensor) -> Vec<usize> {
        value.size().into_iter().map(|size| size as usize).collect()
    }

    fn add(left: Tensor, right: Tensor) -> Result<Tensor> {
        Ok(left.f_add(&right)?)
    }
}
