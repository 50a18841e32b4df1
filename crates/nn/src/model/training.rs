//! A model's data, and the trainer that suits it.

use super::optimum::Regression;
use super::{Description, Model, Warning};
use crate::{Adam, Dataset, Loss, Optimizer, Result, Schedule, Sgd, Trainer};

/// A [`Model`] that has not been trained yet, with its encoded rows.
#[derive(Debug)]
pub struct Training {
    pub(super) model: Model,
    pub(super) data: Dataset,
    pub(super) held_out: Option<Dataset>,
    /// The rows again, if the model is linear and all of them train it.
    pub(super) regression: Option<Regression>,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<Warning>,
    pub(super) seed: u64,
}

/// An optimizer by name: `adam`, `adamw`, `sgd` or `nesterov`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OptimizerKind {
    /// Adam, with any weight decay added to the gradient.
    #[default]
    Adam,
    /// Adam with decoupled weight decay.
    AdamW,
    /// SGD with momentum.
    Sgd,
    /// SGD with Nesterov's momentum.
    Nesterov,
}

/// A user's choices for [`Training::optimizer`], which fills in the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct OptimizerSettings {
    /// Which optimizer.
    pub kind: OptimizerKind,
    /// By default [`Training::learning_rate`], and ten times that for SGD.
    pub learning_rate: Option<f64>,
    /// SGD's momentum or Adam's first beta, by default 0.9.
    pub momentum: Option<f64>,
    /// By default none, and 0.01 for AdamW.
    pub weight_decay: Option<f64>,
}

/// A linear model should reach its optimum, which the noise of small batches would blur.
const LINEAR_BATCH: usize = 1024;

impl Training {
    /// What was decided about the target, each column and the network, a line for each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What is odd about the table. Training may add more.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The optimizer with these `settings`, for [`Trainer::optimizer`].
    pub fn optimizer(&self, settings: OptimizerSettings) -> Optimizer {
        let rate = |factor| settings.learning_rate.unwrap_or(factor * self.learning_rate());
        let decay = |default| settings.weight_decay.unwrap_or(default);
        let momentum = settings.momentum.unwrap_or(0.9);
        let (adam, sgd) = (Adam::new(rate(1.0)).betas(momentum, 0.999), Sgd::new(rate(10.0)));
        match settings.kind {
            OptimizerKind::Adam => adam.weight_decay(decay(0.0)).into(),
            OptimizerKind::AdamW => adam.decoupled_weight_decay(decay(0.01)).into(),
            OptimizerKind::Sgd => sgd.momentum(momentum).weight_decay(decay(0.0)).into(),
            OptimizerKind::Nesterov => sgd.nesterov(momentum).weight_decay(decay(0.0)).into(),
        }
    }

    /// The learning rate of [`trainer`](Self::trainer).
    pub fn learning_rate(&self) -> f64 {
        if self.model.is_linear() { 0.02 } else { 3e-3 }
    }

    /// Adam with a cosine decay, for about 10,000 steps and at least 15 epochs. Where rows are held
    /// out, it stops once a quarter of those epochs bring no gain, and keeps the best weights.
    pub fn trainer<'a>(&self) -> Trainer<'a> {
        let rows = self.data.rows();
        let batch_size = match (self.model.is_linear(), rows) {
            (true, _) => LINEAR_BATCH,
            (_, ..10_000) => 32,
            _ => 128,
        };
        let epochs = (10_000 / rows.div_ceil(batch_size)).max(15);
        let trainer = Trainer::new(Adam::new(self.learning_rate())).schedule(Schedule::Cosine);
        let trainer = trainer.batch_size(batch_size).seed(self.seed);
        match &self.held_out {
            Some(data) => {
                let epochs = epochs.min(400);
                trainer
                    .suggest_epochs(epochs)
                    .validation(data.clone())
                    .early_stopping((epochs / 4).max(10))
            }
            None => trainer.suggest_epochs(epochs),
        }
    }

    /// Trains the model. One of a table with no hidden layer, held-out rows or weight decay is then
    /// taken to its exact optimum, after about 100 steps unless the epochs were set.
    pub fn fit(mut self, trainer: Trainer) -> Result<Model> {
        self.fit_in_place(trainer).map(|()| self.model)
    }

    /// The same, but [`model`](Self::model) keeps the last good weights if training diverges.
    pub fn fit_in_place(&mut self, mut trainer: Trainer) -> Result<()> {
        let Model { mlp, description: Description { inputs, loss, history, .. } } = &mut self.model;
        let regression = self.regression.as_ref().filter(|_| trainer.is_unpenalised());
        if regression.is_some() {
            trainer =
                trainer.suggest_epochs((100 / self.data.rows().div_ceil(LINEAR_BATCH)).max(1));
        }
        let stop = trainer.stop();
        *history = trainer.fit(mlp, *loss, &self.data)?;
        if let Some(regression) = regression.filter(|_| !history.interrupted)
            && let Some(last) = history.epochs.last_mut()
        {
            let Some(optimum) = regression.settle(&mlp.linear_weights()?, *loss, stop)? else {
                history.interrupted = true;
                return Ok(());
            };
            mlp.set_linear_weights(&optimum.weights)?;
            last.loss = optimum.loss;
            // The inputs of each category sum to 1, as the bias does.
            let ones = inputs.categorical_columns() + usize::from(mlp.architecture().bias);
            if optimum.idle > ones.saturating_sub(1) {
                self.warnings.push(Warning::Collinear);
            }
            let classifies = matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy);
            if !optimum.is_reached || (classifies && last.loss < 1e-6) {
                self.warnings.push(Warning::NoMinimum);
            }
        }
        Ok(())
    }

    /// The model, as far as it has been trained.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The same, without the rows.
    pub fn into_model(self) -> Model {
        self.model
    }
}
