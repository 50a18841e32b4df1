//! Some rows of a Parquet file.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_json::writer::{LineDelimited, WriterBuilder};
use arrow_schema::{ArrowError, DataType};
use credence_files::{Input, did_you_mean};

use crate::Result;

#[derive(Clone)]
pub(crate) struct Rows(pub(super) Arc<RecordBatch>);

/// `input` is the content of `path`.
pub(crate) fn read(
    path: &Path,
    input: Input,
) -> Result<impl Iterator<Item = Result<Rows>> + Send + use<>> {
    /// Documents are far longer than the rows of most tables.
    const BATCH_ROWS: usize = 256;
    let (schema, batches) = credence_files::read_parquet(path, Some(path), input, BATCH_ROWS)?;
    // The columns come first, since there may be no rows. The reader's batches lack the metadata, such as pandas' types.
    let columns = RecordBatch::new_empty(schema.clone());
    Ok([Ok(columns)].into_iter().chain(batches).map(move |batch| {
        let mut batch = batch?;
        batch.schema_metadata_mut().clone_from(schema.metadata());
        Ok(Rows(Arc::new(batch)))
    }))
}

impl Rows {
    pub fn len(&self) -> usize {
        self.0.num_rows()
    }

    pub fn size_in_bytes(&self) -> usize {
        self.0.get_array_memory_size()
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.0.column_by_name(name).is_some()
    }

    /// The text in `field` of each row, or what is wrong with the column.
    pub fn texts(&self, field: &str) -> std::result::Result<Vec<Vec<u8>>, String> {
        let column = self.column(field)?;
        let kind = match column.data_type() {
            DataType::Dictionary(_, values) => values,
            kind => kind,
        };
        if !(kind.is_string() || kind.is_binary() || kind.is_null()) {
            return Err(format!("the column `{field}` holds {kind}, and not text"));
        }
        let bytes = arrow_cast::cast(&column, &DataType::LargeBinary).map_err(|e| e.to_string())?;
        Ok(bytes.as_binary::<i64>().iter().map(|text| text.unwrap_or_default().into()).collect())
    }

    /// One row as a line of JSON, or an object with only its `field`.
    pub fn json(&self, row: usize, field: Option<&str>) -> std::result::Result<Vec<u8>, String> {
        let columns: Vec<(&str, ArrayRef)> = match field {
            Some(field) => vec![(field, self.column(field)?)],
            None => {
                let names = self.0.schema_ref().fields().iter().map(|field| field.name().as_str());
                names.zip(self.0.columns().iter().cloned()).collect()
            }
        };
        let write = || {
            let cells = columns
                .iter()
                .map(|(name, column)| Ok((name, credence_files::in_utc(&column.slice(row, 1))?)));
            let row = RecordBatch::try_from_iter(
                cells.collect::<std::result::Result<Vec<_>, ArrowError>>()?,
            )?;
            let builder = WriterBuilder::new().with_explicit_nulls(true);
            let mut writer = builder.build::<_, LineDelimited>(Vec::new());
            writer.write(&row).map(|()| writer.into_inner())
        };
        write().map_err(|cause| format!("a row cannot be written as JSON: {cause}"))
    }

    /// Dots in `field` lead into structs. The Parquet reader makes a field null where its struct is.
    fn column(&self, field: &str) -> std::result::Result<ArrayRef, String> {
        let names = self.0.schema_ref().fields().iter().map(|field| field.name().clone());
        let (mut columns, mut index) = (Vec::from_iter(names.zip(self.0.columns())), 0);
        while let Some((name, column)) = columns.get(index).cloned() {
            if name == field {
                return Ok(column.clone());
            } else if let Some(inner) = column.as_struct_opt() {
                let names = inner.fields().iter().map(|inner| format!("{name}.{}", inner.name()));
                columns.extend(names.zip(inner.columns()));
            }
            index += 1;
        }
        let hint = did_you_mean(field, columns.iter().map(|(name, _)| name.as_str()));
        Err(format!("it has no column `{field}`{hint}"))
    }
}
