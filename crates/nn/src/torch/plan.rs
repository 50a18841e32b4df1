//! All that an epoch's steps read, put on the GPU beforehand so that none waits for the host.

use std::mem::offset_of;
use std::ops::Range;

use tch::{Kind, Tensor};

use super::convert::signed;
use crate::Result;
use crate::cuda::Gpu;
use crate::train::plan::Plan;
use crate::train::rule::Rule;

/// A [`Plan`] on a device. The tensors are refilled in place, because a CUDA graph holds their
/// addresses.
pub(super) struct DevicePlan {
    /// The data, or a window on it where it is too large for the device.
    pub data: Vec<Tensor>,
    /// The rows of `data`, in the order in which the steps take them.
    pub order: Tensor,
    pub rules: Tensor,
    /// The mean loss of each step.
    pub losses: Tensor,
    /// The next step, counted within the epoch and from the start of training.
    pub cursor: Tensor,
    /// How many steps' rows the window holds, if there is one.
    window_steps: Option<usize>,
}

impl DevicePlan {
    /// Makes room for epochs that are no longer than that of `plan`. Data that takes more than
    /// `budget` bytes, by default half of what the GPU has free, is streamed.
    pub fn new(plan: &Plan, device: tch::Device, budget: Option<usize>) -> Result<Self> {
        let (data, steps) = (&plan.data, plan.steps() as i64);
        let bytes: usize = data.fields.iter().map(|field| field.bytes().len()).sum();
        let budget = match (Gpu::of(device)?, budget) {
            (Some(gpu), None) => gpu.free_bytes()? / 2,
            (_, budget) => budget.unwrap_or(usize::MAX),
        };
        let batch_bytes = bytes.div_ceil(data.rows()) * plan.batch_size;
        let window_steps = (bytes > budget).then(|| (budget.min(256 << 20) / batch_bytes).max(1));
        let resident =
            window_steps.map_or(data.rows(), |steps| steps * plan.batch_size).min(data.rows());
        let floats = |length: i64| Tensor::f_zeros(length, (Kind::Float, device));
        Ok(Self {
            data: match window_steps {
                Some(_) => data.select(&Vec::from_iter(0..resident))?.tensors_on(device)?,
                None => data.tensors_on(device)?,
            },
            order: Tensor::f_arange(plan.order.len() as i64, (Kind::Int64, device))?
                .f_remainder(resident as i64)?,
            rules: floats(steps * (size_of::<Rule>() / size_of::<f32>()) as i64)?,
            losses: floats(steps)?,
            cursor: Tensor::f_zeros(2, (Kind::Int64, device))?,
            window_steps,
        })
    }

    /// Starts the epoch of `plan` at `step`.
    pub fn begin(&mut self, plan: &Plan, step: usize) -> Result<()> {
        if self.window_steps.is_none() {
            if plan.is_drawn {
                let mut pairs = self.data.iter().zip(plan.data.tensors());
                pairs.try_for_each(|(resident, fresh)| copy_to(resident, 0, &fresh))?;
            }
            copy_to(&self.order, 0, &Tensor::from_slice(&signed(&plan.order)))?;
        }
        copy_to(&self.rules, 0, &Tensor::from_slice::<f32>(bytemuck::cast_slice(&plan.rules)))?;
        copy_to(&self.cursor, 0, &Tensor::from_slice(&signed(&[step, plan.first_step + step])))
    }

    /// Makes sure that the data of the first of `steps` is on the device, and gives those of
    /// them that can now run.
    pub fn stage(&self, plan: &Plan, steps: Range<usize>) -> Result<Range<usize>> {
        let Some(window_steps) = self.window_steps else { return Ok(steps) };
        let in_window = steps.start % window_steps;
        let end = steps.end.min(steps.start - in_window + window_steps);
        let rows = &plan.order[plan.part_of(steps.start).start..plan.part_of(end - 1).end];
        for (window, rows) in self.data.iter().zip(plan.data.select(rows)?.tensors()) {
            copy_to(window, in_window * plan.batch_size, &rows)?;
        }
        Ok(steps.start..end)
    }

    /// On the device, those two numbers of the rule at the cursor.
    pub fn rate_and_shrink(&self) -> [Tensor; 2] {
        let floats = |bytes: usize| (bytes / size_of::<f32>()) as i64;
        let rules = self.rules.view([-1, floats(size_of::<Rule>())]);
        let rule = rules.index_select(0, &self.cursor.narrow(0, 0, 1));
        [offset_of!(Rule, rate), offset_of!(Rule, shrink)].map(|at| rule.select(1, floats(at)))
    }
}

/// Copies `source` over the rows of `target` from `first` on.
fn copy_to(target: &Tensor, first: usize, source: &Tensor) -> Result<()> {
    Ok(target.f_narrow(0, first as i64, source.size()[0])?.f_copy_(source)?)
}
