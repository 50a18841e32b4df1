//! This crate's own source of random numbers.

use std::convert::Infallible;

use rand::{Rng as _, SeedableRng, TryRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// A seeded generator of whatever `rand` draws and, with the feature `torch`, of tensors.
///
/// It never touches libtorch's global generator, so what other threads do cannot change its
/// draws. A seed gives other tensors on a GPU than on the CPU.
#[derive(Debug)]
pub struct Rng {
    host: Xoshiro256PlusPlus,
    #[cfg(feature = "torch")]
    pub(crate) tensors: crate::torch::Draws,
}

impl Rng {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self {
            host: Xoshiro256PlusPlus::seed_from_u64(seed),
            #[cfg(feature = "torch")]
            tensors: Default::default(),
        }
    }

    /// An independent generator for each `purpose` and `index`. Training draws only from these,
    /// so its position is all the random state that a checkpoint needs.
    pub(crate) fn stream(seed: u64, purpose: Purpose, index: usize) -> Self {
        let mix = |state, word: u64| SplitMix64::seed_from_u64(state).next_u64() ^ word;
        Self::new([purpose as u64, index as u64].into_iter().fold(seed, mix))
    }
}

impl TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> std::result::Result<u32, Infallible> {
        self.host.try_next_u32()
    }

    fn try_next_u64(&mut self) -> std::result::Result<u64, Infallible> {
        self.host.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> std::result::Result<(), Infallible> {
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
