//! Pictures of a model, as SVG or as Graphviz DOT.

mod dot;
mod place;
mod scene;
mod svg;

use crate::{FactorGraph, Marginals, Result, Structure};
use scene::Scene;

/// A picture of a model, from [`FactorGraph::drawing`].
///
/// A Bayesian network has arrows from parents to children, and a Markov field has lines between
/// variables that share a table.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Drawing<'a> {
    graph: &'a FactorGraph,
    factors: bool,
    marginals: Option<&'a Marginals>,
}

impl FactorGraph {
    /// Starts a picture.
    pub fn drawing(&self) -> Drawing<'_> {
        Drawing { graph: self, factors: false, marginals: None }
    }
}

impl<'a> Drawing<'a> {
    /// Draws the factor graph: a circle for each variable and a square for each table. Arrows run
    /// from the parents through a conditional table to its child.
    pub fn factors(self) -> Self {
        Self { factors: true, ..self }
    }

    /// Draws each target of `marginals` as a box with a bar for each state. A variable whose state
    /// is certain, such as an observed one, is shaded.
    ///
    /// A forced variable is titled `do(name)` and has a heavy outline, and the arcs that this cuts
    /// are dotted. One with soft evidence has a dashed outline, and says so in its title.
    pub fn marginals(self, marginals: &'a Marginals) -> Self {
        Self { marginals: Some(marginals), ..self }
    }

    /// An SVG document. Fails if the picture has too many shapes to lay out.
    pub fn to_svg(&self) -> Result<String> {
        svg::write(&Scene::new(self))
    }

    /// The source for Graphviz's `dot`.
    pub fn to_dot(&self) -> String {
        dot::write(&Scene::new(self))
    }
}

impl Structure {
    /// A picture as an SVG document, in which edges are plain lines. Fails if it has too many shapes
    /// to lay out.
    pub fn to_svg(&self) -> Result<String> {
        svg::write(&Scene::of_structure(self))
    }

    /// The source for Graphviz's `dot`, which [`parse`](Self::parse) reads back.
    pub fn to_dot(&self) -> String {
        dot::write(&Scene::of_structure(self))
    }
}

/// The centre of each variable in the usual picture, unless there are too many to lay out.
pub(crate) fn centres(graph: &FactorGraph) -> Option<Vec<[f64; 2]>> {
    svg::centres(&Scene::new(&graph.drawing()))
}
