//! Tables that would train or predict without a fault, and wrongly.

use std::cell::LazyCell;
use std::collections::HashSet;

use credence_files::{Row, TableReader};
use ndarray::ArrayRef2;

use super::{Member, Series};
use crate::units::Units;
use crate::{Error, Result};

/// Refuses an output with no values, or with one so far out that it would set the scale.
pub(super) fn outputs(series: &Series, held_out: &Series, units: &Units) -> Result<()> {
    for (output, name) in series.columns.y.iter().enumerate() {
        let mut values = Vec::new();
        for member in series.members.iter().chain(&held_out.members) {
            for &y in member.y.column(output).into_iter().filter(|y| !y.is_nan()) {
                values.push((units.warp(y)?, y, &member.name));
            }
        }
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Some(ends) = values.first().zip(values.last()) else {
            return Err(Error::Points(format!("column `{name}` has no value to learn from")));
        };
        if values.len() < 30 {
            continue;
        }
        let outer = values.len().div_ceil(100);
        let (low, high) = (values[outer], values[values.len() - 1 - outer]);
        let is_far =
            |y: f64| high.0 > low.0 && (low.0 - y).max(y - high.0) > 20.0 * (high.0 - low.0);
        if let Some((_, y, owner)) = [ends.0, ends.1].into_iter().find(|end| is_far(end.0)) {
            return Err(Error::Points(format!(
                "series `{owner}` has {y} in column `{name}`, where nearly all values lie from {} \
                 to {}; empty the cell if that is a slip or a code, or else model the logarithm",
                low.1, high.1
            )));
        }
    }
    Ok(())
}

/// Refuses a held-out series that is a training series too. Two files may well number theirs alike,
/// so the name does not decide.
pub(super) fn apart(series: &Series, held_out: &Series) -> Result<()> {
    let bits = |member: &Member| (member.x.mapv(f64::to_bits), member.y.mapv(f64::to_bits));
    let shared = held_out.members.iter().find(|held| {
        let found = series.members.binary_search_by(|member| member.name.cmp(&held.name));
        found.is_ok_and(|at| bits(&series.members[at]) == bits(held) && !held.x.is_empty())
    });
    shared.map_or(Ok(()), |held| {
        Err(Error::Points(format!("series `{}` is both trained on and held out", held.name)))
    })
}

/// In a table without the column of the series, looks for another that seems to name them.
#[derive(Default)]
pub(super) struct Namesakes {
    /// Each unused column that has had no empty cell and no decimals, with its values.
    columns: Vec<(usize, HashSet<String>)>,
    rows: usize,
}

impl Namesakes {
    const MOST_ROWS: usize = 10_000;

    pub fn new(unused: impl Iterator<Item = usize>) -> Self {
        Self { columns: unused.map(|column| (column, HashSet::new())).collect(), rows: 0 }
    }

    pub fn take(&mut self, row: Row) {
        if self.rows < Self::MOST_ROWS {
            self.rows += 1;
            self.columns.retain_mut(|(column, values)| {
                values.insert(row.text(*column).into());
                let is_measured = matches!(row.parse(*column), Ok(Some(x)) if x.fract() != 0.0);
                !is_measured && !row.text(*column).is_empty()
            });
        }
    }

    /// Refuses a column that varies, if its values repeat or the `x` do.
    pub fn check(&self, table: &TableReader, series: &str, x: &ArrayRef2<f64>) -> Result<()> {
        let places = || x.outer_iter().map(|x| x.mapv(f64::to_bits)).collect::<HashSet<_>>().len();
        let x_repeat = LazyCell::new(|| places() < x.nrows());
        let mut varying = self.columns.iter().filter(|(_, values)| values.len() > 1);
        let found = varying.find(|(_, values)| 2 * values.len() <= self.rows || *x_repeat);
        found.map_or(Ok(()), |&(column, _)| {
            let problem = format!(
                "it has no column `{series}`, but `{}` seems to tell several series apart; rename \
                 that, or add `{series}` with one name if it is all one series",
                table.columns()[column]
            );
            Err(credence_files::Error::format(table.path(), problem).into())
        })
    }
}
