//! Rows of a text table that are marked as being no data: totals, and rows that are commented out.

use std::path::Path;

use super::guard::needs_quotes;
use super::missing::is_missing;
use super::records::Record;
use crate::{Error, Result};

/// Whether `text`, as the first cell of a row, may mark that row. The writer puts quotes around such
/// a cell, which tells the reader that it is data.
pub(super) fn is_mark(text: &str) -> bool {
    is_total(text) || text.starts_with('#')
}

fn is_total(text: &str) -> bool {
    let text = text.strip_suffix(':').unwrap_or(text);
    ["total", "totals", "grand total", "sum"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Watches the first cell of each row.
#[derive(Default)]
pub(super) struct Remarks {
    /// Whether the table has quotes around all its text, so that they say nothing of one cell.
    quotes_all: bool,
    totals: u64,
    last_total: Option<u64>,
    /// The rows that start with `#`, the line of the first, and the rows that do not.
    comments: u64,
    first_comment: Option<u64>,
    others: u64,
    /// Whether the first column holds prose, which may start with a hashtag.
    has_prose: bool,
}

impl Remarks {
    #[inline]
    pub fn note(&mut self, row: &Record) {
        let first = row.cell(0);
        if !is_mark(first) {
            self.others += u64::from(!first.is_empty());
            self.has_prose |= first.len() > 60;
            self.quotes_all |= row.starts_with_quote && !first.is_empty() && !needs_quotes(first);
            // A note, such as the source, may follow the totals.
            self.last_total.take_if(|_| row.len() == 1 || row.extent() > 1);
        } else if is_total(first) && (self.quotes_all || !row.starts_with_quote) {
            (self.totals, self.last_total) = (self.totals + 1, Some(row.line));
        } else if !row.starts_with_quote && !is_missing(first) {
            self.comments += 1;
            self.first_comment.get_or_insert(row.line);
        }
    }

    /// Fails for such a row, once all are noted.
    pub fn check(&self, path: &Path) -> Result<()> {
        let total = self.last_total.filter(|_| self.totals == 1).map(|line| {
            (line, "the last row seems to hold totals, not data; remove it, or move it up if it is data")
        });
        let are_few = self.comments < self.others && !self.has_prose;
        let comment = self.first_comment.filter(|_| are_few).map(|line| {
            (line, "this row seems to be commented out; remove it, or put its first cell in quotes")
        });
        total.or(comment).map_or(Ok(()), |(line, problem)| Err(Error::at_line(path, line, problem)))
    }
}
