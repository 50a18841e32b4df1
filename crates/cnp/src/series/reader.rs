//! Reading the points of a table, a block of rows at a time.

use credence_files::{
    AsTable, Column, Table, TableReader, composed, did_you_mean, find_name, is_missing,
};
use ndarray::{Array2, aview1};

use super::checks::Namesakes;
use super::{Columns, Member, Notation, Points};
use crate::{Error, Result};

/// Reads points from a table, however it was saved.
pub struct PointReader {
    table: TableReader,
    columns: Columns,
    /// It is empty in a table of one series.
    series: Vec<usize>,
    inputs: Vec<Input>,
    /// Absent where only x is read.
    outputs: Option<Vec<usize>>,
    kept: Vec<usize>,
    namesakes: Namesakes,
}

/// A column of x.
struct Input {
    /// Places to predict at may leave a constant covariate to the context.
    column: Option<usize>,
    /// Its values, if it is text.
    categories: Vec<String>,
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
        let inputs = reader.inputs.iter().zip(&columns.x);
        let inputs = inputs.map(|(_, name)| reader.table.column(name));
        let inputs = inputs.collect::<credence_files::Result<Vec<_>>>()?;
        let all: Vec<usize> = [inputs, outputs.clone(), reader.series.clone()].concat();
        if let Some(twice) = (0..all.len()).find(|&at| all[..at].contains(&all[at])) {
            let name = &reader.table.columns()[all[twice]];
            return Err(Error::Points(format!(
                "`{name}` is named twice among the series, x and y"
            )));
        }
        if reader.series.is_empty() {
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
            let column = match columns.constant.contains(&index) {
                true => find_name(name, table.columns()),
                false => Some(table.column(name)?),
            };
            let categories = columns.categories.get(index).cloned().unwrap_or_default();
            Ok(Input { column, categories, allowed, usual })
        };
        let inputs = columns.x.iter().enumerate().map(input).collect::<Result<_>>()?;
        let has_series =
            columns.keys().any(|key| !key.is_empty() && find_name(key, table.columns()).is_some());
        let series = columns.keys().filter(|_| has_series).map(|key| table.column(key));
        let series = series.collect::<credence_files::Result<_>>()?;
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
        if self.series.is_empty() && members.len() > 1 {
            let is_input = |column| self.inputs.iter().any(|input| input.column == Some(column));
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
        !self.series.is_empty()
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

    /// All the rows of a table to forecast from, and its columns. Its first input is a time.
    pub(crate) fn read_history(
        table: impl AsTable,
        columns: &Columns,
    ) -> Result<(Points, Columns)> {
        // Times that repeat show whether it holds several series.
        let mut reader = Self { namesakes: Namesakes::default(), ..Self::open(table, columns)? };
        if !columns.series.is_empty() {
            reader.need_series()?;
        }
        Ok((reader.read_data()?, reader.columns()))
    }

    /// Fails if the table lacks the column of the series.
    pub(super) fn need_series(&self) -> Result<()> {
        Ok(self.table.column(&self.columns.series).map(drop)?)
    }

    /// The columns as this table has turned out to name and write them.
    pub fn columns(&self) -> Columns {
        let name = |column: usize| self.table.columns()[column].clone();
        Columns {
            series: self.series.first().copied().map_or(self.columns.series.clone(), name),
            more_series: self.series.iter().skip(1).copied().map(name).collect(),
            x: self.inputs.iter().filter_map(|input| input.column).map(name).collect(),
            categories: self.inputs.iter().map(|input| input.categories.clone()).collect(),
            y: self.outputs.iter().flatten().map(|&column| name(column)).collect(),
            notations: self.inputs.iter().map(|input| input.allowed[0]).collect(),
            group: None,
            ..self.columns.clone()
        }
    }

    fn read_block(&mut self, most: usize) -> Result<Table> {
        let mut columns = Vec::from_iter(self.inputs.iter().filter_map(|input| input.column));
        columns.extend(self.outputs.iter().flatten().chain(&self.series).chain(&self.kept));
        columns.extend(self.namesakes.columns());
        Ok(Table::read_block(&mut self.table, &columns, most)?)
    }

    fn points(&mut self, block: &Table) -> Result<Points> {
        let rows = 0..block.rows();
        let empty = |width| Array2::from_elem((rows.len(), width), f64::NAN);
        let (mut x, mut y) = (empty(self.inputs.len()), empty(self.columns.y.len()));
        let mut series = Vec::new();
        let mut cells = Vec::new();
        for row in rows.clone().filter(|_| self.has_series()) {
            cells.clear();
            for &column in &self.series {
                if block.text(row, column).is_empty() {
                    let problem = "names no series; fill it in on every row";
                    return Err(block.cell_error(row, column, problem).into());
                }
                cells.push(composed(block.text(row, column)));
            }
            series.push(Columns::name(&cells));
        }
        for (index, (input, mut x)) in self.inputs.iter_mut().zip(x.columns_mut()).enumerate() {
            if let Some(column) = input.column {
                x.assign(&aview1(&input.read(block, column, index > 0)?));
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
        let mut points = Points { series, x, y, kept: rows.map(kept).collect() };
        // Only the first row of a series need give what is constant in it.
        for input in 1..self.inputs.len() {
            if points.is_flag(input) && !self.columns.constant.contains(&input) {
                points.x.column_mut(input).mapv_inplace(|x| if x.is_nan() { 0.0 } else { x });
            } else {
                points.spread_constant(input);
            }
        }
        for (input, mut x) in self.inputs.iter().zip(points.x.columns_mut()) {
            if self.outputs.is_some() && !input.categories.is_empty() {
                x.mapv_inplace(|code| if code.is_nan() { 0.0 } else { code });
            }
        }
        Ok(points)
    }
}

impl Input {
    /// The x of each row. In a first table, a column that `may_be_text` is found to be so.
    fn read(&mut self, block: &Table, column: usize, may_be_text: bool) -> Result<Vec<f64>> {
        if self.categories.is_empty() {
            let error = match block.axis(column, &self.allowed, self.usual) {
                Ok((notation, values)) => {
                    // Later rows must be read in a way that agrees with these.
                    if values.iter().any(|value| !value.is_nan()) {
                        let is_unordered = notation == Notation::Date;
                        self.allowed =
                            if is_unordered { Notation::DATES.to_vec() } else { vec![notation] };
                    }
                    return Ok(values);
                }
                Err(error) => error,
            };
            let is_value = |name: &&String| Notation::ALL.iter().any(|it| it.parse(name).is_some());
            match (may_be_text && self.allowed == Notation::ALL).then(|| block.column(column)) {
                Some(Ok(Column::Categories { names, .. }))
                    if 2 * names.iter().filter(is_value).count() < names.len() =>
                {
                    // The first stands for a missing value.
                    self.categories = [String::new()]
                        .into_iter()
                        .chain(names.iter().map(|name| composed(name).into()))
                        .collect();
                    self.categories.sort();
                    self.categories.dedup();
                    self.allowed = vec![Notation::Number];
                }
                _ => return Err(error.into()),
            }
        }
        let code = |row: usize| {
            let text = composed(block.text(row, column));
            match self.categories.binary_search_by(|name| name.as_str().cmp(&text)) {
                Ok(code @ 1..) => Ok(code as f64),
                _ if text.is_empty() || is_missing(&text) => Ok(f64::NAN),
                _ => {
                    let hint = did_you_mean(&text, self.categories.iter().map(String::as_str));
                    let problem =
                        format!("did not occur in training; empty the cell if it is new{hint}");
                    Err(block.cell_error(row, column, problem).into())
                }
            }
        };
        (0..block.rows()).map(code).collect()
    }
}
