//! Deciding what each column of a table is, and encoding its rows.

use std::path::Path;

use credence_files::TableReader;
use tch::Tensor;

use super::ModelBuilder;
use crate::convert::memory;
use crate::model::column::{Column, Table};
use crate::model::feature::{Cell, Feature};
use crate::model::{Inputs, Training};
use crate::{Error, Result};

/// The most numbers that the encoded training table may hold.
pub const MAX_TABLE_ENTRIES: usize = 1 << 32;

impl ModelBuilder {
    /// Reads a CSV file, or standard input for `-`, to predict its column `target`.
    pub fn read_table(self, path: impl AsRef<Path>, target: &str) -> Result<Training> {
        let reader = TableReader::open(path)?;
        let find = |names: &[String]| -> Result<Vec<usize>> {
            names.iter().map(|name| Ok(reader.column(name)?)).collect()
        };
        let (ignored, categorical) = (find(&self.ignored)?, find(&self.categorical)?);
        let (target, table) = (reader.column(target)?, Table::read(reader)?);
        let names = table.reader.columns();
        let read = |column| match categorical.contains(&column) {
            true => Ok(table.categories(column)),
            false => table.column(column),
        };

        let targets = self.as_target(read(target)?, categorical.contains(&target));
        if let Some([one, other]) = targets.spelt_alike().filter(|_| !categorical.contains(&target))
        {
            let remedy = "spell them alike or, if they differ, make the target categorical";
            return Err(table.fault(format!("the target has both `{one}` and `{other}`; {remedy}")));
        }
        if (0..targets.rows()).all(|row| targets.cell(row) == Cell::Missing) {
            return Err(table.fault(format!("the target `{}` has no values", names[target])));
        }
        let rows = self.split(&targets)?;
        let mut notes = Vec::from_iter(targets.lone_category().map(|class| {
            format!(
                "warning: only one row has the class `{}`; is that a slip?",
                class.escape_debug()
            )
        }));
        notes.extend(targets.warn_of_strays(&names[target]));
        let (mut features, mut columns) = (Vec::new(), Vec::new());
        for at in (0..names.len()).filter(|at| *at != target && !ignored.contains(at)) {
            let times = if categorical.contains(&at) { None } else { table.times(at)? };
            let (notation, column) = match times {
                Some((notation, column)) => (Some(notation), column),
                None => (None, read(at)?),
            };
            // A linear model's coefficients are of the numbers as they stand.
            let tames = self.hidden != Some(Vec::new());
            match Feature::learn(&names[at], &column, &rows[0], tames) {
                Ok(feature) => {
                    let feature = Feature { notation, ..feature };
                    notes.extend((!tames).then(|| column.warn_of_strays(&names[at])).flatten());
                    notes.push(feature.to_string());
                    notes.extend(column.warn_of_spelling(&names[at]));
                    features.push(feature);
                    columns.push(column);
                }
                Err(reason) => notes.push(format!("{}: left out, since {reason}", names[at])),
            }
        }
        let width: usize = features.iter().map(Feature::width).sum();
        if width == 0 {
            return Err(table.fault(format!("no column can be an input: {}", notes.join("; "))));
        }
        let size = width.saturating_mul(targets.rows());
        let allowed = format!("at most {MAX_TABLE_ENTRIES}; ignore some columns");
        Error::check(size <= MAX_TABLE_ENTRIES, "the encoded table's size", size, &allowed)?;
        // The text is let go before the inputs take their room.
        let (name, path) = (names[target].clone(), table.path().to_owned());
        drop(table);
        let encode = |rows| encode_rows(&features, &columns, rows, &path);
        let inputs = [encode(&rows[0])?, encode(&rows[1])?];
        drop(columns);
        self.finish(Inputs::Columns(features), inputs, (&name, &targets), &rows, notes)
    }
}

/// The network's inputs for `rows` of the table at `path`.
fn encode_rows(
    features: &[Feature],
    columns: &[Column],
    rows: &[usize],
    path: &Path,
) -> Result<Tensor> {
    let width: usize = features.iter().map(Feature::width).sum();
    let all = Tensor::f_empty([rows.len() as i64, width as i64], tch::kind::FLOAT_CPU)?;
    // SAFETY: the tensor is new.
    let places = unsafe { memory::<f32>(&all) }.chunks_exact_mut(width);
    let mut inputs = Vec::with_capacity(width);
    for (&row, place) in rows.iter().zip(places) {
        inputs.clear();
        for (feature, column) in features.iter().zip(columns) {
            feature.encode(column.cell(row), &mut inputs).map_err(|problem| {
                credence_files::Error::format(
                    path,
                    format!("a cell of `{}` {problem}", feature.name),
                )
            })?;
        }
        place.copy_from_slice(&inputs);
    }
    Ok(all)
}
