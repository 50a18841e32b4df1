//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// A model could not be trained, stored, opened or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or breaks its format.
    #[error(transparent)]
    File(#[from] credence_files::Error),
    /// A setting is out of range, or does not go with another.
    #[error("{0}")]
    Setting(String),
    /// There is nothing to count or to score.
    #[error("{name} is empty: it holds no words to {purpose}")]
    EmptyText {
        /// The files, or a description of the text.
        name: String,
        /// What the words were needed for.
        purpose: &'static str,
    },
    /// A record of JSON Lines is malformed, or lacks the field.
    #[error("{}, line {line}: {problem}", path.display())]
    BadRecord {
        /// The file.
        path: PathBuf,
        /// The line, counting from 1.
        line: u64,
        /// What is wrong.
        problem: String,
    },
    /// The text is in a script that does not put spaces between words, and no tokenizer was chosen.
    #[error(
        "{name} has few spaces between its words, as is usual in Chinese, Japanese and Thai, so \
         whole phrases would be taken for words; choose the tokenizer `text` or `characters`, or `words` to \
         split at spaces all the same"
    )]
    Unsegmented {
        /// The files, or a description of the text.
        name: String,
    },
    /// Another program has written into a mapped model.
    #[error(
        "{} was overwritten while it was in use; replace a model by renaming, as `mv` does",
        path.display()
    )]
    Overwritten {
        /// The file.
        path: PathBuf,
    },
    /// The stop flag was set before the work was done.
    #[error("the work was cancelled")]
    Cancelled,
    /// A binary model or a part is not as it was written.
    #[error("{} is damaged: {problem}; copy or make it again", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// How that shows.
        problem: String,
    },
    /// The model gives a context without n-grams a distribution that ARPA has no way to state.
    #[error(
        "ARPA cannot express {method} exactly, since that method does not back off; \
         save it in the binary format, under a name that does not end in .arpa"
    )]
    NotArpa {
        /// The smoothing method.
        method: String,
    },
    /// The input is past one of the stated limits.
    #[error("{0}")]
    TooLarge(String),
    /// The working data did not fit in memory, and could not be put on disk either.
    #[error("cannot use {} for temporary files: {cause}; name another folder", folder.display())]
    Spill {
        /// The folder for temporary files.
        folder: PathBuf,
        /// The reason given.
        cause: io::Error,
    },
    /// The system gave no more memory.
    #[error("cannot allocate {bytes} bytes: {cause}; set a lower memory cap")]
    Memory {
        /// How much was asked for.
        bytes: usize,
        /// The reason given.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn line(path: &Path, line: u64, problem: impl Into<String>) -> Self {
        credence_files::Error::at_line(path, line, problem).into()
    }

    pub(crate) fn read(path: &Path, cause: io::Error) -> Self {
        credence_files::Error::read(path, cause).into()
    }

    pub(crate) fn write(path: &Path, cause: io::Error) -> Self {
        credence_files::Error::write(path, cause).into()
    }

    pub(crate) fn format(path: &Path, problem: impl Into<String>) -> Self {
        credence_files::Error::format(path, problem).into()
    }

    pub(crate) fn damaged(path: &Path, problem: impl Into<String>) -> Self {
        Self::Damaged { path: path.into(), problem: problem.into() }
    }
}

/// Fails with an [`Error::Setting`] unless `holds`.
pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Setting(problem())) }
}

/// Refuses to write `output` over one of `inputs`.
pub(crate) fn protect<'a>(inputs: impl IntoIterator<Item = &'a Path>, output: &Path) -> Result<()> {
    require(!inputs.into_iter().any(|input| credence_files::would_overwrite(output, input)), || {
        format!("{} is also an input, and would be overwritten; choose another", output.display())
    })
}

/// The start of some users' bytes, fit for a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LENGTH: usize = 60;
    let bytes = bytes.trim_ascii();
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(LENGTH)]);
    format!(
        "`{}{}`",
        start.replace(char::is_control, " "),
        if bytes.len() > LENGTH { "…" } else { "" }
    )
}
