//! Pictures of a model, as SVG or as Graphviz DOT.

mod dot;
mod place;
mod scene;
mod svg;

use crate::{FactorGraph, Marginals, Result};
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
