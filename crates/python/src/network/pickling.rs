//! Pickling a `FactorGraph`.

use prob::{Format, NoisyMax};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::graph::{FactorGraph, Numbers, Object};
use super::question::ids;
use crate::error::Result;
use crate::pickle;
use crate::table::Names;

/// A noisy-MAX's child, parents, effects and leak, and whether its absent state is the last.
type Noisy = (String, Names, Vec<Vec<f64>>, Vec<f64>, bool);

#[pymethods]
impl FactorGraph {
    /// XDSL keeps all that is known of the variables and the arcs, but holds only whole Bayesian
    /// networks. Any other graph is pickled as its parts.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        let (py, network) = (this.py(), this.borrow());
        let (graph, state) = (network.graph.clone(), (network.bic, &network.frame));
        if graph.is_bayesian_network() && !graph.variables().is_empty() {
            let (restore, bytes) =
                pickle::reduce(this, move |path| Ok(graph.save_as(path, Format::Xdsl)?))?;
            return Ok((restore, bytes, state).into_bound_py_any(py)?);
        }
        let variables = Vec::from_iter(graph.variables().iter().map(|it| (it.name(), it.states())));
        let restore = this.get_type().getattr("_from_parts")?;
        let noisy = Vec::from_iter(graph.ids().filter_map(|id| {
            let NoisyMax { leak, parents, effects, absent_last } = graph.noisy_max(id)?;
            Some((network.name(id), network.names(parents), effects, leak, *absent_last))
        }));
        Ok((restore, (variables, network.factors(py)?, noisy), state).into_bound_py_any(py)?)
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
        noisy: Vec<Noisy>,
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
        for (child, parents, effects, leak, absent_last) in noisy {
            let (child, parents) = (graph.id(child)?, ids(&graph, parents)?);
            graph.set_noisy_max(child, NoisyMax { leak, parents, effects, absent_last })?;
        }
        Ok(graph.into())
    }
}
