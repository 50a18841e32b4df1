//! What only a GPU can show.

use nn::tch::{Kind, Tensor};
use nn::{
    Activation, Adam, Dataset, Device, Loss, Mlp, Objective, Precision, Schedule, Sgd, Trainer,
};

use super::{classes, largest_gap, weights};

const GPU: Device = Device::Cuda(0);

fn train(dropout: f64, settings: impl Fn(Trainer) -> Trainer) -> (Tensor, &'static str) {
    let mut mlp = Mlp::builder([9, 33, 4]).dropout(dropout).device(GPU).build().unwrap();
    let trainer = Trainer::new(Adam::new(0.01)).epochs(3).schedule(Schedule::Cosine);
    let trainer = settings(trainer.fused_kernels(false));
    let history = trainer.fit(&mut mlp, Loss::CrossEntropy, &classes(1001, 9, 4)).unwrap();
    (weights(&mlp), history.method)
}

#[test]
#[ignore = "needs a GPU"]
fn a_replayed_graph_gives_the_weights_of_plain_steps() {
    let (replayed, plain) = (train(0.2, |t| t), train(0.2, |t| t.cuda_graphs(false)));
    assert_eq!((replayed.1, plain.1), ("CUDA graph", "autograd"));
    assert_eq!(replayed.0, plain.0);
}

#[test]
#[ignore = "needs a GPU"]
fn streamed_data_gives_the_weights_of_resident_data() {
    for (fused, budget) in [(false, 1), (false, 10_000), (true, 1), (true, 10_000)] {
        let streamed = train(0.2, |t| t.fused_kernels(fused).data_budget(budget));
        assert_eq!(streamed, train(0.2, |t| t.fused_kernels(fused)));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_lower_precision_rounds_its_own_training_only() {
    let train = |precision| {
        let builder = Mlp::builder([256, 256, 8]).activation(Activation::Tanh);
        let mut mlp = builder.device(GPU).build().unwrap();
        let trainer = Trainer::new(Sgd::new(0.1)).batch_size(256).fused_kernels(false);
        let data = classes(1024, 256, 8);
        let history = trainer.precision(precision).fit(&mut mlp, Loss::CrossEntropy, &data);
        assert_eq!(history.unwrap().method, "CUDA graph");
        weights(&mlp)
    };
    let exact = train(Precision::F32);
    let [tf32, bf16] = [Precision::Tf32, Precision::Bf16].map(|p| largest_gap(&train(p), &exact));
    assert!(0.0 < tf32 && tf32 < bf16 && bf16 < 0.01, "{tf32}, {bf16}");
    assert_eq!(train(Precision::F32), exact);
}

#[test]
#[ignore = "needs a GPU"]
fn draws_vary_under_replay() {
    // Each step adds its draws to the weights. The same 400 times over would spread them by 400.
    let device = GPU.resolve().unwrap();
    let sums = Tensor::zeros(1000, (Kind::Float, device)).set_requires_grad(true);
    let objective = Objective::new([sums.shallow_clone()], |_, pass| {
        Ok(sums.dot(&pass.rng.normal(&[1000], device)?))
    });
    let rows = Dataset::new([Tensor::from_slice(&[0; 40])]).unwrap();
    let history = Trainer::new(Sgd::new(1.0)).batch_size(1).minimize(&objective, &rows).unwrap();
    assert_eq!(history.method, "CUDA graph");
    assert!((sums.std(false).double_value(&[]) - 20.0).abs() < 2.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_step_that_cannot_be_captured_says_so_and_still_trains() {
    let device = GPU.resolve().unwrap();
    // A wait for the GPU spoils the capture. A copy from the host is refused before it can.
    for waits in [true, false, true] {
        let weight = Tensor::from(0f32).to(device).set_requires_grad(true);
        let objective = Objective::new([weight.shallow_clone()], |_, _| {
            if waits {
                weight.sum(None).f_double_value(&[])?;
            }
            Ok(Tensor::from(-1f32).f_to(device)? * &weight)
        });
        let rows = Dataset::new([Tensor::from_slice(&[0; 5])]).unwrap();
        let history =
            Trainer::new(Sgd::new(1.0)).batch_size(1).minimize(&objective, &rows).unwrap();
        assert_eq!((history.method, weight.double_value(&[])), ("autograd", 50.0));
        assert!(history.notices[0].contains("cannot be a CUDA graph"));
    }

    // libtorch's own generator, and later captures, are none the worse for it.
    assert!(Tensor::rand(9, (Kind::Float, device)).max().double_value(&[]) > 0.0);
    assert_eq!(train(0.2, |t| t).1, "CUDA graph");
}
