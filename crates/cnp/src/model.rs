//! The conditional neural process: training it and storing it.

use std::path::Path;

use ndarray::ArrayRef2;
use nn::store::{self, Stored};
use nn::{Adam, Dataset, Device, History, Objective, Rng, Schedule, Trainer, normal_ln_density};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::network::{Network, Shape};
use crate::scaling::Scaling;
use crate::{CnpBuilder, Context, Error, Result, Score, Task, TaskSource, Tasks};

/// A model that predicts a function at any x from some of its points.
///
/// The order of those points does not matter, and n of them with m targets cost O(n + m).
#[derive(Debug)]
pub struct Cnp {
    pub(crate) network: Network,
    pub(crate) units: Units,
}

/// The first training learns these from its tasks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Units {
    pub x: Scaling,
    pub y: Scaling,
    learnt: bool,
    image_size: Option<[usize; 2]>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    shape: Shape,
    units: Units,
}

const KIND: &str = "cnp";

impl Cnp {
    /// Starts a model of functions from `inputs` numbers to `outputs` numbers.
    pub fn builder(inputs: usize, outputs: usize) -> CnpBuilder {
        CnpBuilder::new(inputs, outputs)
    }

    /// A trainer that suits these models: batches of 16 tasks, and Adam at 2e-3 with a warm-up
    /// and a cosine decay.
    pub fn trainer<'a>() -> Trainer<'a> {
        Trainer::new(Adam::new(2e-3))
            .batch_size(16)
            .warm_up(100)
            .schedule(Schedule::Cosine)
            .clip_norm(1.0)
    }

    /// How many numbers an x has.
    pub fn inputs(&self) -> usize {
        self.network.shape.inputs
    }

    /// How many numbers a y has.
    pub fn outputs(&self) -> usize {
        self.network.shape.outputs
    }

    /// Where its weights live.
    pub fn device(&self) -> tch::Device {
        self.network.device()
    }

    /// The height and width of the images that it was trained on, if it was.
    pub fn image_size(&self) -> Option<[usize; 2]> {
        self.units.image_size
    }

    /// Trains for `steps` steps, each on new tasks. The loss is the targets' mean negative
    /// log-likelihood, in the data's units. The first training also learns how to scale x and y.
    pub fn fit(
        &mut self,
        source: &dyn TaskSource,
        steps: usize,
        trainer: Trainer,
    ) -> Result<History> {
        let device = self.device();
        let sample = source.draw(256, &mut Rng::new(0), device)?;
        self.check(&sample)?;
        if !self.units.learnt {
            let (x, y) = (Scaling::fit(&sample.target_x)?, Scaling::fit(&sample.target_y)?);
            self.units = Units { x, y, learnt: true, image_size: source.image_size() };
        }
        let (network, units) = (&self.network, &self.units);
        let parameters = network.named_parameters().into_iter().map(|(_, parameter)| parameter);
        let objective = Objective::new(parameters, |batch, _| {
            let [x, y, weights, target_x, target_y] = batch else { unreachable!("see below") };
            let average = weights.matmul(&network.encode(x, y)?);
            let (mean, std_dev) = network.decode(&average, target_x)?;
            Ok(units.y.mean_ln_spread() - normal_ln_density(target_y, &mean, &std_dev).mean(None))
        });
        let draw = |count, rng: &mut Rng| {
            let tasks =
                source.draw(count, rng, device).map_err(|e| nn::Error::Data(e.to_string()))?;
            let mask = tasks.context_mask.unsqueeze(1);
            // Padding may hold anything, and zero times NaN is NaN.
            let padding = tasks.context_mask.eq(0.0).unsqueeze(2);
            Dataset::new([
                units.x.apply(&tasks.context_x).masked_fill_(&padding, 0.0),
                units.y.apply(&tasks.context_y).masked_fill_(&padding, 0.0),
                &mask / mask.sum_dim_intlist(2, true, None).clamp_min(1.0),
                units.x.apply(&tasks.target_x),
                units.y.apply(&tasks.target_y),
            ])
        };
        Ok(trainer.minimize_drawn(&objective, steps, draw)?)
    }

    /// Encodes the points `x`, `[points, inputs]`, and `y`, `[points, outputs]`. There may be none.
    pub fn condition(&self, x: &ArrayRef2<f32>, y: &ArrayRef2<f32>) -> Result<Context<'_>> {
        let mut context = Context::empty(self);
        context.add(x, y)?;
        Ok(context)
    }

    /// How well it predicts the targets of `task` from its context.
    pub fn score(&self, task: &Task) -> Result<Score> {
        self.condition(&task.context_x, &task.context_y)?
            .predict(&task.target_x)?
            .score(&task.target_y)
    }

    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let description =
            Description { shape: self.network.shape.clone(), units: self.units.clone() };
        Ok(store::save(path.as_ref(), KIND, &description, &self.network.named_parameters())?)
    }

    /// Opens a file that [`save`](Self::save) wrote. A damaged one is an error.
    pub fn load(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        let mut stored = Stored::read(path.as_ref())?;
        let Description { shape, units } = stored.description(KIND)?;
        if !(units.x.fits(shape.inputs) && units.y.fits(shape.outputs)) {
            return Err(stored.fault("its scaling does not fit its shape").into());
        }
        let network =
            Network::new(shape, |part, name| part.device(device).take_from(&mut stored, name))?;
        stored.finish()?;
        Ok(Self { network, units })
    }

    pub(crate) fn untrained(network: Network) -> Self {
        let (x, y) = (Scaling::none(network.shape.inputs), Scaling::none(network.shape.outputs));
        Self { network, units: Units { x, y, learnt: false, image_size: None } }
    }

    fn check(&self, tasks: &Tasks) -> Result<()> {
        let (count, context) = tasks.context_mask.size2()?;
        let (targets, inputs, outputs) = (tasks.target_x.size3()?.1, self.inputs(), self.outputs());
        let expected: [(&str, &Tensor, i64, usize); 4] = [
            ("context_x", &tasks.context_x, context, inputs),
            ("context_y", &tasks.context_y, context, outputs),
            ("target_x", &tasks.target_x, targets, inputs),
            ("target_y", &tasks.target_y, targets, outputs),
        ];
        for (name, tensor, points, columns) in expected {
            let (found, needed) = (tensor.size(), [count, points, columns as i64]);
            if found != needed {
                let problem =
                    format!("the tasks' {name} has shape {found:?}; the model needs {needed:?}");
                return Err(Error::Points(problem));
            }
        }
        Ok(())
    }
}
