//! Counting complete data, for one family and for that family with one more parent.
//!
//! Each state has a bitmap of its rows, and a count is the number of bits that bitmaps share. That
//! handles hundreds of rows in an instruction, but costs more with each cell. So large tables are
//! counted row by row instead, and so are rows that have weights.

use std::sync::OnceLock;

use crate::{Data, VarId};

/// Up to this many passes over bitmaps are quicker than one over the rows.
const MOST_PASSES: usize = 320;

/// A variable with more states gets no bitmaps, which would outweigh its column.
const MOST_MAPPED_STATES: usize = 32;

pub(super) struct Counter<'a> {
    data: &'a Data,
    words: usize,
    /// The bitmaps of each variable's states, one after the other.
    bitmaps: Vec<Vec<u64>>,
    /// Each row's weight as a whole number of [`unit`]s, if the rows have weights.
    weights: Option<Vec<u32>>,
}

/// How many cases one count stands for. Weights are counted in fixed point, so that sums are exact
/// and the same code serves them.
pub(super) fn unit(data: &Data) -> f64 {
    const MOST_UNITS: f64 = (1_u32 << 31) as f64;
    let is_whole = data.weights().unwrap_or_default().iter().all(|weight| weight.fract() == 0.0);
    if data.weights().is_none() || (is_whole && data.cases() <= MOST_UNITS) {
        1.0
    } else {
        data.cases() / MOST_UNITS
    }
}

/// The rows in each cell of a table.
pub(super) struct Cells<'a> {
    counter: &'a Counter<'a>,
    scope: Vec<VarId>,
    pub counts: Vec<u32>,
    /// The cells that have rows, and their bitmaps, unless there are too many.
    occupied: Option<(Vec<usize>, Vec<u64>)>,
    positions: OnceLock<Vec<u32>>,
}

impl<'a> Counter<'a> {
    pub fn new(data: &'a Data) -> Self {
        let words = data.rows().div_ceil(64);
        let bitmaps = |(index, variable): (usize, &crate::Variable)| {
            let states = 0..if variable.len() <= MOST_MAPPED_STATES && data.weights().is_none() {
                variable.len() as u16
            } else {
                0
            };
            let word = |state, rows: &[u16]| {
                rows.iter()
                    .enumerate()
                    .fold(0, |word, (bit, &cell)| word | u64::from(cell == state) << bit)
            };
            let (column, mut bitmaps) =
                (data.column(VarId::at(index)), Vec::with_capacity(states.len() * words));
            crate::simd::vectorised(
                #[inline(always)]
                || {
                    for state in states {
                        for rows in column.chunks(64) {
                            bitmaps.push(word(state, rows));
                        }
                    }
                },
            );
            bitmaps
        };
        let unit = unit(data);
        let in_units =
            |weights: &[f64]| weights.iter().map(|w| (w / unit).round() as u32).collect();
        Self {
            data,
            words,
            weights: data.weights().map(in_units),
            bitmaps: data.variables().iter().enumerate().map(bitmaps).collect(),
        }
    }

    pub fn len_of(&self, id: VarId) -> usize {
        self.data.shared_variables().len_of(id)
    }

    /// How many families are worth handing to another thread.
    pub fn families_per_task(&self) -> usize {
        (1 << 14) / self.words + 1
    }

    /// The table over `scope`, of which the last variable varies fastest.
    pub fn cells(&self, scope: Vec<VarId>) -> Cells<'_> {
        let counts = vec![0; scope.iter().map(|&id| self.len_of(id)).product()];
        let occupied = self.occupied(&scope);
        let mut cells =
            Cells { counter: self, scope, counts, occupied, positions: OnceLock::new() };
        let mut counts = std::mem::take(&mut cells.counts);
        match &cells.occupied {
            Some((places, bitmaps)) => {
                places
                    .iter()
                    .zip(bitmaps.chunks(self.words))
                    .for_each(|(&at, rows)| counts[at] = shared(rows, rows));
            }
            None => self.tally(&mut counts, cells.positions().iter().map(|&at| at as usize)),
        }
        Cells { counts, ..cells }
    }

    /// Adds each row to the count at its position.
    #[inline]
    fn tally(&self, counts: &mut [u32], positions: impl Iterator<Item = usize>) {
        match &self.weights {
            None => positions.for_each(|at| counts[at] += 1),
            // A row without weight may still have missing cells, and so no position.
            Some(weights) => positions
                .zip(weights)
                .filter(|row| *row.1 > 0)
                .for_each(|(at, weight)| counts[at] += weight),
        }
    }

    fn occupied(&self, scope: &[VarId]) -> Option<(Vec<usize>, Vec<u64>)> {
        let (mut places, mut bitmaps) = (vec![0], vec![u64::MAX; self.words]);
        for &id in scope {
            let (len, states) = (self.len_of(id), &self.bitmaps[id.index()]);
            if states.is_empty() || places.len() * len > MOST_PASSES {
                return None;
            }
            let (mut finer_places, mut finer) =
                (Vec::new(), Vec::with_capacity(bitmaps.len() * len));
            for (place, rows) in places.iter().zip(bitmaps.chunks(self.words)) {
                for (state, with_state) in states.chunks(self.words).enumerate() {
                    let start = finer.len();
                    finer.extend(rows.iter().zip(with_state).map(|(a, b)| a & b));
                    match finer[start..].iter().any(|&word| word != 0) {
                        true => finer_places.push(place * len + state),
                        false => finer.truncate(start),
                    }
                }
            }
            (places, bitmaps) = (finer_places, finer);
        }
        Some((places, bitmaps))
    }
}

impl Cells<'_> {
    /// The counts with one more variable, which varies slowest.
    pub fn split_by(&self, id: VarId) -> Vec<u32> {
        let Counter { data, words, bitmaps, .. } = self.counter;
        let (size, len) = (self.counts.len(), self.counter.len_of(id));
        let mut counts = vec![0; size * len];
        let is_quick =
            |places: &[usize]| places.len() * (len - 1) <= MOST_PASSES && len <= MOST_MAPPED_STATES;
        let Some((places, cells)) = self.occupied.as_ref().filter(|occupied| is_quick(&occupied.0))
        else {
            let rows = self.positions().iter().zip(data.column(id));
            let positions = rows.map(|(&at, &state)| usize::from(state) * size + at as usize);
            self.counter.tally(&mut counts, positions);
            return counts;
        };
        for (&at, rows) in places.iter().zip(cells.chunks(*words)) {
            // The last state has the rows that are left.
            let mut left = self.counts[at];
            for (state, with_state) in bitmaps[id.index()].chunks(*words).enumerate() {
                let count =
                    if state + 1 == len || left == 0 { left } else { shared(rows, with_state) };
                (counts[state * size + at], left) = (count, left - count);
            }
        }
        counts
    }

    fn positions(&self) -> &[u32] {
        self.positions.get_or_init(|| {
            let mut positions = Vec::new();
            self.counter.data.positions(&self.scope, &mut positions);
            positions
        })
    }
}

/// The number of bits that are set in both.
fn shared(a: &[u64], b: &[u64]) -> u32 {
    crate::simd::vectorised(
        #[inline(always)]
        || a.iter().zip(b).map(|(a, b)| u64::from((a & b).count_ones())).sum::<u64>(),
    ) as u32
}
