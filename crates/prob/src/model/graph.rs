//! The factor graph, of which a Bayesian network is the case with conditional tables only.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};

use super::{
    Factor, LARGEST_EXPANSION, NoisyMax, Table, VarId, Variable, VariableKey, Variables, entries,
    normalise_row,
};
use crate::number::Shortest;
use crate::structure::topological_order;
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
    /// The graph that inference runs on, where that is another one because of a noisy-MAX.
    with_tables_only: OnceLock<Option<Arc<FactorGraph>>>,
}

/// The factors that one variable takes part in.
#[derive(Debug, Clone, Default)]
struct Links {
    own_table: Option<usize>,
    all: Vec<usize>,
    /// What it has in place of a table of its own.
    noisy: Option<Arc<NoisyMax>>,
    noisy_children: Vec<VarId>,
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
        if self.has_distribution(child) {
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

    /// The tables. A [noisy-MAX](Self::noisy_max) is not among them.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// The conditional table of which `child` is the child, if there is one.
    pub fn conditional(&self, child: VarId) -> Option<&Factor> {
        self.own_table(child).map(|index| &self.factors[index])
    }

    /// The noisy-MAX that `child` has in place of a conditional table, if it has one.
    pub fn noisy_max(&self, child: VarId) -> Option<&NoisyMax> {
        self.links.get(child.index())?.noisy.as_deref()
    }

    /// The parents of `child`, which has none unless it has a conditional table or a noisy-MAX.
    pub fn parents(&self, child: VarId) -> &[VarId] {
        let noisy = || self.noisy_max(child).map_or(&[][..], |noisy| &noisy.parents);
        self.conditional(child).map_or_else(noisy, Factor::parents)
    }

    /// The children of `parent`. Panics if the id belongs to a larger model.
    pub fn children(&self, parent: VarId) -> impl Iterator<Item = VarId> {
        let tables = self.factors_of(parent).iter().filter_map(|&at| self.factors[at].child());
        let noisy = self.links[parent.index()].noisy_children.iter().copied();
        tables.filter(move |&child| child != parent).chain(noisy)
    }

    /// The variables that make this one independent of all others, in the model's order: its
    /// parents, its children and their other parents, and those that share a plain factor with it.
    pub fn markov_blanket(&self, variable: impl VariableKey) -> Result<Vec<VarId>> {
        let id = self.id(variable)?;
        let tables = self.factors_of(id).iter().flat_map(|&at| self.factors[at].variables());
        let mut blanket = BTreeSet::from_iter(tables.chain(self.parents(id)).copied());
        for child in self.children(id) {
            blanket.extend(self.parents(child).iter().chain([&child]));
        }
        Ok(blanket.into_iter().filter(|&other| other != id).collect())
    }

    /// A copy of the conditional table of `child` that has names, and prints.
    pub fn table(&self, child: impl VariableKey) -> Result<Table> {
        let factor = self.required_conditional(self.id(child)?)?;
        let variables = factor.variables().iter().map(|&id| self[id].clone());
        Table::new(variables, factor.parents().len(), factor.values().into())
    }

    /// Whether each variable has a conditional table or a noisy-MAX, and there is no other factor.
    pub fn is_bayesian_network(&self) -> bool {
        self.potentials.is_empty() && self.ids().all(|id| self.has_distribution(id))
    }

    /// A graph of these variables, with no tables yet.
    pub(crate) fn over(variables: Arc<Variables>) -> Self {
        Self { links: vec![Links::default(); variables.list().len()], variables, ..Self::default() }
    }

    /// The same variables and tables, but for the distribution of `child`.
    pub(super) fn without_distribution(&self, child: VarId) -> Result<Self> {
        let mut graph = Self::over(self.variables.clone());
        for (id, links) in self.ids().zip(&self.links).filter(|(id, _)| *id != child) {
            links.noisy.iter().try_for_each(|noisy| graph.push_noisy(id, noisy.clone()))?;
        }
        let others = self.factors.iter().filter(|factor| factor.child() != Some(child));
        others.for_each(|factor| graph.push(factor.clone()));
        Ok(graph)
    }

    pub(crate) fn has_distribution(&self, id: VarId) -> bool {
        self.own_table(id).is_some() || self.noisy_max(id).is_some()
    }

    /// Each variable that has a noisy-MAX.
    pub(crate) fn noisy_children(&self) -> impl Iterator<Item = (VarId, &NoisyMax)> {
        self.ids().filter_map(|id| Some((id, self.noisy_max(id)?)))
    }

    /// This graph, or its [expansion](Self::expanded) if it has a noisy-MAX.
    pub(crate) fn with_tables_only(&self) -> &Self {
        let expand =
            || self.noisy_children().next().map(|_| self.expanded(LARGEST_EXPANSION).into());
        self.with_tables_only.get_or_init(expand).as_deref().unwrap_or(self)
    }

    pub(super) fn variables_mut(&mut self) -> &mut Variables {
        self.with_tables_only.take();
        Arc::make_mut(&mut self.variables)
    }

    pub(crate) fn add(&mut self, variable: Variable) -> Result<VarId> {
        let id = self.variables_mut().push(variable)?;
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

    pub(super) fn scope(&self, ids: impl IntoIterator<Item = VarId>) -> Result<Vec<VarId>> {
        self.variables.distinct(ids, "the variables of one table")
    }

    fn list(&self, ids: &[VarId]) -> String {
        format!("({})", ids.iter().map(|&id| self[id].name()).collect::<Vec<_>>().join(", "))
    }

    /// Adds a table that is known to be right, whose child is the last of `scope`.
    pub(super) fn push_conditional(&mut self, scope: &[VarId], values: Vec<f64>) {
        self.push(Factor::new(scope, &self.lens(scope), values, true));
    }

    pub(super) fn push_noisy(&mut self, child: VarId, noisy: Arc<NoisyMax>) -> Result<()> {
        self.refuse_cycle(child, &noisy.parents)?;
        self.with_tables_only.take();
        noisy.parents.iter().for_each(|id| self.links[id.index()].noisy_children.push(child));
        self.links[child.index()].noisy = Some(noisy);
        Ok(())
    }

    pub(super) fn push(&mut self, factor: Factor) {
        self.with_tables_only.take();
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
            for next in self.children(id) {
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
            && self.ids().all(|id| self.noisy_max(id) == other.noisy_max(id))
            && self.potentials.iter().map(|&at| &self.factors[at]).eq(theirs)
    }
}
