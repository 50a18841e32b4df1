//! Turning pairs of columns by angles that follow x, forward and back. A pair is a complex number.

use std::f32::consts::PI;
use std::sync::Arc;

use pulp::{Simd, WithSimd};

use super::linear::product;
use super::{Rows, Tape};
use crate::{Matrix, Start};

pub(super) fn turns(points: &Rows, frequencies: &Matrix) -> Rows {
    let (count, columns) = (points.matrix.rows(), frequencies.columns());
    let mut turns = Matrix::stale(count, columns);
    if count > 0 {
        // A cosine is a sine that is a quarter of a turn ahead.
        let phases = [0.25, 0.0].repeat(columns / 2);
        let x = points.matrix.view(0..count, 0..frequencies.rows());
        product(x, frequencies.floats(), columns, Start::Row(&phases))
            .write(turns.floats_mut(), columns);
    }
    vectorised!(turns.floats_mut().iter_mut().for_each(|angle| *angle = sine(*angle)));
    Rows { matrix: Arc::new(turns), source: None, ..points.clone() }
}

pub(super) fn rotate(tape: &mut Tape, rows: &Rows, turns: &Rows, back: bool) -> Rows {
    let (turns, source) = (turns.matrix.clone(), rows.source);
    let result = crate::simd::arch().dispatch(Rotation { rows: &rows.matrix, turns: &turns, back });
    tape.record(result, rows, move |slopes, gradient| {
        let undone = Rotation { rows: &slopes, turns: &turns, back: !back };
        gradient.give(source, crate::simd::arch().dispatch(undone));
    })
}

struct Rotation<'a> {
    rows: &'a Matrix,
    turns: &'a Matrix,
    back: bool,
}

impl WithSimd for Rotation<'_> {
    type Output = Matrix;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Matrix {
        let mut result = Matrix::stale(self.rows.rows(), self.rows.columns());
        let [rows, turns]: [&[S::c32s]; 2] =
            [self.rows, self.turns].map(|matrix| bytemuck::cast_slice(matrix.floats()));
        let results: &mut [S::c32s] = bytemuck::cast_slice_mut(result.floats_mut());
        for ((result, &pairs), &turn) in results.iter_mut().zip(rows).zip(turns) {
            *result = match self.back {
                true => simd.conj_mul_e_c32s(turn, pairs),
                false => simd.mul_e_c32s(turn, pairs),
            };
        }
        result
    }
}

/// The sine of this many whole turns, to 3e-7, in a form that the compiler vectorises.
#[inline(always)]
fn sine(turns: f32) -> f32 {
    let halves = 2.0 * (turns - turns.round_ties_even());
    // Folded to within a quarter turn of zero, where Taylor's series is short.
    let angle = PI * (0.5 - (halves.abs() - 0.5).abs()).copysign(halves);
    let mut sum = 1.0;
    for divisor in [110.0f32, 72.0, 42.0, 20.0, 6.0] {
        sum = 1.0 - angle * angle * divisor.recip() * sum;
    }
    angle * sum
}
