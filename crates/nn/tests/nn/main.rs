//! `nn` through its public interface. A test that loops over devices runs on each GPU too.

mod distributions;
mod families;
mod files;
mod flows;
mod formulas;
mod fused;
mod gpu;
mod optimizers;
mod resuming;
mod stored;
mod tables;
mod training;

use std::fmt::Debug;

use nn::tch::{Device::Cpu, Tensor};
use nn::{Dataset, Mlp, Rng};

/// Normal inputs, whose class is the place of the largest of the first `classes`.
fn classes(rows: i64, inputs: i64, classes: i64) -> Dataset {
    let x = Rng::new(1).normal(&[rows, inputs], Cpu).unwrap();
    let y = x.narrow(1, 0, classes).argmax(1, false);
    Dataset::new([x, y]).unwrap()
}

/// A copy of all the weights, as one vector on the CPU.
fn weights(mlp: &Mlp) -> Tensor {
    flatten(&mlp.parameters())
}

fn flatten(tensors: &[Tensor]) -> Tensor {
    let parts: Vec<_> = tensors.iter().map(|part| part.detach().to(Cpu).reshape(-1)).collect();
    Tensor::cat(&parts, 0)
}

fn largest_gap(a: &Tensor, b: &Tensor) -> f64 {
    (a - b).abs().max().double_value(&[])
}

#[track_caller]
fn check_error<T: Debug>(result: nn::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{expected:?} is not in {message:?}");
}
