//! Learning a network's tables and arcs from a table, and judging what was learnt.

use std::sync::atomic::{AtomicU64, Ordering};

use prob::{Cases, Evaluation, Learner};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::graph::FactorGraph;
use super::settings::{Scope, Settings};
use super::structure::Structure;
use crate::With;
use crate::error::Result;
use crate::frame::{self, Values, kind_of};
use crate::work::{Job, run};

/// Learns a Bayesian network's arcs and tables, as `prob learn` does. The options are:
///
/// - `target`: a column to learn a classifier of;
/// - `algorithm`: tabu, pc, pc-tabu or hybrid, or with a target naive-bayes, tan or ban;
/// - `score`: bic, or bdeu with the equivalent sample size `ess`; `alpha`: the level of PC's tests;
/// - `require` and `forbid`: arcs as (parent, child); `tiers`: lists of variables, earliest first.
///   Names in these may hold the wildcards * and ?;
/// - `max_parents`, `tabu`, `restarts` and `seed`;
/// - `ignore`, `categorical` and `numeric`: columns. One of over ten different numbers is cut into
///   `bins`, or at its `edges`, which is a dict by column;
/// - `prior`, `prior_total`, `weights` and `missing`, as for `FactorGraph.fit`.
#[pyfunction]
#[pyo3(signature = (data, **options))]
pub fn learn(data: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<FactorGraph> {
    let settings = Settings::new(data, options, Scope::Arcs)?;
    learnt(data, move |job| Ok(settings.learner(job).learn(&settings.read(None, job)?)?))
}

/// The graph that the PC-stable algorithm finds, with the edges that it cannot direct. The options
/// are those of `learn`.
#[pyfunction]
#[pyo3(signature = (data, **options))]
pub fn pc(data: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<Structure> {
    let settings = Settings::new(data, options, Scope::Arcs)?;
    run(data.py(), "testing", move |job| {
        Ok(settings.learner(job).pc(&settings.read(None, job)?)?.into())
    })
}

/// Scores each of `folds` parts of `data` under a network that is learnt from the others. The options
/// are those of `learn`, and the result is that of `FactorGraph.evaluate`.
#[pyfunction]
#[pyo3(signature = (data, folds, **options))]
pub fn cross_validate<'py>(
    data: &Bound<'py, PyAny>,
    folds: usize,
    options: Option<&Bound<PyDict>>,
) -> Result<Bound<'py, PyDict>> {
    let settings = Settings::new(data, options, Scope::Arcs)?;
    scores(data.py(), move |job| {
        Ok(settings.learner(job).cross_validate(&settings.read(None, job)?, folds)?)
    })
}

/// Learns the arcs again from each of `resamples`, by default 200. The options are those of `learn`.
///
/// It gives a frame and the averaged network, which has the arcs that are stronger than `threshold`,
/// by default a half. The frame has the columns from and to; strength, the share of the resamples that
/// link the two; and direction, the share of those in which the arc runs this way.
#[pyfunction]
#[pyo3(signature = (data, resamples=None, *, threshold=None, **options))]
pub fn bootstrap<'py>(
    data: &Bound<'py, PyAny>,
    resamples: Option<usize>,
    threshold: Option<f64>,
    options: Option<&Bound<PyDict>>,
) -> Result<(Bound<'py, PyAny>, FactorGraph)> {
    let (settings, count) =
        (Settings::new(data, options, Scope::Arcs)?, resamples.unwrap_or(prob::DEFAULT_RESAMPLES));
    let (strengths, fit) = run(data.py(), "resampling", move |job| {
        let (learner, rows, done) =
            (settings.learner(job), settings.read(None, job)?, AtomicU64::new(0));
        let advance = || job.advance(done.fetch_add(1, Ordering::Relaxed) + 1, Some(count as u64));
        let strengths = learner.bootstrap(&rows, count, advance)?;
        let fit = learner.fit_averaged(&strengths, threshold, &rows)?;
        job.warn(fit.warnings());
        Ok((strengths, fit))
    })?;
    let arcs = strengths.arcs();
    let columns = [
        ("from", Values::Texts(arcs.iter().map(|arc| Some(arc.from.into())).collect())),
        ("to", Values::Texts(arcs.iter().map(|arc| Some(arc.to.into())).collect())),
        ("strength", Values::Numbers(arcs.iter().map(|arc| arc.strength).collect())),
        ("direction", Values::Numbers(arcs.iter().map(|arc| arc.direction).collect())),
    ];
    let columns = columns.into_iter().map(|(name, values)| (name.into(), values)).collect();
    Ok((frame::build(columns, data, 0, false)?, network(fit, data)?))
}

#[pymethods]
impl FactorGraph {
    /// A network with the same arcs, and tables that are estimated from `data`, by EM where cells
    /// are missing.
    ///
    /// `prior` is a pseudocount for each entry, and 0 gives maximum likelihood. `prior_total` is the
    /// equivalent sample size of a BDeu prior, by default 1. `weights` names the column that says
    /// how many cases each row stands for; False takes each row for one, even in what looks like a
    /// frequency table. `missing` lists the texts that mean unobserved, in place of NA and the like.
    #[pyo3(signature = (data, **options))]
    fn fit(&self, data: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<Self> {
        let (graph, settings) = (self.graph.clone(), Settings::new(data, options, Scope::Tables)?);
        learnt(data, move |job| {
            Ok(settings
                .learner(job)
                .fit(&graph, &settings.read_for(&graph, Cases::into_data, job)?)?)
        })
    }

    /// The natural logarithm of the probability of all the cells of `data` that are not missing. It
    /// takes `weights` and `missing`.
    #[pyo3(signature = (data, **options))]
    fn ln_likelihood(&self, data: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<f64> {
        let (graph, settings) = (self.graph.clone(), Settings::new(data, options, Scope::Nothing)?);
        run(data.py(), "scoring", move |job| {
            Ok(graph.ln_likelihood(&settings.read_for(&graph, Cases::into_test_data, job)?)?)
        })
    }

    /// Scores held-out rows, and takes `weights` and `missing`. It gives rows, ln_likelihood, and
    /// unseen: the cells whose category training never saw, which count as unobserved. With a `target`,
    /// it also gives labelled, accuracy and log_loss, and for two classes auc.
    #[pyo3(signature = (data, target=None, **options))]
    fn evaluate<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        target: Option<String>,
        options: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let (graph, settings) = (self.graph.clone(), Settings::new(data, options, Scope::Nothing)?);
        scores(data.py(), move |job| {
            Ok(graph.evaluate(
                &settings.read_for(&graph, Cases::into_test_data, job)?,
                target.as_deref(),
            )?)
        })
    }

    /// The same for each of `folds` parts of `data`, under these arcs with tables that are fitted to
    /// the other parts. The options are those of `fit`.
    #[pyo3(signature = (data, folds, target=None, *, seed=0, **options))]
    fn cross_validate<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        folds: usize,
        target: Option<String>,
        seed: u64,
        options: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let (graph, settings) = (self.graph.clone(), Settings::new(data, options, Scope::Tables)?);
        scores(data.py(), move |job| {
            let learner = settings.learner(job).seed(seed).with(target, Learner::target);
            Ok(learner.cross_validate_fit(
                &graph,
                &settings.read_for(&graph, Cases::into_data, job)?,
                folds,
            )?)
        })
    }
}

/// The network that `work` learns from `data`.
pub fn learnt(
    data: &Bound<PyAny>,
    work: impl FnOnce(&Job) -> Result<prob::Fit> + Send + 'static,
) -> Result<FactorGraph> {
    network(
        run(data.py(), "learning", |job| work(job).inspect(|fit| job.warn(fit.warnings())))?,
        data,
    )
}

fn network(fit: prob::Fit, data: &Bound<PyAny>) -> Result<FactorGraph> {
    let mut network = FactorGraph::from(fit.graph);
    (network.bic, network.frame) = (Some(fit.bic), kind_of(data)?);
    Ok(network)
}

fn scores(
    py: Python<'_>,
    work: impl FnOnce(&Job) -> Result<Evaluation> + Send + 'static,
) -> Result<Bound<'_, PyDict>> {
    let (found, all) = (run(py, "scoring", |job| work(job))?, PyDict::new(py));
    all.set_item("rows", found.rows)?;
    all.set_item("unseen", found.unseen)?;
    all.set_item("ln_likelihood", found.ln_likelihood)?;
    if let Some(scores) = found.classification {
        all.set_item("labelled", scores.rows)?;
        all.set_item("accuracy", scores.accuracy)?;
        all.set_item("log_loss", scores.log_loss)?;
        scores.auc.into_iter().try_for_each(|auc| all.set_item("auc", auc))?;
    }
    Ok(all)
}
