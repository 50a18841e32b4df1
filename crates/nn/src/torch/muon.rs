//! Muon's step on a GPU: the twin of the one in `train`, in a form that a CUDA graph can replay.

use tch::{Kind, Tensor};

use super::on_device::Buffers;
use super::plan::DevicePlan;
use crate::Result;
use crate::train::muon::{Muon, POLYNOMIAL, ROUNDS, SIZE, TINY};

pub(super) struct DeviceMuon {
    layers: Muon,
    /// Where each of the layers' weights lies.
    places: Tensor,
}

impl DeviceMuon {
    pub fn new(layers: Muon, device: tch::Device) -> Result<Self> {
        let area = layers.size * layers.size;
        let places = layers.offsets.iter().flat_map(|&first| first as i64..(first + area) as i64);
        Ok(Self { places: Tensor::from_slice(&Vec::from_iter(places)).f_to(device)?, layers })
    }

    /// Puts the `next` weights in place.
    pub fn apply(&self, buffers: &Buffers, next: &Tensor) -> Result<()> {
        Ok(buffers.weights.shallow_clone().f_index_copy_(0, &self.places, next).map(drop)?)
    }

    /// Works out the next weights for the step at the plan's cursor.
    pub fn prepare(
        &self,
        buffers: &Buffers,
        gradients: &Tensor,
        plan: &DevicePlan,
    ) -> Result<Tensor> {
        let Muon { size, ref offsets, beta, .. } = self.layers;
        let shape = [offsets.len(), size, size].map(|size| size as i64);
        let [weights, means, gradients] = [&buffers.weights, &buffers.moments[0], gradients]
            .map(|all| all.index_select(0, &self.places).view(shape));
        let ahead = gradients.lerp(&means, beta.powi(2));
        let mut x = &ahead / (ahead.norm_scalaropt_dim(2, [1, 2], true) + f64::from(TINY));
        let [a, b, c] = POLYNOMIAL.map(f64::from);
        for _ in 0..ROUNDS {
            let gram = x.transpose(1, 2).bmm(&x);
            x = x.f_baddbmm(&x, &gram.f_baddbmm(&gram, &gram, b, c)?, a, 1.0)?;
        }
        let [rate, shrink] = plan.rate_and_shrink();
        let steps = (plan.cursor.narrow(0, 1, 1) + 1).to_kind(Kind::Float);
        let bias = (steps * beta.ln()).expm1().neg();
        let length = rate * bias * (f64::from(SIZE) * (size as f64).sqrt());
        Ok((weights * shrink - x * length).view(-1))
    }
}
