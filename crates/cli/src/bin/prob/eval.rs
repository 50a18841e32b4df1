//! `prob eval`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, usage};
use credence_cli::{json_number, print, print_facts, progress};
use prob::{Cases, Evaluation, GraphFile, Learner};
use serde_json::json;

use super::settings::{Estimate, Search};

/// Score a network on held-out rows, or cross-validate
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
#[command(after_help = "Examples:\n  prob eval asia.bif patients.csv --target lung\n  \
                        prob eval penguins.csv --ignore ring --target species --folds 10")]
pub struct Args {
    /// The network. With --folds, only its arcs count, and without it they are learnt in each fold
    model: Option<PathBuf>,

    /// A table with a column for each variable; nothing, `?` or `NA` is missing
    data: PathBuf,

    /// Also predict this column from the others
    #[arg(short, long, value_name = "COL")]
    target: Option<String>,

    /// Cross-validate: learn from all of so many parts but one, and score that one, in turn
    #[arg(long, value_name = "K")]
    folds: Option<usize>,

    /// Fixes the folds, and what is random in learning
    #[arg(long, default_value_t = 0, requires = "folds")]
    seed: u64,

    #[command(flatten)]
    estimate: Estimate,

    #[command(flatten)]
    search: Search,
}

impl Args {
    pub fn run(&self, json: bool) -> Result<()> {
        check_inputs(self.model.iter().chain([&self.data]))?;
        self.search.check()?;
        if self.model.is_some() && self.search != Search::default() {
            return Err(usage(
                "a model has its arcs already; leave it out to cross-validate a search",
            ));
        }
        let Evaluation { rows, cases, ln_likelihood, unseen, classification, .. } =
            self.evaluate()?;
        let mut figures = vec![
            ("ln_likelihood", ln_likelihood),
            ("ln_likelihood_per_row", ln_likelihood / cases),
        ];
        let mut counts = vec![("rows", rows), ("unseen", unseen)];
        if let Some(scores) = classification {
            counts.push(("labelled", scores.rows));
            figures.extend([("accuracy", scores.accuracy), ("log_loss", scores.log_loss)]);
            figures.extend(scores.auc.map(|auc| ("auc", auc)));
        }
        if json {
            let mut object = json!({});
            counts.into_iter().for_each(|(key, count)| object[key] = count.into());
            figures.into_iter().for_each(|(key, figure)| object[key] = json_number(figure));
            return Ok(print(object)?);
        }
        let counts = counts.into_iter().map(|(key, count)| (key, count.to_string()));
        print_facts(&Vec::from_iter(
            counts.chain(figures.into_iter().map(|(key, figure)| (key, format!("{figure:.4}")))),
        ))
    }

    fn evaluate(&self) -> Result<Evaluation> {
        let Self { estimate, data: table, .. } = self;
        let Some(folds) = self.folds else {
            let model =
                self.model.as_ref().ok_or_else(|| usage("give a model to score, or --folds K"))?;
            if estimate.has_prior() {
                return Err(usage("a prior goes with --folds"));
            }
            let graph = super::question::load(model)?;
            let data = estimate.read_for(&graph, table, Cases::into_test_data)?;
            let _bar = progress::spinner("scoring");
            return Ok(graph.evaluate(&data, self.target.as_deref())?);
        };
        let learner = self.target.iter().fold(estimate.learner().seed(self.seed), Learner::target);
        let (data, graph) = match self.model.as_ref().map(GraphFile::load).transpose()? {
            None => (estimate.read(table, None)?, None),
            Some(GraphFile::Model(graph)) => {
                (estimate.read_for(&graph, table, Cases::into_data)?, Some(graph))
            }
            Some(GraphFile::Structure(structure)) => {
                let data = estimate.read(table, Some(&structure))?;
                let graph = learner.fit_structure(&structure, &data)?.graph;
                (data, Some(graph))
            }
        };
        let _bar = progress::spinner("cross-validating");
        Ok(match graph {
            Some(graph) => learner.cross_validate_fit(&graph, &data, folds)?,
            None => self.search.apply(learner, &data)?.cross_validate(&data, folds)?,
        })
    }
}
