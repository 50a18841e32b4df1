//! The multilayer perceptron.

mod builder;

use std::fmt;
use std::path::Path;

use ndarray::{Array2, ArrayRef2, Axis};
use tch::{Kind, Tensor};

pub use builder::{Architecture, Init, MAX_LAYERS, MAX_WEIGHTS, MlpBuilder};

use crate::store::{self, Stored};
use crate::{Device, Error, Result, Rng, native, to_array, to_tensor};

/// Linear layers with an activation between them, and none after the last.
///
/// With no hidden layer it is linear or logistic regression.
#[derive(Debug)]
pub struct Mlp {
    architecture: Architecture,
    layers: Vec<Layer>,
}

#[derive(Debug)]
pub(crate) struct Layer {
    /// Its shape is PyTorch's, `[outputs, inputs]`. In memory each input has a row of its own,
    /// [`padded`] with zeros, so that an input of zero can skip its row.
    pub weight: Tensor,
    pub bias: Option<Tensor>,
    /// Layer norm's gain and shift.
    norm: Option<[Tensor; 2]>,
}

/// The length in memory of a row of `width` floats: whole cache lines.
pub(crate) fn padded(width: usize) -> usize {
    width.next_multiple_of(16)
}

/// What a parameter is for, which decides its first value.
#[derive(Clone, Copy)]
enum Role {
    Weight { inputs: i64 },
    Bias { inputs: i64 },
    Gain,
    Shift,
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
        self.architecture.sizes[self.layers.len()]
    }

    /// Where its weights live.
    pub fn device(&self) -> tch::Device {
        self.layers[0].weight.device()
    }

    /// Maps `[..., inputs]` on its device to `[..., outputs]`, with gradients and no dropout.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        self.run(inputs, None)
    }

    /// [`forward`](Self::forward) with dropout, for training.
    pub fn forward_train(&self, inputs: &Tensor, rng: &mut Rng) -> Result<Tensor> {
        self.run(inputs, Some(rng))
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`. For a classifier these are logits.
    pub fn predict(&self, inputs: &ArrayRef2<f32>) -> Result<Array2<f32>> {
        if let Some(outputs) = native::predict(self, inputs.view()) {
            return Ok(outputs);
        }
        let _no_gradients = tch::no_grad_guard();
        let mut outputs = Array2::zeros((inputs.nrows(), self.outputs()));
        let chunks = inputs.axis_chunks_iter(Axis(0), 4096);
        for (rows, mut out) in chunks.zip(outputs.axis_chunks_iter_mut(Axis(0), 4096)) {
            let result = self.forward(&to_tensor(&rows).f_to(self.device())?)?;
            out.assign(&to_array::<f32, ndarray::Ix2>(&result)?);
        }
        Ok(outputs)
    }

    /// Handles on its parameters, under the names that they have in a `torch.nn.Sequential` of
    /// `Linear`, `LayerNorm` if any, the activation, `Dropout` if any, and so on to the last
    /// `Linear`: `0.weight`, `0.bias`, `2.weight`.
    pub fn named_parameters(&self) -> Vec<(String, Tensor)> {
        let mut named = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let [gain, shift] = [0, 1].map(|part| layer.norm.as_ref().map(|norm| &norm[part]));
            let tensors = [Some(&layer.weight), layer.bias.as_ref(), gain, shift];
            for (name, tensor) in names(&self.architecture, index).into_iter().zip(tensors) {
                named.extend(tensor.map(|tensor| (name, tensor.shallow_clone())));
            }
        }
        named
    }

    /// Handles on its parameters.
    pub fn parameters(&self) -> Vec<Tensor> {
        self.named_parameters().into_iter().map(|(_, tensor)| tensor).collect()
    }

    /// Another handle on the same weights: training one trains both.
    pub fn share(&self) -> Self {
        let share = |layer: &Layer| Layer {
            weight: layer.weight.shallow_clone(),
            bias: layer.bias.as_ref().map(Tensor::shallow_clone),
            norm: layer.norm.as_ref().map(|norm| norm.each_ref().map(Tensor::shallow_clone)),
        };
        let layers = self.layers.iter().map(share).collect();
        Self { architecture: self.architecture.clone(), layers }
    }

    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        store::save(path.as_ref(), KIND, &self.architecture, &self.named_parameters())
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
        let Layer { weight, bias, .. } = &self.layers[0];
        let rows = [weight.tr()].into_iter().chain(bias.as_ref().map(|bias| bias.unsqueeze(0)));
        to_array(&Tensor::f_cat(&Vec::from_iter(rows), 0)?)
    }

    /// Replaces what [`linear_weights`](Self::linear_weights) gives.
    pub(crate) fn set_linear_weights(&mut self, weights: &Array2<f64>) -> Result<()> {
        let (weights, inputs) = (to_tensor(weights), self.inputs() as i64);
        let Layer { weight, bias, .. } = &self.layers[0];
        weight.detach().f_copy_(&weights.narrow(0, 0, inputs).tr())?;
        bias.iter().try_for_each(|bias| Ok(bias.detach().f_copy_(&weights.get(inputs))?))
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Whether our own kernels can run it: it has no layer norm, and no handle on a parameter was
    /// used to give that another shape or layout.
    pub(crate) fn is_plain(&self) -> bool {
        let intact = |(layer, pair): (&Layer, &[usize])| {
            let [inputs, outputs, row] = [pair[0], pair[1], padded(pair[1])].map(|n| n as i64);
            let laid_out = |tensor: &Tensor, size: &[i64], stride: &[i64]| {
                tensor.kind() == Kind::Float && tensor.size() == size && tensor.stride() == stride
            };
            // The last row's padding lies past the last weight, and must be there too.
            let has_padding =
                || outputs == row || layer.weight.f_as_strided([inputs * row], [1], None).is_ok();
            layer.norm.is_none()
                && laid_out(&layer.weight, &[outputs, inputs], &[1, row])
                && has_padding()
                && layer.bias.as_ref().is_none_or(|bias| laid_out(bias, &[outputs], &[1]))
        };
        self.layers.iter().zip(self.architecture.sizes.windows(2)).all(intact)
    }

    /// Builds the layers from the tensors that `source` gives for each name, role and shape.
    fn assemble(
        architecture: Architecture,
        device: Device,
        mut source: impl FnMut(&str, Role, &[i64]) -> Result<Tensor>,
    ) -> Result<Self> {
        architecture.check()?;
        let device = device.resolve()?;
        let mut layers = Vec::new();
        for (index, pair) in architecture.sizes.windows(2).enumerate() {
            let (inputs, outputs) = (pair[0] as i64, pair[1] as i64);
            let [weight, bias, gain, shift] = names(&architecture, index);
            let values = source(&weight, Role::Weight { inputs }, &[outputs, inputs])?;
            let rows = Tensor::f_zeros([inputs, padded(pair[1]) as i64], (Kind::Float, device))?;
            let mut weight = rows.narrow(1, 0, outputs).tr().detach();
            weight.f_copy_(&values)?;

            let mut vector = |name: &str, role| -> Result<Tensor> {
                Ok(source(name, role, &[outputs])?.f_to(device)?.set_requires_grad(true))
            };
            let bias =
                architecture.bias.then(|| vector(&bias, Role::Bias { inputs })).transpose()?;
            let norm = match architecture.layer_norm && index + 2 < architecture.sizes.len() {
                true => Some([vector(&gain, Role::Gain)?, vector(&shift, Role::Shift)?]),
                false => None,
            };
            layers.push(Layer { weight: weight.set_requires_grad(true), bias, norm });
        }
        Ok(Self { architecture, layers })
    }

    fn run(&self, inputs: &Tensor, mut rng: Option<&mut Rng>) -> Result<Tensor> {
        if inputs.size().last() != Some(&(self.inputs() as i64)) {
            let expected = format!("[rows, {}]", self.inputs());
            return Err(Error::shape(format!("the input of {self}"), inputs, expected));
        }
        let Architecture { activation, dropout, .. } = self.architecture;
        let mut x = inputs.f_to_kind(Kind::Float)?;
        for (index, layer) in self.layers.iter().enumerate() {
            x = x.f_linear(&layer.weight, layer.bias.as_ref())?;
            if index + 1 == self.layers.len() {
                break;
            }
            if let Some([gain, shift]) = &layer.norm {
                x = x.f_layer_norm(gain.size(), Some(gain), Some(shift), 1e-5, false)?;
            }
            x = activation.apply(&x);
            if let Some(rng) = rng.as_deref_mut().filter(|_| dropout > 0.0) {
                x = &x * (rng.uniform(&x.size(), x.device())?.ge_(dropout) / (1.0 - dropout));
            }
        }
        Ok(x)
    }
}

/// The layers in order, as in `Linear(4, 8), relu, Linear(8, 1)`.
impl fmt::Display for Mlp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Architecture { sizes, activation, layer_norm, dropout, .. } = &self.architecture;
        let norm = if *layer_norm { "layer norm, " } else { "" };
        let dropout = if *dropout > 0.0 { format!("dropout({dropout}), ") } else { String::new() };
        let linear = sizes.windows(2).map(|pair| format!("Linear({}, {})", pair[0], pair[1]));
        f.write_str(&linear.collect::<Vec<_>>().join(&format!(", {norm}{activation}, {dropout}")))
    }
}

/// The names of a layer's weight, bias, gain and shift.
fn names(architecture: &Architecture, layer: usize) -> [String; 4] {
    let modules =
        2 + usize::from(architecture.layer_norm) + usize::from(architecture.dropout > 0.0);
    let at = layer * modules;
    [(at, "weight"), (at, "bias"), (at + 1, "weight"), (at + 1, "bias")]
        .map(|(module, name)| format!("{module}.{name}"))
}
