//! Building a model, and its tables.

use prob::FactorGraph;
use prob::named::{Named, Values};

use crate::common::{assert_close, assert_fails, binary, murder, seeded};

#[test]
fn tables_print_and_transform() {
    let joint = murder().query().joint(["Culprit", "Weapon"]).unwrap();
    let expected = "P(Culprit, Weapon)\n\
                    Culprit  Weapon=Pistol  Weapon=Knife  Weapon=Rod\n\
                    Cook              0.04          0.52        0.24\n\
                    Servant           0.16          0.02        0.02";
    assert_eq!(format!("{joint:.2}"), expected);
    assert_close(joint.marginal(["Weapon"]).unwrap().values(), &[0.20, 0.54, 0.26], 1e-15);
    let turned = joint.conditional(["Weapon"]).unwrap();
    assert!(turned.to_string().starts_with("P(Culprit | Weapon)\n"));
    assert_close(&[turned.probability(["Pistol", "Servant"]).unwrap()], &[0.8], 1e-15);
    assert_fails(turned.probability(["Pistol"]), "shape [1], but must have shape [2]");
}

#[test]
fn a_condition_that_cannot_occur_has_no_probabilities() {
    let joint = murder().query().observe("Culprit", "Cook").joint(["Culprit", "Weapon"]).unwrap();
    let table = joint.conditional(["Culprit"]).unwrap();
    assert!(table.to_string().ends_with('-') && table.values().iter().all(|p| p.is_finite()));
    assert_fails(table.probability(["Servant", "Rod"]), "probability 0 to Culprit=Servant");
}

#[test]
fn faulty_tables_are_refused() {
    let mut graph = FactorGraph::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| binary(&mut graph, name));
    assert_fails(graph.add_variable("a", ["x"]), "`a` appears twice");
    assert_fails(graph.add_variable("d", ["x", "x"]), "among the states of `d`");
    assert_fails(graph.add_variable("d", [""; 0]), "1 to 65535 states");
    assert_fails(graph.add_factor([a, b], [1.0; 3]), "(a, b) has 3 numbers, but needs 4");
    assert_fails(graph.add_factor([a, a], [1.0; 4]), "`a` appears twice");
    assert_fails(graph.add_factor([a], [1.0, f64::NAN]), "holds NaN");
    assert_fails(graph.add_conditional(a, [], [1.5, -0.5]), "holds 1.5, but a probability");
    assert_fails(graph.add_conditional(b, [a], [0.5, 0.5, 0.5, 0.4]), "P(b | a=yes) sums to 0.9");
    graph.add_conditional(b, [a], [0.5; 4]).unwrap();
    graph.add_conditional(c, [b], [0.5; 4]).unwrap();
    assert_fails(graph.add_conditional(b, [], [0.5; 2]), "has a table already");
    assert_fails(graph.add_conditional(a, [c], [0.5; 4]), "a -> b -> c -> a");
    assert_fails(murder().add_factor([c], [1.0; 2]), "another model");
}

#[test]
fn names_are_forgiving_and_mistakes_get_the_nearest() {
    let graph = murder();
    assert!(graph.query().observe(" weapon", "PISTOL ").exact().is_ok());
    assert_fails(graph.query().observe("Wepon", "Rod").exact(), "did you mean `Weapon`?");
    assert_fails(graph.query().observe("Weapon", "Knif").exact(), "did you mean `Knife`?");
    assert_fails(graph.query().observe("Weapon", 3).exact(), "its last is 2");
    assert_fails(graph.query().targets(["Weapon"]).exact().unwrap().of("Culprit"), "targets");
}

#[test]
fn tables_are_named_distributions() {
    let graph = murder();
    let factor = |name| Named::table(&graph.table(name).unwrap()).unwrap();
    let joint = (factor("Culprit") * factor("Weapon")).unwrap();
    assert_eq!(joint.to_string(), "p(Weapon,Culprit) = p(Weapon|Culprit)p(Culprit)");
    let draw = joint.sample(&Values::batch(50), &mut seeded(0)).unwrap();
    let table = graph.query().joint(["Culprit", "Weapon"]).unwrap();
    for (row, score) in joint.ln_likelihood(&draw).unwrap().iter().enumerate() {
        let states = ["Culprit", "Weapon"].map(|name| draw.get(name).unwrap()[row] as usize);
        assert_close(&[score.exp()], &[table.probability(states).unwrap()], 1e-15);
    }
}

#[test]
fn an_index_that_disagrees_with_a_name_is_an_error() {
    let mut graph = FactorGraph::new();
    let grade = graph.add_variable("grade", ["1", "2", "3"]).unwrap();
    graph.add_conditional(grade, [], [0.2, 0.3, 0.5]).unwrap();
    assert_fails(graph.query().observe(grade, 1).exact(), "1 is ambiguous for `grade`");
    assert_fails(graph.query().observe_all([(grade, 2)]).exact(), "`StateIndex(2)`");
    let variable = &graph[grade];
    let found = [
        variable.state("1"),
        variable.state(1.0),
        variable.state(prob::StateIndex(1)),
        variable.state(3),
    ];
    assert_eq!(found.map(Result::unwrap), [0, 0, 1, 2]);
    // The crate's own indices are never ambiguous.
    let read = graph.query().observe_all(graph.parse_evidence("grade=2", "e").unwrap());
    let batch = graph.query().batch(&[[(grade, 1)]]).remove(0).unwrap();
    assert_close(&[read.ln_evidence().unwrap(), batch.ln_evidence()], &[0.3_f64.ln(); 2], 1e-15);
}

#[test]
fn a_number_finds_its_interval() {
    for (states, expected) in [
        (["(-inf, 2.0]", "(2.0, 1000.0]", "(1000.0, inf]"], [0, 1, 1, 2]),
        (["[0,2)", "[2,1e+03)", "[1e+03,Inf]"], [1, 1, 2, 2]),
        (["[0;2[", "[2;1000[", "[1000;5000]"], [1, 1, 2, 2]),
    ] {
        let variable = prob::Variable::new("x", states).unwrap();
        let found =
            [variable.state("2"), variable.state(2.5), variable.state(1000), variable.state(1001)];
        assert_eq!(found.map(Result::unwrap), expected);
    }
}

#[test]
fn tables_and_arcs_can_be_edited() {
    let mut graph = FactorGraph::new();
    let [a, b] = ["a", "b"].map(|name| binary(&mut graph, name));
    let c = graph.add_variable("c", ["0", "1", "2"]).unwrap();
    graph.set_conditional(a, [], [0.5, 0.5]).unwrap();
    graph.set_conditional(c, [], [0.2, 0.3, 0.5]).unwrap();
    graph.set_conditional(b, [a], [0.9, 0.1, 0.3, 0.7]).unwrap();
    let before = graph.clone();
    assert_fails(graph.add_arc(b, a), "cycle");
    assert_fails(graph.remove_arc(c, b), "no arc c->b");
    assert_eq!(graph, before);

    graph.add_arc(c, b).unwrap();
    assert_eq!(Vec::from_iter(graph.arcs()), [(c, b), (a, b)]);
    assert_close(graph.query().marginal(b).unwrap().values(), &[0.6, 0.4], 1e-15);
    let yes = [0.1, 0.3, 0.5, 0.5, 0.0, 0.4];
    graph.set_conditional(b, [c, a], yes.map(|p| [1.0 - p, p]).as_flattened()).unwrap();
    graph.remove_arc(a, b).unwrap();
    assert_close(graph.table(b).unwrap().values(), &[0.8, 0.2, 0.5, 0.5, 0.8, 0.2], 1e-15);
}
