//! Reading a table row by row.

use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;

use super::header::Header;
use super::number::{NotANumber, NumberFormat};
use super::records::Record;
use super::source::Rows;
use super::{AsTable, Dialect, TableSource};
use crate::{Error, Result};

/// A table with a header, read one row at a time in constant memory. To learn from a table, read
/// it whole as a [`Table`](crate::Table).
///
/// The format, the delimiter, the decimal mark, the encoding and the compression are found out.
/// Blank rows, titles above the header, spaces around cells, and a first column of row labels that
/// has no name are passed over.
///
/// ```
/// use credence_files::{TableReader, TableWriter};
/// # let folder = tempfile::tempdir()?;
/// # let (path, copy) = (folder.path().join("tides.csv"), folder.path().join("copy.csv"));
/// std::fs::write(&path, "Tides in May\n\nPort; Height\nBrest;4,25\n=Cork;NA\n")?;
///
/// let mut table = TableReader::open(&path)?;
/// let (port, height) = (table.column("port")?, table.column("height")?);
/// let mut writer = TableWriter::create(&copy, table.columns())?;
/// while let Some(row) = table.next_row()? {
///     writer.text(row.text(port));
///     writer.number(row.number(height)?.unwrap_or(f64::NAN));
///     writer.end_row()?;
/// }
/// writer.commit()?;
/// assert_eq!(std::fs::read_to_string(&copy)?, "Port,Height\nBrest,4.25\n'=Cork,\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TableReader {
    pub(super) header: Header,
    rows: Box<dyn Rows>,
    record: Record,
    /// Each goes on learning from the cells that it parses.
    formats: Vec<Cell<NumberFormat>>,
    keeps_empty_rows: bool,
    /// While above 0, the current row is an empty one, that many rows above `record`.
    rows_ahead: u64,
}

/// One row of a [`TableReader`]. Its methods panic for a column that the table does not have.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a TableReader);

impl TableReader {
    /// Opens a table, and reads its header.
    pub fn open(table: impl AsTable) -> Result<Self> {
        Self::new(table.source(), false)
    }

    /// The same, but it does not wait for more of a pipe than its first row, and can tell when the
    /// pipe [is paused](Self::is_paused).
    pub fn open_live(table: impl AsTable) -> Result<Self> {
        Self::new(table.source(), true)
    }

    /// Sets whether rows of bare delimiters, and empty lines in a table of one column, are handed
    /// out, unless only such rows follow. Where each row gets an answer, they need one too, or the
    /// answers would no longer line up with the rows.
    #[must_use]
    pub fn keep_empty_rows(self, keep: bool) -> Self {
        Self { keeps_empty_rows: keep, ..self }
    }

    /// The file, or else a name for messages.
    pub fn path(&self) -> &Path {
        &self.header.path
    }

    /// What the user said about how it is written.
    pub fn dialect(&self) -> Dialect {
        self.header.dialect
    }

    /// The names of the columns, which all differ. There is at least one.
    pub fn columns(&self) -> &[String] {
        &self.header.names
    }

    /// The index of a column, found as by [`find_name`](crate::find_name). The error names the
    /// nearest right one.
    pub fn column(&self, name: &str) -> Result<usize> {
        self.header.find(name)
    }

    /// The next row, if there is one. Fails if it has too few or too many cells, or if the table
    /// turns out to end in a row of totals or to have rows that are commented out.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        if self.rows_ahead > 0 {
            self.rows_ahead -= 1;
        } else if !self.rows.next(&mut self.record, &self.header.path)? {
            return Ok(None);
        } else if self.keeps_empty_rows {
            self.rows_ahead = self.record.empty_before;
        }
        Ok(Some(Row(self)))
    }

    /// Whether [`next_row`](Self::next_row) would wait for a [live](Self::open_live) pipe. That is
    /// the time to answer the rows so far.
    pub fn is_paused(&mut self) -> bool {
        self.rows_ahead == 0 && self.rows.is_paused()
    }

    fn new(source: TableSource, is_live: bool) -> Result<Self> {
        let (header, rows) = source.open(is_live)?;
        header.check()?;
        let (record, formats) = (Record::default(), header.formats.iter().copied().map(Cell::new));
        let formats = formats.collect();
        Ok(Self { header, rows, record, formats, keeps_empty_rows: false, rows_ahead: 0 })
    }
}

impl<'a> Row<'a> {
    /// The line of a text file on which it starts, or else its number. Both count from 1.
    pub fn line(self) -> u64 {
        self.0.record.line - self.0.rows_ahead
    }

    /// A cell, without the spaces around it. The caller decides whether it is a category or
    /// [missing](crate::is_missing).
    #[inline]
    pub fn text(self, column: usize) -> &'a str {
        let position = self.0.header.positions[column];
        if self.0.rows_ahead > 0 { "" } else { self.0.record.cell(position) }
    }

    /// A cell's finite number, or `None` if it is [missing](crate::is_missing) or says
    /// `None`, in any letter case.
    #[inline]
    pub fn number(self, column: usize) -> Result<Option<f64>> {
        self.parse(column).map_err(|fault| self.error(column, fault))
    }

    /// The same, but it builds no message.
    #[inline]
    pub fn parse(self, column: usize) -> std::result::Result<Option<f64>, NotANumber> {
        let mut format = self.0.formats[column].get();
        let parsed = format.parse(self.text(column));
        self.0.formats[column].set(format);
        parsed
    }

    /// An error about one cell, such as ``t.csv, line 7: `x` in column `age` is not a number``,
    /// where `problem` is the part from "is".
    pub fn error(self, column: usize, problem: impl Display) -> Error {
        self.0.header.cell_error(self.line(), column, self.text(column), problem)
    }
}
