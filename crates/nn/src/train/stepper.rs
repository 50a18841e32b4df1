//! The ways to take steps, and the choice among them.

use std::ops::Range;

use super::backpropagation::Backpropagation;
use super::objective::Home;
use super::plan::Plan;
use super::state::State;
use super::update::{InPool, OwnGradient, Updater};
use super::{Objective, Settings};
use crate::{Adam, Dataset, Device, Optimizer, Result, Score, torch};

/// A way to take steps. The loop around it is the same for all.
pub(crate) trait Stepper {
    /// Prepares for an epoch, of which `taken` steps have been taken already.
    fn begin(&mut self, _plan: &Plan, _taken: usize) -> Result<()> {
        Ok(())
    }

    /// Takes these steps of the epoch and appends their `losses`, or else queues them on a GPU.
    fn run(
        &mut self,
        state: &mut State,
        plan: &Plan,
        steps: Range<usize>,
        losses: &mut Vec<f32>,
    ) -> Result<()>;

    /// Waits for any queued steps, appends their `losses`, and brings the weights up to date.
    fn wait(&mut self, _state: &mut State, _losses: &mut Vec<f32>) -> Result<()> {
        Ok(())
    }

    /// Brings the optimizer's buffers up to date too, for a checkpoint.
    fn fetch_moments(&self, _state: &mut State) -> Result<()> {
        Ok(())
    }

    /// The score on `data` of the current `weights`. Whatever is drawn is the same each time, so
    /// that epochs can be compared.
    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score>;

    /// Its name in [`History::method`](super::History::method).
    fn method(&self) -> &'static str;

    /// Anything new that the user should know.
    fn take_notice(&mut self) -> Option<String> {
        None
    }
}

/// Makes the stepper for a training, given its first epoch.
pub(crate) type Choose =
    for<'a> fn(&'a Objective, Settings, &mut State, &Plan) -> Result<Box<dyn Stepper + 'a>>;

/// The fastest way that can train `objective`.
pub(super) fn choose<'a>(
    objective: &'a Objective,
    settings: Settings,
    state: &mut State,
    plan: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    if let Some(learner) = objective.ensemble {
        let updater = Updater::new(learner.gradient(settings.seed), objective, settings, state)?;
        return Ok(Box::new(InPool(updater)));
    }
    let on_host = objective.device == Device::Cpu && matches!(objective.home, Home::Host(..));
    if on_host && (settings.fused || objective.tensor_loss.is_none()) {
        if let Some((architecture, loss)) = objective.mlp {
            let mlp = Backpropagation::new(architecture, loss, settings.seed, plan);
            return Ok(match settings.can_fuse_update() {
                true => Box::new(mlp),
                false => Box::new(InPool(Updater::new(mlp, objective, settings, state)?)),
            });
        }
        if let Some(loss) = objective.own_loss.as_deref() {
            let own = OwnGradient { loss, batch_size: settings.batch_size };
            return Ok(Box::new(InPool(Updater::new(own, objective, settings, state)?)));
        }
    }
    torch::stepper(objective, settings, state, plan)
}

impl Settings {
    /// Whether a weight can be updated as soon as its gradient is known. Clipping, Muon and several
    /// ranks each need the whole gradient first.
    pub fn can_fuse_update(&self) -> bool {
        !matches!(self.optimizer, Optimizer::Adam(Adam { muon: true, .. }))
            && self.clip_norm.is_none()
            && self.ranks.count() == 1
    }
}
