//! Splitting text into rows of cells, each with the line on which it starts.

use std::io::{self, BufRead};
use std::path::Path;

use csv_core::ReadRecordResult::{End, InputEmpty, OutputEndsFull, OutputFull, Record as Whole};

use super::guard::unguarded;
use crate::text::NOT_UTF8;
use crate::{Error, Result};

/// The most bytes that one row of a table may take: 64 MiB.
pub const MAX_ROW_BYTES: usize = 1 << 26;

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    text: String,
    ends: Vec<usize>,
    pub line: u64,
    pub starts_with_quote: bool,
    /// The rows of bare delimiters that were passed over just before it.
    pub empty_before: u64,
    /// The same for empty lines.
    pub blank_before: u64,
}

/// How a row is cut into cells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Splitting {
    pub delimiter: u8,
    /// Whether a run of delimiters counts as one, as where spaces align the columns.
    pub merges: bool,
}

impl Record {
    /// Empties it, for a format that makes its cells one by one.
    pub fn start(&mut self, line: u64) {
        self.text.clear();
        self.ends.clear();
        self.line = line;
    }

    /// Adds the cell that `write` appends.
    #[inline]
    pub fn push<T>(&mut self, write: impl FnOnce(&mut String) -> T) -> T {
        let written = write(&mut self.text);
        self.ends.push(self.text.len());
        written
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty past the last cell.
    #[inline]
    pub fn cell(&self, index: usize) -> &str {
        unguarded(self.raw_cell(index))
    }

    #[inline]
    pub fn raw_cell(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..end]
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// The number of cells up to the last that is filled.
    pub fn extent(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether a cell of several lines goes on after its closing quotation mark in `source`. The
    /// parser allows that, so two unrelated marks would swallow the rows between them.
    fn has_stray_quote(&self, mut source: &str) -> bool {
        let cells = self
            .ends
            .iter()
            .scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end]));
        cells.filter(|cell| cell.contains(['\n', '\r'])).any(|cell| {
            let opened = format!("\"{}", cell.trim_end_matches(' ').replace('"', "\"\""));
            source = source.split_once(&opened).map_or("", |(_, rest)| rest);
            !source.trim_start_matches(' ').starts_with('"')
        })
    }
}

pub(super) struct Records<R> {
    /// With a last line ending, only an open quotation can run into the end of the input.
    input: io::Chain<R, &'static [u8]>,
    parser: csv_core::Reader,
    merges: bool,
    /// The row as it stands in the file, if that may be needed.
    source: Vec<u8>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    lines: Lines,
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, Splitting { delimiter, merges }: Splitting) -> Self {
        Self {
            input: io::Read::chain(input, &b"\n"[..]),
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            merges,
            source: Vec::new(),
            bytes: vec![0; 1024],
            ends: vec![0; 64],
            lines: Lines::default(),
        }
    }

    pub fn input(&mut self) -> &mut R {
        self.input.get_mut().0
    }

    /// Reads the next row that is not blank, and returns whether there was one.
    ///
    /// `""` is how writers mark a row of empty cells that counts.
    pub fn next(&mut self, record: &mut Record, path: &Path) -> Result<bool> {
        (record.empty_before, record.blank_before) = (0, 0);
        while self.next_or_blank(record, path)? {
            if record.starts_with_quote || record.cells().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
            match record.len() {
                ..=1 => record.blank_before += 1,
                _ => record.empty_before += 1,
            }
        }
        Ok(false)
    }

    fn next_or_blank(&mut self, record: &mut Record, path: &Path) -> Result<bool> {
        let (mut taken, mut bytes, mut cells) = (0, 0, 0);
        self.source.clear();
        // The line feeds and the carriage returns since the last row's text.
        let mut endings = b"\n\r".map(|byte| u64::from(self.lines.last_byte == byte));
        loop {
            let ready = self.input.fill_buf().map_err(|cause| Error::read(path, cause))?;
            if taken == 0 {
                match ready.first() {
                    None => return Ok(false),
                    Some(&byte @ (b'\r' | b'\n')) => {
                        endings[usize::from(byte == b'\r')] += 1;
                        self.lines.pass(&ready[..1]);
                        self.input.consume(1);
                        continue;
                    }
                    Some(&first) => record.starts_with_quote = first == b'"',
                }
                record.line = self.lines.ended + 1;
                record.blank_before +=
                    endings.iter().find(|&&count| count > 0).map_or(0, |n| n - 1);
            }
            let fault = |problem: &str| Err(Error::at_line(path, record.line, problem));
            if ready.is_empty() {
                return fault("a quotation mark opens here and never closes");
            }
            let (outcome, read, written, ended) =
                self.parser.read_record(ready, &mut self.bytes[bytes..], &mut self.ends[cells..]);
            self.lines.pass(&ready[..read]);
            let spans_lines = self.lines.ended > record.line;
            if spans_lines || outcome != Whole {
                self.source.extend(&ready[..read]);
            }
            self.input.consume(read);
            (taken, bytes, cells) = (taken + read, bytes + written, cells + ended);
            match outcome {
                _ if taken > MAX_ROW_BYTES => {
                    return fault("the row is over the limit of 64 MiB; is a quotation left open?");
                }
                InputEmpty => {}
                OutputFull => self.bytes.resize(2 * bytes, 0),
                OutputEndsFull => self.ends.resize(2 * cells, 0),
                Whole | End => {
                    let ends = &self.ends[..cells];
                    let is_cut_well = |text: &&str| {
                        text.is_ascii() || ends.iter().all(|&end| text.is_char_boundary(end))
                    };
                    let Some(text) = str::from_utf8(&self.bytes[..bytes]).ok().filter(is_cut_well)
                    else {
                        return fault(NOT_UTF8);
                    };
                    text.clone_into(&mut record.text);
                    ends.clone_into(&mut record.ends);
                    if self.merges {
                        record.ends.dedup();
                        record.ends.retain(|&end| end > 0);
                    }
                    if spans_lines && record.has_stray_quote(&String::from_utf8_lossy(&self.source))
                    {
                        return fault(
                            "a quotation mark opens here, and closes lines later inside a cell; \
                             remove it, or quote the whole cell and double the marks in it",
                        );
                    }
                    return Ok(true);
                }
            }
        }
    }
}

/// Counts line endings of all three kinds, where the parser counts only one.
#[derive(Default)]
struct Lines {
    ended: u64,
    last_byte: u8,
}

impl Lines {
    fn pass(&mut self, bytes: &[u8]) {
        for at in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let before = at.checked_sub(1).map_or(self.last_byte, |before| bytes[before]);
            self.ended += u64::from((before, bytes[at]) != (b'\r', b'\n'));
        }
        self.last_byte = bytes.last().copied().unwrap_or(self.last_byte);
    }
}
