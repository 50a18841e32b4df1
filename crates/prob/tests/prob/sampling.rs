//! Samples and approximations, against exact answers.

use prob::{Diagnostics, Error, FactorGraph, Marginals, Query};

use crate::common::{Shape, assert_close, assert_fails, binary, grid, murder, on_threads, seeded};
use crate::enumeration::Case;

const MIXED: Shape = Shape { directed: 0.6, potentials: 3, most_states: 4, ..Shape::NETWORK };

fn cases(shape: Shape, count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(move |seed| Case::new(shape, &mut seeded(seed)))
}

#[track_caller]
fn assert_near_exact(found: &Marginals, query: &Query, tolerance: f64) {
    for (variable, exact) in query.exact().unwrap().iter() {
        assert_close(found.of(variable.name()).unwrap(), exact, tolerance);
    }
}

#[test]
fn samples_follow_the_posterior() {
    const DRAWS: usize = 5000;
    let wide = Shape { variables: 4, most_states: 9, zeros: 0.5, ..Shape::NETWORK };
    for case in cases(wide, 30).chain(cases(Shape { zeros: 0.3, ..MIXED }, 40)) {
        let (graph, samples) = (case.engine.graph(), case.query().sample(DRAWS, 1));
        if case.ln_evidence == f64::NEG_INFINITY {
            assert!(matches!(samples, Err(Error::Impossible { .. })));
            continue;
        }
        let (samples, ids) = (samples.unwrap(), graph.ids().collect::<Vec<_>>());
        let mut positions = vec![0; DRAWS];
        for &id in &ids {
            let cells = positions.iter_mut().zip(samples.states(id).unwrap());
            cells.for_each(|(at, state)| *at = *at * graph[id].states().len() + state.unwrap());
        }
        let joint = case.joint(&ids);
        assert!(positions.iter().all(|&at| joint[at] > 0.0));
        let mut gaps = joint;
        positions.iter().for_each(|&at| gaps[at] -= 1.0 / DRAWS as f64);
        // Kolmogorov's statistic passes this once in 100,000 times.
        let mut sum = 0.0;
        assert!(gaps.iter().all(|gap| {
            sum += gap;
            sum.abs() < 2.5 / (DRAWS as f64).sqrt()
        }));
    }
}

#[test]
fn a_seed_fixes_the_draws_on_any_number_of_threads() {
    let graph = MIXED.model(&mut seeded(2));
    let run = |seed| {
        let (weighted, gibbs) =
            (graph.query().likelihood_weighting(9000, seed), graph.query().gibbs(900, seed));
        (
            graph.query().sample(9000, seed).unwrap(),
            format!("{:.20}{:.20}", *weighted.unwrap(), *gibbs.unwrap()),
        )
    };
    assert!(on_threads(1, || run(1)) == on_threads(3, || run(1)) && run(1) != run(2));
    let pinned = murder().query().sample(8, 0).unwrap();
    assert_eq!(
        pinned.states("Weapon").unwrap().flatten().collect::<Vec<_>>(),
        [1, 1, 2, 0, 1, 0, 0, 1]
    );
}

#[test]
fn weighting_and_gibbs_come_within_their_own_error() {
    for case in cases(Shape::NETWORK, 20).chain(cases(MIXED, 20)) {
        let query = case.query();
        for found in [query.likelihood_weighting(20_000, 0).unwrap(), query.gibbs(5000, 0).unwrap()]
        {
            let (Diagnostics::Weighting { effective_samples }
            | Diagnostics::Gibbs { effective_samples, .. }) = found.diagnostics
            else {
                panic!("{}", found.diagnostics)
            };
            // A probability's standard error is at most 0.5 over the root of the draws.
            let error = 0.5 / effective_samples.sqrt();
            assert!(found.diagnostics.converged(), "{}", found.diagnostics);
            assert_near_exact(&found, &query, 5.0 * error);
            assert_close(
                &[found.ln_evidence.unwrap_or(case.ln_evidence)],
                &[case.ln_evidence],
                10.0 * error,
            );
        }
    }
}

#[test]
fn propagation_is_exact_on_trees() {
    for case in cases(Shape { most_parents: 1, zeros: 0.3, decades: 30.0, ..Shape::NETWORK }, 200) {
        match case.query().belief_propagation(100) {
            Ok(found) => {
                assert!(found.diagnostics.converged());
                assert_near_exact(&found, &case.query(), 1e-9);
                assert_close(&[found.ln_evidence.unwrap()], &[case.ln_evidence], 1e-9);
            }
            Err(error) => assert!(case.ln_evidence.is_infinite(), "{error}"),
        }
    }
}

#[test]
fn propagation_is_close_on_a_weak_grid_and_says_when_it_is_cut_short() {
    let (small, large) = (grid(6), grid(60));
    let query = small.query().observe("7", "yes");
    assert_near_exact(&query.belief_propagation(100).unwrap(), &query, 1e-3);
    let query = large.query().observe("7", "yes");
    assert!(query.belief_propagation(100).unwrap().diagnostics.converged());
    assert!(!query.belief_propagation(2).unwrap().diagnostics.converged());
}

#[test]
fn samplers_own_up_to_failure() {
    let mut graph = FactorGraph::new();
    let [a, b, rare] = ["a", "b", "rare"].map(|name| binary(&mut graph, name));
    graph.add_conditional(a, [], [1.0 - 1e-12, 1e-12]).unwrap();
    graph.add_conditional(b, [a], [1.0, 0.0, 0.0, 1.0]).unwrap();
    graph.add_conditional(rare, [b], [1.0, 0.0, 0.5, 0.5]).unwrap();
    assert_fails(
        graph.query().observe(rare, "yes").likelihood_weighting(1000, 0),
        "none of 1000 samples",
    );
    let impossible = graph.query().observe(rare, "yes").observe(a, "no");
    for answer in [
        impossible.gibbs(9, 0),
        impossible.likelihood_weighting(9, 0),
        impossible.belief_propagation(9),
    ] {
        assert_fails(answer, "impossible");
    }
}

#[test]
fn gibbs_moves_a_function_with_its_parents_and_reports_other_traps() {
    let mut graph = FactorGraph::new();
    let [a, b, either, seen] = ["a", "b", "either", "seen"].map(|name| binary(&mut graph, name));
    graph.add_conditional(a, [], [0.9, 0.1]).unwrap();
    graph.add_conditional(b, [], [0.7, 0.3]).unwrap();
    graph.add_conditional(either, [a, b], [1., 0., 0., 1., 0., 1., 0., 1.]).unwrap();
    graph.add_conditional(seen, [either], [0.8, 0.2, 0.3, 0.7]).unwrap();
    let query = graph.query().observe(seen, "yes");
    let found = query.gibbs(40_000, 0).unwrap();
    assert!(found.diagnostics.converged());
    assert_near_exact(&found, &query, 0.015);

    // Two coins that must agree can only flip together.
    graph.add_factor([a, b], [1.0, 0.0, 0.0, 1.0]).unwrap();
    assert!(!graph.query().gibbs(40_000, 0).unwrap().diagnostics.converged());
}
