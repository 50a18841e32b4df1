//! The questions that a `FactorGraph` answers.

use prob::{Cases, Query, VarId};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::answers::{Answer, Compiled, Found, Table};
use super::cases;
use super::graph::{FactorGraph, Object};
use super::question::{Question, id, ids};
use crate::error::{Result, value_error};
use crate::table::{Names, source};
use crate::work::{Job, run};
use crate::{With, frame, seed_or_random};

#[pymethods]
impl FactorGraph {
    /// The posterior of each of `targets`, or of every variable.
    ///
    /// `method` is exact, or for a model that is too large for that, propagation (up to
    /// `iterations` sweeps of loopy belief propagation), weighting (`samples` draws of likelihood
    /// weighting) or gibbs (`samples` sweeps).
    #[pyo3(signature = (
        evidence=None, targets=None, *, method="exact", samples=None, iterations=None, seed=None, **given
    ))]
    fn query<'py>(
        &self,
        py: Python<'py>,
        evidence: Option<&Object>,
        targets: Option<Names>,
        method: &str,
        samples: Option<usize>,
        iterations: Option<usize>,
        seed: Option<u64>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let (graph, targets, method) =
            (self.graph.clone(), self.targets(targets)?, method.to_owned());
        let samples = samples.unwrap_or(prob::DEFAULT_SAMPLES.get());
        let found = self.ask(py, evidence, given, move |query, job| {
            let query = query.targets(&targets);
            let approximation = match method.as_str() {
                "exact" => {
                    return Ok(Found { answer: Answer::Exact(query.exact()?), graph, targets });
                }
                "propagation" => {
                    query.belief_propagation(iterations.unwrap_or(prob::DEFAULT_ITERATIONS.get()))
                }
                "weighting" => query.likelihood_weighting(samples, seed_or_random(seed)),
                "gibbs" => query.gibbs(samples, seed_or_random(seed)),
                _ => {
                    return Err(value_error(
                        "the method is exact, propagation, weighting or gibbs",
                    ));
                }
            }?;
            job.warn(approximation.warnings());
            Ok(Found { answer: Answer::Approximate(approximation), graph, targets })
        })?;
        self.compiled(py).posterior(py, found)
    }

    /// Answers each row of a table whose columns are variables, on all cores.
    ///
    /// The result has the column `id` if one is named, then ln_evidence, a column VAR=STATE for
    /// each state of each target, and error, which says why a row has no answer. The columns of
    /// `targets` are not evidence. `missing` lists the texts that mean unobserved, in place of NA
    /// and the like. `likeliest` adds a column for each target, with its likeliest state.
    #[pyo3(signature = (cases, targets=None, *, id=None, missing=None, likeliest=false, evidence=None, **given))]
    fn query_cases<'py>(
        &self,
        cases: &Object<'py>,
        targets: Option<Names>,
        id: Option<String>,
        missing: Option<Names>,
        likeliest: bool,
        evidence: Option<&Object>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Object<'py>> {
        self.for_cases(
            cases,
            targets,
            id,
            missing,
            evidence,
            given,
            move |graph, query, cases, targets, job| {
                cases::posteriors(graph, query, cases, targets, likeliest, job)
            },
        )
    }

    /// The same with each row's most probable states of all variables, or of `variables` with the others
    /// summed out. After ln_evidence, the result has their probability and a column for each.
    #[pyo3(signature = (cases, variables=None, *, id=None, missing=None, evidence=None, **given))]
    fn map_cases<'py>(
        &self,
        cases: &Object<'py>,
        variables: Option<Names>,
        id: Option<String>,
        missing: Option<Names>,
        evidence: Option<&Object>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Object<'py>> {
        self.for_cases(cases, variables, id, missing, evidence, given, cases::explanations)
    }

    /// The natural logarithm of the probability of the evidence. In a Markov field with no
    /// evidence, that of the partition function.
    #[pyo3(signature = (evidence=None, **given))]
    fn ln_evidence(
        &self,
        py: Python,
        evidence: Option<&Object>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<f64> {
        self.ask(py, evidence, given, |query, _| Ok(query.ln_evidence()?))
    }

    /// The joint posterior of a few variables, or their table for each state of those `given`.
    #[pyo3(signature = (variables, given=None, *, evidence=None, **others))]
    fn joint(
        &self,
        py: Python,
        variables: Names,
        given: Option<Names>,
        evidence: Option<&Object>,
        others: Option<&Bound<PyDict>>,
    ) -> Result<Table> {
        let given = given.unwrap_or_default().0;
        self.ask(py, evidence, others, move |query, _| {
            Ok(Table(query.joint(given.iter().chain(&variables.0))?.conditional(&given)?))
        })
    }

    /// The most probable states of all variables, or of `variables` with the others summed out.
    #[pyo3(signature = (evidence=None, variables=None, **given))]
    fn map<'py>(
        &self,
        py: Python<'py>,
        evidence: Option<&Object>,
        variables: Option<Names>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let found = self.ask(py, evidence, given, |query, _| {
            Ok(variables
                .map_or_else(|| query.most_probable_explanation(), |all| query.map(all.0))?)
        })?;
        self.compiled(py).explanation(py, &found)
    }

    /// Whether the graph alone makes `left` independent of `right`, given the evidence and `given`.
    #[pyo3(signature = (left, right, given=None, *, evidence=None, **others))]
    fn d_separated(
        &self,
        py: Python,
        left: Names,
        right: Names,
        given: Option<Names>,
        evidence: Option<&Object>,
        others: Option<&Bound<PyDict>>,
    ) -> Result<bool> {
        self.ask(py, evidence, others, move |query, _| {
            Ok(query.d_separated(&left.0, &right.0, &given.unwrap_or_default().0)?)
        })
    }

    /// Whether the numbers make them independent. It gives independent, implied_by_graph, and
    /// mutual_information in nats.
    #[pyo3(signature = (left, right, given=None, *, evidence=None, **others))]
    fn independence<'py>(
        &self,
        py: Python<'py>,
        left: Names,
        right: Names,
        given: Option<Names>,
        evidence: Option<&Object>,
        others: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let found = self.ask(py, evidence, others, move |query, _| {
            Ok(query.independence(&left.0, &right.0, &given.unwrap_or_default().0)?)
        })?;
        let flags =
            [("independent", found.independent), ("implied_by_graph", found.implied_by_graph)];
        let all = flags.into_py_dict(py)?;
        all.set_item("mutual_information", found.mutual_information)?;
        Ok(all)
    }

    /// Which variable to observe next: each one's mutual information with `goal`, in nats and
    /// with the most informative first.
    #[pyo3(signature = (goal, evidence=None, *, among=None, **given))]
    fn most_informative<'py>(
        &self,
        goal: &Object<'py>,
        evidence: Option<&Object>,
        among: Option<Names>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let (py, goal, among) = (goal.py(), id(&self.graph, goal)?, self.targets(among)?);
        let found = self.ask(py, evidence, given, move |query, _| {
            Ok(query.targets(among).most_informative(goal)?)
        })?;
        Ok(found.into_iter().map(|(id, nats)| (self.name(id), nats)).into_py_dict(py)?)
    }

    /// Draws `count` independent rows from the exact posterior.
    ///
    /// `frame` is pandas, polars, pyarrow or dict. By default it is the kind that the network was
    /// learnt from, or else the first of those that is installed.
    #[pyo3(signature = (count, evidence=None, *, seed=None, frame=None, **given))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        evidence: Option<&Object>,
        seed: Option<u64>,
        frame: Option<String>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Object<'py>> {
        let kind = frame.or(self.frame.clone());
        let kind = py.import("credence._frames")?.call_method1("Kind", (kind,))?;
        let rows = self.ask(py, evidence, given, move |query, _| {
            cases::rows(&query.sample(count, seed_or_random(seed))?)
        })?;
        Ok(frame::build(rows, &kind, 0, false)?)
    }
}

impl FactorGraph {
    fn compiled(&self, py: Python) -> &Compiled {
        self.compiled.get_or_init(|| Compiled::new(py, self.graph.clone()))
    }

    pub fn ask<T: Send + 'static>(
        &self,
        py: Python,
        evidence: Option<&Object>,
        options: Option<&Bound<PyDict>>,
        answer: impl FnOnce(Query, &Job) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let question = Question::new(&self.graph, evidence, options)?;
        let engine = self.compiled(py).engine.clone();
        run(py, "inferring", move |job| answer(question.put(engine.query(), job), job))
    }

    fn targets(&self, names: Option<Names>) -> Result<Vec<VarId>> {
        names.map_or_else(|| Ok(self.graph.ids().collect()), |names| ids(&self.graph, names))
    }

    /// The frame that `answer` makes of a table of cases, in which named `targets` are no evidence.
    fn for_cases<'py>(
        &self,
        cases: &Object<'py>,
        targets: Option<Names>,
        id: Option<String>,
        missing: Option<Names>,
        evidence: Option<&Object>,
        given: Option<&Bound<PyDict>>,
        answer: impl FnOnce(&prob::FactorGraph, &Query, Cases, &[VarId], &Job) -> Result<frame::Frame>
        + Send
        + 'static,
    ) -> Result<Object<'py>> {
        let (graph, table) = (self.graph.clone(), source(cases, id.as_slice())?);
        let (named, keys) = (targets.is_some(), usize::from(id.is_some()));
        let targets = self.targets(targets)?;
        let found = self.ask(cases.py(), evidence, given, move |query, job| {
            let query = query.targets(&targets);
            query.check()?;
            let cases = Cases::open(&graph, table, id.as_deref())?
                .with(missing.map(|texts| texts.0), Cases::missing)
                .with(named.then_some(&targets[..]), Cases::hold_out);
            answer(&graph, &query, cases, &targets, job)
        })?;
        Ok(frame::build(found, cases, keys, true)?)
    }
}
