//! All that an epoch's steps read, put on the device beforehand so that none waits for the host.

use std::mem::offset_of;
use std::ops::Range;

use tch::{Kind, Tensor};

use super::rule::Rule;
use crate::cuda::Gpu;
use crate::{Dataset, Error, Result};

/// An epoch's data, order and update rules. The tensors are refilled in place, because a CUDA
/// graph holds their addresses.
pub(crate) struct Plan {
    /// The data, or a window on it where it is too large for the device.
    pub data: Vec<Tensor>,
    /// The rows of `data`, in the order in which the steps take them.
    pub order: Tensor,
    /// The [`Rule`] of each step, on the host and on the device.
    pub rules: (Vec<Rule>, Tensor),
    /// The mean loss of each step.
    pub losses: Tensor,
    /// The next step, counted within the epoch and from the start of training.
    pub cursor: Tensor,
    pub batch_size: usize,
    /// How many rows the epoch takes.
    pub rows: usize,
    /// How many steps came before the epoch.
    pub first_step: usize,
    stream: Option<Stream>,
}

/// Data that stays on the host, and goes to the device a window at a time.
struct Stream {
    data: Vec<Tensor>,
    order: Tensor,
    window_steps: usize,
}

impl Plan {
    /// Makes room for epochs of at most `rows` rows of data like `data`. Data that takes more
    /// than `budget` bytes, by default half of what a GPU has free, is streamed.
    pub fn new(
        data: &Dataset,
        rows: usize,
        batch_size: usize,
        device: tch::Device,
        budget: Option<usize>,
    ) -> Result<Self> {
        let moved = data.tensors().iter().filter(|tensor| tensor.device() != device);
        let bytes: usize = moved.map(|t| t.numel() * t.kind().elt_size_in_bytes()).sum();
        let budget = match (Gpu::of(device)?, budget) {
            (Some(gpu), None) => gpu.free_bytes()? / 2,
            (_, budget) => budget.unwrap_or(usize::MAX),
        };
        let steps = rows.div_ceil(batch_size) as i64;
        let mut order = Tensor::f_arange(rows as i64, (Kind::Int64, device))?;
        let mut stream = None;
        let mut resident = data.rows();
        if bytes > budget {
            let batch_bytes = bytes.div_ceil(data.rows()) * batch_size;
            let window_steps = (budget.min(256 << 20) / batch_bytes).max(1);
            resident = resident.min(window_steps * batch_size);
            order = order.remainder(resident as i64);
            stream = Some(Stream { data: Vec::new(), order: Tensor::new(), window_steps });
        }
        // A window is written to, so it must be a copy even of a tensor that is there already.
        let place = |tensor: &Tensor| {
            let front = tensor.narrow(0, 0, resident as i64);
            Ok(front.f_to_device_(device, tensor.kind(), false, stream.is_some())?)
        };
        let floats = |shape: &[i64]| Tensor::f_zeros(shape, (Kind::Float, device));
        Ok(Self {
            data: data.tensors().iter().map(place).collect::<Result<_>>()?,
            order,
            rules: (Vec::new(), floats(&[steps * (size_of::<Rule>() / size_of::<f32>()) as i64])?),
            losses: floats(&[steps])?,
            cursor: Tensor::f_zeros(2, (Kind::Int64, device))?,
            batch_size,
            rows,
            first_step: 0,
            stream,
        })
    }

    /// Makes the plan's data a copy, so that replacing it leaves the caller's tensors alone.
    pub fn own_data(&mut self) {
        self.data = self.data.iter().map(Tensor::copy).collect();
    }

    /// Takes new data, shaped like the first, after [`own_data`](Self::own_data).
    pub fn replace_data(&mut self, data: &Dataset) -> Result<()> {
        let shapes =
            |all: &[Tensor]| all.iter().map(|t| t.size()[1..].to_vec()).collect::<Vec<_>>();
        let (old, new) = (shapes(&self.data), shapes(data.tensors()));
        Error::check(
            old == new,
            "the shape of a drawn row",
            format!("{new:?}"),
            &format!("{old:?}"),
        )?;
        if self.stream.is_none() {
            for (resident, fresh) in self.data.iter_mut().zip(data.tensors()) {
                resident.f_copy_(fresh)?;
            }
        }
        Ok(())
    }

    /// Starts an epoch that takes the rows `order` of `data`, with one of `rules` for each step.
    pub fn begin(
        &mut self,
        data: &Dataset,
        order: &[i64],
        rules: Vec<Rule>,
        first_step: usize,
    ) -> Result<()> {
        let rows = Tensor::from_slice(order);
        match &mut self.stream {
            Some(stream) => {
                stream.data = data.tensors().iter().map(Tensor::shallow_clone).collect();
                stream.order = rows;
            }
            None => copy_to_front(&self.order, &rows)?,
        }
        copy_to_front(&self.rules.1, &Tensor::from_slice::<f32>(bytemuck::cast_slice(&rules)))?;
        (self.rules.0, self.rows, self.first_step) = (rules, order.len(), first_step);
        Ok(())
    }

    /// Points the cursor at `step`.
    pub fn seek(&mut self, step: usize) -> Result<()> {
        let steps = [step, self.first_step + step].map(|step| step as i64);
        Ok(self.cursor.f_copy_(&Tensor::from_slice(&steps))?)
    }

    /// Makes sure that the data of the first of `steps` is on the device, and gives those of
    /// them that can now run.
    pub fn stage(&self, steps: Range<usize>) -> Result<Range<usize>> {
        let Some(stream) = &self.stream else { return Ok(steps) };
        let in_window = steps.start % stream.window_steps;
        let end = steps.end.min(steps.start - in_window + stream.window_steps);
        let (first, last) = (self.rows_of(steps.start).start, self.rows_of(end - 1).end);
        let (at, count) = ((in_window * self.batch_size) as i64, (last - first) as i64);
        let rows = stream.order.narrow(0, first as i64, count);
        for (window, all) in self.data.iter().zip(&stream.data) {
            window.narrow(0, at, count).f_copy_(&all.f_index_select(0, &rows.to(all.device()))?)?;
        }
        Ok(steps.start..end)
    }

    /// On the device, those two numbers of the rule at the cursor.
    pub fn rate_and_shrink(&self) -> [Tensor; 2] {
        let floats = |bytes: usize| (bytes / size_of::<f32>()) as i64;
        let rules = self.rules.1.view([-1, floats(size_of::<Rule>())]);
        let rule = rules.index_select(0, &self.cursor.narrow(0, 0, 1));
        [offset_of!(Rule, rate), offset_of!(Rule, shrink)].map(|at| rule.select(1, floats(at)))
    }

    /// Whether `data` is a window, whose rows change.
    pub fn is_streamed(&self) -> bool {
        self.stream.is_some()
    }

    /// How many steps the epoch has.
    pub fn steps(&self) -> usize {
        self.rules.0.len()
    }

    /// The part of `order` that `step` takes.
    pub fn rows_of(&self, step: usize) -> Range<usize> {
        step * self.batch_size..self.rows.min((step + 1) * self.batch_size)
    }
}

/// Copies `source` over the first elements of the vector `target`.
pub(super) fn copy_to_front(target: &Tensor, source: &Tensor) -> Result<()> {
    Ok(target.f_narrow(0, 0, source.numel() as i64)?.f_copy_(source)?)
}
