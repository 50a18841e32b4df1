//! Many related series, from a table to a trained model and on to predictions.

mod checks;
mod columns;
mod evaluation;
mod forecast;
mod guided;
mod reader;
mod rows;
mod tasks;
mod training;
mod variation;
mod warning;

use std::collections::BTreeSet;

use credence_files::AsTable;
use ndarray::{Array2, ArrayRef2, Axis};
use nn::Rng;
use rand::seq::SliceRandom;

pub use columns::Columns;
pub use credence_files::Notation;
pub use evaluation::Evaluation;
pub use forecast::{Forecast, Forecaster};
pub use reader::PointReader;
pub use rows::Points;
pub use training::Report;
pub use warning::Warning;

use crate::{Error, Result, points};

/// Related series, in the order of their names. They may differ in length and in their x.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    columns: Columns,
    members: Vec<Member>,
    skipped_rows: usize,
}

/// One of some [`Series`]. Its points are in order of x, and each has a y.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// `[points, inputs]`.
    pub x: Array2<f64>,
    /// `[points, outputs]`, with NaN for a missing value.
    pub y: Array2<f64>,
    group: String,
}

impl Series {
    /// Reads a table with a row for each point, in any order. Rows that lack an x or every y
    /// are [left out](Self::skipped_rows).
    pub fn read(table: impl AsTable, columns: &Columns) -> Result<Self> {
        let mut reader = PointReader::open(table, columns)?.keep(columns.group.as_slice())?;
        // For a model's columns, a table may well hold one series that has no name.
        if columns.notations.is_empty() {
            reader.need_series()?;
        }
        let points = reader.read_data()?;
        Self::of(reader.columns(), &points, columns.group.as_deref())
    }

    /// From a name, an x `[points, inputs]` and a y `[points, outputs]` for each series. The x are
    /// numbers, and NaN stands for a missing y.
    pub fn new(
        columns: Columns,
        series: impl IntoIterator<Item = (String, Array2<f64>, Array2<f64>)>,
    ) -> Result<Self> {
        let member = |(name, x, y): (String, Array2<f64>, Array2<f64>)| {
            points::check_pairs(&x, &y, [columns.x.len(), columns.y.len()])
                .map_err(|error| Error::Points(format!("in series `{name}`, {error}")))?;
            Ok(Member::new(name.clone(), name, &x, &y, (0..x.nrows()).collect()))
        };
        let mut members = series.into_iter().map(member).collect::<Result<Vec<_>>>()?;
        members.sort_by(|a, b| a.name.cmp(&b.name));
        let notations = vec![Notation::Number; columns.x.len()];
        Ok(Self { columns: Columns { notations, ..columns }, members, skipped_rows: 0 })
    }

    /// The columns, as the table names and writes them.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The series themselves.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// How many of the table's rows lacked an x or every y.
    pub fn skipped_rows(&self) -> usize {
        self.skipped_rows
    }

    /// Those series that `first` is true for, given the place and the series, and the others.
    pub fn partition(&self, mut first: impl FnMut(usize, &Member) -> bool) -> (Self, Self) {
        let all = self.members.iter().cloned().enumerate();
        let parts: (Vec<_>, Vec<_>) = all.partition(|(at, member)| first(*at, member));
        let with = |part: Vec<(usize, Member)>| Self {
            columns: self.columns.clone(),
            members: part.into_iter().map(|(_, member)| member).collect(),
            skipped_rows: 0,
        };
        (with(parts.0), with(parts.1))
    }

    /// The series to train on, and those of a random sixth of the [groups](Columns::group) to
    /// validate on. Series of one point, which can test nothing, are not counted.
    pub fn hold_out(&self, seed: u64) -> Result<(Self, Self)> {
        let usable = self.members.iter().filter(|member| member.x.nrows() > 1);
        let mut groups = Vec::from_iter(BTreeSet::from_iter(usable.map(|member| &member.group)));
        if groups.len() < 2 {
            let is_grouped = self.members.iter().any(|member| member.group != member.name);
            return Err(Error::Points(format!(
                "a neural process learns from many related series of two or more points, and holds \
                 some out to check itself, but by column `{}` there {} {}{}; a forecast of the \
                 next points needs only one",
                self.columns.series,
                if groups.len() == 1 { "is" } else { "are" },
                groups.len(),
                if is_grouped { " group of them" } else { "" },
            )));
        }
        groups.shuffle(&mut Rng::new(seed));
        let held = BTreeSet::from_iter(&groups[..groups.len().div_ceil(6).min(1_000)]);
        Ok(self.partition(|_, member| !held.contains(&&member.group)))
    }

    /// Its columns, with the inputs marked that vary in none of its series.
    fn marked_columns(&self) -> Columns {
        let is_constant = |&input: &usize| {
            self.members
                .iter()
                .all(|one| one.x.column(input).iter().all(|&x| x == one.x[[0, input]]))
        };
        let mut columns = self.columns.clone();
        columns.constant = (0..columns.x.len()).filter(is_constant).collect();
        // A series may repeat one x.
        if columns.constant.len() == columns.x.len() {
            columns.constant.remove(0);
        }
        columns
    }

    /// Sorts rows into series. With a `group` column, that is the first one kept.
    fn of(columns: Columns, points: &Points, group: Option<&str>) -> Result<Self> {
        let mut members = Vec::new();
        for (name, rows) in points.by_series() {
            let group_of = |row: usize| group.map_or(name, |_| &points.kept[row][0]);
            let own = group_of(rows[0]);
            if let Some(other) = rows.iter().map(|&row| group_of(row)).find(|&other| other != own) {
                return Err(Error::Points(format!(
                    "series `{name}` has both `{own}` and `{other}` in column `{}`, but must lie \
                     in one group",
                    group.unwrap_or_default()
                )));
            }
            members.push(Member::new(name.into(), own.into(), &points.x, &points.y, rows));
        }
        let used: usize = members.iter().map(|member| member.x.nrows()).sum();
        Ok(Self { columns, members, skipped_rows: points.x.nrows() - used })
    }
}

impl Member {
    fn new(
        name: String,
        group: String,
        x: &ArrayRef2<f64>,
        y: &ArrayRef2<f64>,
        mut rows: Vec<usize>,
    ) -> Self {
        rows.retain(|&row| {
            !x.row(row).iter().any(|value| value.is_nan())
                && !y.row(row).iter().all(|value| value.is_nan())
        });
        points::sort(&mut rows, x, y);
        Self { name, group, x: x.select(Axis(0), &rows), y: y.select(Axis(0), &rows) }
    }
}
