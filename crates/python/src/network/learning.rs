//! Learning a network's tables and arcs from a table.

use std::sync::Arc;

use prob::{Cases, Columns, Data, Learner, Prior, Score};
use pyo3::prelude::*;

use super::graph::FactorGraph;
use crate::With;
use crate::error::{Result, value_error};
use crate::frame::kind_of;
use crate::table::{Names, source};
use crate::work::{Job, run};

/// Learns a Bayesian network's arcs and tables, as `prob learn` does.
///
/// `require` and `forbid` list arcs as (parent, child). `score` is bic, or bdeu with the
/// equivalent sample size `ess`. A column of over ten different numbers is cut into `bins`. For
/// `prior`, `prior_total`, `weights` and `missing`, see `FactorGraph.fit`.
#[pyfunction]
#[pyo3(signature = (
    data, *, ignore=None, categorical=None, numeric=None, bins=None, score="bic", ess=None,
    require=None, forbid=None, max_parents=None, tabu=None, restarts=None, seed=0, prior=None,
    prior_total=None, weights=None, missing=None
))]
pub fn learn(
    data: &Bound<PyAny>,
    ignore: Option<Names>,
    categorical: Option<Names>,
    numeric: Option<Names>,
    bins: Option<usize>,
    score: &str,
    ess: Option<f64>,
    require: Option<Vec<(String, String)>>,
    forbid: Option<Vec<(String, String)>>,
    max_parents: Option<usize>,
    tabu: Option<usize>,
    restarts: Option<usize>,
    seed: u64,
    prior: Option<f64>,
    prior_total: Option<f64>,
    weights: Option<Weights>,
    missing: Option<Names>,
) -> Result<FactorGraph> {
    let score = match (score.to_lowercase().as_str(), ess) {
        ("bic", None) => Score::Bic,
        ("bdeu", size) => Score::Bdeu(size.unwrap_or(1.0)),
        _ => return Err(value_error("the score is bic or bdeu, and only bdeu takes an ess")),
    };
    let learner = (Learner::new().score(score).prior(prior_of(prior, prior_total)?).seed(seed))
        .with(max_parents, Learner::max_parents)
        .with(tabu, Learner::tabu)
        .with(restarts, Learner::restarts);
    let learner = require.into_iter().flatten().fold(learner, |it, (a, b)| it.require(a, b));
    let learner = forbid.into_iter().flatten().fold(learner, |it, (a, b)| it.forbid(a, b));
    let columns = (Columns::new().with(bins, Columns::bins))
        .ignore(ignore.unwrap_or_default().0)
        .categorical(categorical.unwrap_or_default().0)
        .numeric(numeric.unwrap_or_default().0)
        .with(missing.map(|texts| texts.0), Columns::missing)
        .with(weights, |columns, weights| match weights {
            Weights::Column(name) => columns.weights(name),
            Weights::None => columns.unweighted(),
        });
    let table = source(data, &[])?;
    learnt(data, move |job| {
        let data = columns.read(table)?;
        job.warn(data.warnings());
        Ok(learner.stop_flag(job.stop.clone()).learn(&data)?)
    })
}

/// The name of a column, or False.
pub enum Weights {
    Column(String),
    None,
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

/// A table's rows as states of a network's variables.
pub struct Rows {
    graph: Arc<prob::FactorGraph>,
    table: prob::TableSource,
    weights: Option<Weights>,
    missing: Option<Names>,
}

impl Rows {
    pub fn new(
        graph: &Arc<prob::FactorGraph>,
        data: &Bound<PyAny>,
        weights: Option<Weights>,
        missing: Option<Names>,
    ) -> Result<Self> {
        Ok(Self { graph: graph.clone(), table: source(data, &[])?, weights, missing })
    }

    pub fn read(self, job: &Job) -> Result<(Arc<prob::FactorGraph>, Data)> {
        let data = Cases::open(&self.graph, self.table, None)?
            .with(self.missing.map(|texts| texts.0), Cases::missing)
            .with(self.weights, |cases, weights| match weights {
                Weights::Column(name) => cases.weights(name),
                Weights::None => cases.unweighted(),
            })
            .into_data()?;
        job.warn(data.warnings());
        Ok((self.graph, data))
    }
}

pub fn prior_of(per_cell: Option<f64>, per_table: Option<f64>) -> Result<Prior> {
    if per_cell.is_some() && per_table.is_some() {
        return Err(value_error("give prior or prior_total, not both"));
    }
    Ok(per_cell.map(Prior::PerCell).or(per_table.map(Prior::PerTable)).unwrap_or_default())
}

/// The network that `work` learns from `data`.
pub fn learnt(
    data: &Bound<PyAny>,
    work: impl FnOnce(&Job) -> Result<prob::Fit> + Send + 'static,
) -> Result<FactorGraph> {
    let fit = run(data.py(), "learning", |job| work(job).inspect(|fit| job.warn(fit.warnings())))?;
    let mut network = FactorGraph::from(fit.graph);
    (network.bic, network.frame) = (Some(fit.bic), kind_of(data)?);
    Ok(network)
}
