//! Every kind of exact query, against a sum over all assignments of small random models.

use prob::rand::RngExt;
use prob::rand::rngs::StdRng;
use prob::rand::seq::IndexedRandom;
use prob::{Engine, Error, FactorGraph, Query, VarId};

use crate::common::{Shape, assert_close, seeded};

/// Both sides round a few hundred times.
const TOLERANCE: f64 = 1e-10;

/// A model, some evidence, and the posterior of every assignment.
pub struct Case {
    pub engine: Engine,
    observed: Vec<(VarId, usize)>,
    forced: Vec<(VarId, usize)>,
    soft: Vec<(VarId, Vec<f64>)>,
    /// Each assignment that has weight, with the logarithm of its posterior.
    assignments: Vec<(Vec<usize>, f64)>,
    pub ln_evidence: f64,
}

impl Case {
    pub fn new(shape: Shape, rng: &mut StdRng) -> Self {
        let graph = shape.model(rng);
        let (mut observed, mut forced, mut soft) = (Vec::new(), Vec::new(), Vec::new());
        for id in graph.ids() {
            let states = graph[id].states().len();
            match rng.random_range(0..20) {
                0..3 => observed.push((id, rng.random_range(0..states))),
                3 if graph.conditional(id).is_some() => {
                    forced.push((id, rng.random_range(0..states)))
                }
                4 => soft.push((id, shape.weights(states, rng))),
                _ => {}
            }
        }
        let ids: Vec<_> = graph.ids().collect();
        let mut assignments = Vec::new();
        for mut rest in 0..size(&graph, &ids) {
            let next = |variable: &prob::Variable| {
                let state = rest % variable.states().len();
                rest /= variable.states().len();
                state
            };
            let states: Vec<_> = graph.variables().iter().map(next).collect();
            let is_cut = |child| forced.iter().any(|&(id, _)| Some(id) == child);
            let factors = graph.factors().iter().filter(|factor| !is_cut(factor.child()));
            let entries = factors.map(|f| f.values()[position(&graph, f.variables(), &states)]);
            let entries = entries.chain(soft.iter().map(|(id, row)| row[states[id.index()]]));
            let ln_weight: f64 = entries.map(f64::ln).sum();
            let agrees =
                observed.iter().chain(&forced).all(|(id, state)| states[id.index()] == *state);
            if agrees && ln_weight.is_finite() {
                assignments.push((states, ln_weight));
            }
        }
        let most = assignments.iter().map(|pair| pair.1).fold(f64::MIN, f64::max);
        let ln_evidence =
            most + assignments.iter().map(|pair| (pair.1 - most).exp()).sum::<f64>().ln();
        assignments.iter_mut().for_each(|pair| pair.1 -= ln_evidence);
        Self { engine: Engine::new(graph), observed, forced, soft, assignments, ln_evidence }
    }

    pub fn query(&self) -> Query<'_> {
        let query = self.engine.query().observe_all(self.observed.iter().copied());
        let query =
            self.forced.iter().fold(query, |query, &(id, state)| query.intervene(id, state));
        self.soft.iter().fold(query, |query, (id, row)| query.soft_evidence(id, row.clone()))
    }

    pub fn joint(&self, ids: &[VarId]) -> Vec<f64> {
        let mut joint = vec![0.0; size(self.engine.graph(), ids)];
        for (states, ln_posterior) in &self.assignments {
            joint[position(self.engine.graph(), ids, states)] += ln_posterior.exp();
        }
        joint
    }

    fn entropy(&self, sets: &[&[VarId]]) -> f64 {
        self.joint(&sets.concat()).iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum()
    }

    fn information(&self, x: &[VarId], y: &[VarId], z: &[VarId]) -> f64 {
        self.entropy(&[x, z]) + self.entropy(&[y, z])
            - self.entropy(&[x, y, z])
            - self.entropy(&[z])
    }

    fn check(&self, rng: &mut StdRng) {
        let (graph, query) = (self.engine.graph(), self.query());
        let all: Vec<_> = graph.ids().collect();
        let count = rng.random_range(2..=4);
        let some: Vec<_> = all.sample(rng, count).copied().collect();
        let (x, y, z) = (&some[..1], &some[1..2], &some[2..]);
        if self.assignments.is_empty() {
            let errors = [
                query.exact().err(),
                query.ln_evidence().err(),
                query.marginal(some[0]).err(),
                query.map(&some).err(),
                query.independence(x, y, z).err(),
            ];
            assert!(errors.iter().all(|error| matches!(error, Some(Error::Impossible { .. }))));
            return;
        }

        for (posterior, ids) in
            [(query.exact(), &all), (query.clone().targets(&some).exact(), &some)]
        {
            let posterior = posterior.unwrap();
            assert_close(&[posterior.ln_evidence()], &[self.ln_evidence], TOLERANCE);
            ids.iter().for_each(|&id| {
                assert_close(posterior.of(id).unwrap(), &self.joint(&[id]), TOLERANCE)
            });
        }
        assert_close(&[query.ln_evidence().unwrap()], &[self.ln_evidence], TOLERANCE);
        assert_close(query.marginal(some[0]).unwrap().values(), &self.joint(x), TOLERANCE);
        assert_close(query.joint(&some).unwrap().values(), &self.joint(&some), TOLERANCE);

        for (best, ids) in [(query.most_probable_explanation(), &all), (query.map(&some), &some)] {
            let (best, joint, mut states) = (best.unwrap(), self.joint(ids), vec![0; all.len()]);
            best.states.iter().for_each(|&(id, state)| states[id.index()] = state);
            let found = [joint[position(graph, ids, &states)], best.ln_probability.exp()];
            assert_close(&found, &[joint.iter().copied().fold(0.0, f64::max); 2], TOLERANCE);
        }

        let (verdict, information) =
            (query.independence(x, y, z).unwrap(), self.information(x, y, z));
        assert_close(&[verdict.mutual_information], &[information], TOLERANCE);
        assert!(verdict.independent || !verdict.implied_by_graph);
        for (id, information) in query.most_informative(x[0]).unwrap() {
            assert_close(&[information], &[self.information(x, &[id], &[])], TOLERANCE);
        }
    }
}

fn size(graph: &FactorGraph, ids: &[VarId]) -> usize {
    ids.iter().map(|&id| graph[id].states().len()).product()
}

fn position(graph: &FactorGraph, ids: &[VarId], states: &[usize]) -> usize {
    ids.iter().fold(0, |at, &id| at * graph[id].states().len() + states[id.index()])
}

fn check(shape: Shape, cases: u64) {
    for seed in 0..cases {
        println!("seed {seed}");
        let mut rng = seeded(seed);
        Case::new(shape, &mut rng).check(&mut rng);
    }
}

#[test]
fn bayesian_networks() {
    check(Shape::NETWORK, 200);
}

#[test]
fn networks_with_zeros() {
    check(Shape { zeros: 0.6, ..Shape::NETWORK }, 500);
}

#[test]
fn markov_fields_and_mixed_graphs() {
    check(Shape { directed: 0.0, potentials: 8, zeros: 0.2, ..Shape::NETWORK }, 300);
    check(Shape { directed: 0.6, potentials: 3, zeros: 0.3, ..Shape::NETWORK }, 300);
}

#[test]
fn weights_beyond_the_range_of_a_float() {
    check(Shape { potentials: 10, decades: 300.0, zeros: 0.1, ..Shape::NETWORK }, 200);
}

#[test]
fn tables_large_enough_for_the_tiled_kernels() {
    let dense = Shape { most_parents: 4, potentials: 4, zeros: 0.1, ..Shape::NETWORK };
    check(Shape { variables: 6, most_states: 11, ..dense }, 25);
    check(Shape { variables: 15, most_states: 2, most_parents: 8, ..dense }, 10);
    check(Shape { variables: 6, most_states: 9, decades: 200.0, ..dense }, 10);
}

#[test]
fn variables_with_hundreds_of_states() {
    let shape = Shape { variables: 2, most_states: 300, potentials: 2, ..Shape::NETWORK };
    check(Shape { zeros: 0.9, ..shape }, 25);
}

#[test]
fn d_separation_is_complete_for_generic_tables() {
    for seed in 0..300 {
        let graph = Shape::NETWORK.model(&mut seeded(seed));
        let ids: Vec<_> = graph.ids().collect();
        if graph.variables().iter().all(|variable| variable.states().len() > 1) {
            let verdict = graph.query().independence(&ids[..1], &ids[1..2], &ids[2..4]).unwrap();
            assert_eq!(verdict.implied_by_graph, verdict.independent, "seed {seed}");
        }
    }
}
