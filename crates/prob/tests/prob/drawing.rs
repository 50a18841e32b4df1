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
