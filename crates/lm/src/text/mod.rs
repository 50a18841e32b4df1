//! Text as the library takes it in: files or bytes, with one sentence a line or one document a record.

mod any_script;
mod basic_english;
mod blocks;
pub(crate) mod json;
mod markers;
mod normalization;
mod records;
mod scripts;
mod split;
mod subwords;
mod tokenizer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use blocks::MAX_LINE_BYTES;
pub(crate) use blocks::{Block, Blocks, Cut, Form};
pub(crate) use markers::Markers;
pub use normalization::Normalization;
pub use records::BadRecords;
pub(crate) use records::Content;
pub(crate) use scripts::Segmentation;
pub(crate) use split::{BYTE_ORDER_MARK, Piece, is_word, split};
pub use subwords::Subwords;
pub use tokenizer::{MAX_TOKENIZER_BYTES, Tokenizer};
pub(crate) use tokenizer::{SPACE_TOKEN, words};

use crate::progress::Observer;
use crate::stop::Stop;
use crate::{Error, Progress, Result};

/// Lines of text, from files or from memory. Nothing is read until the text is used.
///
/// Words are bytes and are never decoded, so any encoding that extends ASCII will do. A
/// byte-order mark, CRLF and a missing final newline make no difference.
///
/// A file holds JSON Lines if it starts as a JSON object does, or is named `.jsonl`, `.ndjson` or
/// `.json`. Each record of that, and with the feature `parquet` each row of a Parquet file, holds a
/// document in its [field](Self::field) `text`. Training and evaluation read the lines of the documents.
#[derive(Debug, Clone)]
pub struct Text<'a> {
    sources: Vec<Source<'a>>,
    observer: Observer,
    stop: Stop,
    /// Whether lines are JSON, if the user has said.
    are_records: Option<bool>,
    field: Option<String>,
    bad_records: Option<BadRecords>,
}

#[derive(Debug, Clone)]
enum Source<'a> {
    File(PathBuf),
    Bytes(&'a [u8]),
}

impl<'a> Text<'a> {
    /// Plain lines that are in memory.
    pub fn new(text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { sources: vec![Source::Bytes(text.as_ref())], ..Self::files([""; 0]).plain_lines() }
    }

    /// A file, which may be compressed with gzip, zstd, xz or bzip2. `-` is standard input.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::files([path])
    }

    /// Several files, one after the other. No line runs from one into the next.
    pub fn files(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let sources = paths.into_iter().map(|path| Source::File(path.as_ref().into())).collect();
        Self {
            sources,
            observer: Observer::default(),
            stop: Stop::default(),
            are_records: None,
            field: None,
            bad_records: None,
        }
    }

    /// Calls `callback` as the text is read.
    pub fn on_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Observer::new(callback), ..self }
    }

    /// Takes the lines for plain text, even if they look like JSON.
    pub fn plain_lines(self) -> Self {
        Self { are_records: Some(false), ..self }
    }

    /// Takes the documents from this field, and so takes any file but Parquet for JSON Lines. Dots lead into
    /// nested objects, as in `page.body`. A blank line and `null` are empty documents.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { are_records: Some(true), ..self.field_if_any(name) }
    }

    /// Like [`field`](Self::field), but a file that does not look like JSON Lines still holds plain lines.
    pub fn field_if_any(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Puts bad records into `pile` and goes on. Otherwise the first is an [`Error::BadRecord`].
    pub fn set_aside(self, pile: &BadRecords) -> Self {
        Self { bad_records: Some(pile.clone()), ..self }
    }

    /// Makes reading fail with [`Error::Cancelled`] soon after another
    /// thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// Reads all the words, split at white space. That suits a list for
    /// [`Trainer::vocabulary`](crate::Trainer::vocabulary).
    pub fn words(&self) -> Result<Vec<Vec<u8>>> {
        let mut words = Vec::new();
        for block in self.blocks(Cut::Words) {
            words.extend(Tokenizer::Words.tokenize(block?.bytes));
        }
        Ok(words)
    }

    pub(crate) fn also_observed_by(self, other: &Observer) -> Self {
        let observers = [self.observer.clone(), other.clone()];
        self.on_progress(move |progress| observers.iter().for_each(|one| one.report(progress)))
    }

    /// The text for a pass before the main one, or `None` if it cannot be read twice.
    pub(crate) fn for_first_pass(&self) -> Option<Self> {
        let bad_records = self.bad_records.as_ref().map(|_| BadRecords::default());
        let is_stream =
            |path: &Path| path == "-" || path.metadata().is_ok_and(|file| !file.is_file());
        (!self.paths().any(is_stream)).then(|| Self { bad_records, ..self.clone() })
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().filter_map(|source| match source {
            Source::File(path) => Some(&**path),
            Source::Bytes(_) => None,
        })
    }

    /// How many bytes there are, if that is known without reading them.
    pub(crate) fn size(&self) -> Option<u64> {
        let size = |source: &Source| match source {
            Source::Bytes(bytes) => Some(bytes.len() as u64),
            Source::File(path) => {
                let packed = credence_files::without_compression(path) != *path;
                let found = path.metadata().ok().filter(|found| found.is_file() && !packed)?;
                Some(found.len())
            }
        };
        self.sources.iter().map(size).sum()
    }

    /// The error for a text that has no words to serve `purpose`.
    pub(crate) fn empty(&self, purpose: &'static str) -> Error {
        Error::EmptyText { name: self.name(), purpose }
    }

    /// How messages refer to it.
    pub(crate) fn name(&self) -> String {
        match &self.sources[..] {
            [only] => only.name().display().to_string(),
            several => format!("the text of {} files", several.len()),
        }
    }
}

impl Source<'_> {
    fn name(&self) -> &Path {
        match self {
            Self::File(path) if path == Path::new("-") => Path::new("standard input"),
            Self::File(path) => path,
            Self::Bytes(_) => Path::new("the text"),
        }
    }
}
