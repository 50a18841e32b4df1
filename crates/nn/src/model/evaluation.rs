//! How well a model predicts a file.

use credence_files::AsTable;
use credence_kernels::loss::normal_ln_density;
use ndarray::{Array2, Axis};
use rand::RngExt;

use super::rows::Batch;
use super::{DEFAULT_LEVEL, Model, Prediction, Target, Warning, rows_of};
use crate::{Loss, Result, Rng};

/// A model's score on the rows of a file that have a target. Every row counts the same.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// How many rows were scored.
    pub rows: u64,
    /// Their mean loss, in the data's units.
    pub loss: f64,
    /// Where the errors lie.
    pub detail: Detail,
    /// For ordered ratings, the errors of the expected value.
    pub expected: Option<Residuals>,
    /// How the 95% prediction intervals do, if there are any.
    pub coverage: Option<Coverage>,
    /// The score of ignoring the inputs.
    pub baseline: Baseline,
    /// The rows' predictions, for the AUC and for plots.
    pub sample: Sample,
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

/// How prediction intervals do.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// The share of the targets that lie inside theirs.
    pub share: f64,
    /// Their mean width.
    pub mean_width: f64,
}

/// The score of the best constant prediction for the scored rows: their mean, or their shares of
/// the classes. A model that does not beat it has learnt nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Baseline {
    /// Its loss.
    pub loss: f64,
    /// For classes, the share of the commonest.
    pub accuracy: Option<f64>,
    /// For numbers and ratings, the targets' standard deviation.
    pub rmse: Option<f64>,
}

/// How well one class is told from the rest. A figure is `None` where it would divide by zero.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassScores {
    /// How many rows have the class.
    pub rows: u64,
    /// Of the rows that were given it, the share that have it.
    pub precision: Option<f64>,
    /// Of the rows that have it, the share that were given it.
    pub recall: Option<f64>,
    /// The area under the ROC curve of its probability.
    pub auc: Option<f64>,
}

/// All the scored rows or, beyond four million predicted numbers, a uniform sample of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// Each row's number, or the place of its class.
    pub actual: Vec<f64>,
    /// For each row, its predicted number or the probability of each class.
    pub predicted: Array2<f64>,
}

const MOST_SAMPLED: usize = 1 << 22;

impl Evaluation {
    /// For a classifier, the share of the rows that it gets right.
    pub fn accuracy(&self) -> Option<f64> {
        let Detail::Confusion(counts) = &self.detail else { return None };
        Some(counts.diag().sum() as f64 / self.rows as f64)
    }

    /// For a classifier, the area under the ROC curve. For more than two classes it is the mean of
    /// each one's against the rest.
    pub fn auc(&self) -> Option<f64> {
        let mut all = self.class_scores();
        // Probabilities near 1 are rounded more than those near 0, so the two areas may differ.
        all.drain(..usize::from(all.len() == 2));
        ndarray::Array1::from_iter(all.iter().filter_map(|class| class.auc)).mean()
    }

    /// The scores of each class, or none for a regression.
    pub fn class_scores(&self) -> Vec<ClassScores> {
        let Detail::Confusion(counts) = &self.detail else { return Vec::new() };
        let of_class = |class: usize| {
            let share = |of: u64| (of > 0).then(|| counts[[class, class]] as f64 / of as f64);
            let (rows, given) = (counts.row(class).sum(), counts.column(class).sum());
            let has_it = Vec::from_iter(self.sample.actual.iter().map(|&it| it == class as f64));
            let auc = prob::roc_auc(&self.sample.predicted.column(class).to_vec(), &has_it);
            ClassScores { rows, precision: share(given), recall: share(rows), auc }
        };
        (0..counts.nrows()).map(of_class).collect()
    }

    /// For a regression or for ordered ratings, a summary of the errors.
    pub fn residuals(&self) -> Option<Residuals> {
        if let Detail::Residuals(residuals) = self.detail { Some(residuals) } else { self.expected }
    }
}

impl Model {
    /// Scores a table in constant memory, or the test images of an IDX folder. A model of several
    /// targets needs [`evaluate_all`](Self::evaluate_all).
    pub fn evaluate(&self, table: impl AsTable) -> Result<Evaluation> {
        self.evaluate_each(table, |_, _| Ok(()))
    }

    /// The same, and `each` gets each row's prediction and, unless it is missing, its target: a
    /// number, or the place of a class.
    pub fn evaluate_each(
        &self,
        table: impl AsTable,
        each: impl FnMut(&Prediction, Option<f64>) -> Result<()>,
    ) -> Result<Evaluation> {
        self.only_target()?;
        Ok(self.score(table, each)?.remove(0))
    }

    /// Scores each of the targets on a table.
    pub fn evaluate_all(&self, table: impl AsTable) -> Result<Vec<Evaluation>> {
        self.score(table, |_, _| Ok(()))
    }

    fn score(
        &self,
        table: impl AsTable,
        mut each: impl FnMut(&Prediction, Option<f64>) -> Result<()>,
    ) -> Result<Vec<Evaluation>> {
        let (table, mut tallies) = (table.source(), self.tallies());
        let path = table.path().to_owned();
        let notes =
            self.scan(table, &[], true, |rows| self.tally(&rows, &mut tallies, &mut each))?;
        let finish = |(tally, target): (Tally, &Target)| {
            let problem = || format!("no row has a value of `{}` to compare with", target.name());
            let evaluation = tally.finish(notes.clone());
            Ok(evaluation.ok_or_else(|| credence_files::Error::format(&path, problem()))?)
        };
        tallies.into_iter().zip(&self.targets).map(finish).collect()
    }

    /// An empty tally for each target.
    pub(super) fn tallies(&self) -> Vec<Tally> {
        self.targets.iter().map(Tally::new).collect()
    }

    /// Adds a `batch` to the targets' `tallies`.
    pub(super) fn tally(
        &self,
        batch: &Batch,
        tallies: &mut [Tally],
        mut each: impl FnMut(&Prediction, Option<f64>) -> Result<()>,
    ) -> Result<()> {
        let outputs = self.outputs(&batch.inputs)?;
        for (outputs, actual) in rows_of(&outputs).zip(batch.actual.chunks(self.targets.len())) {
            for (((target, at), tally), &actual) in self.heads().zip(&mut *tallies).zip(actual) {
                let (outputs, prediction) = (&outputs[at.clone()], target.predict(&outputs[at]));
                match actual {
                    Some(actual) => tally.add(target, outputs, &prediction, actual),
                    None => tally.skipped += 1,
                }
                each(&prediction, actual)?;
            }
        }
        Ok(())
    }
}

/// One target's sums over the rows so far.
pub(super) struct Tally {
    kind: Loss,
    rows: u64,
    skipped: u64,
    loss: f64,
    confusion: Array2<u64>,
    residuals: Sums,
    /// How many intervals there were, how many held their targets, and the sum of their widths.
    intervals: [f64; 3],
    sample: Sample,
    rng: Rng,
}

impl Tally {
    fn new(target: &Target) -> Self {
        let classes = target.classes().len();
        Self {
            kind: target.loss,
            rows: 0,
            skipped: 0,
            loss: 0.0,
            confusion: Array2::zeros([classes; 2]),
            residuals: Sums::default(),
            intervals: [0.0; 3],
            sample: Sample { actual: Vec::new(), predicted: Array2::zeros((0, classes.max(1))) },
            rng: Rng::new(0),
        }
    }

    fn add(&mut self, target: &Target, outputs: &[f32], prediction: &Prediction, actual: f64) {
        self.rows += 1;
        self.loss += target.loss_of(outputs, actual);
        if let Some((mean, _, number)) = target.case(prediction, actual) {
            self.residuals.add(number, number - mean);
            if let Some([low, high]) = target.interval(prediction, DEFAULT_LEVEL) {
                let terms = [1.0, f64::from((low..=high).contains(&number)), high - low];
                self.intervals.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        let predicted: ndarray::Array1<f64> = match prediction {
            Prediction::Number { mean, .. } => [*mean].into_iter().collect(),
            Prediction::Class { index, probabilities, .. } => {
                self.confusion[[actual as usize, *index]] += 1;
                probabilities.iter().map(|&probability| probability.into()).collect()
            }
        };
        // This is reservoir sampling.
        let Sample { actual: all, predicted: rows } = &mut self.sample;
        if rows.len() < MOST_SAMPLED {
            all.push(actual);
            rows.push_row(predicted.view()).expect("the rows have one length");
        } else if let place = self.rng.random_range(0..self.rows as usize)
            && place < all.len()
        {
            all[place] = actual;
            rows.row_mut(place).assign(&predicted);
        }
    }

    /// `None` if no row had a target.
    pub fn finish(self, mut notes: Vec<Warning>) -> Option<Evaluation> {
        let Self { rows, confusion, intervals: [count, inside, width], sample, .. } = self;
        let (total, sums) = (Some(rows as f64).filter(|&rows| rows > 0.0)?, self.residuals);
        notes.extend((self.skipped > 0).then_some(Warning::NoTarget(self.skipped)));
        let residuals = (sums.count > 0.0).then(|| sums.summary());
        let rmse = residuals.map(|_| (sums.targets.1 / total).sqrt());
        let shares = confusion.sum_axis(Axis(1)).mapv(|count| count as f64 / total);
        let loss = match (self.kind, rmse) {
            (Loss::SquaredError, Some(rmse)) => rmse * rmse,
            (Loss::GaussianLikelihood, Some(rmse)) => -normal_ln_density(1.0, rmse.ln()),
            _ => shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum(),
        };
        let baseline = Baseline { loss, accuracy: shares.into_iter().reduce(f64::max), rmse };
        let (detail, expected) = match residuals {
            Some(residuals) if confusion.is_empty() => (Detail::Residuals(residuals), None),
            _ => (Detail::Confusion(confusion), residuals),
        };
        let coverage =
            (count > 0.0).then(|| Coverage { share: inside / count, mean_width: width / count });
        let loss = self.loss / total;
        Some(Evaluation { rows, loss, detail, expected, coverage, baseline, sample, notes })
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
