//! The outputs that predict one target: their loss, and their calibration.

use std::ops::Range;

use credence_kernels::loss;
use ndarray::ArrayView2;

use crate::Loss;
use crate::loss::Target;

#[derive(Debug, Clone)]
pub(super) struct Head {
    pub loss: Loss,
    pub outputs: Range<usize>,
    /// Under the squared error, the output that learns the standard deviation. Only training uses it.
    pub spread: Option<usize>,
}

/// Each member's β for the β-NLL loss (Seitzer et al., 2022). At 1 the mean gets the gradient of the
/// squared error. At 0 noisy rows count for less, which suits targets such as prices. Neither is
/// better on all tables, and an ensemble of both beats each.
const BETAS: [f32; 5] = [0.0, 1.0, 0.0, 1.0, 0.5];
/// Of a standardised target. It keeps the rows that are easy from taking all of the gradient.
const MIN_STD_DEV: f32 = 0.02;
/// What logits may be multiplied by. A few rows that are all right would ask for infinity.
const FACTORS: [f32; 2] = [0.1, 1.5];

impl Head {
    /// The heads of targets with these losses and counts of outputs. Their spreads come last.
    pub fn all(targets: &[(Loss, usize)]) -> Vec<Self> {
        let (mut end, mut spreads) = (0, targets.iter().map(|target| target.1).sum()..);
        let head = |&(loss, count): &(Loss, usize)| {
            end += count;
            let spread = if loss == Loss::SquaredError { spreads.next() } else { None };
            Self { loss, outputs: end - count..end, spread }
        };
        targets.iter().map(head).collect()
    }

    pub fn classifies(&self) -> bool {
        matches!(self.loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy)
    }

    /// Its loss on a row of all heads' `outputs`, times `weight`. It writes the slopes that `member`
    /// learns from. A missing target has no loss, and leaves them alone.
    pub fn train(
        &self,
        outputs: &[f32],
        target: f32,
        weight: f32,
        member: usize,
        slopes: &mut [f32],
    ) -> f32 {
        let own = || self.outputs.clone();
        let loss = self.loss(&outputs[own()], target, weight, &mut slopes[own()]);
        if let Some(spread) = self.spread.filter(|_| !target.is_nan()) {
            let (mean, raw) = (self.outputs.start, outputs[spread]);
            let weight =
                weight * loss::std_dev(raw, MIN_STD_DEV).powf(2.0 * BETAS[member % BETAS.len()]);
            let (_, by) = loss::gaussian([outputs[mean], raw], MIN_STD_DEV, target);
            [slopes[mean], slopes[spread]] = by.map(|slope| weight * slope);
        }
        loss
    }

    /// As [`Loss::with_gradient`], on its own outputs.
    pub fn loss(&self, outputs: &[f32], target: f32, weight: f32, slopes: &mut [f32]) -> f32 {
        let target = match self.loss {
            _ if target.is_nan() => return 0.0,
            Loss::CrossEntropy => Target::Class(target as usize),
            _ => Target::Values(&[target]),
        };
        self.loss.with_gradient(outputs, target, weight, slopes)
    }

    /// Temperature scaling (Guo et al., 2017): the factor on the `logits` that gives the least loss
    /// for these targets and weights. The loss is convex in it, so this bisects on the derivative.
    pub fn inverse_temperature(&self, logits: ArrayView2<f32>, cases: &[(f32, f32)]) -> f32 {
        if !self.classifies() {
            return 1.0;
        }
        let (mut scaled, mut slopes) = (vec![0.0; logits.ncols()], vec![0.0; logits.ncols()]);
        let mut derivative = |factor: f32| {
            let known = logits.outer_iter().zip(cases).filter(|(_, case)| !case.0.is_nan());
            let of_row = known.map(|(logits, &(target, weight))| {
                scaled.iter_mut().zip(logits).for_each(|(scaled, logit)| *scaled = factor * logit);
                self.loss(&scaled, target, weight, &mut slopes);
                slopes.iter().zip(logits).map(|(slope, logit)| slope * logit).sum::<f32>()
            });
            of_row.sum::<f32>()
        };
        let [mut low, mut high] = FACTORS;
        for _ in 0..8 {
            let middle = (low * high).sqrt();
            *if derivative(middle) > 0.0 { &mut high } else { &mut low } = middle;
        }
        (low * high).sqrt()
    }

    /// Whether a classifier's own `outputs` choose the `target`.
    pub fn is_right(outputs: &[f32], target: f32) -> bool {
        match outputs {
            [logit] => (*logit > 0.0) == (target > 0.5),
            _ => outputs.iter().all(|&logit| logit <= outputs[target as usize]),
        }
    }
}
