//! The Normal over tensors.

use prob::named::{Backend, Conditional, Inputs};
use tch::{Kind, Tensor};

use super::{Distribution, Expr, Factor, Tensors};
use crate::{Device, Error, Result, Rng, normal_ln_density};

/// Independent Normal elements. Samples are reparameterised, so gradients flow through them.
#[derive(Debug)]
pub struct Normal {
    mean: Expr,
    std_dev: Expr,
}

impl Normal {
    /// `p(variable|...)`, conditioned on the variables that its parameters read, in alphabetical
    /// order. The two have the same shape, unless one is a plain number.
    pub fn named(
        variable: impl Into<String>,
        mean: impl Into<Expr>,
        std_dev: impl Into<Expr>,
    ) -> Result<Distribution> {
        let normal = Self { mean: mean.into(), std_dev: std_dev.into() };
        let mut given = [normal.mean.variables(), normal.std_dev.variables()].concat();
        given.sort();
        given.dedup();
        Ok(Distribution::conditional(variable, given, Box::new(normal))?)
    }

    /// `p(variable)`, with mean 0 and standard deviation 1, and rows of this `shape`.
    pub fn standard(
        variable: impl Into<String>,
        shape: impl AsRef<[i64]>,
        device: Device,
    ) -> Result<Distribution> {
        let zeros = Tensor::f_zeros(shape.as_ref(), (Kind::Float, device.resolve()?))?;
        Self::named(variable, Expr::constant(zeros), 1.0)
    }

    /// The mean and the standard deviation, and a tensor with the shape and device of a value.
    fn evaluate(&self, inputs: &Inputs<Tensors>) -> Result<[Tensor; 3]> {
        let [mean, std_dev] = Expr::evaluate([&self.mean, &self.std_dev], inputs)?;
        let name = "a Normal's standard deviation";
        // Looking at values on a GPU would wait for it. There, one below zero gives a NaN loss.
        if std_dev.device() == tch::Device::Cpu && std_dev.numel() > 0 {
            let least = std_dev.detach().min().double_value(&[]);
            Error::check(least > 0.0 || least.is_nan(), name, least, "above 0")?;
        }
        let like = match (mean.dim(), std_dev.dim()) {
            (0, 0) => mean.expand([inputs.rows() as i64], false),
            (0, _) => std_dev.shallow_clone(),
            (_, 1..) if mean.size() != std_dev.size() => {
                let what = format!("the standard deviation of `{}`", inputs.variable());
                return Err(Error::shape(what, &std_dev, format!("the mean's {:?}", mean.size())));
            }
            _ => mean.shallow_clone(),
        };
        Ok([mean, std_dev, like])
    }
}

impl Conditional<Tensors> for Normal {
    fn family(&self) -> &str {
        "Normal"
    }

    fn details(&self) -> Vec<String> {
        vec![format!("mean = {}", self.mean), format!("std_dev = {}", self.std_dev)]
    }

    fn sample(&self, inputs: &Inputs<Tensors>, rng: &mut Rng) -> Result<Tensor> {
        let [mean, std_dev, like] = self.evaluate(inputs)?;
        Ok(rng.normal(&like.size(), like.device())?.f_mul(&std_dev)?.f_add(&mean)?)
    }

    fn log_likelihood(&self, value: &Tensor, inputs: &Inputs<Tensors>) -> Result<Tensor> {
        let [mean, std_dev, like] = self.evaluate(inputs)?;
        inputs.check_shape(value, &Tensors::shape(&like))?;
        let each = normal_ln_density(&value.f_to(like.device())?, &mean, &std_dev);
        Ok(each.unsqueeze(-1).flatten(1, -1).sum_dim_intlist(1, false, None))
    }
}

impl Factor for Normal {
    fn parameters(&self) -> Vec<Tensor> {
        self.mean.parameters().into_iter().chain(self.std_dev.parameters()).collect()
    }
}
