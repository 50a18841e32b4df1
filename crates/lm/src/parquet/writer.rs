//! Writing documents as Parquet.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use credence_files::Output;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::Rows;
use crate::documents::{Added, Value};
use crate::{Error, Result};

type Outcome = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 64 << 20;

pub(crate) struct Writer {
    path: PathBuf,
    /// The first rows turn the output into a table with their schema.
    output: Option<Output>,
    table: Option<(ArrowWriter<Output>, SchemaRef)>,
    chosen: Option<Chosen>,
    /// The types of JSON are known only once all of it has been seen, so it waits in a temporary file.
    json: Option<BufWriter<File>>,
}

/// The rows to write of one batch, and the cells to add to them.
struct Chosen {
    rows: Rows,
    indices: Vec<u32>,
    added: Vec<(String, Value, Vec<Value>)>,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        let output = Some(Output::create_raw(path)?);
        Ok(Self { path: path.into(), output, table: None, chosen: None, json: None })
    }

    /// Adds one `row` of `rows`. With `None` it only learns their columns, which an empty file has too.
    pub fn add_row(&mut self, rows: &Rows, row: Option<usize>, added: &[Added]) -> Result<()> {
        if self.chosen.as_ref().is_some_and(|chosen| !Arc::ptr_eq(&chosen.rows.0, &rows.0)) {
            self.attempt(Self::write_chosen)?;
        }
        let chosen = self.chosen.get_or_insert_with(|| {
            let added =
                added.iter().map(|&(name, value)| (name.into(), value, Vec::new())).collect();
            Chosen { rows: rows.clone(), indices: Vec::new(), added }
        });
        if let Some(row) = row {
            chosen.indices.push(row as u32);
            chosen.added.iter_mut().zip(added).for_each(|(column, cell)| column.2.push(cell.1));
        }
        Ok(())
    }

    pub fn add_json(&mut self, line: &[u8]) -> Result<()> {
        self.attempt(|this| {
            let file = match &mut this.json {
                Some(file) => file,
                None => this.json.insert(BufWriter::new(tempfile::tempfile()?)),
            };
            file.write_all(line)?;
            Ok(file.write_all(b"\n")?)
        })
    }

    pub fn commit(mut self) -> Result<()> {
        self.attempt(|this| {
            this.write_chosen()?;
            this.write_json()?;
            if this.table.is_none() {
                let schema = Schema::new(vec![Field::new("text", DataType::Utf8, true)]);
                this.write(&RecordBatch::new_empty(schema.into()))?;
            }
            this.output = this.table.take().map(|(table, _)| table.into_inner()).transpose()?;
            Ok(())
        })?;
        Ok(self.output.map_or(Ok(()), Output::commit)?)
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Outcome) -> Result<()> {
        work(self).map_err(|cause| Error::write(&self.path, std::io::Error::other(cause)))
    }

    fn write_chosen(&mut self) -> Outcome {
        let Some(Chosen { rows, indices, added }) = self.chosen.take() else { return Ok(()) };
        let taken = arrow_select::take::take_record_batch(&rows.0, &UInt32Array::from(indices))?;
        let (schema, mut columns, _) = taken.into_parts();
        let mut fields = schema.fields().to_vec();
        for (name, kind, cells) in added {
            let column: ArrayRef = match kind {
                Value::Number(_) => {
                    Arc::new(Float64Array::from_iter(cells.iter().map(Value::number)))
                }
                Value::Label(_) => Arc::new(StringArray::from_iter(cells.iter().map(Value::label))),
            };
            fields.push(Field::new(name, column.data_type().clone(), true).into());
            columns.push(column);
        }
        let schema = Schema::new_with_metadata(fields, schema.metadata().clone());
        self.write(&RecordBatch::try_new(schema.into(), columns)?)
    }

    fn write_json(&mut self) -> Outcome {
        let Some(json) = self.json.take() else { return Ok(()) };
        let mut lines = BufReader::new(json.into_inner()?);
        lines.rewind()?;
        let inferred = arrow_json::reader::infer_json_schema_from_seekable(&mut lines, None);
        let clash =
            |cause| format!("a field's types do not fit one column ({cause}); write JSON Lines");
        let (schema, _) = inferred.map_err(clash)?;
        // A field that mixes numbers with strings becomes text.
        let reader = arrow_json::ReaderBuilder::new(schema.into()).with_coerce_primitive(true);
        reader.build(lines)?.try_for_each(|batch| self.write(&batch.map_err(clash)?))
    }

    fn write(&mut self, batch: &RecordBatch) -> Outcome {
        if let Some(output) = self.output.take() {
            let properties =
                WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            let table = ArrowWriter::try_new(output, batch.schema(), Some(properties))?;
            self.table = Some((table, batch.schema()));
        }
        let is_alike =
            |(_, schema): &&mut (_, SchemaRef)| schema.fields() == batch.schema_ref().fields();
        let Some((table, _)) = self.table.as_mut().filter(is_alike) else {
            return Err(
                "the inputs differ in their columns or their types; write each to a file of its own".into()
            );
        };
        table.write(batch)?;
        if table.in_progress_size() > ROW_GROUP_BYTES {
            table.flush()?;
        }
        Ok(())
    }
}
