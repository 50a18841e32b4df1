//! `prob fit`, `learn` and `bootstrap`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, check_outputs};
use credence_cli::{facts, print, progress, table, warn};
use credence_files::Output;
use prob::{Cases, Data, GraphFile, Learner};
use serde_json::json;

use super::convert::ModelOutput;
use super::dist::number;
use super::settings::{Estimate, Search};

/// Estimate the tables for given arcs from CSV, by EM if cells are missing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob fit asia.bif patients.csv --prior 1 -o fitted.bif\n  \
                        echo 'species -> mass' | prob fit - penguins.csv --edges mass=100,200 -o mass.bif")]
pub struct Fit {
    /// The arcs: a model, which also gives the states; DOT; a list of arcs; or bnlearn's model string
    structure: PathBuf,

    /// A table with a column for each variable; nothing, `?` or `NA` is missing
    data: PathBuf,

    #[command(flatten)]
    output: ModelOutput,

    #[command(flatten)]
    estimate: Estimate,
}

/// Learn a network's arcs and tables from CSV, or with --target a classifier
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    prob learn penguins.csv --ignore year --forbid 'island->species' -o penguins.bif\n  \
    prob learn penguins.csv --ignore ring --target species -o species.bif")]
pub struct Learn {
    #[command(flatten)]
    output: ModelOutput,

    #[command(flatten)]
    learning: Learning,
}

/// How often each arc is found again in resampled rows, and the network of the frequent ones
#[derive(clap::Args)]
#[command(after_help = "Example: prob bootstrap penguins.csv --ignore ring -n 200 -o averaged.bif")]
pub struct Bootstrap {
    /// How many resamples
    #[arg(short = 'n', long, default_value_t = NonZeroUsize::new(prob::DEFAULT_RESAMPLES).expect("it is not 0"))]
    resamples: NonZeroUsize,

    /// The averaged network has the arcs that are stronger than this
    #[arg(long, value_name = "P", value_parser = number, default_value_t = prob::ArcStrengths::THRESHOLD)]
    threshold: f64,

    /// Write the averaged network, with its tables: .bif, .xml, .net, .xdsl or .uai
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Write the strengths as CSV
    #[arg(long, value_name = "FILE")]
    strengths: Option<PathBuf>,

    #[command(flatten)]
    learning: Learning,
}

/// A table, and how to learn from it.
#[derive(clap::Args)]
struct Learning {
    /// A table with a column for each variable; nothing, `?` or `NA` is missing
    data: PathBuf,

    /// Learn to predict this column
    #[arg(short, long, value_name = "COL")]
    target: Option<String>,

    /// Fixes the restarts, the filling of missing cells, folds and resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    estimate: Estimate,

    #[command(flatten)]
    search: Search,
}

impl Fit {
    pub fn run(&self, json: bool) -> Result<()> {
        check_inputs([&self.structure, &self.data])?;
        self.output.check([&self.structure, &self.data])?;
        let given = GraphFile::load(&self.structure)?;
        let data = match &given {
            GraphFile::Model(graph) => {
                self.estimate.read_for(graph, &self.data, Cases::into_data)?
            }
            GraphFile::Structure(structure) => self.estimate.read(&self.data, Some(structure))?,
        };
        let (bar, learner) = (progress::spinner("fitting"), self.estimate.learner());
        let fit = match &given {
            GraphFile::Model(graph) => learner.fit(graph, &data)?,
            GraphFile::Structure(structure) => learner.fit_structure(structure, &data)?,
        };
        drop(bar);
        finish(&self.output, &fit, &data, json)
    }
}

impl Learn {
    pub fn run(&self, json: bool) -> Result<()> {
        self.output.check([&self.learning.data])?;
        let (learner, data) = self.learning.prepare()?;
        let bar = progress::spinner("learning");
        let fit = learner.learn(&data)?;
        drop(bar);
        finish(&self.output, &fit, &data, json)
    }
}

impl Bootstrap {
    pub fn run(&self, json: bool) -> Result<()> {
        let model = self.output.clone().map(ModelOutput::named);
        check_outputs(
            &Vec::from_iter(self.output.iter().chain(&self.strengths)),
            &[&self.learning.data],
        )?;
        model.iter().try_for_each(|model| model.check([]))?;
        self.strengths.iter().try_for_each(Output::check)?;
        let (learner, data) = self.learning.prepare()?;
        let bar = progress::steps("resampling", self.resamples.get() as u64);
        let strengths = learner.bootstrap(&data, self.resamples.get(), || bar.inc(1))?;
        drop(bar);
        let (averaged, arcs) = (strengths.averaged(Some(self.threshold))?, strengths.arcs());
        self.strengths.iter().try_for_each(|path| strengths.save(path))?;
        if let Some(model) = model {
            let fit = learner.fit_averaged(&strengths, Some(self.threshold), &data)?;
            fit.warnings().iter().for_each(warn);
            model.save(&fit.graph)?;
        }
        if json {
            let arcs = arcs.iter().map(|it| json!({"from": it.from, "to": it.to, "strength": it.strength, "direction": it.direction}));
            return Ok(print(json!({"resamples": self.resamples, "threshold": self.threshold,
                                   "strengths": Vec::from_iter(arcs), "arcs": averaged.arcs()}))?);
        }
        let row = |it: &prob::ArcStrength| {
            [
                it.from.into(),
                it.to.into(),
                format!("{:.3}", it.strength),
                format!("{:.3}", it.direction),
            ]
        };
        print(table(["from", "to", "strength", "direction"], arcs.iter().map(row)))?;
        Ok(print(format_args!(
            "the averaged network has the {} arcs above {}",
            averaged.arcs().len(),
            self.threshold
        ))?)
    }
}

impl Learning {
    fn prepare(&self) -> Result<(Learner, Data)> {
        self.search.check()?;
        let data = self.estimate.read(&self.data, None)?;
        let learner =
            self.target.iter().fold(self.estimate.learner().seed(self.seed), Learner::target);
        Ok((self.search.apply(learner, &data)?, data))
    }
}

fn finish(output: &ModelOutput, fit: &prob::Fit, data: &Data, json: bool) -> Result<()> {
    let prob::Fit { graph, ln_likelihood, bic, parameters, iterations, converged, .. } = fit;
    output.save(graph)?;
    fit.warnings().iter().for_each(warn);
    let names = |(parent, child)| [parent, child].map(|id: prob::VarId| graph[id].name());
    let (arcs, open) =
        (graph.arcs().map(names), Vec::from_iter(graph.open_arcs().into_iter().map(names)));
    let (rows, missing, algorithm) =
        (data.rows(), data.missing(), fit.algorithm.map(prob::Algorithm::name));
    if json {
        return Ok(print(
            json!({"ln_likelihood": ln_likelihood, "bic": bic, "rows": rows, "missing": missing,
               "parameters": parameters, "iterations": iterations, "converged": converged,
               "arcs": arcs.collect::<Vec<_>>(), "open_arcs": open, "algorithm": algorithm}),
        )?);
    }
    let mut all = Vec::from_iter(algorithm.map(|name| ("algorithm", name.into())));
    all.extend([
        ("rows", rows.to_string()),
        ("missing cells", missing.to_string()),
        ("variables", graph.variables().len().to_string()),
        ("arcs", arcs.count().to_string()),
        ("of open direction", open.len().to_string()),
        ("parameters", parameters.to_string()),
        ("ln_likelihood", format!("{ln_likelihood:.3}")),
        ("bic", format!("{bic:.3}")),
    ]);
    Ok(print(facts(&all))?)
}
