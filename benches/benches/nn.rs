//! Benchmarks of `nn`: training, in rows a second, prediction, tables and files.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use ndarray_rand::RandomExt;
use ndarray_rand::rand::{SeedableRng, rngs::StdRng};
use ndarray_rand::rand_distr::Uniform;
use nn::{
    Activation, Adam, Dataset, Device, Loss, Mlp, Model, ModelBuilder, Optimizer, Sgd, Trainer,
};

/// Uniform inputs of which the share `density` is not zero, each row with one of ten classes.
fn data(rows: usize, inputs: usize, density: f32) -> Dataset {
    let x = uniform(rows, inputs, density);
    Dataset::classes(&x, &Vec::from_iter((0..rows).map(|row| row % 10))).unwrap()
}

fn uniform(rows: usize, inputs: usize, density: f32) -> Array2<f32> {
    let (unit, mut rng) = (Uniform::new(0.0, 1.0).unwrap(), StdRng::seed_from_u64(0));
    Array2::random_using((rows, inputs), unit, &mut rng).mapv(|x| if x < density { x } else { 0.0 })
}

fn reference(device: Device) -> Mlp {
    let builder = Mlp::builder([784, 625, 10]).activation(Activation::Sigmoid).bias(false);
    builder.device(device).build().unwrap()
}

fn training(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("nn/train");
    group.sample_size(10);
    for device in Device::available() {
        let small = Mlp::builder([32, 64, 64, 10]).device(device).build().unwrap();
        let (sgd, adam) = (Optimizer::from(Sgd::new(0.05)), Optimizer::from(Adam::new(1e-3)));
        for (name, mut mlp, optimizer, batch_size, density) in [
            ("reference, sparse", reference(device), sgd, 128, 0.19),
            ("reference, dense", reference(device), sgd, 128, 1.0),
            ("small", small, adam, 32, 1.0),
        ] {
            let data = data(200 * batch_size, mlp.inputs(), density);
            group.throughput(Throughput::Elements(data.rows() as u64));
            group.bench_function(BenchmarkId::new(name, device), |bencher| {
                let trainer = || Trainer::new(optimizer).epochs(1).batch_size(batch_size);
                bencher.iter(|| trainer().fit(&mut mlp, Loss::CrossEntropy, &data).unwrap());
            });
        }
    }
}

fn prediction(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("nn/predict");
    for device in Device::available() {
        let mlp = reference(device);
        for rows in [1, 1000] {
            let inputs = uniform(rows, 784, 0.19);
            group.throughput(Throughput::Elements(rows as u64));
            group.bench_function(BenchmarkId::new(device.to_string(), rows), |bencher| {
                bencher.iter(|| mlp.predict(&inputs).unwrap());
            });
        }
    }
}

/// In rows a second, which should stay level as the table grows.
fn tables(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("nn/table");
    let folder = tempfile::tempdir().unwrap();
    let [table, stored] = ["table.csv", "model"].map(|name| folder.path().join(name));
    for rows in [1_000, 100_000] {
        let row =
            |n: u64| format!("{}.25,{},town {},c{}\n", n % 97, n * 7 % 1009, n % 40, n % 97 / 20);
        std::fs::write(&table, format!("a,b,town,y\n{}", String::from_iter((0..rows).map(row))))
            .unwrap();
        let read =
            |builder: ModelBuilder| builder.device(Device::Cpu).read_table(&table, "y").unwrap();
        let untrained = read(Model::builder());
        let model = untrained.model();
        group.sample_size(10).throughput(Throughput::Elements(rows));
        let mut time = |name: &str, work: &dyn Fn()| {
            group.bench_function(BenchmarkId::new(name, rows), |bencher| bencher.iter(work));
        };
        time("read", &|| drop(read(Model::builder())));
        time("predict", &|| drop(model.predict::<nn::Error>(&table, &[], |_, _| Ok(())).unwrap()));
        time("evaluate", &|| drop(model.evaluate(&table).unwrap()));
        time("read and fit a linear model", &|| {
            let training = read(Model::builder().hidden([]).ignore(["a"]));
            let trainer = training.trainer();
            training.fit(trainer).unwrap();
        });
    }
    for width in [64, 2_048] {
        let mlp = Mlp::builder([width; 3]).device(Device::Cpu).build().unwrap();
        group.throughput(Throughput::Bytes(8 * (width * width) as u64));
        group.bench_function(BenchmarkId::new("save", width), |b| {
            b.iter(|| mlp.save(&stored).unwrap())
        });
        group.bench_function(BenchmarkId::new("load", width), |bencher| {
            mlp.save(&stored).unwrap();
            bencher.iter(|| Mlp::load(&stored, Device::Cpu).unwrap());
        });
    }
}

criterion_group!(benches, training, prediction, tables);
criterion_main!(benches);
