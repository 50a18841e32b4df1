//! Seeds and checks for `prob`'s model files.

use prob::FactorGraph;

use crate::{scratch, written};

/// A small network, one of whose variables has names that need quoting.
pub fn network() -> FactorGraph {
    let mut graph = FactorGraph::new();
    let wind = graph.add_variable("wind", ["<5", "5..7.5", ">=7.5"]).unwrap();
    let tide = graph.add_variable("tide", ["low", "high"]).unwrap();
    let flag = graph.add_variable("the \"flag\"", ["NA", "é, &"]).unwrap();
    graph.add_conditional(wind, [], [0.5, 0.25, 0.25]).unwrap();
    graph.add_conditional(tide, [wind], [0.9, 0.1, 0.5, 0.5, 0.0, 1.0]).unwrap();
    graph.add_conditional(flag, [wind, tide], [0.75, 0.25].repeat(6)).unwrap();
    graph
}

/// The network as a file called `name`, and `dialect`, which has what our writer never uses.
pub fn seeds(name: &str, dialect: &str) -> Vec<Vec<u8>> {
    FactorGraph::parse(dialect).unwrap();
    vec![written(name, |path| network().save(path)), dialect.into()]
}

/// A model that loads can be asked a question, and reads back the same from a file called `name`.
pub fn check(text: &str, name: &str) {
    let Ok(graph) = FactorGraph::parse(text) else { return };
    let states: usize = graph.variables().iter().map(|variable| variable.states().len()).sum();
    let entries: usize = graph.factors().iter().map(|factor| factor.values().len()).sum();
    if states + entries > 2000 {
        return;
    }
    if let Ok(ln_evidence) = graph.query().ln_evidence() {
        assert!(!ln_evidence.is_nan());
    }
    if graph.save(scratch(name)).is_ok() {
        let again = FactorGraph::load(scratch(name)).unwrap();
        // Only XDSL holds a noisy-MAX as such, and UAI has no names.
        if !name.ends_with(".xdsl") && graph.ids().any(|id| graph.noisy_max(id).is_some()) {
            return;
        }
        assert_eq!(again.factors().len(), graph.factors().len());
        if !name.ends_with(".uai") {
            assert_eq!(again, graph);
        }
    }
}
