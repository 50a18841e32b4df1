//! Taking a linear model the rest of the way to its optimum.
//!
//! People read its coefficients, and Adam stops far short where columns are nearly collinear or
//! have outliers. This is L-BFGS (Nocedal, 1980) in f64, on whitened inputs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use faer::{Mat, MatRef, Scale, Side};
use ndarray::Array2;

use crate::{Error, Loss, Result};

const MOST_STEPS: usize = 1000;
/// How many earlier steps stand in for the curvature.
const MEMORY: usize = 20;

/// The training rows of a linear model.
#[derive(Debug)]
pub(super) struct Regression {
    pub inputs: Array2<f32>,
    /// Each row's standardised number, or the index of its class.
    pub targets: Vec<f32>,
    /// Each row's weight in the loss.
    pub weights: Vec<f32>,
}

/// Where the search got to.
pub(super) struct Optimum {
    /// `[inputs, outputs]`, with a last row for the bias if there is one.
    pub weights: Array2<f64>,
    pub loss: f64,
    pub is_reached: bool,
    /// In how many directions the inputs and the bias do not vary.
    pub idle: usize,
    /// Each row's leverage: how far its fitted value follows its own target.
    pub leverages: Vec<f64>,
}

impl Regression {
    /// The weights with the least loss, searched for from `start`, which is laid out as they are. Of
    /// several such weights, it takes the smallest. It gives `None` soon after `stop` is set.
    pub fn settle(
        &self,
        start: &Array2<f64>,
        loss: Loss,
        stop: Option<&AtomicBool>,
    ) -> Result<Option<Optimum>> {
        let is_stopped = || stop.is_some_and(|stop| stop.load(Ordering::Relaxed));
        let (rows, (width, outputs)) = (self.inputs.nrows(), start.dim());
        let input = |row, at| self.inputs.get((row, at)).map_or(1.0, |&x| x.into());
        let inputs = Mat::from_fn(rows, width, input);
        // A large eigendecomposition takes minutes and cannot be interrupted, so a stop leaves it
        // to finish on its own thread.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(Whitened::of(inputs)));
        let Whitened { inputs, basis } = loop {
            match receiver.recv_timeout(Duration::from_millis(20)) {
                Ok(Some(whitened)) => break whitened,
                Err(RecvTimeoutError::Timeout) if is_stopped() => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
                _ => return Err(Error::Data("the inputs' covariance has no eigenvectors".into())),
            }
        };

        let start = Mat::from_fn(width, outputs, |at, output| start[[at, output]]);
        let start = basis.transpose() * (inputs.transpose() * (&inputs * start)) / rows as f64;
        let objective = |point: MatRef<f64>| {
            let mut slopes = &inputs * (&basis * point);
            let value = self.loss(loss, &mut slopes);
            (!is_stopped()).then(|| (value, basis.transpose() * (inputs.transpose() * slopes)))
        };
        Ok(minimise(start, objective).map(|(point, loss, is_reached)| {
            let weights = &basis * point;
            let weights = Array2::from_shape_fn((width, outputs), |at| weights[at]);
            let mut leverages = Vec::with_capacity(rows);
            for top in (0..rows).step_by(4096) {
                let whitened = inputs.subrows(top, 4096.min(rows - top)) * &basis;
                leverages
                    .extend(whitened.row_iter().map(|row| row.squared_norm_l2() / rows as f64));
            }
            Optimum { weights, loss, is_reached, idle: width - basis.ncols(), leverages }
        }))
    }

    /// Turns the fitted `outputs` for a number into those that leaving each row out would give, as
    /// its leverage implies, and names the rows. One that alone decides a weight is left out.
    pub fn leave_one_out(
        &self,
        mut outputs: Array2<f32>,
        leverages: &[f64],
        loss: Loss,
    ) -> (Array2<f32>, Vec<usize>) {
        let rows = Vec::from_iter((0..leverages.len()).filter(|&row| leverages[row] < 0.999));
        for &row in
            rows.iter().filter(|_| matches!(loss, Loss::SquaredError | Loss::GaussianLikelihood))
        {
            let (target, output) = (self.targets[row], &mut outputs[[row, 0]]);
            *output = target - (target - *output) / (1.0 - leverages[row]) as f32;
        }
        (outputs.select(ndarray::Axis(0), &rows), rows)
    }

    /// The mean loss of the `outputs`, each of which it replaces by the derivative by that output.
    /// The kernels' losses are in f32, which would blur the optimum.
    fn loss(&self, loss: Loss, outputs: &mut Mat<f64>) -> f64 {
        let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
        let sigmoid = |x: f64| (1.0 + (-x).exp()).recip();
        let total: f64 = self.weights.iter().map(|&weight| f64::from(weight)).sum();
        let mut sum = 0.0;
        for ((mut row, &target), &weight) in
            outputs.row_iter_mut().zip(&self.targets).zip(&self.weights)
        {
            let (x, y, share) = (row[0], f64::from(target), f64::from(weight) / total);
            let value;
            match loss {
                Loss::SquaredError => (value, row[0]) = ((x - y).powi(2), 2.0 * (x - y)),
                Loss::BinaryCrossEntropy => (value, row[0]) = (softplus(x) - x * y, sigmoid(x) - y),
                Loss::GaussianLikelihood => {
                    let std_dev = softplus(row[1]) + Loss::MIN_STD_DEV;
                    let z = (x - y) / std_dev;
                    (row[0], row[1]) = (z / std_dev, (1.0 - z * z) / std_dev * sigmoid(row[1]));
                    value = -credence_kernels::loss::normal_ln_density(z, std_dev.ln());
                }
                Loss::CrossEntropy => {
                    let logits = || row.as_ref().iter().copied();
                    let top = logits().fold(x, f64::max);
                    let ln_total = top + logits().map(|x| (x - top).exp()).sum::<f64>().ln();
                    value = ln_total - row[target as usize];
                    row.as_mut().iter_mut().for_each(|x| *x = (*x - ln_total).exp());
                    row[target as usize] -= 1.0;
                }
            }
            row *= Scale(share);
            sum += share * value;
        }
        sum
    }
}

/// Inputs `[rows, width]`, with a basis `[width, rank]` that makes them uncorrelated and of size 1.
struct Whitened {
    inputs: Mat<f64>,
    basis: Mat<f64>,
}

impl Whitened {
    /// The two Gram matrices have the same eigenvalues, so the smaller one is decomposed.
    fn of(inputs: Mat<f64>) -> Option<Self> {
        let (is_wide, rows) = (inputs.ncols() > inputs.nrows(), inputs.nrows() as f64);
        let tall = if is_wide { inputs.transpose() } else { inputs.as_ref() };
        let eigen = (tall.transpose() * tall).self_adjoint_eigen(Side::Lower).ok()?;
        let values = eigen.S().column_vector();
        // They rise. Directions in which the inputs do not vary beyond f32's rounding get no weight.
        let idle =
            values.iter().filter(|&&value| value <= 1e-13 * values[tall.ncols() - 1]).count();
        let scaled = Mat::from_fn(tall.ncols(), tall.ncols() - idle, |at, axis| {
            let value = values[idle + axis];
            eigen.U()[(at, idle + axis)] * rows.sqrt() / if is_wide { value } else { value.sqrt() }
        });
        let basis = if is_wide { tall * scaled } else { scaled };
        Some(Self { inputs, basis })
    }
}

/// The last point, its value, and whether it is a minimum. `objective` gives a value with its
/// gradient, or `None` to end the search.
fn minimise(
    mut point: Mat<f64>,
    objective: impl Fn(MatRef<f64>) -> Option<(f64, Mat<f64>)>,
) -> Option<(Mat<f64>, f64, bool)> {
    let (mut value, mut gradient) = objective(point.as_ref())?;
    let mut past = VecDeque::new();
    for _ in 0..MOST_STEPS {
        let mut step = -newton_step(&gradient, &past);
        // It backtracks until the Armijo condition holds.
        let (next_value, next_gradient) = loop {
            let promised = -dot(&step, &gradient);
            if promised.is_nan() || promised < 1e-15 {
                return Some((point, value, true));
            }
            let next = objective((&point + &step).as_ref())?;
            if next.0 <= value - 1e-4 * promised {
                break next;
            }
            step *= Scale(0.5);
        };
        point += &step;
        let change = &next_gradient - &gradient;
        past.extend((dot(&step, &change) > 0.0).then_some((step, change)));
        past.drain(..past.len().saturating_sub(MEMORY));
        (value, gradient) = (next_value, next_gradient);
    }
    Some((point, value, false))
}

/// The two-loop recursion: `gradient` times the inverse Hessian that the `past` steps and their
/// changes of gradient imply.
fn newton_step(gradient: &Mat<f64>, past: &VecDeque<(Mat<f64>, Mat<f64>)>) -> Mat<f64> {
    let (mut result, mut shares) = (gradient.clone(), Vec::new());
    for (step, change) in past.iter().rev() {
        shares.push(dot(step, &result) / dot(step, change));
        result -= change * shares[shares.len() - 1];
    }
    result *=
        Scale(past.back().map_or(1.0, |(step, change)| dot(step, change) / dot(change, change)));
    for ((step, change), share) in past.iter().zip(shares.into_iter().rev()) {
        result += step * (share - dot(change, &result) / dot(step, change));
    }
    result
}

fn dot(a: &Mat<f64>, b: &Mat<f64>) -> f64 {
    a.col_iter().zip(b.col_iter()).map(|(a, b)| a.transpose() * b).sum()
}
