//! An MLP on the CPU without libtorch's operators, whose cost for each call and whose passes over
//! memory are most of a small network's time. It works on the memory of libtorch's tensors.

mod buffer;
mod dense;
mod formulas;
mod product;
mod sparse;
mod sparse_product;

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

pub(crate) use buffer::Buffer;
pub use dense::{Product, Start};
pub(crate) use formulas::{Target, std_dev};
pub use formulas::{exp, sigmoid, softplus};
pub(crate) use product::{Left, multiply};
pub(crate) use sparse::Sparse;

use crate::Activation;
use crate::convert::memory;
use crate::mlp::{Mlp, padded};

/// Calls `$kernel::<S, WIDTH>(.., start)` for strips of at most `$widest` of `$count` vectors.
macro_rules! for_strips {
    ($count:expr, $widest:expr, $kernel:ident($($argument:expr),*)) => {
        for start in (0..$count).step_by($widest) {
            match ($count - start).min($widest) {
                1 => $kernel::<S, 1>($($argument,)* start),
                2 => $kernel::<S, 2>($($argument,)* start),
                3 => $kernel::<S, 3>($($argument,)* start),
                _ => $kernel::<S, 4>($($argument,)* start),
            }
        }
    };
}
use for_strips;

/// A linear layer, and the activation after it.
#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    /// A padded row for each input.
    pub weights: ArrayView2<'a, f32>,
    /// Empty if there are none.
    pub biases: &'a [f32],
    pub activation: Option<Activation>,
}

/// What a layer makes of a batch.
pub(crate) struct Outputs {
    pub values: Buffer,
    /// The activation's derivatives, which the backward pass turns into the loss's.
    pub slopes: Buffer,
    pub width: usize,
}

impl Outputs {
    pub fn new(rows: usize, width: usize) -> Self {
        Self { values: Buffer::new(rows, width), slopes: Buffer::new(rows, width), width }
    }

    /// The values of the first `rows` rows, without padding.
    pub fn view(&self, rows: usize) -> ArrayView2<'_, f32> {
        self.values.view(rows).slice_move(s![.., ..self.width])
    }
}

impl Layer<'_> {
    /// Fills the first `rows` rows of `outputs`.
    pub fn forward(self, inputs: Left, rows: usize, outputs: &mut Outputs) {
        let targets =
            [&mut outputs.values, &mut outputs.slopes].map(|all| Some(all.view_mut(rows)));
        multiply(
            inputs,
            self.weights,
            targets,
            #[inline(always)]
            |column, sums, [values, slopes]| {
                let biases = self.biases.get(column..).unwrap_or_default();
                sums.iter_mut().zip(biases).for_each(|(sum, bias)| *sum += bias);
                match self.activation {
                    Some(activation) => activation.with_slopes(sums, values, slopes),
                    None => values.copy_from_slice(sums),
                }
            },
        );
    }
}

/// The outputs of `mlp` for rows of its inputs, if it is plain, is on the CPU, and they fit it.
pub(crate) fn predict(mlp: &Mlp, inputs: ArrayView2<f32>) -> Option<Array2<f32>> {
    const CHUNK: usize = 240;
    if mlp.device().is_cuda() || !mlp.is_plain() || inputs.ncols() != mlp.inputs() {
        return None;
    }
    let sizes = &mlp.architecture().sizes;
    let layer = |index: usize| {
        let layer = &mlp.layers()[index];
        let shape = (sizes[index], padded(sizes[index + 1]));
        // SAFETY: a plain MLP's weights have padded rows, and nothing trains them in this call.
        let (weights, biases) = unsafe {
            let weights = ArrayView2::from_shape_ptr(shape, layer.weight.data_ptr().cast());
            (weights, layer.bias.as_ref().map(|bias| &*memory(bias)).unwrap_or_default())
        };
        Layer { weights, biases, activation: mlp.architecture().activation_after(index) }
    };
    let layers: Vec<Layer> = (0..mlp.layers().len()).map(layer).collect();

    let through = |inputs: ArrayView2<f32>, layer: &Layer, width: usize| {
        let (rows, mut outputs) = (inputs.nrows(), Outputs::new(inputs.nrows(), width));
        // The sparse kernel is also the one that wastes nothing on a row or two.
        match rows < 4 || Sparse::suits(inputs) {
            true => layer.forward(Left::Sparse(&Sparse::new(inputs)), rows, &mut outputs),
            false => layer.forward(Left::Dense(inputs), rows, &mut outputs),
        }
        outputs
    };
    let mut results = Array2::zeros((inputs.nrows(), mlp.outputs()));
    let pieces = inputs.axis_chunks_iter(Axis(0), CHUNK);
    let pieces: Vec<_> = pieces.zip(results.axis_chunks_iter_mut(Axis(0), CHUNK)).collect();
    pieces.into_par_iter().for_each(|(inputs, mut results)| {
        let rows = inputs.nrows();
        let mut outputs = through(inputs, &layers[0], sizes[1]);
        for (layer, &width) in layers.iter().zip(&sizes[1..]).skip(1) {
            outputs = through(outputs.view(rows), layer, width);
        }
        results.assign(&outputs.view(rows));
    });
    Some(results)
}
