//! Reading the points of a table, a block of rows at a time.

use credence_files::{AsTable, Table, TableReader, composed, find_name};
use ndarray::{Array2, aview1};

use super::checks::Namesakes;
use super::{Columns, Member, Notation, Points};
use crate::{Error, Result};

/// Reads points from a table, however it was saved.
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

/// A column of x.
struct Input {
    column: usize,
    /// The ways to read it that agree with the rows so far.
    allowed: Vec<Notation>,
    /// The way to take if several suit it and they disagree.
    usual: Option<Notation>,
}

impl PointReader {
    /// Opens a table with the `columns`' x and y, and perhaps their series. Without that column it
    /// holds one series, and reading fails if another column seems to tell several apart.
    pub fn open(table: impl AsTable, columns: &Columns) -> Result<Self> {
        let mut reader = Self::open_x(table, columns)?;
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
    pub fn open_x(table: impl AsTable, columns: &Columns) -> Result<Self> {
        let table = TableReader::open(table)?;
        let input = |(index, name): (usize, &String)| {
            let usual = columns.notations.get(index).copied();
            let allowed = match usual {
                None => Notation::ALL.to_vec(),
                Some(notation) if Notation::DATES.contains(&notation) => Notation::DATES.to_vec(),
                Some(notation) => vec![notation],
            };
            Ok(Input { column: table.column(name)?, allowed, usual })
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
        let block = self.read_block(most)?;
        self.points(&block)
    }

    /// All the rows, as data to learn from or to score, which must not end in notes or summaries.
    pub(super) fn read_data(&mut self) -> Result<Points> {
        let block = self.read_block(usize::MAX)?;
        block.check_margins()?;
        self.points(&block)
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
            notations: self.inputs.iter().map(|input| input.allowed[0]).collect(),
            group: None,
            ..self.columns
        }
    }

    fn read_block(&mut self, most: usize) -> Result<Table> {
        let mut columns = Vec::from_iter(self.inputs.iter().map(|input| input.column));
        columns.extend(self.outputs.iter().flatten().chain(&self.series).chain(&self.kept));
        columns.extend(self.namesakes.columns());
        Ok(Table::read_block(&mut self.table, &columns, most)?)
    }

    fn points(&mut self, block: &Table) -> Result<Points> {
        let rows = 0..block.rows();
        let empty = |width| Array2::from_elem((rows.len(), width), f64::NAN);
        let (mut x, mut y) = (empty(self.inputs.len()), empty(self.columns.y.len()));
        let name = |(column, row)| match block.text(row, column) {
            "" => Err(block.cell_error(row, column, "names no series; fill it in on every row")),
            name => Ok(composed(name).into_owned()),
        };
        let series =
            self.series.iter().flat_map(|&column| rows.clone().map(move |row| (column, row)));
        let series = series.map(name).collect::<credence_files::Result<_>>()?;
        for (input, mut x) in self.inputs.iter_mut().zip(x.columns_mut()) {
            let (notation, values) = block.axis(input.column, &input.allowed, input.usual)?;
            x.assign(&aview1(&values));
            // Later rows must be read in a way that agrees with these.
            if values.iter().any(|value| !value.is_nan()) {
                let is_unordered = notation == Notation::Date;
                input.allowed =
                    if is_unordered { Notation::DATES.to_vec() } else { vec![notation] };
            }
        }
        for (&column, mut y) in self.outputs.iter().flatten().zip(y.columns_mut()) {
            y.assign(&aview1(&block.numbers(column)?));
            if let Some(row) = y.iter().position(|&y| self.columns.positive && y <= 0.0) {
                let problem = "has no logarithm; a log y must be above 0";
                return Err(block.cell_error(row, column, problem).into());
            }
        }
        self.namesakes.check(block, &self.columns.series, &x)?;
        let kept = |row| self.kept.iter().map(|&column| block.text(row, column).into()).collect();
        Ok(Points { series, x, y, kept: rows.map(kept).collect() })
    }
}
