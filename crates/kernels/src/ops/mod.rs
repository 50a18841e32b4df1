//! The operations that neural processes are written in, and the [`Tape`] that runs and
//! differentiates them on the CPU with no padding.

mod lattice;
mod linear;
mod tape;

pub use lattice::{Lattice, Ticks};
pub use linear::Linear;
pub use tape::{EMBEDDING, Gradient, Rows, Span, Tape, Vector};

use crate::{LANES, Matrix};

/// How many columns an attention head has.
pub const HEAD: usize = LANES;
/// How many taps a convolution has along an axis.
pub const TAPS: usize = 5;
/// For each blur of [`Ops::spread`], what a weight is multiplied by from one cell to the next.
pub const FADES: [f32; 4] = [0.0, 0.35, 0.7, 0.9];
/// The weight of a zero that goes into each of its means, so that they fade far from any point.
pub const PRIOR: f32 = 0.01;
/// What keeps [`Ops::normalise`] from dividing by zero.
pub const EPSILON: f32 = 1e-6;

/// Operations on the rows of several tasks, each of which has its own number of them.
///
/// The rows that a network starts from are points: x, then y, then 1 for each y that is there.
pub trait Ops {
    /// The rows of all the tasks.
    type Rows: Clone;

    /// `rows` times the layer's weights, plus its biases, through a ReLU if it has one.
    fn linear(&mut self, rows: &Self::Rows, layer: Linear) -> Self::Rows;

    /// The elementwise sum.
    fn add(&mut self, left: &Self::Rows, right: &Self::Rows) -> Self::Rows;

    /// The elementwise product.
    fn multiply(&mut self, left: &Self::Rows, right: &Self::Rows) -> Self::Rows;

    /// Each row plus its task's one row of `shared`, through a ReLU if asked.
    fn add_shared(&mut self, rows: &Self::Rows, shared: &Self::Rows, relu: bool) -> Self::Rows;

    /// Takes each output's mean over a task's `points` off their y. It gives those points, and two
    /// rows for each task: the means and as many zeros, and the means times `shrink` and then 1
    /// for each that there was a value for.
    fn centre(&mut self, points: &Self::Rows, sizes: [usize; 2], shrink: f32) -> [Self::Rows; 3];

    /// One row for each task: the mean of its rows, or zeros if it has none.
    fn mean(&mut self, rows: &Self::Rows) -> Self::Rows;

    /// RMSNorm, with no gain.
    fn normalise(&mut self, rows: &Self::Rows) -> Self::Rows;

    /// In pairs of columns, the cosine and sine of the `points`' x times `frequencies`, which are
    /// in whole turns and the same for both columns.
    fn turns(&mut self, points: &Self::Rows, frequencies: &Matrix) -> Self::Rows;

    /// Applies rotary position embeddings (RoPE) with these `turns`, or undoes them if `back`.
    fn rotate(&mut self, rows: &Self::Rows, turns: &Self::Rows, back: bool) -> Self::Rows;

    /// Multi-head attention within each task. One more key, with a score and a value of zero, lets
    /// a query tell how much it has found, and makes an empty context no special case.
    fn attend(&mut self, queries: &Self::Rows, keys_and_values: &[Self::Rows; 2]) -> Self::Rows;

    /// A row for each cell. A point's y and its marks are shared among the cells around it, and
    /// blurred by each of [`FADES`]. For each, the row has every output's weighted mean, and then
    /// every output's weight over 1 plus that weight. So no context is too large for it.
    fn spread(&mut self, points: &Self::Rows, outputs: usize, lattice: &Lattice) -> Self::Rows;

    /// The cells' rows, interpolated linearly at the `points`.
    fn read(&mut self, cells: &Self::Rows, points: &Self::Rows, lattice: &Lattice) -> Self::Rows;

    /// A depthwise convolution, with taps `step` cells apart and zeros past the edges.
    fn convolve(
        &mut self,
        cells: &Self::Rows,
        layer: Linear,
        lattice: &Lattice,
        step: usize,
    ) -> Self::Rows;
}
