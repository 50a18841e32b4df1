//! Where each layer lies in a network's one vector of weights.

use credence_kernels::Matrix;
use credence_kernels::ops::Linear;
use ndarray::{ArrayD, ArrayView2, ArrayViewMut2, Axis};
use nn::Rng;
use nn::store::Stored;
use rand::RngExt;

use crate::Result;

/// The layers of a network, each with its name and the gain of its first weights.
#[derive(Debug, Clone, Default)]
pub(crate) struct Layout(Vec<(String, Linear, f32)>);

impl Layout {
    /// Adds a layer whose first weights multiply the size of its input by about `gain`.
    pub fn linear(&mut self, name: String, [inputs, outputs]: [usize; 2], gain: f32) -> Linear {
        let (index, offset) = (self.0.len(), self.length());
        let layer = Linear { index, offset, inputs, outputs, reads: inputs, relu: false };
        self.0.push((name, layer, gain));
        layer
    }

    /// Adds a layer that ends in a ReLU.
    pub fn rectified(&mut self, name: String, sizes: [usize; 2]) -> Linear {
        Linear { relu: true, ..self.linear(name, sizes, std::f32::consts::SQRT_2) }
    }

    pub fn layers(&self) -> impl Iterator<Item = Linear> {
        self.0.iter().map(|(_, layer, _)| *layer)
    }

    /// How many weights there are, with the padding.
    pub fn length(&self) -> usize {
        self.0.last().map_or(0, |(_, layer, _)| layer.biases().end)
    }

    /// The first weights.
    pub fn draw(&self, rng: &mut Rng) -> Matrix {
        let mut weights = Matrix::zeros(1, self.length());
        for &(_, layer, gain) in &self.0 {
            let bound = gain * (3.0 / layer.inputs as f32).sqrt();
            // Without biases, the first layer's units would all bend at the origin.
            let bias = if layer.relu { (layer.inputs as f32).sqrt().recip() } else { 0.0 };
            for ((row, _), weight) in unpadded(&mut weights, layer).indexed_iter_mut() {
                let bound = if row < layer.inputs { bound } else { bias };
                *weight = bound * rng.random_range(-1.0..1.0);
            }
        }
        weights
    }

    /// The weights by name, shaped as PyTorch's linear layers have them.
    pub fn named(&self, weights: &Matrix) -> Vec<(String, ArrayD<f32>)> {
        let tensors = |(name, layer, _): &(String, Linear, f32)| {
            let (range, shape) = place(*layer);
            let all = ArrayView2::from_shape(shape, &weights.floats()[range]).expect("it is sized");
            let all = all.split_at(Axis(1), layer.outputs).0;
            [
                (
                    format!("{name}.weight"),
                    all.split_at(Axis(0), layer.inputs).0.t().to_owned().into_dyn(),
                ),
                (format!("{name}.bias"), all.row(layer.inputs).to_owned().into_dyn()),
            ]
        };
        self.0.iter().flat_map(tensors).collect()
    }

    /// Takes out of a file what [`named`](Self::named) put there.
    pub fn take(&self, stored: &mut Stored) -> Result<Matrix> {
        // The file must prove to hold all the weights before there is room made for them.
        let mut found = Vec::new();
        for (name, layer, _) in &self.0 {
            let Linear { inputs, outputs, .. } = *layer;
            let weight = stored.take(&format!("{name}.weight"), &[outputs, inputs])?;
            let bias = stored.take(&format!("{name}.bias"), &[outputs])?;
            found.push((weight, bias));
        }
        let mut weights = Matrix::zeros(1, self.length());
        for (layer, (weight, bias)) in self.layers().zip(found) {
            let mut all = unpadded(&mut weights, layer);
            all.slice_axis_mut(Axis(0), (..layer.inputs).into()).assign(&weight.t());
            all.row_mut(layer.inputs).assign(&bias);
        }
        Ok(weights)
    }
}

fn unpadded(weights: &mut Matrix, layer: Linear) -> ArrayViewMut2<'_, f32> {
    let (range, shape) = place(layer);
    let all = ArrayViewMut2::from_shape(shape, &mut weights.floats_mut()[range]);
    all.expect("it is sized").split_at(Axis(1), layer.outputs).0
}

/// Where a layer's weights and biases lie, and their shape as one padded matrix.
fn place(layer: Linear) -> (std::ops::Range<usize>, [usize; 2]) {
    (layer.offset..layer.biases().end, [layer.inputs + 1, layer.stride()])
}
