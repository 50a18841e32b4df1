//! Choosing a table's inputs, and encoding its rows.

use credence_files::{AsTable, Column, Strays, Table, lookalikes};
use ndarray::Array2;

use super::ModelBuilder;
use crate::model::feature::{Cell, Feature};
use crate::model::{Inputs, Training, Warning};
use crate::{Error, Result};

/// The most numbers that the encoded training table may hold.
pub const MAX_TABLE_ENTRIES: usize = 1 << 32;

impl ModelBuilder {
    /// Reads a table, from a path or from memory, to predict its column `target`.
    pub fn read_table(mut self, table: impl AsTable, target: &str) -> Result<Training> {
        let mut table = Table::read(table, &std::mem::take(&mut self.typing))?;
        let (target, names) = (table.find(target)?, table.names().to_vec());
        let (targets, mut warnings) = self.read_target(&table, target)?;
        let rows = self.split(&targets)?;

        let used = Vec::from_iter(table.used().filter(|&at| at != target));
        let typed =
            used.into_iter().map(|at| Ok((at, table.column(at).inspect(|_| table.release(at))?)));
        let typed = typed.collect::<Result<Vec<_>>>()?;
        // With nothing else to predict from, a count of the rows must be meant, as for a trend.
        let needs_row_numbers = matches!(typed[..], [(_, Column::RowNumbers(_))]);
        // A linear model's coefficients are of the numbers as they stand.
        let tames = self.hidden != Some(Vec::new());
        let (mut features, mut columns, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for (at, column) in typed {
            let name = &names[at];
            let feature = match column {
                Column::RowNumbers(_) if !needs_row_numbers => {
                    Err("it names rows; if it is a measurement, name it as numeric (--numeric)")
                }
                _ => Feature::learn(name, &column, &rows[0], tames),
            };
            match feature {
                Ok(feature) => {
                    warnings.extend((!tames).then(|| warn_of_strays(&column, name)).flatten());
                    notes.push(feature.to_string());
                    warnings.extend(lookalikes(column.names()).map(|names| Warning::Lookalikes {
                        column: name.clone(),
                        names: names.map(Into::into),
                    }));
                    features.push(feature);
                    columns.push(column);
                }
                Err(reason) => notes.push(format!("{name}: left out, since {reason}")),
            }
        }
        let width: usize = features.iter().map(Feature::width).sum();
        if width == 0 {
            let problem = format!("no column can be an input: {}", notes.join("; "));
            return Err(table.error(problem).into());
        }
        let size = width.saturating_mul(targets.rows());
        let allowed = format!("at most {MAX_TABLE_ENTRIES}; ignore some columns");
        Error::check(size <= MAX_TABLE_ENTRIES, "the encoded table's size", size, &allowed)?;
        let encode = |rows| encode_rows(&features, &columns, rows);
        let inputs = [encode(&rows[0])?, encode(&rows[1])?];
        drop(columns);
        let target = (names[target].as_str(), &targets);
        let training = self.finish(Inputs::Columns(features), inputs, target, &rows, notes)?;
        Ok(Training { warnings, ..training })
    }

    /// The target's column, and warnings about it.
    fn read_target(&self, table: &Table, at: usize) -> Result<(Column, Vec<Warning>)> {
        let (name, is_categorical) = (&table.names()[at], table.is_categorical(at));
        let fault = |problem: String| Err(table.error(problem).into());
        if table.used().all(|used| used != at) {
            return fault(format!("the target `{name}` is among the ignored columns"));
        }
        let targets = match table.column(at)? {
            Column::Times(..) => Column::Numbers(table.numbers(at)?),
            column => self.as_target(column, is_categorical),
        };
        if let Some([one, other]) = lookalikes(targets.names()).filter(|_| !is_categorical) {
            let remedy = "spell them alike or, if they differ, make the target categorical";
            return fault(format!("the target has both `{one}` and `{other}`; {remedy}"));
        }
        if (0..targets.rows()).all(|row| Cell::of(&targets, row) == Cell::Missing) {
            return fault(format!("the target `{name}` has no values"));
        }
        let lone = lone_category(&targets).map(|class| Warning::LoneClass(class.into()));
        let warnings = lone.into_iter().chain(warn_of_strays(&targets, name)).collect();
        Ok((targets, warnings))
    }
}

/// What to say of a number that lies far from all others.
fn warn_of_strays(column: &Column, name: &str) -> Option<Warning> {
    let Strays { farthest, usual, .. } = Strays::among(column.numbers()?.iter().copied())?;
    Some(Warning::Outlier { column: name.into(), value: farthest, usual })
}

/// A category that only one row has.
fn lone_category(column: &Column) -> Option<&str> {
    let Column::Categories { names, codes } = column else { return None };
    let mut counts = vec![0usize; names.len()];
    codes.iter().flatten().for_each(|&code| counts[code as usize] += 1);
    Some(&names[counts.iter().position(|&count| count == 1)?])
}

/// The network's inputs for `rows`.
fn encode_rows(features: &[Feature], columns: &[Column], rows: &[usize]) -> Result<Array2<f32>> {
    let width: usize = features.iter().map(Feature::width).sum();
    let mut inputs = Vec::with_capacity(rows.len() * width);
    for &row in rows {
        for (feature, column) in features.iter().zip(columns) {
            let fault = |problem| Error::Data(format!("a cell of `{}` {problem}", feature.name));
            feature.encode(Cell::of(column, row), &mut inputs).map_err(fault)?;
        }
    }
    Ok(Array2::from_shape_vec((rows.len(), width), inputs).expect("the rows are whole"))
}
