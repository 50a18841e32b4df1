//! The marginals of several variables.

use std::fmt::{self, Display, Formatter};
use std::ops::Deref;
use std::sync::Arc;

use crate::model::Variables;
use crate::{Error, Query, Result, StateKey, Table, VarId, Variable, VariableKey};

/// Exact marginals, and the weight of the evidence. It dereferences to its [`Marginals`].
#[derive(Debug, Clone)]
pub struct Posterior {
    pub(super) marginals: Marginals,
    pub(super) ln_evidence: f64,
}

impl Posterior {
    /// As [`Query::ln_evidence`](crate::Query::ln_evidence).
    pub fn ln_evidence(&self) -> f64 {
        self.ln_evidence
    }
}

impl Deref for Posterior {
    type Target = Marginals;

    fn deref(&self) -> &Marginals {
        &self.marginals
    }
}

/// The distribution of each target, which is every variable unless the query named some.
#[derive(Debug, Clone)]
pub struct Marginals {
    variables: Arc<Variables>,
    targets: Vec<VarId>,
    /// Where each variable's probabilities start, if it is a target.
    starts: Vec<Option<usize>>,
    pub(super) values: Vec<f64>,
    /// The variables that were forced, and those with soft evidence, which drawings mark.
    pub(crate) forced: Vec<VarId>,
    pub(crate) softly_observed: Vec<VarId>,
}

impl Marginals {
    /// The probability of one state of a target.
    pub fn probability(&self, variable: impl VariableKey, state: impl StateKey) -> Result<f64> {
        let id = variable.id_in(&self.variables)?;
        Ok(self.of(id)?[self.variables.list()[id.index()].state(state)?])
    }

    /// The probability of each state of a target.
    pub fn of(&self, variable: impl VariableKey) -> Result<&[f64]> {
        let id = variable.id_in(&self.variables)?;
        self.get(id).ok_or_else(|| {
            let name = self.variables.list()[id.index()].name();
            Error::query(format!("`{name}` is not among the query's targets"))
        })
    }

    /// The index of a target's likeliest state. Of several, it is the first.
    pub fn likeliest(&self, variable: impl VariableKey) -> Result<usize> {
        self.of(variable).map(argmax)
    }

    /// The probabilities of a target as a table, which prints.
    pub fn table(&self, variable: impl VariableKey) -> Result<Table> {
        let id = variable.id_in(&self.variables)?;
        Table::new([self.variables.list()[id.index()].clone()], 0, self.of(id)?.into())
    }

    /// Each target and its probabilities, in the order asked for.
    pub fn iter(&self) -> impl Iterator<Item = (&Variable, &[f64])> {
        self.targets
            .iter()
            .filter_map(|&id| Some((&self.variables.list()[id.index()], self.get(id)?)))
    }

    /// All zeros.
    pub(super) fn new(query: &Query) -> Self {
        let (graph, targets) = (query.model, query.wanted());
        let (mut starts, mut size) = (vec![None; graph.variables().len()], 0);
        for &id in &targets {
            starts[id.index()] = Some(size);
            size += graph.len_of(id);
        }
        Self {
            variables: graph.shared_variables().clone(),
            targets,
            starts,
            values: vec![0.0; size],
            forced: query.forced.clone(),
            softly_observed: query.softly_observed().collect(),
        }
    }

    pub(super) fn targets(&self) -> &[VarId] {
        &self.targets
    }

    pub(crate) fn get(&self, id: VarId) -> Option<&[f64]> {
        let start = (*self.starts.get(id.index())?)?;
        Some(&self.values[start..][..self.variables.len_of(id)])
    }

    /// Panics unless `id` is a target.
    pub(super) fn slot(&mut self, id: VarId) -> &mut [f64] {
        let start = self.starts[id.index()].expect("a target");
        &mut self.values[start..][..self.variables.len_of(id)]
    }
}

/// The position of the first greatest one.
pub(crate) fn argmax(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// One line for each target.
impl Display for Marginals {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let decimals = f.precision().unwrap_or(6);
        for (line, (variable, probabilities)) in self.iter().enumerate() {
            write!(f, "{}{}:", if line == 0 { "" } else { "\n" }, variable.name())?;
            let mut states = variable.states().iter().zip(probabilities);
            states.try_for_each(|(state, p)| write!(f, " {state} {p:.decimals$}"))?;
        }
        Ok(())
    }
}

impl Display for Posterior {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.marginals.fmt(f)
    }
}
