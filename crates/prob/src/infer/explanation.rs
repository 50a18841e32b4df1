//! The most probable states of all variables, or of some.

use super::Query;
use super::domains::Domains;
use super::posterior::argmax;
use super::problem::Sliced;
use crate::contract::Goal;
use crate::{Result, VarId, VariableKey};

/// The most probable combination of states. Of several equally probable ones, it is any one.
#[derive(Debug, Clone, PartialEq)]
pub struct Explanation {
    /// Each variable asked about, with the index of its state.
    pub states: Vec<(VarId, usize)>,
    /// The natural logarithm of the combination's probability, given the evidence.
    pub ln_probability: f64,
    /// As [`Query::ln_evidence`].
    pub ln_evidence: f64,
}

impl Query<'_> {
    /// The most probable explanation (MPE): the best combination of all variables' states.
    pub fn most_probable_explanation(&self) -> Result<Explanation> {
        self.map(self.model.ids())
    }

    /// [`map`](Self::map) of the [targets](Self::targets), for each case of a [`batch`](Self::batch).
    pub fn map_batch<C: AsRef<[(VarId, usize)]> + Sync>(
        &self,
        cases: &[C],
    ) -> Vec<Result<Explanation>> {
        self.each_case(cases, |query| query.map(query.wanted()))
    }

    /// Marginal MAP: the best combination of these variables' states, with the others summed out.
    ///
    /// That is in general not a part of the most probable explanation, and it can cost far more.
    pub fn map(
        &self,
        variables: impl IntoIterator<Item = impl VariableKey>,
    ) -> Result<Explanation> {
        let ids = self.distinct(variables)?;
        self.answer(&ids, |workspace| {
            let factors = self.relevant(&ids);
            let domains = Domains::new(self, &factors)?;
            let problem = self.problem(&domains, &factors);
            let plan = self.plan(workspace, &problem, Goal::Maximum(problem.numbers(&ids)))?;
            let ln_best = self.run(workspace, &plan, &Sliced(&problem, &domains.states))?;

            let mut best = vec![0; problem.variables.len()];
            workspace.memory.trace(&plan, 1, &mut best, argmax);
            let states =
                ids.iter().map(|&id| (id, problem.state(id, &best, &domains).into())).collect();
            let ln_evidence = self.ln_evidence_in(workspace)?;
            Ok(Explanation {
                states,
                ln_probability: (ln_best - ln_evidence).min(0.0),
                ln_evidence,
            })
        })
    }
}
