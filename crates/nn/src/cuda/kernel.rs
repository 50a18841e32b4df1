//! Our own kernels: compiled by NVRTC when first needed, and run on libtorch's tensors and stream.

use std::collections::BTreeMap;
use std::ffi::{CString, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::{CudaContext, result as driver, sys};
use tch::Tensor;

use super::support::architecture;
use super::{credence_current_stream, credence_make_cudnn_reproducible, nvrtc};
use crate::{Error, Result};

/// One GPU, and the code that has been compiled for it.
pub(crate) struct Gpu {
    context: Arc<CudaContext>,
    /// The address of each source text's module. Modules last as long as the process.
    modules: Mutex<BTreeMap<String, usize>>,
}

/// A compiled `extern "C" __global__` function.
pub(crate) struct Kernel {
    gpu: &'static Gpu,
    function: sys::CUfunction,
    shared_bytes: u32,
}

/// One argument of a kernel: a pointer, or a number of at most 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Argument(u64);

static GPUS: Mutex<BTreeMap<usize, &Gpu>> = Mutex::new(BTreeMap::new());

impl Gpu {
    /// Whether [`of`](Self::of) has given the GPU with this number.
    pub fn is_in_use(index: usize) -> bool {
        GPUS.lock().unwrap_or_else(PoisonError::into_inner).contains_key(&index)
    }

    /// The GPU that holds a tensor on `device`, or `None` for the CPU.
    pub fn of(device: tch::Device) -> Result<Option<&'static Self>> {
        let tch::Device::Cuda(index) = device else { return Ok(None) };
        let mut gpus = GPUS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&gpu) = gpus.get(&index) {
            return Ok(Some(gpu));
        }
        credence_make_cudnn_reproducible();
        let gpu = Self { context: CudaContext::new(index)?, modules: Mutex::default() };
        Ok(Some(*gpus.entry(index).or_insert(Box::leak(Box::new(gpu)))))
    }

    /// Its number, as in `cuda:0`.
    pub fn index(&self) -> usize {
        self.context.ordinal()
    }

    /// How many bytes of its memory are free.
    pub fn free_bytes(&self) -> Result<usize> {
        Ok(self.context.mem_get_info()?.0)
    }

    /// How many multiprocessors it has.
    pub fn multiprocessors(&self) -> Result<usize> {
        let count = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        Ok(self.context.attribute(count)? as usize)
    }

    /// The function `name` of the CUDA C text `source`.
    pub fn kernel(&'static self, source: &str, name: &str) -> Result<Kernel> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        self.context.bind_to_thread()?;
        if !modules.contains_key(source) {
            modules.insert(source.into(), self.load(source)? as usize);
        }
        let name = CString::new(name).expect("a kernel's name has no NUL");
        // SAFETY: the module was loaded by `load`, and is never unloaded.
        let function = unsafe { driver::module::get_function(modules[source] as _, name) }?;
        Ok(Kernel { gpu: self, function, shared_bytes: 0 })
    }

    fn load(&self, source: &str) -> Result<sys::CUmodule> {
        let cubin = nvrtc::compile(source, architecture(self.context.cu_device())?)?;
        // SAFETY: this is a whole CUBIN, and the context is current.
        Ok(unsafe { driver::module::load_data(cubin.as_ptr().cast()) }?)
    }
}

impl Kernel {
    /// Gives each block `bytes` of shared memory, which may be more than the usual limit.
    pub fn with_shared_memory(self, bytes: u32) -> Result<Self> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        unsafe { driver::function::set_function_attribute(self.function, limit, bytes as i32) }?;
        Ok(Self { shared_bytes: bytes, ..self })
    }

    /// Queues a thread for each of `count` elements on libtorch's current stream.
    ///
    /// # Safety
    /// `arguments` match the kernel's parameters, and it stays inside the tensors among them.
    pub unsafe fn launch_over(&self, count: usize, arguments: &[Argument]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch(false, count.div_ceil(256).max(1), 256, arguments) }
    }

    /// Queues blocks that all run at the same time, so that they may wait for each other.
    ///
    /// # Safety
    /// As for [`launch_over`](Self::launch_over).
    pub unsafe fn launch_together(
        &self,
        blocks: usize,
        threads: u32,
        arguments: &[Argument],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch(true, blocks, threads, arguments) }
    }

    unsafe fn launch(
        &self,
        together: bool,
        blocks: usize,
        threads: u32,
        arguments: &[Argument],
    ) -> Result<()> {
        // The driver reads each parameter's own size, which is the low end of a u64.
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|argument| (&raw const argument.0).cast_mut().cast()).collect();
        self.gpu.context.bind_to_thread()?;
        let launch =
            if together { driver::launch_cooperative_kernel } else { driver::launch_kernel };
        let (grid, block) = ((blocks as u32, 1, 1), (threads, 1, 1));
        // SAFETY: the GPU exists, and the caller vouches for the arguments.
        Ok(unsafe {
            let stream = credence_current_stream(self.gpu.index() as _).cast();
            launch(self.function, grid, block, self.shared_bytes, stream, &mut pointers)
        }?)
    }
}

impl From<&Tensor> for Argument {
    fn from(tensor: &Tensor) -> Self {
        Self(tensor.data_ptr() as u64)
    }
}

/// No tensor is a null pointer.
impl From<Option<&Tensor>> for Argument {
    fn from(tensor: Option<&Tensor>) -> Self {
        tensor.map_or(Self(0), Self::from)
    }
}

impl From<u64> for Argument {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<usize> for Argument {
    fn from(number: usize) -> Self {
        Self(number as u64)
    }
}

impl From<cudarc::driver::DriverError> for Error {
    fn from(error: cudarc::driver::DriverError) -> Self {
        Self::Cuda(error.to_string())
    }
}
