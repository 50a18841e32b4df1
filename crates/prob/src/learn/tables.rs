//! Estimating a network's tables, by counting or by EM.

use rand::RngExt;

use super::gaps::{Counts, Gaps};
use crate::check::Check;
use crate::infer::stream;
use crate::model::LARGEST_EXPANSION;
use crate::stop::Stop;
use crate::{Algorithm, Data, Error, FactorGraph, Result, Warning};

/// A Dirichlet prior on each row of each table. The estimate is then the posterior mean.
///
/// The default is `PerTable(1.0)`, which keeps new cases from being impossible.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Prior {
    /// Maximum likelihood. A row that the data never reach is uniform.
    None,
    /// A pseudocount for each entry of each table. With 1, that is Laplace smoothing.
    PerCell(f64),
    /// The BDeu prior, with this equivalent sample size, which is spread evenly over each table.
    PerTable(f64),
}

/// A network that was learnt, and how well it explains the data.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The network.
    pub graph: FactorGraph,
    /// The natural logarithm of the probability of all cells that are not missing.
    pub ln_likelihood: f64,
    /// `ln_likelihood - parameters * ln(cases) / 2`, so higher is better.
    pub bic: f64,
    /// The number of free parameters.
    pub parameters: usize,
    /// The steps of EM, or 0 if counting was enough.
    pub iterations: usize,
    /// Whether a step of EM gained less than 1e-7 nats a row before the 1,000th.
    pub converged: bool,
    /// What found the arcs, unless they were given.
    pub algorithm: Option<Algorithm>,
}

pub(super) const MOST_STEPS: usize = 1000;
/// Tables that serve only to fill in cells, or to compare settings, need no more steps of EM.
pub(super) const ROUGH_STEPS: usize = 5;
const LEAST_GAIN_PER_ROW: f64 = 1e-7;

impl FactorGraph {
    /// A Bayesian network with the same arcs, and tables that are estimated from `data`.
    ///
    /// Missing cells are taken to be missing at random, and are handled by EM. That starts from the
    /// known cells, and from this network's tables where those say nothing. A noisy-MAX becomes a
    /// whole table.
    ///
    /// ```
    /// # let mut graph = prob::FactorGraph::new();
    /// # let coin = graph.add_variable("coin", ["heads", "tails"])?;
    /// # graph.add_conditional(coin, [], [0.3, 0.7])?;
    /// let data = graph.query().sample(10_000, 1)?; // or `Data::read_for(&graph, "tosses.csv")`
    /// let fit = graph.fit(&data, prob::Prior::PerCell(1.0))?;
    /// assert!((fit.graph.table("coin")?.probability(["heads"])? - 0.3).abs() < 0.02);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn fit(&self, data: &Data, prior: Prior) -> Result<Fit> {
        self.fit_within(data, prior, MOST_STEPS, &Stop::default())
    }

    /// The natural logarithm of the probability of all cells of `data` that are not missing, under
    /// this Bayesian network. It is minus infinity if a row is impossible.
    pub fn ln_likelihood(&self, data: &Data) -> Result<f64> {
        self.check_data(data)?;
        let graph = self.with_tables_only();
        let padded = (!std::ptr::eq(graph, self)).then(|| data.clone().over(graph));
        match Gaps::new(graph, padded.as_ref().unwrap_or(data), false).expect(graph) {
            Err(Error::Impossible { .. }) => Ok(f64::NEG_INFINITY),
            other => other.map(|(_, ln_likelihood)| ln_likelihood),
        }
    }

    pub(super) fn fit_within(
        &self,
        data: &Data,
        prior: Prior,
        most_steps: usize,
        stop: &Stop,
    ) -> Result<Fit> {
        prior.check()?;
        self.check_data(data)?;
        if self.noisy_children().next().is_some() {
            return self.with_whole_tables()?.fit_within(data, prior, most_steps, stop);
        }
        let cases = data.cases();
        if cases == 0.0 {
            return Err(Error::data("the data have no rows, or none with a weight above 0"));
        }
        let gaps = Gaps::new(self, data, false);
        let mut graph = self.estimate(
            if gaps.is_empty() { gaps.known.clone() } else { self.start(&gaps.known) },
            prior,
        )?;
        let (mut iterations, mut before) = (0, f64::NEG_INFINITY);
        loop {
            stop.check()?;
            let (counts, ln_likelihood) = gaps.expect(&graph)?;
            let objective = ln_likelihood + graph.ln_prior(prior);
            let converged = gaps.is_empty() || objective - before < LEAST_GAIN_PER_ROW * cases;
            if converged || iterations == most_steps {
                let free = |id| {
                    Some(
                        graph.conditional(id)?.values().len() / graph.len_of(id)
                            * (graph.len_of(id) - 1),
                    )
                };
                let parameters: usize = graph.ids().filter_map(free).sum();
                let bic = ln_likelihood - 0.5 * parameters as f64 * cases.ln();
                return Ok(Fit {
                    graph,
                    ln_likelihood,
                    bic,
                    parameters,
                    iterations,
                    converged,
                    algorithm: None,
                });
            }
            (graph, iterations, before) =
                (graph.estimate(counts, prior)?, iterations + 1, objective);
        }
    }

    /// The same network with a table in place of each noisy-MAX.
    fn with_whole_tables(&self) -> Result<Self> {
        let graph = self.expanded(LARGEST_EXPANSION);
        match self.noisy_children().find(|&(id, noisy)| graph.parents(id) != noisy.parents) {
            Some((id, _)) => Err(Error::model(format!(
                "fitting makes a table of each noisy-MAX, and that of `{}` would have over \
                 {LARGEST_EXPANSION} numbers; give it fewer parents",
                self[id].name()
            ))),
            None => Ok(graph),
        }
    }

    fn check_data(&self, data: &Data) -> Result<()> {
        if !self.is_bayesian_network() {
            return Err(Error::model(
                "learning needs a Bayesian network, with one conditional table for each variable",
            ));
        }
        if self.variables() != data.variables() {
            return Err(Error::data(
                "the data have other variables or states than the model; read them with `Data::read_for`",
            ));
        }
        Ok(())
    }

    /// Counts to start EM from. It would never leave a zero, nor tell apart the states of a hidden
    /// variable that start out alike, so each cell gets a little more, and unevenly.
    fn start(&self, known: &Counts) -> Counts {
        let (mut counts, mut random) = (known.clone(), stream(0, 0));
        for (table, factor) in counts.iter_mut().zip(self.factors()) {
            let share = 1.0 / factor.lens().last().map_or(1.0, |&len| f64::from(len));
            let mut more = |p: &f64| 0.8 * p + 0.4 * share * random.random_range(0.1..0.9);
            table.iter_mut().zip(factor.values()).for_each(|(count, p)| *count += more(p));
        }
        counts
    }

    fn estimate(&self, counts: Counts, prior: Prior) -> Result<Self> {
        let mut graph = Self::over(self.shared_variables().clone());
        graph.learnt.clone_from(&self.learnt);
        for (mut table, factor) in counts.into_iter().zip(self.factors()) {
            let (child, pseudocount) =
                (factor.child().expect("a Bayesian network"), prior.per_cell(table.len()));
            for row in table.chunks_mut(self.len_of(child)) {
                let (width, total) =
                    (row.len() as f64, row.iter().map(|n| n + pseudocount).sum::<f64>());
                row.iter_mut().for_each(|n| {
                    *n = if total > 0.0 { (*n + pseudocount) / total } else { 1.0 / width }
                });
            }
            graph.add_conditional(child, factor.parents().iter().copied(), table)?;
        }
        Ok(graph)
    }

    /// The log likelihood of the pseudocounts, which EM raises together with that of the data.
    fn ln_prior(&self, prior: Prior) -> f64 {
        let of_table = |values: &[f64]| match prior.per_cell(values.len()) {
            0.0 => 0.0,
            pseudocount => {
                pseudocount * values.iter().map(|p| p.max(f64::MIN_POSITIVE).ln()).sum::<f64>()
            }
        };
        self.factors().iter().map(|factor| of_table(factor.values())).sum()
    }
}

impl Fit {
    /// The doubts about the result.
    pub fn warnings(&self) -> Vec<Warning> {
        let warning = Warning::NotConverged { iterations: self.iterations };
        Vec::from_iter((!self.converged).then_some(warning))
    }
}

impl Default for Prior {
    fn default() -> Self {
        Self::PerTable(1.0)
    }
}

impl Prior {
    pub(super) fn check(self) -> Result<()> {
        let pseudocount = self.per_cell(1);
        Check("the prior")
            .that((0.0..=1e15).contains(&pseudocount), "the count", pseudocount, "from 0 to 1e15")
            .map(drop)
    }

    fn per_cell(self, cells: usize) -> f64 {
        match self {
            Self::None => 0.0,
            Self::PerCell(count) => count,
            Self::PerTable(count) => count / cells as f64,
        }
    }
}
