//! Benchmarks of `cnp`. A throughput that stays level as the points grow is a linear cost.

use cnp::{Cnp, Curves, Device, Gp};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;

/// `points` context points and as many targets.
fn curve(points: usize) -> [Array2<f32>; 3] {
    let x = Array2::from_shape_fn((points, 1), |(at, _)| 4.0 * at as f32 / points as f32 - 2.0);
    [x.clone(), x.sin(), x + 0.01]
}

fn prediction(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cnp/condition and predict");
    group.sample_size(10);
    for points in [100, 1_000, 10_000, 100_000] {
        let [x, y, targets] = curve(points);
        group.throughput(Throughput::Elements(points as u64));
        for device in Device::available() {
            let model = Cnp::builder(1, 1).device(device).build().unwrap();
            group.bench_function(BenchmarkId::new(format!("CNP on {device}"), points), |bencher| {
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
    group.sample_size(10).throughput(Throughput::Elements(200));
    for device in Device::available() {
        let mut model = Cnp::builder(1, 1).device(device).build().unwrap();
        group.bench_function(device.to_string(), |bencher| {
            bencher.iter(|| model.fit(&Curves::fixed(), 200, Cnp::trainer()).unwrap());
        });
    }
}

criterion_group!(benches, prediction, training);
criterion_main!(benches);
