//! The keyword arguments that the ways of learning share.

use std::sync::Arc;

use prob::{Cases, Columns, Data, Learner, Prior, Score, Structure, TableSource};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::question::as_dict;
use crate::With;
use crate::error::{Result, value_error};
use crate::table::{Names, source};
use crate::work::Job;

/// How much is left to learn, which settles the arguments that make sense.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scope {
    Nothing,
    Tables,
    States,
    Arcs,
}

/// A table, and how to learn from it.
pub struct Settings {
    table: TableSource,
    learner: Learner,
    columns: Columns,
    weights: Option<Weights>,
    missing: Option<Vec<String>>,
}

/// The name of a column, or False.
#[derive(Clone)]
enum Weights {
    Column(String),
    None,
}

impl Settings {
    pub fn new(data: &Bound<PyAny>, options: Option<&Bound<PyDict>>, scope: Scope) -> Result<Self> {
        let (mut learner, mut columns) = (Learner::new(), Columns::new());
        let (mut weights, mut missing, mut prior, mut score, mut ess) =
            (None, None, None, None, None);
        for (name, value) in options.into_iter().flatten() {
            let (name, names) =
                (name.extract::<&str>()?, || value.extract::<Names>().map(|it| it.0));
            let arcs = || value.extract::<Vec<(String, String)>>();
            let needed = match name {
                "weights" | "missing" => Some(Scope::Nothing),
                "prior" | "prior_total" => Some(Scope::Tables),
                "ignore" | "categorical" | "numeric" | "bins" | "edges" => Some(Scope::States),
                "target" | "algorithm" | "score" | "ess" | "alpha" | "require" | "forbid"
                | "tiers" | "max_parents" | "tabu" | "restarts" | "seed" => Some(Scope::Arcs),
                _ => None,
            };
            if needed.is_none_or(|needed| needed > scope) {
                return Err(
                    PyTypeError::new_err(format!("unexpected keyword argument '{name}'")).into()
                );
            }
            match name {
                _ if value.is_none() => {}
                "weights" => weights = Some(value.extract::<Weights>()?),
                "missing" => missing = Some(names()?),
                "prior" | "prior_total" if prior.is_some() => {
                    return Err(value_error("give prior or prior_total, not both"));
                }
                "prior" => prior = Some(Prior::PerCell(value.extract()?)),
                "prior_total" => prior = Some(Prior::PerTable(value.extract()?)),
                "ignore" => columns = columns.ignore(names()?),
                "categorical" => columns = columns.categorical(names()?),
                "numeric" => columns = columns.numeric(names()?),
                "bins" => columns = columns.bins(value.extract()?),
                "edges" => {
                    for (column, edges) in &as_dict(&value, "edges")? {
                        columns =
                            columns.edges(column.str()?.to_str()?, edges.extract::<Vec<f64>>()?);
                    }
                }
                "target" => learner = learner.target(value.str()?.to_str()?),
                "algorithm" => learner = learner.algorithm(value.extract::<&str>()?.parse()?),
                "score" => score = Some(value.extract::<&str>()?.to_lowercase()),
                "ess" => ess = Some(value.extract()?),
                "alpha" => learner = learner.alpha(value.extract()?),
                "require" => {
                    learner = arcs()?.into_iter().fold(learner, |it, (a, b)| it.require(a, b))
                }
                "forbid" => {
                    learner = arcs()?.into_iter().fold(learner, |it, (a, b)| it.forbid(a, b))
                }
                "tiers" => {
                    learner = value
                        .extract::<Vec<Names>>()?
                        .into_iter()
                        .fold(learner, |it, tier| it.tier(tier.0))
                }
                "max_parents" => learner = learner.max_parents(value.extract()?),
                "tabu" => learner = learner.tabu(value.extract()?),
                "restarts" => learner = learner.restarts(value.extract()?),
                _ => learner = learner.seed(value.extract()?),
            }
        }
        let score = match (score.as_deref(), ess) {
            (Some("bic") | None, None) => Score::Bic,
            (Some("bdeu"), size) => Score::Bdeu(size.unwrap_or(1.0)),
            _ => return Err(value_error("the score is bic or bdeu, and only bdeu takes an ess")),
        };
        let learner = learner.score(score).with(prior, Learner::prior);
        Ok(Self { table: source(data, &[])?, learner, columns, weights, missing })
    }

    /// The learner, which stops with `job`.
    pub fn learner(&self, job: &Job) -> Learner {
        self.learner.clone().stop_flag(job.stop.clone())
    }

    /// Makes a variable of each column, or of each that is a node of `structure`.
    pub fn read(&self, structure: Option<&Structure>, job: &Job) -> Result<Data> {
        let columns = (self.columns.clone().with(self.missing.as_ref(), Columns::missing)).with(
            self.weights.clone(),
            |columns, weights| match weights {
                Weights::Column(name) => columns.weights(name),
                Weights::None => columns.unweighted(),
            },
        );
        let data = structure
            .map_or_else(|| columns.read(&self.table), |it| columns.read_for(it, &self.table))?;
        job.warn(data.warnings());
        Ok(data)
    }

    /// Reads the rows as states of a network's variables, with `finish`.
    pub fn read_for<'a>(
        &self,
        graph: &'a Arc<prob::FactorGraph>,
        finish: fn(Cases<'a>) -> prob::Result<Data>,
        job: &Job,
    ) -> Result<Data> {
        let cases = (Cases::open(graph, &self.table, None)?
            .with(self.missing.as_ref(), Cases::missing))
        .with(self.weights.clone(), |cases, weights| match weights {
            Weights::Column(name) => cases.weights(name),
            Weights::None => cases.unweighted(),
        });
        Ok(finish(cases).inspect(|data| job.warn(data.warnings()))?)
    }
}

impl FromPyObject<'_, '_> for Weights {
    type Error = PyErr;

    fn extract(weights: Borrowed<PyAny>) -> PyResult<Self> {
        match weights.extract() {
            Ok(false) => Ok(Self::None),
            _ => weights.extract().map(Self::Column),
        }
    }
}
