//! Steps on a GPU. The host gets its weights back only after an epoch.

use std::ops::Range;

use tch::{Kind, Tensor};

use super::autograd::Autograd;
use super::convert::{copy_each, to_vec, views};
use super::fused::Fused;
use super::mlp::MOVING;
use super::muon::DeviceMuon;
use super::plan::DevicePlan;
use crate::cuda::{self, Gpu, Graph};
use crate::rng::Purpose;
use crate::train::Settings;
use crate::train::muon::Muon;
use crate::train::objective::Home;
use crate::train::plan::Plan;
use crate::train::state::State;
use crate::train::stepper::Stepper;
use crate::train::update::Gradient;
use crate::{Dataset, Objective, Result, Rng, Score};

/// The device's copy of a [`State`].
pub(super) struct Buffers {
    pub weights: Tensor,
    pub moments: Vec<Tensor>,
}

/// Applies the rule at the plan's cursor to the buffers, given their gradient.
type Update = Box<dyn Fn(&Buffers, &Tensor, &DevicePlan) -> Result<()>>;

struct OnDevice<'a, 'o> {
    step: Step<'a, 'o>,
    method: Method,
    /// How many of the epoch's steps have been taken or queued.
    queued: usize,
    notice: Option<String>,
}

enum Method {
    Fused(Fused),
    Autograd,
    /// This many plain steps remain. They let libtorch set up what a capture cannot.
    WarmingUp(usize, usize),
    Replay(Graph),
}

/// A step by autograd.
struct Step<'a, 'o> {
    autograd: Autograd<'a, 'o>,
    settings: Settings,
    buffers: Buffers,
    plan: DevicePlan,
    /// The gradient and then the loss, so that the ranks pool both at once.
    means: Tensor,
    gradient_views: Vec<Tensor>,
    scratch: Vec<f32>,
    muon: Option<DeviceMuon>,
    update: Update,
}

/// Our fused kernel for a small MLP, and otherwise autograd under a CUDA graph.
pub(super) fn stepper<'a>(
    objective: &'a Objective,
    settings: Settings,
    state: &mut State,
    plan: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    let gpu = Gpu::of(objective.device.for_tch())?.expect("the objective is on a GPU");
    let mut method = Method::Autograd;
    // Pooling among ranks waits for the GPU, which a recording cannot.
    if settings.graphs && settings.ranks.count() == 1 {
        method = Method::WarmingUp(gpu.index(), 2);
    }
    if let (Some((architecture, loss)), Home::Host(..)) = (objective.mlp, &objective.home)
        && settings.fused
        && settings.can_fuse_update()
        && let Some(fused) = Fused::new(gpu, architecture, loss, &settings, plan.batch_size)?
    {
        method = Method::Fused(fused);
    }
    let update: Update = Box::new(move |buffers, gradient, plan| {
        let count = buffers.weights.numel();
        let arguments = [
            (&buffers.weights).into(),
            gradient.into(),
            buffers.moments.first().into(),
            buffers.moments.get(1).into(),
            count.into(),
            (&plan.rules).into(),
            (&plan.cursor).into(),
        ];
        let kernel = gpu.kernel(cuda::UPDATE, "update")?;
        // SAFETY: each buffer has `count` floats, and the cursor is at one of the rules.
        unsafe { kernel.launch_over(count, &arguments) }
    });
    let step = Step::new(objective, settings, state, plan, update)?;
    Ok(Box::new(OnDevice { step, method, queued: 0, notice: None }))
}

impl Stepper for OnDevice<'_, '_> {
    fn begin(&mut self, plan: &Plan, taken: usize) -> Result<()> {
        self.queued = taken;
        self.step.plan.begin(plan, taken)
    }

    fn run(
        &mut self,
        _: &mut State,
        plan: &Plan,
        steps: Range<usize>,
        _: &mut Vec<f32>,
    ) -> Result<()> {
        while self.queued < steps.end {
            let mut staged = self.step.plan.stage(plan, self.queued..steps.end)?;
            self.queued = staged.end;
            match &mut self.method {
                Method::Fused(fused) => {
                    fused.run(&self.step.buffers, &self.step.plan, plan, staged)?
                }
                _ => staged.try_for_each(|step| self.take_or_replay(plan, step))?,
            }
        }
        Ok(())
    }

    fn wait(&mut self, state: &mut State, losses: &mut Vec<f32>) -> Result<()> {
        let all: Vec<f32> = to_vec(&self.step.plan.losses)?;
        losses.extend(&all[losses.len()..self.queued]);
        Ok(self.step.buffers.weights.f_copy_data(state.weights, state.weights.len())?)
    }

    fn fetch_moments(&self, state: &mut State) -> Result<()> {
        let mut pairs = self.step.buffers.moments.iter().zip(state.buffers().skip(1));
        Ok(pairs.try_for_each(|(moment, buffer)| moment.f_copy_data(buffer, buffer.len()))?)
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        self.step.autograd.score(weights, data)
    }

    fn method(&self) -> &'static str {
        match self.method {
            Method::Fused(_) => "fused kernels",
            Method::Replay(_) => "CUDA graph",
            _ => "autograd",
        }
    }

    fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }
}

impl OnDevice<'_, '_> {
    fn take_or_replay(&mut self, plan: &Plan, index: usize) -> Result<()> {
        let precision = self.step.settings.precision;
        let mut plain = || precision.around_step(|| self.step.take(plan, index));
        if plan.rows_of(index).len() < plan.batch_size {
            return plain();
        }
        if let Method::WarmingUp(gpu, 0) = self.method {
            self.method = Graph::capture(gpu, &mut plain).map_or_else(
                |error| {
                    let fallback = "the step cannot be a CUDA graph, so it runs more slowly";
                    self.notice = Some(format!("{fallback} ({error})"));
                    Method::Autograd
                },
                Method::Replay,
            );
        }
        match &mut self.method {
            Method::Replay(graph) => graph.replay(),
            Method::WarmingUp(_, remaining) => plain().map(|()| *remaining -= 1),
            _ => plain(),
        }
    }
}

impl<'a, 'o> Step<'a, 'o> {
    fn new(
        objective: &'a Objective<'o>,
        settings: Settings,
        state: &mut State,
        plan: &Plan,
        update: Update,
    ) -> Result<Self> {
        let device = objective.device.for_tch();
        let copies = state.buffers().map(|buffer| Tensor::f_from_slice(buffer)?.f_to(device));
        let mut moments = copies.collect::<std::result::Result<Vec<_>, _>>()?;
        let buffers = Buffers { weights: moments.remove(0), moments };
        // One kernel updates all the parameters, so they move into one buffer.
        let mut autograd = Autograd::new(objective, settings, state)?;
        let moving = MOVING.write();
        let mut places = autograd.trained.iter_mut().zip(views(&buffers.weights, state.parameters));
        places.try_for_each(|(parameter, view)| parameter.f_set_data(&view))?;
        drop(moving);

        let means = Tensor::f_zeros(state.weights.len() as i64 + 1, (Kind::Float, device))?;
        let muon = Muon::new(settings.optimizer, objective, state)?;
        Ok(Self {
            plan: DevicePlan::new(plan, device, settings.data_budget)?,
            gradient_views: views(&means, state.parameters),
            muon: muon.map(|muon| DeviceMuon::new(muon, device)).transpose()?,
            scratch: Vec::new(),
            autograd,
            settings,
            buffers,
            means,
            update,
        })
    }

    /// A full batch's step goes by the plan's cursor and not by `index`, so that one recording
    /// serves for all.
    fn take(&mut self, host_plan: &Plan, index: usize) -> Result<()> {
        let (plan, ranks) = (&self.plan, self.settings.ranks);
        let [in_epoch, in_training] = [0, 1].map(|at| plan.cursor.narrow(0, at, 1));
        let share = ranks.share(host_plan.rows_of(index).len());
        let mut gradient = self.means.narrow(0, 0, self.buffers.weights.numel() as i64);
        let mut loss = self.means.narrow(0, -1, 1);
        if share.rows.is_empty() {
            let _ = self.means.f_zero_()?;
        } else {
            let (size, count) = (host_plan.batch_size as i64, share.rows.len() as i64);
            let first = (host_plan.part_of(index).start + share.rows.start) as i64;
            let rows = match count == size {
                true => plan.order.unfold(0, size, size).index_select(0, &in_epoch).view(-1),
                false => plan.order.narrow(0, first, count),
            };
            let batch = Vec::from_iter(plan.data.iter().map(|all| all.index_select(0, &rows)));
            let rng = Rng::stream(self.settings.seed, Purpose::Step, 0).following(&in_training);
            let (own_loss, gradients) = self.autograd.gradients(&batch, rng.sharing(&share))?;
            copy_each(&gradients, &self.gradient_views)?;
            if ranks.count() > 1 { loss.f_copy_(&own_loss)? } else { loss = own_loss }
        }
        if ranks.count() > 1 {
            // Most builds of MPI cannot reach a GPU's memory, so the values go by way of the host.
            let mut means = to_vec(&self.means)?;
            ranks.pool(&mut means, &share, &mut self.scratch);
            self.means.f_copy_(&Tensor::f_from_slice(&means)?)?;
        }
        if let Some(limit) = self.settings.clip_norm {
            gradient *= (limit / (gradient.norm() + 1e-6)).clamp_max(1.0);
        }
        let _ = plan.losses.shallow_clone().f_index_copy_(0, &in_epoch, &loss)?;
        let next = self.muon.as_ref().map(|muon| muon.prepare(&self.buffers, &gradient, plan));
        (self.update)(&self.buffers, &gradient, plan)?;
        if let Some((muon, next)) = self.muon.as_ref().zip(next) {
            muon.apply(&self.buffers, &next?)?;
        }
        Ok(plan.cursor.shallow_clone().f_add_scalar_(1).map(drop)?)
    }
}

#[cfg(test)]
mod tests;
