//! Cutting text into blocks that threads can work on apart.

use std::io::{Cursor, Read};
use std::path::Path;

use super::{BYTE_ORDER_MARK, Source, Text};
use crate::error::protect;
use crate::parquet::{self, Rows};
use crate::preamble::{PART_MAGIC, is_binary_model};
use crate::progress::Observer;
use crate::{Error, Progress, Result, Stage};

/// The longest line that can be scored, and the longest stretch without a space that can be
/// trained on.
pub const MAX_LINE_BYTES: usize = 1 << 30;

const BLOCK_BYTES: usize = 1 << 18;

/// Whole lines of one file, unless they were [cut between words](Cut::Words).
pub(crate) struct Block<'a> {
    pub bytes: Vec<u8>,
    pub path: &'a Path,
    /// Counted from 1.
    pub first_line: u64,
    /// False if the last line goes on in the next block.
    pub ends_line: bool,
    pub form: Form,
}

/// What a block's file holds.
#[derive(Clone)]
pub(crate) enum Form {
    Lines,
    Json,
    /// The block is these rows, and has no bytes.
    Parquet(Rows),
}

impl Block<'_> {
    /// Each line with its number. Lines keep their line ends.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.bytes[..];
        (self.first_line..).zip(std::iter::from_fn(move || {
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            rest.split_off(..length).filter(|line| !line.is_empty())
        }))
    }
}

/// Where a block may end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    Lines,
    /// A line that is longer than a block is cut before a space.
    Words,
}

/// The blocks of one file. Where they end depends on the bytes alone.
pub(crate) struct Blocks<'a> {
    /// `None` after the end or an error.
    input: Option<Box<dyn Read + Send + 'a>>,
    path: &'a Path,
    cut: Cut,
    /// Read, but not yet handed out.
    rest: Vec<u8>,
    line: u64,
}

impl<'a> Blocks<'a> {
    pub fn new(input: impl Read + Send + 'a, path: &'a Path, cut: Cut) -> Self {
        Self { input: Some(Box::new(input)), path, cut, rest: Vec::new(), line: 1 }
    }

    fn read(&mut self, mut input: Box<dyn Read + Send + 'a>) -> Result<Block<'a>> {
        let mut bytes = std::mem::take(&mut self.rest);
        let mut ends_line = true;
        loop {
            let old = bytes.len();
            bytes.reserve(BLOCK_BYTES);
            let read = input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes);
            let read = read.map_err(|cause| Error::read(self.path, cause))?;
            if (self.line, old) == (1, 0)
                && let Some(problem) = foreign_form(&bytes)
            {
                return Err(Error::format(self.path, problem));
            }
            if read < BLOCK_BYTES {
                break;
            }
            let line_end = memchr::memrchr(b'\n', &bytes[old..]).map(|at| old + at + 1);
            if let Some(end) = line_end.or_else(|| self.last_space(&bytes, old)) {
                ends_line = line_end.is_some();
                self.rest = bytes.split_off(end);
                self.input = Some(input);
                break;
            }
            if bytes.len() > MAX_LINE_BYTES {
                let problem = "the line is longer than the limit of 1 GiB; break it up";
                return Err(Error::line(self.path, self.line, problem));
            }
        }
        let first_line = self.line;
        self.line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        Ok(Block { bytes, path: self.path, first_line, ends_line, form: Form::Lines })
    }

    /// The last place after `start` where words may be cut apart.
    fn last_space(&self, bytes: &[u8], start: usize) -> Option<usize> {
        if self.cut == Cut::Lines {
            return None;
        }
        // `basic_english` reads `<br />` as one, even with quotes strewn in.
        let apart = |at: &usize| bytes.get(at + 1).is_some_and(|next| !b"/\"".contains(next));
        memchr::memrchr3_iter(b' ', b'\t', b'\r', &bytes[start..]).map(|at| start + at).find(apart)
    }
}

/// What is wrong with a file that starts so. Any bytes make words, so without a complaint an
/// archive would be read as noise, UTF-16 as single letters, and lines that end in CR as one line.
fn foreign_form(start: &[u8]) -> Option<&'static str> {
    if credence_files::is_archive(start) {
        return Some("it is an archive, or is packed twice; unpack it, or pipe its text in");
    }
    if is_binary_model(start) {
        return Some("this is a binary model, not text");
    }
    if start.starts_with(PART_MAGIC) {
        return Some("these are partial counts, not text; merge them, as `lm train --counts` does");
    }
    // Without a byte-order mark, Latin letters give UTF-16 away: every other byte is NUL.
    let is_wide = |half: usize| {
        let units = start.first_chunk::<16>().map(|head| head.as_chunks::<2>().0);
        units.is_some_and(|units| units.iter().all(|unit| unit[half] == 0 && unit[1 - half] != 0))
    };
    if matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) || is_wide(0) || is_wide(1) {
        return Some("the text is UTF-16; save it as UTF-8");
    }
    let is_cr_only = !start.contains(&b'\n') && memchr::memchr_iter(b'\r', start).nth(1).is_some();
    is_cr_only.then_some("its lines end in CR alone; save it with LF or CRLF")
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let input = self.input.take()?;
        Some(self.read(input))
    }
}

type SomeBlocks<'a> = Box<dyn Iterator<Item = Result<Block<'a>>> + Send + 'a>;

impl Text<'_> {
    /// The plain lines of each file in turn, which for records are those of their documents.
    pub(crate) fn blocks(&self, cut: Cut) -> impl Iterator<Item = Result<Block<'_>>> + Send {
        self.blocks_of_any_form(cut).map(|block| self.as_lines(block?))
    }

    /// The same, with records as they are.
    pub(crate) fn blocks_of_any_form(
        &self,
        cut: Cut,
    ) -> impl Iterator<Item = Result<Block<'_>>> + Send {
        let blocks = self.sources.iter().flat_map(move |source| {
            self.open(source, cut).unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
        });
        let blocks = blocks.map(|block| self.stop.check().and(block));
        blocks.inspect(reporter(self.observer.clone(), self.size()))
    }

    fn open<'b>(&self, source: &'b Source, cut: Cut) -> Result<SomeBlocks<'b>> {
        let (path, mut start) = (source.name(), Vec::new());
        let input: Box<dyn Read + Send> = match source {
            Source::Bytes(bytes) => Box::new(*bytes),
            Source::File(file) => {
                self.bad_records_path().iter().try_for_each(|pile| protect([&**file], pile))?;
                let mut input = credence_files::open(file)?;
                let peeked = input.by_ref().take(1 << 12).read_to_end(&mut start);
                peeked.map_err(|cause| Error::read(path, cause))?;
                let input = Box::new(Cursor::new(start.clone()).chain(input));
                if credence_files::is_parquet(&start) {
                    return Ok(Box::new(parquet::read(file, input)?.scan(1, move |row, rows| {
                        Some(rows.map(|rows| {
                            let first_line = std::mem::replace(row, *row + rows.len() as u64);
                            let (bytes, form) = (Vec::new(), Form::Parquet(rows));
                            Block { bytes, path, first_line, ends_line: true, form }
                        }))
                    })));
                }
                input
            }
        };
        if !self.are_records.unwrap_or_else(|| holds_json(path, &start)) {
            return Ok(Box::new(Blocks::new(input, path, cut)));
        }
        let blocks = Blocks::new(input, path, Cut::Lines);
        Ok(Box::new(blocks.map(|block| Ok(Block { form: Form::Json, ..block? }))))
    }
}

/// Whether a file is named as JSON, or starts with `{"KEY":`. An array of such objects counts too,
/// so that it is refused as malformed and not read as words.
fn holds_json(path: &Path, start: &[u8]) -> bool {
    fn after(text: &[u8], mark: u8) -> Option<&[u8]> {
        text.trim_ascii_start().strip_prefix(&[mark])
    }
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
    let key = after(after(start, b'[').unwrap_or(start), b'{').and_then(|rest| after(rest, b'"'));
    let colon = key.and_then(|key| after(&key[memchr::memchr(b'"', key)? + 1..], b':'));
    let name = credence_files::without_compression(path);
    let ending = name.extension().unwrap_or_default();
    colon.is_some()
        || ["jsonl", "ndjson", "json"].iter().any(|json| ending.eq_ignore_ascii_case(json))
}

fn reporter(observer: Observer, total: Option<u64>) -> impl FnMut(&Result<Block>) {
    let mut done = 0;
    move |block| {
        done += block.as_ref().map_or(0, |block| match &block.form {
            Form::Parquet(rows) => rows.size_in_bytes(),
            _ => block.bytes.len(),
        }) as u64;
        let total = total.filter(|&total| done <= total);
        observer.report(Progress { stage: Stage::Reading, done, total });
    }
}
