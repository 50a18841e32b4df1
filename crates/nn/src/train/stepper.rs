//! The ways to take steps, and the choice among them.

use std::ops::Range;

use super::autograd::Autograd;
use super::fused::Fused;
use super::native::Native;
use super::plan::Plan;
use super::state::State;
use super::{Objective, Settings};
use crate::cuda::Gpu;
use crate::{Adam, Optimizer, Result};

/// A way to take steps. The loop around it is the same for all.
pub(super) trait Stepper {
    /// Takes or queues these steps of the plan's epoch, and records their losses in the plan.
    fn run(&mut self, state: &State, plan: &Plan, steps: Range<usize>) -> Result<()>;

    /// Its name in [`History::method`](super::History::method).
    fn method(&self) -> &'static str;

    /// Anything new that the user should know.
    fn take_notice(&mut self) -> Option<String> {
        None
    }
}

/// The fastest way that can train `objective`.
pub(super) fn choose<'a>(
    objective: &'a Objective,
    settings: Settings,
    state: &State,
    plan: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    // Our kernels update each weight as soon as they have its gradient, so they cannot clip.
    if let Some((mlp, loss)) = objective.mlp
        && settings.fused
        && !matches!(settings.optimizer, Optimizer::Adam(Adam { muon: true, .. }))
        && settings.clip_norm.is_none()
        && mlp.is_plain()
        && state.parameters.len() == objective.parameters.len()
    {
        // Several ranks must pool their gradients before the update.
        let (network, alone) = (mlp.architecture(), settings.ranks.count() == 1);
        let Some(gpu) = Gpu::of(state.device())? else {
            let native = Native::new(network, loss, settings.seed, plan);
            return Ok(match alone {
                true => Box::new(native),
                false => Box::new(Autograd::new(objective, settings, state, Some(native))?),
            });
        };
        if alone && let Some(fused) = Fused::new(gpu, network, loss, &settings, plan.batch_size)? {
            return Ok(Box::new(fused));
        }
    }
    Ok(Box::new(Autograd::new(objective, settings, state, None)?))
}
