//! Text as the library takes it in: files or bytes, one sentence a line.

mod basic_english;
mod blocks;
mod markers;
mod scripts;
mod split;
mod tokenizer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use blocks::MAX_LINE_BYTES;
pub(crate) use blocks::{Block, Blocks, Cut};
pub(crate) use markers::Markers;
pub(crate) use scripts::Segmentation;
pub(crate) use split::{BYTE_ORDER_MARK, Piece, is_word, split};
pub use tokenizer::Tokenizer;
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
/// `.json`. [`Documents`](crate::Documents) reads those, and all else fails with [`Error::JsonLines`].
#[derive(Debug, Clone)]
pub struct Text<'a> {
    sources: Vec<Source<'a>>,
    observer: Observer,
    stop: Stop,
    /// Whether no source is taken for JSON.
    is_plain: bool,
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
        Self { sources, observer: Observer::default(), stop: Stop::default(), is_plain: false }
    }

    /// Calls `callback` as the text is read.
    pub fn on_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Observer::new(callback), ..self }
    }

    /// Takes the lines for plain text, even if they look like JSON.
    pub fn plain_lines(self) -> Self {
        Self { is_plain: true, ..self }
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
