//! The class `Structure`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::answers::MOST_SHOWN_VARIABLES;
use super::graph::FactorGraph;
use super::learning::learnt;
use super::settings::{Scope, Settings};
use crate::error::Result;
use crate::table::Names;
use crate::work::run;

type Links<'a> = Vec<(&'a str, &'a str)>;

/// A graph with no numbers: `arcs` as (parent, child), undirected `edges`, and perhaps more `nodes`.
#[pyclass(frozen, eq, module = "credence.prob")]
#[derive(PartialEq)]
pub struct Structure(Arc<prob::Structure>);

#[pymethods]
impl Structure {
    #[new]
    #[pyo3(signature = (arcs=None, edges=None, nodes=None))]
    fn new(
        arcs: Option<&Bound<PyAny>>,
        edges: Option<&Bound<PyAny>>,
        nodes: Option<Names>,
    ) -> Result<Self> {
        let mut structure = prob::Structure::new();
        nodes.unwrap_or_default().0.iter().try_for_each(|name| structure.add_node(name))?;
        for (links, are_directed) in [(edges, false), (arcs, true)] {
            for link in links.map(PyAnyMethods::try_iter).transpose()?.into_iter().flatten() {
                let [one, other] = link?.extract::<[String; 2]>()?;
                if are_directed {
                    structure.add_arc(&one, &other)
                } else {
                    structure.add_edge(&one, &other)
                }?;
            }
        }
        Ok(structure.into())
    }

    /// Reads DOT, a list of arcs, bnlearn's model string, or the arcs of a model.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "reading", |_| Ok(prob::Structure::load(path)?.into()))
    }

    /// Like `load`, from text such as "a -> b -> c" or "[a][b|a]".
    #[staticmethod]
    fn parse(py: Python, text: String) -> Result<Self> {
        run(py, "reading", move |_| Ok(prob::Structure::parse(&text)?.into()))
    }

    /// Writes the format that the name ends in: .dot, .csv or .svg.
    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| self.0.save(path))?)
    }

    /// The names of the nodes.
    #[getter]
    fn nodes(&self) -> &[String] {
        self.0.nodes()
    }

    /// Every arc, as (parent, child).
    #[getter]
    fn arcs(&self) -> Links<'_> {
        self.0.arcs()
    }

    /// Every undirected edge.
    #[getter]
    fn edges(&self) -> Links<'_> {
        self.0.edges()
    }

    /// A network with these arcs, whose states and tables come from `data`. It takes the options of
    /// `FactorGraph.fit`, and those of `learn` for columns.
    #[pyo3(signature = (data, **options))]
    fn fit(&self, data: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<FactorGraph> {
        let (structure, settings) = (self.0.clone(), Settings::new(data, options, Scope::States)?);
        learnt(data, move |job| {
            Ok(settings
                .learner(job)
                .fit_structure(&structure, &settings.read(Some(&structure), job)?)?)
        })
    }

    /// The equivalence class, in which the arcs that no data could direct are edges.
    fn cpdag(&self, py: Python) -> Self {
        py.detach(|| self.0.cpdag()).into()
    }

    /// How its equivalence class differs from that of `reference`, or with `dag` how the arcs do. It
    /// gives shd, the structural Hamming distance; precision and recall; and the links that are shared,
    /// missing, extra and misoriented.
    #[pyo3(signature = (reference, *, dag=false))]
    fn compare<'py>(
        &self,
        py: Python<'py>,
        reference: &Self,
        dag: bool,
    ) -> Result<Bound<'py, PyDict>> {
        let found = py.detach(|| match dag {
            true => self.0.compare(&reference.0),
            false => self.0.cpdag().compare(&reference.0.cpdag()),
        })?;
        let all =
            [("precision", found.precision()), ("recall", found.recall())].into_py_dict(py)?;
        all.set_item("shd", found.distance())?;
        let links = [
            ("shared", found.shared),
            ("missing", found.missing),
            ("extra", found.extra),
            ("misoriented", found.misoriented),
        ];
        links.into_iter().try_for_each(|(kind, links)| all.set_item(kind, links))?;
        Ok(all)
    }

    /// The minimal sets of nodes to adjust for, to see the effect of `cause` on `effect` in data that
    /// were only observed. One empty set means that none is needed, and no set that none would do.
    #[pyo3(signature = (cause, effect, *, unobserved=None))]
    fn adjustment_sets(
        &self,
        py: Python,
        cause: &str,
        effect: &str,
        unobserved: Option<Names>,
    ) -> Result<Vec<Vec<String>>> {
        let unobserved = unobserved.unwrap_or_default().0;
        let sets = py.detach(|| {
            self.0.adjustment_sets(
                cause,
                effect,
                &Vec::from_iter(unobserved.iter().map(String::as_str)),
            )
        })?;
        Ok(sets.into_iter().map(|set| set.into_iter().map(String::from).collect()).collect())
    }

    /// A picture, in which edges are plain lines.
    fn to_svg(&self, py: Python) -> Result<String> {
        Ok(py.detach(|| self.0.to_svg())?)
    }

    /// The same picture as source for Graphviz.
    fn to_dot(&self) -> String {
        self.0.to_dot()
    }

    fn _repr_svg_(&self, py: Python) -> Result<Option<String>> {
        (1..=MOST_SHOWN_VARIABLES)
            .contains(&self.nodes().len())
            .then(|| self.to_svg(py))
            .transpose()
    }

    fn __repr__(&self) -> String {
        let [nodes, arcs, edges] = [self.nodes().len(), self.arcs().len(), self.edges().len()];
        format!("<credence.prob.Structure with {nodes} nodes, {arcs} arcs and {edges} edges>")
    }

    fn __getnewargs__(&self) -> (Links<'_>, Links<'_>, &[String]) {
        (self.arcs(), self.edges(), self.nodes())
    }
}

#[pymethods]
impl FactorGraph {
    /// The variables and the arcs, with no numbers.
    fn structure(&self) -> Structure {
        self.graph.structure().into()
    }

    /// As `Structure.adjustment_sets`. It fails if the answer depends on one of the `open_arcs`.
    #[pyo3(signature = (cause, effect, *, unobserved=None))]
    fn adjustment_sets(
        &self,
        py: Python,
        cause: &str,
        effect: &str,
        unobserved: Option<Names>,
    ) -> Result<Vec<Vec<String>>> {
        Structure::from(self.graph.causal_structure())
            .adjustment_sets(py, cause, effect, unobserved)
    }
}

impl From<prob::Structure> for Structure {
    fn from(structure: prob::Structure) -> Self {
        Self(structure.into())
    }
}
