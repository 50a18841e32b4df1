//! A neural process: what it holds, and storing it.

use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use credence_kernels::Matrix;
use ndarray::ArrayRef2;
use nn::store::{self, Stored};
use nn::{Device, Rng};
use serde::{Deserialize, Serialize};

use crate::calibration::Slope;
use crate::extent::Extent;
use crate::frame::Guide;
use crate::network::{Network, Shape};
use crate::transform::Transform;
use crate::units::Units;
use crate::{CnpBuilder, Columns, Context, Error, Kind, Notation, Prediction, Result, Score, Task};

/// A model that predicts a function at any x from some of its points, in whatever order they come.
///
/// Threads can share it, and a clone shares its weights until one of the two is trained.
#[derive(Debug, Clone)]
pub struct Cnp {
    pub(crate) network: Network,
    pub(crate) weights: Arc<Matrix>,
    pub(crate) description: Description,
    pub(crate) device: Device,
}

/// All that a file holds beside the weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    pub shape: Shape,
    pub min_std_dev: f32,
    pub beta: f32,
    /// Whether a training has set `units` and `extent`.
    pub is_scaled: bool,
    pub units: Units,
    pub extent: Extent,
    /// What each output's standard deviations are multiplied by.
    pub calibration: Vec<f64>,
    pub columns: Option<Columns>,
    #[serde(default)]
    pub guide: Option<Guide>,
    /// The share of the network's correction to the guide that is applied.
    #[serde(default = "whole")]
    pub trust: f64,
    /// For each output, how its calibration varies. It is empty if it does not.
    #[serde(default)]
    pub slopes: Vec<[Slope; 3]>,
    /// For each output. If it is empty, `units` say whether they are logarithms.
    #[serde(default)]
    pub transforms: Vec<Transform>,
    /// That of the first weights.
    #[serde(default)]
    pub seed: u64,
}

fn whole() -> f64 {
    1.0
}

const KIND: &str = "cnp";

/// The most context points of a model with attention, whose time grows with their square.
pub const MAX_ATTENDED_POINTS: usize = 16_384;

impl Cnp {
    /// Starts a model of functions from `inputs` numbers to `outputs` numbers.
    pub fn builder(inputs: usize, outputs: usize) -> CnpBuilder {
        CnpBuilder::new(inputs, outputs)
    }

    /// Which neural process it is.
    pub fn kind(&self) -> Kind {
        self.network.shape.kind
    }

    /// How many numbers an x has.
    pub fn inputs(&self) -> usize {
        self.description.units.x.len()
    }

    /// How many numbers a y has.
    pub fn outputs(&self) -> usize {
        self.network.shape.outputs
    }

    /// Where it computes: the CPU or one GPU, and never [`Device::Auto`].
    pub fn runs_on(&self) -> Device {
        self.device
    }

    /// The height and width of the images that it was trained on, if it was.
    pub fn image_size(&self) -> Option<[usize; 2]> {
        self.description.extent.image_size
    }

    /// The columns of the table that it was trained on. Fails if there was none.
    pub fn table_columns(&self) -> Result<&Columns> {
        let problem = || Error::Points("the model was not trained on a table of series".into());
        self.description.columns.as_ref().ok_or_else(problem)
    }

    /// The same model for tables with these columns, as the [pretrained](Self::pretrained) one needs
    /// to be for a [`Forecaster`](crate::Forecaster). Unless a table has been read, the x are numbers.
    pub fn with_columns(mut self, columns: &Columns) -> Result<Self> {
        let mut columns = columns.clone();
        columns.notations.resize(columns.x.len(), Notation::Number);
        let (found, allowed) =
            (format!("{:?}", [&columns.x, &columns.y]), format!("{:?} in number", self.columns()));
        nn::Error::check(
            columns.fit(self.inputs(), self.outputs()),
            "the x and y columns",
            found,
            &allowed,
        )?;
        self.description.columns = Some(columns);
        Ok(self)
    }

    /// For each input, where its training values lay.
    pub fn training_ranges(&self) -> Vec<RangeInclusive<f64>> {
        self.description.extent.axes.iter().map(|axis| axis.range[0]..=axis.range[1]).collect()
    }

    /// The most points that a context had in training.
    pub fn training_context(&self) -> usize {
        self.description.extent.context
    }

    /// The first of `x`, `[points, inputs]`, that lies outside the training range by more than a
    /// tenth of its length, as the input and its value. Predictions there deserve no trust.
    pub fn far_outside(&self, x: &ArrayRef2<f64>) -> Option<(usize, f64)> {
        let axes = if self.takes_any_units() { &[][..] } else { &self.description.extent.axes };
        x.indexed_iter().map(|((_, input), &x)| (input, x)).find(|&(input, x)| {
            let distance = |[low, high]: [f64; 2]| (low - x).max(x - high) - (high - low) / 10.0;
            let is_text = self.description.columns.as_ref().is_some_and(|it| it.is_text(input));
            !is_text && axes.get(input).is_some_and(|axis| distance(axis.range) > 0.0)
        })
    }

    /// The first of `y`, `[points, outputs]`, that lies over ten standard deviations from the
    /// training mean, as the output and its value. It may be in other units.
    pub fn unusual(&self, y: &ArrayRef2<f64>) -> Option<(usize, f64)> {
        let units = (!self.takes_any_units()).then_some(&self.description.units)?;
        y.indexed_iter().map(|((_, output), &y)| (output, y)).find(|&(output, y)| {
            let pair = units.y.get(output).zip(units.warp(y).ok());
            pair.is_some_and(|(scale, y)| {
                (y - scale.centre).abs() > 10.0 * units.zoom * scale.spread
            })
        })
    }

    /// Encodes the points `x`, `[points, inputs]`, and `y`, `[points, outputs]`. There may be none,
    /// an x may come twice, and NaN stands for a missing y.
    pub fn condition(&self, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Context<'_>> {
        Context::new(self, x, y)
    }

    /// What it says about the targets of `task`, given its context.
    pub fn predict(&self, task: &Task) -> Result<Prediction> {
        self.condition(&task.context_x, &task.context_y)?.predict(&task.target_x)
    }

    /// How well it predicts the targets of `task` from its context.
    pub fn score(&self, task: &Task) -> Result<Score> {
        self.predict(task)?.score(&task.target_y)
    }

    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let weights = self.network.layout.named(&self.weights);
        Ok(store::save(path.as_ref(), KIND, &self.description, weights)?)
    }

    /// Opens a file that [`save`](Self::save) wrote. A damaged one is an error.
    pub fn load(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        Self::of_stored(Stored::read(path.as_ref())?, device)
    }

    /// The same model, computing on `device`.
    pub fn on(self, device: Device) -> Result<Self> {
        Ok(Self { device: crate::torch::select(device)?, ..self })
    }

    pub(crate) fn of_stored(mut stored: Stored, device: Device) -> Result<Self> {
        let description: Description = stored.description(KIND)?;
        let network = Network::new(description.shape).map_err(|e| stored.fault(e.to_string()))?;
        if !description.is_sound() {
            return Err(stored.fault("its scaling does not fit its shape").into());
        }
        let weights = Arc::new(network.layout.take(&mut stored)?);
        stored.finish()?;
        Ok(Self { network, weights, description, device: crate::torch::select(device)? })
    }

    pub(crate) fn columns(&self) -> [usize; 2] {
        [self.inputs(), self.outputs()]
    }

    /// Whether it is the pretrained model or comes from it, and so goes by each context alone.
    pub(crate) fn takes_any_units(&self) -> bool {
        matches!(self.description.guide, Some(Guide::Smoothing))
    }

    /// The transform of each output, unless each context chooses its own.
    pub(crate) fn transforms(&self) -> Vec<Transform> {
        match &self.description.transforms[..] {
            [] => vec![Transform::of_log_y(self.description.units.log_y); self.outputs()],
            own => own.to_vec(),
        }
    }

    /// Starts afresh, with a network that reads the `inputs` which this guide gives it.
    pub(crate) fn set_guide(&mut self, guide: Guide, inputs: usize) -> Result<()> {
        self.network = Network::new(Shape { inputs, ..self.network.shape })?;
        self.weights = Arc::new(self.network.layout.draw(&mut Rng::new(self.description.seed)));
        let description = &mut self.description;
        (description.shape, description.guide) = (self.network.shape, Some(guide));
        description.is_scaled = true;
        Ok(())
    }

    /// Moves its weights this `share` of the way back to those of `start`, which has its shape.
    pub(crate) fn move_back(&mut self, start: &Self, share: f32) {
        let pairs =
            Arc::make_mut(&mut self.weights).floats_mut().iter_mut().zip(start.weights.floats());
        pairs.for_each(|(own, start)| *own += share * (start - *own));
    }

    /// Zeroes the weights by which a network with attention reads these inputs.
    pub(crate) fn clear_inputs(&mut self, inputs: Range<usize>) {
        let first = self.network.layout.layers().next().expect("it has layers");
        let weights = &mut Arc::make_mut(&mut self.weights).floats_mut()[first.weights()];
        weights[inputs.start * first.stride()..inputs.end * first.stride()].fill(0.0);
    }

    pub(crate) fn check_context(&self, points: usize) -> Result<()> {
        let fits =
            points <= MAX_ATTENDED_POINTS || !self.kind().attends() || self.takes_any_units();
        let allowed = "at most 16,384 for attention; the plain and convolutional models take more";
        Ok(nn::Error::check(fits, "the number of context points", points, allowed)?)
    }
}

impl Description {
    fn is_sound(&self) -> bool {
        let (inputs, Shape { outputs, kind, .. }) = (self.units.x.len(), self.shape);
        let read = match &self.guide {
            None => Some(inputs),
            Some(_) if !kind.attends() => None,
            Some(Guide::Population(all)) => all.fits(inputs, outputs).then(|| all.inputs()),
            Some(Guide::Smoothing) => {
                ([inputs, outputs] == [1, 1]).then_some(crate::history::INPUTS)
            }
        };
        read == Some(self.shape.inputs)
            && self.units.fit(inputs, outputs)
            && (0.0..=1.0).contains(&self.trust)
            && [0, outputs].contains(&self.transforms.len())
            && self.transforms.iter().all(|transform| transform.is_sound())
            && self.extent.fits(inputs)
            && self.min_std_dev > 0.0
            && self.calibration.len() == outputs
            && self.calibration.iter().all(|&factor| factor > 0.0)
            && self.columns.as_ref().is_none_or(|columns| columns.fit(inputs, outputs))
    }
}
