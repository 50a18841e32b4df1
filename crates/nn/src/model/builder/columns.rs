//! Reading a table's inputs, targets and row weights, and encoding its rows.

use std::collections::HashMap;

use credence_files::{AsTable, Column, MOST_LEVELS, Notation, Strays, Table, levels, lookalikes};
use ndarray::Array2;
use rayon::prelude::*;

use super::split::Split;
use super::{ModelBuilder, SplitBy};
use crate::model::feature::{Cell, Feature};
use crate::model::target::{Labels, slips};
use crate::model::{Doubt, Warning};
use crate::{Error, Loss, Result};

/// A table's columns, once it is known what each is for.
pub(in crate::model) struct Columns {
    /// For errors about the table. It holds no cells.
    pub table: Table,
    pub inputs: Vec<(String, Column)>,
    pub targets: Vec<Labels>,
    pub weights: Option<Vec<f64>>,
    pub split: Split,
    /// Those that have a target, and a weight above zero.
    pub rows: Vec<usize>,
    pub warnings: Vec<Warning>,
}

impl ModelBuilder {
    pub(in crate::model) fn read_columns(
        &self,
        table: impl AsTable,
        targets: &[impl AsRef<str>],
    ) -> Result<Columns> {
        let mut table = Table::read(table, &self.typing)?;
        let (mut taken, mut warnings) = (Vec::new(), Vec::new());
        let mut take = |name: &str, role: &str| {
            let at = table.find(name)?;
            let fault = |problem| table.error(format!("{role} `{}` {problem}", table.names()[at]));
            if table.used().all(|used| used != at) {
                return Err(fault("is among the ignored columns"));
            } else if taken.contains(&at) {
                return Err(fault("is named twice"));
            }
            taken.push(at);
            Ok(at)
        };
        Error::check(!targets.is_empty(), "the count of targets", 0, "at least 1")?;
        let target = |name: &_| {
            self.read_target(&table, take(AsRef::as_ref(name), "the target")?, &mut warnings)
        };
        let targets = targets.iter().map(target).collect::<Result<Vec<_>>>()?;
        let weights =
            self.weights.as_ref().map(|name| read_weights(&table, take(name, "the weight")?));
        let weights = weights.transpose()?;
        let split = match &self.split {
            SplitBy::Class => Split::Stratified,
            SplitBy::Group(name) => Split::Groups(read_groups(&table, take(name, "the group")?)),
            SplitBy::Time(name) => {
                // Unlike a group, a time stays an input.
                let at = take(name, "the time")?;
                taken.pop();
                Split::Time(read_times(&table, at)?)
            }
        };
        let is_used = |&row: &usize| {
            targets.iter().any(|labels| labels.actual(row).is_some())
                && weights.as_ref().is_none_or(|weights| weights[row] > 0.0)
        };
        let rows = (0..table.rows()).filter(is_used).collect();
        let mut inputs = Vec::new();
        for at in Vec::from_iter(table.used()) {
            if !taken.contains(&at) {
                inputs.push((table.names()[at].clone(), table.column(at)?));
            }
            table.release(at);
        }
        Ok(Columns { table, inputs, targets, weights, split, rows, warnings })
    }

    fn read_target(&self, table: &Table, at: usize, warnings: &mut Vec<Warning>) -> Result<Labels> {
        let (name, is_categorical) = (table.names()[at].clone(), table.is_categorical(at));
        let fault = |problem: String| Err(table.error(problem).into());
        let labels = match table.column(at)? {
            Column::Times(..) => {
                Labels { name, column: Column::Numbers(table.numbers(at)?), ratings: Vec::new() }
            }
            column => self.labels(name, column, is_categorical),
        };
        let Labels { name, column, .. } = &labels;
        if let Some([one, other]) = lookalikes(column.names()).filter(|_| !is_categorical) {
            let remedy = "spell them alike or, if they differ, make the target categorical";
            return fault(format!("the target has both `{one}` and `{other}`; {remedy}"));
        }
        if (0..column.rows()).all(|row| labels.actual(row).is_none()) {
            return fault(format!("the target `{name}` has no values"));
        }
        warnings.extend(lone_category(column).map(|class| Warning::LoneClass(class.into())));
        let slips = column.numbers().and_then(|numbers| slips(numbers.iter().copied()));
        let slips = slips.map(|it| Warning::Outlier {
            column: name.clone(),
            value: it.farthest,
            usual: it.usual,
        });
        warnings.extend(slips.or_else(|| warn_of_strays(column, name)));
        if !is_categorical {
            let classes =
                column.names().iter().map(|class| class.parse().ok()).collect::<Option<Vec<_>>>();
            warnings.extend(classes.and_then(|classes| far_rating(&classes, name)));
        }
        Ok(labels)
    }

    /// Turns a target's numbers into categories where they stand for classes. Three or more such
    /// are ordered ratings, unless they are known to be mere codes.
    pub(super) fn labels(&self, name: String, column: Column, are_codes: bool) -> Labels {
        let Some(numbers) = column.numbers() else {
            return Labels { name, column, ratings: Vec::new() };
        };
        let values = levels(numbers.iter().copied(), MOST_LEVELS).unwrap_or_default();
        let whole = !values.is_empty() && values.iter().all(|value| value.fract() == 0.0);
        let classify = match self.loss {
            Some(loss) => matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy),
            None => are_codes || values.len() == 2 || (whole && numbers.len() >= 5 * values.len()),
        };
        let are_ordered = !are_codes && values.len() > 2 && far_rating(&values, &name).is_none();
        let ratings = if classify && are_ordered { values } else { Vec::new() };
        let column = match classify {
            true => column.into_categories(usize::MAX, |class| class.to_string()),
            false => column,
        };
        Labels { name, column, ratings }
    }
}

impl Columns {
    /// The rows to train on and those to score, for each of `count` folds.
    pub fn folds(&self, count: usize, seed: u64) -> Result<Vec<[Vec<usize>; 2]>> {
        self.split.folds(&self.targets[0], &self.rows, count, seed)
    }

    /// The network's inputs for `rows`, and whether each row has a cell far outside the training rows'.
    pub fn encode(&self, features: &[Feature], rows: &[usize]) -> Result<(Array2<f32>, Vec<bool>)> {
        let by_name: HashMap<_, _> =
            self.inputs.iter().map(|(name, column)| (name, column)).collect();
        let columns = Vec::from_iter(features.iter().map(|feature| by_name[&feature.name]));
        let width: usize = features.iter().map(Feature::width).sum();
        let (mut all, mut are_wild) = (vec![0.0; rows.len() * width], vec![false; rows.len()]);
        let places = all.par_chunks_mut(width).zip(&mut are_wild).zip(rows);
        places.try_for_each_init(Vec::new, |inputs, ((place, is_wild), &row)| {
            inputs.clear();
            for (feature, column) in features.iter().zip(&columns) {
                let fault =
                    |problem| Error::Data(format!("a cell of `{}` {problem}", feature.name));
                let doubt = feature.encode(Cell::of(column, row), inputs).map_err(fault)?;
                *is_wild |= doubt == Some(Doubt::FarOutside);
            }
            place.copy_from_slice(inputs);
            Ok::<_, Error>(())
        })?;
        Ok((
            Array2::from_shape_vec((rows.len(), width), all).expect("the rows are whole"),
            are_wild,
        ))
    }
}

fn read_weights(table: &Table, at: usize) -> Result<Vec<f64>> {
    let weights = table.numbers(at)?;
    if let Some(row) = weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
        return Err(table
            .cell_error(row, at, "is no weight, which is a number of at least 0")
            .into());
    }
    match weights.iter().any(|&weight| weight > 0.0) {
        true => Ok(weights),
        false => Err(table.error("every row's weight is zero").into()),
    }
}

/// Each row's group, as the first row with the same text. Rows with none form one group.
fn read_groups(table: &Table, at: usize) -> Vec<usize> {
    let mut firsts = HashMap::new();
    (0..table.rows()).map(|row| *firsts.entry(table.text(row, at)).or_insert(row)).collect()
}

fn read_times(table: &Table, at: usize) -> Result<Vec<f64>> {
    let (_, times) = table.axis(at, Notation::ALL, None)?;
    match times.iter().position(|time| time.is_nan()) {
        Some(row) => Err(table
            .cell_error(row, at, "is missing, but the split needs every row's time")
            .into()),
        None => Ok(times),
    }
}

/// What to say of a number that lies far from all others.
pub(super) fn warn_of_strays(column: &Column, name: &str) -> Option<Warning> {
    let Strays { farthest, usual, .. } = Strays::among(column.numbers()?.iter().copied())?;
    Some(Warning::Outlier { column: name.into(), value: farthest, usual })
}

/// What to say if the least or the greatest of the rising `classes` lies far from the others, as
/// does a 99 for "don't know". Their expected value would then mean nothing.
fn far_rating(classes: &[f64], name: &str) -> Option<Warning> {
    let [first, second, .., last] = *classes else { return None };
    let ends = [(first, [second, last]), (last, [first, classes[classes.len() - 2]])];
    let is_far = |&(value, [low, high]): &(f64, [f64; 2])| {
        (low - value).max(value - high) > 4.0 * (high - low)
    };
    let (value, usual) = ends.into_iter().find(is_far)?;
    Some(Warning::Outlier { column: name.into(), value, usual })
}

/// A category that only one row has.
fn lone_category(column: &Column) -> Option<&str> {
    let Column::Categories { names, codes } = column else { return None };
    let mut counts = vec![0usize; names.len()];
    codes.iter().flatten().for_each(|&code| counts[code as usize] += 1);
    Some(&names[counts.iter().position(|&count| count == 1)?])
}
