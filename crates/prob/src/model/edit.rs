//! Changing a network's tables and arcs.

use super::{Factor, FactorGraph, VarId, VariableKey, entries};
use crate::{Error, Result};

impl FactorGraph {
    /// Every arc, as a parent and a child.
    pub fn arcs(&self) -> impl Iterator<Item = (VarId, VarId)> {
        self.ids().flat_map(|child| self.parents(child).iter().map(move |&parent| (parent, child)))
    }

    /// Like [`add_conditional`](Self::add_conditional), but it replaces any table that `child`
    /// has. After an error, nothing has changed.
    pub fn set_conditional(
        &mut self,
        child: VarId,
        parents: impl IntoIterator<Item = VarId>,
        values: impl Into<Vec<f64>>,
    ) -> Result<()> {
        if self.conditional(child).is_none() {
            return self.add_conditional(child, parents, values);
        }
        let mut edited = self.filtered(|factor| factor.child() != Some(child));
        edited.add_conditional(child, parents, values)?;
        let remains = |&(parent, child): &(VarId, VarId)| edited.parents(child).contains(&parent);
        let learnt = self.learnt.iter().copied().filter(remains).collect();
        edited.learnt = learnt;
        *self = edited;
        Ok(())
    }

    /// Makes `parent` the first parent of `child`, whose table is repeated for each of its states.
    /// So the distribution stays the same until the table is set or fitted.
    pub fn add_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        let old = self.required_conditional(child)?;
        entries(&[self.lens(old.variables()), vec![self.len_of(parent)]].concat())?;
        let values = old.values().repeat(self.len_of(parent));
        self.set_conditional(child, [&[parent], old.parents()].concat(), values)
    }

    /// Removes an arc. The table of `child` becomes its mean over the states of `parent`.
    pub fn remove_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        let old = self.required_conditional(child)?;
        let Some(axis) = old.parents().iter().position(|&id| id == parent) else {
            let [parent, child] = [parent, child].map(|id| self[id].name());
            return Err(Error::model(format!("the network has no arc {parent}->{child}")));
        };
        let states = self.len_of(parent);
        let inner: usize = self.lens(&old.variables()[axis + 1..]).iter().product();
        let means = old.values().chunks(states * inner).flat_map(|block| {
            (0..inner).map(|at| block[at..].iter().step_by(inner).sum::<f64>() / states as f64)
        });
        let parents = Vec::from_iter(old.parents().iter().copied().filter(|&id| id != parent));
        self.set_conditional(child, parents, Vec::from_iter(means))
    }

    pub(super) fn required_conditional(&self, child: VarId) -> Result<&Factor> {
        let missing = || Error::model(format!("`{}` has no conditional table", self[child].name()));
        self.conditional(child).ok_or_else(missing)
    }
}
