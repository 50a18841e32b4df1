//! Training on series, with defaults that need no tuning.

use nn::{History, Trainer};

use super::baseline::Baseline;
use super::tasks::Tasks;
use super::variation::Varied;
use super::{Evaluation, Series, checks};
use crate::{Cnp, CnpBuilder, Result, TaskSource};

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
    pub fn model_builder(&self) -> CnpBuilder {
        Cnp::builder(self.columns.x.len(), self.columns.y.len()).beta(0.5)
    }
}

impl Cnp {
    /// Trains on `series` for at most `steps` steps, or else [`default_steps`](Self::default_steps).
    /// `held_out`, as from [`Series::hold_out`], stops the training and calibrates the intervals.
    /// The model remembers the columns.
    ///
    /// A y that lies twenty times farther from the others than they reach is an error, unless the
    /// columns [allow](super::Columns::allow_outliers) it.
    pub fn fit_series(
        &mut self,
        series: &Series,
        held_out: &Series,
        steps: Option<usize>,
        trainer: Trainer,
    ) -> Result<History> {
        checks::outputs(series, held_out, &self.description.units)?;
        checks::apart(series, held_out)?;
        let (log_y, real) = (self.description.units.log_y, Tasks::new(series)?);
        let varied = Varied::new(&real, self.description.units.clone());
        self.learn_scales(&real)?;
        self.description.extent.context = varied.largest()[0];
        // A sample of tasks may have missed the outermost points.
        for (input, axis) in self.description.extent.axes.iter_mut().enumerate() {
            for &x in series.members.iter().flat_map(|member| member.x.column(input)) {
                axis.range = [axis.range[0].min(x), axis.range[1].max(x)];
            }
        }
        self.description.columns =
            Some(series.columns.clone().positive(log_y).allow_outliers(false));
        let steps = steps.unwrap_or_else(|| self.default_steps(&real));
        self.fit_with_validation(&varied, &Tasks::new(held_out)?, steps, trainer)
    }

    /// Scores the model and two baselines, which are fitted to `series`, on `held_out`. Each gets
    /// three points of a series, or fewer if the series are that short.
    pub fn report(&self, series: &Series, held_out: &Series) -> Result<Report> {
        let context = Tasks::new(held_out)?.mean_length().saturating_sub(1).clamp(1, 3);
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
