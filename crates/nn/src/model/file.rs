//! A model's file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Feature, Inputs, Model, Network, Target};
use crate::ensemble::Ensemble;
use crate::store::{self, Stored};
use crate::{Architecture, Device, History, MlpBuilder, Result};

/// It borrows its parts for saving, and owns them after loading.
#[derive(Serialize, Deserialize)]
struct Header<A, I, T, H> {
    architecture: A,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ensemble: Option<Members>,
    inputs: I,
    #[serde(flatten)]
    first_target: T,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    more_targets: Vec<T>,
    history: H,
}

#[derive(Serialize, Deserialize)]
struct Members {
    members: usize,
    /// The width of each slot's embedding.
    widths: Vec<usize>,
}

const KIND: &str = "model";

impl Model {
    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (architecture, ensemble, weights) = match &self.network {
            Network::Plain(mlp) => (mlp.architecture(), None, mlp.named_weights()?),
            Network::Ensemble(all) => {
                let widths = all.spans.iter().map(|span| span.width).collect();
                let members = Members { members: all.members.len(), widths };
                (all.architecture(), Some(members), all.named_weights()?)
            }
        };
        let header = Header {
            architecture,
            ensemble,
            inputs: &self.inputs,
            first_target: &self.targets[0],
            more_targets: self.targets[1..].iter().collect(),
            history: &self.history,
        };
        store::save(path.as_ref(), KIND, &header, weights)
    }

    /// Opens a file that [`save`](Self::save) wrote. A damaged one is an error. An ensemble runs on
    /// the CPU, whatever the `device`.
    pub fn load(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        let mut stored = Stored::read(path.as_ref())?;
        let header: Header<Architecture, Inputs, Target, History> = stored.description(KIND)?;
        let Header { architecture, ensemble, inputs, first_target, more_targets, history } = header;
        let targets = Vec::from_iter([first_target].into_iter().chain(more_targets));
        let (features, misfit) = (inputs.features(), "its columns do not fit its network");
        if !features.iter().all(Feature::is_sound)
            || !targets.iter().all(Target::is_sound)
            || architecture.sizes.last() != Some(&targets.iter().map(Target::outputs).sum())
        {
            return Err(stored.fault(misfit));
        }
        let slots = Vec::from_iter(features.iter().flat_map(Feature::slots));
        let network = match ensemble {
            None if slots.is_empty()
                && architecture.sizes[0] == inputs.width()
                && targets.len() == 1 =>
            {
                Network::Plain(
                    MlpBuilder::from(architecture).device(device).take_from(&mut stored, "")?,
                )
            }
            Some(Members { members, widths })
                if [slots.len(), widths.len()] == [inputs.width(); 2] =>
            {
                let slots = slots.iter().zip(widths).map(|(slot, width)| [slot.vectors(), width]);
                let slots = Vec::from_iter(slots);
                Network::Ensemble(Ensemble::take_from(&mut stored, &architecture, members, &slots)?)
            }
            _ => return Err(stored.fault(misfit)),
        };
        stored.finish().map(|()| Self { network, inputs, targets, history })
    }
}
