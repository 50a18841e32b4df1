//! In place of `torch`, without the feature. Another crate may still have given `nn` a GPU.

use std::sync::Arc;

use credence_kernels::Matrix;
use nn::{Device, Objective};

use crate::loss::Loss;
use crate::network::Space;
use crate::{Cnp, Result};

pub(crate) fn select(device: Device) -> Result<Device> {
    match device {
        Device::Cuda(index) => Err(nn::Error::NoTorch { index }.into()),
        _ => Ok(Device::Cpu),
    }
}

pub(crate) fn with_autograd<'a>(own: Objective<'a>, _: &Loss, _: Device) -> Result<Objective<'a>> {
    Ok(own)
}

impl Cnp {
    pub(crate) fn encode_on_torch(&self, _: &Space, _: &[f32]) -> Result<Vec<Arc<Matrix>>> {
        unreachable!("only the CPU can be selected")
    }

    pub(crate) fn decode_on_torch(
        &self,
        _: &Space,
        _: &[Arc<Matrix>],
        _: &[f32],
    ) -> Result<Arc<Matrix>> {
        unreachable!("only the CPU can be selected")
    }
}
