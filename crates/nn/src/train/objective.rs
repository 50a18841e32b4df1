//! What the trainer minimises.

use tch::Tensor;

use crate::rng::Purpose;
use crate::{Dataset, Loss, Mlp, Result, Rng, Score};

/// Parameters, and a loss that depends on them and on a batch.
pub struct Objective<'a> {
    pub(super) parameters: Vec<Tensor>,
    pub(super) loss: Box<LossFn<'a>>,
    /// Set where the loss is just this MLP's.
    pub(super) mlp: Option<(&'a Mlp, Loss)>,
}

type LossFn<'a> = dyn Fn(&[Tensor], &mut Pass) -> Result<Tensor> + 'a;

/// What a loss may depend on beside its batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pass {
    /// False during validation, when dropout should be off.
    pub training: bool,
    /// The source for dropout and sampling. Draw tensors from it: under a CUDA graph they change
    /// at each step, where a number drawn on the host would not.
    pub rng: Rng,
}

impl<'a> Objective<'a> {
    /// Trains any tch module. `parameters` are f32 tensors on one device, such as a
    /// `VarStore`'s `trainable_variables()`. `loss` gets a batch of the [`Dataset`]'s tensors on
    /// that device, and gives the mean loss of its rows.
    ///
    /// On a GPU the calls that `loss` makes are recorded once and replayed, so it must make the
    /// same ones at every step. If it waits for the GPU, the trainer says so and runs plain steps.
    pub fn new(
        parameters: impl IntoIterator<Item = Tensor>,
        loss: impl Fn(&[Tensor], &mut Pass) -> Result<Tensor> + 'a,
    ) -> Self {
        Self { parameters: parameters.into_iter().collect(), loss: Box::new(loss), mlp: None }
    }

    pub(super) fn of_mlp(mlp: &'a Mlp, loss: Loss) -> Self {
        let of_batch = move |batch: &[Tensor], pass: &mut Pass| {
            Ok(loss.of(&mlp.forward_train(&batch[0], &mut pass.rng)?, batch))
        };
        Self { mlp: Some((mlp, loss)), ..Self::new(mlp.parameters(), of_batch) }
    }

    /// Its score on `data`. Whatever is drawn is the same each time, so epochs can be compared.
    pub(super) fn score(&self, data: &Dataset, batch_size: usize, seed: u64) -> Result<Score> {
        if let Some((mlp, loss)) = self.mlp {
            return loss.score(mlp, data);
        }
        let _no_gradients = tch::no_grad_guard();
        let mut pass = Pass { training: false, rng: Rng::stream(seed, Purpose::Validation, 0) };
        let device = self.parameters[0].device();
        let mut total = Tensor::from(0.0).to(device);
        for batch in data.batches(batch_size, device) {
            let batch = batch?;
            total += (self.loss)(&batch, &mut pass)?.f_sum(None)? * batch[0].size()[0];
        }
        Ok(Score { loss: total.double_value(&[]) / data.rows() as f64, accuracy: None })
    }
}
