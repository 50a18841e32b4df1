//! `nn` through its public interface. A test that loops over devices runs on each GPU too.

mod ensemble;
mod files;
mod resuming;
mod scoring;
mod stored;
mod tables;
#[cfg(feature = "torch")]
mod torch;
mod training;

use std::fmt::Debug;

use nn::ndarray::Array2;
use nn::{Dataset, Mlp, Rng};
use rand::RngExt;

/// Normal inputs, and for each row the place of the largest of the first `classes`.
fn inputs_and_classes(rows: i64, inputs: i64, classes: usize) -> (Array2<f32>, Vec<usize>) {
    let (shape, mut rng) = ((rows as usize, inputs as usize), Rng::new(1));
    let x = Array2::<f32>::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal));
    let largest = |row| (0..classes).max_by(|&a, &b| x[[row, a]].total_cmp(&x[[row, b]])).unwrap();
    let y = (0..shape.0).map(largest).collect();
    (x, y)
}

fn classes(rows: i64, inputs: i64, classes: usize) -> Dataset {
    let (x, y) = inputs_and_classes(rows, inputs, classes);
    Dataset::classes(&x, &y).unwrap()
}

/// A copy of all the weights, as one vector.
fn weights(mlp: &Mlp) -> Vec<f32> {
    mlp.named_weights().unwrap().into_iter().flat_map(|(_, array)| array).collect()
}

#[track_caller]
fn check_error<T: Debug>(result: nn::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{expected:?} is not in {message:?}");
}
