//! Rows that stand for several cases each, as in a frequency table.

use std::path::Path;

use credence_files::{Row, Table, TableReader};
use foldhash::HashSet;

use super::Data;
use crate::check::MAX_COUNT;
use crate::model::UNKNOWN;
use crate::{Error, Remedy, Result, VarId};

/// What the user has said about the rows' weights.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Weights {
    /// Each row is one case, but a frequency table is refused.
    #[default]
    Unstated,
    None,
    Column(String),
}

impl Weights {
    pub fn column(&self, table: &TableReader) -> Result<Option<usize>> {
        let Self::Column(name) = self else { return Ok(None) };
        Ok(Some(table.column(name)?))
    }

    /// The index of their column in a whole table, and each row's weight.
    pub fn read(&self, table: &Table) -> Result<Option<(usize, Vec<f64>)>> {
        let Self::Column(name) = self else { return Ok(None) };
        let column = table.find(name)?;
        if table.used().all(|used| used != column) {
            return Err(table.error(format!("the weights `{name}` are also ignored")).into());
        }
        let weights = table.numbers(column)?;
        match weights.iter().position(|weight| !(0.0..=MAX_COUNT).contains(weight)) {
            Some(row) => Err(table.cell_error(row, column, NO_WEIGHT).into()),
            None => Ok(Some((column, weights))),
        }
    }
}

const NO_WEIGHT: &str = "is no weight, which is a number from 0 to 1e15";

/// The weight in a cell.
pub(super) fn weight(row: Row, column: usize) -> Result<f64> {
    let weight = row.number(column)?.filter(|weight| (0.0..=MAX_COUNT).contains(weight));
    Ok(weight.ok_or_else(|| row.error(column, NO_WEIGHT))?)
}

/// A column of numbers that are all at least 0, and so may be frequencies.
pub(super) struct Candidate<'a> {
    pub name: &'a str,
    /// The variable that it has become, if any.
    pub id: Option<VarId>,
    /// Whether they are whole numbers, and too varied to be codes of classes.
    pub looks_counted: bool,
}

impl Data {
    /// Lets each row stand for so many cases, which need not be a whole number.
    ///
    /// Fails unless there is one weight from 0 to 1e15 for each row.
    pub fn with_weights(self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        Error::unless_shaped("the weights", &[weights.len()], &[self.rows])?;
        for &weight in &weights {
            let is_in_range = (0.0..=MAX_COUNT).contains(&weight);
            crate::check::Check("a row").that(
                is_in_range,
                "the weight",
                weight,
                "from 0 to 1e15",
            )?;
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// The weight of each row, if the rows have weights.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The number of cases that the rows stand for: the sum of their weights.
    pub fn cases(&self) -> f64 {
        self.weights().map_or(self.rows as f64, |weights| weights.iter().sum())
    }

    #[inline]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// The same cases, with each heavy row that has a missing cell split into lighter copies. One
    /// draw for the missing cell of many cases would look like a dependence among them.
    pub(crate) fn with_gaps_split(&self) -> Self {
        const MOST_ROWS: usize = 1 << 20;
        let most_copies = (MOST_ROWS / self.rows.max(1)).max(1);
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for row in 0..self.rows {
            let has_gap = self.columns.iter().any(|column| column[row] == UNKNOWN);
            let copies =
                if has_gap { (self.weight(row) as usize).clamp(1, most_copies) } else { 1 };
            rows.extend(std::iter::repeat_n(row, copies));
            weights.resize(rows.len(), self.weight(row) / copies as f64);
        }
        Self { weights: Some(weights), ..self.select(&rows) }
    }

    pub(crate) fn reweighted(&self, weights: Vec<f64>) -> Self {
        Self { weights: Some(weights), ..self.clone() }
    }

    /// Fails if these seem to be the rows of a frequency table, whose counts are in `candidate`:
    /// no combination of the other columns occurs twice, though among single cases some would.
    pub(super) fn refuse_frequencies(&self, candidate: &Candidate, path: &Path) -> Result<()> {
        const NAMES: [&str; 9] =
            ["cases", "count", "counts", "freq", "frequency", "n", "proportion", "weights", "wt"];
        if candidate.id.is_some_and(|id| self.column(id).contains(&UNKNOWN)) {
            return Ok(());
        }
        let is_named = NAMES.contains(&&*candidate.name.to_lowercase());
        let others = (0..self.columns.len()).map(VarId::at).filter(|&id| Some(id) != candidate.id);
        let lens = others.clone().map(|id| self.variables.len_of(id));
        let cells: f64 = lens.clone().map(|len| len as f64).product();
        // A column that names each row makes the combinations differ anyway.
        let is_cross_table = lens.clone().all(|len| len < self.rows);
        let least_chance = match (is_named, is_cross_table) {
            (true, _) if is_cross_table || lens.count() == 1 => 0.51,
            (false, true) if candidate.looks_counted => 0.01,
            _ => return Ok(()),
        };
        // The birthday problem: the most that the chance of no repeat can be.
        let mut chances = (0..self.rows).scan(1.0, |chance, row| {
            *chance *= 1.0 - row as f64 / cells;
            Some(*chance)
        });
        let mut seen = HashSet::default();
        let is_new =
            |row| seen.insert(Vec::from_iter(others.clone().map(|id| self.column(id)[row])));
        if !chances.any(|chance| chance < least_chance) || !(0..self.rows).all(is_new) {
            return Ok(());
        }
        let problem = format!(
            "each combination of the other columns occurs once, so `{}` seems to hold frequencies; \
             name it as the weights, or say that each row is one case",
            candidate.name
        );
        Err(Error::column(credence_files::Error::format(path, problem), Remedy::Weights))
    }
}
