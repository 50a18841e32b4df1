//! The parts of CUDA that tch does not reach: graphs, and kernels of our own.

mod graph;
mod kernel;
pub(crate) mod nvrtc;
mod support;

use std::ffi::{CStr, c_char, c_int, c_void};

pub(crate) use graph::Graph;
pub(crate) use kernel::{Gpu, Kernel};
pub(crate) use support::{check_gpu, device_count};

use crate::{Error, Result};

pub(crate) const FORMULAS: &str = include_str!("formulas.cu");
pub(crate) const MLP: &str = include_str!("mlp.cu");
pub(crate) const PRODUCT: &str = include_str!("product.cu");
pub(crate) const RANDOM: &str = include_str!("random.cu");
pub(crate) const UPDATE: &str = include_str!("update.cu");

/// Whether this libtorch has CUDA.
pub(crate) fn is_linked() -> bool {
    !credence_cuda_anchor().is_null()
}

// These are defined in shim.cpp.
unsafe extern "C" {
    safe fn credence_cuda_anchor() -> *const c_void;
    fn credence_nvrtc_function(name: *const c_char, out: *mut *mut c_void) -> *const c_char;
    safe fn credence_make_cudnn_reproducible();
    pub(crate) safe fn credence_swap_tf32(on: bool) -> bool;
    pub(crate) safe fn credence_swap_bf16(on: bool) -> bool;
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
