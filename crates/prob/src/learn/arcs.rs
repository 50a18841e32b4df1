//! The algorithms that find a network's arcs, and what they share.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use credence_files::did_you_mean;

use super::Learner;
use super::classifier::{naive_bayes, tan};
use super::constraints::Rules;
use super::counts::Counter;
use super::gaps::Gaps;
use super::pc::{pc, quick_pc};
use super::score::Scorer;
use super::search::{LARGEST_TABLE, Search};
use super::tables::ROUGH_STEPS;
use crate::infer::stream;
use crate::model::entries;
use crate::stop::Stop;
use crate::structure::Pdag;
use crate::{Data, Error, FactorGraph, Prior, Result, VarId};

/// How the arcs are found. It prints and parses as its [name](Self::name).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// Hill climbing on the [`Score`](crate::Score), with a tabu list and restarts. It starts from
    /// no arcs and from the graph of a quick PC, and keeps the better result.
    Tabu,
    /// PC-stable, with G² tests of conditional independence.
    Pc,
    /// Tabu search that starts from PC's graph alone.
    PcTabu,
    /// Tabu search among the links that PC leaves.
    Hybrid,
    /// The target is the only parent of every other variable.
    NaiveBayes,
    /// Tree-augmented naive Bayes: each other variable has one more parent.
    Tan,
    /// Naive Bayes that is augmented by a Bayesian network: tabu search adds the arcs that pay.
    Ban,
}

impl Algorithm {
    /// All of them.
    pub const ALL: [Self; 7] =
        [Self::Tabu, Self::Pc, Self::PcTabu, Self::Hybrid, Self::NaiveBayes, Self::Tan, Self::Ban];

    /// Its name, such as `naive-bayes`.
    pub fn name(self) -> &'static str {
        ["tabu", "pc", "pc-tabu", "hybrid", "naive-bayes", "tan", "ban"][self as usize]
    }
}

impl Display for Algorithm {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let plain = name.trim().to_lowercase().replace(['_', ' '], "-");
        Self::ALL.into_iter().find(|it| it.name() == plain).ok_or_else(|| Error::Unknown {
            what: format!("there is no algorithm `{name}`"),
            hint: did_you_mean(name, Self::ALL.map(Self::name)),
        })
    }
}

/// With missing cells, they are filled in anew so often.
const FILLINGS: u64 = 4;

impl Learner {
    /// A network with the arcs that `algorithm` finds, and uniform tables.
    pub(super) fn network(
        &self,
        data: &Data,
        algorithm: Algorithm,
        target: Option<VarId>,
    ) -> Result<FactorGraph> {
        let rules = self.constraints.rules(data)?;
        rules.network(data, &self.arcs(data, &rules, algorithm, target)?)
    }

    /// A DAG over the numbers of `rules`.
    pub(super) fn arcs(
        &self,
        data: &Data,
        rules: &Rules,
        algorithm: Algorithm,
        target: Option<VarId>,
    ) -> Result<Pdag> {
        let tested = || pc(data, rules, self.alpha, &self.stop);
        let class = || {
            let found = rules.ids.iter().position(|&id| Some(id) == target);
            found.ok_or_else(|| Error::data(format!("the algorithm `{algorithm}` needs a target")))
        };
        match algorithm {
            Algorithm::Tabu => self.search_from_both(data, rules),
            Algorithm::Pc => Ok(rules.nearest_dag(&tested()?)),
            Algorithm::PcTabu => self.search(data, rules, &tested()?, None),
            Algorithm::Hybrid => {
                self.search(data, &rules.within(&tested()?), &rules.required, None)
            }
            Algorithm::NaiveBayes => Ok(naive_bayes(rules, class()?)),
            Algorithm::Tan => tan(data, rules, class()?, &self.stop),
            Algorithm::Ban => {
                let mut rules = rules.clone();
                rules.required = naive_bayes(&rules, class()?);
                self.search(data, &rules, &rules.required, None)
            }
        }
    }

    /// Climbs from the required arcs, and from PC's graph too where that is cheap to find. Tests see a v-structure
    /// that single moves cannot build, so either start may lead to the higher score.
    fn search_from_both(&self, data: &Data, rules: &Rules) -> Result<Pdag> {
        let tested = (self.starts_from_pc && self.restarts != Some(0))
            .then(|| quick_pc(data, rules, self.alpha, &self.stop));
        self.search(data, rules, &rules.required, tested.transpose()?.flatten().as_ref())
    }

    fn search(
        &self,
        data: &Data,
        rules: &Rules,
        start: &Pdag,
        other_start: Option<&Pdag>,
    ) -> Result<Pdag> {
        let is_complete = data.missing() == 0;
        let split = (!is_complete && data.weights().is_some()).then(|| data.with_gaps_split());
        let data = split.as_ref().unwrap_or(data);
        let (scorer, restarts) =
            (Scorer::new(self.score, data)?, self.restarts.unwrap_or((2 * start.len()).min(100)));
        let (mut dag, other_start) =
            (rules.start(data, start), other_start.map(|it| rules.start(data, it)));
        for round in 0..if is_complete { 1 } else { FILLINGS } {
            // This also refuses required arcs whose tables are over the limit.
            let (seed, graph) = (self.seed.wrapping_add(round), rules.network(data, &dag)?);
            let filled =
                (!is_complete).then(|| fill(&graph, data, seed, &self.stop)).transpose()?;
            let search = Search::new(
                Counter::new(filled.as_ref().unwrap_or(data)),
                &scorer,
                rules,
                self.tabu,
            );
            let starts = [&dag].into_iter().chain(&other_start).map(Pdag::parent_lists);
            dag = Pdag::with_parents(&search.run(
                starts,
                restarts,
                &mut stream(seed, 1),
                &self.stop,
            )?);
        }
        Ok(dag)
    }
}

impl Rules {
    /// A DAG like `graph` that a search can start from, with no table larger than it would try.
    fn start(&self, data: &Data, graph: &Pdag) -> Pdag {
        let (mut dag, len) =
            (self.nearest_dag(graph), |at: usize| data.shared_variables().len_of(self.ids[at]));
        for (from, to) in
            Vec::from_iter(dag.arcs().filter(|&(from, to)| !self.required.has_arc(from, to)))
        {
            if dag.parents[to].iter().map(|&at| len(at)).fold(len(to), usize::saturating_mul)
                > LARGEST_TABLE
            {
                dag.disconnect(from, to);
            }
        }
        dag
    }

    /// A network with the arcs of `dag` and uniform tables, which records the arcs that no rule states.
    pub(super) fn network(&self, data: &Data, dag: &Pdag) -> Result<FactorGraph> {
        let mut graph = uniform_network(data, &self.ids, dag)?;
        let learnt = dag.arcs().filter(|&(from, to)| !self.states(from, to));
        graph.learnt.extend(learnt.map(|(from, to)| (self.ids[from], self.ids[to])));
        Ok(graph)
    }
}

/// A network with uniform tables. `ids` has the data's variable for each node of `dag`.
pub(super) fn uniform_network(data: &Data, ids: &[VarId], dag: &Pdag) -> Result<FactorGraph> {
    let mut graph = FactorGraph::over(data.shared_variables().clone());
    for (&child, parents) in ids.iter().zip(&dag.parents) {
        let parents: Vec<_> = parents.iter().map(|&parent| ids[parent]).collect();
        let size = entries(&graph.lens(&[&parents[..], &[child]].concat()));
        let size = size.map_err(|error| {
            Error::model(format!("`{}` has too many parents: {error}", graph[child].name()))
        })?;
        graph.add_conditional(child, parents, vec![1.0 / graph.len_of(child) as f64; size])?;
    }
    Ok(graph)
}

/// `data` with its missing cells drawn from a network with the arcs of `graph`.
fn fill(graph: &FactorGraph, data: &Data, seed: u64, stop: &Stop) -> Result<Data> {
    let rough = graph.fit_within(data, Prior::PerTable(1.0), ROUGH_STEPS, stop)?.graph;
    Gaps::new(&rough, data, true).fill(&rough, data, seed)
}
