//! The innermost loop of a product whose left side is mostly zeros.

use ndarray::ArrayView2;
use pulp::Simd;

use crate::simd::for_strips;
use crate::sparse::Cell;

/// Some cells of a row of the left side, and the rows of the right side that they multiply.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub cells: &'a [Cell],
    /// Its rows are contiguous.
    pub right: ArrayView2<'a, f32>,
    /// The column whose cell multiplies the first row of `right`.
    pub first: usize,
}

impl Terms<'_> {
    /// Adds them to `sums`, which is aligned. The terms from column 0 on replace the sums.
    #[inline(always)]
    pub fn add_to<S: Simd>(self, simd: S, sums: &mut [f32]) {
        // A row's cells are in order, so its ends show that `right` has all their rows.
        let has_row =
            |cell: &Cell| (cell.column as usize).wrapping_sub(self.first) < self.right.nrows();
        assert!(self.cells.first().is_none_or(has_row) && self.cells.last().is_none_or(has_row));
        assert!(self.right.ncols() == sums.len() && self.right.strides()[1] == 1);
        let sums: &mut [S::f32s] = bytemuck::cast_slice_mut(sums);
        if sums.len() == 8 {
            return strip::<S, 8>(simd, self, sums, 0);
        }
        for_strips!(sums.len(), 4, strip(simd, self, sums));
    }
}

/// The same, in `WIDTH` vectors from the vector `start`.
#[inline(always)]
fn strip<S: Simd, const WIDTH: usize>(simd: S, terms: Terms, sums: &mut [S::f32s], start: usize) {
    let (zeros, Terms { cells, right, first }) = ([simd.splat_f32s(0.0); WIDTH], terms);
    let sums: &mut [S::f32s; WIDTH] = sums[start..].first_chunk_mut().expect("the strip fits");
    let stride = right.strides()[0];
    let offset = (start * S::F32_LANES) as isize - first as isize * stride;
    let origin = right.as_ptr().wrapping_offset(offset);
    macro_rules! add {
        ($totals:ident, $column:expr, $value:expr) => {
            let row = origin.wrapping_offset($column as isize * stride);
            // SAFETY: `add_to` has checked that `right` has this row, contiguous and wide enough.
            let vectors = unsafe { row.cast::<[S::f32s; WIDTH]>().read_unaligned() };
            for (total, vector) in $totals.iter_mut().zip(vectors) {
                *total = simd.mul_add_e_f32s(simd.splat_f32s($value), vector, *total);
            }
        };
    }
    let mut even = if first == 0 { zeros } else { *sums };
    if WIDTH == 8 {
        for cell in cells {
            add!(even, cell.column, cell.value);
        }
        *sums = even;
        return;
    }
    // With fewer than eight totals, an addition would wait for the one before, so two sets take turns.
    let mut odd = zeros;
    for [one, other] in cells.as_chunks().0 {
        add!(even, one.column, one.value);
        add!(odd, other.column, other.value);
    }
    // A branch on whether a cell is left over would often be mispredicted.
    if let Some(last) = cells.last() {
        add!(even, last.column, last.value * (cells.len() % 2) as f32);
    }
    for (sum, (even, odd)) in sums.iter_mut().zip(even.into_iter().zip(odd)) {
        *sum = simd.add_f32s(even, odd);
    }
}
