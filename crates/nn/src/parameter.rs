//! Where a parameter lies in a flat buffer of weights.

use std::ops::Range;

use ndarray::{ArrayViewD, ArrayViewMutD, IxDyn, ShapeBuilder};

/// A strided array within a buffer. The optimizer's buffers have the layout of the weights.
#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    /// All its elements, and any padding.
    pub range: Range<usize>,
}

impl Parameter {
    /// A vector of `length` at the start of `range`.
    pub fn vector(length: usize, range: Range<usize>) -> Self {
        Self { shape: vec![length], strides: vec![1], range }
    }

    pub fn view<'a>(&self, buffer: &'a [f32]) -> ArrayViewD<'a, f32> {
        let shape = IxDyn(&self.shape).strides(IxDyn(&self.strides));
        ArrayViewD::from_shape(shape, &buffer[self.range.clone()]).expect("it lies in its range")
    }

    pub fn view_mut<'a>(&self, buffer: &'a mut [f32]) -> ArrayViewMutD<'a, f32> {
        let shape = IxDyn(&self.shape).strides(IxDyn(&self.strides));
        let floats = &mut buffer[self.range.clone()];
        ArrayViewMutD::from_shape(shape, floats).expect("it lies in its range")
    }
}
