//! The weights in one flat buffer, and the optimizer's buffers beside it.

use credence_kernels::Matrix;

use super::rule::Block;
use crate::parameter::Parameter;

/// What training changes. Every buffer has the same layout.
pub(crate) struct State<'w> {
    pub parameters: &'w [Parameter],
    pub weights: &'w mut [f32],
    /// The optimizer's running means: none, of the gradient, or of it and of its square.
    moments: Vec<Matrix>,
    /// An ensemble's moving average of the weights, which is what is scored and kept.
    pub average: Option<Vec<f32>>,
}

impl<'w> State<'w> {
    pub fn new(parameters: &'w [Parameter], weights: &'w mut [f32], moments: usize) -> Self {
        let moments = (0..moments).map(|_| Matrix::zeros(1, weights.len())).collect();
        Self { parameters, weights, moments, average: None }
    }

    /// The weights that training would give if it ended now.
    pub fn result(&self) -> &[f32] {
        self.average.as_deref().unwrap_or(self.weights)
    }

    /// The weights, and then each of the optimizer's buffers.
    pub fn buffers(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let length = self.weights.len();
        let moments = self.moments.iter_mut().map(move |moment| &mut moment.floats_mut()[..length]);
        [&mut *self.weights].into_iter().chain(moments)
    }

    /// All the buffers, for an update.
    pub fn block(&mut self) -> Block<'_> {
        let mut buffers = self.buffers();
        let [weights, means, squares] = [(); 3].map(|()| buffers.next().unwrap_or_default());
        Block { weights, means, squares }
    }
}
