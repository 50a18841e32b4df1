//! Benchmarks of `prob`, on models that are made here.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use prob::dist::{Binomial, Family, Gamma, Normal, Univariate};
use prob::named::{Named, Values};
use prob::rand::rngs::StdRng;
use prob::rand::{Rng, SeedableRng};
use prob::{FactorGraph, VarId};

/// A Bayesian network whose variables each have up to three parents among the `reach` before them.
fn network(variables: usize, states: usize, reach: usize) -> FactorGraph {
    let (mut graph, mut rng) = (FactorGraph::new(), StdRng::seed_from_u64(1));
    let mut ids: Vec<VarId> = Vec::new();
    for index in 0..variables {
        let id =
            graph.add_variable(format!("x{index}"), (0..states).map(|s| s.to_string())).unwrap();
        let near = index.saturating_sub(reach)..index;
        let mut parents: Vec<_> =
            (0..index.min(3)).map(|_| ids[rng.random_range(near.clone())]).collect();
        parents.sort_unstable();
        parents.dedup();
        let rows = (0..states.pow(parents.len() as u32)).flat_map(|_| {
            let weights: Vec<f64> = (0..states).map(|_| rng.random()).collect();
            let total: f64 = weights.iter().sum();
            weights.into_iter().map(move |weight| weight / total)
        });
        graph.add_conditional(id, parents, rows.collect::<Vec<_>>()).unwrap();
        ids.push(id);
    }
    graph
}

fn every_tenth(graph: &FactorGraph) -> Vec<(VarId, usize)> {
    graph.ids().skip(9).step_by(10).map(|id| (id, 0)).collect()
}

fn inference(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("prob/inference");
    let models = [
        ("small", network(40, 3, 8)),
        ("wide", network(150, 4, 20)),
        ("chain", network(10_000, 2, 1)),
    ];
    for (name, graph) in &models {
        let query = graph.query().observe_all(every_tenth(graph));
        let target = graph.ids().nth(graph.variables().len() / 2).unwrap();
        group.throughput(Throughput::Elements(graph.variables().len() as u64));
        let id = |what| BenchmarkId::new(what, name);
        group.bench_function(id("all marginals"), |b| b.iter(|| query.exact().unwrap()));
        group.bench_function(id("one target"), |b| b.iter(|| query.marginal(target).unwrap()));
        group.bench_function(id("explanation"), |b| {
            b.iter(|| query.most_probable_explanation().unwrap())
        });
    }
}

fn distributions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("prob/distributions");
    let (binomial, gamma) =
        (Binomial::new(1000, 0.3).unwrap(), Gamma::with_rate(2.5, 1.0).unwrap());
    group.throughput(Throughput::Elements(1));
    group.bench_function("binomial density", |b| b.iter(|| binomial.density(black_box(310.0))));
    group.bench_function("binomial cdf", |b| b.iter(|| binomial.cdf(black_box(310.0))));
    group.bench_function("gamma quantile", |b| b.iter(|| gamma.quantile(black_box(0.95)).unwrap()));

    let mut rng = StdRng::seed_from_u64(1);
    group.throughput(Throughput::Elements(10_000));
    group.bench_function("normal draws", |b| {
        b.iter(|| Normal::standard().sample_array(10_000, &mut rng))
    });
    let noise = Named::elementwise("x", ["mu"], |mu| Normal::new(mu[0], 1.0));
    let joint = (noise * Named::iid("mu", [50], Normal::standard())).unwrap();
    group.bench_function("named draws and scores", |b| {
        b.iter(|| {
            joint.log_likelihood(&joint.sample(&Values::batch(100), &mut rng).unwrap()).unwrap()
        })
    });
}

criterion_group!(benches, inference, distributions);
criterion_main!(benches);
