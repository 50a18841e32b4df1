//! Drawing variables after their parents, a column of a block of rows at a time.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use rayon::prelude::*;

use super::Query;
use crate::model::UNKNOWN;
use crate::simd::vectorised;
use crate::{Data, Error, Factor, VarId};

pub(crate) type Random = Xoshiro256PlusPlus;

/// One of the independent streams of a seed.
pub(crate) fn stream(seed: u64, index: usize) -> Random {
    Random::seed_from_u64(SplitMix64::seed_from_u64(seed).next_u64().wrapping_add(index as u64))
}

/// A state, drawn in proportion to `weights`, of which one is above 0.
pub(super) fn draw(weights: &[f64], random: &mut Random) -> usize {
    let share = (random.next_u64() >> 11) as f64 / (1_u64 << 53) as f64;
    let (mut left, mut chosen) = (share * weights.iter().sum::<f64>(), 0);
    for (state, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        (chosen, left) = (state, left - weight);
        if left < 0.0 {
            break;
        }
    }
    chosen
}

pub(super) struct Forward<'a> {
    query: &'a Query<'a>,
    /// Each variable, with the thresholds between its states for each row of its table.
    steps: Vec<(VarId, Vec<u64>)>,
}

impl<'a> Forward<'a> {
    /// For the variables that `is_drawn` accepts. One without a table is drawn uniformly.
    pub fn new(query: &'a Query, is_drawn: impl Fn(VarId) -> bool) -> Self {
        let graph = query.graph;
        let step = |id: VarId| {
            let (width, mut thresholds) = (graph.len_of(id), Vec::new());
            let uniform = vec![1.0; width];
            for row in graph.conditional(id).map_or(&uniform[..], Factor::values).chunks(width) {
                // Trailing zeros reach 2^63 exactly, which no draw does.
                let (total, mut sum): (f64, _) = (row.iter().sum(), 0.0);
                thresholds.extend(row[..width - 1].iter().map(|p| {
                    sum += p;
                    (sum / total * (1_u64 << 63) as f64) as u64
                }));
            }
            (id, thresholds)
        };
        let drawn = graph.parents_first().into_iter().filter(|&id| is_drawn(id));
        Self { query, steps: drawn.map(step).collect() }
    }

    /// Cuts `count` rows into blocks, in which each variable has its state in `states` or else 0.
    /// `work` does each on some thread, and `gather` gets the results in order.
    pub fn blocks<T: Send, E: From<Error>>(
        &self,
        (count, seed): (usize, u64),
        states: &[u16],
        work: impl Fn(Data, &mut Random) -> T + Sync,
        mut gather: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        // Few enough to stay in the cache, and for the allocator to reuse their memory.
        let at_once = match rayon::current_num_threads() {
            1 => 1,
            threads => 4 * threads,
        };
        let rows = ((1 << 21) / states.len().max(1)).clamp(16, 2048);
        let block = |index: usize| {
            let rows = rows.min(count - index * rows);
            let column = |&state: &u16| vec![if state == UNKNOWN { 0 } else { state }; rows];
            let variables = self.query.graph.shared_variables().clone();
            let data = Data::from_columns(variables, states.iter().map(column).collect(), rows);
            work(data, &mut stream(seed, index))
        };
        let blocks = count.div_ceil(rows);
        for first in (0..blocks).step_by(at_once) {
            self.query.stop.check()?;
            let some = (first..blocks.min(first + at_once)).into_par_iter();
            some.map(block).collect::<Vec<_>>().into_iter().try_for_each(&mut gather)?;
        }
        Ok(())
    }

    /// Draws its variables in each row.
    pub fn fill(&self, data: &mut Data, random: &mut Random) {
        let (mut rows, mut draws) = (Vec::new(), vec![0; data.rows()]);
        for (id, thresholds) in &self.steps {
            data.positions(self.query.graph.parents(*id), &mut rows);
            // No output of this generator depends on the one before, so several are made at once.
            let seed = random.next_u64();
            vectorised(
                #[inline(always)]
                || {
                    let mut source = SplitMix64::seed_from_u64(seed);
                    for draw in &mut draws {
                        *draw = source.next_u64() >> 1;
                    }
                },
            );
            let cells = data.column_mut(*id).iter_mut().zip(rows.iter().zip(&draws));
            match self.query.graph.len_of(*id) - 1 {
                0 => {}
                1 => few::<1>(cells, thresholds),
                2 => few::<2>(cells, thresholds),
                3 => few::<3>(cells, thresholds),
                4 => few::<4>(cells, thresholds),
                steps => cells.for_each(|(cell, (&row, draw))| {
                    let row = &thresholds[row as usize * steps..][..steps];
                    *cell = row.partition_point(|threshold| threshold <= draw) as u16;
                }),
            }
        }
    }
}

/// Counts the thresholds below each draw, which takes no branch.
#[inline(never)]
fn few<'a, const STEPS: usize>(
    cells: impl Iterator<Item = (&'a mut u16, (&'a u32, &'a u64))>,
    thresholds: &[u64],
) {
    let rows = thresholds.as_chunks::<STEPS>().0;
    for (cell, (&row, draw)) in cells {
        *cell = rows[row as usize].iter().map(|threshold| u16::from(threshold <= draw)).sum();
    }
}
