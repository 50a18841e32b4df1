//! Matrix products that hand each piece of their result on while it is still in the cache.
//!
//! A library's product would write a whole matrix for a second pass to read, and cannot skip
//! zeros. Here bias and activation, or the optimizer, take each row as it comes. Each sum is
//! made by one thread in one order, so the thread count does not change it.

use std::cell::RefCell;

use bytemuck::Zeroable;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use pulp::{Simd, WithSimd};

use crate::dense::{self, Product, Start};
use crate::matrix::{Aligned, Line, padded};
use crate::sparse::{DEPTH, Sparse};
use crate::sparse_product::Terms;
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
/// How many rows of sums are made before they are handed on, where one pass makes them.
const BAND: usize = 12;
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

    /// Gives the consumer the `sums` of whole rows, from `top` on.
    #[inline(always)]
    fn hand_on(&mut self, top: usize, sums: &[f32]) {
        let width = self.shape()[1] / 16;
        let rows = top..top + sums.len() / (16 * width);
        let places = self.targets.each_mut().map(|target| {
            let target = target.as_mut()?;
            assert!(
                rows.end <= target.nrows()
                    && target.ncols() == 16 * width
                    && target.strides()[1] == 1
            );
            Some((target.as_mut_ptr(), target.strides()[0]))
        });
        for (row, sums) in rows.zip(sums.as_chunks().0.chunks_exact(width)) {
            for (index, &sums) in sums.iter().enumerate() {
                let lines = places.map(|place| {
                    // SAFETY: each target is borrowed mutably, and has been checked to hold this line.
                    place.map(|(first, stride)| unsafe {
                        &mut *first.offset(row as isize * stride).cast::<Line>().add(index)
                    })
                });
                // Copies cannot overlap and have a known length, so the consumer needs no loop.
                let mut copies =
                    lines.each_ref().map(|line| line.as_deref().copied().unwrap_or([0.0; 16]));
                (self.consume)(self.corner[1] + 16 * index, sums, copies.each_mut());
                for (line, copy) in lines.into_iter().zip(&copies) {
                    if let Some(line) = line {
                        *line = *copy;
                    }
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
        let right = self.right.split_at(Axis(1), first).1;
        let right = right.split_at(Axis(1), columns.min(right.ncols())).0;
        let mut scratch = SCRATCH.take();
        let (packed, sums) = bytemuck::cast_slice_mut(&mut scratch).split_at_mut(DEPTH * PANEL);
        let (sums, blocks) = (&mut sums[..rows * columns], right.axis_chunks_iter(Axis(0), DEPTH));
        match self.left {
            Left::Sparse(left) if !left.has_blocks() => {
                for band in (0..rows).step_by(BAND) {
                    let sums = &mut sums[..BAND.min(rows - band) * columns];
                    for (row, sums) in (top + band..).zip(sums.chunks_exact_mut(columns)) {
                        Terms { cells: left.row(row), right, first: 0 }.add_to(simd, sums);
                    }
                    self.hand_on(band, sums);
                }
            }
            Left::Sparse(left) => {
                for (block, right) in blocks.enumerate() {
                    let right = ArrayView2::from_shape(right.dim(), pack(right, packed, columns));
                    let right = right.expect("its rows were padded already");
                    for (row, sums) in (top..).zip(sums.chunks_exact_mut(columns)) {
                        let cells = left.block(row, block);
                        Terms { cells, right, first: block * DEPTH }.add_to(simd, sums);
                    }
                }
                self.hand_on(0, sums);
            }
            Left::Dense(left) => {
                let mut start = Start::Zero;
                let left = left.split_at(Axis(0), top).1.split_at(Axis(0), rows).0;
                for (left, right) in left.axis_chunks_iter(Axis(1), DEPTH).zip(blocks) {
                    let right = pack(right, packed, columns);
                    Product { left, right, stride: columns, columns, start, relu: false }
                        .write(sums, columns);
                    start = Start::Output;
                }
                self.hand_on(0, sums);
            }
        }
        SCRATCH.set(scratch);
    }
}

/// `right` as contiguous rows of `width` floats, with zeros after its own. Any copy goes to `room`.
#[inline(always)]
fn pack<'a>(right: ArrayView2<'a, f32>, room: &'a mut [f32], width: usize) -> &'a [f32] {
    if let Some(floats) = right.to_slice().filter(|_| right.ncols() == width) {
        return floats;
    }
    let packed = &mut room[..right.nrows() * width];
    if right.ncols() < width {
        packed.fill(0.0);
    }
    if right.ncols() > 1 && right.strides()[1] != 1 {
        transpose(right.t(), packed, width);
        return packed;
    }
    for (row, packed) in right.outer_iter().zip(packed.chunks_exact_mut(width)) {
        let row = row.to_slice().expect("its rows or its columns are contiguous");
        match (row.as_array::<PANEL>(), packed.as_mut_array()) {
            // A copy of a known length needs no call.
            (Some(row), Some(packed)) => *packed = *row,
            _ => packed[..row.len()].copy_from_slice(row),
        }
    }
    packed
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::Matrix;

    #[test]
    fn every_way_gives_the_plain_product() {
        let mut blocked = 0;
        for [rows, depth, columns, one_in] in
            [[1, 1, 1, 1], [7, 33, 17, 3], [61, 401, 100, 4], [1031, 200, 130, 5], [9, 700, 48, 90]]
        {
            // Small whole numbers add up exactly, in any order.
            let cell = |at: usize| (at * at / 7 % 5) as f32 - 2.0;
            let left = Array2::from_shape_fn((rows, depth), |(row, at)| {
                if (row + at * at / 3) % one_in == 0 { cell(row + at) } else { 0.0 }
            });
            let mut right = Matrix::zeros(depth, columns);
            let places = right.view_mut(depth, columns).into_iter();
            places.enumerate().for_each(|(at, place)| *place = cell(at));
            let (right, sparse) =
                (right.view(0..depth, 0..padded(columns)), Sparse::new(left.view()));
            blocked += usize::from(sparse.has_blocks());
            for way in [Left::Dense(left.view()), Left::Sparse(&sparse)] {
                let mut found = Array2::from_elem((rows, padded(columns)), f32::NAN);
                multiply(way, right, [Some(found.view_mut()), None], |_, sums, [out, _]| {
                    *out = sums
                });
                assert_eq!(found, left.dot(&right), "{rows} x {depth} x {columns}");
            }
        }
        assert_eq!(blocked, 2);
    }
}
