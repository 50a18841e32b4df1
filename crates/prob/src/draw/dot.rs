//! A scene in Graphviz's DOT language.

use super::scene::{BAR, INK, Mark, Node, Scene, background, escape, percent};

pub(super) fn write(scene: &Scene) -> String {
    let mut dot = String::from("digraph {\n  node [fontname=\"sans-serif\"];\n");
    for (index, node) in scene.nodes.iter().enumerate() {
        let attributes = match node {
            Node::Oval(name) => format!("label={}", quote(name)),
            Node::Circle(name) => format!("shape=circle, label={}", quote(name)),
            Node::Bars(title, states, probabilities) => {
                format!(
                    "shape=plain, label=<{}>",
                    bars(title, states, probabilities, scene.mark(index))
                )
            }
            Node::Square(label) => format!(
                "shape=square, style=filled, fillcolor=\"{INK}\", width=0.2, label=\"\", xlabel={}",
                quote(label)
            ),
        };
        let outline = match (node, scene.mark(index)) {
            (Node::Bars(..), _) | (_, Mark::None) => "",
            (_, Mark::Forced) => ", penwidth=3",
            (_, Mark::Soft) => ", style=dashed",
        };
        dot += &format!("  n{index} [{attributes}{outline}];\n");
    }
    for edge in &scene.edges {
        let style = match (edge.arrow, edge.is_cut) {
            (true, false) => "",
            (true, true) => " [style=dotted]",
            (false, _) => " [dir=none]",
        };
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

fn bars(title: &str, states: &[String], probabilities: &[f64], mark: Mark) -> String {
    let outline = match mark {
        Mark::None => "",
        Mark::Forced => " border=\"3\"",
        Mark::Soft => " style=\"dashed\"",
    };
    let mut table = format!(
        "<table{outline} cellborder=\"0\" cellspacing=\"0\" bgcolor=\"{}\"><tr><td colspan=\"3\"><b>{}</b></td></tr>",
        background(probabilities),
        cell(title)
    );
    for (state, &p) in states.iter().zip(probabilities) {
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
