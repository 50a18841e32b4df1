//! All that needs libtorch. `without_torch.rs` stands in for it.

mod distribution;
mod guided;
mod inference;
mod ops;

use nn::{Device, Objective, normal_ln_density};
use tch::Tensor;

use crate::loss::{LOGISTIC_SCALE, Loss};
use crate::network::Space;
use crate::{Cnp, Error, Result};
use ops::Torch;

impl Cnp {
    /// [Where it computes](Self::runs_on), as tch names that.
    pub fn device(&self) -> tch::Device {
        if let Device::Cuda(index) = self.device {
            tch::Device::Cuda(index)
        } else {
            tch::Device::Cpu
        }
    }
}

pub(crate) fn select(device: Device) -> Result<Device> {
    Ok(device.select()?)
}

/// `objective`, able to train on `device` by autograd.
pub(crate) fn with_autograd<'a>(
    objective: Objective<'a>,
    loss: &'a Loss,
    device: Device,
) -> Result<Objective<'a>> {
    let device = device.resolve()?;
    let frequencies = loss.space.on(device)?;
    Ok(objective.with_autograd(device, move |weights, batch, _| {
        Ok(loss.by_torch(weights, &frequencies, batch))
    }))
}

impl Loss<'_> {
    /// Of a `batch` of padded contexts and padded targets.
    fn by_torch(&self, weights: &Tensor, frequencies: &Tensor, batch: &[Tensor]) -> Tensor {
        let (network, shape) = (self.network, self.network.shape);
        let mut ops = Torch::new(&network.layout, weights, frequencies);
        let [context, targets] = [0, 1].map(|part| ops.points(&batch[part], shape.outputs));
        let encoded = network.encode(&mut ops, self.space, &context);
        let outputs = network.decode(&mut ops, self.space, &encoded, &targets).values;
        let (mean, std_dev) = normals(&outputs.to_kind(tch::Kind::Float), self.min_std_dev);

        let sizes = [shape.inputs, shape.outputs, shape.outputs].map(|size| size as i64);
        let [_, y, marks] = &batch[1].split_with_sizes(sizes, 2)[..] else { unreachable!() };
        let counts = marks.sign().sum_dim_intlist([1, 2].as_slice(), true, None).clamp_min(1.0);
        let ln_density = if self.is_logistic {
            let scale = &std_dev * f64::from(LOGISTIC_SCALE);
            let z = (&mean - y) / &scale;
            &z - z.softplus() * 2.0 - scale.log()
        } else {
            normal_ln_density(y, &mean, &std_dev)
        };
        let terms = ln_density * (marks / (counts * -y.size()[0]));
        if self.beta == 0.0 {
            return terms.sum(None);
        }
        let weighed =
            (&terms * std_dev.detach().pow_tensor_scalar(2.0 * f64::from(self.beta))).sum(None);
        terms.detach().sum(None) + (&weighed - weighed.detach())
    }
}

/// The means and standard deviations that the network's `outputs` stand for.
fn normals(outputs: &Tensor, min_std_dev: f32) -> (Tensor, Tensor) {
    let halves = outputs.chunk(2, -1);
    (halves[0].shallow_clone(), halves[1].softplus() + f64::from(min_std_dev))
}

impl Space {
    /// The frequencies, for [`Torch`].
    fn on(&self, device: tch::Device) -> Result<Tensor> {
        let rows = self.frequencies.rows() as i64;
        Ok(Tensor::from_slice(self.frequencies.floats()).view([rows, -1]).f_to(device)?)
    }
}

impl From<tch::TchError> for Error {
    fn from(error: tch::TchError) -> Self {
        Self::Nn(error.into())
    }
}
