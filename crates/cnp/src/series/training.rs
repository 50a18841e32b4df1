//! Training on series, with defaults that need no tuning.

use ndarray::Array2;
use nn::{History, Trainer};

use super::guided::CrossFitted;
use super::tasks::Tasks;
use super::variation::Varied;
use super::{Evaluation, Series, checks};
use crate::examples::Seen;
use crate::frame::Guide;
use crate::population::Population;
use crate::transform::Transform;
use crate::{Cnp, CnpBuilder, Prediction, Result, Task, TaskSource};

/// A model beside two baselines, on the same tasks from held-out series.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// How many random points of each series were given.
    pub context: usize,
    /// The model.
    pub model: Evaluation,
    /// For each output, a GP around the mean curve of the training series. Its kernel adds their
    /// empirical covariance to a Matérn one, and its scale follows each series' own points.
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
    /// Trains on `series` for at most `steps` steps, or else [`default_steps`](Self::default_steps),
    /// and fewer for few series.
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
        self.check_columns(series).and(self.check_columns(held_out))?;
        checks::outputs(series, held_out, &self.description.units)?;
        checks::apart(series, held_out)?;
        let (log_y, real) = (self.description.units.log_y, Tasks::new(series)?);
        let (is_new, checked) = (!self.description.is_scaled, Tasks::new(held_out)?);
        let columns = series.marked_columns().positive(log_y).allow_outliers(false);
        self.description.columns = Some(columns.clone());
        self.learn_scales(&real)?;
        if is_new && self.kind().attends() {
            let population = Population::fit(&real.members, &columns, log_y)?;
            if let Some(population) = population.filter(|it| it.inputs() <= 256) {
                let inputs = population.inputs();
                self.description.transforms = population.transforms();
                self.set_guide(Guide::Population(population.into()), inputs)?;
            }
        }
        self.description.transforms = self.transforms();
        for (output, transform) in self.description.transforms.iter_mut().enumerate() {
            let all = series.members.iter().chain(&held_out.members);
            transform.never_negative = !all.flat_map(|one| one.y.column(output)).any(|&y| y < 0.0);
        }
        // Made-up values that stopped at zero would be unlike the real ones.
        let free =
            self.transforms().into_iter().map(|it| Transform { never_negative: false, ..it });
        let varied = Varied::new(&real, free.collect());
        self.description.extent.context = varied.largest()[0];
        // A sample of tasks may have missed the outermost points.
        for (input, axis) in self.description.extent.axes.iter_mut().enumerate() {
            for &x in series.members.iter().flat_map(|member| member.x.column(input)) {
                axis.range = [axis.range[0].min(x), axis.range[1].max(x)];
            }
        }
        let steps = steps.unwrap_or_else(|| {
            // Beside a guide, the network has soon learnt all that a few series can teach it.
            let enough =
                self.description.guide.as_ref().map_or(usize::MAX, |_| 120 * real.members.len());
            self.default_steps(&real).min(enough.max(500))
        });
        self.absorb(series)?;
        let model = self.clone();
        let Some(Guide::Population(population)) = &model.description.guide else {
            return self.fit_with_validation(&varied, &checked, steps, trainer);
        };
        let (folds, count) = (population.cross_fit(&real.members)?, real.members.len());
        let examples =
            CrossFitted { model: &model, population, folds, tasks: &varied, series: count };
        let history = self.fit_validated(&examples, &Seen(&model, &checked), steps, trainer)?;
        // What a network learns from a dozen series is mostly their own accidents.
        self.description.trust = (1.0 + (15.0 / count as f64).powi(2)).recip();
        if !history.interrupted {
            self.calibrate(&checked)?;
        }
        Ok(history)
    }

    /// Takes the mean curve and the covariance that guide the network from `series`. After the
    /// [`report`](Self::report), giving it the held-out series too makes the most of few. The plain
    /// and the convolutional model have no such guide, and stay as they are.
    pub fn absorb(&mut self, series: &Series) -> Result<()> {
        self.check_columns(series)?;
        match &mut self.description.guide {
            Some(Guide::Population(population)) => population.update(&Tasks::new(series)?.members),
            _ => Ok(()),
        }
    }

    /// Scores the model and two baselines, which are fitted to `series`, on `held_out`. Each gets
    /// three points of a series, or fewer if the series are that short.
    pub fn report(&self, series: &Series, held_out: &Series) -> Result<Report> {
        self.check_columns(series).and(self.check_columns(held_out))?;
        let context = Tasks::new(held_out)?.mean_length().saturating_sub(1).clamp(1, 3);
        let points: usize = held_out.members.iter().map(|member| member.x.nrows()).sum();
        let draws = (100_000 / points).clamp(1, 100);
        let (units, members) = (&self.description.units, Tasks::new(series)?.members);
        let population = match &self.description.guide {
            Some(Guide::Population(own)) => {
                let mut own = Population::clone(own);
                own.update(&members).map(|()| Some(own))?
            }
            _ => Population::fit(&members, &series.marked_columns(), units.log_y)?,
        };
        let ignore_context = |task: &Task| {
            let scales = Array2::from_shape_fn(task.target_y.dim(), |(_, output)| units.y[output]);
            let transforms = Array2::from_elem(scales.dim(), Transform::of_log_y(units.log_y));
            Prediction::of_normals(
                scales.map(|it| it.centre),
                scales.map(|it| it.spread * units.zoom),
                transforms,
            )
        };
        let gp = |task: &Task| {
            population.as_ref().map_or_else(|| ignore_context(task), |it| it.predict(units, task))
        };
        Ok(Report {
            context,
            model: held_out.evaluate(context, draws, 0, |task| self.predict(task))?,
            gp: held_out.evaluate(context, draws, 0, gp)?,
            ignoring_context: held_out.evaluate(context, draws, 0, ignore_context)?,
        })
    }

    fn check_columns(&self, series: &Series) -> nn::Result<()> {
        let sizes = [series.columns.x.len(), series.columns.y.len()];
        let allowed = format!("the model's {:?}", self.columns());
        nn::Error::check(
            sizes == self.columns(),
            "the numbers of inputs and outputs",
            format!("{sizes:?}"),
            &allowed,
        )
    }
}
