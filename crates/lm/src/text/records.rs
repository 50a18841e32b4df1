//! The records of a block, the documents in them, and what becomes of a bad one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use credence_files::Output;

use super::{Block, Form, Text, json};
use crate::error::protect;
use crate::parallel::lock;
use crate::{Error, Result, Warning};

/// A file for the records of JSON Lines that are malformed or lack the field, from
/// [`Text::set_aside`]. They are copied byte for byte.
#[derive(Clone, Default)]
pub struct BadRecords(Arc<Mutex<Pile>>);

#[derive(Default)]
struct Pile {
    output: Option<(Output, PathBuf)>,
    count: u64,
}

impl BadRecords {
    /// Starts the file, which appears at [`commit`](Self::commit). The default only counts.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let output = Some((Output::create(&path)?, path.as_ref().into()));
        Ok(Self(Arc::new(Mutex::new(Pile { output, count: 0 }))))
    }

    /// Finishes the file, and gives a warning with the number of its records if it has any.
    pub fn commit(&self) -> Result<Option<Warning>> {
        let mut pile = lock(&self.0);
        pile.output.take().map(|(output, _)| output.commit()).transpose()?;
        Ok((pile.count > 0).then_some(Warning::RecordsSetAside(pile.count)))
    }

    fn add(&self, record: &[u8]) -> Result<()> {
        let mut pile = lock(&self.0);
        pile.count += 1;
        let Some((output, path)) = &mut pile.output else { return Ok(()) };
        let end: &[u8] = if record.ends_with(b"\n") { b"" } else { b"\n" };
        output.write_all(&[record, end].concat()).map_err(|cause| Error::write(path, cause))
    }
}

impl std::fmt::Debug for BadRecords {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("BadRecords").field("count", &lock(&self.0).count).finish()
    }
}

/// The text of a record, or what is wrong with it.
pub(crate) type Content = std::result::Result<Vec<u8>, String>;

impl Text<'_> {
    /// Refuses an `output` that is one of the text's files, or that of its bad records.
    pub(crate) fn protect_from(&self, output: &Path) -> Result<()> {
        protect(self.paths().chain(self.bad_records_path().as_deref()), output)
    }

    pub(super) fn bad_records_path(&self) -> Option<PathBuf> {
        let path = lock(&self.bad_records.as_ref()?.0).output.as_ref()?.1.clone();
        Some(path).filter(|path| path != "-")
    }

    /// The content of each record of `block`, or `None` if it holds plain lines.
    pub(crate) fn contents(&self, block: &Block) -> Result<Option<Vec<Content>>> {
        let field = self.field.as_deref().unwrap_or("text");
        Ok(match &block.form {
            Form::Lines => None,
            Form::Json => Some(block.lines().map(|(_, line)| json::text(line, field)).collect()),
            Form::Parquet(rows) => {
                let texts =
                    rows.texts(field).map_err(|problem| Error::format(block.path, problem))?;
                Some(texts.into_iter().map(Ok).collect())
            }
        })
    }

    /// Sets a bad `record` aside if the user has asked for that, and fails otherwise.
    pub(crate) fn reject(
        &self,
        path: &Path,
        line: u64,
        record: &[u8],
        problem: &str,
    ) -> Result<()> {
        match &self.bad_records {
            Some(pile) => pile.add(record),
            None => Err(Error::BadRecord { path: path.into(), line, problem: problem.into() }),
        }
    }

    /// The same block with the lines of its documents in place of its records.
    pub(super) fn as_lines<'b>(&self, block: Block<'b>) -> Result<Block<'b>> {
        let Some(contents) = self.contents(&block)? else { return Ok(block) };
        let mut bytes = Vec::with_capacity(block.bytes.len());
        for ((line, record), content) in block.records().zip(contents) {
            match content {
                Ok(text) => bytes.extend(text.into_iter().chain(*b"\n")),
                Err(problem) => self.reject(block.path, line, record, &problem)?,
            }
        }
        Ok(Block { bytes, form: Form::Lines, ..block })
    }
}

impl Block<'_> {
    /// Each line with its number or, for Parquet, each row's number with no bytes.
    pub fn records(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let rows = if let Form::Parquet(rows) = &self.form { rows.len() } else { 0 };
        self.lines().chain((self.first_line..).take(rows).map(|row| (row, &[][..])))
    }
}
