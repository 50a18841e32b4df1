//! The exact marginals of many variables at once, for one case or a batch.

use std::sync::Arc;

use rayon::prelude::*;

use super::domains::Domains;
use super::engine::{Pool, Workspace};
use super::problem::{Problem, Sliced};
use super::{Marginals, Posterior, Query};
use crate::contract::{Goal, Plan, Refusal};
use crate::{Result, StateIndex, VarId};

impl Query<'_> {
    /// The exact posterior of each target, and the probability of the evidence.
    pub fn exact(&self) -> Result<Posterior> {
        let wanted = self.wanted();
        self.answer(&wanted, |workspace| self.exact_in(workspace, &wanted))
    }

    /// [`exact`](Self::exact) for each case, in parallel on rayon's threads.
    ///
    /// A case lists observations as a variable and the index of its state. They add to the query's
    /// own evidence. A case that fails leaves the others alone.
    pub fn batch<C: AsRef<[(VarId, usize)]> + Sync>(&self, cases: &[C]) -> Vec<Result<Posterior>> {
        self.each_case(cases, |query| query.exact())
    }

    pub(super) fn each_case<C: AsRef<[(VarId, usize)]> + Sync, T: Send>(
        &self,
        cases: &[C],
        answer: impl Fn(Query) -> Result<T> + Sync,
    ) -> Vec<Result<T>> {
        let own = Pool::default();
        let answer = |case: &C| {
            let mut query: Query = self.clone();
            query.pool = query.pool.or(Some(&own));
            answer(
                query.observe_all(case.as_ref().iter().map(|&(id, state)| (id, StateIndex(state)))),
            )
        };
        // Cases differ much in cost, so long runs of them would leave a thread idle at the end.
        let longest_run = cases.len().div_ceil(64 * rayon::current_num_threads());
        cases.par_iter().with_max_len(longest_run.max(1)).map(answer).collect()
    }

    fn exact_in(&self, workspace: &mut Workspace, wanted: &[VarId]) -> Result<Posterior> {
        let mut open = wanted.to_vec();
        let factors = self.relevant(&open);
        let domains = Domains::new(self, &factors)?;
        let mut marginals = self.settled_marginals(&domains);
        open.retain(|&id| domains.is_free(id));

        let mut ln_evidence = 0.0;
        for Part { problem, plan, targets } in self.parts(workspace, &domains, &factors, &open)? {
            ln_evidence = self.run(workspace, &plan, &Sliced(&problem, &domains.states))?;
            for (output, &number) in targets.iter().enumerate() {
                problem.scatter(
                    number as usize,
                    workspace.memory.output(&plan, output),
                    &mut marginals,
                );
            }
        }
        // With nothing observed, a Bayesian network's total is 1 by definition and not by rounding.
        let is_observed = |id| self.is_fixed(id) && !self.forced.contains(&id);
        if self.extra.is_empty()
            && self.graph.potentials().is_empty()
            && !self.graph.ids().any(is_observed)
        {
            ln_evidence = 0.0;
        }
        Ok(Posterior { marginals, ln_evidence })
    }

    /// The marginals of the targets that have one state left, and zeros for the others.
    pub(super) fn settled_marginals(&self, domains: &Domains) -> Marginals {
        let mut marginals = Marginals::new(self);
        for id in self.wanted().into_iter().filter(|&id| !domains.is_free(id)) {
            marginals.slot(id)[usize::from(domains.states[id.index()])] = 1.0;
        }
        marginals
    }

    /// One plan for all targets, or else one for each childless target and its ancestors.
    ///
    /// An unobserved child joins its parents only for its own sake. Many such children can make the
    /// whole far more costly than its parts, though each part repeats the work on the evidence.
    fn parts(
        &self,
        workspace: &mut Workspace,
        domains: &Domains,
        factors: &[usize],
        targets: &[VarId],
    ) -> Result<Vec<Part<'_>>> {
        let mut is_needed = vec![false; self.states.len()];
        for factor in factors.iter().map(|&index| self.factor(index)) {
            let own = usize::from(factor.child().is_some());
            let others = &factor.variables()[..factor.variables().len() - own];
            others.iter().for_each(|id| is_needed[id.index()] = true);
        }
        let ends: Vec<_> = targets.iter().copied().filter(|id| !is_needed[id.index()]).collect();
        let overhead = (ends.len() * factors.len()) as f64 * NANOSECONDS_PER_TABLE;
        let patience = if ends.len() < 2 { f64::INFINITY } else { overhead };

        let mut whole = self.part(workspace, domains, factors, targets, patience);
        if let Err(refusal) = whole {
            let limit = match refusal {
                Refusal::Time(nanoseconds) => 0.5 * nanoseconds,
                Refusal::Memory(_) => f64::INFINITY,
            };
            let mut split = |limit| self.split(workspace, domains, &ends, targets, limit);
            if let Some(parts) = (ends.len() >= 2).then(|| split(limit)).flatten() {
                return Ok(parts);
            }
            if let Refusal::Time(_) = refusal {
                whole = self.part(workspace, domains, factors, targets, f64::INFINITY);
                // What is slow may still be all that fits.
                if whole.is_err()
                    && limit.is_finite()
                    && let Some(parts) =
                        self.split(workspace, domains, &ends, targets, f64::INFINITY)
                {
                    return Ok(parts);
                }
            }
        }
        Ok(vec![whole.map_err(|refusal| self.refused(refusal))?])
    }

    /// The parts for each of `ends`, unless one does not fit or all take over `limit` nanoseconds.
    fn split(
        &self,
        workspace: &mut Workspace,
        domains: &Domains,
        ends: &[VarId],
        targets: &[VarId],
        mut limit: f64,
    ) -> Option<Vec<Part<'_>>> {
        let (mut parts, mut left) = (Vec::new(), targets.to_vec());
        // The last part takes what only a target that is settled, and so no end, leads to.
        for end in ends.iter().map(Some).chain([None]) {
            let factors = self.relevant(end.map_or(&left, std::slice::from_ref));
            let part = self.part(workspace, domains, &factors, &left, limit).ok()?;
            limit -= part.plan.nanoseconds() + factors.len() as f64 * NANOSECONDS_PER_TABLE;
            left.retain(|id| part.problem.variables.binary_search(id).is_err());
            parts.push(part);
            if left.is_empty() {
                break;
            }
        }
        Some(parts)
    }

    fn part(
        &self,
        workspace: &mut Workspace,
        domains: &Domains,
        factors: &[usize],
        targets: &[VarId],
        patience: f64,
    ) -> std::result::Result<Part<'_>, Refusal> {
        let problem = self.problem(domains, factors);
        let targets: Vec<_> = problem.numbers(targets);
        let plan = workspace.plan(
            problem.network(),
            Goal::Marginals(targets.clone()),
            self.budget,
            patience,
        )?;
        Ok(Part { problem, plan, targets })
    }
}

/// What a table costs in planning and in small steps, however small it is.
const NANOSECONDS_PER_TABLE: f64 = 700.0;

/// A plan for the marginals of some targets, which are given by their numbers in the problem.
struct Part<'a> {
    problem: Problem<'a>,
    plan: Arc<Plan>,
    targets: Vec<u32>,
}
