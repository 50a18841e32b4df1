//! Matrix products that hand each piece of their result on while it is still in the cache.
//!
//! A library's product would write a whole matrix for a second pass to read, and cannot skip
//! zeros. Here bias and activation, or the optimizer, take each row as it comes. Each sum is
//! made by one thread in one order, so the thread count does not change it.

use std::cell::RefCell;

use bytemuck::Zeroable;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};
use pulp::{Simd, WithSimd};

use crate::dense::{self, Product, Start};
use crate::matrix::{Aligned, Line, padded};
use crate::sparse::Sparse;
use crate::sparse_product::sparse_row;
use crate::transpose;

/// The left side of a product.
#[derive(Clone, Copy)]
pub enum Left<'a> {
    /// Any matrix, transposed or not.
    Dense(ArrayView2<'a, f32>),
    /// The right side's rows must then be contiguous and padded.
    Sparse(&'a Sparse),
}

/// Matrices with the product's shape, padded, for its consumer to write to.
pub type Targets<'a, const N: usize> = [Option<ArrayViewMut2<'a, f32>>; N];

/// Computes `left` times `right`. For each 16 columns of each row it calls `consume` with the first
/// of them, the sums, and the same stretch of each target, which is scratch for an absent one. The
/// first target must be there. Mark `consume` `#[inline(always)]`, so that it is vectorised.
pub fn multiply<const N: usize>(
    left: Left,
    right: ArrayView2<f32>,
    targets: Targets<N>,
    consume: impl Fn(usize, Line, [&mut Line; N]) + Sync,
) {
    let (rows, depth, cost) = match left {
        Left::Dense(left) => (left.nrows(), left.ncols(), left.ncols()),
        Left::Sparse(left) => (left.rows(), left.columns(), 3 * left.filled() / left.rows()),
    };
    let tile = Tile { left, right, consume: &consume, cost: cost + 16, corner: [0, 0], targets };
    assert_eq!((tile.shape(), depth), ([rows, padded(right.ncols())], right.nrows()));
    assert!(depth > 0);
    tile.run(2 * rayon::current_num_threads());
}

/// The most columns of a tile.
const PANEL: usize = 64;
/// The most rows of a tile. Their sums stay in the second-level cache.
const ROWS: usize = 1024;
/// How many rows of the right side are packed at a time. They stay in the first-level cache.
const DEPTH: usize = 96;
/// Fewer multiplications than this take less time than another thread needs to join in.
const WORTH_SHARING: usize = 500_000;

thread_local! {
    static SCRATCH: RefCell<Vec<Aligned>> = RefCell::new(vec![Aligned::zeroed(); (ROWS + DEPTH) * PANEL / 16]);
}

/// A rectangle of the product.
struct Tile<'a, 'l, 'r, 't, F, const N: usize> {
    left: Left<'l>,
    right: ArrayView2<'r, f32>,
    consume: &'a F,
    /// About how many multiplications an element takes.
    cost: usize,
    /// Its first row and column.
    corner: [usize; 2],
    targets: Targets<'t, N>,
}

impl<F: Fn(usize, Line, [&mut Line; N]) + Sync, const N: usize> Tile<'_, '_, '_, '_, F, N> {
    fn shape(&self) -> [usize; 2] {
        self.targets[0].as_ref().expect("the first target is there").dim().into()
    }

    /// Halves it until it fits the kernels, and further for up to `parts` tasks. Columns go
    /// first, so that a thread tends to get the same weights in every product.
    fn run(self, parts: usize) {
        let [rows, columns] = self.shape();
        let shared = rows * columns * self.cost >= WORTH_SHARING;
        let (first, second) = if columns > PANEL {
            self.split(1, columns.div_ceil(PANEL) / 2 * PANEL)
        } else if rows > ROWS || (shared && parts > 1 && rows > 24) {
            self.split(0, (rows / 2).next_multiple_of(dense::ROWS))
        } else {
            return crate::simd::arch().dispatch(self);
        };
        let (first, second) = (|| first.run(parts / 2), || second.run(parts / 2));
        if shared {
            rayon::join(first, second)
        } else {
            (first(), second())
        };
    }

    fn split(self, axis: usize, at: usize) -> (Self, Self) {
        let mut halves =
            self.targets.map(|all| all.map(|all| all.split_at(Axis(axis), at)).unzip());
        let mut corner = self.corner;
        corner[axis] += at;
        let first = Self { targets: halves.each_mut().map(|half| half.0.take()), ..self };
        (first, Self { targets: halves.map(|half| half.1), corner, ..self })
    }

    #[inline(always)]
    fn hand_on(&mut self, row: usize, sums: &[f32]) {
        let mut rows: [&mut [Line]; N] = std::array::from_fn(|_| Default::default());
        for (lines, target) in rows.iter_mut().zip(&mut self.targets) {
            if let Some(target) = target {
                let floats = target.row_mut(row).into_slice().expect("rows are contiguous");
                *lines = floats.as_chunks_mut().0;
            }
        }
        for (index, &sums) in sums.as_chunks().0.iter().enumerate() {
            // Copies cannot overlap and have a known length, so the consumer needs no loop.
            let mut copies = [[0.0; 16]; N];
            for (copy, lines) in copies.iter_mut().zip(&rows) {
                lines.get(index).inspect(|&line| *copy = *line);
            }
            (self.consume)(self.corner[1] + 16 * index, sums, copies.each_mut());
            for (copy, lines) in copies.iter().zip(&mut rows) {
                if let Some(line) = lines.get_mut(index) {
                    *line = *copy;
                }
            }
        }
    }
}

impl<F, const N: usize> WithSimd for Tile<'_, '_, '_, '_, F, N>
where
    F: Fn(usize, Line, [&mut Line; N]) + Sync,
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let ([top, first], [rows, columns]) = (self.corner, self.shape());
        let right = self.right.slice_move(s![.., first..self.right.ncols().min(first + columns)]);
        let mut scratch = SCRATCH.take();
        let (packed, sums) = bytemuck::cast_slice_mut(&mut scratch).split_at_mut(DEPTH * PANEL);
        match self.left {
            Left::Sparse(left) => {
                for row in 0..rows {
                    sparse_row(simd, left, top + row, &right, &mut sums[..columns]);
                    self.hand_on(row, &sums[..columns]);
                }
            }
            Left::Dense(left) => {
                let sums = &mut sums[..rows * columns];
                let mut start = Start::Zero;
                let left = left.slice_move(s![top..top + rows, ..]);
                let lefts = left.axis_chunks_iter(Axis(1), DEPTH);
                for (left, right) in lefts.zip(right.axis_chunks_iter(Axis(0), DEPTH)) {
                    let packed = &mut packed[..right.nrows() * columns];
                    pack(right, packed, columns);
                    Product { left, right: packed, stride: columns, columns, start, relu: false }
                        .write(sums, columns);
                    start = Start::Output;
                }
                for (row, sums) in sums.chunks_exact(columns).enumerate() {
                    self.hand_on(row, sums);
                }
            }
        }
        SCRATCH.set(scratch);
    }
}

/// Copies `right` into contiguous rows of `width` floats, with zeros after its own.
#[inline(always)]
fn pack(right: ArrayView2<f32>, packed: &mut [f32], width: usize) {
    if right.ncols() < width {
        packed.fill(0.0);
    }
    if right.ncols() > 1 && right.strides()[1] != 1 {
        return transpose(right.t(), packed, width);
    }
    for (row, packed) in right.outer_iter().zip(packed.chunks_exact_mut(width)) {
        let row = row.to_slice().expect("its rows or its columns are contiguous");
        match (row.as_array::<PANEL>(), packed.as_mut_array()) {
            // A copy of a known length needs no call.
            (Some(row), Some(packed)) => *packed = *row,
            _ => packed[..row.len()].copy_from_slice(row),
        }
    }
}
