//! The settings of a new model.

use std::sync::Arc;

use nn::{Device, Rng};

use crate::extent::Extent;
use crate::model::Description;
use crate::network::{Network, Shape};
use crate::units::Units;
use crate::{Cnp, Kind, Result};

/// Settings for a [`Cnp`].
#[derive(Debug, Clone)]
#[must_use]
pub struct CnpBuilder {
    inputs: usize,
    outputs: usize,
    kind: Kind,
    width: Option<usize>,
    layers: Option<usize>,
    min_std_dev: f64,
    beta: f64,
    log_y: bool,
    device: Device,
    seed: u64,
}

impl CnpBuilder {
    pub(crate) fn new(inputs: usize, outputs: usize) -> Self {
        Self {
            inputs,
            outputs,
            kind: Kind::Transformer,
            width: None,
            layers: None,
            min_std_dev: 1e-3,
            beta: 0.0,
            log_y: false,
            device: Device::Auto,
            seed: 0,
        }
    }

    /// Chooses the neural process. The default is [`Kind::Transformer`].
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Sets the width of the layers, a multiple of 16. The default is 128 for the plain model, 32
    /// for a convolution over two inputs, and otherwise 64.
    pub fn width(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Sets the number of layers, at least 2: of the plain model's decoder (by default 5, and two
    /// fewer in its encoder), of attention (3 in the attentive model, 4 in the transformer), or
    /// of convolution (6).
    pub fn layers(self, layers: usize) -> Self {
        Self { layers: Some(layers), ..self }
    }

    /// Sets the least standard deviation, as a share of that of the training data. The default
    /// is 0.001.
    pub fn min_std_dev(self, share: f64) -> Self {
        Self { min_std_dev: share, ..self }
    }

    /// Weighs each value's gradient by its predicted variance to the power `beta`, from 0 to 1
    /// (Seitzer et al., 2022). The default 0 is the plain likelihood, which spends most on the
    /// values that are known best already; 1 trains the means as squared error does.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Models the logarithm of y, for a positive y that spans orders of magnitude. Contexts and
    /// predictions stay in the data's units.
    pub fn log_y(self, log_y: bool) -> Self {
        Self { log_y, ..self }
    }

    /// Sets where it computes. The default is [`Device::Auto`].
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds the first weights.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Draws the weights. Fails if a setting is out of range or the device is not there.
    pub fn build(self) -> Result<Cnp> {
        let Self { inputs, outputs, kind, min_std_dev, beta, .. } = self;
        let valid = (1e-6..=1e3).contains(&min_std_dev);
        nn::Error::check(valid, "the least standard deviation", min_std_dev, "1e-6 to 1000")?;
        nn::Error::check((0.0..=1.0).contains(&beta), "beta", beta, "0 to 1")?;
        let (width, layers) = match kind {
            Kind::Plain => (128, 5),
            Kind::Attentive => (64, 3),
            Kind::Convolutional => (if inputs == 1 { 64 } else { 32 }, 6),
            Kind::Transformer => (64, 4),
        };
        let (width, layers) = (self.width.unwrap_or(width), self.layers.unwrap_or(layers));
        let network = Network::new(Shape { kind, inputs, outputs, width, layers })?;
        let description = Description {
            shape: network.shape,
            min_std_dev: min_std_dev as f32,
            beta: beta as f32,
            is_scaled: false,
            units: Units::none(inputs, outputs, self.log_y),
            extent: Extent::guess(inputs),
            calibration: vec![1.0; outputs],
            columns: None,
            guide: None,
            trust: 1.0,
            slopes: Vec::new(),
            transforms: Vec::new(),
            seed: self.seed,
        };
        let weights = Arc::new(network.layout.draw(&mut Rng::new(self.seed)));
        Ok(Cnp { network, weights, description, device: crate::torch::select(self.device)? })
    }
}
