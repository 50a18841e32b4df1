//! A model's data, and the trainer that suits it.

use super::Model;
use crate::{Adam, Dataset, Result, Schedule, Trainer};

/// A [`Model`] that has not been trained yet, with its encoded rows.
#[derive(Debug)]
pub struct Training {
    pub(super) model: Model,
    pub(super) data: Dataset,
    pub(super) held_out: Option<Dataset>,
    pub(super) notes: Vec<String>,
    pub(super) seed: u64,
}

impl Training {
    /// What was decided about the target, each column and the network, a line for each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The learning rate of [`trainer`](Self::trainer).
    pub fn learning_rate(&self) -> f64 {
        if self.model.mlp.layers().len() == 1 { 0.02 } else { 3e-3 }
    }

    /// Adam with a cosine decay, for about 10,000 steps and at least 15 epochs. Where rows are held
    /// out, it stops once a quarter of those epochs bring no gain, and keeps the best weights.
    pub fn trainer<'a>(&self) -> Trainer<'a> {
        let rows = self.data.rows();
        // A linear model should reach its optimum, which the noise of small batches would blur.
        let batch_size = match (self.model.mlp.layers().len(), rows) {
            (1, _) => 1024,
            (_, ..10_000) => 32,
            _ => 128,
        };
        let epochs = (10_000 / rows.div_ceil(batch_size)).max(15);
        let trainer = Trainer::new(Adam::new(self.learning_rate())).schedule(Schedule::Cosine);
        let trainer = trainer.batch_size(batch_size).seed(self.seed);
        match &self.held_out {
            Some(data) => {
                let epochs = epochs.min(400);
                trainer.epochs(epochs).validation(data.clone()).early_stopping((epochs / 4).max(10))
            }
            None => trainer.epochs(epochs),
        }
    }

    /// Trains the model.
    pub fn fit(self, trainer: Trainer) -> Result<Model> {
        let Self { mut model, data, .. } = self;
        model.description.history = trainer.fit(&mut model.mlp, model.description.loss, &data)?;
        Ok(model)
    }
}
