//! Where a linear layer lies in a vector of weights.

use std::ops::Range;

use crate::padded;

/// A row of weights for each input, then a row of biases. Rows are padded with zeros.
#[derive(Debug, Clone, Copy)]
pub struct Linear {
    /// Its place among the layers.
    pub index: usize,
    /// Where its weights begin.
    pub offset: usize,
    /// How many rows of weights it has.
    pub inputs: usize,
    /// How many numbers come out.
    pub outputs: usize,
    /// How many of the inputs are read. The others count as zeros.
    pub reads: usize,
    /// Whether a ReLU follows.
    pub relu: bool,
}

impl Linear {
    /// The same weights, for rows of which only the first `columns` may be looked at.
    pub fn reading(self, columns: usize) -> Self {
        Self { reads: columns, ..self }
    }

    /// The length of a row with its padding.
    pub fn stride(self) -> usize {
        padded(self.outputs)
    }

    /// Where its weights lie.
    pub fn weights(self) -> Range<usize> {
        self.offset..self.offset + self.inputs * self.stride()
    }

    /// Where its biases lie.
    pub fn biases(self) -> Range<usize> {
        self.weights().end..self.weights().end + self.stride()
    }
}
