//! One step's update of the weights, as plain numbers that the CPU and the GPU both read.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Optimizer;

/// The optimizer at one step. `cuda/update.cu` has its twin.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rule {
    /// The learning rate, with Adam's correction of the mean.
    pub rate: f32,
    /// The multiple of the weight that is added to its gradient.
    l2: f32,
    /// What decoupled decay multiplies the weight by.
    pub shrink: f32,
    /// SGD's momentum, or 1 - beta1.
    first: f32,
    /// 1 - beta2.
    second: f32,
    /// Adam's correction of the root of the mean square.
    correction: f32,
    epsilon: f32,
    method: u32,
}

const PLAIN: u32 = 0;
const MOMENTUM: u32 = 1;
const NESTEROV: u32 = 2;
const ADAM: u32 = 3;

impl Rule {
    /// The rule for `step`, from 0, with the learning rate multiplied by `factor`.
    pub fn new(optimizer: &Optimizer, step: usize, factor: f64) -> Self {
        let rate = optimizer.learning_rate() * factor;
        match optimizer {
            Optimizer::Sgd(sgd) => Self {
                rate: rate as f32,
                l2: sgd.weight_decay as f32,
                shrink: 1.0,
                first: sgd.momentum as f32,
                method: match (sgd.momentum > 0.0, sgd.nesterov) {
                    (false, _) => PLAIN,
                    (true, false) => MOMENTUM,
                    (true, true) => NESTEROV,
                },
                ..Self::zeroed()
            },
            Optimizer::Adam(adam) => {
                let [mean_bias, square_bias] = adam.betas.map(|b| 1.0 - b.powf(step as f64 + 1.0));
                let decay = adam.weight_decay;
                let (l2, decoupled) = if adam.decoupled { (0.0, decay) } else { (decay, 0.0) };
                Self {
                    rate: (rate / mean_bias) as f32,
                    l2: l2 as f32,
                    shrink: (1.0 - rate * decoupled) as f32,
                    first: (1.0 - adam.betas[0]) as f32,
                    second: (1.0 - adam.betas[1]) as f32,
                    correction: square_bias.sqrt().recip() as f32,
                    epsilon: adam.epsilon as f32,
                    method: ADAM,
                }
            }
        }
    }

    /// Its kind, as `cuda/update.cu` numbers them.
    pub fn method(&self) -> u32 {
        self.method
    }

    /// How many running means the optimizer keeps for each weight.
    pub fn moments(&self) -> usize {
        match self.method {
            PLAIN => 0,
            ADAM => 2,
            _ => 1,
        }
    }

    /// Updates `block` in one pass. It is inlined so that it takes its caller's instruction set.
    #[inline(always)]
    pub fn apply(self, block: Block, gradients: &[f32]) {
        let Self { rate, l2, shrink, first, second, correction, epsilon, method } = self;
        let pairs = block.weights.iter_mut().zip(gradients);
        match method {
            PLAIN => {
                pairs.for_each(|(weight, gradient)| *weight -= rate * (gradient + l2 * *weight))
            }
            ADAM => {
                for (((weight, gradient), mean), square) in
                    pairs.zip(block.means).zip(block.squares)
                {
                    let gradient = gradient + l2 * *weight;
                    *mean = flush(*mean + first * (gradient - *mean));
                    *square = flush(*square + second * (gradient * gradient - *square));
                    let direction = *mean / (square.sqrt() * correction + epsilon);
                    *weight = flush(*weight * shrink - rate * direction);
                }
            }
            _ => {
                let (own, past) = if method == NESTEROV { (1.0, first) } else { (0.0, 1.0) };
                for ((weight, gradient), mean) in pairs.zip(block.means) {
                    let gradient = gradient + l2 * *weight;
                    *mean = flush(first * *mean + gradient);
                    *weight -= rate * (own * gradient + past * *mean);
                }
            }
        }
    }
}

/// A stretch of the weights on the CPU, with its running means. Those not kept are empty.
#[derive(Default)]
pub(crate) struct Block<'a> {
    pub weights: &'a mut [f32],
    pub means: &'a mut [f32],
    pub squares: &'a mut [f32],
}

impl Block<'_> {
    /// The weights in `range`.
    pub fn part(&mut self, range: Range<usize>) -> Block<'_> {
        let [weights, means, squares] = [&mut self.weights, &mut self.means, &mut self.squares]
            .map(|all| all.get_mut(range.clone()).unwrap_or_default());
        Block { weights, means, squares }
    }

    /// Splits off the first `count` weights, or all if there are fewer.
    pub fn take_front(&mut self, count: usize) -> Self {
        let [weights, means, squares] = [&mut self.weights, &mut self.means, &mut self.squares]
            .map(|part| part.split_off_mut(..count.min(part.len())).unwrap_or_default());
        Self { weights, means, squares }
    }
}

/// A mean whose gradient stays zero decays into subnormal numbers, on which CPUs are slow.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
