//! The multilayer perceptron.

mod builder;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use credence_kernels::Matrix;
use ndarray::{Array2, ArrayD, ArrayRef2};

pub use builder::{Init, MlpBuilder};

use crate::architecture::Role;
use crate::store::{self, Stored};
use crate::torch::Mirror;
use crate::{Architecture, Dataset, Device, Error, Loss, Result, Score, examples, forward};

/// Linear layers with an activation between them, and none after the last.
///
/// With no hidden layer it is linear or logistic regression. Threads can share it.
#[derive(Debug)]
pub struct Mlp {
    pub(crate) architecture: Architecture,
    /// One row, laid out as the architecture says.
    pub(crate) weights: Matrix,
    pub(crate) device: Device,
    /// Once the weights have been handed out as tensors, those have the current values.
    pub(crate) mirror: Mirror,
}

const KIND: &str = "mlp";

impl Mlp {
    /// Starts an MLP with these sizes: the inputs, each hidden layer, and the outputs.
    pub fn builder(sizes: impl IntoIterator<Item = usize>) -> MlpBuilder {
        MlpBuilder::new(sizes.into_iter().collect())
    }

    /// Its sizes and settings.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// How many numbers go in.
    pub fn inputs(&self) -> usize {
        self.architecture.sizes[0]
    }

    /// How many numbers come out.
    pub fn outputs(&self) -> usize {
        self.architecture.sizes[self.architecture.sizes.len() - 1]
    }

    /// Where it computes: the CPU or one GPU, and never [`Device::Auto`].
    pub fn runs_on(&self) -> Device {
        self.device
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`. For a classifier these are logits.
    pub fn predict(&self, inputs: &ArrayRef2<f32>) -> Result<Array2<f32>> {
        if inputs.ncols() != self.inputs() {
            let (what, expected) = (format!("the input of {self}"), self.inputs());
            return Err(Error::wrong_shape(what, inputs.shape(), format!("[rows, {expected}]")));
        }
        if self.device != Device::Cpu {
            return crate::torch::predict(self, inputs.view());
        }
        Ok(forward::predict(&self.architecture, self.current_weights()?.floats(), inputs.view()))
    }

    /// Its loss on `data`, and its accuracy if it is a classifier.
    pub fn evaluate(&self, loss: Loss, data: &Dataset) -> Result<Score> {
        let data = examples::prepare(data, &self.architecture, loss)?;
        examples::score(&data, loss, |inputs| self.predict(&inputs))
    }

    /// Copies of its parameters, under the names that they have in a `torch.nn.Sequential` of
    /// `Linear`, `LayerNorm` if any, the activation, `Dropout` if any, and so on to the last
    /// `Linear`: `0.weight`, `0.bias`, `2.weight`.
    pub fn named_weights(&self) -> Result<Vec<(String, ArrayD<f32>)>> {
        let (weights, all) = (self.current_weights()?, self.architecture.parameters().into_iter());
        Ok(all.map(|(name, _, one)| (name, one.view(weights.floats()).to_owned())).collect())
    }

    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        store::save(path.as_ref(), KIND, &self.architecture, self.named_weights()?)
    }

    /// Opens a file that [`save`](Self::save) wrote. A damaged one is an error.
    pub fn load(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        let mut stored = Stored::read(path.as_ref())?;
        let architecture: Architecture = stored.description(KIND)?;
        let mlp = MlpBuilder::from(architecture).device(device).take_from(&mut stored, "")?;
        stored.finish().map(|()| mlp)
    }

    /// The first layer's weights, `[inputs, outputs]`, with a last row for the bias if it has one.
    pub(crate) fn linear_weights(&self) -> Result<Array2<f64>> {
        let (weights, layer) = (self.current_weights()?, &self.architecture.layers()[0]);
        let rows = forward::rows_of(&weights.floats()[..layer.biases.end], layer.outputs);
        Ok(rows.split_at(ndarray::Axis(1), layer.outputs).0.mapv(f64::from))
    }

    /// Replaces what [`linear_weights`](Self::linear_weights) gives.
    pub(crate) fn set_linear_weights(&mut self, values: &Array2<f64>) -> Result<()> {
        self.change_weights(|_, weights| {
            let rows = weights.chunks_mut(credence_kernels::padded(values.ncols()));
            for (row, values) in rows.zip(values.rows()) {
                row.iter_mut().zip(values).for_each(|(weight, &value)| *weight = value as f32);
            }
        })
    }

    /// Lets `change` work on the current weights, and brings any tensors up to date.
    pub(crate) fn change_weights<T>(
        &mut self,
        change: impl FnOnce(&Architecture, &mut [f32]) -> T,
    ) -> Result<T> {
        if let Some(weights) = self.mirror.read(&self.architecture)? {
            self.weights = weights;
        }
        let result = change(&self.architecture, self.weights.floats_mut());
        self.mirror.write(&self.architecture, self.weights.floats()).map(|()| result)
    }

    fn current_weights(&self) -> Result<Cow<'_, Matrix>> {
        Ok(self.mirror.read(&self.architecture)?.map_or(Cow::Borrowed(&self.weights), Cow::Owned))
    }

    /// Builds it from the arrays that `source` gives for each name, role and shape.
    fn assemble(
        architecture: Architecture,
        device: Device,
        mut source: impl FnMut(&str, Role, &[usize]) -> Result<ArrayD<f32>>,
    ) -> Result<Self> {
        architecture.check()?;
        let (device, parameters) = (device.select()?, architecture.parameters());
        // A file must prove to hold all the weights before room is made for them.
        let arrays = parameters.iter().map(|(name, role, one)| source(name, *role, &one.shape));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let mut weights = Matrix::zeros(1, parameters.last().map_or(0, |last| last.2.range.end));
        for ((_, _, parameter), array) in parameters.iter().zip(arrays) {
            parameter.view_mut(weights.floats_mut()).assign(&array);
        }
        Ok(Self { architecture, weights, device, mirror: Mirror::default() })
    }
}

/// The layers in order, as in `Linear(4, 8), relu, Linear(8, 1)`.
impl fmt::Display for Mlp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.architecture.fmt(f)
    }
}
