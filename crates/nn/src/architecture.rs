//! The shape of an MLP, and where its parameters lie in one flat buffer.

use std::fmt;
use std::ops::Range;

use credence_kernels::padded;
use serde::{Deserialize, Serialize};

use crate::parameter::Parameter;
use crate::{Activation, Error, Result};

/// All of an MLP but its weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Architecture {
    /// The inputs, the width of each hidden layer, and the outputs.
    pub sizes: Vec<usize>,
    /// What follows each hidden layer.
    pub activation: Activation,
    /// Whether the linear layers have biases.
    pub bias: bool,
    /// Whether each hidden layer is normalised before its activation.
    pub layer_norm: bool,
    /// The share of each hidden layer's outputs that training sets to zero.
    pub dropout: f64,
}

/// Where one layer's parameters lie. The range of one that it does not have is empty.
#[derive(Debug, Clone)]
pub(crate) struct DenseLayer {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Option<Activation>,
    /// A padded row for each input, so that an input of zero can skip its row.
    pub weights: Range<usize>,
    pub biases: Range<usize>,
    /// These two are layer norm's.
    pub gains: Range<usize>,
    pub shifts: Range<usize>,
}

/// What a parameter is for, which decides its first value.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Weight { inputs: usize },
    Bias { inputs: usize },
    Gain,
    Shift,
}

/// The most layers that an MLP may have.
pub const MAX_LAYERS: usize = 1000;
/// The most weights that an MLP may have.
pub const MAX_WEIGHTS: usize = 1 << 31;

impl Architecture {
    pub(crate) fn check(&self) -> Result<()> {
        let (sizes, layers) = (&self.sizes, self.sizes.len().saturating_sub(1));
        let allowed = format!("1 to {MAX_LAYERS}: give the inputs and the outputs at least");
        Error::check((1..=MAX_LAYERS).contains(&layers), "the layer count", layers, &allowed)?;
        Error::check(!sizes.contains(&0), "the list of sizes", format!("{sizes:?}"), "free of 0")?;
        let weights = sizes.windows(2).map(|pair| pair[0].saturating_mul(pair[1]));
        let weights = weights.fold(0, usize::saturating_add);
        let allowed = format!("at most {MAX_WEIGHTS}");
        Error::check(weights <= MAX_WEIGHTS, "the weight count", weights, &allowed)?;
        Error::check((0.0..1.0).contains(&self.dropout), "dropout", self.dropout, "in [0, 1)")
    }

    pub(crate) fn layers(&self) -> Vec<DenseLayer> {
        let mut end = 0;
        let layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| {
            let is_hidden = index + 2 < self.sizes.len();
            let norm = usize::from(self.layer_norm && is_hidden);
            let [weights, biases, gains, shifts] =
                [inputs, self.bias.into(), norm, norm].map(|rows| {
                    end += rows * padded(outputs);
                    end - rows * padded(outputs)..end
                });
            let activation = is_hidden.then_some(self.activation);
            DenseLayer { inputs, outputs, activation, weights, biases, gains, shifts }
        };
        self.sizes.array_windows().enumerate().map(layer).collect()
    }

    /// The parameters in order, with the names and shapes that PyTorch gives them.
    pub(crate) fn parameters(&self) -> Vec<(String, Role, Parameter)> {
        let modules = 2 + usize::from(self.layer_norm) + usize::from(self.dropout > 0.0);
        let mut all = Vec::new();
        for (index, layer) in self.layers().into_iter().enumerate() {
            let (inputs, outputs, linear) = (layer.inputs, layer.outputs, index * modules);
            let (shape, strides) = (vec![outputs, inputs], vec![1, padded(outputs)]);
            let weights = Parameter { shape, strides, range: layer.weights };
            let vector = |range| Parameter::vector(outputs, range);
            all.extend([
                (format!("{linear}.weight"), Role::Weight { inputs }, weights),
                (format!("{linear}.bias"), Role::Bias { inputs }, vector(layer.biases)),
                (format!("{}.weight", linear + 1), Role::Gain, vector(layer.gains)),
                (format!("{}.bias", linear + 1), Role::Shift, vector(layer.shifts)),
            ]);
        }
        all.retain(|(_, _, parameter)| !parameter.range.is_empty());
        all
    }

    /// [`parameters`](Self::parameters) without their names.
    pub(crate) fn layout(&self) -> Vec<Parameter> {
        self.parameters().into_iter().map(|(_, _, parameter)| parameter).collect()
    }
}

/// The layers in order, as in `Linear(4, 8), relu, Linear(8, 1)`.
impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Architecture { sizes, activation, layer_norm, dropout, .. } = self;
        let norm = if *layer_norm { "layer norm, " } else { "" };
        let dropout = if *dropout > 0.0 { format!("dropout({dropout}), ") } else { String::new() };
        let linear = sizes.windows(2).map(|pair| format!("Linear({}, {})", pair[0], pair[1]));
        f.write_str(&linear.collect::<Vec<_>>().join(&format!(", {norm}{activation}, {dropout}")))
    }
}
