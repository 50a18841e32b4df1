//! Whether the effect of an intervention is the same in all graphs that the data allow.
//!
//! It is, unless a possibly causal path from a forced variable to one that is asked about or
//! observed starts with an arc whose direction is open (Perković, "Identifying causal effects in
//! maximally oriented partially directed acyclic graphs", 2020).

use super::Query;
use crate::{Error, Result, VarId};

impl Query<'_> {
    /// Fails for a mistake in the question, or if the answer about `wanted` depends on an open arc.
    pub(super) fn check_about(&self, wanted: &[VarId]) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)?;
        let Some(open) = self.open_arcs.as_deref().filter(|open| !open.is_empty()) else {
            return Ok(());
        };
        let is_forced = |id: VarId| self.forced.contains(&id);
        let mut matters: Vec<_> = self.graph.ids().map(|id| self.is_fixed(id)).collect();
        let soft = self.extra.iter().flat_map(|factor| factor.variables());
        wanted.iter().chain(soft).for_each(|id| matters[id.index()] = true);

        let mut seen = vec![false; matters.len()];
        for &(parent, child) in open.iter().filter(|arc| is_forced(arc.0) != is_forced(arc.1)) {
            let mut next = vec![parent, child];
            while let Some(id) = next.pop() {
                if is_forced(id) || std::mem::replace(&mut seen[id.index()], true) {
                    continue;
                } else if matters[id.index()] {
                    let [parent, child] = [parent, child].map(|id| self.graph[id].name().into());
                    return Err(Error::NotIdentified { parent, child });
                }
                let is_open = |&&parent: &&VarId| open.binary_search(&(parent, id)).is_ok();
                next.extend(self.graph.parents(id).iter().filter(is_open));
                next.extend(self.graph.children(id));
            }
        }
        Ok(())
    }
}
