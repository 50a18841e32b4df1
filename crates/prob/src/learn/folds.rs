//! The folds of a cross-validation.

use rand::seq::SliceRandom;

use crate::infer::stream;
use crate::{Data, VarId};

/// Rows that are shuffled, sorted by class, and dealt out in turn. A row of many cases is dealt in
/// pieces, since holding out all cases of one combination would hide it from training.
pub(super) struct Folds<'a> {
    data: &'a Data,
    count: usize,
    /// The fold that gets each row's first piece.
    starts: Vec<usize>,
}

impl<'a> Folds<'a> {
    pub fn new(data: &'a Data, target: Option<VarId>, count: usize, seed: u64) -> Self {
        let mut rows = Vec::from_iter(0..data.rows());
        rows.shuffle(&mut stream(seed, 2));
        rows.sort_by_key(|&row| target.map(|id| data.column(id)[row]));
        let (mut folds, mut next) = (Self { data, count, starts: vec![0; data.rows()] }, 0);
        for row in rows {
            folds.starts[row] = next;
            next = (next + folds.pieces(row)) % count;
        }
        folds
    }

    /// The cases to train on, and those of the `fold`.
    pub fn split(&self, fold: usize) -> [Data; 2] {
        [false, true].map(|is_test| {
            let pieces = |row| {
                let held = usize::from(self.holds(fold, row));
                if is_test { held } else { self.pieces(row) - held }
            };
            let rows = Vec::from_iter((0..self.data.rows()).filter(|&row| pieces(row) > 0));
            let weight =
                |&row: &usize| self.data.weight(row) * pieces(row) as f64 / self.pieces(row) as f64;
            match self.data.weights() {
                Some(_) => self.data.select(&rows).reweighted(rows.iter().map(weight).collect()),
                None => self.data.select(&rows),
            }
        })
    }

    fn pieces(&self, row: usize) -> usize {
        (self.data.weight(row) as usize).clamp(1, self.count)
    }

    fn holds(&self, fold: usize, row: usize) -> bool {
        (fold + self.count - self.starts[row]) % self.count < self.pieces(row)
    }
}
