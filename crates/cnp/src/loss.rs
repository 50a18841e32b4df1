//! What training minimises: the mean over a batch's tasks of their targets' mean negative
//! log-likelihood, in the network's units.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use credence_kernels::loss::{gaussian, std_dev};
use credence_kernels::ops::{Gradient, Tape};
use credence_kernels::{Matrix, sigmoid, softplus};
use nn::Dataset;
use rayon::prelude::*;

use crate::network::{Network, Space};

/// The loss of one network.
pub(crate) struct Loss<'a> {
    pub network: &'a Network,
    pub space: &'a Space,
    pub min_std_dev: f32,
    /// Each value's gradient is weighed by its variance to this power (Seitzer et al., 2022).
    pub beta: f32,
    /// Whether errors are taken to be logistic and not Normal. The heavier tails make the centre a
    /// median, which outliers do not pull.
    pub is_logistic: bool,
}

/// The scale of the logistic distribution that has the 95% interval of a standard Normal.
pub(crate) const LOGISTIC_SCALE: f32 = 0.535;

/// One task's context and targets, as the network's rows with no padding.
type Sets<'a> = [&'a [f32]; 2];

/// About how many floats a layer's output may have, if a tape is to stay in the cache.
const FLOATS_OF_A_TAPE: usize = 40_000;

impl Loss<'_> {
    /// Of a `batch` of padded contexts and padded targets. Each thread takes a share of the tasks from end to end, so the threads
    /// meet only once.
    pub fn by_tape(
        &self,
        weights: &[f32],
        batch: &Dataset,
        mut gradient: Option<&mut [f32]>,
        spare: &Mutex<Vec<Matrix>>,
    ) -> f32 {
        let count = batch.rows();
        let padded = [0, 1].map(|part| batch.array(part).expect("a batch has both parts"));
        let sets = |task| {
            padded.each_ref().map(|all| self.unpadded(all.index_axis(ndarray::Axis(0), task)))
        };
        let shares = self.share_out((0..count).map(sets).collect());

        let mut spare = spare.lock().expect("no step has panicked");
        spare.resize_with(shares.len() - 1, || Matrix::stale(1, weights.len()));
        let wanted = gradient.is_some();
        let others = spare.iter_mut().map(|buffer| wanted.then(|| buffer.floats_mut()));
        let buffers = Vec::from_iter([gradient.as_deref_mut()].into_iter().chain(others));
        let busy = AtomicUsize::new(shares.len());
        let losses = shares.par_iter().zip(buffers).map(|(tasks, buffer)| {
            let loss = self.of_share(weights, tasks, count, buffer);
            finish_together(&busy);
            loss
        });
        let losses: Vec<f32> = losses.collect();
        if let Some(gradient) = gradient {
            add_up(gradient, &spare);
        }
        losses.iter().sum()
    }

    fn unpadded<'p>(&self, points: ndarray::ArrayViewD<'p, f32>) -> &'p [f32] {
        let (floats, shape) = (points.to_slice().unwrap_or_default(), self.network.shape);
        let has_y =
            |row: &&[f32]| row[shape.inputs + shape.outputs..].iter().any(|&mark| mark > 0.0);
        &floats[..shape.point() * floats.chunks(shape.point()).take_while(has_y).count()]
    }

    /// About how many rows a layer has for a task.
    fn rows(&self, sets: &Sets) -> usize {
        (sets[0].len() + sets[1].len()) / self.network.shape.point() + self.space.lattice.cells()
    }

    /// The tasks in a share for each thread, of about equal work.
    fn share_out<'t>(&self, mut tasks: Vec<Sets<'t>>) -> Vec<Vec<Sets<'t>>> {
        let mut shares = vec![(0, Vec::new()); rayon::current_num_threads().min(tasks.len())];
        tasks.sort_by_key(|sets| std::cmp::Reverse(self.rows(sets)));
        for sets in tasks {
            let (rows, share) = shares.iter_mut().min_by_key(|share| share.0).expect("it has one");
            *rows += self.rows(&sets);
            share.push(sets);
        }
        shares.into_iter().map(|(_, share)| share).collect()
    }

    fn of_share(
        &self,
        weights: &[f32],
        tasks: &[Sets],
        of: usize,
        sums: Option<&mut [f32]>,
    ) -> f32 {
        let mut gradient = sums.map(Gradient::new);
        let rows: usize = tasks.iter().map(|sets| self.rows(sets)).sum();
        let tapes = (rows * self.network.shape.width).div_ceil(FLOATS_OF_A_TAPE).max(1);
        let point = self.network.shape.point();
        let mut loss = 0.0;
        for tasks in tasks.chunks(tasks.len().div_ceil(tapes).max(1)) {
            let mut tape = Tape::new(weights, gradient.is_some());
            let [context, targets] = [0, 1].map(|part| {
                let rows: Vec<_> = tasks.iter().flat_map(|sets| sets[part].chunks(point)).collect();
                let counts = tasks.iter().map(|sets| sets[part].len() / point);
                tape.input(Arc::new(Matrix::from_rows(rows, point)), counts)
            });
            let encoded = self.network.encode(&mut tape, self.space, &context);
            let outputs = self.network.decode(&mut tape, self.space, &encoded, &targets);
            let mut slopes = Matrix::zeros(outputs.matrix.rows(), outputs.matrix.columns());
            loss += self.compare(tasks, of, &outputs.matrix, &mut slopes);
            if let Some(gradient) = &mut gradient {
                tape.backward(&outputs, slopes, gradient);
            }
        }
        loss
    }

    /// These tasks' part of the loss of a batch of `of`, with its gradient by the `outputs`.
    fn compare(&self, tasks: &[Sets], of: usize, outputs: &Matrix, slopes: &mut Matrix) -> f32 {
        let shape = self.network.shape;
        let (mut loss, mut row) = (0.0, 0);
        for [_, targets] in tasks {
            let values = || {
                let points = targets.chunks(shape.point());
                points.map(|point| point[shape.inputs..].split_at(shape.outputs))
            };
            // A target's mark is its weight.
            let count =
                values().flat_map(|(_, marks)| marks).filter(|&&mark| mark > 0.0).count() as f32;
            for (y, marks) in values() {
                let (means, raw) = outputs.row(row).split_at(shape.outputs);
                let (by_means, by_raw) = slopes.row_mut(row).split_at_mut(shape.outputs);
                for output in 0..shape.outputs {
                    let density = if self.is_logistic { logistic } else { gaussian };
                    let (term, slopes) =
                        density([means[output], raw[output]], self.min_std_dev, y[output]);
                    let mut share = marks[output] / (count * of as f32);
                    loss += share * term;
                    if self.beta > 0.0 {
                        share *= std_dev(raw[output], self.min_std_dev).powf(2.0 * self.beta);
                    }
                    [by_means[output], by_raw[output]] = slopes.map(|slope| share * slope);
                }
                row += 1;
            }
        }
        loss
    }
}

/// As [`gaussian`], for the logistic distribution with the same 95% interval.
fn logistic([mean, raw]: [f32; 2], min_std_dev: f32, target: f32) -> (f32, [f32; 2]) {
    let std_dev = std_dev(raw, min_std_dev);
    let scale = LOGISTIC_SCALE * std_dev;
    let z = (mean - target) / scale;
    let pull = 2.0 * sigmoid(z) - 1.0;
    (2.0 * softplus(z) - z + scale.ln(), [pull / scale, (1.0 - z * pull) / std_dev * sigmoid(raw)])
}

/// Waits a little for the other threads. One with no work soon sleeps, and waking it for the update
/// and the next step takes longer than this.
fn finish_together(busy: &AtomicUsize) {
    let (start, patience) = (Instant::now(), Duration::from_micros(300));
    busy.fetch_sub(1, Ordering::Relaxed);
    while busy.load(Ordering::Relaxed) > 0 && start.elapsed() < patience {
        std::thread::yield_now();
    }
}

/// Adds the other threads' gradients to the first one's.
fn add_up(sums: &mut [f32], others: &[Matrix]) {
    const PIECE: usize = 1 << 14;
    sums.par_chunks_mut(PIECE).enumerate().for_each(|(index, sums)| {
        for other in others {
            sums.iter_mut().zip(&other.floats()[index * PIECE..]).for_each(|(sum, x)| *sum += x);
        }
    });
}
