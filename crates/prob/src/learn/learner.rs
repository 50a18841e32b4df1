//! The settings of learning, and the ways into it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::arcs::uniform_network;
use super::constraints::{Constraints, Rules};
use super::tables::MOST_STEPS;
use crate::check::Check;
use crate::stop::Stop;
use crate::{
    Algorithm, Data, Error, FactorGraph, Fit, Prior, Result, Score, Structure, VarId, VariableKey,
};

/// The most variables among which arcs are sought.
pub const MAX_LEARNT_VARIABLES: usize = 5000;

/// Learns a Bayesian network's arcs by an [`Algorithm`], and then its tables.
///
/// ```
/// # let mut truth = prob::FactorGraph::new();
/// # let rain = truth.add_variable("rain", ["no", "yes"])?;
/// # let grass = truth.add_variable("grass", ["dry", "wet"])?;
/// # truth.add_conditional(rain, [], [0.7, 0.3])?;
/// # truth.add_conditional(grass, [rain], [0.9, 0.1, 0.2, 0.8])?;
/// let data = truth.query().sample(1000, 1)?; // or `Data::read("garden.csv")`
/// let fit = prob::Learner::new().forbid("grass", "rain").learn(&data)?;
/// assert_eq!(fit.graph.parents(grass), [rain]);
/// # Ok::<(), prob::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Learner {
    pub(super) algorithm: Option<Algorithm>,
    pub(super) target: Option<String>,
    pub(super) score: Score,
    pub(super) alpha: f64,
    pub(super) prior: Option<Prior>,
    pub(super) constraints: Constraints,
    pub(super) tabu: usize,
    pub(super) restarts: Option<usize>,
    /// Whether the default search also climbs from PC's graph.
    pub(super) starts_from_pc: bool,
    pub(super) seed: u64,
    pub(super) stop: Stop,
}

impl Learner {
    /// Tabu search on BIC, the default [`Prior`], and no constraints.
    pub fn new() -> Self {
        Self {
            algorithm: None,
            target: None,
            score: Score::default(),
            alpha: 0.05,
            prior: None,
            constraints: Constraints::default(),
            tabu: 10,
            restarts: None,
            starts_from_pc: true,
            seed: 0,
            stop: Stop::default(),
        }
    }

    /// How the arcs are found.
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }

    /// Learns a classifier of this variable. Cross-validation chooses the [algorithm](Self::algorithm)
    /// and the [bins](crate::Columns::bins), which may be supervised, unless they are set. Without a
    /// [prior](Self::prior), the tables of the target's children are shrunk as far as predicts best.
    pub fn target(self, variable: impl Into<String>) -> Self {
        Self { target: Some(variable.into()), ..self }
    }

    /// The significance level of PC's tests, between 0 and 1. The default is 0.05.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// What the search maximises.
    pub fn score(self, score: Score) -> Self {
        Self { score, ..self }
    }

    /// The prior of the final tables.
    pub fn prior(self, prior: Prior) -> Self {
        Self { prior: Some(prior), ..self }
    }

    /// Insists on an arc. Here and in the other constraints, a name may hold the wildcards `*` and `?`.
    pub fn require(mut self, parent: impl Into<String>, child: impl Into<String>) -> Self {
        self.constraints.required.push((parent.into(), child.into()));
        self
    }

    /// Rules out an arc, in this direction only. A required arc is an exception to a wildcard.
    pub fn forbid(mut self, parent: impl Into<String>, child: impl Into<String>) -> Self {
        self.constraints.forbidden.push((parent.into(), child.into()));
        self
    }

    /// Adds a tier of variables after those so far. No arc runs from a later tier to an earlier one,
    /// and a variable in no tier is free. One that is named outright leaves the tier of a wildcard.
    pub fn tier(mut self, variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.constraints.tiers.push(variables.into_iter().map(Into::into).collect());
        self
    }

    /// Adds no parent to a variable that has this many.
    pub fn max_parents(mut self, max_parents: usize) -> Self {
        self.constraints.max_parents = Some(max_parents);
        self
    }

    /// How many moves a changed arc stays as it is, and how many without a better graph end a
    /// climb. The default is 10, and 0 is plain hill climbing.
    pub fn tabu(self, tabu: usize) -> Self {
        Self { tabu, ..self }
    }

    /// How often the best graph is disturbed around a random variable and climbed from again. The
    /// default is twice for each variable, up to 100.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts: Some(restarts), ..self }
    }

    /// Fixes the restarts, the filling of missing cells, folds and resamples. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Makes the work fail with [`Error::Cancelled`] soon after another thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// [`FactorGraph::fit`] with this learner's prior and stop flag.
    pub fn fit(&self, graph: &FactorGraph, data: &Data) -> Result<Fit> {
        graph.fit_within(data, self.prior.unwrap_or_default(), MOST_STEPS, &self.stop)
    }

    /// A network with the arcs of `structure`, over the variables of `data`, which
    /// [`Columns::read_for`](crate::Columns::read_for) gives. An undirected edge gets a direction that
    /// makes no new v-structure, and counts as learnt.
    ///
    /// ```
    /// let arcs = prob::Structure::parse("rain -> grass")?;
    /// let table = prob::TableSource::bytes("grass,rain\nwet,yes\nwet,no\ndry,no\n");
    /// let data = prob::Columns::new().read_for(&arcs, table)?;
    /// let fit = prob::Learner::new().prior(prob::Prior::None).fit_structure(&arcs, &data)?;
    /// assert_eq!(fit.graph.table("grass")?.probability(["no", "wet"])?, 0.5);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn fit_structure(&self, structure: &Structure, data: &Data) -> Result<Fit> {
        let variables = data.shared_variables();
        let ids =
            variables.distinct(structure.matched(|name| name.id_in(variables))?, "the nodes")?;
        if let Some(other) = (0..variables.list().len()).find(|&at| !ids.contains(&VarId::at(at))) {
            let name = variables.list()[other].name();
            return Err(Error::data(format!(
                "the structure has no node for `{name}`; read the data with `Columns::read_for`"
            )));
        }
        let dag = structure.links.extension();
        let mut graph = uniform_network(data, &ids, &dag)?;
        let open = dag.arcs().filter(|&(from, to)| structure.links.has_edge(from, to));
        graph.learnt.extend(open.map(|(from, to)| (ids[from], ids[to])));
        self.fit(&graph, data)
    }

    /// The graph that PC-stable finds, with the edges that it cannot direct. A test uses the rows in
    /// which its variables are known, and has up to [`MAX_CONDITIONS`](crate::MAX_CONDITIONS).
    pub fn pc(&self, data: &Data) -> Result<Structure> {
        let (rules, _) = self.prepare(data)?;
        let graph = super::pc::pc(data, &rules, self.alpha, &self.stop)?;
        Ok(Structure::over(data.variables(), rules.by_index(&graph)))
    }

    /// Learns a network over the variables of `data`.
    ///
    /// Missing cells are drawn from the network found so far, and the search goes on with those, in
    /// four rounds (stochastic structural EM). The final tables use only the cells that are known.
    ///
    /// The network records which arcs the search chose; see [`FactorGraph::open_arcs`].
    pub fn learn(&self, data: &Data) -> Result<Fit> {
        match self.prepare(data)?.1 {
            Some(target) => self.classifier(data, target),
            None => self.learn_by(
                data,
                self.algorithm.unwrap_or(Algorithm::Tabu),
                self.prior.unwrap_or_default(),
                None,
            ),
        }
    }

    pub(super) fn learn_by(
        &self,
        data: &Data,
        algorithm: Algorithm,
        prior: Prior,
        target: Option<VarId>,
    ) -> Result<Fit> {
        let fit = self
            .network(data, algorithm, target)?
            .fit_within(data, prior, MOST_STEPS, &self.stop)?;
        Ok(Fit { algorithm: Some(algorithm), ..fit })
    }

    /// Checks the settings and the data before any work, and gives the rules and the target.
    pub(super) fn prepare(&self, data: &Data) -> Result<(Rules, Option<VarId>)> {
        self.prior.unwrap_or_default().check()?;
        Check("PC").that(
            0.0 < self.alpha && self.alpha < 1.0,
            "alpha",
            self.alpha,
            "between 0 and 1",
        )?;
        let (count, rows) = (data.variables().len(), data.rows());
        if !(1..=MAX_LEARNT_VARIABLES).contains(&count) || !(1..=u32::MAX as usize).contains(&rows)
        {
            return Err(Error::data(format!(
                "the data have {count} variables and {rows} rows, but a structure is learnt from 1 \
                 to {MAX_LEARNT_VARIABLES} variables and 1 to {} rows",
                u32::MAX
            )));
        }
        if data.cases() <= 1.0 + 1e-6 && data.weights().is_some() {
            return Err(Error::data(format!(
                "the weights sum to {}, but must count cases; multiply shares by the size of the sample",
                crate::number::rounded(data.cases(), 6)
            )));
        }
        let target = self.target.as_ref().map(|name| name.id_in(data.shared_variables()));
        Ok((self.constraints.rules(data)?, target.transpose()?))
    }
}

impl Default for Learner {
    fn default() -> Self {
        Self::new()
    }
}
