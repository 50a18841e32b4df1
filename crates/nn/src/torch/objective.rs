//! Objectives whose loss is written in tensors.

use std::collections::HashSet;

use credence_kernels::{Matrix, padded};
use tch::{Kind, Tensor};

use super::convert::{download, shape_of, upload};
use crate::parameter::Parameter;
use crate::train::objective::Home;
use crate::{Device, Error, Objective, Result, Rng};

/// What a loss may depend on beside its batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pass {
    /// False during validation, when dropout should be off.
    pub training: bool,
    /// The source for dropout and sampling. Draw tensors from it: under a CUDA graph they change
    /// at each step, where a number drawn on the host would not.
    pub rng: Rng,
}

/// A loss, of the parameters' tensors and of a batch.
pub(crate) type TensorLoss<'a> =
    Box<dyn Fn(&[Tensor], &[Tensor], &mut Pass) -> Result<Tensor> + 'a>;

/// The parameters of a tch module.
pub(crate) struct Tensors(pub(super) Vec<Tensor>);

impl<'a> Objective<'a> {
    /// Trains any tch module. `parameters` are f32 tensors on one device, such as a
    /// `VarStore`'s `trainable_variables()`. `loss` gets a batch of the [`Dataset`](crate::Dataset)'s tensors on
    /// that device, and gives the mean loss of its rows.
    ///
    /// On a GPU the calls that `loss` makes are recorded once and replayed, so it must make the
    /// same ones at every step. If it waits for the GPU, the trainer says so and runs plain steps.
    pub fn new(
        parameters: impl IntoIterator<Item = Tensor>,
        loss: impl Fn(&[Tensor], &mut Pass) -> Result<Tensor> + 'a,
    ) -> Self {
        let tensors = Tensors(parameters.into_iter().collect());
        let device = tensors.0.first().map_or(Device::Cpu, |first| first.device().into());
        let loss: TensorLoss = Box::new(move |_, batch, pass| loss(batch, pass));
        Self { tensor_loss: Some(loss), ..Self::at(Home::Tensors(tensors), device) }
    }

    /// Gives an objective made by [`with_gradient`](Self::with_gradient) the same loss in tensors,
    /// so that it can train on `device`. `loss(weights, batch, pass)` is otherwise as for
    /// [`new`](Self::new). On the CPU it is used only if the trainer's
    /// [`fused_kernels`](crate::Trainer::fused_kernels) are off.
    #[must_use]
    pub fn with_autograd(
        self,
        device: tch::Device,
        loss: impl Fn(&Tensor, &[Tensor], &mut Pass) -> Result<Tensor> + 'a,
    ) -> Self {
        let loss: TensorLoss = Box::new(move |all, batch, pass| loss(&all[0], batch, pass));
        Self { tensor_loss: Some(loss), device: device.into(), ..self }
    }
}

impl Tensors {
    /// Lets `change` work on a copy of the trained tensors in one flat buffer, each with the
    /// strides that it has, and then copies the result back.
    pub fn change_on_host<T>(
        &self,
        change: impl FnOnce(&[Parameter], &mut [f32]) -> Result<T>,
    ) -> Result<T> {
        let trained = self.trained();
        let Some(device) = trained.first().and(self.0.first()).map(Tensor::device) else {
            return Err(Error::Data("there is no parameter to train".into()));
        };
        let (mut parameters, mut length) = (Vec::new(), 0);
        for tensor in &trained {
            let found = (tensor.kind(), tensor.device());
            let (valid, allowed) = (found == (Kind::Float, device), format!("(Float, {device:?})"));
            Error::check(valid, "a parameter's type and device", format!("{found:?}"), &allowed)?;
            let shape = shape_of(tensor);
            let strides = Vec::from_iter(tensor.stride().into_iter().map(|step| step as usize));
            let ends = shape.iter().zip(&strides).map(|(size, step)| size.saturating_sub(1) * step);
            let range = length..length + padded(1 + ends.sum::<usize>());
            length = range.end;
            parameters.push(Parameter { shape, strides, range });
        }
        let mut weights = Matrix::zeros(1, length);
        download(&trained, &parameters, weights.floats_mut())?;
        let result = change(&parameters, weights.floats_mut());
        let stored = upload(weights.floats(), &parameters, &trained);
        result.and_then(|result| stored.map(|()| result))
    }

    /// Those that are not frozen. One that is listed twice is taken once.
    pub(super) fn trained(&self) -> Vec<Tensor> {
        let mut seen = HashSet::new();
        let trained =
            self.0.iter().filter(|one| one.requires_grad() && seen.insert(one.data_ptr()));
        trained.map(Tensor::shallow_clone).collect()
    }
}
