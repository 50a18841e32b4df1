//! Points as a table lists them, before they are sorted into series.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};

use super::Member;

/// Some rows of a table, in its order.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Points {
    /// Each row's series. It is empty for a table without that column.
    pub series: Vec<String>,
    /// `[rows, inputs]`, with NaN for a missing value.
    pub x: Array2<f64>,
    /// `[rows, outputs]`, with NaN for a missing value.
    pub y: Array2<f64>,
    /// Each row's cells in the columns that were asked to be kept.
    pub kept: Vec<Vec<String>>,
}

impl Points {
    /// Places to predict at, with no series and no y.
    pub fn at(x: Array2<f64>, outputs: usize) -> Self {
        let (y, kept) =
            (Array2::from_elem((x.nrows(), outputs), f64::NAN), vec![vec![]; x.nrows()]);
        Self { series: Vec::new(), x, y, kept }
    }

    /// All the rows once for each of `members`, under its name.
    pub fn for_each_of(&self, members: &[Member]) -> Self {
        let rows = Vec::from_iter(members.iter().flat_map(|_| 0..self.x.nrows()));
        Self {
            series: members.iter().flat_map(|one| vec![one.name.clone(); self.x.nrows()]).collect(),
            x: self.x.select(Axis(0), &rows),
            y: self.y.select(Axis(0), &rows),
            kept: rows.iter().map(|&row| self.kept[row].clone()).collect(),
        }
    }

    /// Whether this input is 1, or its only category, at some times, and empty at the others.
    pub(super) fn is_flag(&self, input: usize) -> bool {
        let x = self.x.column(input);
        let is_off = |row: usize| x[row].is_nan() && self.y.row(row).iter().any(|y| !y.is_nan());
        let comes_and_goes = |rows: Vec<usize>| {
            rows[1..].iter().any(|&row| x[row] == 1.0)
                && rows.into_iter().filter(|&row| is_off(row)).count() > 1
        };
        x.iter().any(|x| x.is_nan())
            && x.iter().all(|&x| x.is_nan() || x == 1.0)
            && self.by_series().into_values().any(comes_and_goes)
    }

    /// If no series has two different values of this input, fills its gaps with the series' own.
    pub(super) fn spread_constant(&mut self, input: usize) {
        if !self.x.column(input).iter().any(|value| value.is_nan()) {
            return;
        }
        let mut filled = self.x.column(input).to_owned();
        for rows in self.by_series().into_values() {
            let mut known = rows.iter().map(|&row| filled[row]).filter(|value| !value.is_nan());
            let Some(first) = known.next() else { continue };
            if known.any(|value| value != first) {
                return;
            }
            rows.iter().for_each(|&row| filled[row] = first);
        }
        self.x.column_mut(input).assign(&filled);
    }

    /// The rows of each series. In a table without that column, the one series has no name.
    pub fn by_series(&self) -> BTreeMap<&str, Vec<usize>> {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for row in 0..self.x.nrows() {
            rows.entry(self.series.get(row).map_or("", String::as_str)).or_default().push(row);
        }
        rows
    }
}
