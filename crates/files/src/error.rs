//! What can go wrong with a file.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// A file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system or the decompressor refused.
    #[error("cannot read {}: {cause}", input_name(path))]
    Read {
        /// The file.
        path: PathBuf,
        /// The reason given.
        cause: io::Error,
    },
    /// The system refused. Any earlier file of that name is untouched.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The reason given.
        cause: io::Error,
    },
    /// The content is not what its format allows.
    #[error("{}: {problem}", input_name(path))]
    Format {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// The same, at a known line.
    #[error("{}, line {line}: {problem}", input_name(path))]
    Line {
        /// The file.
        path: PathBuf,
        /// The line, counting from 1.
        line: u64,
        /// What is wrong, and the remedy.
        problem: String,
    },
}

impl Error {
    /// A failure to read `path`.
    pub fn read(path: &Path, cause: io::Error) -> Self {
        Self::Read { path: path.into(), cause }
    }

    /// A failure to write `path`.
    pub fn write(path: &Path, cause: io::Error) -> Self {
        Self::Write { path: path.into(), cause }
    }

    /// A fault in the content of `path`.
    pub fn format(path: &Path, problem: impl Into<String>) -> Self {
        Self::Format { path: path.into(), problem: problem.into() }
    }

    /// A fault in one line of `path`.
    pub fn at_line(path: &Path, line: u64, problem: impl Into<String>) -> Self {
        Self::Line { path: path.into(), line, problem: problem.into() }
    }
}

/// How a message refers to an input file.
pub fn input_name(path: &Path) -> std::path::Display<'_> {
    if path == Path::new("-") { Path::new("standard input") } else { path }.display()
}
