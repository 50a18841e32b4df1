//! Matrices whose rows fill whole cache lines, and whose memory is used again.

use std::cell::RefCell;
use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

use crate::vectorised;

/// How many floats a cache line holds.
pub const LANES: usize = 16;

/// The compiler turns a loop over one of these into a few vector instructions.
pub type Line = [f32; LANES];

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Aligned(Line);

/// The length in memory of a row of `width` floats: whole cache lines.
#[inline]
pub fn padded(width: usize) -> usize {
    width.next_multiple_of(LANES)
}

/// Rows of floats, each padded to whole lines.
#[derive(Debug)]
pub struct Matrix {
    memory: Vec<Aligned>,
    rows: usize,
    /// How many lines a row has.
    lines: usize,
}

/// A step frees megabytes, which the allocator would give to the system and fault in again.
/// These are a thread's spare buffers, by the logarithm of their length, and their total length.
type Spares = ([Vec<Vec<Aligned>>; LARGEST_SPARE], usize);
const LARGEST_SPARE: usize = 18;
const MOST_SPARE_LINES: usize = 1 << 20;

thread_local! {
    static SPARES: RefCell<Spares> = RefCell::default();
}

impl Matrix {
    /// A matrix that holds whatever its memory held last.
    pub fn stale(rows: usize, columns: usize) -> Self {
        let lines = columns.div_ceil(LANES);
        let class = (rows * lines).next_power_of_two().ilog2() as usize;
        let spare = SPARES.with_borrow_mut(|(spares, total)| {
            spares.get_mut(class)?.pop().inspect(|memory| *total -= memory.len())
        });
        let length = if class < LARGEST_SPARE { 1 << class } else { rows * lines };
        Self { memory: spare.unwrap_or_else(|| bytemuck::zeroed_vec(length)), rows, lines }
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self::stale(rows, columns);
        matrix.floats_mut().fill(0.0);
        matrix
    }

    /// Zeros, with at least these `columns` and an odd number of cache lines in a row, so that a
    /// column spreads over all the cache's sets.
    pub fn staggered(rows: usize, columns: usize) -> Self {
        Self::zeros(rows, (columns.div_ceil(LANES) | 1) * LANES)
    }

    /// From rows of `columns` floats with no padding.
    pub fn from_rows<'a>(
        rows: impl IntoIterator<Item = &'a [f32], IntoIter: ExactSizeIterator>,
        columns: usize,
    ) -> Self {
        let rows = rows.into_iter();
        let mut matrix = Self::zeros(rows.len(), columns);
        rows.enumerate().for_each(|(at, row)| matrix.row_mut(at)[..columns].copy_from_slice(row));
        matrix
    }

    /// How many rows it has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of a row, with its padding.
    #[inline]
    pub fn columns(&self) -> usize {
        self.lines * LANES
    }

    /// All its rows, with their padding.
    #[inline(always)]
    pub fn floats(&self) -> &[f32] {
        bytemuck::cast_slice(&self.memory[..self.rows * self.lines])
    }

    /// [`floats`](Self::floats), to write to.
    #[inline(always)]
    pub fn floats_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.memory[..self.rows * self.lines])
    }

    /// One row, with its padding.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.floats()[row * self.columns()..][..self.columns()]
    }

    /// [`row`](Self::row), to write to.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let columns = self.columns();
        &mut self.floats_mut()[row * columns..][..columns]
    }

    /// Each row's lines.
    #[inline(always)]
    pub(crate) fn each(&self) -> ChunksExact<'_, Line> {
        self.floats().as_chunks().0.chunks_exact(self.lines)
    }

    #[inline(always)]
    pub(crate) fn each_mut(&mut self) -> ChunksExactMut<'_, Line> {
        let lines = self.lines;
        self.floats_mut().as_chunks_mut().0.chunks_exact_mut(lines)
    }

    /// All the floats from one element on. It is empty past the last row.
    pub(crate) fn onward(&self, row: usize, column: usize) -> &[f32] {
        self.floats().get(row * self.columns() + column..).unwrap_or_default()
    }

    pub(crate) fn onward_mut(&mut self, row: usize, column: usize) -> &mut [f32] {
        let first = row * self.columns() + column;
        self.floats_mut().get_mut(first..).unwrap_or_default()
    }

    /// A rectangle of it, which must have a row.
    #[inline]
    pub fn view(&self, rows: Range<usize>, columns: Range<usize>) -> ArrayView2<'_, f32> {
        let shape = (rows.len(), columns.len()).strides((self.columns(), 1));
        ArrayView2::from_shape(shape, self.onward(rows.start, columns.start))
            .expect("it lies inside")
    }

    /// Its first `rows` and `columns`, to write to.
    #[inline]
    pub fn view_mut(&mut self, rows: usize, columns: usize) -> ArrayViewMut2<'_, f32> {
        let shape = (rows, columns).strides((self.columns(), 1));
        ArrayViewMut2::from_shape(shape, self.floats_mut()).expect("it lies inside")
    }

    /// Adds its first `rows` rows to `sums`, whose length is a multiple of [`LANES`].
    pub fn add_rows_to(&self, rows: usize, sums: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for (at, sums) in sums.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let mut total = *sums;
                    for row in self.each().take(rows) {
                        total = std::array::from_fn(|lane| total[lane] + row[at][lane]);
                    }
                    *sums = total;
                }
            },
        );
    }

    /// The transpose of `floats`, whose rows have `columns`, a multiple of [`LANES`].
    pub(crate) fn transposed(floats: &[f32], columns: usize) -> Self {
        let rows = floats.len() / columns;
        let mut turned = Self::zeros(columns, rows);
        let source = ArrayView2::from_shape((rows, columns), floats).expect("the rows are whole");
        let stride = turned.columns();
        crate::transpose(source, turned.floats_mut(), stride);
        turned
    }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        let mut copy = Self::stale(self.rows, self.columns());
        copy.floats_mut().copy_from_slice(self.floats());
        copy
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let memory = std::mem::take(&mut self.memory);
        // While a thread ends, its spares may be gone already.
        let _ = SPARES.try_with(|spares| {
            let (spares, total) = &mut *spares.borrow_mut();
            if let Some(class) = spares.get_mut(memory.len().ilog2() as usize)
                && memory.len().is_power_of_two()
                && *total < MOST_SPARE_LINES
            {
                *total += memory.len();
                class.push(memory);
            }
        });
    }
}
