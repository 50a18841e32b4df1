//! A linear layer, forward and back.

use std::sync::Arc;

use ndarray::ArrayView2;

use super::{Gradient, Rows, Tape};
use crate::ops::Linear;
use crate::{Matrix, Product, Start};

/// How many rows go into the weights' gradient at a time, so that they stay in the cache.
const BAND: usize = 128;

pub(super) fn linear(tape: &mut Tape, rows: &Rows, layer: Linear) -> Rows {
    let (count, columns, weights) = (rows.matrix.rows(), layer.stride(), tape.weights);
    let mut result = Matrix::stale(count, columns);
    if count > 0 {
        let left = rows.matrix.view(0..count, 0..layer.reads);
        let start = Start::Row(&weights[layer.biases()]);
        Product { relu: layer.relu, ..product(left, &weights[layer.weights()], columns, start) }
            .write(result.floats_mut(), columns);
    }
    let (inputs, result) = (rows.clone(), Arc::new(result));
    let outputs = layer.relu.then(|| result.clone());
    tape.record(result, rows, move |mut slopes, gradient| {
        if let Some(outputs) = outputs {
            unrectify(&mut slopes, &outputs);
        }
        gradient.add_to_biases(layer, &slopes);
        for top in (0..count).step_by(BAND) {
            let left = inputs.matrix.view(top..count.min(top + BAND), 0..layer.reads);
            product(left.reversed_axes(), slopes.onward(top, 0), columns, Start::Output)
                .write(&mut gradient.weights[layer.weights()], columns);
        }
        if let Some(source) = inputs.source.filter(|_| count > 0) {
            hand_on(gradient, source, &slopes, layer, weights);
        }
    })
}

/// Takes `slopes` back through the ReLU that gave `outputs`.
pub(super) fn unrectify(slopes: &mut Matrix, outputs: &Matrix) {
    vectorised!(for (slope, &output) in slopes.floats_mut().iter_mut().zip(outputs.floats()) {
        *slope = if output > 0.0 { *slope } else { 0.0 };
    });
}

/// A product whose right side has contiguous rows.
pub(super) fn product<'a>(
    left: ArrayView2<'a, f32>,
    right: &'a [f32],
    columns: usize,
    start: Start<'a>,
) -> Product<'a> {
    Product { left, right, stride: columns, columns, start, relu: false }
}

fn hand_on(
    gradient: &mut Gradient,
    source: usize,
    slopes: &Matrix,
    layer: Linear,
    weights: &[f32],
) {
    let Gradient { transposes, arrived, .. } = gradient;
    transposes.resize_with(transposes.len().max(layer.index + 1), || None);
    let right = transposes[layer.index]
        .get_or_insert_with(|| Matrix::transposed(&weights[layer.weights()], layer.stride()));
    let start = if arrived[source].is_some() { Start::Output } else { Start::Zero };
    let sum = arrived[source].get_or_insert_with(|| Matrix::stale(slopes.rows(), layer.inputs));
    product(
        slopes.view(0..slopes.rows(), 0..layer.outputs),
        right.floats(),
        right.columns(),
        start,
    )
    .write(sum.floats_mut(), right.columns());
}
