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
//! With the feature `table`, tables stream through a `TableReader` and a `TableWriter`, and a
//! `Table` holds one in memory and decides what its columns are.

#![forbid(unsafe_code)]

mod compression;
mod destination;
mod encoder;
mod error;
mod idx;
mod input;
mod json;
mod names;
mod output;
#[cfg(feature = "table")]
mod table;
mod temporary;
#[cfg(feature = "table")]
mod text;

pub use compression::{is_archive, is_parquet, unpack, without_compression};
pub use destination::{Stream, would_overwrite};
pub use encoder::Compression;
pub use error::{Error, Result, input_name};
pub use idx::{Idx, LabelledImages, Split};
pub use input::{Input, open, read};
pub use json::without_non_finite;
pub use names::{composed, did_you_mean, escaped, find_name, folded, lookalikes, nearest};
pub use output::{Output, write};
#[cfg(feature = "arrow")]
pub use table::in_utc;
#[cfg(feature = "parquet")]
pub use table::read_parquet;
#[cfg(feature = "table")]
pub use table::{
    AsTable, Column, DateOrder, DecimalMark, Delimiter, Dialect, Dictionary, MAX_ROW_BYTES,
    MISSING, MOST_LEVELS, Missing, NotANumber, Notation, ParseDialectError, Row, Strays, Table,
    TableReader, TableSource, TableWriter, Typing, is_missing, levels,
};
#[cfg(feature = "table")]
pub use text::read_text;
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};
