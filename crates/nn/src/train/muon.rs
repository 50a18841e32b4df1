//! Muon's step for square layers (Jordan et al., 2024): along the momentum, with all its singular
//! values brought near 1, so that weak directions are learnt as fast as strong ones.
//!
//! It is worked out before Adam's update, which keeps the momentum, and then replaces Adam's result.

use credence_kernels::{Matrix, Product, Start, vectorised};
use ndarray::{ArrayView2, aview1};
use rayon::prelude::*;

use super::rule::{Block, Rule};
use super::state::State;
use crate::{Error, Objective, Optimizer, Result};

/// Each Newton-Schulz iteration replaces x by x (a + b xᵀx + c (xᵀx)²).
pub(crate) const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
/// The authors take five. On layers as small as ours, three learn as fast for less work.
pub(crate) const ROUNDS: usize = 3;
/// The root of the mean square of a step, over the learning rate. It is about Adam's.
pub(crate) const SIZE: f32 = 0.2;
pub(crate) const TINY: f32 = 1e-18;

pub(crate) struct Muon {
    pub size: usize,
    pub offsets: Vec<usize>,
    /// How slowly the momentum moves.
    pub beta: f64,
    /// A row for each layer's next weights.
    next: Matrix,
}

impl Muon {
    /// `None` unless the optimizer asks for it.
    pub fn new(optimizer: Optimizer, objective: &Objective, state: &State) -> Result<Option<Self>> {
        let Optimizer::Adam(adam @ crate::Adam { muon: true, .. }) = optimizer else {
            return Ok(None);
        };
        let (size, offsets) = objective.square_layers.clone();
        let area = size.saturating_mul(size);
        let end = offsets.iter().max().map_or(usize::MAX, |last| last.saturating_add(area));
        let fits = size > 0 && size.is_multiple_of(16) && end <= state.weights.len();
        if !fits || state.parameters.len() > 1 {
            return Err(Error::Data("Muon needs the objective's `with_square_layers`".into()));
        }
        let next = Matrix::zeros(offsets.len(), area);
        Ok(Some(Self { size, offsets, beta: adam.betas[0], next }))
    }

    /// Works out the next weights for the training's `step`, counted from 0.
    pub fn prepare(&mut self, block: &Block, gradients: &[f32], rule: Rule, step: usize) {
        let (Block { weights, means, .. }, Rule { rate, shrink, .. }) = (block, rule);
        let (size, area, keep) = (self.size, self.size * self.size, self.beta.powi(2) as f32);
        // Adam's rate has its correction of the mean in it.
        let bias = 1.0 - self.beta.powf((step + 1) as f64);
        let length = rate * bias as f32 * SIZE * (size as f32).sqrt();
        let scratch = || vec![0.0; 3 * area];
        self.next.floats_mut().par_chunks_mut(area).zip(&self.offsets).for_each_init(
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
    }

    /// Puts them in place.
    pub fn apply(&self, weights: &mut [f32]) {
        for (layer, &first) in self.offsets.iter().enumerate() {
            weights[first..][..self.next.columns()].copy_from_slice(self.next.row(layer));
        }
    }
}

fn orthogonalise(x: &mut [f32], size: usize, scratch: &mut [f32]) {
    let (gram, rest) = scratch.split_at_mut(x.len());
    let (factor, before) = rest.split_at_mut(x.len());
    let multiply = |left: &[f32], transposed: bool, right: &[f32], result: &mut [f32]| {
        let left = ArrayView2::from_shape((size, size), left).expect("it is square");
        let left = if transposed { left.reversed_axes() } else { left };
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
