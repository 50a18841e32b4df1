//! The tutorial's distributions in `nn::dist`.

use anyhow::{Context, Result};
use ndarray::ArrayD;
use nn::Mlp;
use nn::dist::{self, Distribution, Expr, Normal};
use nn::tch::Tensor;

use crate::Setting;

pub fn standard_normal(variable: &str, setting: &Setting) -> Result<Distribution> {
    Ok(Normal::standard(variable, [50], setting.device)?)
}

pub fn unit_normal(variable: &str, mean: &str) -> Result<Distribution> {
    Ok(Normal::named(variable, Expr::variable(mean), 1.0)?)
}

/// A Normal whose mean and softplus standard deviation are the two `heads` on one hidden layer.
/// That joins each given variable's own layer, after a ReLU.
pub fn normal(variable: &str, given: Vec<(&str, Mlp)>, heads: [Mlp; 2]) -> Result<Distribution> {
    let parts = given.iter().map(|(name, layer)| Expr::variable(*name).through(layer).relu());
    let hidden = parts.reduce(|left, right| left.join(&right)).context("nothing is given")?;
    Ok(Normal::named(variable, hidden.through(&heads[0]), hidden.through(&heads[1]).softplus())?)
}

pub fn row(values: &[f32]) -> Tensor {
    Tensor::from_slice(values).unsqueeze(0)
}

pub fn numbers(values: &Tensor) -> Result<ArrayD<f64>> {
    Ok(nn::to_array(values)?)
}

/// Whether `scores` have a gradient by every parameter of `distribution`.
pub fn reaches_all(scores: &Tensor, distribution: &Distribution) -> Result<bool> {
    let parameters = dist::parameters(distribution);
    let gradients = Tensor::f_run_backward(&[scores.sum(None)], &parameters, false, false)?;
    Ok(gradients.iter().all(Tensor::defined))
}
