//! What needs libtorch.

mod distributions;
mod families;
mod flows;
mod formulas;
mod fused;
mod gpu;
mod objectives;
mod optimizers;

use nn::Mlp;
use nn::tch::{Device::Cpu, Tensor};

use crate::{check_error, classes};

/// A copy of all the weights, as one vector on the CPU.
fn weights(mlp: &Mlp) -> Tensor {
    Tensor::from_slice(&crate::weights(mlp))
}

fn flatten(tensors: &[Tensor]) -> Tensor {
    let parts: Vec<_> = tensors.iter().map(|part| part.detach().to(Cpu).reshape(-1)).collect();
    Tensor::cat(&parts, 0)
}

fn largest_gap(a: &Tensor, b: &Tensor) -> f64 {
    (a - b).abs().max().double_value(&[])
}
