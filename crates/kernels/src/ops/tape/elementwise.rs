//! Sums, products, means and norms, forward and back.

use std::sync::Arc;

use super::linear::unrectify;
use super::{Rows, Tape, add_to};
use crate::ops::EPSILON;
use crate::{LANES, Line, Matrix};

pub(super) fn add(tape: &mut Tape, left: &Rows, right: &Rows) -> Rows {
    let sources = [left.source, right.source];
    let sum = combine(&left.matrix, &right.matrix, |left, right| left + right);
    tape.record(sum, left, move |slopes, gradient| {
        gradient.give(sources[0], slopes.clone());
        gradient.give(sources[1], slopes);
    })
}

pub(super) fn multiply(tape: &mut Tape, left: &Rows, right: &Rows) -> Rows {
    let times = |left: f32, right: f32| left * right;
    let (first, second) = (left.clone(), right.clone());
    tape.record(combine(&left.matrix, &right.matrix, times), left, move |slopes, gradient| {
        gradient.give(first.source, combine(&slopes, &second.matrix, times));
        gradient.give(second.source, combine(&slopes, &first.matrix, times));
    })
}

pub(super) fn add_shared(tape: &mut Tape, rows: &Rows, shared: &Rows, relu: bool) -> Rows {
    let mut result = Matrix::stale(rows.matrix.rows(), rows.matrix.columns());
    vectorised!(for (task, range) in rows.tasks.iter().enumerate() {
        for row in range.clone() {
            let terms = rows.matrix.row(row).iter().zip(shared.matrix.row(task));
            for (sum, (own, shared)) in result.row_mut(row).iter_mut().zip(terms) {
                // Unlike `max`, this keeps a NaN.
                *sum = if relu && own + shared < 0.0 { 0.0 } else { own + shared };
            }
        }
    });
    let result = Arc::new(result);
    let (outputs, tasks, sources) =
        (result.clone(), rows.tasks.clone(), [rows.source, shared.source]);
    tape.record(result, rows, move |mut slopes, gradient| {
        if relu {
            unrectify(&mut slopes, &outputs);
        }
        let mut sums = Matrix::zeros(tasks.len(), slopes.columns());
        vectorised!(for (task, range) in tasks.iter().enumerate() {
            range.clone().for_each(|row| add_to(sums.row_mut(task), slopes.row(row), 1.0));
        });
        gradient.give(sources[0], slopes);
        gradient.give(sources[1], sums);
    })
}

pub(super) fn centre(tape: &Tape, points: &Rows, sizes: [usize; 2], shrink: f32) -> [Rows; 3] {
    let ([inputs, outputs], mut centred) = (sizes, Matrix::clone(&points.matrix));
    let [mut levels, mut shrunk] = [(); 2].map(|()| Matrix::zeros(points.tasks.len(), 2 * outputs));
    for (task, rows) in points.tasks.iter().enumerate() {
        for output in 0..outputs {
            let (y, mark) = (inputs + output, inputs + outputs + output);
            let sum = |at| rows.clone().map(|row| f64::from(centred.row(row)[at])).sum::<f64>();
            let (level, count) = ((sum(y) / sum(mark).max(1.0)) as f32, sum(mark) as f32);
            rows.clone().for_each(|row| centred.row_mut(row)[y] -= level * centred.row(row)[mark]);
            levels.row_mut(task)[output] = level;
            shrunk.row_mut(task)[output] = level * shrink;
            shrunk.row_mut(task)[outputs + output] = count.min(1.0);
        }
    }
    let one_each = |matrix| tape.input(Arc::new(matrix), points.tasks.iter().map(|_| 1));
    [Rows { matrix: Arc::new(centred), ..points.clone() }, one_each(levels), one_each(shrunk)]
}

pub(super) fn mean(tape: &mut Tape, rows: &Rows) -> Rows {
    let (count, columns) = (rows.matrix.rows(), rows.matrix.columns());
    let mut means = Matrix::stale(rows.tasks.len(), columns);
    vectorised!(for (task, range) in rows.tasks.iter().enumerate() {
        // In f64, so that neither the order nor the number of the rows shows in the rounding.
        let mut sums = vec![0.0; columns];
        for row in range.clone() {
            sums.iter_mut().zip(rows.matrix.row(row)).for_each(|(sum, &x)| *sum += f64::from(x));
        }
        for (mean, sum) in means.row_mut(task).iter_mut().zip(sums) {
            *mean = (sum / range.len().max(1) as f64) as f32;
        }
    });
    let one_each = tape.input(Arc::new(means), rows.tasks.iter().map(|_| 1));
    let (tasks, source) = (rows.tasks.clone(), rows.source);
    tape.record(one_each.matrix.clone(), &one_each, move |slopes, gradient| {
        let mut shares = Matrix::zeros(count, columns);
        vectorised!(for (task, range) in tasks.iter().enumerate() {
            let share = (range.len() as f32).recip();
            range.clone().for_each(|row| add_to(shares.row_mut(row), slopes.row(task), share));
        });
        gradient.give(source, shares);
    })
}

pub(super) fn normalise(tape: &mut Tape, rows: &Rows) -> Rows {
    let mut result = Matrix::stale(rows.matrix.rows(), rows.matrix.columns());
    let mut factors = vec![0.0; result.rows()];
    vectorised!({
        for (factor, row) in factors.iter_mut().zip(rows.matrix.each()) {
            *factor = (mean_product(row, row) + EPSILON).sqrt().recip();
        }
        for ((result, row), factor) in result.each_mut().zip(rows.matrix.each()).zip(&factors) {
            for (result, line) in result.iter_mut().zip(row) {
                *result = std::array::from_fn(|lane| line[lane] * factor);
            }
        }
    });
    let result = Arc::new(result);
    let (outputs, source) = (result.clone(), rows.source);
    tape.record(result, rows, move |mut slopes, gradient| {
        vectorised!(for ((slopes, row), factor) in
            slopes.each_mut().zip(outputs.each()).zip(factors)
        {
            let along = mean_product(slopes, row);
            for (slopes, line) in slopes.iter_mut().zip(row) {
                *slopes = std::array::from_fn(|lane| (slopes[lane] - along * line[lane]) * factor);
            }
        });
        gradient.give(source, slopes);
    })
}

fn combine(left: &Matrix, right: &Matrix, apply: impl Fn(f32, f32) -> f32) -> Matrix {
    let mut result = Matrix::stale(left.rows(), left.columns());
    let pairs = left.floats().iter().zip(right.floats());
    vectorised!(for (result, (&left, &right)) in result.floats_mut().iter_mut().zip(pairs) {
        *result = apply(left, right);
    });
    result
}

#[inline(always)]
fn mean_product(left: &[Line], right: &[Line]) -> f32 {
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    let halves: [f32; 8] = std::array::from_fn(|lane| sums[lane] + sums[lane + 8]);
    let [a, b, c, d]: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    ((a + c) + (b + d)) / (left.len() * LANES) as f32
}
