//! Incomplete rows, split into what is known and the gaps that need inference.
//!
//! Missing cells that share no table are independent, given the rest of their row. So each group
//! of them is a small problem of its own, and the same one turns up in many rows.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::infer::{Local, Patch, stream};
use crate::model::UNKNOWN;
use crate::{Data, FactorGraph, Result, VarId};

/// Counts for each table of a network, laid out like its values.
pub(super) type Counts = Vec<Vec<f64>>;

pub(super) struct Gaps {
    /// The counts from the rows in which a table's variables are all known.
    pub known: Counts,
    /// Each different gap, the rows that have it, and the sum of their weights.
    patches: Vec<(Patch, Vec<usize>, f64)>,
}

impl Gaps {
    /// Unless `all` are wanted, cells that have no known descendant are left out: they add nothing
    /// to the likelihood.
    pub fn new(graph: &FactorGraph, data: &Data, all: bool) -> Self {
        let is_incomplete: Vec<_> =
            graph.ids().map(|id| data.column(id).contains(&UNKNOWN)).collect();
        let count = |factor: &crate::Factor| {
            let mut counts = vec![0.0; factor.values().len()];
            data.count_known(factor.variables(), &mut counts);
            counts
        };
        let known = graph.factors().par_iter().map(count).collect();

        let mut incomplete = graph.parents_first();
        incomplete.retain(|id| is_incomplete[id.index()]);
        let (mut patches, mut index_of) = (Vec::new(), HashMap::default());
        // Whether a variable's table counts in this row, and whether a patch is still to take it.
        let (mut counts, mut is_open) =
            (vec![true; is_incomplete.len()], vec![false; is_incomplete.len()]);
        for row in 0..if incomplete.is_empty() { 0 } else { data.rows() } {
            // A row without weight counts for nothing, and may be impossible.
            if data.weight(row) == 0.0 {
                continue;
            }
            let state = |id: VarId| data.column(id)[row];
            for &id in incomplete.iter().rev() {
                let is_missing = state(id) == UNKNOWN;
                let mut children =
                    families(graph, id).map(|family| family.1).filter(|&child| child != id);
                counts[id.index()] =
                    all || !is_missing || children.any(|child| counts[child.index()]);
                is_open[id.index()] = is_missing && counts[id.index()];
            }
            for &first in &incomplete {
                if let Some(patch) = patch(graph, first, state, &counts, &mut is_open) {
                    let index = *index_of.entry(patch).or_insert(patches.len());
                    patches.resize_with(patches.len().max(index + 1), Vec::new);
                    patches[index].push(row);
                }
            }
        }
        let mut patches: Vec<_> = index_of
            .into_iter()
            .map(|(patch, at)| {
                let weight = patches[at].iter().map(|&row| data.weight(row)).sum();
                (patch, std::mem::take(&mut patches[at]), weight)
            })
            .collect();
        patches
            .sort_unstable_by(|a, b| (&a.0.factors, &a.0.states).cmp(&(&b.0.factors, &b.0.states)));
        Self { known, patches }
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    /// The expected counts under `graph`, and the logarithm of the likelihood of the known cells.
    pub fn expect(&self, graph: &FactorGraph) -> Result<(Counts, f64)> {
        /// The work is cut up the same way for any number of threads, so the sums are the same.
        const SHARES: usize = 16;
        let share = |patches: &[(Patch, Vec<usize>, f64)]| {
            let mut counts: Counts = vec![Vec::new(); self.known.len()];
            let (mut local, mut ln_likelihood) = (Local::new(graph), 0.0);
            for (patch, _, weight) in patches {
                patch
                    .factors
                    .iter()
                    .for_each(|&table| counts[table].resize(self.known[table].len(), 0.0));
                ln_likelihood +=
                    weight * local.expect(patch, |table, at, p| counts[table][at] += weight * p)?;
            }
            Ok((counts, ln_likelihood))
        };
        let shares = self.patches.par_chunks(self.patches.len().div_ceil(SHARES).max(64));
        let values = graph.factors().iter().flat_map(|factor| factor.values());
        let seen = self.known.iter().flatten().zip(values).filter(|pair| *pair.0 > 0.0);
        let (mut counts, mut ln_likelihood) =
            (self.known.clone(), seen.map(|(n, p)| n * p.ln()).sum());
        for (more, ln_more) in shares.map(share).collect::<Result<Vec<_>>>()? {
            for (table, more) in counts.iter_mut().zip(more) {
                table.iter_mut().zip(more).for_each(|(count, more)| *count += more);
            }
            ln_likelihood += ln_more;
        }
        Ok((counts, ln_likelihood))
    }

    /// `data` with each gap drawn from its posterior under `graph`.
    pub fn fill(&self, graph: &FactorGraph, data: &Data, seed: u64) -> Result<Data> {
        let (mut filled, mut local, mut random) =
            (data.clone(), Local::new(graph), stream(seed, 0));
        for (patch, rows, _) in &self.patches {
            let set = |draw: usize, id, state| filled.column_mut(id)[rows[draw]] = state;
            local.draw(patch, rows.len(), &mut random, set)?;
        }
        Ok(filled)
    }
}

/// The tables that hold a variable, each with its child.
fn families(graph: &FactorGraph, id: VarId) -> impl Iterator<Item = (usize, VarId)> {
    graph.factors_of(id).iter().filter_map(|&index| Some((index, graph.factors()[index].child()?)))
}

/// The gap around `first`, if that is still open. Its variables are then open no longer.
fn patch(
    graph: &FactorGraph,
    first: VarId,
    state: impl Fn(VarId) -> u16,
    counts: &[bool],
    is_open: &mut [bool],
) -> Option<Patch> {
    std::mem::take(&mut is_open[first.index()]).then_some(())?;
    let (mut factors, mut states, mut todo) = (Vec::new(), Vec::new(), vec![first]);
    while let Some(id) = todo.pop() {
        for (index, _) in families(graph, id).filter(|family| counts[family.1.index()]) {
            factors.push(index);
            for &other in graph.factors()[index].variables() {
                states.push((other, state(other)));
                todo.extend(std::mem::take(&mut is_open[other.index()]).then_some(other));
            }
        }
    }
    factors.sort_unstable();
    factors.dedup();
    states.sort_unstable();
    states.dedup();
    Some(Patch { factors, states })
}
