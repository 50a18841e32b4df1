//! The factor graph, of which a Bayesian network is the case with conditional tables only.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{Factor, Table, VarId, Variable, VariableKey, Variables, entries, normalise_row};
use crate::dag::topological_order;
use crate::number::Shortest;
use crate::{Error, Result};

/// Discrete variables, whose joint distribution is in proportion to a product of tables.
///
/// Conditional tables make a Bayesian network, plain factors make a Markov field, and the two may
/// be mixed. The arcs from parents to children never form a cycle.
#[derive(Debug, Clone, Default)]
pub struct FactorGraph {
    variables: Arc<Variables>,
    factors: Vec<Factor>,
    links: Vec<Links>,
    /// The factors that are not conditional tables.
    potentials: Vec<usize>,
    /// The arcs whose direction a search chose, as a parent and a child.
    pub(crate) learnt: BTreeSet<(VarId, VarId)>,
}

/// The factors that one variable takes part in.
#[derive(Debug, Clone, Default)]
struct Links {
    own_table: Option<usize>,
    all: Vec<usize>,
}

impl FactorGraph {
    /// A graph with no variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable. Fails if its name is taken, or as [`Variable::new`] does.
    pub fn add_variable(
        &mut self,
        name: impl Into<String>,
        states: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<VarId> {
        self.add(Variable::new(name, states)?)
    }

    /// Adds a table of weights, in which the last variable varies fastest.
    ///
    /// Fails unless there is one finite weight of at least 0 for each combination of states.
    pub fn add_factor(
        &mut self,
        variables: impl IntoIterator<Item = VarId>,
        values: impl Into<Vec<f64>>,
    ) -> Result<()> {
        let (scope, values) = (self.scope(variables)?, values.into());
        let lens = self.checked_lens(&scope, values.len())?;
        if let Some(&value) = values.iter().find(|value| !(0.0..=f64::MAX).contains(*value)) {
            return Err(Error::model(format!(
                "the table over {} holds {}, but a weight is finite and at least 0",
                self.list(&scope),
                Shortest(value)
            )));
        }
        self.push(Factor::new(&scope, &lens, values, false));
        Ok(())
    }

    /// Adds `P(child | parents)`, as one row of the child's probabilities for each combination of
    /// the parents' states. The last parent varies fastest.
    ///
    /// A row that misses 1 by up to 0.02 is renormalised. Fails for a worse row, a table of the
    /// wrong size, a child that has a table already, or arcs that would close a cycle.
    pub fn add_conditional(
        &mut self,
        child: VarId,
        parents: impl IntoIterator<Item = VarId>,
        values: impl Into<Vec<f64>>,
    ) -> Result<()> {
        let scope = self.scope(parents.into_iter().chain([child]))?;
        let (parents, mut values) = (&scope[..scope.len() - 1], values.into());
        let lens = self.checked_lens(&scope, values.len())?;
        if self.conditional(child).is_some() {
            return Err(Error::model(format!("`{}` has a table already", self[child].name())));
        }
        for (index, row) in values.chunks_mut(self.len_of(child)).enumerate() {
            let name = || self.row_name(child, parents, index);
            normalise_row(row).map_err(|fault| Error::model(format!("{} {fault}", name())))?;
        }
        self.refuse_cycle(child, parents)?;
        self.push(Factor::new(&scope, &lens, values, true));
        Ok(())
    }

    /// The variables, in the order in which they were added.
    pub fn variables(&self) -> &[Variable] {
        self.variables.list()
    }

    /// The id of each variable, in the same order.
    pub fn ids(
        &self,
    ) -> impl DoubleEndedIterator<Item = VarId> + ExactSizeIterator + Clone + use<> {
        (0..self.links.len()).map(VarId::at)
    }

    /// The id of a variable. The error names the nearest right one.
    pub fn id(&self, variable: impl VariableKey) -> Result<VarId> {
        variable.id_in(&self.variables)
    }

    /// The tables.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// The conditional table of which `child` is the child, if there is one.
    pub fn conditional(&self, child: VarId) -> Option<&Factor> {
        self.own_table(child).map(|index| &self.factors[index])
    }

    /// The parents of `child`, which has none unless it has a conditional table.
    pub fn parents(&self, child: VarId) -> &[VarId] {
        self.conditional(child).map_or(&[], Factor::parents)
    }

    /// A copy of the conditional table of `child` that has names, and prints.
    pub fn table(&self, child: impl VariableKey) -> Result<Table> {
        let factor = self.required_conditional(self.id(child)?)?;
        let variables = factor.variables().iter().map(|&id| self[id].clone());
        Table::new(variables, factor.parents().len(), factor.values().into())
    }

    /// Whether each variable has a conditional table, and there is no other factor.
    pub fn is_bayesian_network(&self) -> bool {
        self.potentials.is_empty() && self.factors.len() == self.links.len()
    }

    /// A graph of these variables, with no tables yet.
    pub(crate) fn over(variables: Arc<Variables>) -> Self {
        Self { links: vec![Links::default(); variables.list().len()], variables, ..Self::default() }
    }

    /// The same variables, with those tables that `keep` accepts.
    pub(super) fn filtered(&self, keep: impl Fn(&Factor) -> bool) -> Self {
        let mut graph = Self::over(self.variables.clone());
        self.factors.iter().filter(|factor| keep(factor)).for_each(|it| graph.push(it.clone()));
        graph
    }

    pub(crate) fn add(&mut self, variable: Variable) -> Result<VarId> {
        let id = Arc::make_mut(&mut self.variables).push(variable)?;
        self.links.push(Links::default());
        Ok(id)
    }

    pub(crate) fn shared_variables(&self) -> &Arc<Variables> {
        &self.variables
    }

    pub(crate) fn len_of(&self, id: VarId) -> usize {
        self.variables.len_of(id)
    }

    pub(crate) fn lens(&self, ids: &[VarId]) -> Vec<usize> {
        ids.iter().map(|&id| self.len_of(id)).collect()
    }

    pub(crate) fn own_table(&self, id: VarId) -> Option<usize> {
        self.links.get(id.index())?.own_table
    }

    pub(crate) fn factors_of(&self, id: VarId) -> &[usize] {
        &self.links[id.index()].all
    }

    pub(crate) fn potentials(&self) -> &[usize] {
        &self.potentials
    }

    /// Every variable, after its parents.
    pub(crate) fn parents_first(&self) -> Vec<VarId> {
        let parents = |id| self.parents(id).iter().map(|parent| parent.index()).collect();
        let order = topological_order(&self.ids().map(parents).collect::<Vec<_>>());
        order.expect("cycles are refused").into_iter().map(VarId::at).collect()
    }

    /// How messages refer to one row of a conditional table.
    pub(crate) fn row_name(&self, child: VarId, parents: &[VarId], mut row: usize) -> String {
        let mut conditions = Vec::new();
        for parent in parents.iter().rev().map(|&id| &self[id]) {
            conditions
                .insert(0, format!("{}={}", parent.name(), parent.states()[row % parent.len()]));
            row /= parent.len();
        }
        let bar = if parents.is_empty() { "" } else { " | " };
        format!("the row P({}{bar}{})", self[child].name(), conditions.join(", "))
    }

    /// The number of states of each variable of a table that is to hold `found` numbers.
    pub(crate) fn checked_lens(&self, scope: &[VarId], found: usize) -> Result<Vec<usize>> {
        let lens = self.lens(scope);
        let needed = entries(&lens)?;
        if found == needed {
            return Ok(lens);
        }
        Err(Error::model(format!(
            "the table over {} has {found} numbers, but needs {needed}: one for each combination \
             of states",
            self.list(scope)
        )))
    }

    fn scope(&self, ids: impl IntoIterator<Item = VarId>) -> Result<Vec<VarId>> {
        self.variables.distinct(ids, "the variables of one table")
    }

    fn list(&self, ids: &[VarId]) -> String {
        format!("({})", ids.iter().map(|&id| self[id].name()).collect::<Vec<_>>().join(", "))
    }

    fn push(&mut self, factor: Factor) {
        match factor.child() {
            Some(child) => self.links[child.index()].own_table = Some(self.factors.len()),
            None => self.potentials.push(self.factors.len()),
        }
        for id in factor.variables() {
            self.links[id.index()].all.push(self.factors.len());
        }
        self.factors.push(factor);
    }

    fn refuse_cycle(&self, child: VarId, parents: &[VarId]) -> Result<()> {
        // This and an empty first step keep building linear, both from the roots and from the leaves.
        if parents.iter().all(|&parent| self.parents(parent).is_empty()) {
            return Ok(());
        }
        let (mut reached_from, mut open) = (HashMap::new(), vec![child]);
        while let Some(id) = open.pop() {
            if parents.contains(&id) {
                let walk = std::iter::successors(Some(id), |id| reached_from.get(id).copied());
                let mut variables: Vec<_> = walk.map(|id| self[id].name().to_owned()).collect();
                variables.reverse();
                variables.push(variables[0].clone());
                return Err(Error::Cycle { variables });
            }
            for next in self.factors_of(id).iter().filter_map(|&at| self.factors[at].child()) {
                reached_from.entry(next).or_insert_with(|| {
                    open.push(next);
                    id
                });
            }
        }
        Ok(())
    }
}

/// Panics if the id belongs to a larger model.
impl Index<VarId> for FactorGraph {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables()[id.index()]
    }
}

/// Equal graphs have the same variables and the same tables. Conditional tables may have been
/// added in another order.
impl PartialEq for FactorGraph {
    fn eq(&self, other: &Self) -> bool {
        let theirs = other.potentials.iter().map(|&at| &other.factors[at]);
        self.variables() == other.variables()
            && self.ids().all(|id| self.conditional(id) == other.conditional(id))
            && self.potentials.iter().map(|&at| &self.factors[at]).eq(theirs)
    }
}
