//! The product of dense matrices on one thread, for whichever vectors the CPU has.

use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};

use crate::simd::for_strips;

/// `start` plus `left` times `right`. It packs and allocates nothing, so it suits small matrices.
#[derive(Debug, Clone, Copy)]
pub struct Product<'a> {
    /// Any matrix, transposed or not.
    pub left: ArrayView2<'a, f32>,
    /// A row for each column of `left`.
    pub right: &'a [f32],
    /// How many floats lie from the start of one row of `right` to the next.
    pub stride: usize,
    /// How many columns `right` and the result have: a multiple of 16.
    pub columns: usize,
    /// What the sums start from.
    pub start: Start<'a>,
    /// Whether negative results become zero.
    pub relu: bool,
}

/// What a [`Product`] is added to.
#[derive(Debug, Clone, Copy)]
pub enum Start<'a> {
    /// Nothing.
    Zero,
    /// The same biases in each row.
    Row(&'a [f32]),
    /// What the output holds already.
    Output,
}

/// How many rows of sums stay in registers.
pub(crate) const ROWS: usize = 6;

impl Product<'_> {
    /// Writes the result to rows that start `stride` floats apart. Panics if a slice is too short.
    pub fn write(self, output: &mut [f32], stride: usize) {
        crate::simd::arch().dispatch(Job { product: self, output, stride });
    }
}

struct Job<'a, 'o> {
    product: Product<'a>,
    output: &'o mut [f32],
    stride: usize,
}

impl WithSimd for Job<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let Product { left, right, stride, columns, start, .. } = self.product;
        let holds = |length: usize, rows: usize, stride: usize| {
            rows == 0 || (rows - 1).saturating_mul(stride).saturating_add(columns) <= length
        };
        assert!(columns.is_multiple_of(16) && holds(right.len(), left.ncols(), stride));
        assert!(holds(self.output.len(), left.nrows(), self.stride));
        assert!(!matches!(start, Start::Row(biases) if biases.len() < columns));
        for top in (0..left.nrows()).step_by(ROWS) {
            match left.nrows() - top {
                ..=2 => band::<S, 2>(simd, &mut self, top),
                3 | 4 => band::<S, 4>(simd, &mut self, top),
                _ => band::<S, ROWS>(simd, &mut self, top),
            }
        }
    }
}

/// Makes `HEIGHT` rows of the result from `top`.
#[inline(always)]
fn band<S: Simd, const HEIGHT: usize>(simd: S, job: &mut Job, top: usize) {
    let widest = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
    for_strips!(job.product.columns / S::F32_LANES, widest, strip<HEIGHT>(simd, job, top));
}

/// The same, in `WIDTH` vectors from the vector `first`.
#[inline(always)]
fn strip<S: Simd, const WIDTH: usize, const HEIGHT: usize>(
    simd: S,
    job: &mut Job,
    top: usize,
    first: usize,
) {
    let Product { left, right, stride, start, relu, .. } = job.product;
    let (first, zero) = (first * S::F32_LANES, simd.splat_f32s(0.0));
    // SAFETY: it is called only for rows that `with_simd` has checked to be in their slices.
    let load = |floats: &[f32], row: usize| unsafe {
        floats.as_ptr().add(row + first).cast::<[S::f32s; WIDTH]>().read_unaligned()
    };
    // Past the last row it repeats that one, which then gets the same sums again.
    let mut rows = [0; HEIGHT];
    let mut totals = [[zero; WIDTH]; HEIGHT];
    for index in 0..HEIGHT {
        rows[index] = (top + index).min(left.nrows() - 1);
        match start {
            Start::Zero => {}
            Start::Row(biases) => totals[index] = load(biases, 0),
            Start::Output => totals[index] = load(job.output, rows[index] * job.stride),
        }
    }
    macro_rules! add_column {
        ($k:expr) => {
            let right = load(right, $k * stride);
            for index in 0..HEIGHT {
                // SAFETY: the row was clamped, and the column is one of `left`.
                let factor = simd.splat_f32s(unsafe { *left.uget([rows[index], $k]) });
                for (total, right) in totals[index].iter_mut().zip(right) {
                    *total = simd.mul_add_e_f32s(factor, right, *total);
                }
            }
        };
    }
    // It is unrolled, since the loop's own instructions would hold narrow vectors back.
    for pair in 0..left.ncols() / 2 {
        if WIDTH * HEIGHT >= 12 {
            prefetch(&left, [top + 2 * ROWS + pair % 8, 2 * pair + top / ROWS % 2]);
        }
        add_column!(2 * pair);
        add_column!(2 * pair + 1);
    }
    if left.ncols() % 2 == 1 {
        add_column!(left.ncols() - 1);
    }
    for (row, mut totals) in rows.into_iter().zip(totals) {
        if relu {
            for total in &mut totals {
                // Unlike `max`, this keeps a NaN.
                *total = simd.select_f32s(simd.less_than_f32s(*total, zero), zero, *total);
            }
        }
        // SAFETY: as for `load`.
        unsafe {
            let place = job.output.as_mut_ptr().add(row * job.stride + first);
            place.cast::<[S::f32s; WIDTH]>().write_unaligned(totals);
        }
    }
}

/// Starts to fetch an element, which may lie past the end. The pieces of a large left side are too
/// short and too far apart for the processor to foresee.
#[inline(always)]
fn prefetch(matrix: &ArrayView2<f32>, [row, column]: [usize; 2]) {
    let offset = row as isize * matrix.strides()[0] + column as isize * matrix.strides()[1];
    let _address = matrix.as_ptr().wrapping_offset(offset);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
