//! All the calls to MPI. If one fails, MPI itself ends the job.

use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use super::Ranks;
use crate::{Error, Result};

/// MPI counts the elements of a message in an `i32`.
const LONGEST: usize = 1 << 30;

pub fn join() -> Result<Ranks> {
    let (universe, _) = mpi::initialize_with_threading(Threading::Serialized)
        .ok_or_else(|| Error::Ranks("MPI has been started already; join only once".into()))?;
    let world = universe.world();
    // Its drop waits for the other ranks, so a rank that fails or panics would hang there.
    std::mem::forget(universe);
    let machine = world.split_shared(world.rank());
    let [index, count, local_index, local_count] =
        [world.rank(), world.size(), machine.rank(), machine.size()].map(|n| n as usize);
    Ok(Ranks { index, count, local_index, local_count })
}

pub fn sum(own: &[f32], total: &mut [f32]) {
    for (own, total) in own.chunks(LONGEST).zip(total.chunks_mut(LONGEST)) {
        SimpleCommunicator::world().all_reduce_into(own, total, SystemOperation::sum());
    }
}

pub fn broadcast(bytes: &mut [u8]) {
    for bytes in bytes.chunks_mut(LONGEST) {
        SimpleCommunicator::world().process_at_rank(0).broadcast_into(bytes);
    }
}

pub fn finish() {
    // SAFETY: `join` has started MPI, and holds on to nothing of it.
    unsafe { mpi::ffi::MPI_Finalize() };
}

pub fn abort() {
    SimpleCommunicator::world().abort(1)
}
