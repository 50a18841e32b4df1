//! Tables that come in: files, Arrow's C stream, and columns of NumPy arrays or text.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float32Array, Float64Array, Int64Array, LargeStringArray,
    RecordBatch, RecordBatchReader,
};
use arrow_schema::{Field, Schema, SchemaRef};
use credence_files::{AsTable, Dialect};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyCapsule, PyList, PyString};

use crate::error::{Result, value_error};

/// A file with a table, and what its content leaves open. Every function that takes a table
/// takes one of these.
///
/// `delimiter` is one sign, or comma, semicolon, tab, pipe or space. `decimal` is point or comma,
/// and `date_order` is dmy, mdy or ymd.
#[pyclass(frozen, module = "credence")]
pub struct TableSource(credence_files::TableSource);

#[pymethods]
impl TableSource {
    #[new]
    #[pyo3(signature = (path, *, delimiter=None, decimal=None, date_order=None))]
    fn new(
        path: PathBuf,
        delimiter: Option<&str>,
        decimal: Option<&str>,
        date_order: Option<&str>,
    ) -> Result<Self> {
        let dialect = Dialect {
            delimiter: parsed(delimiter)?,
            decimal: parsed(decimal)?,
            date_order: parsed(date_order)?,
        };
        Ok(Self(path.source().dialect(dialect)))
    }
}

/// A setting that is given by its name.
pub fn parsed<T: FromStr<Err: std::fmt::Display>>(name: Option<&str>) -> Result<Option<T>> {
    name.map(str::parse).transpose().map_err(value_error)
}

/// One name, or any iterable of them.
#[derive(Default, Clone)]
pub struct Names(pub Vec<String>);

impl FromPyObject<'_, '_> for Names {
    type Error = PyErr;

    fn extract(names: Borrowed<PyAny>) -> PyResult<Self> {
        if names.is_instance_of::<PyString>() {
            return Ok(Self(vec![names.extract()?]));
        }
        // A frame's columns and a variable's states may be named by numbers.
        names.try_iter()?.map(|name| name?.str()?.extract()).collect::<PyResult<_>>().map(Self)
    }
}

/// Any table. The index of a pandas frame is left out, unless it is among the `wanted` columns.
pub fn source(data: &Bound<PyAny>, wanted: &[String]) -> Result<credence_files::TableSource> {
    if let Ok(source) = data.cast::<TableSource>() {
        return Ok(source.get().0.clone());
    } else if let Ok(path) = data.extract::<PathBuf>() {
        return Ok(path.source());
    }
    Ok(Batches::of(data, wanted)?.source())
}

/// A table in memory.
pub struct Batches(SchemaRef, Vec<RecordBatch>);

impl Batches {
    pub fn of(data: &Bound<PyAny>, wanted: &[String]) -> Result<Self> {
        let frames = data.py().import("credence._frames")?;
        let prepared = frames.call_method1("prepare", (data, wanted))?;
        if let Ok(capsule) = prepared.cast::<PyCapsule>() {
            let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
            // SAFETY: a capsule of this name holds such a stream, and the reader moves it out.
            let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) }?;
            return Ok(Self(reader.schema(), reader.collect::<std::result::Result<_, _>>()?));
        }
        let columns = prepared.extract::<Vec<(String, Column)>>()?.into_iter();
        let batch = RecordBatch::try_from_iter(columns.map(|(name, column)| (name, column.0)))?;
        Ok(Self(batch.schema(), vec![batch]))
    }

    /// The same with one more column.
    pub fn with_column(self, name: &str, Column(values): Column) -> Result<Self> {
        let (rows, found) = (self.1.iter().map(RecordBatch::num_rows).sum::<usize>(), values.len());
        if rows != found {
            return Err(value_error(format!("X has {rows} rows, but `{name}` has {found}")));
        }
        let field = Arc::new(Field::new(name, values.data_type().clone(), true));
        let schema = Arc::new(Schema::new([self.0.fields(), &[field][..]].concat()));
        let mut start = 0;
        let batches = self.1.iter().map(|batch| {
            let part = values.slice(start, batch.num_rows());
            start += batch.num_rows();
            RecordBatch::try_new(schema.clone(), [batch.columns(), &[part]].concat())
        });
        let batches = batches.collect::<std::result::Result<_, _>>()?;
        Ok(Self(schema, batches))
    }

    pub fn source(self) -> credence_files::TableSource {
        credence_files::TableSource::arrow(self.0, self.1)
    }
}

/// What `_frames.column` gives: an array of numbers, a list of texts, or a tuple of categories.
pub struct Column(ArrayRef);

impl FromPyObject<'_, '_> for Column {
    type Error = PyErr;

    fn extract(column: Borrowed<PyAny>) -> PyResult<Self> {
        fn numbers<T: numpy::Element + Copy>(column: Borrowed<PyAny>) -> Option<Vec<T>> {
            Some(column.extract::<PyReadonlyArray1<T>>().ok()?.as_array().to_vec())
        }
        Ok(Self(if let Some(numbers) = numbers::<f64>(column) {
            Arc::new(Float64Array::from(numbers))
        } else if let Some(numbers) = numbers::<f32>(column) {
            Arc::new(Float32Array::from(numbers))
        } else if let Some(numbers) = numbers::<i64>(column) {
            Arc::new(Int64Array::from(numbers))
        } else {
            let texts: Vec<Option<PyBackedStr>> = column.extract()?;
            let texts = texts.iter().map(Option::as_deref);
            match column.is_instance_of::<PyList>() {
                true => Arc::new(LargeStringArray::from_iter(texts)),
                false => Arc::new(DictionaryArray::<Int32Type>::from_iter(texts)),
            }
        }))
    }
}
