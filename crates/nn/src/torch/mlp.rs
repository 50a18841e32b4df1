//! An MLP as tensors: for a GPU, and for models that autograd differentiates.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use credence_kernels::{Matrix, layer_norm};
use ndarray::{Array2, ArrayView2, Axis};
use tch::{Kind, Tensor};

use super::convert::{download, upload, views};
use super::{TensorLoss, Tensors, to_array, to_tensor};
use crate::train::objective::Home;
use crate::{Architecture, Error, Loss, Mlp, Objective, Result, Rng};

/// The tensors of an MLP's parameters. They are made when they are first asked for.
#[derive(Debug, Default, Clone)]
pub(crate) struct Mirror(Arc<Mutex<Vec<Tensor>>>);

/// Held for writing while a training moves tensors to other memory, since another thread may be
/// predicting with the same ones.
pub(super) static MOVING: RwLock<()> = RwLock::new(());

impl Mirror {
    /// The weights, if there are tensors.
    pub fn read(&self, architecture: &Architecture) -> Result<Option<Matrix>> {
        let tensors = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if tensors.is_empty() {
            return Ok(None);
        }
        let (layout, _in_place) = (architecture.layout(), MOVING.read());
        let mut weights = Matrix::zeros(1, layout.last().map_or(0, |last| last.range.end));
        download(&tensors, &layout, weights.floats_mut()).map(|()| Some(weights))
    }

    /// Gives any tensors these `weights`.
    pub fn write(&self, architecture: &Architecture, weights: &[f32]) -> Result<()> {
        let tensors = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let _in_place = MOVING.read();
        if tensors.is_empty() { Ok(()) } else { upload(weights, &architecture.layout(), &tensors) }
    }
}

impl Mlp {
    /// [Where it computes](Self::runs_on), as tch names that.
    pub fn device(&self) -> tch::Device {
        self.device.for_tch()
    }

    /// Maps `[..., inputs]` on its device to `[..., outputs]`, with gradients and no dropout.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let (parameters, _in_place) = (self.tensors()?, MOVING.read());
        forward(&self.architecture, &parameters, inputs, None)
    }

    /// [`forward`](Self::forward) with dropout, for training.
    pub fn forward_train(&self, inputs: &Tensor, rng: &mut Rng) -> Result<Tensor> {
        let (parameters, _in_place) = (self.tensors()?, MOVING.read());
        forward(&self.architecture, &parameters, inputs, Some(rng))
    }

    /// Handles on its parameters, named as by [`named_weights`](Self::named_weights).
    pub fn named_parameters(&self) -> Vec<(String, Tensor)> {
        let names = self.architecture.parameters().into_iter().map(|(name, ..)| name);
        names.zip(self.parameters()).collect()
    }

    /// Handles on its parameters: changing them changes the MLP. From the first call on, each
    /// [`predict`](Self::predict) on the CPU copies the weights out of these tensors.
    pub fn parameters(&self) -> Vec<Tensor> {
        self.tensors().expect("the device has room for the weights")
    }

    /// Another handle on the same weights: training one trains both.
    pub fn share(&self) -> Self {
        drop(self.parameters());
        let (architecture, mirror) = (self.architecture.clone(), self.mirror.clone());
        Self { architecture, weights: Matrix::zeros(0, 0), device: self.device, mirror }
    }

    fn tensors(&self) -> Result<Vec<Tensor>> {
        let mut tensors = self.mirror.0.lock().unwrap_or_else(PoisonError::into_inner);
        if tensors.is_empty() {
            let all = Tensor::f_from_slice(self.weights.floats())?.f_to(self.device())?;
            let views = views(&all, &self.architecture.layout());
            *tensors = views.iter().map(|view| view.data().set_requires_grad(true)).collect();
        }
        Ok(tensors.iter().map(Tensor::shallow_clone).collect())
    }
}

/// [`Mlp::predict`] on its device.
pub(crate) fn predict(mlp: &Mlp, inputs: ArrayView2<f32>) -> Result<Array2<f32>> {
    let (parameters, _in_place) = (mlp.tensors()?, MOVING.read());
    predict_with(&mlp.architecture, &parameters, inputs)
}

pub(super) fn predict_with(
    architecture: &Architecture,
    parameters: &[Tensor],
    inputs: ArrayView2<f32>,
) -> Result<Array2<f32>> {
    const CHUNK: usize = 4096;
    let _no_gradients = tch::no_grad_guard();
    let width = architecture.sizes[architecture.sizes.len() - 1];
    let mut outputs = Array2::zeros((inputs.nrows(), width));
    let chunks = inputs.axis_chunks_iter(Axis(0), CHUNK);
    for (rows, mut out) in chunks.zip(outputs.axis_chunks_iter_mut(Axis(0), CHUNK)) {
        let rows = to_tensor(&rows).f_to(parameters[0].device())?;
        out.assign(&to_array::<f32, ndarray::Ix2>(&forward(
            architecture,
            parameters,
            &rows,
            None,
        )?)?);
    }
    Ok(outputs)
}

pub(crate) fn mlp_loss(architecture: &Architecture, loss: Loss) -> Option<TensorLoss<'_>> {
    Some(Box::new(move |parameters, batch, pass| {
        Ok(loss.of(&forward(architecture, parameters, &batch[0], Some(&mut pass.rng))?, batch))
    }))
}

/// If a handle has frozen one of its parameters, the objective that trains the others.
pub(crate) fn frozen_objective(mlp: &Mlp, loss: Loss) -> Option<Objective<'_>> {
    let tensors = mlp.mirror.0.lock().unwrap_or_else(PoisonError::into_inner);
    tensors.iter().any(|tensor| !tensor.requires_grad()).then(|| {
        let home = Home::Tensors(Tensors(tensors.iter().map(Tensor::shallow_clone).collect()));
        Objective {
            mlp: Some((&mlp.architecture, loss)),
            tensor_loss: mlp_loss(&mlp.architecture, loss),
            ..Objective::at(home, mlp.device)
        }
    })
}

fn forward(
    architecture: &Architecture,
    parameters: &[Tensor],
    inputs: &Tensor,
    mut rng: Option<&mut Rng>,
) -> Result<Tensor> {
    if inputs.size().last() != Some(&(architecture.sizes[0] as i64)) {
        let expected = format!("[rows, {}]", architecture.sizes[0]);
        return Err(Error::shape(format!("the input of {architecture}"), inputs, expected));
    }
    let (mut parameters, dropout) = (parameters.iter(), architecture.dropout);
    let mut x = inputs.f_to_kind(Kind::Float)?;
    for layer in architecture.layers() {
        let [weight, bias, gain, shift] = [layer.weights, layer.biases, layer.gains, layer.shifts]
            .map(|range| if range.is_empty() { None } else { parameters.next() });
        x = x.f_linear(weight.expect("each layer has weights"), bias)?;
        let Some(activation) = layer.activation else { break };
        if gain.is_some() {
            x = x.f_layer_norm(
                [layer.outputs as i64],
                gain,
                shift,
                layer_norm::EPSILON.into(),
                false,
            )?;
        }
        x = activation.apply(&x);
        if let Some(rng) = rng.as_deref_mut().filter(|_| dropout > 0.0) {
            x = &x * (rng.uniform(&x.size(), x.device())?.ge_(dropout) / (1.0 - dropout));
        }
    }
    Ok(x)
}
