//! Writing a row of results for each point, as CSV or as JSON Lines.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use cnp::{Columns, Notation};
use credence_files::{Output, TableWriter};
use serde_json::Value;

/// A table whose rows begin with their series and x.
pub struct Results<'a> {
    columns: &'a Columns,
    has_series: bool,
    sink: Sink,
}

enum Sink {
    Csv(TableWriter),
    Json(Output, Vec<String>),
}

impl<'a> Results<'a> {
    /// `rest` names the columns after the x.
    pub fn create(
        path: &Path,
        columns: &'a Columns,
        has_series: bool,
        rest: impl IntoIterator<Item = String>,
        json: bool,
    ) -> Result<Self> {
        let series = columns.keys().filter(|_| has_series).cloned();
        let header: Vec<String> = series.chain(columns.x.clone()).chain(rest).collect();
        for (at, name) in header.iter().enumerate() {
            ensure!(!header[..at].contains(name), "the results would have two columns `{name}`");
        }
        let sink = match json {
            true => Sink::Json(Output::create(path)?, header),
            false => Sink::Csv(TableWriter::create(path, header)?),
        };
        Ok(Self { columns, has_series, sink })
    }

    /// Writes a point of the series `name`, followed by the `rest` of its cells. NaN leaves a cell empty.
    pub fn write(
        &mut self,
        name: &str,
        x: impl IntoIterator<Item = f64>,
        rest: impl IntoIterator<Item = Value>,
    ) -> Result<()> {
        let columns = self.columns;
        let series = self.has_series.then(|| columns.cells(name)).into_iter().flatten();
        let x = x.into_iter().enumerate().map(|(input, x)| {
            let is_number = columns.notations[input] == Notation::Number && !columns.is_text(input);
            if is_number || x.is_nan() { x.into() } else { columns.format(input, x).into() }
        });
        let cells = series.map(Value::from).chain(x).chain(rest);
        match &mut self.sink {
            Sink::Json(output, header) => {
                writeln!(output, "{}", Value::from_iter(header.iter().cloned().zip(cells)))?;
            }
            Sink::Csv(writer) => {
                cells.for_each(|cell| match cell.as_str() {
                    Some(text) => writer.text(text),
                    None => writer.number(cell.as_f64().unwrap_or(f64::NAN)),
                });
                writer.end_row()?;
            }
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        match self.sink {
            Sink::Csv(writer) => Ok(writer.commit()?),
            Sink::Json(output, _) => Ok(output.commit()?),
        }
    }
}

/// `value` without the digits below a millionth of `size`, which are only rounding.
pub fn trimmed(value: f64, size: f64) -> Value {
    let power = 10f64.powi((6.0 - size.min(value.abs()).log10().floor()).max(0.0) as i32);
    // A larger power of ten is not exact.
    Value::from(if power <= 1e22 { (value * power).round() / power } else { value })
}
