//! The operations that the networks are written in, and the two ways to run them.
//!
//! [`Torch`] pads every task to one size, which suits a GPU. On the CPU, [`Tape`] computes no
//! padding and has no cost for each call. A test holds the two to the same values and gradients.

mod lattice;
mod layout;
mod matrix;
mod tape;
mod torch;

pub(crate) use lattice::{Lattice, Ticks};
pub(crate) use layout::{Layer, Layout};
pub(crate) use matrix::{LANES, Matrix};
pub(crate) use tape::{Gradient, Tape};
pub(crate) use torch::Torch;

/// How many columns an attention head has.
pub(crate) const HEAD: usize = LANES;
/// How many taps a convolution has along an axis.
pub(crate) const TAPS: usize = 5;
/// For each blur of [`Ops::spread`], what a weight is multiplied by from one cell to the next.
pub(crate) const FADES: [f32; 4] = [0.0, 0.35, 0.7, 0.9];
/// The weight of a zero that goes into each of its means, so that they fade far from any point.
const PRIOR: f32 = 0.01;
/// What keeps [`Ops::normalise`] from dividing by zero.
const EPSILON: f32 = 1e-6;

/// Operations on the rows of several tasks, each of which has its own number of them.
///
/// The rows that a network starts from are points: x, then y, then 1 for each y that is there.
pub(crate) trait Ops {
    type Rows: Clone;

    /// `rows` times the layer's weights, plus its biases, through a ReLU if it has one.
    fn linear(&mut self, rows: &Self::Rows, layer: Layer) -> Self::Rows;

    fn add(&mut self, left: &Self::Rows, right: &Self::Rows) -> Self::Rows;

    fn multiply(&mut self, left: &Self::Rows, right: &Self::Rows) -> Self::Rows;

    /// Each row plus its task's one row of `shared`, through a ReLU if asked.
    fn add_shared(&mut self, rows: &Self::Rows, shared: &Self::Rows, relu: bool) -> Self::Rows;

    /// Takes each output's mean over a task's `points` off their y. It gives those points, and two
    /// rows for each task: the means and as many zeros, and the means times `shrink` and then 1
    /// for each that there was a value for.
    fn centre(&mut self, points: &Self::Rows, sizes: [usize; 2], shrink: f32) -> [Self::Rows; 3];

    /// One row for each task: the mean of its rows, or zeros if it has none.
    fn mean(&mut self, rows: &Self::Rows) -> Self::Rows;

    /// Each row over the root of its mean square.
    fn normalise(&mut self, rows: &Self::Rows) -> Self::Rows;

    /// In pairs of columns, the cosine and sine of the `points`' x times `frequencies`, which are
    /// in whole turns and the same for both columns.
    fn turns(&mut self, points: &Self::Rows, frequencies: &Matrix) -> Self::Rows;

    /// Turns each pair of columns by its angle, or `back`.
    fn rotate(&mut self, rows: &Self::Rows, turns: &Self::Rows, back: bool) -> Self::Rows;

    /// Attention by heads within each task. One more key, with a score and a value of zero, lets
    /// a query tell how much it has found, and makes an empty context no special case.
    fn attend(&mut self, queries: &Self::Rows, keys_and_values: &[Self::Rows; 2]) -> Self::Rows;

    /// A row for each cell. A point's y and its marks are shared among the cells around it, and
    /// blurred by each of [`FADES`]. For each, the row has every output's weighted mean, and then
    /// every output's weight over 1 plus that weight. So no context is too large for it.
    fn spread(&mut self, points: &Self::Rows, outputs: usize, lattice: &Lattice) -> Self::Rows;

    /// The cells' rows, interpolated linearly at the `points`.
    fn read(&mut self, cells: &Self::Rows, points: &Self::Rows, lattice: &Lattice) -> Self::Rows;

    /// Convolves each column on its own, with taps `step` cells apart and zeros past the edges.
    fn convolve(
        &mut self,
        cells: &Self::Rows,
        layer: Layer,
        lattice: &Lattice,
        step: usize,
    ) -> Self::Rows;
}
