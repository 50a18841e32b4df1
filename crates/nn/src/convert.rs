//! Between ndarray's arrays and libtorch's tensors, by way of a slice and a shape, since tch
//! itself knows only an older ndarray.

use ndarray::{Array, ArrayRef, ArrayView2, Dimension};
use tch::Tensor;
use tch::kind::Element;

use crate::{Error, Result};

/// A copy of `array` on the CPU.
pub fn to_tensor<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Tensor {
    let shape: Vec<i64> = array.shape().iter().map(|&size| size as i64).collect();
    let packed = array.as_standard_layout();
    Tensor::from_slice(packed.as_slice().expect("the layout is standard")).view(&shape[..])
}

/// A copy of `tensor`, from any device. It fails if `D` has another number of dimensions.
pub fn to_array<T: Element + Copy, D: Dimension>(tensor: &Tensor) -> Result<Array<T, D>> {
    let shape: Vec<usize> = tensor.size().iter().map(|&size| size as usize).collect();
    let array = Array::from_shape_vec(shape, to_vec(tensor)?).and_then(Array::into_dimensionality);
    array.map_err(|_| Error::shape("a tensor", tensor, format!("rank {}", D::NDIM.unwrap_or(0))))
}

/// The elements of `tensor`, last dimension fastest.
pub(crate) fn to_vec<T: Element + Copy>(tensor: &Tensor) -> Result<Vec<T>> {
    let mut values = vec![T::ZERO; tensor.numel()];
    tensor.f_to_kind(T::KIND)?.f_copy_data(&mut values, tensor.numel())?;
    Ok(values)
}

/// The stretch of memory that the elements of a CPU tensor span, gaps between rows included.
///
/// # Safety
/// While the slice lives, nothing else reads or writes that memory.
#[allow(clippy::mut_from_ref, reason = "a tensor is a handle on shared memory")]
pub(crate) unsafe fn memory<T: Element>(tensor: &Tensor) -> &mut [T] {
    assert!(tensor.device() == tch::Device::Cpu && tensor.kind() == T::KIND);
    if tensor.numel() == 0 {
        return &mut [];
    }
    // SAFETY: the tensor's storage holds every element from its first to its last.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), span(tensor)) }
}

/// The memory of a contiguous f32 matrix on the CPU.
///
/// # Safety
/// While the view lives, nothing writes to that memory.
pub(crate) unsafe fn matrix(tensor: &Tensor) -> ArrayView2<'_, f32> {
    let shape = tensor.size2().map(|(rows, columns)| (rows as usize, columns as usize));
    // SAFETY: the caller leaves the tensor alone.
    let floats = unsafe { memory(tensor) };
    ArrayView2::from_shape(shape.expect("it is a matrix"), floats).expect("it is contiguous")
}

/// How many elements of memory lie from a tensor's first to its last.
pub(crate) fn span(tensor: &Tensor) -> usize {
    let ends = tensor.size().into_iter().zip(tensor.stride()).map(|(size, step)| (size - 1) * step);
    (1 + ends.sum::<i64>()).max(0) as usize
}
