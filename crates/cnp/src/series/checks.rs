//! Tables that would train or predict without a fault, and wrongly.

use std::cell::LazyCell;
use std::collections::HashSet;

use credence_files::{Strays, Table};
use ndarray::ArrayRef2;

use super::{Member, Series};
use crate::units::Units;
use crate::{Error, Result};

/// Refuses an output with no values, or with one so far out that it would set the scale.
pub(super) fn outputs(series: &Series, held_out: &Series, units: &Units) -> Result<()> {
    for (output, name) in series.columns.y.iter().enumerate() {
        let values = || {
            let members = series.members.iter().chain(&held_out.members);
            let all =
                members.flat_map(|one| one.y.column(output).into_iter().map(move |&y| (y, one)));
            all.filter(|(y, _)| !y.is_nan())
        };
        let warped = values().map(|(y, _)| units.warp(y)).collect::<Result<Vec<_>>>()?;
        if warped.is_empty() {
            return Err(Error::Points(format!("column `{name}` has no value to learn from")));
        }
        if !series.columns.allows_outliers
            && let Some(strays) = Strays::among(warped.iter().copied())
        {
            let written = |wanted: f64| {
                values().zip(&warped).find(|pair| *pair.1 == wanted).expect("it is one of them").0
            };
            let ((y, owner), [(low, _), (high, _)]) =
                (written(strays.farthest), strays.usual.map(written));
            return Err(Error::Points(format!(
                "series `{}` has {y} in column `{name}`, where the other values lie from {low} to \
                 {high}; empty such cells if they are slips or codes, or else model the logarithm \
                 or allow outliers",
                owner.name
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
    /// The names of the series, where they are known.
    names: Option<HashSet<String>>,
}

impl Namesakes {
    const MOST_ROWS: usize = 10_000;

    pub fn new(unused: impl Iterator<Item = usize>) -> Self {
        Self {
            columns: unused.map(|column| (column, HashSet::new())).collect(),
            rows: 0,
            names: None,
        }
    }

    /// Goes by the names of `members` alone.
    pub fn among(self, members: &[Member]) -> Self {
        Self { names: Some(members.iter().map(|member| member.name.clone()).collect()), ..self }
    }

    /// The columns that it needs to see.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|column| column.0)
    }

    /// Refuses a column of known names, or one that varies if its values repeat or the `x` do.
    pub fn check(&mut self, table: &Table, series: &str, x: &ArrayRef2<f64>) -> Result<()> {
        let rows = 0..table.rows().min(Self::MOST_ROWS - self.rows);
        self.rows += rows.len();
        self.columns.retain_mut(|(column, values)| {
            values.extend(rows.clone().map(|row| table.text(row, *column).to_owned()));
            let is_measured = |text: &str| {
                text.replace(',', ".").parse::<f64>().is_ok_and(|x| x.fract().abs() > 0.0)
            };
            let is_name = |text| self.names.as_ref().is_none_or(|names| names.contains(text));
            values.iter().all(|text| !text.is_empty() && !is_measured(text) && is_name(text))
        });
        let places = || x.outer_iter().map(|x| x.mapv(f64::to_bits)).collect::<HashSet<_>>().len();
        let x_repeat = LazyCell::new(|| places() < x.nrows());
        let found = self.columns.iter().find(|(_, values)| match self.names {
            Some(_) => !values.is_empty(),
            None => values.len() > 1 && (2 * values.len() <= self.rows || *x_repeat),
        });
        found.map_or(Ok(()), |&(column, _)| {
            let other = match self.names {
                Some(_) => "remove it if the rows are for every series".into(),
                None => format!("add `{series}` with one name if it is all one series"),
            };
            let problem = format!(
                "it has no column `{series}`, but `{}` seems to tell several series apart; rename \
                 that, or {other}",
                table.names()[column]
            );
            Err(table.error(problem).into())
        })
    }
}
