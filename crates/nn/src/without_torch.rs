//! In place of `torch`, without the feature. There is no GPU, and no tensor can be made.

use credence_kernels::Matrix;
use ndarray::{Array2, ArrayView2};

use crate::parameter::Parameter;
use crate::train::Settings;
use crate::train::plan::Plan;
use crate::train::state::State;
use crate::train::stepper::Stepper;
use crate::{Architecture, Error, Loss, Mlp, Objective, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Never {}

pub(crate) type ElementType = Never;
pub(crate) type Tensors = Never;
pub(crate) type TensorLoss<'a> = &'a Never;

impl Never {
    pub fn is_floating_point(self) -> bool {
        match self {}
    }

    pub fn convert<T>(self, _: &[u8]) -> Result<Vec<T>> {
        match self {}
    }

    pub fn change_on_host<T>(self, _: impl FnOnce(&[Parameter], &mut [f32]) -> T) -> T {
        match self {}
    }
}

#[derive(Debug, Default)]
pub(crate) struct Mirror {}

impl Mirror {
    pub fn read(&self, _: &Architecture) -> Result<Option<Matrix>> {
        Ok(None)
    }

    pub fn write(&self, _: &Architecture, _: &[f32]) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn device_count() -> usize {
    0
}

pub(crate) fn check_gpu(index: usize) -> Result<()> {
    Err(Error::NoTorch { index })
}

pub(crate) fn set_num_threads(_: usize) {}

pub(crate) fn mlp_loss(_: &Architecture, _: Loss) -> Option<TensorLoss<'_>> {
    None
}

pub(crate) fn frozen_objective(_: &Mlp, _: Loss) -> Option<Objective<'_>> {
    None
}

pub(crate) fn predict(_: &Mlp, _: ArrayView2<f32>) -> Result<Array2<f32>> {
    Err(Error::NoTorch { index: 0 })
}

pub(crate) fn stepper<'a>(
    _: &'a Objective,
    _: Settings,
    _: &mut State,
    _: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    Err(Error::NoTorch { index: 0 })
}
