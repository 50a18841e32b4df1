//! `credence.prob`.

mod answers;
mod cases;
mod dist;
mod families;
mod graph;
mod learning;
mod pickling;
mod queries;
mod question;
mod settings;
mod structure;
mod why;

use pyo3::prelude::*;

/// Bayesian networks and Markov fields: building, querying and learning.
#[pymodule(name = "prob", module = "credence")]
pub mod module {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        answers::Table,
        dist::module as dist,
        graph::FactorGraph,
        learning::{bootstrap, cross_validate, learn, pc},
        structure::Structure,
        why::Sensitivity,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        let answers = module.py().import("credence._answers")?;
        ["Explanation", "Posterior"]
            .iter()
            .try_for_each(|name| module.add(name, answers.getattr(name)?))
    }
}
