//! Parquet files.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::reader::ChunkReader;

use super::source::Opened;
use super::{Dialect, arrow};
use crate::{Error, Input, Result};

/// The layout of Parquet stands at its end. So a plain `file` streams, but one that is piped or
/// compressed is read whole from `input`.
pub(super) fn open(
    file: Option<File>,
    mut input: Input,
    path: &Path,
    dialect: Dialect,
) -> Result<Opened> {
    let mut magic = [0; 4];
    if let Some(mut file) = file
        && file.read_exact(&mut magic).and_then(|()| file.rewind()).is_ok()
        && magic == *b"PAR1"
    {
        return read(file, path, dialect);
    }
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map_err(|cause| Error::read(path, cause))?;
    read(bytes::Bytes::from(bytes), path, dialect)
}

fn read(content: impl ChunkReader + 'static, path: &Path, dialect: Dialect) -> Result<Opened> {
    let builder = guarded(path, || ParquetRecordBatchReaderBuilder::try_new(content))?;
    let (schema, name) = (builder.schema().clone(), path.to_owned());
    let mut reader = guarded(path, || builder.build())?;
    let batches =
        std::iter::from_fn(move || guarded(&name, || reader.next().transpose()).transpose());
    Ok(arrow::open(&schema, batches, path, dialect))
}

/// The decoder panics on some damaged files.
fn guarded<T, E: Display>(
    path: &Path,
    work: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it is damaged".into(),
    };
    Err(Error::format(path, format!("it cannot be read as Parquet: {cause}")))
}
