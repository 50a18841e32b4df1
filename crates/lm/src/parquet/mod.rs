//! Documents in Parquet, behind the feature of that name.

mod rows;
mod writer;

pub(crate) use rows::{Rows, read};
pub(crate) use writer::Writer;
