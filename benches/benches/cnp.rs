//! Benchmarks of `cnp`. A throughput that stays level as the points grow is a linear cost.

use cnp::{Cnp, Columns, Curves, Device, Gp, Image, Kind, Notation, Rng, Series, random_mask};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;

/// `points` context points and as many targets.
fn curve(points: usize) -> [Array2<f64>; 3] {
    let x = Array2::from_shape_fn((points, 1), |(at, _)| 4.0 * at as f64 / points as f64 - 2.0);
    [x.clone(), x.sin(), x + 0.01]
}

/// Each kind on each device.
fn models() -> impl Iterator<Item = (String, Cnp)> {
    Device::available().into_iter().flat_map(|device| {
        let model = |kind| Cnp::builder(1, 1).kind(kind).device(device).build().unwrap();
        Kind::ALL.map(|kind| (format!("{kind} on {device}"), model(kind)))
    })
}

fn prediction(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cnp/condition and predict");
    group.sample_size(10);
    for points in [100, 1_000, 10_000, 100_000] {
        let [x, y, targets] = curve(points);
        group.throughput(Throughput::Elements(points as u64));
        let is_linear = |kind| matches!(kind, Kind::Plain | Kind::Convolutional);
        for (name, model) in models().filter(|one| is_linear(one.1.kind()) || points <= 1_000) {
            group.bench_function(BenchmarkId::new(name, points), |bencher| {
                bencher.iter(|| model.condition(&x, &y).unwrap().predict(&targets).unwrap());
            });
        }
        if points <= 1_000 {
            group.bench_function(BenchmarkId::new("exact GP", points), |bencher| {
                bencher.iter(|| Gp::new(0.4, 0.02).predict(&x, &y, &targets).unwrap());
            });
        }
    }
}

/// In steps a second, with the drawing of the tasks.
fn training(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cnp/train");
    group.sample_size(10).throughput(Throughput::Elements(100));
    for (name, mut model) in models() {
        group.bench_function(name, |bencher| {
            bencher.iter(|| model.fit(&Curves::fixed(), 100, Cnp::trainer()).unwrap());
        });
    }
}

/// In rows a second.
fn reading(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cnp/read series");
    let (folder, rows) = (tempfile::tempdir().unwrap(), 100_000);
    group.sample_size(10).throughput(Throughput::Elements(rows));
    for (name, notation) in [("numbers", Notation::Number), ("dates", Notation::Date)] {
        let row =
            |at: u64| format!("s{},{},{}.5\n", at / 50, notation.format(at as f64 * 60.0), at % 97);
        let path = folder.path().join(name);
        std::fs::write(&path, format!("id,x,y\n{}", String::from_iter((0..rows).map(row))))
            .unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter(|| Series::read(&path, &Columns::new("id", ["x"], ["y"])).unwrap());
        });
    }
}

/// In points a second, from a context of five.
fn questions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cnp/ask");
    let (model, [x, y, _]) = (Cnp::builder(1, 1).device(Device::Cpu).build().unwrap(), curve(5));
    let context = model.condition(&x, &y).unwrap();
    for points in [100, 1_000] {
        let [_, _, at] = curve(points);
        group.sample_size(10).throughput(Throughput::Elements(points as u64));
        group.bench_function(BenchmarkId::new("ten curves", points), |bencher| {
            bencher.iter(|| context.sample(&at, 10, &mut Rng::new(0)).unwrap());
        });
        group.bench_function(BenchmarkId::new("most informative", points), |bencher| {
            bencher.iter(|| context.most_informative(&at).unwrap());
        });
    }
    let model = Cnp::builder(2, 3).device(Device::Cpu).build().unwrap();
    let (image, seen) = (Image::ones((32, 32, 3)), random_mask([32; 2], 100, &mut Rng::new(0)));
    for side in [32, 320] {
        group.throughput(Throughput::Elements((side * side) as u64));
        group.bench_function(BenchmarkId::new("complete an image", side), |bencher| {
            bencher.iter(|| model.complete(&image, &seen, [side; 2]).unwrap());
        });
    }
}

criterion_group!(benches, prediction, training, reading, questions);
criterion_main!(benches);
