//! Pictures of models.

use crate::common::{AWKWARD, Shape, awkward, murder, seeded};

fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| node.text()).map(String::from).collect()
}

#[test]
fn the_factor_graph_has_circles_squares_and_arrows() {
    let svg = murder().drawing().factors().to_svg().unwrap();
    let count = |part| svg.matches(part).count();
    assert_eq!((count("<circle"), count("<g><title>"), count("marker-end")), (2, 2, 3));
    assert_eq!(texts(&svg), ["Culprit", "Weapon", "P(Culprit)", "P(Weapon | Culprit)"]);
}

#[test]
fn names_stay_text() {
    let graph = awkward();
    let posterior = graph.query().exact().unwrap();
    let texts = texts(&graph.drawing().marginals(&posterior).to_svg().unwrap());
    let mut names = AWKWARD.into_iter().chain(graph.variables().iter().map(|v| v.name()));
    assert!(names.all(|name| texts.iter().any(|text| text == name)), "{texts:?}");
    assert!(graph.drawing().to_dot().contains(r#"label="&lt;a&gt; &amp; &quot;b&quot;""#));
}

#[test]
fn any_graph_can_be_drawn() {
    for seed in 0..60 {
        let variables = seed as usize % 12;
        let shape = Shape { variables, directed: 0.7, potentials: 3, ..Shape::NETWORK };
        let graph = shape.model(&mut seeded(seed));
        for drawing in [graph.drawing(), graph.drawing().factors()] {
            let svg = drawing.to_svg().unwrap();
            assert!(texts(&svg).len() >= variables && !svg.contains("NaN"), "{svg}");
        }
    }
}

#[test]
fn no_edge_runs_behind_a_box() {
    for seed in 0..20 {
        let graph =
            Shape { variables: 14, most_states: 5, ..Shape::NETWORK }.model(&mut seeded(seed));
        let posterior = graph.query().exact().unwrap();
        let svg = graph.drawing().marginals(&posterior).to_svg().unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let with = |name| document.descendants().filter(move |node| node.has_attribute(name));
        let number = |text: &str| text.parse::<f64>().unwrap();
        let boxes: Vec<_> = with("rx")
            .map(|node| {
                ["x", "y", "width", "height"].map(|name| number(node.attribute(name).unwrap()))
            })
            .collect();
        for path in with("marker-end").filter_map(|node| node.attribute("d")) {
            // Each piece ends in a point, and the next starts with the height that it runs down to.
            let mut from = [0.0; 2];
            for piece in path[1..].split('V') {
                let numbers: Vec<_> = piece.split([' ', 'C']).map(number).collect();
                let mut corners = vec![from, [from[0], numbers[0]]];
                corners.extend(numbers.last_chunk::<2>());
                for pair in corners.windows(2).filter(|_| numbers.len() != 2) {
                    let ([left, right], top, bottom) = (
                        [pair[0][0].min(pair[1][0]), pair[0][0].max(pair[1][0])],
                        pair[0][1],
                        pair[1][1],
                    );
                    assert!(
                        !boxes.iter().any(|&[x, y, w, h]| left < x + w
                            && x < right
                            && top + 0.2 < y + h
                            && y + 0.2 < bottom),
                        "{svg}"
                    );
                }
                from = corners[corners.len() - 1];
            }
        }
    }
}

#[test]
fn interventions_and_soft_evidence_are_marked() {
    let graph = murder();
    let posterior = graph
        .query()
        .intervene("Weapon", "Rod")
        .soft_evidence("Culprit", [1.0, 2.0])
        .exact()
        .unwrap();
    let (svg, dot) = (
        graph.drawing().marginals(&posterior).to_svg().unwrap(),
        graph.drawing().marginals(&posterior).to_dot(),
    );
    assert!(
        ["do(Weapon)", "Culprit (soft evidence)"]
            .iter()
            .all(|title| texts(&svg).iter().any(|it| it == title))
    );
    assert!(
        svg.matches("stroke-dasharray").count() == 2 && dot.contains("n0 -> n1 [style=dotted]")
    );
}
