//! Estimating a network's tables, by counting or by EM.

use rand::RngExt;

use super::gaps::{Counts, Gaps};
use crate::check::Check;
use crate::infer::stream;
use crate::{Data, Error, FactorGraph, Result};

/// A Dirichlet prior on each row of each table. The estimate is then the posterior mean.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Prior {
    /// Maximum likelihood. A row that the data never reach is uniform.
    #[default]
    None,
    /// So many imagined rows in each cell. With 1, that is Laplace's rule.
    PerCell(f64),
    /// So many imagined rows in each table, spread evenly over its cells: the BDeu prior.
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
    /// `ln_likelihood - parameters * ln(rows) / 2`, so higher is better.
    pub bic: f64,
    /// The number of free parameters.
    pub parameters: usize,
    /// The steps of EM, or 0 if counting was enough.
    pub iterations: usize,
    /// Whether a step of EM gained less than 1e-7 nats a row before the 1,000th.
    pub converged: bool,
}

const MOST_STEPS: usize = 1000;
const LEAST_GAIN_PER_ROW: f64 = 1e-7;

impl FactorGraph {
    /// A Bayesian network with the same arcs, and tables that are estimated from `data`.
    ///
    /// Missing cells are taken to be missing at random, and are handled by EM. That starts from the
    /// known cells, and from this network's tables where those say nothing.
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
        self.fit_within(data, prior, MOST_STEPS)
    }

    /// The natural logarithm of the probability of all cells of `data` that are not missing, under
    /// this Bayesian network. It is minus infinity if a row is impossible.
    pub fn ln_likelihood(&self, data: &Data) -> Result<f64> {
        self.check_data(data)?;
        match Gaps::new(self, data, false).expect(self) {
            Err(Error::Impossible { .. }) => Ok(f64::NEG_INFINITY),
            other => other.map(|(_, ln_likelihood)| ln_likelihood),
        }
    }

    pub(super) fn fit_within(&self, data: &Data, prior: Prior, most_steps: usize) -> Result<Fit> {
        prior.check()?;
        self.check_data(data)?;
        if data.rows() == 0 {
            return Err(Error::data("the data have no rows"));
        }
        let gaps = Gaps::new(self, data, false);
        let mut graph = self.estimate(
            if gaps.is_empty() { gaps.known.clone() } else { self.start(&gaps.known) },
            prior,
        )?;
        let (mut iterations, mut before) = (0, f64::NEG_INFINITY);
        loop {
            let (counts, ln_likelihood) = gaps.expect(&graph)?;
            let objective = ln_likelihood + graph.ln_prior(prior);
            let converged =
                gaps.is_empty() || objective - before < LEAST_GAIN_PER_ROW * data.rows() as f64;
            if converged || iterations == most_steps {
                let free = |id| {
                    Some(
                        graph.conditional(id)?.values().len() / graph.len_of(id)
                            * (graph.len_of(id) - 1),
                    )
                };
                let parameters: usize = graph.ids().filter_map(free).sum();
                let bic = ln_likelihood - 0.5 * parameters as f64 * (data.rows() as f64).ln();
                return Ok(Fit { graph, ln_likelihood, bic, parameters, iterations, converged });
            }
            (graph, iterations, before) =
                (graph.estimate(counts, prior)?, iterations + 1, objective);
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
        for (mut table, factor) in counts.into_iter().zip(self.factors()) {
            let (child, imagined) =
                (factor.child().expect("a Bayesian network"), prior.per_cell(table.len()));
            for row in table.chunks_mut(self.len_of(child)) {
                let (width, total) =
                    (row.len() as f64, row.iter().map(|n| n + imagined).sum::<f64>());
                row.iter_mut().for_each(|n| {
                    *n = if total > 0.0 { (*n + imagined) / total } else { 1.0 / width }
                });
            }
            graph.add_conditional(child, factor.parents().iter().copied(), table)?;
        }
        Ok(graph)
    }

    /// The likelihood of the imagined rows, which EM raises together with that of the data.
    fn ln_prior(&self, prior: Prior) -> f64 {
        let of_table = |values: &[f64]| match prior.per_cell(values.len()) {
            0.0 => 0.0,
            imagined => {
                imagined * values.iter().map(|p| p.max(f64::MIN_POSITIVE).ln()).sum::<f64>()
            }
        };
        self.factors().iter().map(|factor| of_table(factor.values())).sum()
    }
}

impl Prior {
    pub(super) fn check(self) -> Result<()> {
        let imagined = self.per_cell(1);
        Check("the prior")
            .that((0.0..=1e15).contains(&imagined), "the count", imagined, "from 0 to 1e15")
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
