//! `cnp` through its public interface. A test that loops over devices runs on each GPU too.

mod forecasting;
mod gp;
mod images;
mod invariance;
mod model;
mod scales;
mod series;
mod stored;
mod training;

use std::fmt::Debug;

use cnp::ndarray::Array2;

fn largest_gap(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    (a - b).fold(0.0, |largest, gap| gap.abs().max(largest))
}

#[track_caller]
fn check_error<T: Debug>(result: cnp::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{expected:?} is not in {message:?}");
}
