//! Which learnt arcs have a direction that the data settle.
//!
//! Graphs with the same skeleton and v-structures fit any data equally well. The arcs that they all
//! share, given those that the user has stated, follow from Meek's rules.

use super::{FactorGraph, VarId, VariableKey};
use crate::structure::Pdag;
use crate::{Error, Result};

impl FactorGraph {
    /// The learnt arcs that may as well point the other way, each as a parent and a child.
    ///
    /// An [intervention](crate::Query::intervene) whose effect depends on one of them is an error.
    /// Arcs that were required, confirmed or written by hand are never among them.
    pub fn open_arcs(&self) -> Vec<(VarId, VarId)> {
        if self.learnt.is_empty() {
            return Vec::new();
        }
        let known = self.known_arcs();
        let is_open = |arc: &(VarId, VarId)| known.has_edge(arc.0.index(), arc.1.index());
        self.learnt.iter().copied().filter(is_open).collect()
    }

    /// States that a learnt arc runs from cause to effect, which may settle other arcs too. Saving
    /// the network keeps that. Fails if the network has no such arc.
    pub fn confirm_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        if !self.parents(child).contains(&parent) {
            return Err(Error::model(format!(
                "the network has no arc {}->{} to confirm; learn it again with that arc required",
                self[parent].name(),
                self[child].name()
            )));
        }
        self.learnt.remove(&(parent, child));
        Ok(())
    }

    /// The arcs, by the indices of the variables.
    pub(crate) fn dag(&self) -> Pdag {
        let arcs = self.arcs().map(|(parent, child)| (parent.index(), child.index()));
        Pdag::with_arcs(self.variables().len(), arcs)
    }

    /// The same, with the open arcs undirected.
    pub(crate) fn known_arcs(&self) -> Pdag {
        self.dag().class(|from, to| !self.learnt.contains(&(VarId::at(from), VarId::at(to))))
    }
}
