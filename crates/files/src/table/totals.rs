//! The row of totals with which a spreadsheet may end, and which must not pass for data.

use super::guard::needs_quotes;
use super::number::has_decimals;
use super::records::Record;

/// Whether `text`, as the first cell of a row, may label totals. The writer puts quotes around such
/// a cell, which tells the reader that it is data.
pub(super) fn is_label(text: &str) -> bool {
    ["total", "totals", "grand total"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Watches the rows for a label that only the last of them has.
pub(super) struct Totals {
    /// Whether the table has quotes around all its text, so that they say nothing of one cell.
    quotes_all: bool,
    labelled: u64,
    last_line: Option<u64>,
}

impl Totals {
    pub fn new(header: &Record) -> Self {
        let has_reason = needs_quotes(header.cell(0)) || header.cells().any(has_decimals);
        let quotes_all = header.starts_with_quote && !has_reason;
        Self { quotes_all, labelled: 0, last_line: None }
    }

    #[inline]
    pub fn note(&mut self, row: &Record) {
        let is_labelled = is_label(row.cell(0)) && (self.quotes_all || !row.starts_with_quote);
        self.labelled += u64::from(is_labelled);
        self.last_line = is_labelled.then_some(row.line);
    }

    /// The line of the totals, once all rows are noted.
    pub fn line(&self) -> Option<u64> {
        self.last_line.filter(|_| self.labelled == 1)
    }
}
