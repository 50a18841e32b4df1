//! From points onto a lattice, along it and off it again, forward and back.

use std::sync::Arc;

use super::{Rows, Tape, add_to};
use crate::ops::{FADES, Lattice, Linear, PRIOR, TAPS};
use crate::{LANES, Line, Matrix};

pub(super) fn spread(tape: &Tape, points: &Rows, outputs: usize, lattice: &Lattice) -> Rows {
    let mut cells = Matrix::zeros(points.tasks.len() * lattice.cells(), 2 * outputs);
    for (row, cell, weight) in links(points, lattice) {
        let values = &points.matrix.row(row)[lattice.0.len()..][..2 * outputs];
        add_to(cells.row_mut(cell), values, weight);
    }
    let mut result = Matrix::zeros(cells.rows(), FADES.len() * 2 * outputs);
    for (index, fade) in FADES.into_iter().enumerate() {
        let [height, width] = lattice.size();
        let across = blurred(&cells, fade, 1, width);
        let both = blurred(&across, fade, width, height);
        for (result, cell) in result.each_mut().zip(both.each()) {
            let result = &mut result.as_flattened_mut()[index * 2 * outputs..];
            let (sums, marks) = cell.as_flattened().split_at(outputs);
            for (output, (sum, marks)) in sums.iter().zip(marks).enumerate() {
                result[output] = sum / (PRIOR + marks);
                result[outputs + output] = marks / (1.0 + marks);
            }
        }
    }
    tape.input(Arc::new(result), points.tasks.iter().map(|_| lattice.cells()))
}

/// Each cell's sum of all along an axis of `count` cells, `stride` rows apart, weighed by `fade` to
/// the power of their distance. A running sum from each end makes that linear in the cells.
fn blurred(cells: &Matrix, fade: f32, stride: usize, count: usize) -> Matrix {
    let (mut sums, slice) = (cells.clone(), stride * cells.columns());
    let mut running = vec![0.0; slice];
    let runs =
        sums.floats_mut().chunks_mut(count * slice).zip(cells.floats().chunks(count * slice));
    vectorised!(for (sums, cells) in runs {
        for backward in [false, true] {
            running.fill(0.0);
            for at in (0..count).map(|at| slice * if backward { count - 1 - at } else { at }) {
                for ((running, sum), cell) in
                    running.iter_mut().zip(&mut sums[at..]).zip(&cells[at..])
                {
                    *sum += *running;
                    // Subnormal numbers are slow.
                    let next = fade * (*running + cell);
                    *running = if next.abs() < 1e-15 { 0.0 } else { next };
                }
            }
        }
    });
    sums
}

pub(super) fn read(tape: &mut Tape, cells: &Rows, points: &Rows, lattice: &Lattice) -> Rows {
    let (count, columns, source) = (cells.matrix.rows(), cells.matrix.columns(), cells.source);
    let links = links(points, lattice);
    let mut result = Matrix::zeros(points.matrix.rows(), columns);
    vectorised!(for &(row, cell, weight) in &links {
        add_to(result.row_mut(row), cells.matrix.row(cell), weight);
    });
    tape.record(result, points, move |slopes, gradient| {
        let mut sums = Matrix::zeros(count, columns);
        vectorised!(for &(row, cell, weight) in &links {
            add_to(sums.row_mut(cell), slopes.row(row), weight);
        });
        gradient.give(source, sums);
    })
}

/// Each point's row, with the row and the weight of each cell around it.
fn links(points: &Rows, lattice: &Lattice) -> Vec<(usize, usize, f32)> {
    let mut links = Vec::new();
    for (task, rows) in points.tasks.iter().enumerate() {
        for row in rows.clone() {
            let around = lattice.around(points.matrix.row(row)).filter(|link| link.1 > 0.0);
            links.extend(around.map(|(cell, weight)| (row, task * lattice.cells() + cell, weight)));
        }
    }
    links
}

pub(super) fn convolve(
    tape: &mut Tape,
    cells: &Rows,
    layer: Linear,
    lattice: &Lattice,
    step: usize,
) -> Rows {
    let stencil = Stencil { size: lattice.size(), down: layer.inputs / TAPS, step };
    let (inputs, weights) = (cells.clone(), &tape.weights[layer.weights()]);
    let mut result = Matrix::stale(cells.matrix.rows(), layer.stride());
    result.each_mut().for_each(|row| {
        row.as_flattened_mut().copy_from_slice(&tape.weights[layer.biases()]);
    });
    stencil.apply(&cells.matrix, weights.chunks(layer.stride()).collect(), &mut result);
    tape.record(result, cells, move |slopes, gradient| {
        gradient.add_to_biases(layer, &slopes);
        stencil.correlate(&inputs.matrix, &slopes, &mut gradient.weights[layer.weights()]);
        let mut sums = Matrix::zeros(slopes.rows(), slopes.columns());
        stencil.apply(&slopes, weights.chunks(layer.stride()).rev().collect(), &mut sums);
        gradient.give(inputs.source, sums);
    })
}

/// Which cells a convolution's taps fall on.
#[derive(Clone, Copy)]
struct Stencil {
    size: [usize; 2],
    /// How many rows of taps there are.
    down: usize,
    step: usize,
}

impl Stencil {
    /// Adds the convolution of `cells` with the weights of each tap to `sums`.
    fn apply(self, cells: &Matrix, taps: Vec<&[f32]>, sums: &mut Matrix) {
        let lines = cells.columns() / LANES;
        let sums: &mut [Line] = sums.floats_mut().as_chunks_mut().0;
        self.for_each_pair(
            cells,
            #[inline(always)]
            |first, row, line, padded| {
                let weights: [Line; TAPS] =
                    std::array::from_fn(|tap| taps[row * TAPS + tap].as_chunks().0[line]);
                let sums = sums[first * lines + line..].iter_mut().step_by(lines);
                for (sum, window) in sums.zip(padded.windows((TAPS - 1) * self.step + 1)) {
                    let mut total = *sum;
                    for (tap, weights) in weights.iter().enumerate() {
                        let cell = window[tap * self.step];
                        total = std::array::from_fn(|at| total[at] + weights[at] * cell[at]);
                    }
                    *sum = total;
                }
            },
        );
    }

    /// Adds the gradient by each tap's weights to `sums`.
    fn correlate(self, cells: &Matrix, slopes: &Matrix, sums: &mut [f32]) {
        let lines = cells.columns() / LANES;
        let slopes: &[Line] = slopes.floats().as_chunks().0;
        let sums: &mut [Line] = sums.as_chunks_mut().0;
        self.for_each_pair(
            cells,
            #[inline(always)]
            |first, row, line, padded| {
                let place = |tap: usize| (row * TAPS + tap) * lines + line;
                let mut totals: [Line; TAPS] = std::array::from_fn(|tap| sums[place(tap)]);
                let slopes = slopes[first * lines + line..].iter().step_by(lines);
                for (slope, window) in slopes.zip(padded.windows((TAPS - 1) * self.step + 1)) {
                    for (tap, total) in totals.iter_mut().enumerate() {
                        let cell = window[tap * self.step];
                        *total = std::array::from_fn(|at| total[at] + slope[at] * cell[at]);
                    }
                }
                totals.into_iter().enumerate().for_each(|(tap, total)| sums[place(tap)] = total);
            },
        );
    }

    /// Takes one line of columns of one row of the lattice at a time, with zeros on both sides.
    /// For each row of taps that reads it, `visit` gets the first cell of the row that it is read
    /// for, the row of taps, the line's index and those padded cells.
    fn for_each_pair(self, cells: &Matrix, mut visit: impl FnMut(usize, usize, usize, &[Line])) {
        let ([height, width], margin) = (self.size, TAPS / 2 * self.step);
        let lines = cells.columns() / LANES;
        let mut padded = Matrix::zeros(width + 2 * margin, LANES);
        let padded: &mut [Line] = padded.floats_mut().as_chunks_mut().0;
        let rows = cells.floats().as_chunks::<LANES>().0.chunks_exact(width * lines);
        vectorised!(for (index, cells) in rows.enumerate() {
            let (top, y) = (index - index % height, index % height);
            for line in 0..lines {
                let pairs = padded[margin..].iter_mut().zip(cells.chunks_exact(lines));
                pairs.for_each(|(place, cell)| *place = cell[line]);
                for row in 0..self.down {
                    let reader = (y + self.down / 2 * self.step).wrapping_sub(row * self.step);
                    if reader < height {
                        visit((top + reader) * width, row, line, padded);
                    }
                }
            }
        });
    }
}
