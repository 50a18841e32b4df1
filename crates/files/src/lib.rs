//! The files that several Credence crates read and write.
//!
//! Input may be compressed or come from standard input, and output replaces a file only once it
//! is whole:
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("notes.txt.gz");
//! credence_files::write(&path, b"tide tables")?;
//! assert_eq!(credence_files::read(&path)?, b"tide tables");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! CSV tables stream through a [`TableReader`] and a [`TableWriter`].

mod compression;
mod destination;
mod error;
mod idx;
mod input;
mod names;
mod output;
mod table;
mod temporary;
mod text;

pub use compression::{is_archive, unpack, without_compression};
pub use destination::{Stream, would_overwrite};
pub use error::{Error, Result, input_name};
pub use idx::{Idx, LabelledImages, Split};
pub use input::{Input, open, read};
pub use names::{composed, did_you_mean, escaped, find_name, lookalikes, nearest};
pub use output::{Output, write};
pub use table::{
    MAX_ROW_BYTES, NotANumber, Notation, Row, Strays, TableReader, TableWriter, holds_measurements,
    holds_times, is_missing, keeps_na,
};
pub use text::{open_text, read_text};
