//! The layers of the conditional neural process (Garnelo et al., 2018).

use nn::{Mlp, MlpBuilder};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::Result;

/// The sizes of a [`Network`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub inputs: usize,
    pub outputs: usize,
    pub width: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    pub min_std_dev: f64,
}

/// An encoder, a mean and a decoder, regrouped so that two layers run once for a task and not
/// once for each point. The encoder's last layer is linear, so it can follow the mean. And the
/// decoder's first layer is a part that reads r, the same for all targets, plus one that reads x.
#[derive(Debug)]
pub(crate) struct Network {
    pub shape: Shape,
    encoder: Mlp,
    /// The encoder's last layer, whose output is r.
    summary: Mlp,
    from_summary: Mlp,
    from_x: Mlp,
    decoder: Mlp,
}

const PARTS: [&str; 5] = ["encoder.", "summary.", "from_summary.", "from_x.", "decoder."];

impl Network {
    /// `make` finishes each part, given the prefix of its weights' names.
    pub fn new(
        shape: Shape,
        mut make: impl FnMut(MlpBuilder, &str) -> nn::Result<Mlp>,
    ) -> Result<Self> {
        let Shape { inputs, outputs, width, encoder_layers, decoder_layers, min_std_dev } = shape;
        for (name, layers) in
            [("encoder layers", encoder_layers), ("decoder layers", decoder_layers)]
        {
            nn::Error::check((2..=100).contains(&layers), name, layers, "2 to 100")?;
        }
        let valid = min_std_dev.is_finite() && min_std_dev > 0.0;
        nn::Error::check(valid, "the least standard deviation", min_std_dev, "above 0")?;
        let hidden = |layers: usize| std::iter::repeat_n(width, layers - 1);
        let pair = [inputs.saturating_add(outputs)];
        let builders = [
            Mlp::builder(pair.into_iter().chain(hidden(encoder_layers))),
            Mlp::builder([width, width]),
            Mlp::builder([width, width]).bias(false),
            Mlp::builder([inputs, width]),
            Mlp::builder(hidden(decoder_layers).chain([outputs.saturating_mul(2)])),
        ];
        let parts = builders.into_iter().zip(PARTS).map(|(builder, name)| make(builder, name));
        let [encoder, summary, from_summary, from_x, decoder] =
            parts.collect::<nn::Result<Vec<_>>>()?.try_into().expect("there are five parts");
        Ok(Self { shape, encoder, summary, from_summary, from_x, decoder })
    }

    pub fn device(&self) -> tch::Device {
        self.encoder.device()
    }

    pub fn named_parameters(&self) -> Vec<(String, Tensor)> {
        let parts = [&self.encoder, &self.summary, &self.from_summary, &self.from_x, &self.decoder];
        let named = |(part, prefix): (&Mlp, &'static str)| {
            part.named_parameters().into_iter().map(move |(name, p)| (format!("{prefix}{name}"), p))
        };
        parts.into_iter().zip(PARTS).flat_map(named).collect()
    }

    /// What is averaged over the context: `[..., points, width]`.
    pub fn encode(&self, x: &Tensor, y: &Tensor) -> nn::Result<Tensor> {
        Ok(self.encoder.forward(&Tensor::f_cat(&[x, y], -1)?)?.relu_())
    }

    /// The means and standard deviations at `x`, `[..., targets, inputs]`, for a context whose
    /// encodings have the mean `average`, `[..., 1, width]`.
    pub fn decode(&self, average: &Tensor, x: &Tensor) -> nn::Result<(Tensor, Tensor)> {
        let shared = self.from_summary.forward(&self.summary.forward(average)?)?;
        let halves =
            self.decoder.forward(&(self.from_x.forward(x)? + shared).relu_())?.chunk(2, -1);
        Ok((halves[0].shallow_clone(), halves[1].softplus() + self.shape.min_std_dev))
    }
}
