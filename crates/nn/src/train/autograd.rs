//! Steps for any objective: its gradient, by libtorch's autograd or its own, then one fused update.

use std::ops::Range;

use rayon::prelude::*;
use tch::Tensor;

use super::Settings;
use super::objective::{Objective, Pass};
use super::plan::Plan;
use super::state::State;
use super::stepper::Stepper;
use crate::convert::memory;
use crate::cuda::{self, Gpu, Graph, Kernel};
use crate::rng::Purpose;
use crate::{Error, Result, Rng};

/// Runs each step through autograd or, on a GPU, replays a recording of one.
pub(super) struct Autograd<'a> {
    step: Step<'a>,
    replay: Replay,
    notice: Option<String>,
}

enum Replay {
    Off,
    /// This many plain steps remain. They let libtorch set up what a capture cannot.
    WarmingUp(&'static Gpu, usize),
    On(Graph),
}

struct Step<'a> {
    objective: &'a Objective<'a>,
    settings: Settings,
    gradients: Tensor,
    gradient_views: Vec<Tensor>,
    update: Option<Kernel>,
}

impl<'a> Autograd<'a> {
    pub fn new(objective: &'a Objective, settings: Settings, state: &State) -> Result<Self> {
        let gpu = Gpu::of(state.device())?;
        let update = gpu.map(|gpu| gpu.kernel(cuda::UPDATE, "update"));
        let gradients = state.weights.f_zeros_like()?;
        let gradient_views = state.views(&gradients);
        let step =
            Step { objective, settings, gradients, gradient_views, update: update.transpose()? };
        let replay =
            gpu.filter(|_| settings.graphs).map_or(Replay::Off, |g| Replay::WarmingUp(g, 2));
        Ok(Self { step, replay, notice: None })
    }
}

impl Stepper for Autograd<'_> {
    fn run(&mut self, state: &State, plan: &Plan, steps: Range<usize>) -> Result<()> {
        for index in steps {
            let precision = state.device().is_cuda().then_some(self.step.settings.precision);
            let mut take = || self.step.take(state, plan, index);
            let mut plain = || match precision {
                Some(precision) => precision.around_step(&mut take),
                None => take(),
            };
            if plan.rows_of(index).len() < plan.batch_size {
                plain()?;
                continue;
            }
            if let Replay::WarmingUp(gpu, 0) = self.replay {
                self.replay = Graph::capture(gpu.index(), &mut plain).map_or_else(
                    |error| {
                        let fallback = "the step cannot be a CUDA graph, so it runs more slowly";
                        self.notice = Some(format!("{fallback} ({error})"));
                        Replay::Off
                    },
                    Replay::On,
                );
            }
            match &mut self.replay {
                Replay::On(graph) => graph.replay()?,
                Replay::WarmingUp(_, remaining) => plain().map(|()| *remaining -= 1)?,
                Replay::Off => plain()?,
            }
        }
        Ok(())
    }

    fn method(&self) -> &'static str {
        match self.replay {
            Replay::On(_) => "CUDA graph",
            _ if self.step.has_own_gradient() => "own kernels",
            _ => "autograd",
        }
    }

    fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }
}

impl Step<'_> {
    /// On a GPU, a full batch's step goes by the plan's cursor and not by `index`, so that one
    /// recording serves for all.
    fn take(&mut self, state: &State, plan: &Plan, index: usize) -> Result<()> {
        let (in_epoch, in_training) = (plan.cursor.narrow(0, 0, 1), plan.cursor.narrow(0, 1, 1));
        let (rows, size) = (plan.rows_of(index), plan.batch_size as i64);
        let rows = if self.update.is_some() && rows.len() == plan.batch_size {
            plan.order.unfold(0, size, size).index_select(0, &in_epoch).view(-1)
        } else {
            plan.order.narrow(0, rows.start as i64, rows.len() as i64)
        };
        let batch: Vec<Tensor> = plan.data.iter().map(|all| all.index_select(0, &rows)).collect();
        let rng = match self.update {
            Some(_) => Rng::stream(self.settings.seed, Purpose::Step, 0).following(&in_training),
            None => Rng::stream(self.settings.seed, Purpose::Step, plan.first_step + index),
        };
        let loss = if self.has_own_gradient() {
            // SAFETY: the gradients have a buffer of their own.
            let gradients = unsafe { memory(&self.gradients) };
            self.objective.by_cpu_loss(&batch, Some(gradients))?.into()
        } else {
            let forward = || (self.objective.loss)(&batch, &mut Pass { training: true, rng });
            let loss = self.settings.precision.around_forward(forward)?;
            self.differentiate(state, &loss)?;
            loss
        };
        self.clip();
        let loss = loss.detach().to_kind(tch::Kind::Float).view(1);
        let _ = plan.losses.shallow_clone().f_index_copy_(0, &in_epoch, &loss)?;
        self.update(state, plan, index)?;
        let _ = plan.cursor.shallow_clone().f_add_scalar_(1)?;
        Ok(())
    }

    fn has_own_gradient(&self) -> bool {
        self.settings.fused && self.objective.has_cpu_loss()
    }

    fn differentiate(&mut self, state: &State, loss: &Tensor) -> Result<()> {
        if loss.numel() != 1 {
            return Err(Error::shape("the loss", loss, "one number, the mean over the batch,"));
        }
        if !loss.requires_grad() {
            return Err(Error::Data("the loss does not depend on the parameters".into()));
        }
        let gradients = Tensor::f_run_backward(&[loss], &state.parameters, false, false)?;
        for (view, gradient) in self.gradient_views.iter_mut().zip(gradients) {
            if gradient.defined() { view.f_copy_(&gradient)? } else { drop(view.f_zero_()?) }
        }
        Ok(())
    }

    fn clip(&mut self) {
        let Some(limit) = self.settings.clip_norm else { return };
        if self.update.is_some() {
            self.gradients *= (limit / (self.gradients.norm() + 1e-6)).clamp_max(1.0);
            return;
        }
        // libtorch would wake its threads for this, and they would then spin beside rayon's.
        // SAFETY: the backward pass is over, and the gradients have a buffer of their own.
        let mut all = ndarray::aview_mut1(unsafe { memory::<f32>(&self.gradients) });
        let factor = limit as f32 / (all.dot(&all).sqrt() + 1e-6);
        if factor < 1.0 {
            all *= factor;
        }
    }

    fn update(&self, state: &State, plan: &Plan, index: usize) -> Result<()> {
        if let Some(kernel) = &self.update {
            let count = state.weights.numel();
            let arguments = [
                (&state.weights).into(),
                (&self.gradients).into(),
                state.moments.first().into(),
                state.moments.get(1).into(),
                count.into(),
                (&plan.rules.1).into(),
                (&plan.cursor).into(),
            ];
            // SAFETY: each buffer has `count` floats, and the cursor is at one of the rules.
            return unsafe { kernel.launch_over(count, &arguments) };
        }
        // SAFETY: the backward pass is over, and the gradients have a buffer of their own.
        let (mut all, gradients) = unsafe { (state.block(), memory::<f32>(&self.gradients)) };
        // A smaller piece is not worth waking a thread for.
        const PIECE: usize = 1 << 20;
        let pieces: Vec<_> = gradients.chunks(PIECE).map(|g| (all.take_front(PIECE), g)).collect();
        let rule = plan.rules.0[index];
        pieces.into_par_iter().for_each(|(block, gradients)| {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || rule.apply(block, gradients),
            );
        });
        Ok(())
    }
}
