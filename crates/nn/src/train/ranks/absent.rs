//! In place of MPI, without the feature. No job can be joined, so the rest is never called.

use super::Ranks;
use crate::{Error, Result};

pub fn join() -> Result<Ranks> {
    let problem = "this is one of several MPI ranks, but it was built without the feature `mpi`";
    Err(Error::Ranks(format!("{problem}; build it with that, or start one process")))
}

pub fn sum(_: &[f32], _: &mut [f32]) {}

pub fn broadcast(_: &mut [u8]) {}

pub fn finish() {}

pub fn abort() {}
