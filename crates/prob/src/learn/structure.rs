//! Learning a network's arcs.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashSet;

use super::counts::Counter;
use super::gaps::Gaps;
use super::score::Scorer;
use super::search::{Arcs, Rules, Search};
use super::tables::MOST_STEPS;
use crate::infer::stream;
use crate::model::entries;
use crate::stop::Stop;
use crate::{Data, Error, FactorGraph, Fit, MAX_TABLE_VARIABLES, Prior, Result, Score, VarId};

/// The most variables among which arcs are sought.
pub const MAX_LEARNT_VARIABLES: usize = 5000;

/// Learns a Bayesian network's arcs by hill climbing with a tabu list, and then its tables.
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
    score: Score,
    prior: Prior,
    required: Vec<(String, String)>,
    forbidden: Vec<(String, String)>,
    max_parents: usize,
    tabu: usize,
    restarts: Option<usize>,
    seed: u64,
    stop: Stop,
}

/// With missing cells, they are filled in anew so often.
const FILLINGS: u64 = 4;

/// Tables that serve only to fill in cells need no more steps of EM.
const ROUGH_STEPS: usize = 5;

impl Learner {
    /// BIC, the default [`Prior`], and no constraints.
    pub fn new() -> Self {
        Self {
            score: Score::Bic,
            prior: Prior::default(),
            required: Vec::new(),
            forbidden: Vec::new(),
            max_parents: usize::MAX,
            tabu: 10,
            restarts: None,
            seed: 0,
            stop: Stop::default(),
        }
    }

    /// What the search maximises.
    pub fn score(self, score: Score) -> Self {
        Self { score, ..self }
    }

    /// The prior of the final tables.
    pub fn prior(self, prior: Prior) -> Self {
        Self { prior, ..self }
    }

    /// Insists on an arc.
    pub fn require(mut self, parent: impl Into<String>, child: impl Into<String>) -> Self {
        self.required.push((parent.into(), child.into()));
        self
    }

    /// Rules out an arc, in this direction only.
    pub fn forbid(mut self, parent: impl Into<String>, child: impl Into<String>) -> Self {
        self.forbidden.push((parent.into(), child.into()));
        self
    }

    /// Adds no parent to a variable that has this many.
    pub fn max_parents(self, max_parents: usize) -> Self {
        Self { max_parents, ..self }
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

    /// Fixes the restarts and the filling of missing cells. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Makes the work fail with [`Error::Cancelled`] soon after another thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// [`FactorGraph::fit`] with this learner's prior and stop flag.
    pub fn fit(&self, graph: &FactorGraph, data: &Data) -> Result<Fit> {
        graph.fit_within(data, self.prior, MOST_STEPS, &self.stop)
    }

    /// Learns a network over the variables of `data`.
    ///
    /// Missing cells are drawn from the network found so far, and the search goes on with those, in
    /// four rounds (stochastic structural EM). The final tables use only the cells that are known.
    ///
    /// The network records which arcs the search chose; see [`FactorGraph::open_arcs`].
    pub fn learn(&self, data: &Data) -> Result<Fit> {
        self.prior.check()?;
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
        // Ties go to the earlier variable, so numbering them by name makes the columns' order moot.
        let mut ids: Vec<_> = (0..count).map(VarId::at).collect();
        ids.sort_by_cached_key(|id| (data.variables()[id.index()].name().to_lowercase(), *id));
        let is_complete = data.missing() == 0;
        let split = (!is_complete && data.weights().is_some()).then(|| data.with_gaps_split());
        let data = split.as_ref().unwrap_or(data);
        let (rules, scorer) = (self.rules(data, &ids)?, Scorer::new(self.score, data)?);
        let mut arcs: Arcs = vec![Vec::new(); count];
        rules.required.iter().for_each(|&(parent, child)| arcs[child].push(parent));
        arcs.iter_mut().for_each(|parents| parents.sort_unstable());
        let mut graph = network(data, &ids, &arcs)?;

        for round in 0..if is_complete { 1 } else { FILLINGS } {
            let seed = self.seed.wrapping_add(round);
            let filled =
                if is_complete { None } else { Some(fill(&graph, data, seed, &self.stop)?) };
            let search =
                Search::new(Counter::new(filled.as_ref().unwrap_or(data)), &scorer, &rules, &ids);
            arcs = search.run(
                arcs,
                self.restarts.unwrap_or((2 * count).min(100)),
                &mut stream(seed, 1),
                &self.stop,
            )?;
            graph = network(data, &ids, &arcs)?;
        }
        for (child, parents) in arcs.iter().enumerate() {
            let is_stated = |parent| {
                rules.required.contains(&(parent, child))
                    || rules.forbidden.contains(&(child, parent))
            };
            let learnt = parents.iter().filter(|&&parent| !is_stated(parent));
            graph.learnt.extend(learnt.map(|&parent| (ids[parent], ids[child])));
        }
        self.fit(&graph, data)
    }

    fn rules(&self, data: &Data, ids: &[VarId]) -> Result<Rules> {
        let number = |id| ids.iter().position(|&other| other == id).expect("one of the data's");
        let arc = |(parent, child): &(String, String)| {
            let ends = data.shared_variables().distinct([parent, child], "the ends of one arc")?;
            Ok((number(ends[0]), number(ends[1])))
        };
        let forbidden = self.forbidden.iter().map(arc).collect::<Result<HashSet<_>>>()?;
        let mut required = HashSet::default();
        for names @ (parent, child) in &self.required {
            if forbidden.contains(&arc(names)?) {
                return Err(Error::data(format!(
                    "the arc from `{parent}` to `{child}` is both required and forbidden"
                )));
            }
            required.insert(arc(names)?);
        }
        let most_parents = self.max_parents.min(MAX_TABLE_VARIABLES - 1);
        Ok(Rules { required, forbidden, most_parents, tabu: self.tabu })
    }
}

impl Default for Learner {
    fn default() -> Self {
        Self::new()
    }
}

/// `data` with its missing cells drawn from a network with the arcs of `graph`.
fn fill(graph: &FactorGraph, data: &Data, seed: u64, stop: &Stop) -> Result<Data> {
    let rough = graph.fit_within(data, Prior::PerTable(1.0), ROUGH_STEPS, stop)?.graph;
    Gaps::new(&rough, data, true).fill(&rough, data, seed)
}

/// A network with these arcs and uniform tables.
fn network(data: &Data, ids: &[VarId], arcs: &Arcs) -> Result<FactorGraph> {
    let mut graph = FactorGraph::over(data.shared_variables().clone());
    for (&child, parents) in ids.iter().zip(arcs) {
        let parents: Vec<_> = parents.iter().map(|&parent| ids[parent]).collect();
        let size = entries(&graph.lens(&[&parents[..], &[child]].concat()))?;
        graph.add_conditional(child, parents, vec![1.0 / graph.len_of(child) as f64; size])?;
    }
    Ok(graph)
}
