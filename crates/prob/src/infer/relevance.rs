//! Which tables can matter to a question, judged from the graph alone.

use super::Query;
use crate::VarId;

impl Query<'_> {
    /// The tables that bear on `wanted` or on the evidence, in rising order.
    ///
    /// The table of any other variable is barren: summed from the leaves upwards, each gives 1.
    pub(super) fn relevant(&self, wanted: &[VarId]) -> Vec<usize> {
        let graph = self.graph;
        let mut kept = vec![false; self.factor_count()];
        let mut open: Vec<_> = graph.ids().filter(|&id| self.is_fixed(id)).collect();
        open.extend(wanted);
        for index in graph.potentials().iter().copied().chain(graph.factors().len()..kept.len()) {
            kept[index] = true;
            open.extend(self.factor(index).variables());
        }
        let mut seen = vec![false; self.states.len()];
        self.forced.iter().for_each(|id| seen[id.index()] = true);
        while let Some(id) = open.pop() {
            if !std::mem::replace(&mut seen[id.index()], true)
                && let Some(index) = graph.own_table(id)
            {
                kept[index] = true;
                open.extend(self.factor(index).parents());
            }
        }
        (0..kept.len()).filter(|&index| kept[index]).collect()
    }

    /// Groups the free variables that `factors` join.
    pub(super) fn components(&self, factors: &[usize], is_free: impl Fn(VarId) -> bool) -> Groups {
        let mut groups = Groups((0..self.states.len() as u32).collect());
        for &index in factors {
            let mut free = self.factor(index).variables().iter().filter(|&&id| is_free(id));
            if let Some(root) = free.next().map(|&first| groups.of(first)) {
                for &other in free {
                    let other = groups.of(other);
                    groups.0[other] = root as u32;
                }
            }
        }
        groups
    }
}

/// Disjoint sets of variables.
pub(super) struct Groups(Vec<u32>);

impl Groups {
    /// The index of the variable that stands for this one's group.
    pub fn of(&mut self, id: VarId) -> usize {
        let mut at = id.index();
        while self.0[at] as usize != at {
            self.0[at] = self.0[self.0[at] as usize];
            at = self.0[at] as usize;
        }
        at
    }

    /// A flag for each index that [`of`](Self::of) gives: whether the group holds one of `ids`.
    pub fn holding(&mut self, ids: &[VarId]) -> Vec<bool> {
        let mut flags = vec![false; self.0.len()];
        ids.iter().for_each(|&id| flags[self.of(id)] = true);
        flags
    }
}
