//! Copying between the host's buffers and libtorch's tensors. No reference to a tensor's memory is
//! ever made, since any handle on that tensor could free it.

use ndarray::{Array, ArrayRef, Dimension};
use tch::kind::Element;
use tch::{Kind, Tensor};

use crate::dataset::{Field, Values};
use crate::parameter::Parameter;
use crate::{Dataset, Error, Result};

/// A copy of `array` on the CPU.
pub fn to_tensor<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Tensor {
    let packed = array.as_standard_layout();
    Tensor::from_slice(packed.as_slice().expect("the layout is standard"))
        .view(&signed(array.shape())[..])
}

/// A copy of `tensor`, from any device. It fails if `D` has another number of dimensions.
pub fn to_array<T: Element + Copy, D: Dimension>(tensor: &Tensor) -> Result<Array<T, D>> {
    let array = Array::from_shape_vec(shape_of(tensor), to_vec(tensor)?)
        .and_then(Array::into_dimensionality);
    array.map_err(|_| Error::shape("a tensor", tensor, format!("rank {}", D::NDIM.unwrap_or(0))))
}

/// The elements of `tensor`, last dimension fastest.
pub(crate) fn to_vec<T: Element + Copy>(tensor: &Tensor) -> Result<Vec<T>> {
    let mut values = vec![T::ZERO; tensor.numel()];
    tensor.f_to_kind(T::KIND)?.f_copy_data(&mut values, tensor.numel())?;
    Ok(values)
}

pub(crate) fn shape_of(tensor: &Tensor) -> Vec<usize> {
    tensor.size().into_iter().map(|size| size as usize).collect()
}

pub(super) fn signed(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}

/// Each parameter's part of the vector `buffer`.
pub(super) fn views(buffer: &Tensor, parameters: &[Parameter]) -> Vec<Tensor> {
    let view = |one: &Parameter| {
        buffer.as_strided(signed(&one.shape), signed(&one.strides), one.range.start as i64)
    };
    parameters.iter().map(view).collect()
}

/// Copies each parameter's part of `buffer` into its tensor.
pub(super) fn upload(buffer: &[f32], parameters: &[Parameter], tensors: &[Tensor]) -> Result<()> {
    // SAFETY: the borrowed tensor is only read, and is dropped with its views before `buffer` is.
    let all = unsafe { borrow(buffer.as_ptr().cast(), &[buffer.len()], Kind::Float) }?;
    let mut pairs = tensors.iter().zip(views(&all, parameters));
    Ok(pairs.try_for_each(|(tensor, part)| tensor.detach().f_copy_(&part))?)
}

/// Copies each tensor into its parameter's part of `buffer`. An undefined one counts as zeros.
pub(super) fn download(
    tensors: &[Tensor],
    parameters: &[Parameter],
    buffer: &mut [f32],
) -> Result<()> {
    // SAFETY: the borrowed tensor is dropped with its views before `buffer` is used again.
    let all = unsafe { borrow(buffer.as_mut_ptr().cast(), &[buffer.len()], Kind::Float) }?;
    copy_each(tensors, &views(&all, parameters))
}

/// Copies each of `sources` into its target. An undefined one counts as zeros.
pub(super) fn copy_each(sources: &[Tensor], targets: &[Tensor]) -> Result<()> {
    for (source, target) in sources.iter().zip(targets) {
        let mut target = target.shallow_clone();
        if source.defined() { target.f_copy_(&source.detach())? } else { drop(target.f_zero_()?) }
    }
    Ok(())
}

/// A contiguous tensor on the memory at `first`.
///
/// # Safety
/// That memory holds `shape` elements of `kind`, and outlives the tensor and its views.
unsafe fn borrow(first: *const u8, shape: &[usize], kind: Kind) -> Result<Tensor> {
    let count = shape.iter().product::<usize>() as i64;
    // SAFETY: the caller vouches for the memory.
    let flat = unsafe { Tensor::f_from_blob(first, &[count], &[1], kind, tch::Device::Cpu) }?;
    Ok(flat.f_view(&signed(shape)[..])?)
}

/// The type of a data set's elements, where that is neither f32 nor i64.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ElementType(Kind);

impl ElementType {
    pub fn is_floating_point(self) -> bool {
        matches!(self.0, Kind::Double | Kind::Half | Kind::BFloat16)
    }

    /// The elements in `bytes`, as another type.
    pub fn convert<T: Element + Copy>(self, bytes: &[u8]) -> Result<Vec<T>> {
        let count = bytes.len() / self.0.elt_size_in_bytes();
        to_vec(&Tensor::f_from_data_size(bytes, &[count as i64], self.0)?)
    }
}

impl Dataset {
    /// A copy of any tensors, from any device. Fails unless they have the same number of rows,
    /// and some.
    pub fn new(tensors: impl IntoIterator<Item = Tensor>) -> Result<Self> {
        let field = |tensor: Tensor| {
            let values = match tensor.f_kind()? {
                Kind::Float => Values::Floats(to_vec(&tensor)?),
                Kind::Int64 => Values::Integers(to_vec(&tensor)?),
                other => {
                    let mut bytes = vec![0; tensor.numel() * other.elt_size_in_bytes()];
                    tensor.f_copy_data_u8(&mut bytes, tensor.numel())?;
                    Values::Other(bytes, ElementType(other))
                }
            };
            Ok(Field::new(shape_of(&tensor), values))
        };
        Self::of_fields(tensors.into_iter().map(field).collect::<Result<_>>()?)
    }

    /// A copy of its arrays, as tensors on the CPU.
    pub fn tensors(&self) -> Vec<Tensor> {
        self.tensors_on(tch::Device::Cpu).expect("the CPU has room for a copy")
    }

    pub(super) fn tensors_on(&self, device: tch::Device) -> Result<Vec<Tensor>> {
        let copy = |field: &Field| {
            let kind = match &*field.values {
                Values::Floats(_) => Kind::Float,
                Values::Integers(_) => Kind::Int64,
                Values::Other(bytes, ElementType(kind)) => {
                    // These bytes may not be aligned for their type.
                    return Ok(Tensor::f_from_data_size(bytes, &signed(&field.shape), *kind)?
                        .f_to(device)?);
                }
            };
            // SAFETY: the field has these elements, and only a copy leaves this function.
            let borrowed = unsafe { borrow(field.bytes().as_ptr(), &field.shape, kind) }?;
            Ok(borrowed.f_to_device_(device, kind, false, true)?)
        };
        self.fields.iter().map(copy).collect()
    }
}
