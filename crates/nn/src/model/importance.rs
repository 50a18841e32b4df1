//! Permutation importance (Breiman, 2001): how much worse a model does when a column is shuffled.

use credence_files::AsTable;
use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Feature, Model, Target, Warning, consecutive, rows_of};
use crate::{Error, Loss, Result, Rng};

/// How much one target's prediction depends on one column. Columns that follow from one another
/// share their importance.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Importance {
    /// The target.
    pub target: String,
    /// The column.
    pub column: String,
    /// How far the error rises when the column is shuffled. The error is the RMSE under the loss
    /// [`SquaredError`](Loss::SquaredError), and otherwise the loss itself.
    pub increase: f64,
    /// The standard deviation of that over the shuffles.
    pub std_dev: f64,
}

/// Of a larger table, a uniform sample is taken.
const MOST_ROWS: usize = 10_000;
const SHUFFLES: usize = 5;

impl Model {
    /// Each column's permutation importance on a table, which should hold rows that the model was
    /// not trained on. For each target in turn, the most important comes first. `progress` gets the
    /// counts of the columns done and of all, and ends the work by failing.
    pub fn importance<E: From<Error>>(
        &self,
        table: impl AsTable,
        seed: u64,
        mut progress: impl FnMut(usize, usize) -> std::result::Result<(), E>,
    ) -> std::result::Result<(Vec<Importance>, Vec<Warning>), E> {
        let (features, mut rng) = (self.inputs.features(), Rng::new(seed));
        if features.is_empty() {
            return Err(Error::Data("this model takes images, which have no columns".into()).into());
        }
        let (mut rows, mut seen) = (Vec::new(), 0);
        let warnings = self.scan(table.source(), &[], true, |batch| {
            let inputs = batch.inputs.chunks(self.inputs.width());
            for (inputs, actual) in inputs.zip(batch.actual.chunks(self.targets.len())) {
                seen += 1;
                let row = || (inputs.to_vec(), actual.to_vec());
                if rows.len() < MOST_ROWS {
                    rows.push(row());
                } else if let Some(place) = rows.get_mut(rng.random_range(0..seen)) {
                    *place = row();
                }
            }
            Ok::<_, Error>(())
        })?;
        let (inputs, actual): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let inputs = Array2::from_shape_vec((actual.len(), self.inputs.width()), inputs.concat());
        let inputs = inputs.expect("the rows are whole");
        let (usual, mut changed) = (self.errors(&inputs, &actual)?, inputs.clone());
        let mut order = Vec::from_iter(0..actual.len());
        let mut found = vec![Vec::new(); self.targets.len()];
        for (done, (feature, at)) in
            features.iter().zip(consecutive(features.iter().map(Feature::width))).enumerate()
        {
            progress(done, features.len())?;
            let mut increases = Array2::zeros((SHUFFLES, self.targets.len()));
            let column = inputs.slice_axis(Axis(1), at.clone().into());
            for mut increase in increases.rows_mut() {
                order.shuffle(&mut rng);
                changed
                    .slice_axis_mut(Axis(1), at.clone().into())
                    .assign(&column.select(Axis(0), &order));
                increase.assign(&(self.errors(&changed, &actual)? - &usual));
            }
            changed.slice_axis_mut(Axis(1), at.into()).assign(&column);
            for ((found, target), all) in
                found.iter_mut().zip(&self.targets).zip(increases.columns())
            {
                let (target, column) = (target.name().into(), feature.name.clone());
                let (increase, std_dev) = (all.sum() / SHUFFLES as f64, all.std(1.0));
                found.push(Importance { target, column, increase, std_dev });
            }
        }
        found.iter_mut().for_each(|all| all.sort_by(|a, b| b.increase.total_cmp(&a.increase)));
        Ok((found.concat(), warnings))
    }

    /// Each target's error on encoded rows.
    fn errors(&self, inputs: &Array2<f32>, actual: &[Vec<Option<f64>>]) -> Result<Array1<f64>> {
        let outputs = self.outputs(inputs.as_slice().expect("the rows are contiguous"))?;
        let error = |(index, (target, at)): (usize, (&Target, std::ops::Range<usize>))| {
            let losses = rows_of(&outputs).zip(actual).filter_map(|(outputs, actual)| {
                Some(target.loss_of(&outputs[at.clone()], actual[index]?))
            });
            let none = || {
                Error::Data(format!("no row has a value of `{}` to compare with", target.name()))
            };
            let loss = Array1::from_iter(losses).mean().ok_or_else(none)?;
            Ok(if target.loss == Loss::SquaredError { loss.sqrt() } else { loss })
        };
        self.heads().enumerate().map(error).collect()
    }
}
