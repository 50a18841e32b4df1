//! The parameters in one flat buffer, and the optimizer's buffers beside it.

use tch::{Kind, Tensor};

use super::rule::Block;
use crate::convert::{memory, span};
use crate::{Error, Result};

/// What training changes. Every buffer has the same layout.
pub(crate) struct State {
    /// The parameters, each now a view into `weights`.
    pub parameters: Vec<Tensor>,
    pub weights: Tensor,
    /// The optimizer's running means: none, of the gradient, or of it and of its square.
    pub moments: Vec<Tensor>,
    offsets: Vec<i64>,
}

impl State {
    /// Moves `parameters` into one buffer, each with the strides that it has. Frozen ones are
    /// left out, and one that is listed twice is taken once.
    pub fn adopt(all: &[Tensor], moments: usize) -> Result<Self> {
        let mut seen = std::collections::HashSet::new();
        let trained = all.iter().filter(|p| p.requires_grad() && seen.insert(p.data_ptr()));
        let parameters: Vec<Tensor> = trained.map(Tensor::shallow_clone).collect();
        let Some(device) = parameters.first().map(Tensor::device) else {
            return Err(Error::Data("there is no parameter to train".into()));
        };
        let mut length = 0;
        let mut offsets = Vec::new();
        for parameter in &parameters {
            let found = (parameter.kind(), parameter.device());
            let (valid, allowed) = (found == (Kind::Float, device), format!("(Float, {device:?})"));
            Error::check(valid, "a parameter's type and device", format!("{found:?}"), &allowed)?;
            offsets.push(length);
            length += crate::mlp::padded(span(parameter)) as i64;
        }
        let zeros = || Tensor::f_zeros(length, (Kind::Float, device));
        let moments = (0..moments).map(|_| zeros()).collect::<std::result::Result<_, _>>()?;
        let mut state = Self { parameters, weights: zeros()?, moments, offsets };
        for (mut view, parameter) in
            state.views(&state.weights).into_iter().zip(&mut state.parameters)
        {
            view.f_copy_(&parameter.detach())?;
            parameter.f_set_data(&view)?;
        }
        Ok(state)
    }

    /// Where the buffers live.
    pub fn device(&self) -> tch::Device {
        self.weights.device()
    }

    /// Each parameter's part of `buffer`, in the parameter's shape.
    pub fn views(&self, buffer: &Tensor) -> Vec<Tensor> {
        let places = self.parameters.iter().zip(&self.offsets);
        places.map(|(like, &at)| buffer.as_strided(like.size(), like.stride(), at)).collect()
    }

    /// The buffers of a state on the CPU.
    ///
    /// # Safety
    /// While the block lives, nothing else uses the buffers or the parameters.
    pub unsafe fn block(&self) -> Block<'_> {
        // SAFETY: the three are separate tensors, and the caller leaves them alone.
        let [weights, means, squares] =
            [Some(&self.weights), self.moments.first(), self.moments.get(1)]
                .map(|buffer| buffer.map(|buffer| unsafe { memory(buffer) }).unwrap_or_default());
        Block { weights, means, squares }
    }
}
