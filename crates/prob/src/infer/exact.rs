//! What all exact questions share, and those that need one pass: evidence and joint tables.

use std::sync::Arc;

use super::Query;
use super::domains::Domains;
use super::engine::Workspace;
use super::problem::{Problem, Sliced};
use crate::contract::{Goal, Plan, Refusal};
use crate::model::entries;
use crate::{Result, Table, VarId, VariableKey};

impl Query<'_> {
    /// The natural logarithm of the total weight of the assignments that agree with the evidence.
    ///
    /// In a Bayesian network that is the probability of the evidence. In a Markov field with no
    /// evidence it is the partition function.
    pub fn ln_evidence(&self) -> Result<f64> {
        self.answer(&[], |workspace| self.ln_evidence_in(workspace))
    }

    /// The posterior of one variable. It skips the probability of the evidence, and with that
    /// every table that is d-separated from the variable.
    pub fn marginal(&self, variable: impl VariableKey) -> Result<Table> {
        self.joint([variable])
    }

    /// The joint posterior of a few variables, in the order given.
    pub fn joint(&self, variables: impl IntoIterator<Item = impl VariableKey>) -> Result<Table> {
        let ids = self.distinct(variables)?;
        let values = self.answer(&ids, |workspace| self.joint_in(workspace, &ids))?;
        Table::new(ids.iter().map(|&id| self.graph[id].clone()), 0, values)
    }

    pub(super) fn ln_evidence_in(&self, workspace: &mut Workspace) -> Result<f64> {
        let factors = self.relevant(&[]);
        self.ln_total(workspace, &Domains::new(self, &factors)?, &factors)
    }

    pub(super) fn joint_in(&self, workspace: &mut Workspace, ids: &[VarId]) -> Result<Vec<f64>> {
        let lens = self.graph.lens(ids);
        let bytes = 8.0 * lens.iter().map(|&len| len as f64).product::<f64>();
        if bytes > self.budget as f64 {
            return Err(self.refused(Refusal::Memory(bytes)));
        }
        let size = entries(&lens)?;

        let factors = self.relevant(ids);
        let domains = Domains::new(self, &factors)?;
        let mut groups = self.components(&factors, |id| domains.is_free(id));
        let reached = groups.holding(ids);
        let (near, far): (Vec<_>, Vec<_>) = factors.iter().partition(|&&index| {
            let free = self.factor(index).variables().iter().find(|&&id| domains.is_free(id));
            free.is_some_and(|&id| reached[groups.of(id)])
        });
        self.check_possible(workspace, &domains, &far)?;

        let problem = self.problem(&domains, &near);
        let plan = self.plan(workspace, &problem, Goal::Joint(problem.numbers(ids)))?;
        let sliced = Sliced(&problem, &domains.states);
        self.run(workspace, &plan, &sliced)?;
        let lens: Vec<_> = lens.iter().map(|&len| len as u16).collect();
        let mut values = vec![0.0; size];
        if problem.variables.is_empty() {
            sliced.positions(ids, &lens, &Default::default()).for_each(|at| values[at] = 1.0);
        } else {
            let positions = sliced.positions(ids, &lens, &plan.output_variables(0));
            positions.zip(workspace.memory.output(&plan, 0)).for_each(|(at, p)| values[at] = p);
        }
        Ok(values)
    }

    /// Fails if the product of `factors` is 0 everywhere. Only those with zeros can make it so,
    /// and one assignment that they all allow settles the matter without a sum.
    pub(super) fn check_possible(
        &self,
        workspace: &mut Workspace,
        domains: &Domains,
        factors: &[usize],
    ) -> Result<()> {
        let doubtful: Vec<_> =
            factors.iter().copied().filter(|&at| domains.constrains(at)).collect();
        if doubtful.is_empty() || domains.clone().witness(&doubtful, |_| 0).is_some() {
            return Ok(());
        }
        self.ln_total(workspace, domains, &doubtful).map(drop)
    }

    pub(super) fn problem(&self, domains: &Domains, factors: &[usize]) -> Problem<'_> {
        Problem::new(self, domains, factors, |id| domains.is_free(id))
    }

    pub(super) fn plan(
        &self,
        workspace: &mut Workspace,
        problem: &Problem,
        goal: Goal,
    ) -> Result<Arc<Plan>> {
        let plan = workspace.plan(problem.network(), goal, self.budget, f64::INFINITY);
        plan.map_err(|refusal| self.refused(refusal))
    }

    /// Runs a plan, and returns the logarithm of the total unless that is 0.
    pub(super) fn run(
        &self,
        workspace: &mut Workspace,
        plan: &Plan,
        sliced: &Sliced,
    ) -> Result<f64> {
        let mut cancelled = None;
        let goes_on = || self.stop.check().map_err(|error| cancelled = Some(error)).is_ok();
        let ln_open = workspace.memory.run(plan, sliced, goes_on);
        cancelled.map_or(Ok(()), Err)?;
        match ln_open.map_err(|refusal| self.refused(refusal))? + sliced.ln_constant() {
            f64::NEG_INFINITY => Err(self.impossible()),
            ln_total => Ok(ln_total),
        }
    }

    fn ln_total(
        &self,
        workspace: &mut Workspace,
        domains: &Domains,
        factors: &[usize],
    ) -> Result<f64> {
        let problem = self.problem(domains, factors);
        let plan = self.plan(workspace, &problem, Goal::Marginals(Vec::new()))?;
        self.run(workspace, &plan, &Sliced(&problem, &domains.states))
    }
}
