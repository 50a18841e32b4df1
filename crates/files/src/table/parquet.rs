//! Parquet files.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaBuilder, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::ChunkReader;

use super::source::Opened;
use super::{Dialect, arrow};
use crate::{Error, Input, Result};

pub(super) fn open(
    file: Option<&Path>,
    input: Input,
    name: &Path,
    dialect: Dialect,
) -> Result<Opened> {
    let (schema, batches) = read_parquet(name, file, input, 1024)?;
    Ok(arrow::open(&schema, batches, name, dialect))
}

/// The schema of the Parquet that `input` streams, and its rows in batches of up to `rows`.
///
/// The layout of Parquet stands at its end. So a plain `file` streams, but one that is piped or
/// compressed is read whole from `input`. Errors call it `name`.
pub fn read_parquet(
    name: &Path,
    file: Option<&Path>,
    mut input: Input,
    rows: usize,
) -> Result<(SchemaRef, impl Iterator<Item = Result<RecordBatch>> + Send + use<>)> {
    let mut magic = [0; 4];
    let (schema, mut batches) = if let Some(path) =
        file.filter(|&path| path != "-" && path.is_file())
        && let Ok(mut file) = File::open(path)
        && file.read_exact(&mut magic).and_then(|()| file.rewind()).is_ok()
        && magic == *b"PAR1"
    {
        reader(file, name, rows)?
    } else {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).map_err(|cause| Error::read(name, cause))?;
        reader(bytes::Bytes::from(bytes), name, rows)?
    };
    let name = name.to_owned();
    Ok((
        schema,
        std::iter::from_fn(move || guarded(&name, || batches.next().transpose()).transpose()),
    ))
}

fn reader(
    content: impl ChunkReader + 'static,
    name: &Path,
    rows: usize,
) -> Result<(SchemaRef, ParquetRecordBatchReader)> {
    let found = guarded(name, || {
        let found = ArrowReaderMetadata::load(&content, ArrowReaderOptions::new())?;
        let Some(schema) = with_int96_in_microseconds(&found) else { return Ok(found) };
        ArrowReaderMetadata::try_new(
            found.metadata().clone(),
            ArrowReaderOptions::new().with_schema(schema),
        )
    })?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(content, found);
    Ok((builder.schema().clone(), guarded(name, || builder.with_batch_size(rows).build())?))
}

/// Spark's times would be read in nanoseconds, in which the year 9999 wraps round. `None` if there are none.
fn with_int96_in_microseconds(found: &ArrowReaderMetadata) -> Option<SchemaRef> {
    let (mut schema, stored) =
        (SchemaBuilder::from(&**found.schema()), found.parquet_schema().root_schema());
    for (index, column) in stored.get_fields().iter().enumerate() {
        if column.is_primitive()
            && column.get_physical_type() == parquet::basic::Type::INT96
            && let DataType::Timestamp(_, zone) = schema.field(index).data_type().clone()
        {
            let field = Arc::make_mut(schema.field_mut(index));
            field.set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone));
        }
    }
    Some(Arc::new(schema.finish())).filter(|schema| schema != found.schema())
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
