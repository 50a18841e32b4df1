//! Muon's step for square layers (Jordan et al., 2024): along the momentum, with all its singular
//! values brought near 1, so that weak directions are learnt as fast as strong ones.
//!
//! It is worked out before Adam's update, which keeps the momentum, and then replaces Adam's result.

use ndarray::{ArrayView2, aview1};
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::plan::Plan;
use super::rule::Rule;
use super::state::State;
use crate::convert::memory;
use crate::native::{Product, Start, vectorised};
use crate::{Error, Objective, Optimizer, Result};

/// Each round replaces x by x (a + b xᵀx + c (xᵀx)²).
const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
/// The authors take five. On layers as small as ours, three learn as fast for less work.
const ROUNDS: usize = 3;
/// The root of the mean square of a step, over the learning rate. It is about Adam's.
const SIZE: f32 = 0.2;
const TINY: f32 = 1e-18;

pub(super) struct Muon {
    size: usize,
    offsets: Vec<usize>,
    /// How slowly the momentum moves.
    beta: f64,
    /// Where each of the layers' weights lies, and its next value.
    places: Tensor,
    next: Tensor,
    /// Whether our own kernels take the step, in libtorch's place.
    is_native: bool,
}

impl Muon {
    /// `None` unless the optimizer asks for it.
    pub fn new(
        optimizer: Optimizer,
        objective: &Objective,
        state: &State,
        own_kernels: bool,
    ) -> Result<Option<Self>> {
        let Optimizer::Adam(adam @ crate::Adam { muon: true, .. }) = optimizer else {
            return Ok(None);
        };
        let (size, offsets) = objective.square_layers.clone();
        let area = size.saturating_mul(size);
        let end = offsets.iter().max().map_or(usize::MAX, |last| last.saturating_add(area));
        let fits = size > 0 && size.is_multiple_of(16) && end <= state.weights.numel();
        if !fits || state.parameters.len() > 1 {
            return Err(Error::Data("Muon needs the objective's `with_square_layers`".into()));
        }
        let places = offsets.iter().flat_map(|&first| first as i64..(first + area) as i64);
        let places = Tensor::from_slice(&Vec::from_iter(places)).f_to(state.device())?;
        let next = Tensor::f_zeros(places.size(), (Kind::Float, state.device()))?;
        let is_native = own_kernels && !state.device().is_cuda();
        Ok(Some(Self { size, offsets, beta: adam.betas[0], places, next, is_native }))
    }

    /// Works out the next weights for the step `index` of the plan's epoch.
    pub fn prepare(
        &mut self,
        state: &State,
        gradients: &Tensor,
        plan: &Plan,
        index: usize,
    ) -> Result<()> {
        if !self.is_native {
            return self.by_tensors(state, gradients, plan);
        }
        // SAFETY: these are four separate tensors, and the backward pass is over.
        let [weights, means, gradients, next] =
            [&state.weights, &state.moments[0], gradients, &self.next]
                .map(|all| unsafe { memory::<f32>(all) });
        let (size, area, keep) = (self.size, self.size * self.size, self.beta.powi(2) as f32);
        let Rule { rate, shrink, .. } = plan.rules.0[index];
        // Adam's rate has its correction of the mean in it.
        let bias = 1.0 - self.beta.powf((plan.first_step + index + 1) as f64);
        let length = rate * bias as f32 * SIZE * (size as f32).sqrt();
        let scratch = || vec![0.0; 3 * area];
        next.par_chunks_mut(area).zip(&self.offsets).for_each_init(
            scratch,
            |scratch, (next, &first)| {
                // Nesterov's form: the momentum as two more steps with this gradient would leave it.
                for ((next, mean), gradient) in
                    next.iter_mut().zip(&means[first..]).zip(&gradients[first..])
                {
                    *next = gradient + keep * (mean - gradient);
                }
                orthogonalise(next, size, scratch);
                for (next, weight) in next.iter_mut().zip(&weights[first..]) {
                    *next = weight * shrink - length * *next;
                }
            },
        );
        Ok(())
    }

    /// Puts them in place.
    pub fn apply(&self, state: &State) -> Result<()> {
        if !self.is_native {
            return Ok(state
                .weights
                .shallow_clone()
                .f_index_copy_(0, &self.places, &self.next)
                .map(drop)?);
        }
        // SAFETY: these are separate tensors, and the update is over.
        let [weights, next] = [&state.weights, &self.next].map(|all| unsafe { memory::<f32>(all) });
        for (next, &first) in next.chunks(self.size * self.size).zip(&self.offsets) {
            weights[first..][..next.len()].copy_from_slice(next);
        }
        Ok(())
    }

    /// It goes by the plan's cursor, so that a GPU can replay it.
    fn by_tensors(&mut self, state: &State, gradients: &Tensor, plan: &Plan) -> Result<()> {
        let shape = [self.offsets.len(), self.size, self.size].map(|size| size as i64);
        let [weights, means, gradients] = [&state.weights, &state.moments[0], gradients]
            .map(|all| all.index_select(0, &self.places).view(shape));
        let ahead = gradients.lerp(&means, self.beta.powi(2));
        let mut x = &ahead / (ahead.norm_scalaropt_dim(2, [1, 2], true) + f64::from(TINY));
        let [a, b, c] = POLYNOMIAL.map(f64::from);
        for _ in 0..ROUNDS {
            let gram = x.transpose(1, 2).bmm(&x);
            x = x.f_baddbmm(&x, &gram.f_baddbmm(&gram, &gram, b, c)?, a, 1.0)?;
        }
        let [rate, shrink] = plan.rate_and_shrink();
        let steps = (plan.cursor.narrow(0, 1, 1) + 1).to_kind(Kind::Float);
        let bias = (steps * self.beta.ln()).expm1().neg();
        let length = rate * bias * (f64::from(SIZE) * (self.size as f64).sqrt());
        Ok(self.next.f_copy_(&(weights * shrink - x * length).view(-1))?)
    }
}

fn orthogonalise(x: &mut [f32], size: usize, scratch: &mut [f32]) {
    let (gram, rest) = scratch.split_at_mut(x.len());
    let (factor, before) = rest.split_at_mut(x.len());
    let multiply = |left: &[f32], turned: bool, right: &[f32], result: &mut [f32]| {
        let left = ArrayView2::from_shape((size, size), left).expect("it is square");
        let left = if turned { left.reversed_axes() } else { left };
        Product { left, right, stride: size, columns: size, start: Start::Zero, relu: false }
            .write(result, size);
    };
    let scale = (aview1(x).dot(&aview1(x)).sqrt() + TINY).recip();
    x.iter_mut().for_each(|x| *x *= scale);
    let [a, b, c] = POLYNOMIAL;
    for _ in 0..ROUNDS {
        before.copy_from_slice(x);
        multiply(before, true, before, gram);
        multiply(gram, false, gram, factor);
        vectorised(
            #[inline(always)]
            || factor.iter_mut().zip(&*gram).for_each(|(term, gram)| *term = b * gram + c * *term),
        );
        factor.iter_mut().step_by(size + 1).for_each(|term| *term += a);
        multiply(before, false, factor, x);
    }
}
