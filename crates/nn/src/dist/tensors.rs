//! The arithmetic that the algebra of named distributions needs, on tensors.

use prob::named::Backend;
use tch::{Kind, Tensor};

use super::Factor;
use super::factor::Fixed;
use crate::{Error, Result, Rng};

/// The [`Backend`] whose values are tensors.
#[derive(Debug, Clone, Copy)]
pub struct Tensors;

impl Backend for Tensors {
    type Value = Tensor;
    type Rng = Rng;
    type Error = Error;
    type Factor = dyn Factor;

    fn share(value: &Tensor) -> Tensor {
        value.shallow_clone()
    }

    fn detach(value: &Tensor) -> Tensor {
        value.detach()
    }

    fn gradient_only(value: &Tensor) -> Tensor {
        value - value.detach()
    }

    fn shape(value: &Tensor) -> Vec<usize> {
        value.size().into_iter().map(|size| size as usize).collect()
    }

    fn reshape(value: &Tensor, shape: &[usize]) -> Result<Tensor> {
        Ok(value.f_reshape(shape.iter().map(|&size| size as i64).collect::<Vec<_>>())?)
    }

    fn stack(values: Vec<Tensor>) -> Result<Tensor> {
        Ok(if let [only] = &values[..] { only.unsqueeze(0) } else { Tensor::f_stack(&values, 0)? })
    }

    fn choose(index: &Tensor, options: &Tensor) -> Result<Tensor> {
        let index = states(index, options.size()[0], "a switch's index")?.f_to(options.device())?;
        let rows = Tensor::f_arange(index.size()[0], (Kind::Int64, index.device()))?;
        Ok(options.f_index(&[Some(index), Some(rows)])?)
    }

    fn add(left: Tensor, right: Tensor) -> Result<Tensor> {
        Ok(left.f_add(&right)?)
    }

    fn multiply(left: &Tensor, right: &Tensor) -> Result<Tensor> {
        Ok(left.f_mul(right)?)
    }

    fn power(value: &Tensor, exponent: f64) -> Result<Tensor> {
        Ok(value.f_pow_tensor_scalar(exponent)?)
    }

    fn ln_sum_exp(value: &Tensor, offset: f64) -> Result<Tensor> {
        Ok(value.f_logsumexp(0, false)? + offset)
    }

    fn normal(mean: Tensor, std_dev: Tensor) -> Box<dyn Factor> {
        Box::new(Fixed::normal(mean, std_dev))
    }
}

/// `values` as indices below `count`. Looking at them would wait for a GPU, so only the CPU checks.
pub(super) fn states(values: &Tensor, count: i64, name: &'static str) -> Result<Tensor> {
    let indices = values.f_to_kind(Kind::Int64)?;
    if !values.device().is_cuda() {
        let wrong = values.masked_select(&indices.clamp(0, count - 1).ne_tensor(values));
        if wrong.numel() > 0 {
            let allowed = format!("a whole number from 0 to {}", count - 1);
            Error::check(false, name, wrong.double_value(&[0]), &allowed)?;
        }
    }
    Ok(indices)
}
