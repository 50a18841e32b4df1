//! `credence._native`: the Python package's shell over the library crates.
//!
//! Doc comments on what Python sees are its docstrings. The types are in the stubs, under `credence/`.

// Only Python can load it, so `cargo test --lib` has nothing to build.
#![cfg(not(test))]
#![expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]

mod error;
mod frame;
mod kenlm;
mod language;
mod network;
mod neural;
mod pickle;
mod process;
mod programs;
mod table;
mod text;
mod work;

use pyo3::prelude::*;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        kenlm::module as kenlm, language::module as lm, network::module as prob,
        neural::TableModel, neural::is_missing, process::module as cnp, programs::run_program,
        table::TableSource, work::set_num_threads,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Applies a setting if it was given, so that each default stays the library's.
trait With: Sized {
    fn with<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> With for B {}

/// As in NumPy, draws differ from call to call unless they are seeded. The system is asked each
/// time, since forked processes would share any generator of ours.
fn seed_or_random(seed: Option<u64>) -> u64 {
    seed.unwrap_or_else(|| {
        rand::TryRng::try_next_u64(&mut rand::rngs::SysRng).expect("the system has randomness")
    })
}

/// The generator that the programs use.
fn generator(seed: Option<u64>) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed_or_random(seed))
}
