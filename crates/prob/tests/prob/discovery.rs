//! PC, constraints and the bootstrap.

use prob::{Algorithm, Data, FactorGraph, Learner, Structure};

use crate::common::{assert_fails, binary, on_threads};
use crate::learning::with_gaps;

/// Each variable leans towards the number of its parents that are `yes`.
fn network(arcs: &str) -> FactorGraph {
    let (structure, mut graph) = (Structure::parse(arcs).unwrap(), FactorGraph::new());
    let ids = Vec::from_iter(structure.nodes().iter().map(|name| binary(&mut graph, name)));
    for (id, name) in ids.into_iter().zip(structure.nodes()) {
        let parents = structure.arcs().into_iter().filter(|arc| arc.1 == name);
        let parents = Vec::from_iter(parents.map(|arc| graph.id(arc.0).unwrap()));
        let yes = |row: u32| {
            if parents.is_empty() {
                0.4
            } else {
                0.1 + 0.8 * f64::from(row.count_ones()) / parents.len() as f64
            }
        };
        let rows =
            Vec::from_iter((0..1 << parents.len()).flat_map(|row| [1.0 - yes(row), yes(row)]));
        graph.add_conditional(id, parents, rows).unwrap();
    }
    graph
}

fn example(rows: usize) -> (Structure, Data) {
    let truth = network("x1 -> x2, x3 -> y1 -> y2 <- z\nlone");
    (truth.structure().cpdag(), truth.query().sample(rows, 1).unwrap())
}

#[test]
fn each_algorithm_finds_the_equivalence_class() {
    let (class, data) = example(8000);
    let weighted = data.clone().with_weights(vec![0.5; 8000]).unwrap();
    for data in [with_gaps(&data, 0.05), weighted, data] {
        let learner = Learner::new().alpha(0.001);
        assert_eq!(learner.pc(&data).unwrap(), class);
        for algorithm in [Algorithm::Tabu, Algorithm::Pc, Algorithm::PcTabu, Algorithm::Hybrid] {
            let graph = learner.clone().algorithm(algorithm).learn(&data).unwrap().graph;
            assert_eq!(graph.causal_structure(), class, "{algorithm}");
        }
    }
}

#[test]
fn the_test_has_the_level_of_the_g_squared_statistic() {
    let mut data = Data::new(network("a -> b").variables().to_vec()).unwrap();
    [[0, 0], [0, 1], [1, 0], [1, 1]].iter().for_each(|row| data.push(&row.map(Some)).unwrap());
    // G² is 2 (60 ln 1.2 + 40 ln 0.8) = 4.027, whose upper tail is 0.0448.
    let data = data.with_weights([30.0, 20.0, 20.0, 30.0]).unwrap();
    let edges = |alpha| Learner::new().alpha(alpha).pc(&data).unwrap().edges().len();
    assert_eq!([edges(0.0447), edges(0.0449)], [0, 1]);
}

#[test]
fn tiers_and_wildcards_bind_every_algorithm() {
    let (_, data) = example(3000);
    let base = Learner::new().tier(["y?"]).tier(["*"]).forbid("*", "x3").require("x2", "x3");
    for algorithm in Algorithm::ALL {
        let graph = base.clone().algorithm(algorithm).target("x1").learn(&data).unwrap().graph;
        let structure = graph.structure();
        assert!(
            structure.arcs().iter().all(|arc| !arc.1.starts_with('y') || arc.0.starts_with('y')),
            "{algorithm}"
        );
        assert_eq!(
            graph.parents(graph.id("x3").unwrap()),
            [graph.id("x2").unwrap()],
            "{algorithm}"
        );
    }
    assert_fails(base.clone().require("z", "y2").learn(&data), "both required and forbidden");
    assert_fails(base.forbid("w*", "z").learn(&data), "there is no variable `w*`");
    assert_fails(Learner::new().tier(["z"]).tier(["z"]).learn(&data), "twice among the tiers");
    assert_fails(Learner::new().algorithm(Algorithm::Tan).learn(&data), "needs a target");
}

#[test]
fn the_bootstrap_trusts_the_true_arcs() {
    let (class, data) = example(2000);
    let weighted = data.clone().with_weights(vec![1.0; 2000]).unwrap();
    for data in [data, weighted] {
        let [one, two] = [1, 2].map(|threads| {
            on_threads(threads, || Learner::new().bootstrap(&data, 40, || ()).unwrap())
        });
        assert_eq!(one.arcs(), two.arcs());
        let find =
            |from, to| one.arcs().into_iter().find(|arc| (arc.from, arc.to) == (from, to)).unwrap();
        assert!(find("z", "y2").strength == 1.0 && find("z", "y2").direction > 0.9);
        assert_eq!(one.averaged(None).unwrap().cpdag(), class);
        assert_eq!(
            Learner::new().fit_averaged(&one, None, &data).unwrap().graph.causal_structure(),
            class
        );
        assert_fails(one.averaged(Some(2.0)), "the threshold");
    }
}
