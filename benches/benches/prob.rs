//! Benchmarks of `prob`, on models that are made here.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use prob::dist::{Binomial, Family, Gamma, Normal, Univariate};
use prob::named::{Named, Values};
use prob::rand::rngs::StdRng;
use prob::rand::{RngExt, SeedableRng};
use prob::{Data, Engine, FactorGraph, Learner, Prior, VarId};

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
        ("wide", network(150, 4, 11)),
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

fn approximations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("prob/sampling");
    let engine = Engine::new(network(40, 3, 8));
    let query = engine.query().observe_all(every_tenth(engine.graph()));
    group.throughput(Throughput::Elements(10_000));
    group.bench_function("forward", |b| b.iter(|| engine.query().sample(10_000, 0).unwrap()));
    group.bench_function("posterior", |b| b.iter(|| query.sample(10_000, 0).unwrap()));
    group
        .bench_function("weighting", |b| b.iter(|| query.likelihood_weighting(10_000, 0).unwrap()));
    group.bench_function("gibbs", |b| b.iter(|| query.gibbs(10_000, 0).unwrap()));
    group.finish();

    let mut group = criterion.benchmark_group("prob/cases");
    group.throughput(Throughput::Elements(1));
    group.bench_function("belief propagation", |b| {
        b.iter(|| query.belief_propagation(100).unwrap())
    });
    let cases: Vec<Vec<_>> = (0..500)
        .map(|k| engine.graph().ids().skip(k % 7).step_by(9).map(|id| (id, k % 3)).collect())
        .collect();
    group.throughput(Throughput::Elements(cases.len() as u64));
    group.bench_function("exact batch", |b| b.iter(|| engine.query().batch(&cases)));
}

/// Each job on a model and on one ten times its size, so that the two throughputs should be alike.
fn growth(criterion: &mut Criterion) {
    let (mut group, folder) =
        (criterion.benchmark_group("prob/growth"), tempfile::tempdir().unwrap());
    for variables in [1000, 10_000] {
        let graph = network(variables, 3, 5);
        let (query, first) =
            (graph.query().observe_all(every_tenth(&graph)), graph.ids().next().unwrap());
        let (data, posterior) = (graph.query().sample(200, 0).unwrap(), query.exact().unwrap());
        let file = |ending| folder.path().join("file").with_extension(ending);
        let jobs: [(&str, &dyn Fn() -> prob::Result<()>); 12] = [
            ("most informative", &|| query.most_informative(first).map(drop)),
            ("posterior samples", &|| query.sample(200, 0).map(drop)),
            ("belief propagation", &|| query.belief_propagation(20).map(drop)),
            ("weighting", &|| query.likelihood_weighting(1000, 0).map(drop)),
            ("gibbs", &|| query.gibbs(64, 0).map(drop)),
            ("fit", &|| graph.fit(&data, Prior::None).map(drop)),
            ("draw", &|| graph.drawing().marginals(&posterior).to_svg().map(drop)),
            ("save bif", &|| graph.save(file("bif"))),
            ("save xml", &|| graph.save(file("xml"))),
            ("save net", &|| graph.save(file("net"))),
            ("save uai", &|| graph.save(file("uai"))),
            ("save csv", &|| data.save(file("csv"))),
        ];
        group.sample_size(10).throughput(Throughput::Elements(variables as u64));
        for (name, job) in jobs {
            group.bench_function(BenchmarkId::new(name, variables), |b| b.iter(|| job().unwrap()));
        }
    }
    // A search weighs each pair of variables.
    for variables in [50, 500] {
        let data = network(variables, 3, 5).query().sample(1000, 0).unwrap();
        group.throughput(Throughput::Elements((variables * variables) as u64));
        group.bench_function(BenchmarkId::new("structure", variables), |b| {
            b.iter(|| Learner::new().learn(&data).unwrap())
        });
    }
}

fn files(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("prob/reading");
    let (graph, folder) = (network(200, 4, 20), tempfile::tempdir().unwrap());
    for format in ["bif", "xml", "net", "uai", "csv"] {
        let path = folder.path().join("file").with_extension(format);
        let is_data = format == "csv";
        if is_data {
            graph.query().sample(5000, 0).unwrap().save(&path)
        } else {
            graph.save(&path)
        }
        .unwrap();
        group.throughput(Throughput::Bytes(path.metadata().unwrap().len()));
        match is_data {
            true => group.bench_function(format, |b| b.iter(|| Data::read(&path).unwrap())),
            false => group.bench_function(format, |b| b.iter(|| FactorGraph::load(&path).unwrap())),
        };
    }
}

fn learning(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("prob/learning");
    let (graph, mut rng) = (network(30, 3, 8), StdRng::seed_from_u64(1));
    let data = graph.query().sample(10_000, 0).unwrap();
    let mut columns: Vec<_> = graph.ids().map(|id| data.states(id).unwrap()).collect();
    let mut with_gaps = Data::new(graph.variables().to_vec()).unwrap();
    for _ in 0..data.rows() {
        let row = columns
            .iter_mut()
            .map(|column| column.next().flatten().filter(|_| rng.random_bool(0.98)));
        with_gaps.push(&row.collect::<Vec<_>>()).unwrap();
    }
    group.sample_size(10).throughput(Throughput::Elements(data.rows() as u64));
    group.bench_function("counting", |b| b.iter(|| graph.fit(&data, Prior::None).unwrap()));
    group.bench_function("em", |b| b.iter(|| graph.fit(&with_gaps, Prior::None).unwrap()));
    group.bench_function("structure", |b| b.iter(|| Learner::new().learn(&data).unwrap()));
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
            joint.ln_likelihood(&joint.sample(&Values::batch(100), &mut rng).unwrap()).unwrap()
        })
    });
}

criterion_group!(benches, inference, approximations, growth, files, learning, distributions);
criterion_main!(benches);
