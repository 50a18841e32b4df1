//! K-fold cross-validation of a model's settings on one table.

use credence_files::AsTable;

use super::rows::Batch;
use super::{Evaluation, Model, ModelBuilder, Training};
use crate::Error;

/// One target's scores on rows that each model was not trained on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The target.
    pub target: String,
    /// The names of its classes, or none if it is a number.
    pub classes: Vec<String>,
    /// The score of each fold that has a row with this target.
    pub folds: Vec<Evaluation>,
    /// The score of all their rows together.
    pub pooled: Evaluation,
}

impl ModelBuilder {
    /// Splits a table into `folds`, and scores each with a model of the other rows, which `fit`
    /// trains. The folds have equal shares of each class, or else keep
    /// [groups](Self::split_by_group) together. [By time](Self::split_by_time), the rows form one
    /// more block than there are folds, and each but the first is predicted from those before it.
    ///
    /// ```
    /// use nn::{Model, Table};
    ///
    /// let table = Table::new().with_column("x", 0..30)?.with_column("y", (0..30).map(|x| x * x))?;
    /// let scores = Model::builder().hidden([]).cross_validate(&table, &["y"], 5, |training| {
    ///     let trainer = training.trainer();
    ///     training.fit(trainer)
    /// })?;
    /// let pooled = &scores[0].pooled;
    /// assert!(pooled.rows == 30 && pooled.loss < 0.2 * pooled.baseline.loss);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cross_validate<E: From<Error>>(
        &self,
        table: impl AsTable,
        targets: &[impl AsRef<str>],
        folds: usize,
        mut fit: impl FnMut(Training) -> Result<Model, E>,
    ) -> Result<Vec<CrossValidation>, E> {
        let columns = self.read_columns(table, targets)?;
        let (mut scores, mut pooled) = (vec![Vec::new(); targets.len()], None);
        for [train, test] in columns.folds(folds, self.seed)? {
            let model = fit(self.prepare(&columns, &train)?)?;
            let actual =
                test.iter().flat_map(|&row| columns.targets.iter().map(move |it| it.actual(row)));
            let (inputs, _) = columns.encode(model.inputs.features(), &test)?;
            let batch = Batch {
                inputs: inputs.into_raw_vec_and_offset().0,
                actual: actual.collect(),
                kept: Vec::new(),
            };
            let mut tallies = model.tallies();
            for tallies in [&mut tallies, pooled.get_or_insert_with(|| model.tallies())] {
                model.tally(&batch, tallies, |_, _| Ok(()))?;
            }
            scores.iter_mut().zip(tallies).for_each(|(all, it)| all.extend(it.finish(Vec::new())));
        }
        let all = columns.targets.iter().zip(scores).zip(pooled.unwrap_or_default());
        let all = all.filter_map(|((labels, folds), pooled)| {
            let (target, classes) = (labels.name.clone(), labels.column.names().into());
            Some(CrossValidation { target, classes, folds, pooled: pooled.finish(Vec::new())? })
        });
        Ok(all.collect())
    }
}
