//! Training a model on tasks, and calibrating its intervals on others.

use std::sync::{Arc, Mutex};

use credence_kernels::Matrix;
use nn::{Adam, Dataset, History, Objective, Rng, Schedule, Trainer};
use rayon::prelude::*;

use crate::examples::{self, Examples, Seen};
use crate::extent::Extent;
use crate::loss::Loss;
use crate::task::draw_many;
use crate::{Cnp, Kind, Result, Task, TaskSource};

/// How many tasks the scales are learnt from.
const SAMPLE: usize = 512;

impl Cnp {
    /// A trainer that suits these models: batches of 16 tasks, Adam with Muon at 2e-3 with a
    /// warm-up and a cosine decay, and clipping.
    pub fn trainer<'a>() -> Trainer<'a> {
        let adam = Adam::new(2e-3).betas(0.95, 0.99).decoupled_weight_decay(0.1);
        Trainer::new(adam.muon())
            .batch_size(16)
            .warm_up(100)
            .schedule(Schedule::Cosine)
            .clip_norm(1.0)
    }

    /// About as many steps on `source` as two cores take in a minute, and at most 10,000. It
    /// depends on the sizes alone, so a seed gives the same model on a faster machine.
    pub fn default_steps(&self, source: &dyn TaskSource) -> usize {
        let [context, targets] = source.largest();
        let cells = match (self.kind(), source.image_size()) {
            (Kind::Convolutional, Some([height, width])) => height * width,
            (Kind::Convolutional, None) => {
                3 * source.length().unwrap_or(context + targets).min(512)
            }
            _ => 0,
        };
        let products = (context / 2 + targets + cells) * self.network.layout.length();
        (40_000_000_000 / products).clamp(1_000, 10_000)
    }

    /// Trains for `steps` steps, each on new tasks. The loss is the targets' negative
    /// log-likelihood, with y scaled to a standard deviation of 1. The first training learns that
    /// scale, and the one of x. Any calibration is undone.
    pub fn fit(
        &mut self,
        source: &dyn TaskSource,
        steps: usize,
        trainer: Trainer,
    ) -> Result<History> {
        self.learn_scales(source)?;
        self.fit_examples(&Seen(&self.clone(), source), steps, trainer)
    }

    pub(crate) fn fit_examples(
        &mut self,
        source: &dyn Examples,
        steps: usize,
        trainer: Trainer,
    ) -> Result<History> {
        let (description, space) = (&self.description, self.space(&[])?);
        let (min_std_dev, beta) = (description.min_std_dev, description.beta);
        let is_logistic = self.takes_any_units();
        let loss = Loss { network: &self.network, space: &space, min_std_dev, beta, is_logistic };
        let (width, spare) = (self.network.shape.width, Mutex::default());
        let layers = self.network.layout.layers();
        let square = layers.filter(|layer| [layer.inputs, layer.outputs] == [width; 2]);
        let mut weights = Matrix::clone(&self.weights);
        let objective =
            Objective::with_gradient(weights.floats_mut(), |batch, weights, gradient| {
                Ok(loss.by_tape(weights, batch, gradient, &spare))
            })
            .with_square_layers(width, square.map(|layer| layer.weights().start));
        let objective = crate::torch::with_autograd(objective, &loss, self.device)?;
        let draw = |count, rng: &mut Rng| {
            self.rows(source, count, rng).map_err(|error| nn::Error::Callback(error.into()))
        };
        let history = trainer.minimize_drawn(&objective, steps, draw);
        drop(objective);

        // After a divergence these are the last good weights.
        self.weights = Arc::new(weights);
        self.description.undo_calibration();
        Ok(history?)
    }

    /// [`fit`](Self::fit), which scores tasks of `held_out` every 100 steps, stops once half the
    /// `steps` have brought no gain, keeps the best weights, and [calibrates](Self::calibrate).
    pub fn fit_with_validation(
        &mut self,
        source: &dyn TaskSource,
        held_out: &dyn TaskSource,
        steps: usize,
        trainer: Trainer,
    ) -> Result<History> {
        self.learn_scales(source)?;
        let model = self.clone();
        let history =
            self.fit_validated(&Seen(&model, source), &Seen(&model, held_out), steps, trainer)?;
        if !history.interrupted {
            self.calibrate(held_out)?;
        }
        Ok(history)
    }

    /// [`fit_with_validation`](Self::fit_with_validation), with no calibration.
    pub(crate) fn fit_validated(
        &mut self,
        source: &dyn Examples,
        held_out: &dyn Examples,
        steps: usize,
        trainer: Trainer,
    ) -> Result<History> {
        let validation = self.rows(held_out, enough(held_out.largest()), &mut Rng::new(1))?;
        let trainer = trainer.validation(validation).early_stopping(steps.div_ceil(200).max(1));
        self.fit_examples(source, steps, trainer)
    }

    /// Scales each output's standard deviations so that the 95% intervals hold 95% of the targets
    /// of `held_out`, which it should not have been trained on; or a little more, if it has few
    /// functions. For a model of series, the factor follows the size of the series, the size of the
    /// context and the distance from it.
    pub fn calibrate(&mut self, held_out: &dyn TaskSource) -> Result<()> {
        let mut tasks =
            draw_many(held_out, 4 * enough(held_out.largest()), self.columns(), &mut Rng::new(2))?;
        tasks.retain(|task| !self.takes_any_units() || task.context_y.iter().any(|y| !y.is_nan()));
        let mut model = self.clone();
        model.description.undo_calibration();
        let misses = |task: &Task| {
            model
                .condition(&task.context_x, &task.context_y)?
                .misses(&task.target_x, &task.target_y)
        };
        let misses = tasks.par_iter().map(misses).collect::<Result<Vec<_>>>()?;
        self.description.undo_calibration();
        self.calibrate_by(&misses, held_out.functions())
    }

    pub(crate) fn learn_scales(&mut self, source: &dyn TaskSource) -> Result<()> {
        self.check_context(source.largest()[0])?;
        if !self.description.is_scaled {
            let tasks = draw_many(source, SAMPLE, self.columns(), &mut Rng::new(0))?;
            let description = &mut self.description;
            description.units.learn(&tasks, description.shape.kind.attends())?;
            let varying = description.columns.as_ref().filter(|_| description.shape.kind.attends());
            let dimensions = varying.map_or(description.units.x.len(), |it| it.varying().count());
            description.extent = Extent::learn(source, &tasks, &description.units, dimensions)?;
            description.is_scaled = true;
        }
        Ok(())
    }

    pub(crate) fn rows(
        &self,
        source: &dyn Examples,
        count: usize,
        rng: &mut Rng,
    ) -> Result<Dataset> {
        examples::draw_many(source, count, self.network.shape.point(), rng)
    }
}

/// How many tasks score an epoch. Large ones have many targets each, so fewer do.
fn enough([context, targets]: [usize; 2]) -> usize {
    (64_000 / context.saturating_add(targets).max(1)).clamp(16, SAMPLE)
}
