//! What is in a picture, wherever it is then placed.

use foldhash::HashSet;

use super::Drawing;
use crate::{Structure, VarId, Variable};

pub(super) struct Scene<'a> {
    /// The variables in their order, and then any tables.
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
    /// What is known of each of the first nodes.
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    None,
    Forced,
    Soft,
}

pub(super) enum Node<'a> {
    Oval(String),
    Circle(String),
    /// A title, and the states with their probabilities.
    Bars(String, &'a [String], &'a [f64]),
    /// A table, with its label.
    Square(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub arrow: bool,
    /// Whether an intervention has cut it.
    pub is_cut: bool,
}

pub(super) const INK: &str = "#222222";
pub(super) const BAR: &str = "#0072b2";
const PAPER: &str = "#ffffff";
const SHADE: &str = "#ffe9bf";

impl<'a> Scene<'a> {
    pub fn new(drawing: &Drawing<'a>) -> Self {
        let graph = drawing.graph;
        let mut marks = vec![Mark::None; graph.variables().len()];
        if let Some(known) = drawing.marginals {
            for (ids, mark) in [(&known.softly_observed, Mark::Soft), (&known.forced, Mark::Forced)]
            {
                ids.iter()
                    .for_each(|id| marks.get_mut(id.index()).into_iter().for_each(|it| *it = mark));
            }
        }
        let node = |(variable, mark): (&'a Variable, &Mark)| {
            let title = match mark {
                Mark::None => variable.name().into(),
                Mark::Forced => format!("do({})", variable.name()),
                Mark::Soft => format!("{} (soft evidence)", variable.name()),
            };
            match drawing.marginals.map(|known| known.of(variable.name())) {
                Some(Ok(probabilities)) => Node::Bars(title, variable.states(), probabilities),
                _ if drawing.factors => Node::Circle(title),
                _ => Node::Oval(title),
            }
        };
        let mut nodes = Vec::from_iter(graph.variables().iter().zip(&marks).map(node));
        let names =
            |ids: &[VarId]| ids.iter().map(|&id| graph[id].name()).collect::<Vec<_>>().join(", ");
        let tables = graph.factors().iter().map(|it| (it.variables().to_vec(), it.child()));
        let noisy =
            graph.noisy_children().map(|(id, it)| ([&it.parents[..], &[id]].concat(), Some(id)));
        let mut edges = Vec::new();
        for (scope, child) in tables.chain(noisy) {
            let (scope, arrow) = (&scope[..], child.is_some());
            let is_cut = child.is_some_and(|id| marks[id.index()] == Mark::Forced);
            let edge = |from, to| Edge { from, to, arrow, is_cut };
            let ends = scope.iter().map(|id| id.index());
            if drawing.factors {
                // A plain table hangs below its first variable, and above the others.
                let (square, above) = (nodes.len(), if arrow { scope.len() - 1 } else { 1 });
                edges.extend(ends.clone().take(above).map(|from| edge(from, square)));
                edges.extend(ends.skip(above).map(|to| edge(square, to)));
                nodes.push(Node::Square(match (child, scope) {
                    (Some(child), [_]) => format!("P({})", names(&[child])),
                    (Some(child), [parents @ .., _]) => {
                        format!("P({} | {})", names(&[child]), names(parents))
                    }
                    _ => format!("f({})", names(scope)),
                }));
            } else if let Some(child) = child {
                edges.extend(ends.take(scope.len() - 1).map(|from| edge(from, child.index())));
            } else {
                for from in ends.clone() {
                    edges.extend(ends.clone().filter(|&to| from < to).map(|to| edge(from, to)));
                }
            }
        }
        let mut seen = HashSet::default();
        edges.retain(|&edge| seen.insert(edge));
        Self { nodes, edges, marks }
    }

    pub fn of_structure(structure: &Structure) -> Self {
        // Edges run down the page as they would if they were arcs.
        let (links, dag) = (&structure.links, structure.links.extension());
        let edge = |(from, to)| Edge { from, to, arrow: links.has_arc(from, to), is_cut: false };
        let nodes = structure.nodes().iter().cloned().map(Node::Oval).collect();
        Self { nodes, edges: dag.arcs().map(edge).collect(), marks: Vec::new() }
    }

    pub fn mark(&self, node: usize) -> Mark {
        self.marks.get(node).copied().unwrap_or(Mark::None)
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
