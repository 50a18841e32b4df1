//! The parts of CUDA that tch does not reach: graphs, free memory and precision.

mod graph;

use std::ffi::{CStr, c_char, c_int, c_void};

pub(crate) use graph::Graph;

use crate::{Error, Result};

/// How many GPUs libtorch can use.
pub(crate) fn device_count() -> usize {
    if credence_cuda_anchor().is_null() { 0 } else { tch::Cuda::device_count() as usize }
}

/// How many bytes of the memory of GPU `device` are free.
pub(crate) fn free_bytes(device: usize) -> Result<usize> {
    let mut bytes = 0;
    // SAFETY: `bytes` can be written, and the message is read straight after the call.
    unsafe { check(credence_free_bytes(device as _, &mut bytes)) }.map(|()| bytes)
}

// These are defined in shim.cpp.
unsafe extern "C" {
    safe fn credence_cuda_anchor() -> *const c_void;
    pub(crate) safe fn credence_swap_tf32(on: bool) -> bool;
    pub(crate) safe fn credence_swap_bf16(on: bool) -> bool;
    fn credence_free_bytes(device: c_int, bytes: *mut usize) -> *const c_char;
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
