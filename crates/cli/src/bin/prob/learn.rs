//! `prob fit` and `prob learn`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, check_output, usage};
use credence_cli::{facts, print, progress, warn};
use prob::{Cases, Columns, Data, Learner, Prior, Score};
use serde_json::json;

use super::cases::Reading;
use super::convert::ModelOutput;
use super::dist::number;
use super::question::arc;

/// Estimate a network's tables from CSV, by EM if cells are missing
#[derive(clap::Args)]
#[command(after_help = "Example: prob fit asia.bif patients.csv --prior 1 -o fitted.bif")]
pub struct Fit {
    /// The network, which gives the states and the arcs
    model: PathBuf,

    #[command(flatten)]
    estimate: Estimate,
}

/// Learn a network's arcs and tables from CSV
#[derive(clap::Args)]
#[command(
    after_help = "Example: prob learn penguins.csv --ignore year --forbid 'island->species' -o penguins.bif"
)]
pub struct Learn {
    #[command(flatten)]
    estimate: Estimate,

    /// Leave out this column
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    ignore: Vec<String>,

    /// Take this column's numbers for categories
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    categorical: Vec<String>,

    /// Use this column's numbers even though they count the rows
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    numeric: Vec<String>,

    /// Cut each column of over ten different numbers into so many bins of about equal counts
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(2..=1000), help_heading = "Columns")]
    bins: u16,

    /// What to maximise
    #[arg(long, value_parser = ["bic", "bdeu"], default_value = "bic", ignore_case = true, help_heading = "Search")]
    score: String,

    /// The equivalent sample size of the BDeu score [default: 1]
    #[arg(long, value_name = "N", value_parser = number, help_heading = "Search")]
    ess: Option<f64>,

    /// Insist on this arc
    #[arg(long, value_name = "PARENT->CHILD", help_heading = "Search")]
    require: Vec<String>,

    /// Rule out this arc
    #[arg(long, value_name = "PARENT->CHILD", help_heading = "Search")]
    forbid: Vec<String>,

    /// The most parents of a variable
    #[arg(long, value_name = "N", help_heading = "Search")]
    max_parents: Option<usize>,

    /// The length of the tabu list; 0 is plain hill climbing [default: 10]
    #[arg(long, value_name = "N", help_heading = "Search")]
    tabu: Option<u16>,

    /// How often to disturb the best graph and climb again [default: twice for each column, up to 100]
    #[arg(long, value_name = "N", help_heading = "Search")]
    restarts: Option<usize>,

    /// Fixes the restarts and the filling of missing cells
    #[arg(long, default_value_t = 0, help_heading = "Search")]
    seed: u64,
}

#[derive(clap::Args)]
struct Estimate {
    /// A table with a column for each variable; nothing, `?` or `NA` is missing
    data: PathBuf,

    #[command(flatten)]
    output: ModelOutput,

    #[command(flatten)]
    reading: Reading,

    /// A pseudocount for each entry of each table; 0 gives maximum likelihood
    #[arg(long, value_name = "N", value_parser = number)]
    prior: Option<f64>,

    /// The equivalent sample size of a BDeu prior [default: 1]
    #[arg(long, value_name = "N", value_parser = number, conflicts_with = "prior")]
    prior_total: Option<f64>,

    /// The column that says how many cases each row stands for
    #[arg(long, value_name = "COL")]
    weights: Option<String>,

    /// Take each row for one case, even if the rows look like a frequency table
    #[arg(long, conflicts_with = "weights")]
    no_weights: bool,
}

impl Fit {
    pub fn run(&self, json: bool) -> Result<()> {
        check_inputs([&self.model, &self.estimate.data])?;
        check_output(&self.estimate.output.output, [&self.model])?;
        let prior = self.estimate.prepare()?;
        let graph = super::question::load(&self.model)?;
        let cases = self.estimate.reading.open_cases(&graph, &self.estimate.data, None)?;
        let bar = progress::spinner("fitting");
        let cases = self.estimate.weights.iter().fold(cases, Cases::weights);
        let data = if self.estimate.no_weights { cases.unweighted() } else { cases }.into_data()?;
        bar.suspend(|| data.warnings().iter().for_each(warn));
        let fit = graph.fit(&data, prior)?;
        drop(bar);
        self.estimate.finish(&fit, &data, json)
    }
}

impl Learn {
    pub fn run(&self, json: bool) -> Result<()> {
        let score = match (self.score.eq_ignore_ascii_case("bdeu"), self.ess) {
            (true, size) => Score::Bdeu(size.unwrap_or(1.0)),
            (false, None) => Score::Bic,
            (false, Some(_)) => return Err(usage("--ess goes with --score bdeu")),
        };
        let mut learner =
            Learner::new().score(score).prior(self.estimate.prepare()?).seed(self.seed);
        learner = self.max_parents.into_iter().fold(learner, Learner::max_parents);
        learner = self.tabu.map(usize::from).into_iter().fold(learner, Learner::tabu);
        learner = self.restarts.into_iter().fold(learner, Learner::restarts);
        for text in &self.require {
            learner = arc(text).map(|(parent, child)| learner.require(parent, child))?;
        }
        for text in &self.forbid {
            learner = arc(text).map(|(parent, child)| learner.forbid(parent, child))?;
        }

        let bar = progress::spinner("learning");
        let columns = Columns::new()
            .bins(self.bins.into())
            .ignore(&self.ignore)
            .numeric(&self.numeric)
            .categorical(&self.categorical);
        let missing = &self.estimate.reading.missing;
        let columns = if missing.is_empty() { columns } else { columns.missing(missing) };
        let columns = self.estimate.weights.iter().fold(columns, Columns::weights);
        let columns = if self.estimate.no_weights { columns.unweighted() } else { columns };
        let data = columns.read(self.estimate.reading.format.source(&self.estimate.data))?;
        bar.suspend(|| data.warnings().iter().for_each(warn));
        let fit = learner.learn(&data)?;
        drop(bar);
        self.estimate.finish(&fit, &data, json)
    }
}

impl Estimate {
    /// Checks the output before any work, and gives the prior.
    fn prepare(&self) -> Result<Prior> {
        self.output.format()?;
        check_output(&self.output.output, [&self.data])?;
        credence_files::Output::check(&self.output.output)?;
        Ok(self
            .prior
            .map(Prior::PerCell)
            .or(self.prior_total.map(Prior::PerTable))
            .unwrap_or_default())
    }

    fn finish(&self, fit: &prob::Fit, data: &Data, json: bool) -> Result<()> {
        let prob::Fit { graph, ln_likelihood, bic, parameters, iterations, converged, .. } = fit;
        self.output.save(graph)?;
        fit.warnings().iter().for_each(warn);
        let names = |(parent, child)| [parent, child].map(|id: prob::VarId| graph[id].name());
        let (arcs, open) = (graph.arcs().map(names), graph.open_arcs().into_iter().map(names));
        let open = Vec::from_iter(open);
        let (rows, missing) = (data.rows(), data.missing());
        let summary = if json {
            json!({"ln_likelihood": ln_likelihood, "bic": bic, "rows": rows, "missing": missing,
                   "parameters": parameters, "iterations": iterations, "converged": converged,
                   "arcs": arcs.collect::<Vec<_>>(), "open_arcs": open})
            .to_string()
        } else {
            facts(&[
                ("rows", rows.to_string()),
                ("missing cells", missing.to_string()),
                ("variables", graph.variables().len().to_string()),
                ("arcs", arcs.count().to_string()),
                ("of open direction", open.len().to_string()),
                ("parameters", parameters.to_string()),
                ("ln_likelihood", format!("{ln_likelihood:.3}")),
                ("bic", format!("{bic:.3}")),
            ])
        };
        Ok(print(summary)?)
    }
}
