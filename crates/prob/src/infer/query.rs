//! A question while it is being put: its evidence, interventions and targets.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::DEFAULT_MEMORY;
use super::engine::{Pool, Workspace};
use crate::check::Check;
use crate::contract::Refusal;
use crate::model::UNKNOWN;
use crate::stop::Stop;
use crate::{Error, Factor, FactorGraph, Result, StateKey, VarId, VariableKey, Warning};

/// A question about a model, from [`FactorGraph::query`] or [`Engine::query`](crate::Engine::query).
///
/// First say what is known, then call one of the methods that answer. A wrong name in the first
/// part is reported by the second. Each answering method also fails with
///
/// - [`Error::Impossible`] if the evidence has probability 0, wherever in the model that shows;
/// - [`Error::TooLarge`], before any large allocation, if it is exact and would exceed the budget.
#[derive(Debug, Clone)]
#[must_use]
pub struct Query<'a> {
    /// The model as the user has it.
    pub(super) model: &'a FactorGraph,
    /// The same with tables only, which may take auxiliary variables after the model's own.
    pub(super) graph: &'a FactorGraph,
    pub(super) pool: Option<&'a Pool>,
    /// The state of each variable that is observed or forced.
    pub(super) states: Vec<u16>,
    pub(super) forced: Vec<VarId>,
    /// Tables over one variable, numbered after the graph's own: first a table of ones for each
    /// variable that would otherwise have no weight, then the soft evidence.
    pub(super) extra: Vec<Factor>,
    unweighted: usize,
    pub(super) targets: Option<Vec<VarId>>,
    pub(super) budget: u64,
    pub(super) stop: Stop,
    /// Those of the graph, once a variable is forced.
    pub(super) open_arcs: Option<Arc<[(VarId, VarId)]>>,
    pub(super) error: Option<Error>,
    warnings: Vec<Warning>,
}

impl FactorGraph {
    /// Starts a question. For many questions, an [`Engine`](crate::Engine) saves some of the work.
    pub fn query(&self) -> Query<'_> {
        Query::new(self, None)
    }
}

impl<'a> Query<'a> {
    /// Observes a variable in a state.
    pub fn observe(self, variable: impl VariableKey, state: impl StateKey) -> Self {
        self.with(|query| query.fix(variable, state).map(drop))
    }

    /// Observes several.
    pub fn observe_all(
        self,
        evidence: impl IntoIterator<Item = (impl VariableKey, impl StateKey)>,
    ) -> Self {
        let mut evidence = evidence.into_iter();
        self.with(|query| evidence.try_for_each(|(id, state)| query.fix(id, state).map(drop)))
    }

    /// Soft evidence: something was seen that has this `likelihood` under each of the variable's
    /// states. The numbers are at least 0, and need not sum to 1.
    pub fn soft_evidence(
        self,
        variable: impl VariableKey,
        likelihood: impl Into<Vec<f64>>,
    ) -> Self {
        self.with(|query| {
            let (id, likelihood) = (query.model.id(variable)?, likelihood.into());
            let lens = query.graph.checked_lens(&[id], likelihood.len())?;
            let check = |&value| Check("soft evidence").non_negative("a likelihood", value);
            likelihood.iter().try_for_each(|value| check(value).map(drop))?;
            query.extra.push(Factor::new(&[id], &lens, likelihood, false));
            Ok(())
        })
    }

    /// Pearl's `do`: forces a variable into a state, which cuts it off from its parents.
    ///
    /// The variable must have a conditional table, since only that says what its causes are. In a
    /// learnt network, an answer that depends on an [open arc](FactorGraph::open_arcs) fails with
    /// [`Error::NotIdentified`].
    pub fn intervene(self, variable: impl VariableKey, state: impl StateKey) -> Self {
        self.with(|query| {
            let id = query.fix(variable, state)?;
            query.forced.push(id);
            query.open_arcs.get_or_insert_with(|| query.model.open_arcs().into());
            query.graph.conditional(id).map(drop).ok_or_else(|| {
                let name = query.graph[id].name();
                Error::query(format!(
                    "cannot intervene on `{name}`, which has no conditional table"
                ))
            })
        })
    }

    /// Asks for the marginals of these variables only, which can save most of the work.
    pub fn targets(self, variables: impl IntoIterator<Item = impl VariableKey>) -> Self {
        self.with(|query| {
            query.targets = Some(query.distinct(variables)?);
            Ok(())
        })
    }

    /// The bytes that an exact answer may take, on each thread. The default is
    /// [`DEFAULT_MEMORY`].
    pub fn memory(self, bytes: u64) -> Self {
        Self { budget: bytes, ..self }
    }

    /// Makes any answer fail with [`Error::Cancelled`] soon after another thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// Fails for the first mistake in putting the question, as every answer would.
    pub fn check(&self) -> Result<()> {
        self.check_about(self.targets.as_deref().unwrap_or_default())
    }

    /// The doubts about the evidence, such as a number far outside its variable's bins.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(super) fn new(model: &'a FactorGraph, pool: Option<&'a Pool>) -> Self {
        let graph = model.with_tables_only();
        let is_potential = |&index: &usize| graph.factors()[index].child().is_none();
        let has_weight =
            |id| graph.own_table(id).is_some() || graph.factors_of(id).iter().any(is_potential);
        let ones = |id| Factor::new(&[id], &[graph.len_of(id)], vec![1.0; graph.len_of(id)], false);
        let extra: Vec<_> = graph.ids().filter(|&id| !has_weight(id)).map(ones).collect();
        Self {
            model,
            graph,
            pool,
            states: vec![UNKNOWN; graph.variables().len()],
            forced: Vec::new(),
            unweighted: extra.len(),
            extra,
            targets: None,
            budget: DEFAULT_MEMORY,
            stop: Stop::default(),
            open_arcs: None,
            error: None,
            warnings: Vec::new(),
        }
    }

    /// Does `work` in the engine's memory, or else in new memory, if the question about `wanted`
    /// is well put.
    pub(super) fn answer<T>(
        &self,
        wanted: &[VarId],
        work: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        self.check_about(wanted)?;
        self.stop.check()?;
        match self.pool {
            Some(pool) => pool.lend(work),
            None => work(&mut Workspace::default()),
        }
    }

    /// One of the graph's tables or of the query's own.
    pub(super) fn factor(&self, index: usize) -> &Factor {
        let own = self.graph.factors();
        own.get(index).unwrap_or_else(|| &self.extra[index - own.len()])
    }

    pub(super) fn factor_count(&self) -> usize {
        self.graph.factors().len() + self.extra.len()
    }

    pub(super) fn is_fixed(&self, id: VarId) -> bool {
        self.states[id.index()] != UNKNOWN
    }

    pub(super) fn wanted(&self) -> Vec<VarId> {
        self.targets.clone().unwrap_or_else(|| self.model.ids().collect())
    }

    pub(super) fn distinct(
        &self,
        variables: impl IntoIterator<Item = impl VariableKey>,
    ) -> Result<Vec<VarId>> {
        self.model.shared_variables().distinct(variables, "the variables asked about")
    }

    /// The variables that have soft evidence.
    pub(super) fn softly_observed(&self) -> impl Iterator<Item = VarId> {
        self.extra[self.unweighted..].iter().map(|factor| factor.variables()[0])
    }

    pub(super) fn impossible(&self) -> Error {
        const SHOWN: usize = 8;
        let hard = self.graph.ids().filter(|&id| self.is_fixed(id)).map(|id| {
            let variable = &self.graph[id];
            format!(
                "{}={}",
                variable.name(),
                variable.states()[usize::from(self.states[id.index()])]
            )
        });
        let soft = self
            .softly_observed()
            .map(|id| format!("the soft evidence on {}", self.graph[id].name()));
        let mut parts: Vec<_> = hard.chain(soft).collect();
        if parts.len() > SHOWN + 1 {
            parts[SHOWN] = format!("and {} more", parts.len() - SHOWN);
            parts.truncate(SHOWN + 1);
        }
        Error::Impossible { evidence: parts.join(", ") }
    }

    pub(super) fn refused(&self, refusal: Refusal) -> Error {
        let bytes = match refusal {
            Refusal::Memory(bytes) => bytes,
            Refusal::Time(_) => f64::INFINITY,
        };
        Error::TooLarge { bytes, budget: self.budget }
    }

    fn with(mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        if self.error.is_none() {
            self.error = change(&mut self).err();
        }
        self
    }

    fn fix(&mut self, variable: impl VariableKey, state: impl StateKey) -> Result<VarId> {
        let id = self.model.id(variable)?;
        let (variable, slot) = (&self.graph[id], &mut self.states[id.index()]);
        let measurement = state.measurement(variable);
        let state = variable.state(state)?;
        self.warnings.extend(measurement.and_then(|value| variable.check_range(value)));
        if *slot != UNKNOWN && usize::from(*slot) != state {
            let both = [usize::from(*slot), state];
            let both =
                both.map(|state| format!("{}={}", variable.name(), variable.states()[state]));
            return Err(Error::Impossible { evidence: both.join(" together with ") });
        }
        *slot = state as u16;
        Ok(id)
    }
}
