//! Saving a training in mid-course, and taking it up again.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tch::{Kind, Tensor};

use super::state::State;
use super::{History, Objective, Settings};
use crate::convert::memory;
use crate::store::{self, Stored};
use crate::{Dataset, Result, Schedule};

/// How far a training has come. The schedule, the order of the data and the random numbers all
/// follow from this and the settings.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub history: History,
    /// The loss of each step taken in the unfinished epoch.
    pub losses: Vec<f32>,
    /// On the CPU, the weights after the best epoch.
    #[serde(skip)]
    pub best_weights: Option<Tensor>,
}

/// A checkpoint file, and the training that it belongs to.
pub(super) struct Checkpoint {
    path: PathBuf,
    training: Value,
}

const KIND: &str = "checkpoint";

impl Checkpoint {
    pub fn new(
        path: PathBuf,
        settings: &Settings,
        objective: &Objective,
        steps: usize,
        data: &[Option<&Dataset>],
    ) -> Self {
        let mut training = json!(settings);
        // Under another schedule, a training can be resumed with more epochs.
        training["steps"] = json!((settings.schedule == Schedule::Cosine).then_some(steps));
        training["network"] = json!(objective.mlp.map(|(mlp, loss)| (mlp.architecture(), loss)));
        training["data"] = data.iter().map(|data| data.map(checksum)).collect();
        Self { path, training }
    }

    pub fn save(&self, state: &State, position: &Position) -> Result<()> {
        let tensors = named_views(state, position);
        store::save(&self.path, KIND, &(&self.training, position), &tensors)
    }

    /// Fills `state` from the file, if there is one.
    pub fn resume(&self, state: &State) -> Result<Option<Position>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let mut stored = Stored::read(&self.path)?;
        let (training, mut position): (Value, Position) = stored.description(KIND)?;
        let mut settings = self.training.as_object().into_iter().flatten();
        if let Some((name, _)) = settings.find(|(name, value)| training[name] != **value) {
            let remedy = "repeat that training's settings, or delete the file";
            return Err(stored.fault(format!("its training differs in `{name}`; {remedy}")));
        }
        let on_host = || Tensor::zeros(state.weights.size(), tch::kind::FLOAT_CPU);
        position.best_weights = position.history.best_epoch.map(|_| on_host());
        // Nothing is overwritten until the whole file is known to fit.
        let mut pairs = Vec::new();
        for (name, view) in named_views(state, &position) {
            pairs.push((stored.take(&name, &view.size())?, view));
        }
        stored.finish()?;
        pairs.iter_mut().try_for_each(|(values, view)| view.f_copy_(values))?;
        Ok(Some(position))
    }
}

fn named_views(state: &State, position: &Position) -> Vec<(String, Tensor)> {
    let moments = ["mean", "square"].into_iter().zip(&state.moments);
    let best = position.best_weights.iter().map(|weights| ("best", weights));
    let mut named = Vec::new();
    for (name, buffer) in [("weight", &state.weights)].into_iter().chain(moments).chain(best) {
        let views = state.views(buffer).into_iter().enumerate();
        named.extend(views.map(|(index, view)| (format!("{name}.{index}"), view)));
    }
    named
}

pub(super) fn checksum(data: &Dataset) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    for tensor in data.tensors() {
        let bytes = tensor.to(tch::Device::Cpu).view(-1).view_dtype(Kind::Uint8);
        // SAFETY: no other code runs while the bytes are read.
        crc.update(unsafe { memory::<u8>(&bytes) });
    }
    crc.finalize()
}
