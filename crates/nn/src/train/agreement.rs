//! Bringing the ranks of a job to one starting point.

use serde_json::json;

use super::checkpoint::Position;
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
    own["data"] = json!(data.map(Dataset::checksum));
    own["steps"] = steps.into();
    own["network"] = json!((objective.mlp, state.weights.len()));
    let first = settings.ranks.of_first(own.clone());
    let mut entries = own.as_object().into_iter().flatten();
    entries.find(|(name, value)| first[name] != **value).map_or(Ok(()), |(name, _)| {
        let remedy = "give every rank the same settings and all the data";
        Err(Error::Ranks(format!("this training differs from rank 0's in `{name}`; {remedy}")))
    })
}

/// Gives every rank the first one's state and position, which may be those of a checkpoint.
pub(super) fn start(settings: &Settings, state: &mut State, position: Position) -> Position {
    let mut position = settings.ranks.of_first(position);
    if position.history.best_epoch.is_some() {
        position.best_weights.get_or_insert_with(|| vec![0.0; state.weights.len()]);
    }
    for buffer in state.buffers().chain(position.best_weights.as_deref_mut()) {
        settings.ranks.copy_from_first(buffer);
    }
    state.average.iter_mut().for_each(|average| settings.ranks.copy_from_first(average));
    position
}
