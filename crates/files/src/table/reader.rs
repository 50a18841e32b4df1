//! Reading a table row by row.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use super::layout::{Layout, SAMPLE_ROWS};
use super::number::{Marks, NotANumber, has_decimals};
use super::records::{Record, Records};
use super::totals::Totals;
use crate::{Error, Input, Result, did_you_mean, find_name, open_text};

/// A CSV table with a header, read one row at a time in constant memory.
///
/// The delimiter (comma, semicolon or tab), the decimal mark, the encoding and the compression are
/// found out. Blank rows, titles above the header, spaces around cells, and a first column of row
/// labels that has no name are passed over.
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
    path: PathBuf,
    records: Records<Input>,
    record: Record,
    header_line: u64,
    delimiter: u8,
    names: Vec<String>,
    /// Where each column lies in a row.
    positions: Vec<usize>,
    /// The cells between columns, which have no name and must be empty.
    spacers: Vec<usize>,
    marks: Vec<Marks>,
    totals: Totals,
}

/// One row of a [`TableReader`]. Its methods panic for a column that the table does not have.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a TableReader);

impl TableReader {
    /// Opens `path`, or standard input for `-`, and reads the header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut text = BufReader::with_capacity(1 << 16, open_text(path)?);
        let (head, whole_lines) = read_head(&mut text).map_err(|cause| Error::read(path, cause))?;
        let layout = Layout::of(&head[..whole_lines]);
        if head[..head.len().min(8)].contains(&0) {
            return Err(Error::format(path, "it is not a text table; save it as CSV in UTF-8"));
        }
        let input: Input = Box::new(Cursor::new(head).chain(text));
        let (mut records, mut header) = (Records::new(input, layout.delimiter), Record::default());
        for _ in 0..=layout.titles {
            if !records.next(&mut header, path)? || header.extent() == 0 {
                return Err(Error::format(path, "it is empty, but a table needs a header"));
            }
        }
        check_header(&header).map_err(|problem| Error::at_line(path, header.line, problem))?;
        let (positions, mut spacers): (Vec<_>, Vec<_>) =
            (0..header.extent()).partition(|&at| !header.cell(at).is_empty());
        spacers.retain(|&at| at > 0);
        Ok(Self {
            path: path.into(),
            records,
            header_line: header.line,
            delimiter: layout.delimiter,
            names: positions.iter().map(|&at| header.cell(at).into()).collect(),
            marks: layout.marks(&positions),
            positions,
            spacers,
            totals: Totals::default(),
            record: header,
        })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The names of the columns, which all differ. There is at least one.
    pub fn columns(&self) -> &[String] {
        &self.names
    }

    /// The index of a column, found as by [`find_name`]. The error names the nearest right one.
    pub fn column(&self, name: &str) -> Result<usize> {
        find_name(name, &self.names).ok_or_else(|| {
            let hint = did_you_mean(name, self.names.iter().map(String::as_str));
            let problem = format!("the header has no column `{name}`{hint}");
            Error::at_line(&self.path, self.header_line, problem)
        })
    }

    /// The next row, if there is one. Fails if it has too few or too many cells, or if the table
    /// turns out to end in a row of totals.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        if !self.records.next(&mut self.record, &self.path)? {
            let Some(line) = self.totals.line() else { return Ok(None) };
            let problem = "the last row seems to hold totals, not data; remove it, or move it up if it is data";
            return Err(Error::at_line(&self.path, line, problem));
        }
        let (row, width) = (&self.record, self.positions.last().map_or(0, |last| last + 1));
        let mut unnamed = self.spacers.iter().copied().chain(width..row.len());
        let problem = if row.len() < width {
            let cells = if row.len() == 1 { "cell" } else { "cells" };
            format!("`{:.40}` starts a row of {} {cells}", row.cell(0), row.len())
        } else if let Some(at) = unnamed.find(|&at| !row.cell(at).is_empty()) {
            format!("cell {}, `{:.40}`, lies under no name", at + 1, row.cell(at))
        } else {
            self.totals.note(row);
            return Ok(Some(Row(self)));
        };
        let problem = format!(
            "{problem}, and the header in line {} has {width}; give each row a cell for each \
             column, with quotes around any that holds the delimiter",
            self.header_line
        );
        Err(Error::at_line(&self.path, row.line, problem))
    }

    /// Fails for the first of the `lines` that [repeat the header](Row::repeats_header). In a table
    /// of ticked options a column's name is a value too, so it does not if `most`, the most cells of
    /// one column that hold its name, is more than those lines.
    pub fn check_repeats(&self, lines: &[u64], most: impl FnOnce() -> usize) -> Result<()> {
        lines.first().filter(|_| most() <= lines.len()).map_or(Ok(()), |&line| {
            let problem = "the header stands here again, as if files were joined; remove the row";
            Err(Error::at_line(&self.path, line, problem))
        })
    }

    /// The error for a column that [`Notation`](crate::Notation) can read in two ways.
    pub fn ambiguous_dates(&self, column: usize) -> Error {
        let problem = format!(
            "the dates in column `{}` may have the day or the month first; write them as 2020-01-31",
            self.names[column]
        );
        Error::format(&self.path, problem)
    }

    /// [`Row::number`] for a text from `column`. It builds no message, so it suits finding out
    /// whether a column holds numbers.
    #[inline]
    pub fn parse(&self, column: usize, text: &str) -> std::result::Result<Option<f64>, NotANumber> {
        self.marks[column].parse(text, self.delimiter)
    }
}

impl<'a> Row<'a> {
    /// The line of the file on which it starts, counting from 1.
    pub fn line(self) -> u64 {
        self.0.record.line
    }

    /// How many rows of bare delimiters were passed over just before this one. Where each row gets
    /// an answer, they need one too, or the answers would no longer line up with the rows.
    pub fn empty_rows_before(self) -> u64 {
        self.0.record.empty_before
    }

    /// Whether it holds the names of its columns, as where files were joined. Numbers and a lone
    /// name may do that by chance, and do not count.
    pub fn repeats_header(self) -> bool {
        // Each of the joined files may have begun with a byte-order mark.
        let is_name = |(at, name): (usize, &String)| {
            self.text(at).trim_start_matches('\u{feff}') == name && self.parse(at).is_err()
        };
        self.0.names.len() > 1 && self.0.names.iter().enumerate().all(is_name)
    }

    /// A cell, without the spaces around it. The caller decides whether it is a category or
    /// [missing](crate::is_missing).
    #[inline]
    pub fn text(self, column: usize) -> &'a str {
        self.0.record.cell(self.0.positions[column])
    }

    /// A cell's finite number, or `None` if it is [missing](crate::is_missing) or says
    /// `None`, in any letter case.
    #[inline]
    pub fn number(self, column: usize) -> Result<Option<f64>> {
        self.parse(column).map_err(|fault| self.error(column, fault))
    }

    /// The same, as by [`TableReader::parse`].
    #[inline]
    pub fn parse(self, column: usize) -> std::result::Result<Option<f64>, NotANumber> {
        self.0.parse(column, self.text(column))
    }

    /// An error about one cell, such as ``t.csv, line 7: `x` in column `age` is not a number``,
    /// where `problem` is the part from "is".
    pub fn error(self, column: usize, problem: impl Display) -> Error {
        let (name, text) = (&self.0.names[column], self.text(column));
        let cell = if text.is_empty() { "the empty cell".into() } else { format!("`{text:.80}`") };
        Error::at_line(&self.0.path, self.line(), format!("{cell} in column `{name}` {problem}"))
    }
}

/// Enough text to judge the layout by, and how much of it is whole lines.
fn read_head(text: &mut impl BufRead) -> std::io::Result<(Vec<u8>, usize)> {
    const MOST_BYTES: usize = 1 << 23;
    let (mut head, mut line_ends) = (Vec::new(), 0);
    while line_ends < 2 * SAMPLE_ROWS && head.len() < MOST_BYTES {
        let start = head.len();
        if text.by_ref().take(1 << 14).read_to_end(&mut head)? == 0 {
            return Ok((head, start));
        }
        line_ends += memchr::memchr2_iter(b'\n', b'\r', &head[start..]).count();
    }
    let whole_lines = memchr::memrchr2(b'\n', b'\r', &head).unwrap_or(head.len());
    Ok((head, whole_lines))
}

fn check_header(header: &Record) -> std::result::Result<(), String> {
    const REMEDY: &str = "if this row is data, add a header above it";
    let mut seen = HashSet::new();
    for name in header.cells().filter(|name| !name.is_empty()) {
        if has_decimals(name) && !header.starts_with_quote {
            return Err(format!(
                "the header has the number `{name}` for a name; {REMEDY}, or else put the names in \
                 quotes"
            ));
        }
        if !seen.insert(name) {
            return Err(format!("two columns are named `{name:.80}`; rename one, or {REMEDY}"));
        }
    }
    Ok(())
}
