//! Inference on a few tables whose other variables are all known, as learning needs it.

use super::Query;
use super::domains::Domains;
use super::engine::Workspace;
use super::forward::{Random, draw};
use super::problem::Sliced;
use crate::contract::Goal;
use crate::model::UNKNOWN;
use crate::{FactorGraph, Result, VarId};

/// Answers many such questions about one graph, one after the other.
pub(crate) struct Local<'a> {
    query: Query<'a>,
    workspace: Workspace,
}

/// Some tables, by their indices, and the states of their variables, which may be [`UNKNOWN`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Patch {
    pub factors: Vec<usize>,
    pub states: Vec<(VarId, u16)>,
}

impl<'a> Local<'a> {
    pub fn new(graph: &'a FactorGraph) -> Self {
        Self { query: graph.query(), workspace: Workspace::default() }
    }

    /// The logarithm of the patch's total. `visit` gets each table's index, a position in it, and
    /// the posterior of that entry.
    pub fn expect(
        &mut self,
        patch: &Patch,
        mut visit: impl FnMut(usize, usize, f64),
    ) -> Result<f64> {
        let (query, workspace) = self.observing(patch);
        let domains = Domains::new(query, &patch.factors)?;
        let problem = query.problem(&domains, &patch.factors);
        let (plan, sliced) =
            (query.plan(workspace, &problem, Goal::Tables)?, Sliced(&problem, &domains.states));
        let ln_total = query.run(workspace, &plan, &sliced)?;
        let mut leaves = problem.leaves.iter().enumerate().peekable();
        for &index in &patch.factors {
            let factor = query.factor(index);
            let Some((output, _)) = leaves.next_if(|(_, leaf)| leaf.0 == index) else {
                visit(index, factor.position(|id| domains.states[id.index()].into()), 1.0);
                continue;
            };
            let positions =
                sliced.positions(factor.variables(), factor.lens(), &plan.output_variables(output));
            positions
                .zip(workspace.memory.output(&plan, output))
                .for_each(|(at, p)| visit(index, at, p));
        }
        Ok(ln_total)
    }

    /// Draws the patch's variables `count` times. `visit` gets the draw's index and each state.
    pub fn draw(
        &mut self,
        patch: &Patch,
        count: usize,
        random: &mut Random,
        mut visit: impl FnMut(usize, VarId, u16),
    ) -> Result<()> {
        let (query, workspace) = self.observing(patch);
        let domains = Domains::new(query, &patch.factors)?;
        let problem = query.problem(&domains, &patch.factors);
        let plan = query.plan(workspace, &problem, Goal::Samples)?;
        query.run(workspace, &plan, &Sliced(&problem, &domains.states))?;
        let mut states = vec![0; problem.variables.len()];
        for index in 0..count {
            workspace.memory.trace(&plan, 1, &mut states, |weights| draw(weights, random));
            for &(id, _) in patch.states.iter().filter(|known| known.1 == UNKNOWN) {
                visit(index, id, problem.state(id, &states, &domains));
            }
        }
        Ok(())
    }

    fn observing(&mut self, patch: &Patch) -> (&Query<'a>, &mut Workspace) {
        self.query.states.fill(UNKNOWN);
        patch.states.iter().for_each(|&(id, state)| self.query.states[id.index()] = state);
        (&self.query, &mut self.workspace)
    }
}
