//! This crate's own source of random numbers.

use std::convert::Infallible;

use rand::{Rng as _, RngExt, SeedableRng, TryRng};
use rand_distr::{Open01, StandardNormal};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use tch::{Kind, Tensor};

use crate::Result;
use crate::cuda::{self, Gpu};
use crate::train::Share;

/// A seeded generator of tensors, and of whatever `rand` draws.
///
/// It never touches libtorch's global generator, so what other threads do cannot change its
/// draws. A seed gives other tensors on a GPU than on the CPU.
#[derive(Debug)]
pub struct Rng {
    host: Xoshiro256PlusPlus,
    /// A counter on the GPU that goes into each tensor drawn there.
    step: Option<Tensor>,
    /// The rows of a batch that its tensors are for, where other ranks have the rest.
    share: Option<Share>,
}

impl Rng {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self { host: Xoshiro256PlusPlus::seed_from_u64(seed), step: None, share: None }
    }

    /// An f32 tensor, uniform on (0, 1).
    pub fn uniform(&mut self, shape: &[i64], device: tch::Device) -> Result<Tensor> {
        self.draw(shape, device, false)
    }

    /// An f32 tensor of standard Normal draws.
    pub fn normal(&mut self, shape: &[i64], device: tch::Device) -> Result<Tensor> {
        self.draw(shape, device, true)
    }

    /// An independent generator for each `purpose` and `index`. Training draws only from these,
    /// so its position is all the random state that a checkpoint needs.
    pub(crate) fn stream(seed: u64, purpose: Purpose, index: usize) -> Self {
        let mix = |state, word: u64| SplitMix64::seed_from_u64(state).next_u64() ^ word;
        Self::new([purpose as u64, index as u64].into_iter().fold(seed, mix))
    }

    /// Makes the tensors drawn on a GPU depend on the value that `step` has when they are made.
    pub(crate) fn following(self, step: &Tensor) -> Self {
        Self { step: Some(step.shallow_clone()), ..self }
    }

    /// Makes each tensor the `share` of one that is drawn for the whole batch. Its rows then get
    /// the numbers that they would in one process, and no two ranks get the same.
    pub(crate) fn sharing(self, share: &Share) -> Self {
        Self { share: (share.rows.len() < share.batch_size).then(|| share.clone()), ..self }
    }

    fn draw(&mut self, shape: &[i64], device: tch::Device, normal: bool) -> Result<Tensor> {
        let Some(share) = &self.share else { return self.draw_whole(shape, device, normal) };
        let count: i64 = shape.iter().product();
        let [before, after] = share.around(count.max(0) as usize).map(|count| count as i64);
        let whole = self.draw_whole(&[before + count + after], device, normal)?;
        Ok(whole.f_narrow(0, before, count)?.f_view(shape)?)
    }

    fn draw_whole(&mut self, shape: &[i64], device: tch::Device, normal: bool) -> Result<Tensor> {
        let out = Tensor::f_empty(shape, (Kind::Float, device))?;
        let Some(gpu) = Gpu::of(device)? else {
            // SAFETY: the tensor is new.
            let values = unsafe { crate::convert::memory::<f32>(&out) };
            match normal {
                true => values.fill_with(|| self.host.sample(StandardNormal)),
                false => values.fill_with(|| self.host.sample(Open01)),
            }
            return Ok(out);
        };
        let kernel = gpu.kernel(cuda::RANDOM, "draw")?;
        let (count, key) = (out.numel(), self.host.next_u64());
        let step = self.step.as_ref().filter(|step| step.device() == device);
        let arguments =
            [(&out).into(), count.into(), key.into(), step.into(), u64::from(normal).into()];
        // SAFETY: the kernel writes `count` floats to `out`, and reads one integer from `step`.
        unsafe { kernel.launch_over(count, &arguments) }?;
        Ok(out)
    }
}

impl TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.host.try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.host.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.host.try_fill_bytes(bytes)
    }
}

/// What a stream of a training's seed is for. Checkpoints depend on these numbers.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Data = 1,
    Step = 2,
    Validation = 3,
}
