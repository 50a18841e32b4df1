//! The innermost loop of a product whose left side is mostly zeros.

use ndarray::ArrayView2;
use pulp::Simd;

use crate::simd::for_strips;
use crate::sparse::{Cell, Sparse};

/// Sets `sums`, which is aligned, to one row of `left` times `right`.
#[inline(always)]
pub(crate) fn sparse_row<S: Simd>(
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
