//! Training on series, with defaults that need no tuning.

use nn::{History, Trainer};

use super::baseline::Baseline;
use super::tasks::Tasks;
use super::{Evaluation, Series};
use crate::{Cnp, CnpBuilder, Error, Result};

/// A model beside two baselines, on the same tasks from held-out series.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// How many random points of each series were given.
    pub context: usize,
    /// The model.
    pub model: Evaluation,
    /// A Matérn-5/2 GP for each output, whose length scale, variance and noise are the most likely
    /// for the training series.
    pub gp: Evaluation,
    /// The training data's mean and standard deviation.
    pub ignoring_context: Evaluation,
}

impl Series {
    /// Starts a model of these series, with the settings that did best on real ones.
    pub fn builder(&self) -> CnpBuilder {
        Cnp::builder(self.columns.x.len(), self.columns.y.len()).beta(0.5)
    }
}

impl Cnp {
    /// Trains on `series` for at most `steps` steps, by default [`default_steps`](Self::default_steps).
    /// `held_out`, as from [`Series::hold_out`], stops the training and calibrates
    /// the intervals. The model remembers the columns.
    pub fn fit_series(
        &mut self,
        series: &Series,
        held_out: &Series,
        steps: Option<usize>,
        trainer: Trainer,
    ) -> Result<History> {
        for (output, name) in series.columns.y.iter().enumerate() {
            if series
                .members
                .iter()
                .all(|member| member.y.column(output).iter().all(|value| value.is_nan()))
            {
                return Err(Error::Points(format!("column `{name}` has no value to learn from")));
            }
        }
        let log_y = self.description.units.log_y;
        let (tasks, checks) = (Tasks::new(series)?.blended(log_y), Tasks::new(held_out)?);
        let steps = steps.unwrap_or_else(|| self.default_steps(&tasks));
        self.learn_scales(&Tasks::new(series)?)?;
        // A sample of tasks may have missed the outermost points.
        for (input, axis) in self.description.extent.axes.iter_mut().enumerate() {
            for &x in series.members.iter().flat_map(|member| member.x.column(input)) {
                axis.range = [axis.range[0].min(x), axis.range[1].max(x)];
            }
        }
        self.description.columns = Some(series.columns.clone().positive(log_y));
        self.fit_with_validation(&tasks, &checks, steps, trainer)
    }

    /// Scores the model and two baselines, which are fitted to `series`, on `held_out`. Each gets
    /// three points of a series, or fewer if the series are that short.
    pub fn report(&self, series: &Series, held_out: &Series) -> Result<Report> {
        let context = Tasks::new(held_out)?.typical_points().saturating_sub(1).clamp(1, 3);
        let points: usize = held_out.members.iter().map(|member| member.x.nrows()).sum();
        let draws = (100_000 / points).clamp(1, 100);
        let baseline = Baseline::fit(series, &self.description.units)?;
        Ok(Report {
            context,
            model: held_out.evaluate(context, draws, 0, |task| self.predict(task))?,
            gp: held_out.evaluate(context, draws, 0, |task| baseline.predict(task))?,
            ignoring_context: held_out
                .evaluate(context, draws, 0, |task| baseline.ignore_context(task))?,
        })
    }
}
