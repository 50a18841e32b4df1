//! A recording of GPU work that is replayed with one launch.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use super::{check, credence_graph_capture, credence_graph_free, credence_graph_replay};
use crate::{Error, Result};

/// A CUDA graph. It works on the memory that it saw when it was captured, so its owner keeps
/// those tensors alive, and changes them only in place.
pub(crate) struct Graph(*mut c_void);

/// libtorch allows one capture at a time in a process.
static CAPTURE: Mutex<()> = Mutex::new(());

impl Graph {
    /// Records the work that `body` queues on GPU `device`, without running it.
    pub fn capture(device: usize, body: &mut dyn FnMut() -> Result<()>) -> Result<Self> {
        extern "C" fn call(argument: *mut c_void) {
            // SAFETY: `argument` is the reference to `record` below, which outlives the capture.
            unsafe { (*argument.cast::<&mut dyn FnMut()>())() }
        }
        let mut outcome = Ok(());
        // tch panics at a call that a capture forbids, and a panic must not cross the C++.
        let mut record: &mut dyn FnMut() = &mut || {
            outcome = catch_unwind(AssertUnwindSafe(&mut *body)).unwrap_or_else(|_| {
                Err(Error::Cuda("the step makes a call that a graph cannot hold".into()))
            });
        };
        let alone = CAPTURE.lock().unwrap_or_else(PoisonError::into_inner);
        let (argument, mut graph) = ((&raw mut record).cast(), std::ptr::null_mut());
        // SAFETY: `call` gets the argument that it expects, and `graph` can be written.
        let ended =
            unsafe { check(credence_graph_capture(device as _, call, argument, &mut graph)) };
        // Dropping the graph of a body that failed takes the lock again.
        drop(alone);
        let graph = ended.map(|()| Self(graph));
        outcome.and(graph)
    }

    /// Queues the recorded work, and returns without waiting for it.
    pub fn replay(&self) -> Result<()> {
        // SAFETY: the graph is alive until `drop`.
        unsafe { check(credence_graph_replay(self.0)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _alone = CAPTURE.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the graph came from a capture, and is freed only here.
        unsafe { credence_graph_free(self.0) }
    }
}
