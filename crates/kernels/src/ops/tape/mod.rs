//! The operations on one CPU thread. Each records its backward pass.

/// Compiles a block for the widest vectors that the CPU turns out to have.
macro_rules! vectorised {
    ($body:expr) => {
        crate::vectorised(
            #[inline(always)]
            || $body,
        )
    };
}

mod attention;
mod elementwise;
mod embedding;
mod grid;
mod linear;
mod rotation;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

pub use embedding::{EMBEDDING, Span, Vector};

use super::{Lattice, Linear, Ops};
use crate::Matrix;

/// Runs the operations with these weights.
pub struct Tape<'w> {
    weights: &'w [f32],
    /// One for each operation so far, if a gradient is wanted.
    notes: Option<Vec<Note<'w>>>,
}

/// Takes the gradient by an operation's result, and hands on those by its operands.
type Note<'w> = Box<dyn FnOnce(Matrix, &mut Gradient) + 'w>;

/// The rows of some tasks, one task after another.
#[derive(Clone)]
pub struct Rows {
    /// The values.
    pub matrix: Arc<Matrix>,
    /// Each task's rows.
    tasks: Rc<[Range<usize>]>,
    /// The note that a gradient goes to, unless the rows do not depend on the weights.
    source: Option<usize>,
}

/// The gradient by the weights, summed over any number of tapes that share them.
pub struct Gradient<'g> {
    weights: &'g mut [f32],
    /// The layers' weights transposed, by the layers' indices.
    transposes: Vec<Option<Matrix>>,
    /// What has arrived so far for each note.
    arrived: Vec<Option<Matrix>>,
}

impl<'w> Tape<'w> {
    /// A tape that records the operations only if it `wants_gradient`.
    pub fn new(weights: &'w [f32], wants_gradient: bool) -> Self {
        Self { weights, notes: wants_gradient.then(Vec::new) }
    }

    /// Rows that do not depend on the weights. Each task has the next of `counts` of them.
    pub fn input(&self, matrix: Arc<Matrix>, counts: impl IntoIterator<Item = usize>) -> Rows {
        let mut end = 0;
        let tasks = counts.into_iter().map(|count| {
            end += count;
            end - count..end
        });
        Rows { matrix, tasks: tasks.collect(), source: None }
    }

    /// [`input`](Self::input) for one task.
    pub fn one_task(&self, matrix: Arc<Matrix>) -> Rows {
        let rows = matrix.rows();
        self.input(matrix, [rows])
    }

    /// Carries `slopes`, the gradient by `result`, back to the weights.
    pub fn backward(self, result: &Rows, slopes: Matrix, gradient: &mut Gradient) {
        let notes = self.notes.unwrap_or_default();
        gradient.arrived.resize_with(notes.len(), || None);
        gradient.give(result.source, slopes);
        for (index, note) in notes.into_iter().enumerate().rev() {
            if let Some(slopes) = gradient.arrived[index].take() {
                note(slopes, gradient);
            }
        }
    }

    /// An operation's result, whose tasks have the rows that they have in `like`.
    fn record(
        &mut self,
        matrix: impl Into<Arc<Matrix>>,
        like: &Rows,
        note: impl FnOnce(Matrix, &mut Gradient) + 'w,
    ) -> Rows {
        let source = self.notes.as_mut().map(|notes| {
            notes.push(Box::new(note));
            notes.len() - 1
        });
        Rows { matrix: matrix.into(), tasks: like.tasks.clone(), source }
    }
}

impl<'g> Gradient<'g> {
    /// Starts from zero.
    pub fn new(weights: &'g mut [f32]) -> Self {
        weights.fill(0.0);
        Self { weights, transposes: Vec::new(), arrived: Vec::new() }
    }

    fn add_to_biases(&mut self, layer: Linear, slopes: &Matrix) {
        slopes.add_rows_to(slopes.rows(), &mut self.weights[layer.biases()]);
    }

    fn give(&mut self, source: Option<usize>, slopes: Matrix) {
        match source.map(|source| &mut self.arrived[source]) {
            Some(Some(sum)) => vectorised!(add_to(sum.floats_mut(), slopes.floats(), 1.0)),
            Some(place) => *place = Some(slopes),
            None => {}
        }
    }
}

/// Adds `factor` times `terms` to `sums`.
#[inline(always)]
fn add_to(sums: &mut [f32], terms: &[f32], factor: f32) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

impl Ops for Tape<'_> {
    type Rows = Rows;

    fn linear(&mut self, rows: &Rows, layer: Linear) -> Rows {
        linear::linear(self, rows, layer)
    }

    fn add(&mut self, left: &Rows, right: &Rows) -> Rows {
        elementwise::add(self, left, right)
    }

    fn multiply(&mut self, left: &Rows, right: &Rows) -> Rows {
        elementwise::multiply(self, left, right)
    }

    fn add_shared(&mut self, rows: &Rows, shared: &Rows, relu: bool) -> Rows {
        elementwise::add_shared(self, rows, shared, relu)
    }

    fn centre(&mut self, points: &Rows, sizes: [usize; 2], shrink: f32) -> [Rows; 3] {
        elementwise::centre(self, points, sizes, shrink)
    }

    fn mean(&mut self, rows: &Rows) -> Rows {
        elementwise::mean(self, rows)
    }

    fn normalise(&mut self, rows: &Rows) -> Rows {
        elementwise::normalise(self, rows)
    }

    fn turns(&mut self, points: &Rows, frequencies: &Matrix) -> Rows {
        rotation::turns(points, frequencies)
    }

    fn rotate(&mut self, rows: &Rows, turns: &Rows, back: bool) -> Rows {
        rotation::rotate(self, rows, turns, back)
    }

    fn attend(&mut self, queries: &Rows, [keys, values]: &[Rows; 2]) -> Rows {
        attention::attend(self, queries, keys, values)
    }

    fn spread(&mut self, points: &Rows, outputs: usize, lattice: &Lattice) -> Rows {
        grid::spread(self, points, outputs, lattice)
    }

    fn read(&mut self, cells: &Rows, points: &Rows, lattice: &Lattice) -> Rows {
        grid::read(self, cells, points, lattice)
    }

    fn convolve(&mut self, cells: &Rows, layer: Linear, lattice: &Lattice, step: usize) -> Rows {
        grid::convolve(self, cells, layer, lattice, step)
    }
}
