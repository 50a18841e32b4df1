//! Questions that other libraries get wrong, or cannot answer.

use prob::{Engine, Error, FactorGraph, VarId};

use crate::common::{Shape, assert_close, assert_fails, binary, grid, seeded};

/// A fair cause with one child for each table, and the observation that all of them say yes.
fn star(tables: impl IntoIterator<Item = [f64; 4]>) -> (FactorGraph, Vec<(VarId, usize)>) {
    let mut graph = FactorGraph::new();
    let cause = binary(&mut graph, "cause");
    graph.add_conditional(cause, [], [0.5, 0.5]).unwrap();
    let add = |(index, table): (usize, [f64; 4])| {
        let child = binary(&mut graph, index);
        graph.add_conditional(child, [cause], table).unwrap();
        (child, 1)
    };
    let evidence = tables.into_iter().enumerate().map(add).collect();
    (graph, evidence)
}

#[test]
fn four_hundred_observed_children() {
    let (graph, evidence) = star([[0.9, 0.1, 0.8999, 0.1001]; 400]);
    let posterior = graph.query().observe_all(evidence).exact().unwrap();
    let odds = 1.001_f64.powi(400);
    assert_close(posterior.of("cause").unwrap(), &[1.0 / (1.0 + odds), odds / (1.0 + odds)], 1e-12);
    let expected = 400.0 * 0.1_f64.ln() + (0.5 + 0.5 * odds).ln();
    assert_close(&[posterior.ln_evidence()], &[expected], 1e-9);
}

#[test]
fn overwhelming_evidence_is_outweighed_by_as_much_against() {
    let (low, high) = ([1.0 - 1e-9, 1e-9], [0.5, 0.5]);
    let table = |a: [f64; 2], b: [f64; 2]| [a[0], a[1], b[0], b[1]];
    let tables =
        [vec![table(low, high); 300], vec![table(high, low); 300], vec![[0.9, 0.1, 0.7, 0.3]]];
    let (graph, evidence) = star(tables.concat());
    let query = graph.query().observe_all(evidence);
    assert_close(query.marginal("cause").unwrap().values(), &[0.25, 0.75], 1e-9);
    assert_close(&[query.map(["cause"]).unwrap().ln_probability.exp()], &[0.75], 1e-9);
}

#[test]
fn identical_children_count_twice() {
    let (graph, evidence) = star([[0.9, 0.1, 0.7, 0.3]; 2]);
    let marginal = graph.query().observe_all(evidence).marginal("cause").unwrap();
    assert_close(marginal.values(), &[0.1, 0.9], 1e-15);
}

#[test]
fn impossible_evidence_in_a_part_that_the_target_does_not_need() {
    // Three coins cannot all differ, which no single table shows.
    let mut graph = FactorGraph::new();
    let coins = ["a", "b", "c", "far"].map(|name| binary(&mut graph, name));
    coins.iter().for_each(|&coin| graph.add_conditional(coin, [], [0.5, 0.5]).unwrap());
    let evidence = [0, 1, 2].map(|index| {
        let differ = binary(&mut graph, format!("differ{index}"));
        let parents = [coins[index], coins[(index + 1) % 3]];
        graph.add_conditional(differ, parents, [1., 0., 0., 1., 0., 1., 1., 0.]).unwrap();
        (differ, "yes")
    });
    assert_fails(graph.query().observe_all(evidence).marginal("far"), "impossible");
    let twice = graph.query().observe("a", "yes").observe("a", "no");
    assert_fails(twice.marginal("far"), "a=yes together with a=no");
}

#[test]
fn map_sums_the_others_out_first() {
    let mut graph = FactorGraph::new();
    let (a, b) = (binary(&mut graph, "a"), binary(&mut graph, "b"));
    graph.add_factor([a, b], [0.4, 0.0, 0.3, 0.3]).unwrap();
    assert_eq!(graph.query().most_probable_explanation().unwrap().states, [(a, 0), (b, 0)]);
    assert_eq!(graph.query().map([a]).unwrap().states, [(a, 1)]);
}

#[test]
fn a_chain_of_a_hundred_thousand() {
    let mut graph = FactorGraph::new();
    let ids: Vec<_> = (0..100_000).map(|index| binary(&mut graph, index)).collect();
    graph.add_conditional(ids[0], [], [0.5, 0.5]).unwrap();
    for pair in ids.windows(2) {
        graph.add_conditional(pair[1], [pair[0]], [1.0 - 1e-5, 1e-5, 1e-5, 1.0 - 1e-5]).unwrap();
    }
    let query = graph.query().observe(ids[99_999], "yes");
    let expected = 0.5 + 0.5 * (1.0 - 2e-5_f64).powi(99_999);
    assert_close(&[query.exact().unwrap().probability(ids[0], "yes").unwrap()], &[expected], 1e-9);
    assert!(query.most_probable_explanation().unwrap().states.iter().all(|pair| pair.1 == 1));
}

#[test]
fn a_large_grid_is_refused_and_a_small_one_is_not() {
    assert_fails(grid(60).query().exact(), "loopy belief propagation");
    let small = grid(12);
    assert_close(small.query().exact().unwrap().of("77").unwrap(), &[0.5, 0.5], 1e-12);
    let refusal = small.query().memory(10_000).exact().unwrap_err();
    assert!(matches!(refusal, Error::TooLarge { bytes, budget: 10_000 } if bytes > 1e4));
}

#[test]
fn unobserved_children_do_not_join_their_parents() {
    // All pairs of 45 causes have a child, so one plan for everything has a clique of 2^45.
    let mut graph = FactorGraph::new();
    let causes: Vec<_> = (0..45).map(|index| binary(&mut graph, index)).collect();
    for (index, &a) in causes.iter().enumerate() {
        graph.add_conditional(a, [], [0.5, 0.5]).unwrap();
        for &b in &causes[..index] {
            let both = binary(&mut graph, format!("{index} and {}", b.index()));
            graph.add_conditional(both, [a, b], [1., 0., 1., 0., 1., 0., 0., 1.]).unwrap();
        }
    }
    let posterior = graph.query().observe("1 and 0", "no").exact().unwrap();
    assert_close(posterior.of("44 and 43").unwrap(), &[0.75, 0.25], 1e-12);
    assert_close(posterior.of("44 and 0").unwrap(), &[5.0 / 6.0, 1.0 / 6.0], 1e-12);
    assert_close(&[posterior.ln_evidence().exp()], &[0.75], 1e-12);
}

#[test]
fn a_batch_equals_its_cases_to_the_last_bit() {
    let engine =
        Engine::new(Shape { variables: 40, zeros: 0.3, ..Shape::NETWORK }.model(&mut seeded(1)));
    let graph = engine.graph();
    let case =
        |k: usize| graph.ids().step_by(9).map(|id| (id, k % graph[id].states().len())).collect();
    let cases: Vec<Vec<_>> = (0..24).map(case).collect();
    let text = |answer: &prob::Result<prob::Posterior>| match answer {
        Ok(posterior) => format!("{posterior:.20} {}", posterior.ln_evidence()),
        Err(error) => error.to_string(),
    };
    for (case, answer) in cases.iter().zip(engine.query().batch(&cases)) {
        assert_eq!(text(&answer), text(&graph.query().observe_all(case.clone()).exact()));
    }
}

#[test]
fn endless_work_ends_when_it_is_cancelled() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let graph = crate::common::murder();
    let data = graph.query().sample(100, 0).unwrap();
    let jobs: [&(dyn Fn(Arc<AtomicBool>) -> prob::Result<()> + Sync); 4] = [
        &|flag| graph.query().stop_flag(flag).gibbs(1 << 60, 0).map(drop),
        &|flag| graph.query().stop_flag(flag).likelihood_weighting(1 << 60, 0).map(drop),
        &|flag| graph.query().stop_flag(flag).sample_in_parts(1 << 60, 0, |_| Ok(())),
        &|flag| prob::Learner::new().restarts(1 << 60).stop_flag(flag).learn(&data).map(drop),
    ];
    for job in jobs {
        let flag = Arc::new(AtomicBool::new(false));
        std::thread::scope(|scope| {
            let work = scope.spawn(|| job(flag.clone()));
            std::thread::sleep(std::time::Duration::from_millis(20));
            flag.store(true, Ordering::Relaxed);
            assert!(matches!(work.join().unwrap(), Err(prob::Error::Cancelled)));
        });
    }
}
