//! An MLP on the CPU without libtorch's operators, whose cost for each call and whose passes over
//! memory are most of a small network's time. It works on the memory of libtorch's tensors.

mod buffer;
mod dense;
mod formulas;
mod product;
mod sparse;
mod sparse_product;
mod transpose;

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

pub(crate) use buffer::Buffer;
pub use dense::{Product, Start};
pub(crate) use formulas::{Target, std_dev};
pub use formulas::{exp, sigmoid, softplus};
pub(crate) use product::{Left, multiply};
pub(crate) use sparse::Sparse;
pub use transpose::transpose;

use crate::Activation;
use crate::convert::memory;
use crate::mlp::{Mlp, padded};

/// Calls `$kernel::<S, WIDTH, ..>(.., start)` for strips of at most `$widest` of `$count` vectors.
macro_rules! for_strips {
    ($count:expr, $widest:expr, $kernel:ident $(<$more:ident>)? ($($argument:expr),*)) => {
        for start in (0..$count).step_by($widest) {
            match ($count - start).min($widest) {
                1 => $kernel::<S, 1 $(, $more)?>($($argument,)* start),
                2 => $kernel::<S, 2 $(, $more)?>($($argument,)* start),
                3 => $kernel::<S, 3 $(, $more)?>($($argument,)* start),
                _ => $kernel::<S, 4 $(, $more)?>($($argument,)* start),
            }
        }
    };
}
use for_strips;

/// Runs `body`, which should be marked `#[inline(always)]`, compiled for the widest vectors that
/// the CPU has.
// A closure that could run twice would be called through a wrapper, which is not inlined and so
// keeps the narrowest vectors. The bound makes it one that cannot.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(body)
}

/// A linear layer, and the activation after it.
#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    /// A padded row for each input.
    pub weights: ArrayView2<'a, f32>,
    /// Padded, or empty if there are none.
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
            |column, mut sums, [values, slopes]| {
                if let Some(biases) = self.biases.get(column..).and_then(<[_]>::first_chunk::<16>) {
                    sums = std::array::from_fn(|lane| sums[lane] + biases[lane]);
                }
                match self.activation {
                    Some(activation) => activation.with_slopes(&sums, values, slopes),
                    None => *values = sums,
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
    let biases = Vec::from_iter(mlp.layers().iter().map(|layer| {
        // SAFETY: nothing trains the biases in this call.
        let mut all =
            layer.bias.as_ref().map_or(Vec::new(), |bias| unsafe { memory(bias) }.to_vec());
        all.resize(padded(all.len()), 0.0);
        all
    }));
    let layer = |index: usize| {
        let layer = &mlp.layers()[index];
        let shape = (sizes[index], padded(sizes[index + 1]));
        // SAFETY: a plain MLP's weights have padded rows, and nothing trains them in this call.
        let weights = unsafe { ArrayView2::from_shape_ptr(shape, layer.weight.data_ptr().cast()) };
        let activation = mlp.architecture().activation_after(index);
        Layer { weights, biases: &biases[index], activation }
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
