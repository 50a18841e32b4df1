//! All that needs libtorch, apart from `cuda` and `dist`. `without_torch.rs` stands in for it.

mod autograd;
mod convert;
mod formulas;
mod fused;
mod mlp;
mod muon;
mod objective;
mod on_device;
mod plan;
mod precision;
mod random;

pub(crate) use convert::{ElementType, shape_of, to_vec};
pub use convert::{to_array, to_tensor};
pub use formulas::normal_ln_density;
pub(crate) use mlp::{Mirror, frozen_objective, mlp_loss, predict};
pub use objective::Pass;
pub(crate) use objective::{TensorLoss, Tensors};
pub(crate) use random::Draws;

pub(crate) use crate::cuda::{check_gpu, device_count};
use crate::train::Settings;
use crate::train::plan::Plan;
use crate::train::state::State;
use crate::train::stepper::Stepper;
use crate::train::update::Updater;
use crate::{Device, Error, Objective, Result};

/// Steps by autograd on the CPU, or by whichever way suits a GPU.
pub(crate) fn stepper<'a>(
    objective: &'a Objective,
    settings: Settings,
    state: &mut State,
    plan: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    if objective.device != Device::Cpu {
        return on_device::stepper(objective, settings, state, plan);
    }
    let autograd = autograd::Autograd::new(objective, settings, state)?;
    Ok(Box::new(Updater::new(autograd, objective, settings, state)?))
}

pub(crate) fn set_num_threads(threads: usize) {
    tch::set_num_threads(threads.try_into().unwrap_or(i32::MAX));
}

impl Device {
    /// The [selected](Self::select) device, as tch names it.
    pub fn resolve(self) -> Result<tch::Device> {
        self.select().map(Self::for_tch)
    }

    /// [`resolve`](Self::resolve) for a device that has been selected already.
    fn for_tch(self) -> tch::Device {
        if let Self::Cuda(index) = self { tch::Device::Cuda(index) } else { tch::Device::Cpu }
    }
}

impl From<tch::Device> for Device {
    fn from(device: tch::Device) -> Self {
        if let tch::Device::Cuda(index) = device { Self::Cuda(index) } else { Self::Cpu }
    }
}

impl Error {
    pub(crate) fn shape(
        what: impl std::fmt::Display,
        found: &tch::Tensor,
        expected: impl std::fmt::Display,
    ) -> Self {
        Self::wrong_shape(what, &shape_of(found), expected)
    }
}

impl From<tch::TchError> for Error {
    fn from(error: tch::TchError) -> Self {
        // The lines after the first are a C++ backtrace.
        Self::Torch(error.to_string().lines().next().unwrap_or_default().into())
    }
}
