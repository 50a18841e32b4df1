//! Saving a training in mid-course, and taking it up again.

use std::collections::VecDeque;
use std::path::PathBuf;

use ndarray::ArrayViewMutD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::state::State;
use super::{History, Objective, Settings};
use crate::store::{self, Stored};
use crate::{Dataset, Result, Schedule};

/// How far a training has come. The schedule, the order of the data and the random numbers all
/// follow from this and the settings.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub history: History,
    /// The loss of each step taken in the unfinished epoch.
    pub losses: Vec<f32>,
    /// The weights after the best epoch.
    #[serde(skip)]
    pub best_weights: Option<Vec<f32>>,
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
        let needs_length = matches!(settings.schedule, Schedule::Cosine | Schedule::OneCycle);
        // Under another schedule, a training can be resumed with more epochs.
        training["steps"] = json!(needs_length.then_some(steps));
        training["network"] = json!(objective.mlp);
        training["data"] = data.iter().map(|data| data.map(Dataset::checksum)).collect();
        Self { path, training }
    }

    pub fn save(&self, state: &mut State, position: &mut Position) -> Result<()> {
        let mut arrays = Vec::new();
        for_each_array(state, position, |name, array| {
            arrays.push((name, array.to_owned()));
            Ok(())
        })?;
        store::save(&self.path, KIND, &(&self.training, position), arrays)
    }

    /// Fills `state` from the file, if there is one.
    pub fn resume(&self, state: &mut State) -> Result<Option<Position>> {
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
        position.best_weights = position.history.best_epoch.map(|_| vec![0.0; state.weights.len()]);
        // Nothing is overwritten until the whole file is known to fit.
        let mut arrays = VecDeque::new();
        for_each_array(state, &mut position, |name, array| {
            stored.take(&name, array.shape()).map(|values| arrays.push_back(values))
        })?;
        stored.finish()?;
        for_each_array(state, &mut position, |_, mut array| {
            array.assign(&arrays.pop_front().expect("each array was taken"));
            Ok(())
        })?;
        Ok(Some(position))
    }
}

/// Visits each parameter's part of each buffer, with the name that it has in the file.
fn for_each_array(
    state: &mut State,
    position: &mut Position,
    mut visit: impl FnMut(String, ArrayViewMutD<f32>) -> Result<()>,
) -> Result<()> {
    let parameters = state.parameters;
    let best = position.best_weights.as_deref_mut().map(|weights| ("best", weights));
    let mut average = state.average.take();
    let extras = best.into_iter().chain(average.as_deref_mut().map(|weights| ("average", weights)));
    let buffers = ["weight", "mean", "square"].into_iter().zip(state.buffers()).chain(extras);
    let outcome = buffers.into_iter().try_for_each(|(name, buffer)| {
        let mut all = parameters.iter().enumerate();
        all.try_for_each(|(index, one)| visit(format!("{name}.{index}"), one.view_mut(buffer)))
    });
    state.average = average;
    outcome
}
