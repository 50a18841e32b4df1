//! Random tensors.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use rand::{Rng as _, RngExt};
use rand_distr::{Open01, StandardNormal};
use tch::{Kind, Tensor};

use crate::cuda::{self, Gpu};
use crate::share::Share;
use crate::{Result, Rng};

/// What an [`Rng`]'s tensors depend on beside its seed.
#[derive(Debug, Default)]
pub(crate) struct Draws {
    /// A counter on the GPU that goes into each tensor drawn there. The lock keeps `Rng` `Sync`.
    step: Option<Mutex<Tensor>>,
    /// The rows of a batch that its tensors are for, where other ranks have the rest.
    share: Option<Share>,
}

impl Rng {
    /// An f32 tensor, uniform on (0, 1).
    pub fn uniform(&mut self, shape: &[i64], device: tch::Device) -> Result<Tensor> {
        self.draw(shape, device, false)
    }

    /// An f32 tensor of standard Normal draws.
    pub fn normal(&mut self, shape: &[i64], device: tch::Device) -> Result<Tensor> {
        self.draw(shape, device, true)
    }

    /// Makes the tensors drawn on a GPU depend on the value that `step` has when they are made.
    pub(crate) fn following(mut self, step: &Tensor) -> Self {
        self.tensors.step = Some(Mutex::new(step.shallow_clone()));
        self
    }

    /// Makes each tensor the `share` of one that is drawn for the whole batch. Its rows then get
    /// the numbers that they would in one process, and no two ranks get the same.
    pub(crate) fn sharing(mut self, share: &Share) -> Self {
        self.tensors.share = (share.rows.len() < share.batch_size).then(|| share.clone());
        self
    }

    fn draw(&mut self, shape: &[i64], device: tch::Device, normal: bool) -> Result<Tensor> {
        let Some(share) = &self.tensors.share else {
            return self.draw_whole(shape, device, normal);
        };
        let count: i64 = shape.iter().product();
        let [before, after] = share.around(count.max(0) as usize).map(|count| count as i64);
        let whole = self.draw_whole(&[before + count + after], device, normal)?;
        Ok(whole.f_narrow(0, before, count)?.f_view(shape)?)
    }

    fn draw_whole(&mut self, shape: &[i64], device: tch::Device, normal: bool) -> Result<Tensor> {
        let out = Tensor::f_empty(shape, (Kind::Float, device))?;
        let Some(gpu) = Gpu::of(device)? else {
            let values: &mut [MaybeUninit<f32>] = match out.numel() {
                0 => &mut [],
                // SAFETY: the tensor is new, contiguous and on the CPU, and nothing else has it yet.
                count => unsafe { std::slice::from_raw_parts_mut(out.data_ptr().cast(), count) },
            };
            match normal {
                true => values.fill_with(|| MaybeUninit::new(self.sample(StandardNormal))),
                false => values.fill_with(|| MaybeUninit::new(self.sample(Open01))),
            }
            return Ok(out);
        };
        let kernel = gpu.kernel(cuda::RANDOM, "draw")?;
        let (count, key) = (out.numel(), self.next_u64());
        let step = self.tensors.step.as_mut().and_then(|step| step.get_mut().ok());
        let step = step.map(|step| &*step).filter(|step| step.device() == device);
        let arguments =
            [(&out).into(), count.into(), key.into(), step.into(), u64::from(normal).into()];
        // SAFETY: the kernel writes `count` floats to `out`, and reads one integer from `step`.
        unsafe { kernel.launch_over(count, &arguments) }?;
        Ok(out)
    }
}
