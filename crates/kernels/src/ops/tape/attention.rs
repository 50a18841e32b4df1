//! Attention, forward and back. A head's scores have a row for each key and a column for each
//! query, so that the softmax runs down the columns of whole vectors and needs no mask.

use std::ops::Range;

use ndarray::ArrayView2;

use super::linear::product;
use super::{Rows, Tape};
use crate::ops::HEAD;
use crate::{Matrix, Product, Start, exp};

/// How many queries are taken at a time, which bounds the memory when no gradient is wanted.
const BLOCK: usize = 64;
/// 1 over the root of a head's width.
const SCALE: f32 = 0.25;

/// Some queries of one task, with that task's keys.
struct Block {
    queries: Range<usize>,
    keys: Range<usize>,
    /// For each head, how much each query takes from each key.
    shares: Vec<Matrix>,
}

pub(super) fn attend(tape: &mut Tape, queries: &Rows, keys: &Rows, values: &Rows) -> Rows {
    let width = queries.matrix.columns();
    let mut result = Matrix::zeros(queries.matrix.rows(), width);
    let mut blocks = Vec::new();
    for (asking, seen) in queries.tasks.iter().zip(&*keys.tasks).filter(|task| !task.1.is_empty()) {
        for top in asking.clone().step_by(BLOCK) {
            let rows = top..asking.end.min(top + BLOCK);
            let mut block = Block { queries: rows, keys: seen.clone(), shares: Vec::new() };
            let upright = block.transposed(&queries.matrix);
            for head in (0..width).step_by(HEAD) {
                let mut shares = block.pairwise(&keys.matrix, &upright, head);
                softmax(&mut shares);
                let from = values.matrix.onward(seen.start, head);
                mix(block.used(&shares).t(), from, result.onward_mut(top, head), width);
                block.shares.extend(tape.notes.is_some().then_some(shares));
            }
            blocks.push(block);
        }
    }
    let operands = [queries, keys, values].map(Rows::clone);
    tape.record(result, queries, move |slopes, gradient| {
        let mut sums = operands.each_ref().map(|rows| Matrix::zeros(rows.matrix.rows(), width));
        let matrices = operands.each_ref().map(|rows| &*rows.matrix);
        blocks.iter().for_each(|block| block.backward(matrices, &slopes, &mut sums));
        operands.iter().zip(sums).for_each(|(rows, sum)| gradient.give(rows.source, sum));
    })
}

impl Block {
    fn backward(&self, operands: [&Matrix; 3], slopes: &Matrix, sums: &mut [Matrix; 3]) {
        let ([queries, keys, values], [by_queries, by_keys, by_values]) = (operands, sums);
        let (query, key, width) = (self.queries.start, self.keys.start, slopes.columns());
        let upright = self.transposed(slopes);
        for (head, shares) in (0..width).step_by(HEAD).zip(&self.shares) {
            let mut by_scores = self.pairwise(values, &upright, head);
            unsoftmax(&mut by_scores, shares);
            let by_scores = self.used(&by_scores);
            mix(
                self.used(shares),
                slopes.onward(query, head),
                by_values.onward_mut(key, head),
                width,
            );
            mix(by_scores, queries.onward(query, head), by_keys.onward_mut(key, head), width);
            mix(by_scores.t(), keys.onward(key, head), by_queries.onward_mut(query, head), width);
        }
    }

    /// The queries' rows of `matrix`, as columns.
    fn transposed(&self, matrix: &Matrix) -> Matrix {
        let floats = &matrix.onward(self.queries.start, 0)[..self.queries.len() * matrix.columns()];
        Matrix::transposed(floats, matrix.columns())
    }

    /// Within a head, the product of each key's row of `matrix` with each column of `upright`.
    fn pairwise(&self, matrix: &Matrix, upright: &Matrix, head: usize) -> Matrix {
        let columns = upright.columns();
        let mut result = Matrix::stale(self.keys.len(), columns);
        let left = matrix.view(self.keys.clone(), head..head + HEAD);
        product(left, upright.onward(head, 0), columns, Start::Zero)
            .write(result.floats_mut(), columns);
        result
    }

    /// A head's matrix without its padding.
    fn used<'a>(&self, matrix: &'a Matrix) -> ArrayView2<'a, f32> {
        matrix.view(0..self.keys.len(), 0..self.queries.len())
    }
}

/// Adds `shares` times one head's columns of some rows to the same columns of others.
fn mix(shares: ArrayView2<f32>, from: &[f32], to: &mut [f32], width: usize) {
    Product { stride: width, ..product(shares.view(), from, HEAD, Start::Output) }.write(to, width);
}

fn softmax(scores: &mut Matrix) {
    // The key that is always there has a score of zero.
    let (mut tops, mut sums) = ([0.0; BLOCK], [0.0; BLOCK]);
    vectorised!({
        let (tops, sums) = (tops.as_chunks_mut::<HEAD>().0, sums.as_chunks_mut::<HEAD>().0);
        for row in scores.each() {
            for (top, line) in tops.iter_mut().zip(row) {
                for (top, &score) in top.iter_mut().zip(line) {
                    *top = if score > *top { score } else { *top };
                }
            }
        }
        for row in scores.each_mut() {
            for ((line, top), sum) in row.iter_mut().zip(&*tops).zip(&mut *sums) {
                let (mut odds, top) = (*line, *top);
                for lane in 0..HEAD {
                    odds[lane] = exp(SCALE * (odds[lane] - top[lane]));
                }
                *line = odds;
                sum.iter_mut().zip(odds).for_each(|(sum, odds)| *sum += odds);
            }
        }
        for (sum, top) in sums.as_flattened_mut().iter_mut().zip(tops.as_flattened()) {
            *sum = (*sum + exp(-SCALE * top)).recip();
        }
        for row in scores.each_mut() {
            for (line, &factor) in row.iter_mut().zip(&*sums) {
                line.iter_mut().zip(factor).for_each(|(odds, factor)| *odds *= factor);
            }
        }
    });
}

/// Turns the gradient by the `shares` into that by the scores.
fn unsoftmax(slopes: &mut Matrix, shares: &Matrix) {
    let mut means = [[0.0; HEAD]; BLOCK / HEAD];
    vectorised!({
        for (slopes, shares) in slopes.each().zip(shares.each()) {
            for ((mean, slope), share) in means.iter_mut().zip(slopes).zip(shares) {
                *mean = std::array::from_fn(|lane| mean[lane] + slope[lane] * share[lane]);
            }
        }
        for (slopes, shares) in slopes.each_mut().zip(shares.each()) {
            for ((mean, slope), share) in means.iter().zip(slopes).zip(shares) {
                *slope = std::array::from_fn(|at| SCALE * share[at] * (slope[at] - mean[at]));
            }
        }
    });
}
