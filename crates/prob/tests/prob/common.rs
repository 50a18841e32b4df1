//! Models and checks that several test files use.

use prob::rand::rngs::StdRng;
use prob::rand::seq::{IndexedRandom, SliceRandom};
use prob::rand::{RngExt, SeedableRng};
use prob::{FactorGraph, VarId};

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance;
    let same = found.len() == expected.len() && found.iter().zip(expected).all(close);
    assert!(same, "{found:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_fails<T>(result: prob::Result<T>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message}");
}

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub fn binary(graph: &mut FactorGraph, name: impl ToString) -> VarId {
    graph.add_variable(name.to_string(), ["no", "yes"]).unwrap()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// A Markov field in which neighbours tend to agree.
pub fn grid(side: usize) -> FactorGraph {
    let mut graph = FactorGraph::new();
    let ids: Vec<_> = (0..side * side).map(|index| binary(&mut graph, index)).collect();
    for (index, &id) in ids.iter().enumerate() {
        let right = ids.get(index + 1).filter(|_| (index + 1) % side > 0);
        for &other in right.into_iter().chain(ids.get(index + side)) {
            graph.add_factor([id, other], [1.2, 1.0, 1.0, 1.2]).unwrap();
        }
    }
    graph
}

pub fn murder() -> FactorGraph {
    let mut graph = FactorGraph::new();
    let culprit = graph.add_variable("Culprit", ["Cook", "Servant"]).unwrap();
    let weapon = graph.add_variable("Weapon", ["Pistol", "Knife", "Rod"]).unwrap();
    graph.add_conditional(culprit, [], [0.8, 0.2]).unwrap();
    graph.add_conditional(weapon, [culprit], [0.05, 0.65, 0.30, 0.80, 0.10, 0.10]).unwrap();
    graph
}

/// Names that are markup, formulas or missing values to some reader.
pub const AWKWARD: [&str; 12] = [
    "<5",
    ">=7.5",
    "Asy/Patch",
    "None",
    "NA",
    "a\"b",
    "=1+1",
    "x, y",
    "é & \\N",
    "-1",
    "'q",
    "//{;}",
];

/// A parent and a child, both with the [`AWKWARD`] states.
pub fn awkward() -> FactorGraph {
    let mut graph = FactorGraph::new();
    let parent = graph.add_variable("<a> & \"b\"", AWKWARD).unwrap();
    let child = graph.add_variable("=sum(x | y)", AWKWARD).unwrap();
    graph.add_conditional(parent, [], [1.0 / 12.0; 12]).unwrap();
    graph.add_conditional(child, [parent], [1.0 / 12.0; 144]).unwrap();
    graph
}

/// What a random model is like.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub variables: usize,
    pub most_states: usize,
    pub most_parents: usize,
    /// The share of variables that have a conditional table.
    pub directed: f64,
    pub potentials: usize,
    /// The share of entries that are 0.
    pub zeros: f64,
    /// Entries span up to so many powers of ten.
    pub decades: f64,
}

impl Shape {
    pub const NETWORK: Self = Self {
        variables: 7,
        most_states: 3,
        most_parents: 3,
        directed: 1.0,
        potentials: 0,
        zeros: 0.0,
        decades: 1.0,
    };

    pub fn weights(&self, count: usize, rng: &mut StdRng) -> Vec<f64> {
        let mut weight = || match rng.random_bool(self.zeros) {
            true => 0.0,
            false => 0.1_f64.powf(self.decades * rng.random::<f64>()),
        };
        let mut weights: Vec<_> = (0..count).map(|_| weight()).collect();
        weights[rng.random_range(0..count)] = 1.0;
        weights
    }

    pub fn model(&self, rng: &mut StdRng) -> FactorGraph {
        let mut graph = FactorGraph::new();
        for index in 0..self.variables {
            let least = if rng.random_bool(0.1) { 1 } else { 2 };
            let states = (0..rng.random_range(least..=self.most_states)).map(|s| format!("s{s}"));
            graph.add_variable(format!("v{index}"), states).unwrap();
        }
        let mut ids: Vec<_> = graph.ids().collect();
        ids.shuffle(rng);
        let size = |graph: &FactorGraph, ids: &[VarId]| {
            ids.iter().map(|&id| graph[id].states().len()).product()
        };
        for (index, &child) in ids.iter().enumerate() {
            if rng.random_bool(self.directed) {
                let count = rng.random_range(0..=self.most_parents);
                let parents: Vec<_> = ids[..index].sample(rng, count).copied().collect();
                let rows = (0..size(&graph, &parents)).flat_map(|_| {
                    let row = self.weights(size(&graph, &[child]), rng);
                    let total: f64 = row.iter().sum();
                    row.into_iter().map(move |weight| weight / total)
                });
                let rows: Vec<_> = rows.collect();
                graph.add_conditional(child, parents, rows).unwrap();
            }
        }
        for _ in 0..self.potentials {
            let count = rng.random_range(0..=self.most_parents + 1);
            let scope: Vec<_> = ids.sample(rng, count).copied().collect();
            let weights = self.weights(size(&graph, &scope), rng);
            graph.add_factor(scope, weights).unwrap();
        }
        graph
    }
}
