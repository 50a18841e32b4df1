//! A network's answers, as Python objects.

use std::sync::Arc;

use numpy::IntoPyArray;
use prob::{Diagnostics, Engine, Marginals, VarId};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};

use super::question::state_index;
use crate::error::{Result, value_error};

/// An engine, with its names as Python strings, since making those costs more than a small query.
pub struct Compiled {
    pub engine: Arc<Engine>,
    names: Vec<(Py<PyString>, Vec<Py<PyString>>)>,
}

impl Compiled {
    pub fn new(py: Python, graph: Arc<prob::FactorGraph>) -> Self {
        let string = |text: &str| PyString::new(py, text).unbind();
        let names = graph.variables().iter().map(|variable| {
            (string(variable.name()), variable.states().iter().map(|state| string(state)).collect())
        });
        Self { names: names.collect(), engine: Engine::new(graph).into() }
    }

    pub fn posterior<'py>(&self, py: Python<'py>, found: Found) -> Result<Bound<'py, PyDict>> {
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let posterior = instance(py, &CLASS, "Posterior")?;
        for &id in &found.targets {
            let ((name, states), row) = (&self.names[id.index()], PyDict::new(py));
            states
                .iter()
                .zip(found.marginals().of(id)?)
                .try_for_each(|(state, p)| row.set_item(state, p))?;
            posterior.set_item(name, row)?;
        }
        let ln_evidence = match &found.answer {
            Answer::Exact(exact) => Some(exact.ln_evidence()),
            Answer::Approximate(approximation) => {
                posterior.setattr("converged", approximation.diagnostics.converged())?;
                posterior.setattr("diagnostics", diagnostics(py, approximation.diagnostics)?)?;
                approximation.ln_evidence
            }
        };
        posterior.setattr(pyo3::intern!(py, "ln_evidence"), ln_evidence)?;
        posterior.setattr(pyo3::intern!(py, "_found"), found)?;
        Ok(posterior)
    }

    pub fn explanation<'py>(
        &self,
        py: Python<'py>,
        found: &prob::Explanation,
    ) -> Result<Bound<'py, PyDict>> {
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let explanation = instance(py, &CLASS, "Explanation")?;
        for &(id, state) in &found.states {
            let (name, states) = &self.names[id.index()];
            explanation.set_item(name, &states[state])?;
        }
        explanation.setattr("ln_probability", found.ln_probability)?;
        explanation.setattr("ln_evidence", found.ln_evidence)?;
        Ok(explanation)
    }
}

/// What a `Posterior` draws itself from.
#[pyclass(frozen, module = "credence._native")]
pub struct Found {
    pub graph: Arc<prob::FactorGraph>,
    pub targets: Vec<VarId>,
    pub answer: Answer,
}

pub enum Answer {
    Exact(prob::Posterior),
    Approximate(prob::Approximation),
}

/// A notebook shows a larger network as text, since its picture would be slow and unreadable.
pub const MOST_SHOWN_VARIABLES: usize = 200;

#[pymethods]
impl Found {
    fn to_svg(&self, py: Python) -> Result<String> {
        Ok(py.detach(|| self.graph.drawing().marginals(self.marginals()).to_svg())?)
    }

    fn is_small(&self) -> bool {
        self.graph.variables().len() <= MOST_SHOWN_VARIABLES
    }
}

impl Found {
    fn marginals(&self) -> &Marginals {
        match &self.answer {
            Answer::Exact(posterior) => posterior,
            Answer::Approximate(approximation) => approximation,
        }
    }
}

/// A joint or conditional distribution. `table[state, ...]` takes a state of each variable.
#[pyclass(frozen, str = "{0}", module = "credence.prob")]
pub struct Table(pub prob::Table);

#[pymethods]
impl Table {
    /// The names of its variables, with the conditions first.
    #[getter]
    fn variables(&self) -> Vec<&str> {
        self.0.variables().iter().map(prob::Variable::name).collect()
    }

    /// The names of the conditions.
    #[getter]
    fn given(&self) -> Vec<&str> {
        self.0.given().iter().map(prob::Variable::name).collect()
    }

    /// The states of each variable.
    #[getter]
    fn states(&self) -> Vec<&[String]> {
        self.0.variables().iter().map(prob::Variable::states).collect()
    }

    /// A copy of the probabilities, with an axis for each variable.
    #[getter]
    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        shaped(py, self.0.values(), self.0.variables().iter())
    }

    fn __getitem__(&self, key: &Bound<PyAny>) -> Result<f64> {
        let keys = key.cast::<PyTuple>().map_or_else(|_| vec![key.clone()], Vec::from_iter);
        if keys.len() != self.0.variables().len() {
            return Err(value_error(format!(
                "give a state of each of {}",
                self.variables().join(", ")
            )));
        }
        let states = self.0.variables().iter().zip(&keys).map(|(it, key)| state_index(it, key));
        Ok(self.0.probability(states.collect::<Result<Vec<_>>>()?)?)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// A table's numbers as an array with an axis for each of its `variables`.
pub fn shaped<'py, 'v>(
    py: Python<'py>,
    values: &[f64],
    variables: impl Iterator<Item = &'v prob::Variable>,
) -> PyResult<Bound<'py, PyAny>> {
    let shape = Vec::from_iter(variables.map(|variable| variable.states().len()));
    values.to_vec().into_pyarray(py).call_method1("reshape", (shape,))
}

/// An empty instance of a subclass of `dict`, which the stable ABI of Python 3.11 cannot define.
fn instance<'py>(
    py: Python<'py>,
    class: &PyOnceLock<Py<PyType>>,
    name: &str,
) -> PyResult<Bound<'py, PyDict>> {
    Ok(class.import(py, "credence._answers", name)?.call0()?.cast_into()?)
}

fn diagnostics(py: Python<'_>, found: Diagnostics) -> PyResult<Bound<'_, PyDict>> {
    let all = PyDict::new(py);
    match found {
        Diagnostics::Propagation { iterations, residual } => {
            all.set_item("iterations", iterations)?;
            all.set_item("residual", residual)?;
        }
        Diagnostics::Weighting { effective_samples } => {
            all.set_item("effective_samples", effective_samples)?;
        }
        Diagnostics::Gibbs { effective_samples, r_hat } => {
            all.set_item("effective_samples", effective_samples)?;
            all.set_item("r_hat", r_hat)?;
        }
    }
    Ok(all)
}
