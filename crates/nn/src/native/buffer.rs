//! Matrices whose rows start on cache lines.

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::vectorised;
use crate::mlp::padded;

/// What a cache line holds.
pub(crate) type Floats = [f32; 16];

/// The same, where it starts on one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(Floats);

/// Room for some rows of one width, each [`padded`]. It starts as zeros.
pub(crate) struct Buffer {
    lines: Vec<Line>,
    width: usize,
    stride: usize,
}

impl Buffer {
    pub fn new(rows: usize, width: usize) -> Self {
        // With an odd number of lines in a row, a column spreads over all the cache's sets.
        let lines = width.div_ceil(16) | 1;
        Self { lines: vec![Line::zeroed(); rows * lines], width: padded(width), stride: 16 * lines }
    }

    /// The first `rows` rows, padding included.
    pub fn view(&self, rows: usize) -> ArrayView2<'_, f32> {
        let shape = (rows, self.width).strides((self.stride, 1));
        ArrayView2::from_shape(shape, bytemuck::cast_slice(&self.lines)).expect("it has the rows")
    }

    /// [`view`](Self::view), to write to.
    pub fn view_mut(&mut self, rows: usize) -> ArrayViewMut2<'_, f32> {
        let shape = (rows, self.width).strides((self.stride, 1));
        let floats = bytemuck::cast_slice_mut(&mut self.lines);
        ArrayViewMut2::from_shape(shape, floats).expect("it has the rows")
    }

    /// Sets `sums`, which is padded or empty, to the sum of the first `rows` rows.
    pub fn sum_rows(&self, rows: usize, sums: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for (at, sums) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    let mut total: Floats = [0.0; 16];
                    for row in self.lines.chunks_exact(self.stride / 16).take(rows) {
                        total = std::array::from_fn(|lane| total[lane] + row[at].0[lane]);
                    }
                    *sums = total;
                }
            },
        );
    }

    /// Each row in turn, padding included.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut self.lines);
        floats.chunks_exact_mut(self.stride).map(|row| &mut row[..self.width])
    }
}
