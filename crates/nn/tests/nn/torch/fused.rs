//! Our own kernels beside libtorch's autograd, on random networks.

use nn::tch::{Device::Cpu, Kind, Tensor};
use nn::{
    Activation, Adam, Dataset, Device, Loss, Mlp, MlpBuilder, Optimizer, Rng, Schedule, Sgd,
    Trainer,
};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{largest_gap, weights};

const LOSSES: [Loss; 4] =
    [Loss::CrossEntropy, Loss::BinaryCrossEntropy, Loss::SquaredError, Loss::GaussianLikelihood];

/// Case `seed`. The activation, the loss and the optimizer go round in turn.
struct Case {
    builder: MlpBuilder,
    loss: Loss,
    optimizer: Optimizer,
    batch_size: usize,
    data: Dataset,
    sparse: bool,
}

impl Case {
    fn new(seed: usize) -> Self {
        let mut rng = Rng::new(seed as u64);
        let loss = LOSSES[seed % 4];
        let size = |rng: &mut Rng| {
            let largest = *[3, 20, 70, 300].choose(rng).unwrap();
            rng.random_range(1..=largest)
        };
        let mut sizes: Vec<usize> = (0..rng.random_range(2..=5)).map(|_| size(&mut rng)).collect();
        let targets = *sizes.last().unwrap() as i64;
        *sizes.last_mut().unwrap() *= if loss == Loss::GaussianLikelihood { 2 } else { 1 };
        let batch_size = if seed % 9 == 8 { 601 } else { size(&mut rng) };
        let rows = (2 * batch_size + rng.random_range(1..=batch_size)) as i64;

        let sparse = rng.random_bool(0.4);
        let mut uniform = |shape: &[i64]| rng.uniform(shape, Cpu).unwrap();
        let shape = [rows, sizes[0] as i64];
        let x = (uniform(&shape) * 4.0 - 2.0) * uniform(&shape).lt(if sparse { 0.1 } else { 1.0 });
        let y = uniform(&[rows, targets]);
        let y = if loss == Loss::CrossEntropy { y.argmax(1, false) } else { y };
        let row_weights = (seed % 7 < 2).then(|| uniform(&[rows]) * 2.0);
        // The variance of a few numbers can be tiny, and dividing by it magnifies their rounding errors.
        let (layer_norm, hidden) = (seed % 7 == 6, 1..sizes.len() - 1);
        sizes[hidden].iter_mut().filter(|_| layer_norm).for_each(|size| *size += 8);
        let builder = Mlp::builder(sizes)
            .activation(Activation::ALL[seed % 5])
            .bias(rng.random_bool(0.7))
            .layer_norm(layer_norm)
            .dropout(if rng.random_bool(0.3) { 0.25 } else { 0.0 });
        // A larger epsilon keeps Adam from blowing up the rounding of a gradient near zero.
        let optimizer = match seed % 3 {
            0 => Sgd::new(0.05).into(),
            1 => Sgd::new(0.02).nesterov(0.9).weight_decay(0.01).into(),
            _ => Adam::new(0.003).epsilon(1e-3).decoupled_weight_decay(0.1).into(),
        };
        let data = Dataset::new([x, y].into_iter().chain(row_weights)).unwrap();
        Self { builder, loss, optimizer, batch_size, data, sparse }
    }

    fn train(&self, device: Device, fused: bool) -> (Mlp, nn::History) {
        let mut mlp = self.builder.clone().device(device).build().unwrap();
        let trainer = Trainer::new(self.optimizer).epochs(2).batch_size(self.batch_size);
        let trainer = trainer.schedule(Schedule::Cosine).fused_kernels(fused);
        let history = trainer.fit(&mut mlp, self.loss, &self.data).unwrap();
        (mlp, history)
    }
}

#[test]
fn training_matches_autograd() {
    for device in Device::available() {
        // A GPU compiles a kernel for each network.
        for seed in 0..if device == Device::Cpu { 120 } else { 20 } {
            let case = Case::new(seed);
            let ((ours, history), (plain, expected)) =
                (case.train(device, true), case.train(device, false));
            let name = format!("case {seed} on {device}, {ours}, {}", history.method);
            let is_fused = device == Device::Cpu || !ours.architecture().layer_norm;
            assert_eq!(history.method.starts_with("fused"), is_fused, "{name}");
            assert!(!expected.method.starts_with("fused"));
            if device == Device::Cpu && case.data.tensors()[0].numel() > 100 {
                assert_eq!(history.method.contains("sparse"), case.sparse, "{name}");
            }
            // Both round to f32, in different orders.
            let gap = largest_gap(&weights(&ours), &weights(&plain));
            assert!(gap < 1e-5, "{name}: the weights differ by {gap}");
            let gap = (history.last_loss() - expected.last_loss()).abs();
            assert!(gap < 1e-5 * (1.0 + expected.last_loss().abs()), "{name}: the losses by {gap}");
        }
    }
}

#[test]
fn prediction_matches_libtorch() {
    for seed in 0..60 {
        let case = Case::new(seed);
        let mlp = case.builder.device(Device::Cpu).build().unwrap();
        // Large inputs reach the flat ends of the activations.
        let all = &case.data.tensors()[0] * [1.0, 100.0][seed % 2];
        for inputs in [all.narrow(0, 0, 0), all.narrow(0, 0, 1), all] {
            let expected = mlp.forward(&inputs).unwrap().detach();
            // Columns that are contiguous, as a user's array may have them.
            let array = nn::to_array::<f32, _>(&inputs.tr()).unwrap().reversed_axes();
            let ours = nn::to_tensor(&mlp.predict(&array).unwrap());
            assert!(ours.allclose(&expected, 1e-5, [1e-6, 1e-4][seed % 2], false), "case {seed}");
        }
    }
}

#[test]
fn the_thread_count_does_not_change_the_weights() {
    let train = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            [8, 17, 26].map(|seed| weights(&Case::new(seed).train(Device::Cpu, true).0))
        })
    };
    assert_eq!(train(1), train(5));
}

#[test]
fn a_frozen_parameter_stays_and_a_replaced_one_is_trained() {
    let data = super::classes(40, 3, 2);
    let fit = |mlp: &mut Mlp| Trainer::new(Sgd::new(0.1)).fit(mlp, Loss::CrossEntropy, &data);
    let build = || Mlp::builder([3, 5, 2]).device(Device::Cpu).build().unwrap();

    let mut mlp = build();
    let frozen = mlp.parameters()[0].set_requires_grad(false);
    let before = frozen.copy();
    assert_eq!((fit(&mut mlp).unwrap().method, frozen), ("autograd", before));

    let mut mlp = build();
    mlp.parameters()[0].set_data(&Tensor::ones([5, 3], (Kind::Float, Cpu)));
    let mut filled = build();
    let _ = filled.parameters()[0].detach().fill_(1.0);
    assert_eq!(fit(&mut mlp).unwrap(), fit(&mut filled).unwrap());
    assert_eq!(mlp.parameters(), filled.parameters());
    assert_ne!(mlp.parameters()[0].sum(None).double_value(&[]), 15.0);
}
