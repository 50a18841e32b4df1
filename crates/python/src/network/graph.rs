//! The class `FactorGraph`: making it, editing it and looking into it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use numpy::{AllowTypeChange, PyArrayLikeDyn};
use prob::{Format, NoisyMax, VarId};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::answers::{Compiled, MOST_SHOWN_VARIABLES, Table, shaped};
use super::question::{as_dict, id, ids, state_index};
use crate::error::{Result, value_error, warn};
use crate::table::Names;
use crate::work::run;

pub type Numbers<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
pub type Object<'py> = Bound<'py, PyAny>;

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
    pub graph: Arc<prob::FactorGraph>,
    pub compiled: OnceLock<Compiled>,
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

    /// Reads BIF, XMLBIF, Hugin NET, XDSL, DNE, DSC or UAI, which may be compressed.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "opening the model", |_| Ok(prob::FactorGraph::load(path)?.into()))
    }

    /// Like `load`, from text.
    #[staticmethod]
    fn parse(py: Python, text: String) -> Result<Self> {
        run(py, "reading", move |_| Ok(prob::FactorGraph::parse(&text)?.into()))
    }

    /// Writes the format that the name ends in: .bif, .xml, .net, .xdsl or .uai.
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

    /// Makes `child`, which has two states, a noisy-OR, and replaces any table that it has.
    ///
    /// `causes` is a dict from each parent to a pair: its active state, and the chance that this alone
    /// puts the child in the state `present`. `leak` is the chance of that with no active cause.
    #[pyo3(signature = (child, present, causes, leak=0.0))]
    fn set_noisy_or(
        &mut self,
        child: &Object,
        present: &Object,
        causes: &Object,
        leak: f64,
    ) -> Result<()> {
        let (child, mut all) = (id(&self.graph, child)?, Vec::new());
        for (parent, cause) in &as_dict(causes, "causes")? {
            let (parent, (active, chance)) =
                (id(&self.graph, &parent)?, cause.extract::<(Object, f64)>()?);
            all.push((parent, state_index(&self.graph[parent], &active)?, chance));
        }
        let present = state_index(&self.graph[child], present)?;
        self.edit(|graph| graph.set_noisy_or(child, present, all, leak))
    }

    /// Makes `child` a noisy-MAX. Its states rise from the absent one, or with `absent_last` fall to it.
    ///
    /// `effects` is a dict from each parent to a row for each of its states: the child's distribution
    /// if nothing else acted on it. `leak` is its distribution with no active parent.
    #[pyo3(signature = (child, effects, leak, *, absent_last=false))]
    fn set_noisy_max(
        &mut self,
        child: &Object,
        effects: &Object,
        leak: Vec<f64>,
        absent_last: bool,
    ) -> Result<()> {
        let child = id(&self.graph, child)?;
        let mut noisy = NoisyMax { leak, parents: Vec::new(), effects: Vec::new(), absent_last };
        for (parent, rows) in &as_dict(effects, "effects")? {
            let parent = id(&self.graph, &parent)?;
            noisy.effects.push(self.table_values(&[parent, child], rows.extract::<Numbers>()?)?);
            noisy.parents.push(parent);
        }
        self.edit(|graph| graph.set_noisy_max(child, noisy))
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
        Ok(self.names(self.graph.parents(id(&self.graph, variable)?)))
    }

    /// The names of a variable's children.
    fn children(&self, variable: &Object) -> Result<Vec<&str>> {
        Ok(self.graph.children(id(&self.graph, variable)?).map(|id| self.name(id)).collect())
    }

    /// The variables that make this one independent of all others.
    fn markov_blanket(&self, variable: &Object) -> Result<Vec<&str>> {
        Ok(self.names(&self.graph.markov_blanket(id(&self.graph, variable)?)?))
    }

    /// What an editor shows of a variable: its label, state_labels, comment and position.
    fn annotation<'py>(&self, variable: &Object<'py>) -> Result<Bound<'py, PyDict>> {
        let (annotation, all) =
            (self.graph[id(&self.graph, variable)?].annotation(), PyDict::new(variable.py()));
        all.set_item("label", &annotation.label)?;
        all.set_item("state_labels", &annotation.state_labels)?;
        all.set_item("comment", &annotation.comment)?;
        all.set_item("position", annotation.position)?;
        Ok(all)
    }

    /// Sets those parts of a variable's annotation that are given.
    #[pyo3(signature = (variable, *, label=None, state_labels=None, comment=None, position=None))]
    fn annotate(
        &mut self,
        variable: &Object,
        label: Option<String>,
        state_labels: Option<Vec<String>>,
        comment: Option<String>,
        position: Option<[f64; 2]>,
    ) -> Result<()> {
        let id = id(&self.graph, variable)?;
        let mut it = self.graph[id].annotation().clone();
        (it.label, it.comment, it.position) =
            (label.or(it.label), comment.or(it.comment), position.or(it.position));
        it.state_labels = state_labels.unwrap_or(it.state_labels);
        self.edit(|graph| graph.annotate(id, it))
    }

    /// A copy of a variable's conditional table.
    fn table(&self, variable: &Object) -> Result<Table> {
        Ok(Table(self.graph.table(id(&self.graph, variable)?)?))
    }

    /// Every table, as its variables, a copy of its numbers, and whether it is the conditional
    /// table of its last variable. A noisy-MAX is not among them.
    pub fn factors<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Vec<&str>, Object<'py>, bool)>> {
        let describe = |factor: &prob::Factor| {
            let variables = factor.variables().iter().map(|&id| &self.graph[id]);
            let values = shaped(py, factor.values(), variables.clone())?;
            Ok((variables.map(prob::Variable::name).collect(), values, factor.child().is_some()))
        };
        self.graph.factors().iter().map(describe).collect()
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
        let noisy = self.graph.ids().filter_map(|id| self.graph.noisy_max(id)).count();
        let (variables, tables) = (self.__len__(), self.graph.factors().len() + noisy);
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

    pub fn name(&self, id: VarId) -> &str {
        self.graph[id].name()
    }

    pub fn names(&self, ids: &[VarId]) -> Vec<&str> {
        ids.iter().map(|&id| self.name(id)).collect()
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
