//! Which learnt arcs have a direction that the data settle.
//!
//! Graphs with the same skeleton and v-structures fit any data equally well. The arcs that they all
//! share, given those that the user has stated, follow from Meek's rules ("Causal inference and
//! causal explanation with background knowledge", 1995).

use std::collections::BTreeSet;

use super::{FactorGraph, VarId, VariableKey};
use crate::{Error, Result};

impl FactorGraph {
    /// The learnt arcs that may as well point the other way, each as a parent and a child.
    ///
    /// An [intervention](crate::Query::intervene) whose effect depends on one of them is an error.
    /// Arcs that were required, confirmed or written by hand are never among them.
    pub fn open_arcs(&self) -> Vec<(VarId, VarId)> {
        let mut open = self.learnt.clone();
        open.retain(|&(parent, child)| {
            let mut others = self.parents(child).iter().filter(|&&other| other != parent);
            others.all(|&other| self.are_adjacent(other, parent))
        });
        loop {
            let before = open.len();
            for arc in open.clone() {
                if self.is_compelled(arc, &open) {
                    open.remove(&arc);
                }
            }
            if open.len() == before {
                return open.into_iter().collect();
            }
        }
    }

    /// States that a learnt arc runs from cause to effect, which may settle other arcs too. Saving
    /// the network keeps that. Fails if the network has no such arc.
    pub fn confirm_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        if !self.has_arc(parent, child) {
            return Err(Error::model(format!(
                "the network has no arc {}->{} to confirm; learn it again with that arc required",
                self[parent].name(),
                self[child].name()
            )));
        }
        self.learnt.remove(&(parent, child));
        Ok(())
    }

    /// The children of `parent`.
    pub(crate) fn children(&self, parent: VarId) -> impl Iterator<Item = VarId> {
        let tables = self.factors_of(parent).iter().map(|&index| &self.factors()[index]);
        tables.filter_map(|table| table.child()).filter(move |&child| child != parent)
    }

    fn has_arc(&self, parent: VarId, child: VarId) -> bool {
        self.parents(child).contains(&parent)
    }

    fn are_adjacent(&self, one: VarId, other: VarId) -> bool {
        self.has_arc(one, other) || self.has_arc(other, one)
    }

    /// Whether turning the arc round would close a cycle or make a new v-structure.
    fn is_compelled(&self, (from, to): (VarId, VarId), open: &BTreeSet<(VarId, VarId)>) -> bool {
        let causes = |child: VarId| {
            self.parents(child).iter().copied().filter(move |&id| !open.contains(&(id, child)))
        };
        let beside = || causes(to).filter(|&id| self.are_adjacent(id, from));
        let would_collide = |one, other| {
            one != other
                && !self.are_adjacent(one, other)
                && !(self.has_arc(one, from) && self.has_arc(other, from))
        };
        // Meek's four rules, in their order.
        causes(from).any(|id| !self.are_adjacent(id, to))
            || causes(to).any(|id| causes(id).any(|cause| cause == from))
            || beside().any(|one| beside().any(|other| would_collide(one, other)))
            || beside()
                .flat_map(causes)
                .any(|id| self.are_adjacent(id, from) && !self.are_adjacent(id, to))
    }
}
