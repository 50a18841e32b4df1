//! Steps for any objective: its gradient, by libtorch's autograd or its own, then one fused update.

use std::ops::Range;

use rayon::prelude::*;
use tch::Tensor;

use super::Settings;
use super::muon::Muon;
use super::native::Native;
use super::objective::{Objective, Pass};
use super::plan::Plan;
use super::ranks::Share;
use super::state::State;
use super::stepper::Stepper;
use crate::convert::memory;
use crate::cuda::{self, Gpu, Graph, Kernel};
use crate::native::vectorised;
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
    /// Gives the gradient of a plain MLP on the CPU, in autograd's place.
    native: Option<Native>,
    /// The gradients and then the loss, so that the ranks pool both at once.
    means: Tensor,
    scratch: Vec<f32>,
    gradients: Tensor,
    gradient_views: Vec<Tensor>,
    update: Option<Kernel>,
    muon: Option<Muon>,
}

impl<'a> Autograd<'a> {
    pub fn new(
        objective: &'a Objective,
        settings: Settings,
        state: &State,
        native: Option<Native>,
    ) -> Result<Self> {
        let gpu = Gpu::of(state.device())?;
        let update = gpu.map(|gpu| gpu.kernel(cuda::UPDATE, "update")).transpose()?;
        let count = state.weights.numel() as i64;
        let means = Tensor::f_zeros(count + 1, (tch::Kind::Float, state.device()))?;
        let (gradients, scratch) = (means.narrow(0, 0, count), Vec::new());
        let gradient_views = state.views(&gradients);
        let muon = Muon::new(settings.optimizer, objective, state, settings.fused)?;
        let step = Step {
            objective,
            settings,
            native,
            means,
            scratch,
            gradients,
            gradient_views,
            update,
            muon,
        };
        // Pooling waits for the GPU, which a recording cannot.
        let graphs = settings.graphs && settings.ranks.count() == 1;
        let replay = gpu.filter(|_| graphs).map_or(Replay::Off, |g| Replay::WarmingUp(g, 2));
        Ok(Self { step, replay, notice: None })
    }
}

/// What the steps of an objective's own gradient need, lent to a thread of the pool.
struct Lent<'s, 'a>(&'s mut Step<'a>, &'s State, &'s Plan);

// SAFETY: the lender waits until it is done, and tensors may change threads. Of the objective's
// closures only the CPU loss is called, which is `Sync`; and a lone rank never calls MPI.
unsafe impl Send for Lent<'_, '_> {}

impl Lent<'_, '_> {
    fn take(self, mut steps: Range<usize>) -> Result<()> {
        steps.try_for_each(|index| self.0.take(self.1, self.2, index))
    }
}

impl Stepper for Autograd<'_> {
    fn run(&mut self, state: &State, plan: &Plan, steps: Range<usize>) -> Result<()> {
        if self.step.has_own_gradient() && self.step.settings.ranks.count() == 1 {
            // Inside the pool, handing work to another thread costs far less.
            let lent = Lent(&mut self.step, state, plan);
            return rayon::scope(|_| lent.take(steps));
        }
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
            _ if self.step.native.is_some() || self.step.has_own_gradient() => "own kernels",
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
        let (ranks, in_epoch) = (self.settings.ranks, plan.cursor.narrow(0, 0, 1));
        let share = ranks.share(plan.rows_of(index).len());
        let loss = match share.rows.is_empty() {
            true => self.means.f_zero_().map(|_| 0f32.into())?,
            false => self.loss_and_gradient(state, plan, index, &share)?,
        };
        let mut loss = loss.detach().to_kind(tch::Kind::Float).view(1);
        if ranks.count() > 1 {
            let mut last = self.means.narrow(0, -1, 1);
            last.f_copy_(&loss)?;
            ranks.pool(&self.means, &share, &mut self.scratch)?;
            loss = last;
        }
        self.clip();
        let _ = plan.losses.shallow_clone().f_index_copy_(0, &in_epoch, &loss)?;
        if let Some(muon) = &mut self.muon {
            muon.prepare(state, &self.gradients, plan, index)?;
        }
        self.update(state, plan, index)?;
        self.muon.iter().try_for_each(|muon| muon.apply(state))?;
        let _ = plan.cursor.shallow_clone().f_add_scalar_(1)?;
        Ok(())
    }

    /// Gives the mean loss over `share`, and leaves its gradient in `gradients`.
    fn loss_and_gradient(
        &mut self,
        state: &State,
        plan: &Plan,
        index: usize,
        share: &Share,
    ) -> Result<Tensor> {
        if let Some(native) = &mut self.native {
            // SAFETY: the gradients have a buffer of their own.
            let gradients = unsafe { memory(&self.gradients) };
            return Ok(native.differentiate(state, plan, index, share, gradients).into());
        }
        let (in_epoch, in_training) = (plan.cursor.narrow(0, 0, 1), plan.cursor.narrow(0, 1, 1));
        let (first, size) = (plan.rows_of(index).start + share.rows.start, plan.batch_size as i64);
        let rows = if self.update.is_some() && share.rows.len() == plan.batch_size {
            plan.order.unfold(0, size, size).index_select(0, &in_epoch).view(-1)
        } else {
            plan.order.narrow(0, first as i64, share.rows.len() as i64)
        };
        let batch: Vec<Tensor> = plan.data.iter().map(|all| all.index_select(0, &rows)).collect();
        if self.has_own_gradient() {
            // SAFETY: the gradients have a buffer of their own.
            let gradients = unsafe { memory(&self.gradients) };
            return Ok(self.objective.by_cpu_loss(&batch, Some(gradients))?.into());
        }
        let rng = match self.update {
            Some(_) => Rng::stream(self.settings.seed, Purpose::Step, 0).following(&in_training),
            None => Rng::stream(self.settings.seed, Purpose::Step, plan.first_step + index),
        };
        let mut pass = Pass { training: true, rng: rng.sharing(share) };
        let forward = || (self.objective.loss)(&batch, &mut pass);
        let loss = self.settings.precision.around_forward(forward)?;
        self.differentiate(state, &loss).map(|()| loss)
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
        // From outside the pool, a small piece is not worth waking a thread for.
        let piece = if rayon::current_thread_index().is_some() { 1 << 14 } else { 1 << 20 };
        let pieces: Vec<_> = gradients.chunks(piece).map(|g| (all.take_front(piece), g)).collect();
        let rule = plan.rules.0[index];
        pieces.into_par_iter().for_each(|(block, gradients)| {
            vectorised(
                #[inline(always)]
                || rule.apply(block, gradients),
            );
        });
        Ok(())
    }
}
