//! Sensitivities against finite differences, and causal effects.

use prob::{FactorGraph, Parameter, Query, StateIndex};

use crate::common::{Shape, assert_close, assert_fails, murder, seeded};

/// `graph` with another value for one parameter, and the rest of its row in proportion.
fn changed(graph: &FactorGraph, parameter: &Parameter, value: f64) -> FactorGraph {
    let (id, mut graph) = (parameter.variable, graph.clone());
    let width = graph[id].states().len();
    let start =
        parameter.given.iter().fold(0, |at, &(id, state)| at * graph[id].states().len() + state)
            * width;
    let set = |values: &mut [f64]| {
        let row = &mut values[start..][..width];
        assert_eq!(std::mem::take(&mut row[parameter.state]), parameter.value);
        let rest: f64 = row.iter().sum();
        row.iter_mut().for_each(|p| {
            *p = (1.0 - value) * if rest > 0.0 { *p / rest } else { 1.0 / (width - 1) as f64 }
        });
        row[parameter.state] = value;
    };
    if let Some(mut noisy) = graph.noisy_max(id).cloned() {
        let parent =
            noisy.parents.iter().position(|&id| parameter.given.iter().any(|it| it.0 == id));
        set(parent.map_or(&mut noisy.leak, |at| &mut noisy.effects[at]));
        graph.set_noisy_max(id, noisy).unwrap();
    } else {
        let mut values = graph.conditional(id).unwrap().values().to_vec();
        set(&mut values);
        graph.set_conditional(id, graph.parents(id).to_vec(), values).unwrap();
    }
    graph
}

/// Returns how many parameters it has checked.
fn check(graph: &FactorGraph, ask: impl Fn(&FactorGraph) -> Query, has_zeros: bool) -> usize {
    let posterior = |graph: &FactorGraph| ask(graph).marginal("v0").unwrap().values()[0];
    let found = if has_zeros {
        ask(graph).sensitivity_with_zeros("v0", StateIndex(0))
    } else {
        ask(graph).sensitivity("v0", StateIndex(0))
    };
    let Ok(found) = found else {
        assert_fails(ask(graph).exact(), "impossible");
        return 0;
    };
    assert_close(&[found.probability], &[posterior(graph)], 1e-12);
    for parameter in found.parameters() {
        let at = |value| posterior(&changed(graph, &parameter, value));
        let step = if parameter.value < 0.5 { 1e-7 } else { -1e-7 };
        // A one-sided difference of second order, since a parameter may be 0 or 1.
        let slope = (4.0 * at(parameter.value + step)
            - at(parameter.value + 2.0 * step)
            - 3.0 * found.probability)
            / (2.0 * step);
        assert_close(&[parameter.derivative], &[slope], 1e-6 * (1.0 + slope.abs()));
        assert_close(&[parameter.posterior_at(0.3)], &[at(0.3)], 1e-9);
    }
    found.parameters().len()
}

#[test]
fn derivatives_are_finite_differences() {
    fn ask(graph: &FactorGraph) -> Query<'_> {
        let likelihood =
            Vec::from_iter((1..=graph.variables()[3].states().len()).map(|state| state as f64));
        graph
            .query()
            .observe("v1", StateIndex(0))
            .intervene("v2", StateIndex(0))
            .soft_evidence("v3", likelihood)
    }
    let mut checked = 0;
    for seed in 0..40 {
        let graph = Shape { zeros: 0.25, potentials: seed as usize % 2, ..Shape::NETWORK }
            .model(&mut seeded(seed));
        checked += check(&graph, ask, false) + check(&graph, ask, true);
    }
    for seed in 0..4 {
        checked += check(
            &crate::noisy::network(seed, 4).0,
            |graph| graph.query().observe("sign", "yes"),
            false,
        );
    }
    assert!(checked > 2000, "{checked}");
}

#[test]
fn the_ranking_has_the_widest_swings_and_one_entry_of_a_row_of_two() {
    let graph = Shape { variables: 9, ..Shape::NETWORK }.model(&mut seeded(3));
    let found = graph
        .query()
        .observe_all((1..5).map(|at| (format!("v{at}"), StateIndex(0))))
        .sensitivity("v0", StateIndex(0))
        .unwrap();
    let swing = |it: &Parameter| (it.posteriors(0.2)[1] - it.posteriors(0.2)[0]).abs();
    let mut all = found.parameters();
    all.retain(|it| it.state == 0 || graph[it.variable].states().len() > 2);
    all.sort_by(|a, b| swing(b).total_cmp(&swing(a)));
    assert_eq!(found.ranked(0.2, 3).unwrap(), all[..3]);
    assert_fails(found.ranked(0.0, 3), "the spread");
}

#[test]
fn a_causal_effect_differs_from_an_association() {
    let graph = murder();
    let forward = graph.query().causal_effect("Culprit", "Weapon").unwrap();
    assert_close(&forward.average("Servant", "Cook").unwrap(), &[0.75, -0.55, -0.2], 1e-15);
    let backward = graph.query().causal_effect("Weapon", "Culprit").unwrap();
    assert_close(&backward.average("Pistol", "Rod").unwrap(), &[0.0, 0.0], 1e-15);
    assert_close(&[backward.observational.probability(["Pistol", "Cook"]).unwrap()], &[0.2], 1e-15);
    assert_fails(
        graph.query().observe("Weapon", "Rod").causal_effect("Culprit", "Weapon"),
        "cannot be observed",
    );
}
