//! The innermost loops of the products, for whichever vectors the CPU has.

use ndarray::ArrayView2;
use pulp::Simd;

use super::sparse::{Cell, Sparse};

/// The most columns that a kernel takes. It takes a multiple of 16.
pub(super) const PANEL: usize = 64;
/// How many rows of sums the dense kernel keeps in registers.
pub(super) const ROWS: usize = 6;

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

/// Adds `left` times `right` to `sums`. Those two have contiguous, aligned rows of one width.
#[inline(always)]
pub(super) fn add_dense<S: Simd>(simd: S, left: ArrayView2<f32>, right: &[f32], sums: &mut [f32]) {
    let (right, sums) = (bytemuck::cast_slice(right), bytemuck::cast_slice_mut(sums));
    let width = sums.len() / left.nrows();
    assert_eq!(right.len(), left.ncols() * width);
    let widest = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
    for (block, sums) in sums.chunks_mut(ROWS * width).enumerate() {
        for_strips!(width, widest, dense_strip(simd, &left, block * ROWS, right, sums, width));
    }
}

#[inline(always)]
fn dense_strip<S: Simd, const WIDTH: usize>(
    simd: S,
    left: &ArrayView2<f32>,
    top: usize,
    right: &[S::f32s],
    sums: &mut [S::f32s],
    width: usize,
    start: usize,
) {
    // Past the last row it repeats that one, and drops the sums.
    let mut rows = [0; ROWS];
    for (offset, row) in rows.iter_mut().enumerate() {
        *row = (top + offset).min(left.nrows() - 1);
    }
    let mut totals = [[simd.splat_f32s(0.0); WIDTH]; ROWS];
    for (k, right) in right.chunks_exact(width).enumerate() {
        let right = &right[start..start + WIDTH];
        for row in 0..ROWS {
            // SAFETY: the row was clamped, and `right` has a row for each column of `left`.
            let factor = simd.splat_f32s(unsafe { *left.uget([rows[row], k]) });
            for (total, &right) in totals[row].iter_mut().zip(right) {
                *total = simd.mul_add_e_f32s(factor, right, *total);
            }
        }
    }
    for (row, totals) in totals.into_iter().enumerate() {
        if let Some(sums) = sums.get_mut(row * width + start..row * width + start + WIDTH) {
            for (sum, total) in sums.iter_mut().zip(totals) {
                *sum = simd.add_f32s(*sum, total);
            }
        }
    }
}

/// Sets `sums`, which is aligned, to one row of `left` times `right`.
#[inline(always)]
pub(super) fn sparse_row<S: Simd>(
    simd: S,
    left: &Sparse,
    row: usize,
    right: &ArrayView2<f32>,
    sums: &mut [f32],
) {
    assert!(right.dim() == (left.columns(), sums.len()) && right.strides()[1] == 1);
    let sums: &mut [S::f32s] = bytemuck::cast_slice_mut(sums);
    for_strips!(sums.len(), 4, sparse_strip(simd, left.row(row), right, sums));
}

#[inline(always)]
fn sparse_strip<S: Simd, const WIDTH: usize>(
    simd: S,
    cells: &[Cell],
    right: &ArrayView2<f32>,
    sums: &mut [S::f32s],
    start: usize,
) {
    // Two sets of totals take turns, so that an addition need not wait for the one before.
    let (mut even, mut odd) = ([simd.splat_f32s(0.0); WIDTH], [simd.splat_f32s(0.0); WIDTH]);
    let (pairs, last) = cells.as_chunks();
    for &[first, second] in pairs {
        add_cell(simd, first, right, start, &mut even);
        add_cell(simd, second, right, start, &mut odd);
    }
    if let &[last] = last {
        add_cell(simd, last, right, start, &mut even);
    }
    for (index, sum) in sums[start..start + WIDTH].iter_mut().enumerate() {
        *sum = simd.add_f32s(even[index], odd[index]);
    }
}

#[inline(always)]
fn add_cell<S: Simd, const WIDTH: usize>(
    simd: S,
    Cell { column, value }: Cell,
    right: &ArrayView2<f32>,
    start: usize,
    totals: &mut [S::f32s; WIDTH],
) {
    // SAFETY: `sparse_row` has checked that `right` has this row, contiguous and wide enough.
    let vectors: [S::f32s; WIDTH] = unsafe {
        let row = right.as_ptr().offset(column as isize * right.strides()[0]);
        row.cast::<S::f32s>().add(start).cast::<[S::f32s; WIDTH]>().read_unaligned()
    };
    for (total, vector) in totals.iter_mut().zip(vectors) {
        *total = simd.mul_add_e_f32s(simd.splat_f32s(value), vector, *total);
    }
}
