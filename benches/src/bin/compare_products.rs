//! `cargo xtask compare nn --only products`: our dense products beside faer's and gemm's, on one
//! thread, and as a share of the core's peak.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{ArrayView2, ArrayViewMut2, s};
use nn::Rng;
use nn::kernels::{Left, Matrix, multiply, padded};
use pulp::{Arch, Simd, WithSimd};
use rand::RngExt;

/// The rows of a batch, and the inputs and outputs of a layer.
const LAYERS: [[usize; 3]; 6] = [
    [32, 64, 64],
    [800, 64, 64],
    [800, 128, 128],
    [128, 256, 128],
    [128, 784, 625],
    [1024, 4096, 4096],
];

type Product = fn(ArrayView2<f32>, ArrayView2<f32>, ArrayViewMut2<f32>);

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let peak = (0..20).map(|_| Arch::new().dispatch(Peak)).fold(0.0, f64::max);
    println!(
        "| layer | pass | our GFLOPS | faer | gemm | to the fastest | of the peak, {peak:.0} |"
    );
    println!("|---|---|---|---|---|---|---|");
    for [rows, inputs, outputs] in LAYERS {
        // As in training, a batch's rows are staggered, and those of the weights are not.
        let all = [
            random(Matrix::staggered(rows, inputs), inputs),
            random(Matrix::zeros(inputs, outputs), outputs),
            random(Matrix::staggered(rows, outputs), outputs),
        ];
        let [x, weights, slopes] =
            all.each_ref().map(|(all, width)| all.view(0..all.rows(), 0..*width));
        for (pass, left, right) in [
            ("forward", x, weights),
            ("by the inputs", slopes, weights.t()),
            ("by the weights", x.t(), slopes),
        ] {
            let [ours, faer, gemm] = gflops(left, right, [ours, faer, gemm])?;
            println!(
                "| {rows} x {inputs} x {outputs} | {pass} | {ours:.0} | {faer:.0} | {gemm:.0} | {:.2} | {:.0}% |",
                ours / faer.max(gemm),
                100.0 * ours / peak
            );
        }
    }
    println!();
    Ok(())
}

fn random(mut matrix: Matrix, columns: usize) -> (Matrix, usize) {
    let (rows, mut rng) = (matrix.rows(), Rng::new(0));
    matrix.view_mut(rows, columns).mapv_inplace(|_| rng.random());
    (matrix, columns)
}

/// The median speed of each product over alternating runs. Their results must agree.
fn gflops(left: ArrayView2<f32>, right: ArrayView2<f32>, sides: [Product; 3]) -> Result<[f64; 3]> {
    let (rows, columns) = (left.nrows(), right.ncols());
    let operations = 2 * left.len() * columns;
    let calls = 1_000_000_000_usize.div_ceil(operations);
    let mut runs = sides.map(|side| (side, Matrix::staggered(rows, columns), Vec::new()));
    for _ in 0..9 {
        for (product, result, seconds) in &mut runs {
            let start = Instant::now();
            (0..calls).for_each(|_| product(left, right, result.view_mut(rows, padded(columns))));
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    for (_, theirs, _) in &runs[1..] {
        let mut pairs = theirs.floats().iter().zip(runs[0].1.floats());
        ensure!(pairs.all(|(a, b)| (a - b).abs() <= 1e-4 * a.abs()), "the products differ");
    }
    Ok(runs.map(|(.., mut seconds)| {
        seconds.sort_by(f64::total_cmp);
        (calls * operations) as f64 / seconds[4] / 1e9
    }))
}

fn ours(left: ArrayView2<f32>, right: ArrayView2<f32>, result: ArrayViewMut2<f32>) {
    multiply(
        Left::Dense(left),
        right,
        [Some(result)],
        #[inline(always)]
        |_, sums, [place]| *place = sums,
    );
}

fn faer(left: ArrayView2<f32>, right: ArrayView2<f32>, result: ArrayViewMut2<f32>) {
    let mut result = result.slice_move(s![.., ..right.ncols()]);
    let ((rows, columns), step) = (result.dim(), result.strides()[0]);
    // SAFETY: each pointer comes with the shape and the strides of its own view.
    let ([left, right], result) = unsafe {
        let view = |a: ArrayView2<f32>| {
            MatRef::from_raw_parts(a.as_ptr(), a.nrows(), a.ncols(), a.strides()[0], a.strides()[1])
        };
        (
            [left, right].map(view),
            MatMut::from_raw_parts_mut(result.as_mut_ptr(), rows, columns, step, 1),
        )
    };
    faer::linalg::matmul::matmul(result, Accum::Replace, left, right, 1.0, Par::Seq);
}

fn gemm(left: ArrayView2<f32>, right: ArrayView2<f32>, mut result: ArrayViewMut2<f32>) {
    let ((rows, depth), step) = (left.dim(), result.strides()[0]);
    let (a, b) = (left.strides(), right.strides());
    // SAFETY: as for `faer`.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            rows, right.ncols(), depth,
            result.as_mut_ptr(), 1, step, false,
            left.as_ptr(), a[1], a[0],
            right.as_ptr(), b[1], b[0],
            0.0, 1.0, false, false, false, gemm::Parallelism::None,
        )
    };
}

/// Measures the GFLOPS of nothing but independent fused multiply-adds.
struct Peak;

impl WithSimd for Peak {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ROUNDS: usize = 2_000_000;
        let factor = black_box(simd.splat_f32s(0.5));
        let (mut sums, start) = (black_box([factor; 12]), Instant::now());
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(factor, factor, *sum);
            }
        }
        black_box(sums);
        (2 * ROUNDS * sums.len() * S::F32_LANES) as f64 / start.elapsed().as_secs_f64() / 1e9
    }
}
