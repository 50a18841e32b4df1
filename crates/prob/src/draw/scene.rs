//! What is in a picture, wherever it is then placed.

use foldhash::HashSet;

use super::Drawing;
use crate::{VarId, Variable};

pub(super) struct Scene<'a> {
    /// The variables in their order, and then any tables.
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
}

pub(super) enum Node<'a> {
    Oval(&'a str),
    Circle(&'a str),
    Bars(&'a Variable, &'a [f64]),
    /// A table, with its label.
    Square(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub arrow: bool,
}

pub(super) const INK: &str = "#222222";
pub(super) const BAR: &str = "#0072b2";
const PAPER: &str = "#ffffff";
const SHADE: &str = "#ffe9bf";

impl<'a> Scene<'a> {
    pub fn new(drawing: &Drawing<'a>) -> Self {
        let graph = drawing.graph;
        let node =
            |variable: &'a Variable| match drawing.marginals.map(|known| known.of(variable.name()))
            {
                Some(Ok(probabilities)) => Node::Bars(variable, probabilities),
                _ if drawing.factors => Node::Circle(variable.name()),
                _ => Node::Oval(variable.name()),
            };
        let (mut nodes, mut edges): (Vec<_>, _) =
            (graph.variables().iter().map(node).collect(), Vec::new());
        let names =
            |ids: &[VarId]| ids.iter().map(|&id| graph[id].name()).collect::<Vec<_>>().join(", ");
        for factor in graph.factors() {
            let (scope, arrow) = (factor.variables(), factor.child().is_some());
            let ends = scope.iter().map(|id| id.index());
            if drawing.factors {
                // A plain table hangs below its first variable, and above the others.
                let (square, above) = (nodes.len(), if arrow { scope.len() - 1 } else { 1 });
                edges.extend(ends.clone().take(above).map(|from| Edge { from, to: square, arrow }));
                edges.extend(ends.skip(above).map(|to| Edge { from: square, to, arrow }));
                nodes.push(Node::Square(match (factor.child(), factor.parents()) {
                    (Some(child), []) => format!("P({})", names(&[child])),
                    (Some(child), parents) => {
                        format!("P({} | {})", names(&[child]), names(parents))
                    }
                    (None, _) => format!("f({})", names(scope)),
                }));
            } else if let Some(child) = factor.child() {
                edges.extend(ends.take(scope.len() - 1).map(|from| Edge {
                    from,
                    to: child.index(),
                    arrow,
                }));
            } else {
                for from in ends.clone() {
                    edges.extend(ends.clone().filter(|&to| from < to).map(|to| Edge {
                        from,
                        to,
                        arrow,
                    }));
                }
            }
        }
        let mut seen = HashSet::default();
        edges.retain(|&edge| seen.insert(edge));
        Self { nodes, edges }
    }
}

/// The background of a variable with these probabilities.
pub(super) fn background(probabilities: &[f64]) -> &'static str {
    if probabilities.iter().filter(|&&p| p > 0.0).count() == 1 { SHADE } else { PAPER }
}

/// A probability as a percentage, which is 0 or 100 only if it truly is.
pub(super) fn percent(p: f64) -> String {
    match p {
        0.0 | 1.0 => format!("{}%", 100.0 * p),
        ..0.0005 => "<0.1%".into(),
        0.9995.. => ">99.9%".into(),
        _ => format!("{:.1}%", 100.0 * p),
    }
}

/// Text that XML takes as text. It has no way to write most control characters.
pub(super) fn escape(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_double_quoted_attribute(&text.replace(is_illegal, " ")).into()
}
