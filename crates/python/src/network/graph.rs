//! The class `FactorGraph`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use numpy::{AllowTypeChange, PyArrayLikeDyn};
use prob::{Cases, Format, Learner, Query, VarId};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use super::answers::{Answer, Compiled, Found, MOST_SHOWN_VARIABLES, Table, shaped};
use super::cases;
use super::learning::{Rows, Weights, learnt, prior_of};
use super::question::{Question, id, ids};
use crate::error::{Result, value_error, warn};
use crate::table::{Names, source};
use crate::work::{Job, run};
use crate::{With, frame, pickle, seed_or_random};

type Numbers<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
type Object<'py> = Bound<'py, PyAny>;

/// Discrete variables and their tables: a Bayesian network, a Markov field or a mix of the two.
///
/// Every query takes `evidence`, a dict from variables to states. A number finds the state that
/// equals it or the bin that holds it, and None is unobserved. Every query also takes these:
///
/// - `do`: interventions, written as the evidence is;
/// - `soft`: a dict from variables to the likelihood of what was seen, under each state;
/// - `memory`: the bytes that an exact answer may take on each thread, by default 4 GB.
#[pyclass(module = "credence.prob")]
#[derive(Default)]
pub struct FactorGraph {
    graph: Arc<prob::FactorGraph>,
    compiled: OnceLock<Compiled>,
    /// The BIC on the rows that it was learnt from, until it is edited or saved. Higher is better.
    #[pyo3(get)]
    pub bic: Option<f64>,
    /// The kind of frame that it was learnt from.
    pub frame: Option<String>,
}

#[pymethods]
impl FactorGraph {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Reads BIF, XMLBIF, Hugin NET or UAI, which may be compressed.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "opening the model", |_| Ok(prob::FactorGraph::load(path)?.into()))
    }

    /// Like `load`, from text.
    #[staticmethod]
    fn parse(py: Python, text: String) -> Result<Self> {
        run(py, "reading", move |_| Ok(prob::FactorGraph::parse(&text)?.into()))
    }

    /// Writes the format that the name ends in: .bif, .xml, .net or .uai.
    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        let graph = self.graph.clone();
        warn(py, Format::of_name(&path)?.warnings(&graph))?;
        run(py, "saving", move |_| Ok(graph.save(path)?))
    }

    /// Adds a variable with these states.
    fn add_variable(&mut self, name: String, states: Names) -> Result<()> {
        self.edit(|graph| graph.add_variable(name, states.0).map(drop))
    }

    /// Sets P(child | parents), and replaces any table that the child has. `values` has an axis
    /// for each parent and then the child's, or else a row for each combination of the parents'
    /// states, with the last parent fastest.
    fn set_conditional(&mut self, child: &Object, parents: Names, values: Numbers) -> Result<()> {
        let (child, parents) = (id(&self.graph, child)?, ids(&self.graph, parents)?);
        let values = self.table_values(&[&parents[..], &[child]].concat(), values)?;
        self.edit(|graph| graph.set_conditional(child, parents, values))
    }

    /// Adds a table of weights, with an axis for each variable, as in a Markov field.
    fn add_factor(&mut self, variables: Names, values: Numbers) -> Result<()> {
        let variables = ids(&self.graph, variables)?;
        let values = self.table_values(&variables, values)?;
        self.edit(|graph| graph.add_factor(variables, values))
    }

    /// Makes `parent` the first parent of `child`. That changes no probability until the child's
    /// table is set or fitted.
    fn add_arc(&mut self, parent: &str, child: &str) -> Result<()> {
        self.edit(|graph| graph.add_arc(parent, child))
    }

    /// Removes an arc. The child's table becomes its mean over the parent's states.
    fn remove_arc(&mut self, parent: &str, child: &str) -> Result<()> {
        self.edit(|graph| graph.remove_arc(parent, child))
    }

    /// States that a learnt arc runs from cause to effect, for interventions.
    fn confirm_arc(&mut self, parent: &str, child: &str) -> Result<()> {
        self.edit(|graph| graph.confirm_arc(parent, child))
    }

    /// The names of the variables.
    #[getter]
    fn variables(&self) -> Vec<&str> {
        self.graph.variables().iter().map(prob::Variable::name).collect()
    }

    /// Every arc, as (parent, child).
    #[getter]
    fn arcs(&self) -> Vec<(&str, &str)> {
        self.graph.arcs().map(|(a, b)| (self.name(a), self.name(b))).collect()
    }

    /// The learnt arcs whose direction the data leave open.
    #[getter]
    fn open_arcs(&self) -> Vec<(&str, &str)> {
        self.graph.open_arcs().into_iter().map(|(a, b)| (self.name(a), self.name(b))).collect()
    }

    /// Whether each variable has a conditional table, and there is no other factor.
    #[getter]
    fn is_bayesian_network(&self) -> bool {
        self.graph.is_bayesian_network()
    }

    /// The names of a variable's states.
    fn states(&self, variable: &Object) -> Result<&[String]> {
        Ok(self.graph[id(&self.graph, variable)?].states())
    }

    /// The names of a variable's parents.
    fn parents(&self, variable: &Object) -> Result<Vec<&str>> {
        Ok(self.graph.parents(id(&self.graph, variable)?).iter().map(|&id| self.name(id)).collect())
    }

    /// A copy of a variable's conditional table.
    fn table(&self, variable: &Object) -> Result<Table> {
        Ok(Table(self.graph.table(id(&self.graph, variable)?)?))
    }

    /// Every table, as its variables, a copy of its numbers, and whether it is the conditional
    /// table of its last variable.
    fn factors<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Vec<&str>, Object<'py>, bool)>> {
        let describe = |factor: &prob::Factor| {
            let variables = factor.variables().iter().map(|&id| &self.graph[id]);
            let values = shaped(py, factor.values(), variables.clone())?;
            Ok((variables.map(prob::Variable::name).collect(), values, factor.child().is_some()))
        };
        self.graph.factors().iter().map(describe).collect()
    }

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
    /// and the like.
    #[pyo3(signature = (cases, targets=None, *, id=None, missing=None, evidence=None, **given))]
    fn query_cases<'py>(
        &self,
        cases: &Object<'py>,
        targets: Option<Names>,
        id: Option<String>,
        missing: Option<Names>,
        evidence: Option<&Object>,
        given: Option<&Bound<PyDict>>,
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
            cases::answer(&graph, &query, cases, &targets, job)
        })?;
        Ok(frame::build(found, cases, keys, true)?)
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

    /// A network with the same arcs, and tables that are estimated from `data`, by EM where cells
    /// are missing.
    ///
    /// `prior` is a pseudocount for each entry, and 0 gives maximum likelihood. `prior_total` is the
    /// equivalent sample size of a BDeu prior, by default 1. `weights` names the column that says
    /// how many cases each row stands for; False takes each row for one, even in what looks like a
    /// frequency table. `missing` lists the texts that mean unobserved, in place of NA and the like.
    #[pyo3(signature = (data, *, prior=None, prior_total=None, weights=None, missing=None))]
    fn fit(
        &self,
        data: &Object,
        prior: Option<f64>,
        prior_total: Option<f64>,
        weights: Option<Weights>,
        missing: Option<Names>,
    ) -> Result<Self> {
        let learner = Learner::new().prior(prior_of(prior, prior_total)?);
        let rows = Rows::new(&self.graph, data, weights, missing)?;
        learnt(data, |job| {
            let (graph, data) = rows.read(job)?;
            Ok(learner.stop_flag(job.stop.clone()).fit(&graph, &data)?)
        })
    }

    /// The natural logarithm of the probability of all the cells of `data` that are not missing.
    #[pyo3(signature = (data, *, weights=None, missing=None))]
    fn ln_likelihood(
        &self,
        data: &Object,
        weights: Option<Weights>,
        missing: Option<Names>,
    ) -> Result<f64> {
        let rows = Rows::new(&self.graph, data, weights, missing)?;
        run(data.py(), "scoring", |job| {
            let (graph, data) = rows.read(job)?;
            Ok(graph.ln_likelihood(&data)?)
        })
    }

    /// A picture of the network, or with `factors` of its factor graph.
    #[pyo3(signature = (*, factors=false))]
    fn to_svg(&self, py: Python, factors: bool) -> Result<String> {
        let graph = self.graph.clone();
        run(py, "drawing", move |_| Ok(drawing(&graph, factors).to_svg()?))
    }

    /// The same picture as source for Graphviz.
    #[pyo3(signature = (*, factors=false))]
    fn to_dot(&self, factors: bool) -> String {
        drawing(&self.graph, factors).to_dot()
    }

    /// A copy that can be edited on its own.
    fn copy(&self) -> Self {
        Self { graph: self.graph.clone(), frame: self.frame.clone(), bic: self.bic, ..Self::new() }
    }

    fn _repr_svg_(&self, py: Python) -> Result<Option<String>> {
        let is_shown = (1..=MOST_SHOWN_VARIABLES).contains(&self.__len__());
        is_shown.then(|| self.to_svg(py, false)).transpose()
    }

    fn __repr__(&self) -> String {
        let (variables, tables) = (self.__len__(), self.graph.factors().len());
        format!("<credence.prob.FactorGraph with {variables} variables and {tables} tables>")
    }

    fn __len__(&self) -> usize {
        self.graph.variables().len()
    }

    fn __contains__(&self, name: &Object) -> bool {
        id(&self.graph, name).is_ok()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.graph == other.graph
    }

    /// BIF keeps what was learnt about the variables and the arcs, but holds only whole Bayesian
    /// networks. Any other graph is pickled as its parts.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        let (py, network) = (this.py(), this.borrow());
        let (graph, state) = (network.graph.clone(), (network.bic, &network.frame));
        if graph.is_bayesian_network() && network.__len__() > 0 {
            let (restore, bytes) =
                pickle::reduce(this, move |path| Ok(graph.save_as(path, Format::Bif)?))?;
            return Ok((restore, bytes, state).into_bound_py_any(py)?);
        }
        let variables = Vec::from_iter(graph.variables().iter().map(|it| (it.name(), it.states())));
        let restore = this.get_type().getattr("_from_parts")?;
        Ok((restore, (variables, network.factors(py)?), state).into_bound_py_any(py)?)
    }

    fn __setstate__(&mut self, state: (Option<f64>, Option<String>)) {
        (self.bic, self.frame) = state;
    }

    #[staticmethod]
    fn _from_bytes(py: Python, bytes: PyBackedBytes) -> Result<Self> {
        pickle::restore(py, bytes, |path| Ok(prob::FactorGraph::load(path)?.into()))
    }

    #[staticmethod]
    fn _from_parts(
        variables: Vec<(String, Names)>,
        factors: Vec<(Names, Numbers, bool)>,
    ) -> Result<Self> {
        let mut graph = prob::FactorGraph::new();
        for (name, states) in variables {
            graph.add_variable(name, states.0)?;
        }
        for (names, values, is_conditional) in factors {
            let (mut ids, values) =
                (ids(&graph, names)?, Vec::from_iter(values.as_array().iter().copied()));
            match ids.pop_if(|_| is_conditional) {
                Some(child) => graph.add_conditional(child, ids, values)?,
                None => graph.add_factor(ids, values)?,
            }
        }
        Ok(graph.into())
    }
}

impl FactorGraph {
    fn edit(
        &mut self,
        change: impl FnOnce(&mut prob::FactorGraph) -> prob::Result<()>,
    ) -> Result<()> {
        // Without the engine, the graph is usually ours alone and need not be copied.
        self.compiled.take();
        change(Arc::make_mut(&mut self.graph))?;
        self.bic = None;
        Ok(())
    }

    fn compiled(&self, py: Python) -> &Compiled {
        self.compiled.get_or_init(|| Compiled::new(py, self.graph.clone()))
    }

    fn ask<T: Send + 'static>(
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

    fn name(&self, id: VarId) -> &str {
        self.graph[id].name()
    }

    /// Refuses axes in another order, which would have the right count of numbers.
    fn table_values(&self, variables: &[VarId], values: Numbers) -> Result<Vec<f64>> {
        let values = values.as_array();
        let lens = Vec::from_iter(variables.iter().map(|&id| self.graph[id].states().len()));
        let is_rows = values.ndim() == 2 && values.shape().last() == lens.last();
        if values.ndim() > 1 && values.shape() != lens && !is_rows {
            let names = Vec::from_iter(variables.iter().map(|&id| self.name(id))).join(", ");
            let found = values.shape();
            return Err(value_error(format!(
                "the table over ({names}) has shape {found:?}, not {lens:?}"
            )));
        }
        Ok(values.iter().copied().collect())
    }
}

impl From<prob::FactorGraph> for FactorGraph {
    fn from(graph: prob::FactorGraph) -> Self {
        Self { graph: graph.into(), ..Self::new() }
    }
}

fn drawing(graph: &prob::FactorGraph, factors: bool) -> prob::Drawing<'_> {
    if factors { graph.drawing().factors() } else { graph.drawing() }
}
