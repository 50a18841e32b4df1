//! Causal effects, and the sensitivity of a posterior.

use std::sync::Arc;

use prob::{Parameter, StateIndex};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::answers::Table;
use super::graph::{FactorGraph, Object};
use super::question::{id, state_index};
use crate::error::{Result, value_error};

#[pymethods]
impl FactorGraph {
    /// What forcing `cause` does to `effect`. It gives two tables, interventional and observational, and
    /// average_effect[cause's state][effect's state]: how much likelier that is than when the cause is
    /// forced to `control`, by default its first state.
    #[pyo3(signature = (cause, effect, evidence=None, *, control=None, **given))]
    fn causal_effect<'py>(
        &self,
        cause: &Object<'py>,
        effect: &Object,
        evidence: Option<&Object>,
        control: Option<&Object>,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let (py, cause, effect) = (cause.py(), id(&self.graph, cause)?, id(&self.graph, effect)?);
        let control =
            control.map_or(Ok(StateIndex(0)), |state| state_index(&self.graph[cause], state))?;
        let found =
            self.ask(py, evidence, given, move |query, _| Ok(query.causal_effect(cause, effect)?))?;
        let averages = PyDict::new(py);
        for (index, state) in self.graph[cause].states().iter().enumerate() {
            let row =
                self.graph[effect].states().iter().zip(found.average(StateIndex(index), control)?);
            averages.set_item(state, row.into_py_dict(py)?)?;
        }
        let all = [
            ("interventional", Table(found.interventional)),
            ("observational", Table(found.observational)),
        ]
        .into_py_dict(py)?;
        all.set_item("average_effect", averages)?;
        Ok(all)
    }

    /// How the posterior of `variable` being in `state` depends on the network's parameters.
    ///
    /// It lists the `top` most influential, or with None all. Each is varied by the share `spread` of
    /// its distance from 0 or 1, by default a tenth. Entries that are 0 or 1 are held fixed, unless
    /// `zeros`.
    #[pyo3(signature = (variable, state, evidence=None, *, top=Some(10), spread=None, zeros=false, **given))]
    fn sensitivity(
        &self,
        variable: &Object,
        state: &Object,
        evidence: Option<&Object>,
        top: Option<usize>,
        spread: Option<f64>,
        zeros: bool,
        given: Option<&Bound<PyDict>>,
    ) -> Result<Sensitivity> {
        let (graph, target, spread) = (
            self.graph.clone(),
            id(&self.graph, variable)?,
            spread.unwrap_or(prob::DEFAULT_SPREAD),
        );
        let state = state_index(&graph[target], state)?;
        self.ask(variable.py(), evidence, given, move |query, _| {
            let found = if zeros {
                query.sensitivity_with_zeros(target, state)
            } else {
                query.sensitivity(target, state)
            }?;
            let ranked = found.ranked(spread, top.unwrap_or(0))?;
            let parameters = if top.is_some() { ranked } else { found.parameters() };
            Ok(Sensitivity {
                probability: found.probability,
                name: found.name(),
                graph,
                parameters,
                spread,
            })
        })
    }
}

/// The parameters that a posterior depends on. A notebook draws it as a tornado plot.
#[pyclass(frozen, module = "credence.prob")]
pub struct Sensitivity {
    /// The posterior.
    #[pyo3(get)]
    probability: f64,
    name: String,
    graph: Arc<prob::FactorGraph>,
    parameters: Vec<Parameter>,
    spread: f64,
}

#[pymethods]
impl Sensitivity {
    /// A dict for each: its name; the variable, state and given states that it belongs to; its value;
    /// the derivative of the posterior; the range that it is varied over, and the posterior at those ends.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let name = |id: prob::VarId, state: usize| {
            (self.graph[id].name(), &self.graph[id].states()[state][..])
        };
        let describe = |it: &Parameter| {
            let (variable, state) = name(it.variable, it.state);
            let all =
                [("name", &it.name(&self.graph)[..]), ("variable", variable), ("state", state)]
                    .into_py_dict(py)?;
            all.set_item(
                "given",
                it.given.iter().map(|&(id, state)| name(id, state)).into_py_dict(py)?,
            )?;
            all.set_item("value", it.value)?;
            all.set_item("derivative", it.derivative)?;
            all.set_item("range", it.range(self.spread))?;
            all.set_item("posterior", it.posteriors(self.spread))?;
            Ok(all)
        };
        self.parameters.iter().map(describe).collect()
    }

    /// The tornado plot.
    fn to_svg(&self) -> Result<String> {
        let chart = credence_cli::tornado_chart(
            &self.graph,
            &self.name,
            self.probability,
            &self.parameters,
            self.spread,
        );
        chart.to_svg().map_err(value_error)
    }

    fn _repr_svg_(&self) -> Result<Option<String>> {
        (self.parameters.len() <= super::answers::MOST_SHOWN_VARIABLES)
            .then(|| self.to_svg())
            .transpose()
    }

    fn __repr__(&self) -> String {
        format!(
            "<credence.prob.Sensitivity of {} to {} parameters>",
            self.name,
            self.parameters.len()
        )
    }
}
