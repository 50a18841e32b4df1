//! Matrices that are mostly zeros, as lists of the other cells.

use ndarray::{ArrayView1, ArrayView2};

/// How many rows of a product's right side are packed at a time. They stay in the first-level cache.
pub(crate) const DEPTH: usize = 96;

/// Compressed sparse rows.
#[derive(Default)]
pub struct Sparse {
    /// Where each row's cells begin, and where the last one's end.
    starts: Vec<usize>,
    cells: Vec<Cell>,
    columns: usize,
    /// The same for each block of each row, or nothing.
    block_starts: Vec<usize>,
}

/// A cell that is not zero. Its column is below the matrix's [`Sparse::columns`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell {
    pub column: u32,
    pub value: f32,
}

/// A cell of a sparse product costs about three of a dense one, whose operands stay in registers.
const MOST_DENSITY: f64 = 0.3;

impl Sparse {
    /// Whether products with `matrix` are faster if they skip its zeros.
    pub fn suits(matrix: ArrayView2<f32>) -> bool {
        let count = |row: ArrayView1<f32>| row.fold(0, |count, &x| count + u32::from(x != 0.0));
        let filled: u64 = matrix.rows().into_iter().map(|row| u64::from(count(row))).sum();
        (filled as f64) < MOST_DENSITY * matrix.len() as f64
    }

    /// The cells of `matrix` that are not zero.
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let mut sparse = Self { starts: vec![0], columns: matrix.ncols(), ..Self::default() };
        let mut filled = vec![Cell::default(); matrix.ncols()];
        for row in matrix.rows() {
            // Each cell is written, and a zero then overwritten, since a branch would mispredict.
            let (count, _) = row.iter().fold((0, 0), |(count, column), &value| {
                filled[count] = Cell { column, value };
                (count + usize::from(value != 0.0), column + 1)
            });
            sparse.push(&filled[..count]);
        }
        sparse.find_blocks();
        sparse
    }

    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    /// How many cells are not zero.
    pub(crate) fn filled(&self) -> usize {
        self.cells.len()
    }

    /// Whether a product should pack its right side, and go through it [block](Self::block) by block.
    #[inline]
    pub(crate) fn has_blocks(&self) -> bool {
        !self.block_starts.is_empty()
    }

    /// The cells of a row that lie in one block of [`DEPTH`] columns.
    #[inline(always)]
    pub(crate) fn block(&self, row: usize, block: usize) -> &[Cell] {
        let at = row * self.columns.div_ceil(DEPTH) + block;
        &self.cells[self.block_starts[at]..self.block_starts[at + 1]]
    }

    /// Becomes the given rows of `source`.
    pub fn select(&mut self, source: &Self, rows: impl Iterator<Item = usize>) {
        self.cells.clear();
        self.starts.clear();
        self.starts.push(0);
        self.columns = source.columns;
        rows.for_each(|row| self.push(source.row(row)));
        self.find_blocks();
    }

    /// Becomes the transpose of `source`, by a counting sort.
    pub fn transpose(&mut self, source: &Self) {
        self.columns = source.rows();
        self.cells.resize(source.cells.len(), Cell::default());
        self.starts.clear();
        self.starts.resize(source.columns + 1, 0);
        // Each counter goes from its row's size, to its start, to its end: the next one's start.
        let (counters, mut total) = (&mut self.starts[1..], 0);
        source.cells.iter().for_each(|cell| counters[cell.column as usize] += 1);
        counters.iter_mut().for_each(|counter| total += std::mem::replace(counter, total));
        for row in 0..source.rows() {
            for &Cell { column, value } in source.row(row) {
                let next = &mut counters[column as usize];
                self.cells[*next] = Cell { column: row as u32, value };
                *next += 1;
            }
        }
        self.find_blocks();
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[Cell] {
        &self.cells[self.starts[row]..self.starts[row + 1]]
    }

    /// Packing pays if the right side outgrows the cache, and eight cells or more use each of its
    /// rows, and each block of those.
    fn find_blocks(&mut self) {
        let mut starts = std::mem::take(&mut self.block_starts);
        starts.clear();
        let blocks = self.rows() * self.columns.div_ceil(DEPTH);
        if self.columns > 2 * DEPTH && self.filled() > 8 * self.columns.max(blocks) {
            for row in 0..self.rows() {
                let before =
                    |first| self.row(row).partition_point(|it| (it.column as usize) < first);
                starts.extend(
                    (0..self.columns).step_by(DEPTH).map(|it| self.starts[row] + before(it)),
                );
            }
            starts.push(self.filled());
        }
        self.block_starts = starts;
    }

    fn push(&mut self, row: &[Cell]) {
        self.cells.extend_from_slice(row);
        self.starts.push(self.cells.len());
    }
}
