//! One step's update of the weights, as plain numbers that the CPU and the GPU both read.

use bytemuck::{Pod, Zeroable};
use tch::Tensor;

use crate::Optimizer;

/// The optimizer at one step.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rule {
    /// The learning rate, with Adam's correction of the mean.
    rate: f32,
    /// The multiple of the weight that is added to its gradient.
    l2: f32,
    /// What decoupled decay multiplies the weight by.
    shrink: f32,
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

    /// How many running means the optimizer keeps for each weight.
    pub fn moments(&self) -> usize {
        match self.method {
            PLAIN => 0,
            ADAM => 2,
            _ => 1,
        }
    }

    /// [`apply`](Self::apply) on a GPU. It takes only the method from `self`. The numbers come from
    /// `fields`, a rule's floats on the device, so that a replayed graph follows the schedule.
    pub fn apply_to_tensors(
        self,
        fields: &Tensor,
        weights: &mut Tensor,
        moments: &[Tensor],
        gradients: &mut Tensor,
    ) -> crate::Result<()> {
        let [rate, l2, shrink, first, second, correction, epsilon, _] = &fields.unbind(0)[..]
        else {
            unreachable!("a rule has eight fields");
        };
        let _ = gradients.f_addcmul_(weights, l2)?;
        // The gradients' buffer becomes the direction of the step.
        match &mut moments.iter().map(Tensor::shallow_clone).collect::<Vec<_>>()[..] {
            [mean, square] => {
                let _ = mean.f_lerp_tensor_(gradients, first)?;
                let _ = square.f_lerp_tensor_(&gradients.f_square_()?, second)?;
                let mut root = square.f_sqrt_out(gradients)?.f_mul_(correction)?;
                let _ = mean.f_div_out(gradients, &root.f_add_(epsilon)?)?;
                let _ = weights.f_mul_(shrink)?;
            }
            [mean] => {
                let _ = mean.f_mul_(first)?.f_add_(gradients)?;
                match self.method {
                    NESTEROV => drop(gradients.f_addcmul_(mean, first)?),
                    _ => gradients.f_copy_(mean)?,
                }
            }
            _ => {}
        }
        Ok(weights.f_addcmul_(gradients, &rate.neg()).map(drop)?)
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
    /// The same stretch, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Block<'_> {
        Block { weights: self.weights, means: self.means, squares: self.squares }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convert::to_vec;
    use crate::{Adam, Rng, Sgd};

    #[test]
    fn a_gpus_way_of_updating_gives_the_cpus_weights() {
        let (sgd, adam) = (Sgd::new(0.1).weight_decay(0.1), Adam::new(0.1).epsilon(0.01));
        let sgds = [sgd, sgd.momentum(0.9), sgd.nesterov(0.9)].map(Optimizer::from);
        let adams = [adam.weight_decay(0.1), adam.decoupled_weight_decay(0.1)].map(Optimizer::from);
        for optimizer in sgds.iter().chain(&adams) {
            let mut rng = Rng::new(0);
            let mut weights = rng.normal(&[20], tch::Device::Cpu).unwrap();
            let count = Rule::new(optimizer, 0, 1.0).moments();
            let moments: Vec<_> = (0..count).map(|_| weights.zeros_like()).collect();
            let (mut plain, mut means, mut squares) =
                (to_vec(&weights).unwrap(), [0.0; 20], [0.0; 20]);
            for step in 0..10 {
                let rule = Rule::new(optimizer, step, 1.0);
                let mut gradients = rng.normal(&[20], tch::Device::Cpu).unwrap();
                let block = Block { weights: &mut plain, means: &mut means, squares: &mut squares };
                rule.apply(block, &to_vec(&gradients).unwrap());
                let fields = Tensor::from_slice::<f32>(bytemuck::cast_slice(&[rule]));
                rule.apply_to_tensors(&fields, &mut weights, &moments, &mut gradients).unwrap();
            }
            assert!(
                weights.allclose(&Tensor::from_slice(&plain), 0.0, 1e-5, false),
                "{optimizer:?}"
            );
        }
    }
}
