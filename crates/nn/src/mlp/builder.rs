//! The settings of an MLP, and its first weights.

use std::path::Path;

use ndarray::ArrayD;
use rand::RngExt;
use rand_distr::{Open01, StandardNormal};

use super::Mlp;
use crate::architecture::Role;
use crate::store::Stored;
use crate::{Activation, Architecture, Device, Error, Result, Rng};

/// Settings for an [`Mlp`]. By default it has ReLU, biases and [`Init::Torch`] from seed 0, no
/// dropout or layer norm, and runs on [`Device::Auto`].
#[derive(Debug, Clone)]
#[must_use]
pub struct MlpBuilder {
    architecture: Architecture,
    init: Init,
    device: Device,
    seed: u64,
}

/// How weights are first drawn, for a layer of `n` inputs and `m` outputs. Biases start at zero
/// unless it says otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Init {
    /// Weights and biases uniform within ±1/√n, as in `torch.nn.Linear`.
    #[default]
    Torch,
    /// Normal with variance 2/n (He et al., 2015).
    He,
    /// Uniform with variance 2/n, and biases as in [`Torch`](Self::Torch). With few inputs, those
    /// keep ReLUs from all bending at the origin.
    HeUniform,
    /// Uniform with variance 2/(n + m) (Glorot and Bengio, 2010).
    Glorot,
    /// Normal with variance 1/n (LeCun et al., 1998).
    LeCun,
    /// Normal with this standard deviation.
    Normal(f64),
}

impl MlpBuilder {
    pub(super) fn new(sizes: Vec<usize>) -> Self {
        let activation = Activation::default();
        Self::from(Architecture { sizes, activation, bias: true, layer_norm: false, dropout: 0.0 })
    }

    /// Sets the function after each hidden layer.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.architecture.activation = activation;
        self
    }

    /// Sets whether the layers have biases.
    pub fn bias(mut self, bias: bool) -> Self {
        self.architecture.bias = bias;
        self
    }

    /// Sets whether each hidden layer is normalised before its activation.
    pub fn layer_norm(mut self, layer_norm: bool) -> Self {
        self.architecture.layer_norm = layer_norm;
        self
    }

    /// Sets the share, in [0, 1), of each hidden layer's outputs that training sets to zero.
    pub fn dropout(mut self, probability: f64) -> Self {
        self.architecture.dropout = probability;
        self
    }

    /// Sets how the weights are first drawn.
    pub fn init(self, init: Init) -> Self {
        Self { init, ..self }
    }

    /// Sets where it computes.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds the first weights, which are the same on every device.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Draws the weights. Fails if a setting is out of range or the device is not there.
    pub fn build(self) -> Result<Mlp> {
        if let Init::Normal(std_dev) = self.init {
            let valid = std_dev.is_finite() && std_dev >= 0.0;
            Error::check(valid, "the weights' standard deviation", std_dev, "at least 0")?;
        }
        let mut rng = Rng::new(self.seed);
        Mlp::assemble(self.architecture, self.device, |_, role, shape| {
            Ok(self.init.draw(role, shape, &mut rng))
        })
    }

    /// Takes the weights from a safetensors file of the `torch.nn.Sequential` with these layers.
    /// See [`Mlp::named_weights`].
    pub fn load(self, path: impl AsRef<Path>) -> Result<Mlp> {
        let mut stored = Stored::read(path.as_ref())?;
        let mlp = self.take_from(&mut stored, "")?;
        stored.finish().map(|()| mlp)
    }

    /// Takes the weights from a file of several networks, where their names begin with `prefix`.
    pub fn take_from(self, stored: &mut Stored, prefix: &str) -> Result<Mlp> {
        Mlp::assemble(self.architecture, self.device, |name, _, shape| {
            stored.take(&format!("{prefix}{name}"), shape)
        })
    }
}

impl From<Architecture> for MlpBuilder {
    fn from(architecture: Architecture) -> Self {
        Self { architecture, init: Init::default(), device: Device::Auto, seed: 0 }
    }
}

impl Init {
    fn draw(self, role: Role, shape: &[usize], rng: &mut Rng) -> ArrayD<f32> {
        let mut within = |bound: f64| {
            let draw = || (rng.sample::<f32, _>(Open01) * 2.0 - 1.0) * bound as f32;
            ArrayD::from_shape_simple_fn(shape, draw)
        };
        let std_dev = match (role, self) {
            (Role::Gain, _) => return ArrayD::ones(shape),
            (Role::Weight { inputs }, Self::HeUniform) => {
                return within((6.0 / inputs as f64).sqrt());
            }
            (Role::Weight { inputs } | Role::Bias { inputs }, Self::Torch | Self::HeUniform) => {
                return within((inputs as f64).sqrt().recip());
            }
            (Role::Bias { .. } | Role::Shift, _) => return ArrayD::zeros(shape),
            (Role::Weight { inputs }, Self::Glorot) => {
                return within((6.0 / (inputs + shape[0]) as f64).sqrt());
            }
            (Role::Weight { inputs }, Self::He) => (2.0 / inputs as f64).sqrt(),
            (Role::Weight { inputs }, Self::LeCun) => (1.0 / inputs as f64).sqrt(),
            (Role::Weight { .. }, Self::Normal(std_dev)) => std_dev,
        };
        let draw = || rng.sample::<f32, _>(StandardNormal) * std_dev as f32;
        ArrayD::from_shape_simple_fn(shape, draw)
    }
}
