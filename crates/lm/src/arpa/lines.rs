//! An ARPA file as single lines, and as blocks of entries that can be parsed apart.

use std::io::Read;
use std::path::Path;

use crate::text::{BYTE_ORDER_MARK, Block, Blocks, Cut, Form};
use crate::{Error, Result};

pub(super) struct Lines<'a> {
    blocks: Blocks<'a>,
    pub path: &'a Path,
    bytes: Vec<u8>,
    /// How many of `bytes` have been handed out.
    used: usize,
    /// The number of the last line handed out.
    line: u64,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + Send + 'a, path: &'a Path) -> Self {
        Self {
            blocks: Blocks::new(input, path, Cut::Lines),
            path,
            bytes: Vec::new(),
            used: 0,
            line: 0,
        }
    }

    /// The next line that is not blank, trimmed.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.fill()? {
            let rest = &self.bytes[self.used..];
            let line = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
            self.used += line.len();
            self.line += 1;
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
            if !line.is_empty() {
                return Ok(Some(line.to_vec()));
            }
        }
        Ok(None)
    }

    /// The lines up to the next that starts with a backslash.
    pub fn section(&mut self) -> impl Iterator<Item = Result<Block<'a>>> + Send {
        std::iter::from_fn(|| self.entries().transpose())
    }

    /// An error at the last line handed out.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::line(self.path, self.line.max(1), problem)
    }

    fn entries(&mut self) -> Result<Option<Block<'a>>> {
        if !self.fill()? {
            return Ok(None);
        }
        let rest = &self.bytes[self.used..];
        let heading = memchr::memchr_iter(b'\\', rest).find_map(|at| {
            let before = rest[..at].iter().rposition(|byte| !b" \t\r".contains(byte));
            before.map_or(Some(0), |before| (rest[before] == b'\n').then_some(before + 1))
        });
        let bytes = match heading {
            Some(0) => return Ok(None),
            None if self.used == 0 => std::mem::take(&mut self.bytes),
            _ => {
                let entries = rest[..heading.unwrap_or(rest.len())].to_vec();
                self.used += entries.len();
                entries
            }
        };
        let first_line = self.line + 1;
        self.line +=
            memchr::memchr_iter(b'\n', &bytes).count() as u64 + u64::from(!bytes.ends_with(b"\n"));
        Ok(Some(Block { bytes, path: self.path, first_line, ends_line: true, form: Form::Lines }))
    }

    /// Whether there are bytes left to hand out.
    fn fill(&mut self) -> Result<bool> {
        while self.used == self.bytes.len() {
            let Some(block) = self.blocks.next() else { return Ok(false) };
            (self.bytes, self.used) = (block?.bytes, 0);
        }
        Ok(true)
    }
}
