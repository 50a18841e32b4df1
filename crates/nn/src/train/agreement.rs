//! Bringing the ranks of a job to one starting point.

use serde_json::json;
use tch::Tensor;

use super::checkpoint::{Position, checksum};
use super::state::State;
use super::{Objective, Settings};
use crate::{Dataset, Error, Result};

/// Refuses a rank whose training is not the first rank's. Drawn rows are no `data` to compare,
/// since two kinds of processor may round them differently.
pub(super) fn check(
    settings: &Settings,
    objective: &Objective,
    state: &State,
    steps: usize,
    data: Option<&Dataset>,
) -> Result<()> {
    let mut own = json!(settings);
    own["data"] = json!(data.map(checksum));
    own["steps"] = steps.into();
    let mlp = objective.mlp.map(|(mlp, loss)| (mlp.architecture(), loss));
    own["network"] = json!((mlp, state.weights.numel()));
    let first = settings.ranks.of_first(own.clone());
    let mut entries = own.as_object().into_iter().flatten();
    entries.find(|(name, value)| first[name] != **value).map_or(Ok(()), |(name, _)| {
        let remedy = "give every rank the same settings and all the data";
        Err(Error::Ranks(format!("this training differs from rank 0's in `{name}`; {remedy}")))
    })
}

/// Gives every rank the first one's state and position, which may be those of a checkpoint.
pub(super) fn start(settings: &Settings, state: &State, position: Position) -> Result<Position> {
    let mut position = settings.ranks.of_first(position);
    if position.history.best_epoch.is_some() {
        let blank = || Tensor::zeros(state.weights.size(), tch::kind::FLOAT_CPU);
        position.best_weights.get_or_insert_with(blank);
    }
    for buffer in [&state.weights].into_iter().chain(&state.moments).chain(&position.best_weights) {
        settings.ranks.copy_from_first(buffer)?;
    }
    Ok(position)
}
