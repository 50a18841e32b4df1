//! Taking a linear model the rest of the way to its optimum.
//!
//! People read its coefficients, and Adam stops far short where columns are nearly collinear or
//! have outliers. This is L-BFGS (Nocedal, 1980) in f64, on inputs that are made uncorrelated.

use tch::{Kind, Tensor};

use crate::{Dataset, Loss, Mlp, Result};

const MOST_STEPS: usize = 1000;
/// How many earlier steps stand in for the curvature.
const MEMORY: usize = 20;

/// Where the search got to.
pub(super) struct Optimum {
    pub loss: f64,
    pub is_reached: bool,
    /// In how many directions the inputs and the bias do not vary.
    pub idle: usize,
}

/// Moves the one layer of `mlp` to the least loss on `data`. Of several such weights, it takes the
/// smallest.
pub(super) fn settle(mlp: &mut Mlp, loss: Loss, data: &Dataset) -> Result<Optimum> {
    let double = |tensor: &Tensor| match tensor.is_floating_point() {
        true => tensor.detach().to(tch::Device::Cpu).to_kind(Kind::Double),
        false => tensor.to(tch::Device::Cpu),
    };
    let batch: Vec<Tensor> = loss.prepare(mlp, data)?.tensors().iter().map(double).collect();
    let layer = &mlp.layers()[0];
    let (mut inputs, mut weights) = (batch[0].shallow_clone(), double(&layer.weight).tr());
    if let Some(bias) = &layer.bias {
        inputs = inputs.f_constant_pad_nd([0, 1])?;
        let _ = inputs.select(1, -1).fill_(1.0);
        weights = Tensor::cat(&[weights, double(bias).unsqueeze(0)], 0);
    }
    // Directions in which the inputs do not vary beyond f32's rounding get no weight.
    let (variances, axes) =
        (inputs.tr().matmul(&inputs) / data.rows() as f64).f_linalg_eigh("L")?;
    let varying = variances.gt_tensor(&(variances.max() * 1e-13)).nonzero().view(-1);
    let (idle, axes) = (variances.numel() - varying.numel(), axes.index_select(1, &varying));
    let whiten = &axes / variances.index_select(0, &varying).sqrt();
    let weights = axes.matmul(&axes.tr().matmul(&weights));

    let moved = |shift: &Tensor| &weights + whiten.matmul(shift);
    let start = whiten.tr().matmul(&weights).zeros_like();
    let (shift, least, ended) =
        minimise(start, |shift| loss.of(&inputs.matmul(&moved(shift)), &batch))?;
    let (weights, count) = (moved(&shift), mlp.inputs() as i64);
    layer.weight.detach().f_copy_(&weights.narrow(0, 0, count).tr())?;
    if let Some(bias) = &layer.bias {
        bias.detach().f_copy_(&weights.get(count))?;
    }
    Ok(Optimum { loss: least, is_reached: ended, idle })
}

fn minimise(
    mut point: Tensor,
    function: impl Fn(&Tensor) -> Tensor,
) -> Result<(Tensor, f64, bool)> {
    let at = |point: &Tensor| -> Result<(f64, Tensor)> {
        let point = point.detach().set_requires_grad(true);
        let value = function(&point);
        Ok((
            value.double_value(&[]),
            Tensor::f_run_backward(&[&value], &[&point], false, false)?.remove(0),
        ))
    };
    let (mut value, mut gradient) = at(&point)?;
    let mut past: Vec<(Tensor, Tensor)> = Vec::new();
    for _ in 0..MOST_STEPS {
        let mut step = -newton_step(&gradient, &past);
        // The step is halved until it gains a share of what its slope promises.
        let (next_value, next_gradient) = loop {
            let promised = -dot(&step, &gradient);
            if promised.is_nan() || promised < 1e-15 {
                return Ok((point, value, true));
            }
            let next = at(&(&point + &step))?;
            if next.0 <= value - 1e-4 * promised {
                break next;
            }
            step *= 0.5;
        };
        point += &step;
        let change = &next_gradient - &gradient;
        past.extend((dot(&step, &change) > 0.0).then_some((step, change)));
        past.drain(..past.len().saturating_sub(MEMORY));
        (value, gradient) = (next_value, next_gradient);
    }
    Ok((point, value, false))
}

/// `gradient` over the curvature that the `past` steps and their changes of gradient imply.
fn newton_step(gradient: &Tensor, past: &[(Tensor, Tensor)]) -> Tensor {
    let (mut result, mut shares) = (gradient.copy(), Vec::new());
    for (step, change) in past.iter().rev() {
        shares.push(dot(step, &result) / dot(step, change));
        result -= change * shares[shares.len() - 1];
    }
    result *= past.last().map_or(1.0, |(step, change)| dot(step, change) / dot(change, change));
    for ((step, change), share) in past.iter().zip(shares.into_iter().rev()) {
        result += step * (share - dot(change, &result) / dot(step, change));
    }
    result
}

fn dot(a: &Tensor, b: &Tensor) -> f64 {
    (a * b).sum(None).double_value(&[])
}
