//! Arrow's record batches, from memory or from a Parquet file.

use std::path::Path;

use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Schema};

use super::Dialect;
use super::header::Header;
use super::records::Record;
use super::source::{Opened, Rows};
use crate::{Error, Result};

/// About how many cells are turned into text at a time.
const BLOCK_CELLS: usize = 1 << 16;

struct Batches {
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    /// The fields that are columns of the table.
    fields: Vec<usize>,
    /// What is left of the current batch.
    rest: Option<RecordBatch>,
    /// The cells of some rows, row by row, and the first that is not handed out yet.
    block: Record,
    next_cell: usize,
    row: u64,
}

pub(super) fn open(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    path: &Path,
    dialect: Dialect,
) -> Opened {
    // pandas saves an index that has no name under such a one.
    let is_column = |name: &str| !name.is_empty() && !name.starts_with("__index_level_");
    let fields = (0..schema.fields().len()).filter(|&at| is_column(schema.field(at).name()));
    let fields = Vec::from_iter(fields);
    let names = fields.iter().map(|&at| schema.field(at).name().trim().into()).collect();
    let is_categorical =
        |&at: &usize| matches!(schema.field(fields[at]).data_type(), DataType::Dictionary(..));
    let categorical = (0..fields.len()).filter(is_categorical).collect();
    let (batches, block) = (Box::new(batches), Record::default());
    let rows = Batches { batches, fields, rest: None, block, next_cell: 0, row: 0 };
    (Header { categorical, ..Header::typed(path, names, dialect) }, Box::new(rows))
}

impl Rows for Batches {
    fn next(&mut self, record: &mut Record, path: &Path) -> Result<bool> {
        while self.next_cell == self.block.len() {
            let Some(batch) = self.rest.take().map(Ok).or_else(|| self.batches.next()) else {
                return Ok(false);
            };
            self.write_block(&batch?).map_err(|fault| Error::format(path, fault.to_string()))?;
        }
        self.row += 1;
        record.start(self.row);
        for cell in self.next_cell..self.next_cell + self.fields.len() {
            record.push(|text| text.push_str(self.block.raw_cell(cell)));
        }
        self.next_cell += self.fields.len();
        Ok(true)
    }
}

impl Batches {
    fn write_block(&mut self, batch: &RecordBatch) -> std::result::Result<(), ArrowError> {
        let rows = batch.num_rows().min(BLOCK_CELLS.div_ceil(self.fields.len()));
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        let columns = batch.project(&self.fields)?;
        let columns: Vec<_> =
            columns.columns().iter().map(in_utc).collect::<std::result::Result<_, _>>()?;
        let options = FormatOptions::new().with_display_error(false);
        let formatters = columns.iter().map(|column| ArrayFormatter::try_new(column, &options));
        let formatters = formatters.collect::<std::result::Result<Vec<_>, _>>()?;
        self.block.start(0);
        self.next_cell = 0;
        for row in 0..rows {
            for formatter in &formatters {
                self.block.push(|text| formatter.value(row).write(text))?;
            }
        }
        Ok(())
    }
}

/// The same instants without the name of their time zone, which would need a database of zones.
pub fn in_utc(column: &ArrayRef) -> std::result::Result<ArrayRef, ArrowError> {
    let DataType::Timestamp(unit, Some(_)) = column.data_type() else { return Ok(column.clone()) };
    let utc = DataType::Timestamp(*unit, Some("+00:00".into()));
    Ok(make_array(column.to_data().into_builder().data_type(utc).build()?))
}
