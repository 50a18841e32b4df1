//! A model's data, and the trainer that suits it.

use credence_kernels::Matrix;
use ndarray::Array2;

use super::optimum::Regression;
use super::{Model, Network, Warning, consecutive, rows_of};
use crate::ensemble::Learner;
use crate::{Adam, Dataset, Loss, Objective, Optimizer, Result, Schedule, Sgd, Trainer};

/// A [`Model`] that has not been trained yet, with its encoded rows.
#[derive(Debug)]
pub struct Training {
    pub(super) model: Model,
    pub(super) data: Dataset,
    pub(super) held_out: Option<Dataset>,
    pub(super) method: Method,
    /// For each target, its values in the held-out rows, or else in those of a linear model.
    pub(super) actual: Vec<Vec<Option<f64>>>,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<Warning>,
    pub(super) seed: u64,
}

#[derive(Debug)]
pub(super) enum Method {
    /// It has the rows again, if the model is linear and all of them train it.
    Plain(Option<Regression>),
    Ensemble {
        learner: Box<Learner>,
        weights: Matrix,
    },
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
    /// Which optimizer. The ensemble's Adam is always AdamW.
    pub kind: OptimizerKind,
    /// By default [`Training::learning_rate`], and ten times that for SGD.
    pub learning_rate: Option<f64>,
    /// SGD's momentum or Adam's first beta, by default 0.9.
    pub momentum: Option<f64>,
    /// By default none; 0.01 for AdamW; and for the ensemble's Adam 0.6, or less from 3,000 rows on.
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
            OptimizerKind::Adam | OptimizerKind::AdamW if self.model.mlp().is_none() => {
                let usual = 0.6 * self.size().max(1.0).powf(-0.4);
                adam.betas(momentum, 0.95).decoupled_weight_decay(decay(usual)).into()
            }
            OptimizerKind::Adam => adam.weight_decay(decay(0.0)).into(),
            OptimizerKind::AdamW => adam.decoupled_weight_decay(decay(0.01)).into(),
            OptimizerKind::Sgd => sgd.momentum(momentum).weight_decay(decay(0.0)).into(),
            OptimizerKind::Nesterov => sgd.nesterov(momentum).weight_decay(decay(0.0)).into(),
        }
    }

    /// The learning rate of [`trainer`](Self::trainer).
    pub fn learning_rate(&self) -> f64 {
        match (self.model.mlp(), self.model.linear()) {
            (None, _) => 5e-3,
            (_, Some(_)) => 0.02,
            _ => 3e-3,
        }
    }

    /// The trainer that suits the model and its data.
    ///
    /// The ensemble gets AdamW on a one-cycle schedule, for about 1,500 steps on 3,000 rows and 3,600
    /// on a million. A plain MLP gets Adam with a cosine decay, for about 10,000 steps and at least
    /// 15 epochs. Where rows are held out, training stops once 30% of those epochs, or 25% for a
    /// plain MLP, bring no gain, and keeps the best weights.
    pub fn trainer<'a>(&self) -> Trainer<'a> {
        let rows = self.data.rows();
        let (schedule, batch_size, epochs, patience) = if self.model.mlp().is_none() {
            let batch_size = ((1.5 * (rows as f64).sqrt()) as usize).clamp(32, 1024);
            let steps = (1500.0 * self.size().powf(0.15)) as usize;
            let epochs = steps.div_ceil(rows.div_ceil(batch_size)).max(3);
            (Schedule::OneCycle, batch_size, epochs, (3 * epochs / 10).max(3))
        } else {
            let batch_size = match (self.model.linear(), rows) {
                (Some(_), _) => LINEAR_BATCH,
                (_, ..10_000) => 32,
                _ => 128,
            };
            let epochs = (10_000 / rows.div_ceil(batch_size)).max(15);
            let epochs = if self.held_out.is_some() { epochs.min(400) } else { epochs };
            (Schedule::Cosine, batch_size, epochs, (epochs / 4).max(10))
        };
        let trainer = Trainer::new(self.optimizer(OptimizerSettings::default())).schedule(schedule);
        let trainer = trainer.batch_size(batch_size).seed(self.seed).suggest_epochs(epochs);
        match &self.held_out {
            Some(data) => trainer.validation(data.clone()).early_stopping(patience),
            None => trainer,
        }
    }

    /// Trains the model, and calibrates its prediction intervals. One of a table with no hidden
    /// layer, held-out rows or weight decay is taken to its exact optimum, after about 100 steps
    /// unless the epochs were set.
    pub fn fit(mut self, trainer: Trainer) -> Result<Model> {
        self.fit_in_place(trainer).map(|()| self.model)
    }

    /// The same, but [`model`](Self::model) keeps the last good weights if training diverges.
    pub fn fit_in_place(&mut self, mut trainer: Trainer) -> Result<()> {
        let Model { network, inputs, targets, history } = &mut self.model;
        let (mlp, regression) = match (network, &mut self.method) {
            (Network::Plain(mlp), Method::Plain(regression)) => (mlp, regression.as_ref()),
            (network, Method::Ensemble { learner, weights }) => {
                trainer.check_validation(self.held_out.as_ref())?;
                let outcome = trainer
                    .minimize(&Objective::of_ensemble(learner, weights.floats_mut()), &self.data);
                let held_out =
                    self.held_out.as_ref().map(|it| learner.held_out(weights.floats(), it));
                *network =
                    Network::Ensemble(learner.ensemble(weights.floats(), held_out.as_ref())?);
                *history = outcome?;
                held_out.inspect(|it| {
                    self.calibrate(&it.outputs, &Vec::from_iter(0..it.outputs.nrows()))
                });
                return Ok(());
            }
            (Network::Ensemble(_), Method::Plain(_)) => unreachable!("an ensemble has its learner"),
        };
        let (loss, exact) = (targets[0].loss, regression.filter(|_| trainer.is_unpenalised()));
        if exact.is_some() {
            trainer =
                trainer.suggest_epochs((100 / self.data.rows().div_ceil(LINEAR_BATCH)).max(1));
        }
        let stop = trainer.stop();
        *history = trainer.fit(mlp, loss, &self.data)?;
        // Unless they are known, all rows count as having the mean leverage.
        let mut leverages =
            vec![(mlp.inputs() + 1) as f64 / self.data.rows() as f64; self.data.rows()];
        if let Some(regression) = exact.filter(|_| !history.interrupted)
            && let Some(last) = history.epochs.last_mut()
        {
            let Some(optimum) = regression.settle(&mlp.linear_weights()?, loss, stop)? else {
                history.interrupted = true;
                return Ok(());
            };
            mlp.set_linear_weights(&optimum.weights)?;
            (last.loss, leverages) = (optimum.loss, optimum.leverages);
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
        let (outputs, rows) = match (regression, &self.held_out) {
            (Some(regression), _) => {
                let outputs = mlp.predict(&regression.inputs)?;
                regression.leave_one_out(outputs, &leverages, loss)
            }
            (_, Some(held_out)) => (
                mlp.predict(&crate::examples::Examples::of(held_out).inputs)?,
                (0..held_out.rows()).collect(),
            ),
            _ => return Ok(()),
        };
        self.calibrate(&outputs, &rows);
        Ok(())
    }

    /// The size of the table beside one of 3,000 rows, by which the ensemble's defaults grow.
    fn size(&self) -> f64 {
        self.data.rows() as f64 / 3000.0
    }

    /// Sets the intervals from the `outputs` for `rows` of those that were not trained on.
    fn calibrate(&mut self, outputs: &Array2<f32>, rows: &[usize]) {
        let places = Vec::from_iter(consecutive(self.model.targets.iter().map(|it| it.outputs())));
        for ((target, at), actual) in self.model.targets.iter_mut().zip(places).zip(&self.actual) {
            let rows = rows_of(outputs).zip(rows);
            target.calibrate(
                rows.filter_map(|(outputs, &row)| Some((&outputs[at.clone()], actual[row]?))),
            );
        }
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
