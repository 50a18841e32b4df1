//! Changing a network's tables and arcs.

use std::borrow::Cow;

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
        self.replace_distribution(child, |graph| graph.add_conditional(child, parents, values))
    }

    /// Makes `parent` the first parent of `child`, whose table is repeated for each of its states.
    /// So the distribution stays the same until the table is set or fitted.
    pub fn add_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        if let Some(mut noisy) = self.noisy_max(child).cloned() {
            noisy.parents.insert(0, parent);
            noisy.effects.insert(0, noisy.no_effect().repeat(self.len_of(parent)));
            return self.set_noisy_max(child, noisy);
        }
        let old = self.required_conditional(child)?;
        entries(&[self.lens(old.variables()), vec![self.len_of(parent)]].concat())?;
        let values = old.values().repeat(self.len_of(parent));
        let parents = [&[parent], old.parents()].concat();
        self.set_conditional(child, parents, values)
    }

    /// Removes an arc. The table of `child` becomes its mean over the states of `parent`, and a
    /// noisy-MAX loses that cause.
    pub fn remove_arc(&mut self, parent: impl VariableKey, child: impl VariableKey) -> Result<()> {
        let (parent, child) = (self.id(parent)?, self.id(child)?);
        let Some(axis) = self.parents(child).iter().position(|&id| id == parent) else {
            let [parent, child] = [parent, child].map(|id| self[id].name());
            return Err(Error::model(format!("the network has no arc {parent}->{child}")));
        };
        if let Some(mut noisy) = self.noisy_max(child).cloned() {
            noisy.parents.remove(axis);
            noisy.effects.remove(axis);
            return self.set_noisy_max(child, noisy);
        }
        let (old, states) = (self.required_conditional(child)?, self.len_of(parent));
        let inner: usize = self.lens(&old.variables()[axis + 1..]).iter().product();
        let means = old.values().chunks(states * inner).flat_map(|block| {
            (0..inner).map(|at| block[at..].iter().step_by(inner).sum::<f64>() / states as f64)
        });
        let parents = Vec::from_iter(old.parents().iter().copied().filter(|&id| id != parent));
        let means = Vec::from_iter(means);
        self.set_conditional(child, parents, means)
    }

    /// Lets `add` give `child` a distribution in place of any that it has.
    pub(super) fn replace_distribution(
        &mut self,
        child: VarId,
        add: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.has_distribution(child) {
            return add(self);
        }
        let mut edited = self.without_distribution(child)?;
        add(&mut edited)?;
        let remains = |&(parent, child): &(VarId, VarId)| edited.parents(child).contains(&parent);
        let learnt = self.learnt.iter().copied().filter(remains).collect();
        edited.learnt = learnt;
        *self = edited;
        Ok(())
    }

    /// The table of `child`, which is worked out if it has a noisy-MAX.
    pub(super) fn required_conditional(&self, child: VarId) -> Result<Cow<'_, Factor>> {
        let name = self[child].name();
        if let Some(noisy) = self.noisy_max(child) {
            let scope = [&noisy.parents[..], &[child]].concat();
            let lens = self.lens(&scope);
            entries(&lens)
                .map_err(|error| Error::model(format!("`{name}` is a noisy-MAX, and {error}")))?;
            return Ok(Cow::Owned(Factor::new(&scope, &lens, noisy.table(), true)));
        }
        let missing = || Error::model(format!("`{name}` has no conditional table"));
        self.conditional(child).map(Cow::Borrowed).ok_or_else(missing)
    }
}
