//! This crate's own source of random numbers.

use std::f64::consts::SQRT_2;

use ndarray_rand::rand::{Rng as _, RngCore, SeedableRng};
use ndarray_rand::rand_distr::{Open01, StandardNormal};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use tch::{Kind, Tensor};

use crate::Result;

/// A seeded generator of tensors, and of whatever `rand` draws.
///
/// It never touches libtorch's global generator, so what other threads do cannot change its
/// draws. A seed gives other tensors on a GPU than on the CPU.
#[derive(Debug)]
pub struct Rng {
    host: Xoshiro256PlusPlus,
    /// A counter on the GPU that goes into each tensor drawn there.
    step: Option<Tensor>,
}

impl Rng {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self { host: Xoshiro256PlusPlus::seed_from_u64(seed), step: None }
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

    fn draw(&mut self, shape: &[i64], device: tch::Device, normal: bool) -> Result<Tensor> {
        if device.is_cuda() {
            let uniform = self.hashed(shape, device)?;
            return Ok(if normal { (uniform * 2.0 - 1.0).erfinv() * SQRT_2 } else { uniform });
        }
        let out = Tensor::f_empty(shape, (Kind::Float, device))?;
        // SAFETY: the tensor is new.
        let values = unsafe { crate::convert::memory::<f32>(&out) };
        match normal {
            true => values.fill_with(|| self.host.sample(StandardNormal)),
            false => values.fill_with(|| self.host.sample(Open01)),
        }
        Ok(out)
    }

    /// Uniforms that are made on `device` from a key, the step and each one's position, so that a
    /// replayed graph draws new ones at each step. They are the outputs of SplitMix64 (Steele, Lea
    /// and Flood, 2014), in which each step has a stretch of 2^36.
    fn hashed(&mut self, shape: &[i64], device: tch::Device) -> Result<Tensor> {
        const GAMMA: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;
        let mut z = Tensor::f_arange(shape.iter().product::<i64>(), (Kind::Int64, device))?;
        if let Some(step) = self.step.as_ref().filter(|step| step.device() == device) {
            z += step * (1i64 << 36);
        }
        z = z * GAMMA + self.host.next_u64() as i64;
        // libtorch shifts the sign in.
        let shifted = |z: &Tensor, by: i64| {
            z.bitwise_right_shift_tensor_scalar(by).bitwise_and((1i64 << (64 - by)) - 1)
        };
        for (by, factor) in [(30, 0xbf58_476d_1ce4_e5b9_u64), (27, 0x94d0_49bb_1331_11eb)] {
            z = z.bitwise_xor_tensor(&shifted(&z, by)) * factor as i64;
        }
        // The middle of one of 2^23 cells: never 0 or 1.
        Ok(((shifted(&z, 41).to_kind(Kind::Float) + 0.5) * 0.5f64.powi(23)).f_view(shape)?)
    }
}

impl RngCore for Rng {
    fn next_u32(&mut self) -> u32 {
        self.host.next_u32()
    }

    fn next_u64(&mut self) -> u64 {
        self.host.next_u64()
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.host.fill_bytes(bytes);
    }
}

/// What a stream of a training's seed is for. Checkpoints depend on these numbers.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Data = 1,
    Step = 2,
    Validation = 3,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpus_way_of_drawing_gives_splitmix64_and_moves_with_the_step() {
        let at = |step: i64| {
            let mut rng = Rng::new(3).following(&Tensor::from_slice(&[step]));
            crate::convert::to_vec::<f32>(&rng.hashed(&[4, 25], tch::Device::Cpu).unwrap()).unwrap()
        };
        let mut plain = SplitMix64::seed_from_u64(Rng::new(3).next_u64());
        let expected =
            [(); 99].map(|()| ((plain.next_u64() >> 41) as f32 + 0.5) / (1 << 23) as f32);
        assert_eq!(at(0)[1..], expected);
        assert!(at(1).iter().all(|draw| !at(0).contains(draw)));
    }
}
