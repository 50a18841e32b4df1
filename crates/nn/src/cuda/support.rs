//! Whether this build can run on a GPU.

use cudarc::driver::{result as driver, sys};
use tch::{Kind, Tensor};

use super::{Gpu, is_linked, nvrtc};
use crate::{Error, Result};

/// How many GPUs the driver has, whether or not libtorch can use them.
pub(crate) fn device_count() -> usize {
    // SAFETY: this loads NVIDIA's driver, as libtorch does.
    let has_driver = is_linked() && unsafe { sys::is_culib_present() };
    let count = has_driver.then(|| driver::init().and_then(|()| driver::device::get_count()));
    count.and_then(|count| count.ok()).unwrap_or(0) as usize
}

/// Fails unless both libtorch's kernels and ours run on the GPU with this number.
pub(crate) fn check_gpu(index: usize) -> Result<()> {
    let count = device_count();
    if index >= count {
        return Err(Error::NoGpu { index, count });
    }
    if Gpu::is_in_use(index) {
        return Ok(());
    }
    let device = driver::device::get(index as i32)?;
    let architecture = architecture(device)?;
    let attempt = || {
        check_architecture(architecture)?;
        // Only running a kernel shows whether libtorch has code for it, and the driver is new enough.
        Tensor::f_ones(1, (Kind::Float, tch::Device::Cuda(index)))?.f_double_value(&[0])?;
        Gpu::of(tch::Device::Cuda(index)).map(drop)
    };
    let name = driver::device::get_name(device)?;
    attempt().map_err(|cause| Error::UnusableGpu { index, name, cause: Box::new(cause) })
}

/// Its compute capability as one number, such as 90 for 9.0.
pub(super) fn architecture(device: sys::CUdevice) -> Result<i32> {
    use sys::CUdevice_attribute::*;
    // SAFETY: the device came from the driver.
    let get = |attribute| unsafe { driver::device::get_attribute(device, attribute) };
    Ok(10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
}

fn check_architecture(architecture: i32) -> Result<()> {
    // Our fused kernel needs the memory model of Volta.
    let supported = Vec::from_iter(nvrtc::architectures()?.into_iter().filter(|&one| one >= 70));
    let dotted = |one: &i32| format!("{}.{}", one / 10, one % 10);
    let allowed = format!("one of {}", Vec::from_iter(supported.iter().map(dotted)).join(", "));
    let valid = supported.contains(&architecture);
    Error::check(valid, "its compute capability", dotted(&architecture), &allowed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gpu_that_is_too_old_is_refused() {
        if !super::is_linked() {
            return eprintln!("skipped: this libtorch has no CUDA");
        }
        // These are a GTX 1080, and then a T4 and an H100.
        let message = super::check_architecture(61).unwrap_err().to_string();
        assert!(message.starts_with("its compute capability is 6.1, but must be"), "{message}");
        assert!(super::check_architecture(75).is_ok() && super::check_architecture(90).is_ok());
    }
}
