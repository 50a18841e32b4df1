//! An MLP's forward pass on the CPU.

use credence_kernels::{LANES, Left, Matrix, Sparse, layer_norm, multiply, padded, vectorised};
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::Architecture;
use crate::architecture::DenseLayer;

/// What a layer makes of a batch.
pub(crate) struct Outputs {
    pub values: Matrix,
    /// The activation's derivatives, which the backward pass turns into the loss's.
    pub slopes: Matrix,
    /// With layer norm, the normalised rows and the scale of each.
    pub normalised: Option<(Matrix, Vec<f32>)>,
    pub width: usize,
}

impl Outputs {
    pub fn new(rows: usize, layer: &DenseLayer) -> Self {
        let room = || Matrix::staggered(rows, layer.outputs);
        let normalised = (!layer.gains.is_empty()).then(|| (room(), vec![0.0; rows]));
        Self { values: room(), slopes: room(), normalised, width: layer.outputs }
    }

    /// The values of the first `rows` rows, without padding.
    pub fn view(&self, rows: usize) -> ArrayView2<'_, f32> {
        self.values.view(0..rows, 0..self.width)
    }

    /// Fills the first `rows` rows with what `layer` makes of `inputs`.
    pub fn fill(&mut self, layer: &DenseLayer, weights: &[f32], inputs: Left, rows: usize) {
        let Self { values, slopes, normalised, width } = self;
        let (biases, has_norm) = (&weights[layer.biases.clone()], normalised.is_some());
        let activation = layer.activation.filter(|_| !has_norm);
        let sums = normalised.as_mut().map_or(&mut *values, |(sums, _)| sums);
        multiply(
            inputs,
            rows_of(&weights[layer.weights.clone()], *width),
            [sums, &mut *slopes].map(|all| Some(all.view_mut(rows, padded(*width)))),
            #[inline(always)]
            |column, mut sums, [values, slopes]| {
                if let Some(biases) = biases.get(column..).and_then(<[_]>::first_chunk::<LANES>) {
                    sums = std::array::from_fn(|lane| sums[lane] + biases[lane]);
                }
                match activation {
                    Some(activation) => activation.with_slopes(&sums, values, slopes),
                    None => *values = sums,
                }
            },
        );
        let (Some((sums, scales)), Some(activation)) = (normalised, layer.activation) else {
            return;
        };
        let (gains, shifts) = (&weights[layer.gains.clone()], &weights[layer.shifts.clone()]);
        let mut shifted = vec![0.0; *width];
        vectorised(
            #[inline(always)]
            || {
                for (row, scale) in scales[..rows].iter_mut().enumerate() {
                    let sums = &mut sums.row_mut(row)[..*width];
                    *scale = layer_norm::normalise(sums);
                    for (((y, x), gain), shift) in
                        shifted.iter_mut().zip(sums).zip(gains).zip(shifts)
                    {
                        *y = *x * gain + shift;
                    }
                    activation.with_slopes(&shifted, values.row_mut(row), slopes.row_mut(row));
                }
            },
        );
    }
}

/// The outputs of an MLP with these `weights` for rows of its inputs.
pub(crate) fn predict(
    architecture: &Architecture,
    weights: &[f32],
    inputs: ArrayView2<f32>,
) -> Array2<f32> {
    const CHUNK: usize = 240;
    let layers = architecture.layers();
    let through = |inputs: ArrayView2<f32>, layer: &DenseLayer| {
        let (rows, mut outputs) = (inputs.nrows(), Outputs::new(inputs.nrows(), layer));
        // The sparse kernel is also the one that wastes nothing on a row or two.
        match rows < 4 || Sparse::suits(inputs) {
            true => outputs.fill(layer, weights, Left::Sparse(&Sparse::new(inputs)), rows),
            false => outputs.fill(layer, weights, Left::Dense(inputs), rows),
        }
        outputs
    };
    let mut results = Array2::zeros((inputs.nrows(), architecture.sizes[layers.len()]));
    let pieces = inputs.axis_chunks_iter(Axis(0), CHUNK);
    let pieces: Vec<_> = pieces.zip(results.axis_chunks_iter_mut(Axis(0), CHUNK)).collect();
    pieces.into_par_iter().for_each(|(inputs, mut results)| {
        let (rows, mut outputs) = (inputs.nrows(), through(inputs, &layers[0]));
        for layer in &layers[1..] {
            outputs = through(outputs.view(rows), layer);
        }
        results.assign(&outputs.view(rows));
    });
    results
}

/// `floats` as padded rows of this `width`.
pub(crate) fn rows_of(floats: &[f32], width: usize) -> ArrayView2<'_, f32> {
    let shape = (floats.len() / padded(width), padded(width));
    ArrayView2::from_shape(shape, floats).expect("the floats fill the rows")
}
