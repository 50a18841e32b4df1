//! Transposing a matrix.

use ndarray::{ArrayView2, Axis};
use wide::f32x4;

/// Writes each column of `source`, whose rows are contiguous, to the front of a row of `target`.
/// Those start `stride` floats apart. Panics if `target` is too short.
#[inline(always)]
pub fn transpose(source: ArrayView2<f32>, target: &mut [f32], stride: usize) {
    let (rows, columns) = source.dim();
    let whole = [rows - rows % 4, columns - columns % 4];
    let row = |at| source.index_axis_move(Axis(0), at).to_slice().expect("rows are contiguous");
    for top in (0..whole[0]).step_by(4) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| row(top + at).as_chunks::<4>().0);
        let squares = a.iter().zip(b).zip(c).zip(d);
        for ((((a, b), c), d), places) in squares.zip(target.chunks_mut(4 * stride)) {
            let turned = f32x4::transpose([*a, *b, *c, *d].map(f32x4::from));
            for (at, column) in turned.into_iter().enumerate() {
                places[at * stride + top..][..4].copy_from_slice(&column.to_array());
            }
        }
    }
    for at in if whole[1] < columns { 0 } else { whole[0] }..rows {
        let first = if at < whole[0] { whole[1] } else { 0 };
        for (column, &value) in row(at).iter().enumerate().skip(first) {
            target[column * stride + at] = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    #[test]
    fn every_shape_is_transposed_and_nothing_else_is_written() {
        for (rows, columns) in (0..10).flat_map(|rows| (0..10).map(move |columns| (rows, columns)))
        {
            let all = Array2::from_shape_fn((rows, 12), |(row, at)| (12 * row + at + 1) as f32);
            let (source, mut found) = (all.slice(s![.., ..columns]), Array2::zeros((11, 11)));
            let mut expected = found.clone();
            expected.slice_mut(s![..columns, ..rows]).assign(&source.t());
            super::transpose(source, found.as_slice_mut().unwrap(), 11);
            assert_eq!(found, expected);
        }
    }
}
