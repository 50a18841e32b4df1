//! Noisy-OR and noisy-MAX, against their whole tables.

use prob::rand::RngExt;
use prob::{Data, FactorGraph, Format, NoisyMax, Prior, StateIndex, VarId, Warning};

use crate::common::{Shape, assert_close, assert_fails, binary, seeded};

/// A random network, and after it a noisy-MAX of all its variables, which has a child of its own.
pub fn network(seed: u64, parents: usize) -> (FactorGraph, VarId) {
    let (mut rng, shape) = (seeded(seed), Shape { variables: parents, ..Shape::NETWORK });
    let mut graph = shape.model(&mut rng);
    let (parents, absent_last) = (Vec::from_iter(graph.ids()), seed.is_multiple_of(2));
    let child = graph.add_variable("level", ["a", "b", "c"]).unwrap();
    let mut row = |is_active: bool| {
        let [p, q] = [(); 2].map(|()| if is_active { rng.random_range(0.01..0.2) } else { 0.0 });
        if absent_last { [p, q, 1.0 - p - q] } else { [1.0 - p - q, p, q] }
    };
    let mut effect = |&id: &VarId| {
        let len = graph[id].states().len();
        (0..len).flat_map(|state| row(state != seed as usize % len)).collect()
    };
    let effects = parents.iter().map(&mut effect).collect();
    graph
        .set_noisy_max(child, NoisyMax { leak: row(true).into(), parents, effects, absent_last })
        .unwrap();
    let sign = binary(&mut graph, "sign");
    graph.add_conditional(sign, [child], [0.9, 0.1, 0.5, 0.5, 0.2, 0.8]).unwrap();
    (graph, child)
}

fn alarm(causes: usize) -> FactorGraph {
    let mut graph = FactorGraph::new();
    let alarm = binary(&mut graph, "alarm");
    let faults = Vec::from_iter((0..causes).map(|index| binary(&mut graph, format!("f{index}"))));
    faults.iter().for_each(|&id| graph.add_conditional(id, [], [0.9, 0.1]).unwrap());
    graph.set_noisy_or(alarm, "yes", faults.into_iter().map(|id| (id, "yes", 0.3)), 0.01).unwrap();
    graph
}

#[test]
fn every_question_gets_the_answer_of_the_whole_table() {
    let mut chains = 0;
    for (seed, parents) in (0..12).zip([3, 11].into_iter().cycle()) {
        let (noisy, child) = network(seed, parents);
        chains += Format::Bif.warnings(&noisy).len();
        let mut plain = noisy.clone();
        plain
            .set_conditional(
                child,
                noisy.parents(child).to_vec(),
                noisy.table(child).unwrap().values(),
            )
            .unwrap();
        assert!(plain.noisy_max(child).is_none() && plain.arcs().eq(noisy.arcs()));
        let answers = |graph: &FactorGraph| {
            let query = graph.query().observe("sign", "yes").intervene("v0", StateIndex(0));
            let (posterior, best) =
                (query.exact().unwrap(), query.most_probable_explanation().unwrap());
            let data = plain.query().sample(20, seed).unwrap();
            let mut all = vec![
                posterior.ln_evidence(),
                best.ln_probability,
                graph.ln_likelihood(&data).unwrap(),
            ];
            all.extend(posterior.iter().flat_map(|(_, row)| row));
            all.push(graph.evaluate(&data, Some("v1")).unwrap().classification.unwrap().log_loss);
            all
        };
        assert_close(&answers(&noisy), &answers(&plain), 1e-10);
        assert_eq!(noisy.markov_blanket("v0").unwrap(), plain.markov_blanket("v0").unwrap());
        assert_eq!(noisy.query().sample(3, 0).unwrap().variables(), noisy.variables());
    }
    assert!(chains > 2);
}

#[test]
fn hundreds_of_parents_take_as_many_steps() {
    let graph = alarm(400);
    let posterior = graph.query().observe("alarm", "yes").exact().unwrap();
    let silent = |causes| 0.99 * 0.97_f64.powi(causes);
    let expected = 0.1 * (1.0 - 0.7 * silent(399)) / (1.0 - silent(400));
    assert_close(&[posterior.probability("f7", "yes").unwrap()], &[expected], 1e-12);
    assert_eq!((posterior.iter().count(), graph.arcs().count()), (401, 400));
    assert!(graph.is_bayesian_network() && graph.drawing().to_dot().matches("->").count() == 400);
    assert_fails(graph.table("alarm"), "`alarm` is a noisy-MAX");
    let data: Data = graph.query().sample(5, 0).unwrap();
    assert_fails(graph.fit(&data, Prior::None), "`alarm` would have over 4096 numbers");
}

#[test]
fn xdsl_keeps_it_and_other_formats_get_a_chain() {
    let folder = tempfile::tempdir().unwrap();
    let again = |graph: &FactorGraph, name| {
        graph.save(folder.path().join(name)).unwrap();
        FactorGraph::load(folder.path().join(name)).unwrap()
    };
    for graph in [alarm(40), network(0, 4).0, network(1, 4).0] {
        assert_eq!(again(&graph, "m.xdsl"), graph);
    }
    let off = |graph: &FactorGraph| graph.query().marginal("alarm").unwrap().values()[0];
    assert_close(&[off(&again(&alarm(40), "m.bif"))], &[off(&alarm(40))], 1e-14);
    assert_eq!(Format::Bif.warnings(&alarm(40)), [Warning::AuxiliaryVariables(40)]);
}

#[test]
fn it_can_be_edited() {
    let mut graph = alarm(40);
    let off = |graph: &FactorGraph| graph.query().marginal("alarm").unwrap().values()[0];
    assert_close(&[off(&graph)], &[0.99 * 0.97_f64.powi(40)], 1e-14);
    graph.remove_arc("f3", "alarm").unwrap();
    graph.add_arc("f3", "alarm").unwrap();
    graph.set_conditional(graph.id("f0").unwrap(), [], [1.0, 0.0]).unwrap();
    assert_close(&[off(&graph)], &[0.99 * 0.97_f64.powi(38)], 1e-14);
    assert_fails(graph.add_arc("alarm", "f1"), "there is a cycle");
    let [alarm, fault] = ["alarm", "f0"].map(|name| graph.id(name).unwrap());
    let always = NoisyMax {
        leak: vec![1.0, 0.0],
        parents: vec![fault],
        effects: vec![vec![0.5; 4]],
        absent_last: false,
    };
    assert_fails(graph.set_noisy_max(alarm, always), "one must leave it absent");
}
