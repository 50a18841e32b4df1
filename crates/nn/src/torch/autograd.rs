//! Gradients by libtorch's autograd.

use tch::Tensor;

use super::convert::{download, upload, views};
use super::{Pass, mlp};
use crate::parameter::Parameter;
use crate::rng::Purpose;
use crate::share::Share;
use crate::train::Settings;
use crate::train::objective::Home;
use crate::train::plan::Plan;
use crate::train::state::State;
use crate::train::update::Gradient;
use crate::{Dataset, Error, Objective, Result, Rng, Score, examples};

/// An objective, with tensors for its parameters.
pub(super) struct Autograd<'a, 'o> {
    objective: &'a Objective<'o>,
    settings: Settings,
    all: Vec<Tensor>,
    /// Those that are not frozen, and where each lies in the trainer's buffers.
    pub trained: Vec<Tensor>,
    layout: Vec<Parameter>,
}

impl<'a, 'o> Autograd<'a, 'o> {
    /// Parameters that are kept on the host get tensors of their own, on the objective's device.
    pub fn new(objective: &'a Objective<'o>, settings: Settings, state: &State) -> Result<Self> {
        let handles = |all: &[Tensor]| Vec::from_iter(all.iter().map(Tensor::shallow_clone));
        let (all, trained) = match &objective.home {
            Home::Tensors(tensors) => (handles(&tensors.0), tensors.trained()),
            Home::Host(..) => {
                let copy = Tensor::f_from_slice(state.weights)?.f_to(objective.device.for_tch())?;
                let views = views(&copy, state.parameters).into_iter();
                let all = Vec::from_iter(views.map(|view| view.data().set_requires_grad(true)));
                (handles(&all), all)
            }
        };
        Ok(Self { objective, settings, all, trained, layout: state.parameters.to_vec() })
    }

    /// The mean loss of a training `batch`, and its gradient by each trained tensor.
    pub fn gradients(&self, batch: &[Tensor], rng: Rng) -> Result<(Tensor, Vec<Tensor>)> {
        let forward = || self.loss(batch, &mut Pass { training: true, rng });
        let loss = self.settings.precision.around_forward(forward)?;
        if loss.numel() != 1 {
            return Err(Error::shape("the loss", &loss, "one number, the mean over the batch,"));
        }
        if !loss.requires_grad() {
            return Err(Error::Data("the loss does not depend on the parameters".into()));
        }
        let gradients = Tensor::f_run_backward(&[&loss], &self.trained, false, false)?;
        Ok((loss.detach().f_to_kind(tch::Kind::Float)?.f_view(1)?, gradients))
    }

    fn loss(&self, batch: &[Tensor], pass: &mut Pass) -> Result<Tensor> {
        let loss = self.objective.tensor_loss.as_ref().expect("no other objective comes here");
        loss(&self.all, batch, pass)
    }
}

impl Gradient for Autograd<'_, '_> {
    fn differentiate(
        &mut self,
        _: &[f32],
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> Result<f32> {
        let batch = plan.data.select(&plan.rows_of(step)[share.rows.clone()])?.tensors();
        let rng = Rng::stream(self.settings.seed, Purpose::Step, plan.first_step + step);
        let (loss, gradients) = self.gradients(&batch, rng.sharing(share))?;
        download(&gradients, &self.layout, gradient)?;
        Ok(loss.f_double_value(&[0])? as f32)
    }

    fn score(&self, _: &[f32], data: &Dataset) -> Result<Score> {
        if let Some((architecture, loss)) = self.objective.mlp {
            return examples::score(data, loss, |x| mlp::predict_with(architecture, &self.all, x));
        }
        let (_no_gradients, device) = (tch::no_grad_guard(), self.objective.device.for_tch());
        let rng = Rng::stream(self.settings.seed, Purpose::Validation, 0);
        let (mut pass, mut total) =
            (Pass { training: false, rng }, Tensor::from(0.0).f_to(device)?);
        for batch in data.batches(self.settings.batch_size) {
            let batch = batch?;
            total += self.loss(&batch.tensors_on(device)?, &mut pass)?.f_sum(None)?
                * batch.rows() as i64;
        }
        Ok(Score { loss: total.f_double_value(&[])? / data.rows() as f64, accuracy: None })
    }

    fn method(&self) -> &'static str {
        "autograd"
    }

    fn load(&self, weights: &mut [f32]) -> Result<()> {
        download(&self.trained, &self.layout, weights)
    }

    fn store(&self, weights: &[f32]) -> Result<()> {
        upload(weights, &self.layout, &self.trained)
    }
}
