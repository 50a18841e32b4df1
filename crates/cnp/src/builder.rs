//! The settings of a new model.

use ndarray_rand::rand::RngCore;
use nn::{Device, Init, Rng};

use crate::network::{Network, Shape};
use crate::{Cnp, Result};

/// Settings for a [`Cnp`]. The defaults are the paper's: an encoder of 3 layers and a decoder of
/// 5, of width 128.
#[derive(Debug, Clone)]
#[must_use]
pub struct CnpBuilder {
    shape: Shape,
    device: Device,
    seed: u64,
}

impl CnpBuilder {
    pub(crate) fn new(inputs: usize, outputs: usize) -> Self {
        let shape = Shape {
            inputs,
            outputs,
            width: 128,
            encoder_layers: 3,
            decoder_layers: 5,
            min_std_dev: 0.01,
        };
        Self { shape, device: Device::Auto, seed: 0 }
    }

    /// Sets the width of the layers and of the representation.
    pub fn width(mut self, width: usize) -> Self {
        self.shape.width = width;
        self
    }

    /// Sets how many linear layers, at least 2, the encoder and the decoder have.
    pub fn layers(mut self, encoder: usize, decoder: usize) -> Self {
        (self.shape.encoder_layers, self.shape.decoder_layers) = (encoder, decoder);
        self
    }

    /// Sets the least standard deviation, as a share of that of the training data. The default
    /// is 0.01.
    pub fn min_std_dev(mut self, share: f64) -> Self {
        self.shape.min_std_dev = share;
        self
    }

    /// Sets where the weights live. The default is [`Device::Auto`].
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds the first weights.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Draws the weights. Fails if a setting is out of range or the device is not there.
    pub fn build(self) -> Result<Cnp> {
        let mut seeds = Rng::new(self.seed);
        let network = Network::new(self.shape, |part, _| {
            // From PyTorch's smaller weights, little of the context reaches the last layer.
            part.init(Init::HeUniform).device(self.device).seed(seeds.next_u64()).build()
        })?;
        Ok(Cnp::untrained(network))
    }
}
