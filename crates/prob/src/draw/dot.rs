//! A scene in Graphviz's DOT language.

use super::scene::{BAR, INK, Node, Scene, background, escape, percent};
use crate::Variable;

pub(super) fn write(scene: &Scene) -> String {
    let mut dot = String::from("digraph {\n  node [fontname=\"sans-serif\"];\n");
    for (index, node) in scene.nodes.iter().enumerate() {
        let attributes = match node {
            Node::Oval(name) => format!("label={}", quote(name)),
            Node::Circle(name) => format!("shape=circle, label={}", quote(name)),
            Node::Bars(variable, probabilities) => {
                format!("shape=plain, label=<{}>", bars(variable, probabilities))
            }
            Node::Square(label) => format!(
                "shape=square, style=filled, fillcolor=\"{INK}\", width=0.2, label=\"\", xlabel={}",
                quote(label)
            ),
        };
        dot += &format!("  n{index} [{attributes}];\n");
    }
    for edge in &scene.edges {
        let style = if edge.arrow { "" } else { " [dir=none]" };
        dot += &format!("  n{} -> n{}{style};\n", edge.from, edge.to);
    }
    dot + "}\n"
}

/// Graphviz reads both backslash escapes and entities in a label.
fn quote(text: &str) -> String {
    format!("\"{}\"", cell(text))
}

fn cell(text: &str) -> String {
    escape(text).replace('\\', "\\\\")
}

fn bars(variable: &Variable, probabilities: &[f64]) -> String {
    let mut table = format!(
        "<table cellborder=\"0\" cellspacing=\"0\" bgcolor=\"{}\"><tr><td colspan=\"3\"><b>{}</b></td></tr>",
        background(probabilities),
        cell(variable.name())
    );
    for (state, &p) in variable.states().iter().zip(probabilities) {
        table += &format!(
            "<tr><td align=\"right\">{}</td><td width=\"64\" align=\"left\">{}</td><td align=\"right\">{}</td></tr>",
            cell(state),
            bar((60.0 * p).round()),
            escape(&percent(p))
        );
    }
    table + "</table>"
}

fn bar(width: f64) -> String {
    if width == 0.0 {
        return String::new();
    }
    format!(
        "<table align=\"left\" fixedsize=\"true\" width=\"{width}\" height=\"10\" border=\"0\" \
         cellspacing=\"0\" cellpadding=\"0\" bgcolor=\"{BAR}\"><tr><td></td></tr></table>"
    )
}
