//! How much two variables say about each other, given some more.

use super::counts::{Counter, unit};
use super::search::LARGEST_TABLE;
use crate::dist::{ChiSquared, Univariate};
use crate::model::UNKNOWN;
use crate::{Data, VarId};

pub(super) struct Tester<'a> {
    data: &'a Data,
    counter: Counter<'a>,
    unit: f64,
    is_complete: Vec<bool>,
}

/// The G² statistic, which is twice the cases times the conditional mutual information.
#[derive(Default)]
pub(super) struct GSquared {
    pub statistic: f64,
    /// Rows and columns that have no cases add no degree of freedom.
    freedom: f64,
}

impl<'a> Tester<'a> {
    pub fn new(data: &'a Data) -> Self {
        let ids = (0..data.variables().len()).map(VarId::at);
        let is_complete = ids.map(|id| !data.column(id).contains(&UNKNOWN)).collect();
        Self { data, counter: Counter::new(data), unit: unit(data), is_complete }
    }

    /// It uses the rows in which all these variables are known. `None` if the table is too large.
    pub fn test(&self, one: VarId, other: VarId, given: &[VarId]) -> Option<GSquared> {
        let scope = [&[one], given, &[other]].concat();
        let lens = scope.iter().map(|&id| self.counter.len_of(id));
        let size =
            Some(lens.fold(1, usize::saturating_mul)).filter(|&size| size <= LARGEST_TABLE)?;
        let mut counts = vec![0.0; size];
        if scope.iter().all(|id| self.is_complete[id.index()]) {
            let whole = self.counter.cells(scope[1..].into()).split_by(one);
            counts
                .iter_mut()
                .zip(whole)
                .for_each(|(count, units)| *count = self.unit * f64::from(units));
        } else {
            self.data.count_known(&scope, &mut counts);
        }

        let (height, width) = (self.counter.len_of(one), self.counter.len_of(other));
        let (mut found, mut rows, mut columns) =
            (GSquared::default(), vec![0.0; height], vec![0.0; width]);
        for stratum in (0..size / height).step_by(width) {
            let row = |state: usize| &counts[state * (size / height) + stratum..][..width];
            columns.fill(0.0);
            for (state, sum) in rows.iter_mut().enumerate() {
                *sum = row(state).iter().sum();
                columns.iter_mut().zip(row(state)).for_each(|(sum, count)| *sum += count);
            }
            let spare =
                |sums: &[f64]| sums.iter().filter(|&&sum| sum > 0.0).count().saturating_sub(1);
            let (freedom, total) = (spare(&rows) * spare(&columns), rows.iter().sum::<f64>());
            found.freedom += freedom as f64;
            for (state, sum) in rows.iter().enumerate().filter(|_| freedom > 0) {
                let cells = row(state).iter().zip(&columns).filter(|cell| *cell.0 > 0.0);
                found.statistic += cells
                    .map(|(n, column)| 2.0 * n * (n * total / (sum * column)).ln())
                    .sum::<f64>();
            }
        }
        Some(found)
    }
}

impl GSquared {
    /// The chance of so large a statistic if the two are independent.
    pub fn p_value(&self) -> f64 {
        ChiSquared::new(self.freedom).map_or(1.0, |reference| reference.survival(self.statistic))
    }
}
