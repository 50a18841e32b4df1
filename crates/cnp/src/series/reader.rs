//! Reading the points of a table, a block of rows at a time.

use std::cell::LazyCell;
use std::path::Path;

use credence_files::{NotANumber, Row, TableReader, composed, find_name, is_missing};
use ndarray::Array2;

use super::checks::Namesakes;
use super::{Columns, Member, Notation, Points};
use crate::{Error, Result};

/// Reads points from a CSV table, however it was saved.
pub struct PointReader {
    table: TableReader,
    columns: Columns,
    series: Option<usize>,
    inputs: Vec<Input>,
    /// Absent where only x is read.
    outputs: Option<Vec<usize>>,
    kept: Vec<usize>,
    namesakes: Namesakes,
}

/// A column of x, with each way to read it that has suited all its cells so far.
struct Input {
    column: usize,
    readings: Vec<(Notation, Vec<f64>)>,
    /// The way to take if several suit it and they disagree.
    usual: Option<Notation>,
}

impl PointReader {
    /// Opens a table with the `columns`' x and y, and perhaps their series. Without that column it
    /// holds one series, and reading fails if another column seems to tell several apart.
    pub fn open(path: impl AsRef<Path>, columns: &Columns) -> Result<Self> {
        let mut reader = Self::open_x(path, columns)?;
        let outputs = columns.y.iter().map(|name| reader.table.column(name));
        let outputs = outputs.collect::<credence_files::Result<Vec<_>>>()?;
        let inputs = reader.inputs.iter().map(|input| input.column);
        let all: Vec<usize> = inputs.chain(outputs.clone()).chain(reader.series).collect();
        if let Some(twice) = (0..all.len()).find(|&at| all[..at].contains(&all[at])) {
            let name = &reader.table.columns()[all[twice]];
            return Err(Error::Points(format!(
                "`{name}` is named twice among the series, x and y"
            )));
        }
        if reader.series.is_none() {
            let columns = 0..reader.table.columns().len();
            reader.namesakes = Namesakes::new(columns.filter(|column| !all.contains(column)));
        }
        reader.outputs = Some(outputs);
        Ok(reader)
    }

    /// Like [`open`](Self::open), for a table of places to predict at. Every y is read as missing.
    pub fn open_x(path: impl AsRef<Path>, columns: &Columns) -> Result<Self> {
        let table = TableReader::open(path)?;
        let input = |(index, name): (usize, &String)| {
            let usual = columns.notations.get(index).copied();
            let dates = &Notation::TIMES[..3];
            let notations = match usual {
                None => [&[Notation::Number][..], &Notation::TIMES].concat(),
                Some(notation) if dates.contains(&notation) => dates.to_vec(),
                Some(notation) => vec![notation],
            };
            let readings = notations.into_iter().map(|notation| (notation, Vec::new())).collect();
            Ok(Input { column: table.column(name)?, readings, usual })
        };
        let inputs = columns.x.iter().enumerate().map(input).collect::<Result<_>>()?;
        let series = find_name(&columns.series, table.columns());
        Ok(Self {
            table,
            columns: columns.clone(),
            series,
            inputs,
            outputs: None,
            kept: Vec::new(),
            namesakes: Namesakes::default(),
        })
    }

    /// Makes reading fail if the table lacks the column of the series, and another holds only names
    /// of `members`. Its rows would else be asked of every series.
    pub fn for_series(mut self, members: &[Member]) -> Self {
        if self.series.is_none() && members.len() > 1 {
            let is_input = |column| self.inputs.iter().any(|input| input.column == column);
            let unused = (0..self.table.columns().len()).filter(|&column| !is_input(column));
            self.namesakes = Namesakes::new(unused).among(members);
        }
        self
    }

    /// Hands on the cells of these columns too.
    pub fn keep(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        for name in names {
            self.kept.push(self.table.column(name.as_ref())?);
        }
        Ok(self)
    }

    /// Whether the table has the column of the series. Without it, it holds one series.
    pub fn has_series(&self) -> bool {
        self.series.is_some()
    }

    /// The next `most` rows, or as many as are left.
    pub fn read(&mut self, most: usize) -> Result<Points> {
        let (mut points, mut y) = (Points::default(), Vec::new());
        while points.kept.len() < most
            && let Some(row) = self.table.next_row()?
        {
            if let Some(column) = self.series {
                if row.text(column).is_empty() {
                    return Err(row
                        .error(column, "names no series; fill it in on every row")
                        .into());
                }
                points.series.push(composed(row.text(column)).into());
            }
            self.inputs.iter_mut().try_for_each(|input| input.take(row))?;
            for &column in self.outputs.iter().flatten() {
                y.push(row.number(column)?.unwrap_or(f64::NAN));
                if self.columns.positive && y[y.len() - 1] <= 0.0 {
                    return Err(row
                        .error(column, "has no logarithm; a log y must be above 0")
                        .into());
                }
            }
            self.namesakes.take(row);
            points.kept.push(self.kept.iter().map(|&column| row.text(column).into()).collect());
        }
        let rows = points.kept.len();
        points.x = Array2::zeros((rows, self.inputs.len()));
        for (input, mut x) in self.inputs.iter_mut().zip(points.x.columns_mut()) {
            x.assign(&ndarray::aview1(&input.settle(&self.table)?));
        }
        self.namesakes.check(&self.table, &self.columns.series, &points.x)?;
        y.resize(rows * self.columns.y.len(), f64::NAN);
        points.y = Array2::from_shape_vec((rows, self.columns.y.len()), y).expect("it is sized");
        Ok(points)
    }

    /// Fails if the table lacks the column of the series.
    pub(super) fn need_series(&self) -> Result<()> {
        Ok(self.table.column(&self.columns.series).map(drop)?)
    }

    /// The columns as this table has turned out to name and write them.
    pub(super) fn columns(&self) -> Columns {
        let name = |column: usize| self.table.columns()[column].clone();
        Columns {
            series: self.series.map_or(self.columns.series.clone(), name),
            x: self.inputs.iter().map(|input| name(input.column)).collect(),
            y: self.outputs.iter().flatten().map(|&column| name(column)).collect(),
            notations: self.inputs.iter().map(|input| input.readings[0].0).collect(),
            group: None,
            ..self.columns
        }
    }
}

impl Input {
    /// Whether no cell has yet ruled out a notation.
    fn is_open(&self) -> bool {
        self.readings.len() > Notation::TIMES.len()
    }

    fn take(&mut self, row: Row) -> Result<()> {
        let (text, number) = (row.text(self.column), row.parse(self.column));
        // What is a date in one way only is the same date whichever of day and month comes first.
        let date = LazyCell::new(|| Notation::Date.parse(text));
        let read = |notation: Notation| match (notation, number) {
            _ if is_missing(text) || number == Ok(None) => Some(f64::NAN),
            (Notation::Number, number) => number.ok().flatten(),
            (Notation::Date, _) => *date,
            (Notation::DayFirst | Notation::MonthFirst, _)
                if let Some(&Some(x)) = LazyCell::get(&date) =>
            {
                Some(x)
            }
            _ => notation.parse(text),
        };
        let (expected, is_open) = (self.readings[0].0, self.is_open());
        self.readings
            .retain_mut(|(notation, x)| read(*notation).map(|next| x.push(next)).is_some());
        if !self.readings.is_empty() {
            return Ok(());
        }
        let problem = match number {
            Err(fault) if fault != NotANumber::Text => fault.to_string(),
            _ if is_open => {
                "is not a number, a date such as 2020-01-31 or a time such as 14:30".into()
            }
            _ => format!("is not {}, as the column's values are", expected.example()),
        };
        Err(row.error(self.column, problem).into())
    }

    /// The values since the last call. Later rows are then read in a way that agrees with them.
    fn settle(&mut self, table: &TableReader) -> Result<Vec<f64>> {
        // A column in which every number is like 20200131 holds dates.
        if !self.is_open() && self.readings.iter().any(|reading| reading.0 == Notation::Date) {
            self.readings.retain(|reading| reading.0 != Notation::Number);
        }
        let usual = self.readings.iter().find(|reading| Some(reading.0) == self.usual);
        let chosen = usual.unwrap_or(&self.readings[0]).1.clone();
        let agrees = |x: &[f64]| x.iter().zip(&chosen).all(|(a, b)| a.total_cmp(b).is_eq());
        if usual.is_none() && !self.readings.iter().all(|reading| agrees(&reading.1)) {
            return Err(table.ambiguous_dates(self.column).into());
        }
        self.readings.retain_mut(|(_, x)| agrees(&std::mem::take(x)));
        Ok(chosen)
    }
}
