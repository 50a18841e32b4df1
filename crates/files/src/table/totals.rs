//! The row of totals with which a spreadsheet may end, and which must not pass for data.

use super::guard::needs_quotes;
use super::records::Record;

/// Whether `text`, as the first cell of a row, may label totals. The writer puts quotes around such
/// a cell, which tells the reader that it is data.
pub(super) fn is_label(text: &str) -> bool {
    let text = text.strip_suffix(':').unwrap_or(text);
    ["total", "totals", "grand total", "sum"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Watches the rows for a label that only the last of them has.
#[derive(Default)]
pub(super) struct Totals {
    /// Whether the table has quotes around all its text, so that they say nothing of one cell.
    quotes_all: bool,
    labelled: u64,
    last_line: Option<u64>,
}

impl Totals {
    #[inline]
    pub fn note(&mut self, row: &Record) {
        let first = row.cell(0);
        if !is_label(first) {
            self.quotes_all |= row.starts_with_quote && !first.is_empty() && !needs_quotes(first);
            // A note, such as the source, may follow the totals.
            self.last_line.take_if(|_| row.len() == 1 || row.extent() > 1);
        } else if self.quotes_all || !row.starts_with_quote {
            (self.labelled, self.last_line) = (self.labelled + 1, Some(row.line));
        }
    }

    /// The line of the totals, once all rows are noted.
    pub fn line(&self) -> Option<u64> {
        self.last_line.filter(|_| self.labelled == 1)
    }
}
