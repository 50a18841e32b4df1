//! `credence.prob`.

mod answers;
mod cases;
mod dist;
mod graph;
mod learning;
mod question;

use pyo3::prelude::*;

/// Bayesian networks and Markov fields: building, querying and learning.
#[pymodule(name = "prob", module = "credence")]
pub mod module {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{answers::Table, dist::module as dist, graph::FactorGraph, learning::learn};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        let answers = module.py().import("credence._answers")?;
        ["Explanation", "Posterior"]
            .iter()
            .try_for_each(|name| module.add(name, answers.getattr(name)?))
    }
}
