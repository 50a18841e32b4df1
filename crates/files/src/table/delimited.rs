//! The header and the rows of CSV and its relatives.

use std::path::Path;

use super::dialect::Dialect;
use super::feed::Feed;
use super::header::{ADD_A_HEADER, Header};
use super::layout::Layout;
use super::number::{NumberFormat, Shown, has_decimals};
use super::records::{Record, Records};
use super::remarks::Remarks;
use super::source::{Opened, Rows};
use crate::{Error, Result};

struct Delimited {
    records: Records<Feed>,
    header_line: u64,
    /// How many cells a row needs.
    width: usize,
    /// The cells between columns, which have no name and must be empty.
    spacers: Vec<usize>,
    remarks: Remarks,
}

/// `head` is the start of the `feed`.
pub(super) fn open(feed: Feed, head: &[u8], path: &Path, dialect: Dialect) -> Result<Opened> {
    let layout = Layout::of(head, dialect.delimiter);
    let (mut records, mut row) = (Records::new(feed, layout.splitting), Record::default());
    for _ in 0..=layout.titles {
        if !records.next(&mut row, path)? || row.extent() == 0 {
            return Err(Error::format(path, "it is empty, but a table needs a header"));
        }
    }
    let (named, mut spacers): (Vec<_>, Vec<_>) =
        (0..row.extent()).partition(|&at| !row.cell(at).is_empty());
    let shift = usize::from(layout.has_row_names);
    spacers = spacers.into_iter().map(|at| at + shift).filter(|&at| at > 0).collect();
    let positions = Vec::from_iter(named.iter().map(|at| at + shift));
    let survey = |&at: &usize| {
        let mut format = NumberFormat::new(Some(layout.splitting.delimiter), dialect.decimal);
        let shown = format.survey(layout.rows().iter().map(|row| row.cell(at)));
        (format, shown)
    };
    let (mut formats, shown): (Vec<_>, Vec<_>) = positions.iter().map(survey).unzip();
    let of_table = Shown::together(shown.iter().copied());
    formats.iter_mut().for_each(|format| format.others = of_table);
    let header = Header {
        path: path.into(),
        line: Some(row.line),
        names: named.iter().map(|&at| row.cell(at).into()).collect(),
        positions,
        is_doubtful: !row.starts_with_quote,
        dialect,
        formats,
        shown,
        categorical: Vec::new(),
    };
    if let Some(name) = header.names.iter().find(|name| header.is_doubtful && has_decimals(name)) {
        return Err(header.error(format!(
            "the header has the number `{name}` for a name; {ADD_A_HEADER}, or else put the names \
             in quotes"
        )));
    }
    if header.is_doubtful && header.names[0].starts_with("{\"") {
        return Err(header.error("JSON Lines seem to start here; remove the lines above".into()));
    }
    if let Some(sign) = layout.unusual_delimiter().filter(|_| dialect.delimiter.is_none()) {
        return Err(header.error(format!(
            "it has one column, with {sign:?} in every row; say what separates the cells \
             (--delimiter)"
        )));
    }
    let (header_line, width) = (row.line, row.extent() + shift);
    let rows = Delimited { records, header_line, width, spacers, remarks: Remarks::default() };
    Ok((header, Box::new(rows)))
}

impl Rows for Delimited {
    fn next(&mut self, row: &mut Record, path: &Path) -> Result<bool> {
        if !self.records.next(row, path)? {
            return self.remarks.check(path).map(|()| false);
        }
        // An empty line is a row only where a row is one cell.
        row.empty_before += if self.width == 1 { row.blank_before } else { 0 };
        let mut unnamed = self.spacers.iter().copied().chain(self.width..row.len());
        let problem = if row.len() < self.width {
            let cells = if row.len() == 1 { "cell" } else { "cells" };
            format!("`{:.40}` starts a row of {} {cells}", row.cell(0), row.len())
        } else if let Some(at) = unnamed.find(|&at| !row.cell(at).is_empty()) {
            format!("cell {}, `{:.40}`, lies under no name", at + 1, row.cell(at))
        } else {
            self.remarks.note(row);
            return Ok(true);
        };
        let problem = format!(
            "{problem}, and the header in line {} has {}; give each row a cell for each column, \
             with quotes around any that holds the delimiter, or name another one (--delimiter)",
            self.header_line, self.width
        );
        Err(Error::at_line(path, row.line, problem))
    }

    fn is_paused(&mut self) -> bool {
        self.records.input().is_paused()
    }
}
