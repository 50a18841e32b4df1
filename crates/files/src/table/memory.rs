//! A table in memory.

use std::fmt::{Display, Write};
use std::path::Path;
use std::sync::Arc;

use super::cells::Cells;
use super::header::Header;
use super::number::{NumberFormat, Shown};
use super::records::Record;
use super::source::{IN_MEMORY, Opened, Rows};
use super::{AsTable, Dialect, Dictionary, Missing, TableReader};
use crate::{Error, Result};

/// A table in memory, which decides [what each of its columns is](Self::column).
///
/// It is read from [any source](AsTable) or built from columns, and is such a source itself. Clones
/// share their cells. Methods panic for a column or a row that it does not hold.
///
/// ```
/// use credence_files::{Column, Table};
///
/// let table = Table::new().with_column("kg", [2.5, f64::NAN])?.with_column("by", ["van", "bike"])?;
/// assert!(matches!(table.column(0)?, Column::Numbers(kg) if kg[0] == 2.5 && kg[1].is_nan()));
/// assert!(matches!(table.column(1)?, Column::Categories { names, .. } if names == ["bike", "van"]));
/// # Ok::<(), credence_files::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Table {
    pub(super) header: Header,
    /// Empty for a column that was not read.
    pub(super) cells: Vec<Arc<Cells>>,
    /// Each row's line in a text file, or else its number.
    pub(super) lines: Arc<Vec<u64>>,
    pub(super) roles: Vec<Role>,
    pub(super) missing: Missing,
}

/// What the user says about the columns of a table. Names are found as by
/// [`find_name`](crate::find_name).
#[derive(Debug, Clone, Default)]
pub struct Typing {
    /// Columns that are not used.
    pub ignored: Vec<String>,
    /// Columns whose texts are categories as they stand, even if they are numbers or dates.
    pub categorical: Vec<String>,
    /// Columns that hold measurements, even if they count the rows.
    pub numeric: Vec<String>,
    /// Which texts are missing values.
    pub missing: Missing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Open,
    Ignored,
    Categorical,
    Numeric,
}

impl Table {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::of(Header::typed(Path::new(IN_MEMORY), Vec::new(), Dialect::default()))
    }

    /// Adds a column. NaN and empty text are missing, and dates are text in ISO 8601. Fails if the
    /// name is taken, or if the other columns have another length.
    pub fn with_column(
        mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item: Display>,
    ) -> Result<Self> {
        let (mut cells, mut dictionary, mut text) = Default::default();
        for value in values {
            String::clear(&mut text);
            write!(text, "{value}").expect("a string takes any text");
            Cells::push(&mut cells, text.trim(), &mut dictionary);
        }
        let (name, rows) = (name.into(), cells.rows());
        if self.cells.is_empty() {
            self.lines = Arc::new((1..=rows as u64).collect());
        } else if rows != self.rows() {
            let others = self.rows();
            return Err(self.error(format!("`{name}` has {rows} rows, but the others {others}")));
        }
        self.header.positions.push(self.cells.len());
        self.header.names.push(name);
        self.header.formats.push(NumberFormat::new(None, None));
        self.header.shown.push(Shown::default());
        self.cells.push(cells.into());
        self.roles.push(Role::Open);
        self.header.check().map(|()| self)
    }

    /// Reads a table to learn from, and [checks](Self::check_margins) its first and last rows.
    pub fn read(source: impl AsTable, typing: &Typing) -> Result<Self> {
        let mut reader = TableReader::open(source)?;
        let mut table = Self { missing: typing.missing.clone(), ..Self::of(reader.header.clone()) };
        for (names, role) in [
            (&typing.numeric, Role::Numeric),
            (&typing.categorical, Role::Categorical),
            (&typing.ignored, Role::Ignored),
        ] {
            for name in names {
                table.roles[reader.column(name)?] = role;
            }
        }
        let shown = table.header.shown.iter().zip(&table.roles).map(|(&shown, role)| match role {
            Role::Ignored | Role::Categorical => shown.weakened(),
            Role::Open | Role::Numeric => shown,
        });
        let of_table = Shown::together(shown);
        table.header.formats.iter_mut().for_each(|format| format.others = of_table);
        table.fill(&mut reader, &Vec::from_iter(table.used()), usize::MAX)?;
        if table.rows() == 0 {
            return Err(table.error("it has a header, but no rows"));
        }
        table.check_margins().map(|()| table)
    }

    /// Reads these `columns` of the next `most` rows, or of as many as are left.
    pub fn read_block(reader: &mut TableReader, columns: &[usize], most: usize) -> Result<Self> {
        let mut table = Self::of(reader.header.clone());
        table.fill(reader, columns, most).map(|()| table)
    }

    /// The file that it was read from, or else a name for messages.
    pub fn path(&self) -> &Path {
        &self.header.path
    }

    /// The names of its columns, which all differ.
    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    /// The index of a column, as by [`TableReader::column`].
    pub fn find(&self, name: &str) -> Result<usize> {
        self.header.find(name)
    }

    /// The columns that are not ignored.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&column| self.roles[column] != Role::Ignored)
    }

    /// Whether the user or the format has said that a column holds categories.
    pub fn is_categorical(&self, column: usize) -> bool {
        self.roles[column] == Role::Categorical
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// A cell as it was written, without the spaces around it.
    pub fn text(&self, row: usize, column: usize) -> &str {
        self.cells[column].get(row)
    }

    /// Frees the text of a column that is no longer needed.
    pub fn release(&mut self, column: usize) {
        self.cells[column] = Arc::default();
    }

    /// An error about the table as a whole.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::format(&self.header.path, problem)
    }

    /// An error about one cell, as by [`Row::error`](crate::Row::error).
    pub fn cell_error(&self, row: usize, column: usize, problem: impl Display) -> Error {
        self.header.cell_error(self.lines[row], column, self.text(row, column), problem)
    }

    /// The columns whose cells it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.cells.len()).filter(|&column| self.cells[column].rows() == self.rows())
    }

    pub(super) fn into_rows(self, dialect: Dialect) -> Opened {
        fn pick<T: Clone>(all: &[T], columns: &[usize]) -> Vec<T> {
            columns.iter().map(|&column| all[column].clone()).collect()
        }
        let (old, columns) = (&self.header, Vec::from_iter(self.held()));
        let dialect = if dialect == Dialect::default() { old.dialect } else { dialect };
        let mut header = Header {
            line: old.line,
            formats: pick(&old.formats, &columns),
            shown: pick(&old.shown, &columns),
            categorical: (0..columns.len())
                .filter(|&at| self.is_categorical(columns[at]))
                .collect(),
            ..Header::typed(&old.path, pick(&old.names, &columns), dialect)
        };
        header.formats.iter_mut().for_each(|format| format.given = dialect.decimal);
        let rows = TableRows { cells: pick(&self.cells, &columns), lines: self.lines, next: 0 };
        (header, Box::new(rows))
    }

    fn of(header: Header) -> Self {
        let mut roles = vec![Role::Open; header.names.len()];
        header.categorical.iter().for_each(|&column| roles[column] = Role::Categorical);
        let cells = vec![Arc::default(); roles.len()];
        Self { header, cells, lines: Arc::default(), roles, missing: Missing::default() }
    }

    fn fill(&mut self, reader: &mut TableReader, columns: &[usize], most: usize) -> Result<()> {
        // The first column is where a footer has its label.
        let mut columns = [&[0], columns].concat();
        columns.sort_unstable();
        columns.dedup();
        let mut all = vec![(Cells::default(), Dictionary::default()); columns.len()];
        let lines = Arc::make_mut(&mut self.lines);
        while lines.len() < most
            && let Some(row) = reader.next_row()?
        {
            for (&column, (cells, dictionary)) in columns.iter().zip(&mut all) {
                cells.push(row.text(column), dictionary);
            }
            lines.push(row.line());
        }
        columns.into_iter().zip(all).for_each(|(at, (cells, _))| self.cells[at] = cells.into());
        Ok(())
    }
}

impl Default for Table {
    fn default() -> Self {
        Self::new()
    }
}

struct TableRows {
    cells: Vec<Arc<Cells>>,
    lines: Arc<Vec<u64>>,
    next: usize,
}

impl Rows for TableRows {
    fn next(&mut self, record: &mut Record, _: &Path) -> Result<bool> {
        let Some(&line) = self.lines.get(self.next) else { return Ok(false) };
        record.start(line);
        self.cells.iter().for_each(|cells| record.push(|text| text.push_str(cells.get(self.next))));
        self.next += 1;
        Ok(true)
    }
}
