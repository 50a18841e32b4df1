//! Where each layer lies in a network's one vector of weights.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, s};
use nn::store::Stored;
use nn::{Rng, to_array, to_tensor};
use rand::RngExt;
use tch::Tensor;

use super::{LANES, Matrix};
use crate::Result;

/// A row of weights for each input, then a row of biases. Rows are padded with zeros.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layer {
    /// Its place among the layers.
    pub index: usize,
    offset: usize,
    pub inputs: usize,
    pub outputs: usize,
    /// How many of the inputs are read. The others count as zeros.
    pub reads: usize,
    pub relu: bool,
}

impl Layer {
    /// The same weights, for rows of which only the first `columns` may be looked at.
    pub fn reading(self, columns: usize) -> Self {
        Self { reads: columns, ..self }
    }

    /// The length of a row with its padding.
    pub fn stride(self) -> usize {
        self.outputs.next_multiple_of(LANES)
    }

    pub fn weights(self) -> Range<usize> {
        self.offset..self.offset + self.inputs * self.stride()
    }

    pub fn biases(self) -> Range<usize> {
        self.weights().end..self.weights().end + self.stride()
    }

    fn all(self) -> (Range<usize>, [usize; 2]) {
        (self.offset..self.biases().end, [self.inputs + 1, self.stride()])
    }
}

/// The layers of a network, each with its name and the gain of its first weights.
#[derive(Debug, Clone, Default)]
pub(crate) struct Layout(Vec<(String, Layer, f32)>);

impl Layout {
    /// Adds a layer whose first weights multiply the size of its input by about `gain`.
    pub fn linear(&mut self, name: String, [inputs, outputs]: [usize; 2], gain: f32) -> Layer {
        let (index, offset) = (self.0.len(), self.length());
        let layer = Layer { index, offset, inputs, outputs, reads: inputs, relu: false };
        self.0.push((name, layer, gain));
        layer
    }

    /// Adds a layer that ends in a ReLU.
    pub fn rectified(&mut self, name: String, sizes: [usize; 2]) -> Layer {
        Layer { relu: true, ..self.linear(name, sizes, std::f32::consts::SQRT_2) }
    }

    pub fn layers(&self) -> impl Iterator<Item = Layer> {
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
    pub fn named(&self, weights: &Matrix) -> Vec<(String, Tensor)> {
        let tensors = |(name, layer, _): &(String, Layer, f32)| {
            let (range, shape) = layer.all();
            let all = ArrayView2::from_shape(shape, &weights.floats()[range]).expect("it is sized");
            let all = all.slice_move(s![.., ..layer.outputs]);
            [
                (format!("{name}.weight"), to_tensor(&all.slice(s![..-1, ..]).t())),
                (format!("{name}.bias"), to_tensor(&all.row(layer.inputs))),
            ]
        };
        self.0.iter().flat_map(tensors).collect()
    }

    /// Takes out of a file what [`named`](Self::named) put there.
    pub fn take(&self, stored: &mut Stored) -> Result<Matrix> {
        // The file must prove to hold all the weights before there is room made for them.
        let mut found = Vec::new();
        for (name, layer, _) in &self.0 {
            let [inputs, outputs] = [layer.inputs, layer.outputs].map(|size| size as i64);
            let weight = stored.take(&format!("{name}.weight"), &[outputs, inputs])?;
            let bias = stored.take(&format!("{name}.bias"), &[outputs])?;
            found.push(Tensor::f_cat(&[weight.tr(), bias.unsqueeze(0)], 0)?);
        }
        let mut weights = Matrix::zeros(1, self.length());
        for (layer, all) in self.layers().zip(found) {
            unpadded(&mut weights, layer).assign(&to_array::<f32, ndarray::Ix2>(&all)?);
        }
        Ok(weights)
    }
}

fn unpadded(weights: &mut Matrix, layer: Layer) -> ArrayViewMut2<'_, f32> {
    let (range, shape) = layer.all();
    let all = ArrayViewMut2::from_shape(shape, &mut weights.floats_mut()[range]);
    all.expect("it is sized").slice_move(s![.., ..layer.outputs])
}
