//! Interventions on learnt networks.

use prob::{Data, Error, FactorGraph, Learner, Prior, VarId};

use crate::common::{Shape, assert_close, assert_fails, seeded};
use crate::weights::kidney_stones;

fn success(graph: &FactorGraph, treatment: &str) -> prob::Result<f64> {
    graph.query().intervene("treatment", treatment).marginal("success")?.probability(["yes"])
}

#[test]
fn an_effect_needs_the_directions_that_it_depends_on() {
    let (data, folder) = (kidney_stones(), tempfile::tempdir().unwrap());
    let learner = Learner::new().require("stone", "treatment").forbid("success", "stone");
    let learnt = learner.clone().learn(&data).unwrap().graph;
    for name in ["m.bif", "m.xml", "m.net"] {
        learnt.save(folder.path().join(name)).unwrap();
        let graph = FactorGraph::load(folder.path().join(name)).unwrap();
        let graph = graph.fit(&data, Prior::default()).unwrap().graph;
        assert_eq!((graph.open_arcs().len(), graph.open_arcs()), (1, learnt.open_arcs()));
        assert!(matches!(success(&graph, "A"), Err(Error::NotIdentified { .. })), "{name}");
        assert_fails(graph.query().intervene("treatment", "A").sample(1, 0), "which is open");
        assert_fails(graph.query().intervene("treatment", "A").gibbs(10, 0), "which is open");
        // The open arc lies on no path from the treatment to the stone.
        assert!(graph.query().intervene("treatment", "A").marginal("stone").is_ok());
    }
    let mut known = learner.require("treatment", "success").learn(&data).unwrap().graph;
    assert_close(&["A", "B"].map(|name| success(&known, name).unwrap()), &[0.833, 0.779], 1e-3);
    assert_fails(known.confirm_arc("treatment", "stone"), "no arc treatment->stone");

    let mut free = Learner::new().learn(&data).unwrap().graph;
    assert!(success(&free, "A").is_err());
    for (parent, child) in free.open_arcs() {
        free.confirm_arc(parent, child).unwrap();
    }
    assert!(success(&free, "A").is_ok());
}

type Arc = (VarId, VarId);

/// The pairs of arcs that meet in a child and whose parents are not adjacent.
fn v_structures(arcs: &[Arc]) -> Vec<(Arc, Arc)> {
    let are_adjacent = |a, b| arcs.contains(&(a, b)) || arcs.contains(&(b, a));
    let pairs = arcs.iter().flat_map(|&a| arcs.iter().map(move |&b| (a, b)));
    pairs.filter(|(a, b)| a.1 == b.1 && a.0 < b.0 && !are_adjacent(a.0, b.0)).collect()
}

fn is_acyclic(mut arcs: Vec<Arc>) -> bool {
    while let Some(root) = arcs.iter().position(|arc| arcs.iter().all(|other| other.1 != arc.0)) {
        arcs.swap_remove(root);
    }
    arcs.is_empty()
}

#[test]
fn open_arcs_are_those_that_an_equivalent_graph_reverses() {
    let mut all_open = 0;
    for seed in 0..60 {
        let shape = Shape { variables: 6, most_states: 2, most_parents: 4, ..Shape::NETWORK };
        let data: Data = shape.model(&mut seeded(seed)).query().sample(20_000, seed).unwrap();
        let mut graph = Learner::new().learn(&data).unwrap().graph;
        let arcs_to = |child| graph.parents(child).iter().map(move |&parent| (parent, child));
        let arcs: Vec<Arc> = graph.ids().flat_map(arcs_to).collect();
        let confirmed = (1 << (seed % 12)) & ((1 << arcs.len()) - 1);
        let is_in = |set: usize, index: usize| set >> index & 1 == 1;
        for (_, arc) in arcs.iter().enumerate().filter(|arc| is_in(confirmed, arc.0)) {
            graph.confirm_arc(arc.0, arc.1).unwrap();
        }
        let is_equivalent = |&reversed: &usize| {
            let turn = |(index, &(a, b)): (usize, &Arc)| {
                if is_in(reversed, index) { (b, a) } else { (a, b) }
            };
            let other: Vec<_> = arcs.iter().enumerate().map(turn).collect();
            reversed & confirmed == 0
                && v_structures(&other) == v_structures(&arcs)
                && is_acyclic(other)
        };
        let open = (0..1 << arcs.len()).filter(is_equivalent).fold(0, |all, set| all | set);
        let mut expected: Vec<_> =
            (0..arcs.len()).filter(|&index| is_in(open, index)).map(|index| arcs[index]).collect();
        expected.sort_unstable();
        assert_eq!(graph.open_arcs(), expected, "seed {seed}");
        all_open += expected.len();
    }
    assert!(all_open > 30);
}
