//! Writing a table row by row.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::guard::{UNUSUAL_DELIMITERS, needs_guard, needs_quotes};
use super::number::has_decimals;
use super::remarks;
use crate::{Error, Output, Result};

/// A CSV table in UTF-8, with commas and decimal points. See [`TableReader`](crate::TableReader)
/// for an example.
///
/// Text that a spreadsheet would run as a formula is written after an apostrophe, which the reader
/// takes off again. As with an [`Output`], the file appears only at [`commit`](Self::commit).
pub struct TableWriter {
    path: PathBuf,
    output: Output,
    /// The row so far, with a comma after each cell.
    row: String,
}

impl TableWriter {
    /// Starts `path`, or standard output for `-`, with a header.
    pub fn create(
        path: impl AsRef<Path>,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let path = path.as_ref();
        let mut writer =
            Self { path: path.into(), output: Output::create(path)?, row: String::new() };
        let columns: Vec<_> = columns.into_iter().collect();
        // Quotes tell the reader that these numbers are names, or that there is only one name.
        let is_splittable = |name: &str| name.contains(' ') || name.contains(UNUSUAL_DELIMITERS);
        let quoted = columns.iter().map(AsRef::as_ref).any(has_decimals)
            || matches!(&columns[..], [only] if is_splittable(only.as_ref()));
        columns.iter().for_each(|name| writer.cell(name.as_ref(), quoted));
        writer.end_row()?;
        Ok(writer)
    }

    /// Adds a cell of text to the row.
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.cell(text, self.row.is_empty() && remarks::is_mark(text));
    }

    /// Adds a number, in the fewest digits that read back the same. NaN gives an empty cell.
    pub fn number(&mut self, value: impl zmij::Float) {
        let mut digits = zmij::Buffer::new();
        let text = digits.format(value);
        self.row.push_str(if text == "NaN" { "" } else { text.strip_suffix(".0").unwrap_or(text) });
        self.row.push(',');
    }

    /// Ends the row, which should have a cell for each column.
    pub fn end_row(&mut self) -> Result<()> {
        if self.row.bytes().all(|byte| byte == b',') {
            self.row.insert_str(0, "\"\"");
        }
        self.row.pop();
        self.row.push('\n');
        let written = self.output.write_all(self.row.as_bytes());
        self.row.clear();
        written.map_err(|cause| Error::write(&self.path, cause))
    }

    /// Hands the rows so far on to a stream.
    pub fn flush(&mut self) -> Result<()> {
        self.output.flush().map_err(|cause| Error::write(&self.path, cause))
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> Result<()> {
        self.output.commit()
    }

    #[inline]
    fn cell(&mut self, text: &str, quoted: bool) {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        if !quoted && text.bytes().all(is_plain) {
            self.row.push_str(text);
        } else {
            let guard = if needs_guard(text) { "'" } else { "" };
            match quoted || needs_quotes(text) {
                true => self.row.extend(["\"", guard, &text.replace('"', "\"\""), "\""]),
                false => self.row.extend([guard, text]),
            }
        }
        self.row.push(',');
    }
}
