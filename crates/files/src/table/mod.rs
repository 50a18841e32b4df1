//! Tables, however they were saved.
//!
//! Each format hands its cells to a [`TableReader`] as text, so that a table gives the same result
//! in all of them. A [`Table`] holds such cells, and decides what each column is.

#[cfg(feature = "arrow")]
mod arrow;
mod cells;
mod column;
mod dates;
mod delimited;
mod dialect;
mod dictionary;
mod feed;
mod guard;
mod header;
#[cfg(feature = "json")]
mod json;
mod layout;
mod margins;
mod measurements;
mod memory;
mod missing;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod records;
mod remarks;
mod source;
mod strays;
mod time;
mod writer;
#[cfg(feature = "xlsx")]
mod xlsx;

#[cfg(feature = "arrow")]
pub use arrow::in_utc;
pub use column::{Column, levels};
pub use dialect::{DateOrder, DecimalMark, Delimiter, Dialect, ParseDialectError};
pub use dictionary::Dictionary;
pub use measurements::MOST_LEVELS;
pub use memory::{Table, Typing};
pub use missing::{MISSING, Missing, is_missing};
pub use number::NotANumber;
#[cfg(feature = "parquet")]
pub use parquet::read_parquet;
pub use reader::{Row, TableReader};
pub use records::MAX_ROW_BYTES;
pub use source::{AsTable, TableSource};
pub use strays::Strays;
pub use time::Notation;
pub use writer::TableWriter;
