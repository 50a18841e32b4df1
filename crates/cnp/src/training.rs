//! Training a model on tasks, and calibrating its intervals on others.

use std::sync::{Arc, Mutex};

use credence_kernels::Matrix;
use ndarray::ArrayD;
use nn::{Adam, Dataset, History, Objective, Rng, Schedule, Trainer};
use rayon::prelude::*;

use crate::extent::Extent;
use crate::loss::Loss;
use crate::prediction::normal_quantile;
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
        let (description, space) = (&self.description, self.space(&[])?);
        let (min_std_dev, beta) = (description.min_std_dev, description.beta);
        let loss = Loss { network: &self.network, space: &space, min_std_dev, beta };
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
        self.description.calibration.fill(1.0);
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
        let validation = self.rows(held_out, enough(held_out), &mut Rng::new(1))?;
        let trainer = trainer.validation(validation).early_stopping(steps.div_ceil(200).max(1));
        let history = self.fit(source, steps, trainer)?;
        if !history.interrupted {
            self.calibrate(held_out)?;
        }
        Ok(history)
    }

    /// Scales each output's standard deviations so that the 95% intervals hold 95% of the targets
    /// of `held_out`, which it should not have been trained on; or a little more, if it has few
    /// functions.
    pub fn calibrate(&mut self, held_out: &dyn TaskSource) -> Result<()> {
        let tasks = draw_many(held_out, 4 * enough(held_out), self.columns(), &mut Rng::new(2))?;
        let errors = |task: &Task| self.predict(task)?.standard_errors(&task.target_y);
        let errors = tasks.par_iter().map(errors).collect::<Result<Vec<_>>>()?;
        // A quantile of n independent errors covers about 1/n less of new ones than of themselves.
        // A function's errors count as three such.
        let margin = held_out.functions().map_or(0.0, |count| (3.0 * count as f64).recip());
        let level = (0.95 + margin).min(0.98);
        for (output, factor) in self.description.calibration.iter_mut().enumerate() {
            let all = errors.iter().flat_map(|errors| errors.column(output));
            let mut sizes: Vec<f64> = all.map(|z| z.abs()).filter(|z| !z.is_nan()).collect();
            sizes.sort_by(f64::total_cmp);
            if let Some(size) = sizes.get((sizes.len() as f64 * level) as usize) {
                // A few easy series must not shrink the intervals to nothing.
                *factor = (*factor * size / normal_quantile(0.975)?).max(0.5);
            }
        }
        Ok(())
    }

    pub(crate) fn learn_scales(&mut self, source: &dyn TaskSource) -> Result<()> {
        self.check_context(source.largest()[0])?;
        if !self.description.is_scaled {
            let tasks = draw_many(source, SAMPLE, self.columns(), &mut Rng::new(0))?;
            let description = &mut self.description;
            description.units.learn(&tasks, description.shape.kind.attends())?;
            description.extent = Extent::learn(source, &tasks, &description.units)?;
            description.is_scaled = true;
        }
        Ok(())
    }

    /// A row for each of `count` new tasks: its context and its targets, padded with zeros.
    fn rows(&self, source: &dyn TaskSource, count: usize, rng: &mut Rng) -> Result<Dataset> {
        let tasks = draw_many(source, count, self.columns(), rng)?;
        let point = self.network.shape.point();
        let padded = |part: usize| {
            let most = source.largest()[part].max(1);
            let mut floats = vec![0.0f32; count * most * point];
            floats.par_chunks_mut(most * point).zip(&tasks).try_for_each(|(place, task)| {
                let (x, y) =
                    [(&task.context_x, &task.context_y), (&task.target_x, &task.target_y)][part];
                let rows = self.description.units.points(x, y);
                rows.map(|rows| place[..rows.len()].copy_from_slice(&rows))
            })?;
            Result::Ok(
                ArrayD::from_shape_vec(vec![count, most, point], floats).expect("it is sized"),
            )
        };
        Ok(Dataset::from_arrays([padded(0)?, padded(1)?])?)
    }
}

/// How many tasks score an epoch. Large ones have many targets each, so fewer do.
fn enough(source: &dyn TaskSource) -> usize {
    let [context, targets] = source.largest();
    (64_000 / context.saturating_add(targets).max(1)).clamp(16, SAMPLE)
}
