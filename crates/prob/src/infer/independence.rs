//! What variables say about each other: independence, and the value of an observation.

use super::Query;
use crate::{Error, Result, StateIndex, VarId, VariableKey};

/// Whether two sets of variables are independent, given a third and the evidence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Independence {
    /// Whether `P(x, y | z) = P(x | z) P(y | z)` for all states, to a relative 1e-9.
    pub independent: bool,
    /// Whether d-separation says so, whatever the numbers in the tables.
    pub implied_by_graph: bool,
    /// The conditional mutual information, in nats.
    pub mutual_information: f64,
}

const TOLERANCE: f64 = 1e-9;

impl Query<'_> {
    /// Whether the graph alone makes `left` independent of `right`, given the evidence and any
    /// states of `given`. In a Markov field this is plain separation.
    pub fn d_separated<K: VariableKey>(
        &self,
        left: &[K],
        right: &[K],
        given: &[K],
    ) -> Result<bool> {
        let ids = self.distinct(given.iter().chain(left).chain(right))?;
        self.check_about(&ids)?;
        if left.is_empty() || right.is_empty() {
            return Err(Error::query("independence needs a variable on each side"));
        }
        let (given, sides) = ids.split_at(given.len());
        let (left, right) = sides.split_at(left.len());
        let is_free = |id| !self.is_fixed(id) && !given.contains(&id);
        let mut groups = self.components(&self.relevant(&ids), is_free);
        let reached = groups.holding(left);
        Ok(!right.iter().any(|&id| reached[groups.of(id)]))
    }

    /// Whether the numbers make `left` independent of `right`, given the evidence and any states of
    /// `given`. They may, even where the graph does not.
    pub fn independence<K: VariableKey>(
        &self,
        left: &[K],
        right: &[K],
        given: &[K],
    ) -> Result<Independence> {
        let implied_by_graph = self.d_separated(left, right, given)?;
        let mut answer =
            Independence { independent: true, implied_by_graph, mutual_information: 0.0 };
        if implied_by_graph {
            // Nothing is independent under impossible evidence.
            return self.answer(&[], |workspace| self.joint_in(workspace, &[])).map(|_| answer);
        }
        let ids = self.distinct(given.iter().chain(left).chain(right))?;
        let joint = self.answer(&ids, |workspace| self.joint_in(workspace, &ids))?;
        let size_from = |start: usize| self.graph.lens(&ids[start..]).iter().product();
        for block in joint.chunks(size_from(given.len())) {
            let (information, factorises) = dependence(block, size_from(given.len() + left.len()));
            answer.mutual_information += information;
            answer.independent &= factorises;
        }
        if answer.independent {
            answer.mutual_information = 0.0;
        }
        Ok(answer)
    }

    /// Which variable to observe next: each unobserved one with its mutual information with
    /// `variable`, in nats and given the evidence, the most informative first.
    ///
    /// The candidates are the query's targets. It costs one pass for each state of `variable`.
    pub fn most_informative(&self, variable: impl VariableKey) -> Result<Vec<(VarId, f64)>> {
        let goal = self.model.id(variable)?;
        let mut candidates = self.wanted();
        candidates.retain(|&id| id != goal && !self.is_fixed(id));
        let prior = self.marginal(goal)?;
        let mut joints = vec![Vec::new(); candidates.len()];
        for (state, &weight) in prior.values().iter().enumerate().filter(|(_, p)| **p > 0.0) {
            let posterior =
                self.clone().observe(goal, StateIndex(state)).targets(&candidates).exact()?;
            for (joint, (_, row)) in joints.iter_mut().zip(posterior.iter()) {
                joint.extend(row.iter().map(|p| weight * p));
            }
        }
        let information =
            |(id, joint): (VarId, Vec<f64>)| match dependence(&joint, self.graph.len_of(id)) {
                (_, true) => (id, 0.0),
                (information, false) => (id, information),
            };
        let mut ranking: Vec<_> = candidates.into_iter().zip(joints).map(information).collect();
        ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(ranking)
    }
}

/// The mutual information of a table's rows and columns, times the table's sum, and whether the
/// table is the product of its margins.
fn dependence(table: &[f64], columns: usize) -> (f64, bool) {
    let total: f64 = table.iter().sum();
    let column_sums: Vec<f64> =
        (0..columns).map(|at| table[at..].iter().step_by(columns).sum()).collect();
    let (mut information, mut factorises) = (0.0_f64, true);
    for row in table.chunks(columns) {
        let row_sum: f64 = row.iter().sum();
        for (&p, &column_sum) in
            row.iter().zip(&column_sums).filter(|cell| row_sum > 0.0 && *cell.1 > 0.0)
        {
            let ln_ratio = (p / row_sum).ln() - (column_sum / total).ln();
            factorises &= ln_ratio.abs() <= TOLERANCE;
            information += if p > 0.0 { p * ln_ratio } else { 0.0 };
        }
    }
    (information.max(0.0), factorises)
}
