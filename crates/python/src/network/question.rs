//! What is known when a network is asked something.

use prob::{FactorGraph, Query, StateIndex, VarId};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::With;
use crate::error::{Result, value_error};
use crate::table::Names;
use crate::work::Job;

/// The evidence, and the keyword arguments that every query takes.
#[derive(Default)]
pub struct Question {
    observed: Vec<(VarId, State)>,
    forced: Vec<(VarId, State)>,
    soft: Vec<(VarId, Vec<f64>)>,
    memory: Option<u64>,
}

/// A number is a value, and never an index, since a frame's cells are values.
pub enum State {
    Name(String),
    Number(f64),
}

impl Question {
    pub fn new(
        graph: &FactorGraph,
        evidence: Option<&Bound<PyAny>>,
        options: Option<&Bound<PyDict>>,
    ) -> Result<Self> {
        let mut question = Self::default();
        if let Some(evidence) = evidence {
            question.observed = states(graph, evidence)?;
        }
        for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
            match name.extract()? {
                "do" => question.forced = states(graph, &value)?,
                "memory" => question.memory = Some(value.extract::<f64>()? as u64),
                "soft" => {
                    for (variable, likelihood) in &as_dict(&value, "evidence")? {
                        question.soft.push((id(graph, &variable)?, likelihood.extract()?));
                    }
                }
                other => {
                    let problem = format!("unexpected keyword argument '{other}'");
                    return Err(PyTypeError::new_err(problem).into());
                }
            }
        }
        Ok(question)
    }

    /// `query` with all this, stopping with `job` and giving it its warnings.
    pub fn put<'a>(self, mut query: Query<'a>, job: &Job) -> Query<'a> {
        for (id, state) in self.observed {
            query = match state {
                State::Name(name) => query.observe(id, name),
                State::Number(number) => query.observe(id, number),
            };
        }
        for (id, state) in self.forced {
            query = match state {
                State::Name(name) => query.intervene(id, name),
                State::Number(number) => query.intervene(id, number),
            };
        }
        query = self.soft.into_iter().fold(query, |query, (id, row)| query.soft_evidence(id, row));
        job.warn(query.warnings());
        query.with(self.memory, Query::memory).stop_flag(job.stop.clone())
    }
}

impl State {
    /// `None` for a missing value, such as None or NaN.
    pub fn of(variable: &prob::Variable, state: &Bound<PyAny>) -> PyResult<Option<Self>> {
        if state.is_instance_of::<PyString>() {
            return Ok(Some(Self::Name(state.extract()?)));
        }
        if let Ok(flag) = state.extract::<bool>()
            && variable.state(flag.to_string()).is_ok()
        {
            return Ok(Some(Self::Name(flag.to_string())));
        }
        let frames = state.py().import("credence._frames")?;
        if frames.call_method1("is_null", (state,))?.is_truthy()? {
            return Ok(None);
        }
        // Long codes are not exact as floats.
        let text = state.str()?.to_string();
        Ok(Some(match state.extract() {
            Ok(number) if !variable.states().contains(&text) => Self::Number(number),
            _ => Self::Name(text),
        }))
    }

    pub fn index_in(&self, variable: &prob::Variable) -> prob::Result<usize> {
        match self {
            Self::Name(name) => variable.state(name),
            Self::Number(number) => variable.state(number),
        }
    }
}

/// A state that must be given.
pub fn state_index(variable: &prob::Variable, state: &Bound<PyAny>) -> Result<StateIndex> {
    let missing = || value_error(format!("give a state of `{}`", variable.name()));
    Ok(StateIndex(State::of(variable, state)?.ok_or_else(missing)?.index_in(variable)?))
}

/// The variable with this name.
pub fn id(graph: &FactorGraph, name: &Bound<PyAny>) -> Result<VarId> {
    Ok(graph.id(name.str()?.to_str()?)?)
}

pub fn ids(graph: &FactorGraph, names: Names) -> Result<Vec<VarId>> {
    Ok(names.0.iter().map(|name| graph.id(name)).collect::<prob::Result<_>>()?)
}

fn states(graph: &FactorGraph, by_name: &Bound<PyAny>) -> Result<Vec<(VarId, State)>> {
    let mut all = Vec::new();
    for (name, state) in &as_dict(by_name, "evidence")? {
        let id = id(graph, &name)?;
        all.extend(State::of(&graph[id], &state)?.map(|state| (id, state)));
    }
    Ok(all)
}

/// A copy of any mapping, or of a frame's row.
pub fn as_dict<'py>(mapping: &Bound<'py, PyAny>, what: &str) -> PyResult<Bound<'py, PyDict>> {
    if !mapping.hasattr(pyo3::intern!(mapping.py(), "keys"))? {
        let found = mapping.get_type().name()?;
        return Err(PyTypeError::new_err(format!("{what} is a dict by variable, not a {found}")));
    }
    Ok(mapping.py().get_type::<PyDict>().call1((mapping,))?.cast_into()?)
}
