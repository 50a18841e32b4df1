//! Noisy-OR and noisy-MAX, whose size grows with the number of parents and not with its power.
//!
//! Each parent proposes a level of the child, the leak proposes one too, and the child takes the
//! highest. Inference expands a small one into its table. A large one becomes a chain of auxiliary
//! variables that hold the highest level so far (D. Heckerman, "Causal independence for knowledge
//! acquisition and inference", 1993).

use std::sync::Arc;

use super::{FactorGraph, VarId, Variable, entries, normalise_row};
use crate::check::Check;
use crate::{Error, Result, StateKey};

/// Inference, and the formats that have no noisy-MAX, use a table of up to so many numbers in place
/// of a chain.
pub(crate) const LARGEST_EXPANSION: usize = 1 << 12;

/// The distribution of a child whose parents act on it independently. Noisy-OR is the case of two
/// states. Its parameters are net ones (Díez's), which leave out the leak.
#[derive(Debug, Clone, PartialEq)]
pub struct NoisyMax {
    /// The distribution of the child when no parent is active.
    pub leak: Vec<f64>,
    /// The parents.
    pub parents: Vec<VarId>,
    /// For each parent, a row for each of its states: the distribution of the child if nothing
    /// else acted on it. One of its rows is certain of the child's absent state.
    pub effects: Vec<Vec<f64>>,
    /// Whether the child's states fall to the absent one, as in GeNIe, and do not rise from it.
    pub absent_last: bool,
}

impl NoisyMax {
    /// The state that the child takes when these two are proposed.
    pub(crate) fn higher(&self, one: usize, other: usize) -> usize {
        if self.absent_last { one.min(other) } else { one.max(other) }
    }

    /// The row that is certain of the child's absent state.
    pub(crate) fn no_effect(&self) -> Vec<f64> {
        let absent = if self.absent_last { self.leak.len() - 1 } else { 0 };
        (0..self.leak.len()).map(|state| f64::from(state == absent)).collect()
    }

    /// The last state in which the parent at this position has no effect.
    pub(crate) fn inactive_state(&self, parent: usize) -> Option<usize> {
        let none = self.no_effect();
        self.effects[parent].chunks(none.len()).rposition(|row| row == none)
    }

    /// The whole conditional table.
    pub(super) fn table(&self) -> Vec<f64> {
        self.effects.iter().fold(self.leak.clone(), |table, effect| self.joined(&table, effect))
    }

    /// The distribution of the higher level, for each row of `before` and then each of `effect`.
    fn joined(&self, before: &[f64], effect: &[f64]) -> Vec<f64> {
        let width = self.leak.len();
        let mut table = Vec::with_capacity(before.len() / width * effect.len());
        for first in before.chunks(width) {
            for second in effect.chunks(width) {
                let start = table.len();
                table.resize(start + width, 0.0);
                let (mut first_below, mut second_up_to) = (0.0, 0.0);
                for level in 0..width {
                    let at = if self.absent_last { width - 1 - level } else { level };
                    second_up_to += second[at];
                    table[start + at] = first[at] * second_up_to + first_below * second[at];
                    first_below += first[at];
                }
            }
        }
        table
    }

    /// The size of the whole table.
    fn table_size(&self) -> f64 {
        let width = self.leak.len() as f64;
        self.effects.iter().fold(width, |size, effect| size * (effect.len() as f64 / width))
    }

    /// The numbers that inference holds for it, at most.
    pub(crate) fn expanded_size(&self) -> usize {
        let chain = self.effects.iter().map(Vec::len).sum::<usize>() * self.leak.len();
        chain.max(self.table_size().min(LARGEST_EXPANSION as f64) as usize)
    }
}

impl FactorGraph {
    /// Makes `child`, which has two states, a noisy-OR of `causes`. Each cause is a parent, its
    /// active state, and the chance that this alone puts the child in the state `present`. `leak`
    /// is the chance of that with no active cause. It replaces any table that `child` has.
    ///
    /// ```
    /// let mut graph = prob::FactorGraph::new();
    /// let mut causes = Vec::new();
    /// for index in 0..40 {
    ///     let fault = graph.add_variable(format!("fault {index}"), ["no", "yes"])?;
    ///     graph.add_conditional(fault, [], [0.99, 0.01])?;
    ///     causes.push((fault, "yes", 0.5));
    /// }
    /// let alarm = graph.add_variable("alarm", ["off", "on"])?;
    /// graph.set_noisy_or(alarm, "on", causes, 0.0)?;
    /// let off = graph.query().marginal(alarm)?.probability(["off"])?;
    /// assert!((off - 0.995_f64.powi(40)).abs() < 1e-12);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn set_noisy_or(
        &mut self,
        child: VarId,
        present: impl StateKey,
        causes: impl IntoIterator<Item = (VarId, impl StateKey, f64)>,
        leak: f64,
    ) -> Result<()> {
        let variable = &self[self.id(child)?];
        if variable.len() != 2 {
            let (name, len) = (variable.name(), variable.len());
            return Err(Error::model(format!(
                "`{name}` has {len} states, but a noisy-OR has two; make it a noisy-MAX"
            )));
        }
        let absent_last = variable.state(present)? == 0;
        let row = |p: f64| if absent_last { [p, 1.0 - p] } else { [1.0 - p, p] };
        let (mut parents, mut effects, check) = (Vec::new(), Vec::new(), Check("a noisy-OR"));
        for (parent, active, chance) in causes {
            let variable = &self[self.id(parent)?];
            let (active, chance) = (variable.state(active)?, check.probability("a cause", chance)?);
            let rows = (0..variable.len()).map(|state| if state == active { chance } else { 0.0 });
            effects.push(rows.flat_map(row).collect());
            parents.push(parent);
        }
        let leak = row(check.probability("the leak", leak)?).into();
        self.set_noisy_max(child, NoisyMax { leak, parents, effects, absent_last })
    }

    /// Makes `child` a noisy-MAX, and replaces any table that it has. Fails for rows that are no
    /// distributions, a parent that has no inactive state, or arcs that would close a cycle.
    pub fn set_noisy_max(&mut self, child: VarId, mut noisy: NoisyMax) -> Result<()> {
        self.scope(noisy.parents.iter().copied().chain([child]))?;
        Error::unless_shaped("the effects", &[noisy.effects.len()], &[noisy.parents.len()])?;
        self.checked_lens(&[child], noisy.leak.len())?;
        let (name, width) = (self[child].name(), self.len_of(child));
        normalise_row(&mut noisy.leak)
            .map_err(|fault| Error::model(format!("the leak of `{name}` {fault}")))?;
        for (at, &parent) in noisy.parents.iter().enumerate() {
            self.checked_lens(&[parent, child], noisy.effects[at].len())?;
            entries(&[width, self.len_of(parent), width])?;
            for (state, row) in noisy.effects[at].chunks_mut(width).enumerate() {
                let name = || self.row_name(child, &[parent], state);
                normalise_row(row).map_err(|fault| Error::model(format!("{} {fault}", name())))?;
            }
            if noisy.inactive_state(at).is_none() {
                return Err(Error::model(format!(
                    "every state of `{}` acts on the noisy-MAX `{name}`; one must leave it absent",
                    self[parent].name()
                )));
            }
        }
        self.replace_distribution(child, |graph| graph.push_noisy(child, Arc::new(noisy)))
    }

    /// The same distribution with tables only. A noisy-MAX whose table would have over `largest`
    /// numbers becomes a chain, whose variables come after all others.
    pub(crate) fn expanded(&self, largest: usize) -> Self {
        let mut graph = Self::over(self.shared_variables().clone());
        self.factors().iter().for_each(|factor| graph.push(factor.clone()));
        graph.learnt.clone_from(&self.learnt);
        for (child, noisy) in self.noisy_children() {
            if noisy.table_size() <= largest as f64 || noisy.parents.is_empty() {
                graph.push_conditional(&[&noisy.parents[..], &[child]].concat(), noisy.table());
                continue;
            }
            let mut chain = Vec::from_iter((0..noisy.parents.len()).map(|step| {
                let mut name = format!("{}_max_{step}", self[child].name());
                while graph.shared_variables().has(&name) {
                    name.push('_');
                }
                let added = Variable::new(name, self[child].states()).and_then(|it| graph.add(it));
                added.expect("the name is new, and the states are the child's")
            }));
            chain.push(child);
            graph.push_conditional(&chain[..1], noisy.leak.clone());
            let width = noisy.leak.len();
            let identity =
                Vec::from_iter((0..width * width).map(|at| f64::from(at % (width + 1) == 0)));
            for ((ends, &parent), effect) in
                chain.windows(2).zip(&noisy.parents).zip(&noisy.effects)
            {
                graph
                    .push_conditional(&[ends[0], parent, ends[1]], noisy.joined(&identity, effect));
            }
        }
        graph
    }
}
