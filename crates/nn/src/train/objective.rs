//! What the trainer minimises.

use tch::Tensor;

use crate::convert::memory;
use crate::rng::Purpose;
use crate::{Dataset, Loss, Mlp, Result, Rng, Score};

/// Parameters, and a loss that depends on them and on a batch.
pub struct Objective<'a> {
    pub(super) parameters: Vec<Tensor>,
    pub(super) loss: Box<LossFn<'a>>,
    /// Set where the loss is just this MLP's.
    pub(super) mlp: Option<(&'a Mlp, Loss)>,
    cpu_loss: Option<Box<CpuLossFn<'a>>>,
    /// Their size, and where each begins.
    pub(super) square_layers: (usize, Vec<usize>),
}

type LossFn<'a> = dyn Fn(&[Tensor], &mut Pass) -> Result<Tensor> + 'a;
type CpuLossFn<'a> = dyn Fn(&[Tensor], &[f32], Option<&mut [f32]>) -> Result<f32> + Sync + 'a;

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
        let parameters = parameters.into_iter().collect();
        Self {
            parameters,
            loss: Box::new(loss),
            mlp: None,
            cpu_loss: None,
            square_layers: (0, Vec::new()),
        }
    }

    /// Gives an objective of one contiguous parameter a faster way to the same loss on the CPU.
    /// `loss(batch, weights, gradient)` overwrites the `gradient`, where it is asked for one.
    /// [`Trainer::fused_kernels`](crate::Trainer::fused_kernels) turns it off.
    #[must_use]
    pub fn with_cpu_loss(
        self,
        loss: impl Fn(&[Tensor], &[f32], Option<&mut [f32]>) -> Result<f32> + Sync + 'a,
    ) -> Self {
        Self { cpu_loss: Some(Box::new(loss)), ..self }
    }

    /// Says where, in an objective of one contiguous parameter, the layers of `size` by `size`
    /// weights begin, for [`Adam::muon`](crate::Adam::muon). `size` is a multiple of 16.
    #[must_use]
    pub fn with_square_layers(self, size: usize, offsets: impl IntoIterator<Item = usize>) -> Self {
        Self { square_layers: (size, offsets.into_iter().collect()), ..self }
    }

    /// Whether [`by_cpu_loss`](Self::by_cpu_loss) can be called.
    pub(super) fn has_cpu_loss(&self) -> bool {
        let suits = |only: &Tensor| only.device() == tch::Device::Cpu && only.is_contiguous();
        self.cpu_loss.is_some() && matches!(&self.parameters[..], [only] if suits(only))
    }

    /// The mean loss of `batch`. Its gradient goes to the front of `gradient`.
    pub(super) fn by_cpu_loss(
        &self,
        batch: &[Tensor],
        gradient: Option<&mut [f32]>,
    ) -> Result<f32> {
        // SAFETY: the trainer changes the weights only between calls.
        let weights = unsafe { &*memory::<f32>(&self.parameters[0]) };
        let loss = self.cpu_loss.as_ref().expect("the caller has asked whether there is one");
        loss(batch, weights, gradient.map(|all| &mut all[..weights.len()]))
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
            let loss = match self.has_cpu_loss() {
                true => self.by_cpu_loss(&batch, None)?.into(),
                false => (self.loss)(&batch, &mut pass)?.f_sum(None)?,
            };
            total += loss * batch[0].size()[0];
        }
        Ok(Score { loss: total.double_value(&[]) / data.rows() as f64, accuracy: None })
    }
}
