//! CSV tables, however they were saved.

mod guard;
mod layout;
mod measurements;
mod number;
mod reader;
mod records;
mod strays;
mod time;
mod totals;
mod writer;

pub use measurements::{holds_measurements, holds_times};
pub use number::{NotANumber, is_missing, keeps_na};
pub use reader::{Row, TableReader};
pub use records::MAX_ROW_BYTES;
pub use strays::Strays;
pub use time::Notation;
pub use writer::TableWriter;
