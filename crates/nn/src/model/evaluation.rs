//! How well a model predicts a file.

use credence_files::AsTable;
use ndarray::Array2;

use super::rows::Scanned;
use super::{Model, Prediction, Warning};
use crate::Result;

/// A model's score on the rows of a file that have a target.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// How many rows were scored.
    pub rows: u64,
    /// Their mean loss, in the data's units.
    pub loss: f64,
    /// Where the errors lie.
    pub detail: Detail,
    /// What the user should know, such as how many rows had no target.
    pub notes: Vec<Warning>,
}

/// The errors of a classifier or of a regression.
#[derive(Debug, Clone, PartialEq)]
pub enum Detail {
    /// How many rows of each class, down, were given each class, across.
    Confusion(Array2<u64>),
    /// A summary of the targets less the predictions.
    Residuals(Residuals),
}

/// A summary of the targets less the predictions, in the data's units.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Residuals {
    /// The root of their mean square.
    pub rmse: f64,
    /// Their mean.
    pub mean: f64,
    /// The mean of their sizes.
    pub mean_absolute: f64,
    /// The lowest.
    pub least: f64,
    /// The highest.
    pub greatest: f64,
    /// The share of the targets' variance that the model explains.
    pub r_squared: f64,
}

impl Evaluation {
    /// For a classifier, the share of the rows that it gets right.
    pub fn accuracy(&self) -> Option<f64> {
        let Detail::Confusion(counts) = &self.detail else { return None };
        Some(counts.diag().sum() as f64 / self.rows as f64)
    }
}

impl Model {
    /// Scores a table in constant memory, or the test images of an IDX folder.
    pub fn evaluate(&self, table: impl AsTable) -> Result<Evaluation> {
        self.evaluate_each(table, |_, _| Ok(()))
    }

    /// The same, and `each` gets each row's prediction and, unless it is missing, its target: a
    /// number, or the place of a class.
    pub fn evaluate_each(
        &self,
        table: impl AsTable,
        mut each: impl FnMut(&Prediction, Option<f64>) -> Result<()>,
    ) -> Result<Evaluation> {
        let mut confusion = Array2::zeros([self.classes().len(); 2]);
        let (mut sums, mut loss, mut rows, mut skipped) = (Sums::default(), 0.0, 0, 0);
        let table = table.source();
        let path = table.path().to_owned();
        let mut score = |row: &Scanned| {
            let prediction = self.prediction(row.outputs);
            match (&prediction, row.actual) {
                (_, None) => skipped += 1,
                (Prediction::Class { index, .. }, Some(class)) => {
                    confusion[[class as usize, *index]] += 1
                }
                (Prediction::Number { mean, .. }, Some(actual)) => sums.add(actual, actual - mean),
            }
            if let Some(actual) = row.actual {
                loss += self.description.target.loss(self.loss(), row.outputs, actual);
                rows += 1;
            }
            each(&prediction, row.actual)
        };
        let mut notes = self.scan(table, &[], true, |rows| rows.iter().try_for_each(&mut score))?;
        if rows == 0 {
            let problem = format!("no row has a value of `{}` to compare with", self.target());
            return Err(credence_files::Error::format(&path, problem).into());
        }
        notes.extend((skipped > 0).then_some(Warning::NoTarget(skipped)));
        let detail = match self.classes() {
            [] => Detail::Residuals(sums.summary()),
            _ => Detail::Confusion(confusion),
        };
        Ok(Evaluation { rows, loss: self.in_data_units(loss / rows as f64), detail, notes })
    }
}

#[derive(Default)]
struct Sums {
    count: f64,
    /// Of the residuals, their sizes and their squares.
    powers: [f64; 3],
    range: Option<(f64, f64)>,
    /// The targets' mean and their squared distances from it, by Welford's method.
    targets: (f64, f64),
}

impl Sums {
    fn add(&mut self, target: f64, residual: f64) {
        self.count += 1.0;
        let terms = [residual, residual.abs(), residual * residual];
        self.powers.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        let (least, greatest) = self.range.unwrap_or((residual, residual));
        self.range = Some((least.min(residual), greatest.max(residual)));
        let distance = target - self.targets.0;
        self.targets.0 += distance / self.count;
        self.targets.1 += distance * (target - self.targets.0);
    }

    fn summary(&self) -> Residuals {
        let [mean, mean_absolute, mean_square] = self.powers.map(|sum| sum / self.count);
        let (least, greatest) = self.range.unwrap_or_default();
        let r_squared = 1.0 - self.powers[2] / self.targets.1;
        Residuals { rmse: mean_square.sqrt(), mean, mean_absolute, least, greatest, r_squared }
    }
}
