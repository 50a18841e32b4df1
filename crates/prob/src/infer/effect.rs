//! Average causal effects.

use super::Query;
use crate::{Error, Result, StateIndex, StateKey, Table, VariableKey};

/// What forcing one variable does to another.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CausalEffect {
    /// `P(effect | do(cause))`, with a row for each state of the cause.
    pub interventional: Table,
    /// `P(effect | cause)`, as data that were only observed would show it. It differs by confounding.
    pub observational: Table,
}

impl CausalEffect {
    /// The average causal effect (ACE) on each state of the effect: how much likelier that is when
    /// the cause is forced to `treated` than when it is forced to `control`.
    pub fn average(&self, treated: impl StateKey, control: impl StateKey) -> Result<Vec<f64>> {
        let [cause, effect] = self.interventional.variables() else { unreachable!("it has two") };
        let row =
            |state: usize| &self.interventional.values()[state * effect.len()..][..effect.len()];
        let (treated, control) = (row(cause.state(treated)?), row(cause.state(control)?));
        Ok(treated.iter().zip(control).map(|(treated, control)| treated - control).collect())
    }
}

impl Query<'_> {
    /// The distribution of `effect` under each [intervention](Self::intervene) on `cause`. Evidence
    /// narrows it to the cases that agree with it after the intervention.
    ///
    /// ```
    /// let graph = prob::FactorGraph::parse(
    ///     "variable old { type discrete [2] { no, yes }; }
    ///      variable drug { type discrete [2] { no, yes }; }
    ///      variable cure { type discrete [2] { no, yes }; }
    ///      probability (old) { table 0.5, 0.5; }
    ///      probability (drug | old) { (no) 0.9, 0.1; (yes) 0.1, 0.9; }
    ///      probability (cure | old, drug) {
    ///        (no, no) 0.2, 0.8; (no, yes) 0.1, 0.9; (yes, no) 0.7, 0.3; (yes, yes) 0.6, 0.4; }",
    /// )?;
    /// let effect = graph.query().causal_effect("drug", "cure")?;
    /// assert!((effect.average("yes", "no")?[1] - 0.1).abs() < 1e-12);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn causal_effect(
        &self,
        cause: impl VariableKey,
        effect: impl VariableKey,
    ) -> Result<CausalEffect> {
        let ids = self.distinct([self.model.id(cause)?, self.model.id(effect)?])?;
        if let Some(&id) = ids.iter().find(|&&id| self.is_fixed(id)) {
            let name = self.model[id].name();
            return Err(Error::query(format!(
                "`{name}` is the cause or the effect, so it cannot be observed or forced as well"
            )));
        }
        let mut rows = Vec::new();
        for state in (0..self.model.len_of(ids[0])).map(StateIndex) {
            rows.extend(self.clone().intervene(ids[0], state).marginal(ids[1])?.values());
        }
        Ok(CausalEffect {
            interventional: Table::new(ids.iter().map(|&id| self.model[id].clone()), 1, rows)?,
            observational: self.joint(&ids)?.conditional([self.model[ids[0]].name()])?,
        })
    }
}
