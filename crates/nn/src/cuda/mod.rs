//! The parts of CUDA that tch does not reach: graphs, and kernels of our own.

mod graph;
mod kernel;

use std::ffi::{CStr, c_char, c_int, c_void};

pub(crate) use graph::Graph;
pub(crate) use kernel::{Gpu, Kernel};

use crate::{Error, Result};

/// How many GPUs libtorch can use.
pub(crate) fn device_count() -> usize {
    if credence_cuda_anchor().is_null() { 0 } else { tch::Cuda::device_count() as usize }
}

// These are defined in shim.cpp.
unsafe extern "C" {
    safe fn credence_cuda_anchor() -> *const c_void;
    safe fn credence_load_nvrtc() -> *const c_char;
    fn credence_current_stream(device: c_int) -> *mut c_void;
    fn credence_graph_capture(
        device: c_int,
        body: extern "C" fn(*mut c_void),
        argument: *mut c_void,
        graph: *mut *mut c_void,
    ) -> *const c_char;
    fn credence_graph_replay(graph: *mut c_void) -> *const c_char;
    fn credence_graph_free(graph: *mut c_void);
}

/// # Safety
/// `message` is what the thread's last call into the shim returned.
unsafe fn check(message: *const c_char) -> Result<()> {
    if message.is_null() {
        return Ok(());
    }
    // SAFETY: the shim's messages end in NUL, and last until its next call.
    Err(Error::Cuda(unsafe { CStr::from_ptr(message) }.to_string_lossy().into()))
}
