//! Each optimizer beside libtorch's own, which is PyTorch's.

use std::f64::consts::PI;

use nn::tch::nn::{self as torch, Module, OptimizerConfig};
use nn::{Activation, Adam, Device, Loss, Mlp, Objective, Optimizer, Schedule, Sgd, Trainer};

use super::{classes, flatten, largest_gap, weights};

const ROWS: i64 = 50;
const BATCH: i64 = 16;

/// Trains the same network for 100 steps with `trainer` and with `theirs`, whose learning rate
/// `before_step` may set, and whose gradient it may clip.
#[track_caller]
fn check(
    trainer: impl Fn() -> Trainer<'static>,
    theirs: impl OptimizerConfig + Copy,
    before_step: impl Fn(&mut torch::Optimizer, usize),
) {
    let data = classes(ROWS, 6, 3);
    for device in Device::available() {
        let build =
            || Mlp::builder([6, 9, 3]).activation(Activation::Tanh).device(device).build().unwrap();
        let trainer = || trainer().epochs(25).batch_size(BATCH as usize).shuffle(false);
        let mut mlp = build();
        trainer().fit(&mut mlp, Loss::CrossEntropy, &data).unwrap();

        let [(store, module), (own_store, own_module)] = [(); 2].map(|()| twin(&build()));
        let objective = Objective::new(own_store.trainable_variables(), |batch, _| {
            Ok(own_module.forward(&batch[0]).cross_entropy_for_logits(&batch[1]))
        });
        trainer().minimize(&objective, &data).unwrap();

        let mut optimizer = theirs.build(&store, 0.01).unwrap();
        let [x, y] = [0, 1].map(|part| data.tensors()[part].to(store.device()).split(BATCH, 0));
        for (step, (x, y)) in x.iter().zip(&y).cycle().take(100).enumerate() {
            optimizer.zero_grad();
            module.forward(x).cross_entropy_for_logits(y).backward();
            before_step(&mut optimizer, step);
            optimizer.step();
        }
        let expected = flatten(&in_order(&store));
        assert!(largest_gap(&expected, &weights(&build())) > 0.01, "training moved nothing");
        for ours in [weights(&mlp), flatten(&in_order(&own_store))] {
            let gap = largest_gap(&ours, &expected);
            assert!(gap < 1e-5, "the weights differ by {gap} on {device}");
        }
    }
}

/// A plain tch module with a copy of the weights of `mlp`.
fn twin(mlp: &Mlp) -> (torch::VarStore, torch::Sequential) {
    let store = torch::VarStore::new(mlp.device());
    // libtorch's generator cannot be used on a GPU while another test captures a graph.
    let zero = torch::Init::Const(0.0);
    let config = torch::LinearConfig { ws_init: zero, bs_init: Some(zero), bias: true };
    let linear =
        |name, inputs, outputs| torch::linear(store.root() / name, inputs, outputs, config);
    let module = torch::seq().add(linear("0", 6, 9)).add_fn(|x| x.tanh()).add(linear("2", 9, 3));
    for (name, values) in mlp.named_parameters() {
        store.variables()[&name].detach().copy_(&values.detach());
    }
    (store, module)
}

fn in_order(store: &torch::VarStore) -> [nn::tch::Tensor; 4] {
    ["0.weight", "0.bias", "2.weight", "2.bias"].map(|name| store.variables()[name].detach())
}

#[track_caller]
fn check_optimizer(ours: impl Into<Optimizer> + Copy, theirs: impl OptimizerConfig + Copy) {
    check(|| Trainer::new(ours), theirs, |_, _| {});
}

#[test]
fn sgd_matches_pytorch() {
    let (ours, theirs) = (Sgd::new(0.01), torch::Sgd::default());
    check_optimizer(ours, theirs);
    check_optimizer(ours.weight_decay(0.1), torch::Sgd { wd: 0.1, ..theirs });
    let theirs = torch::Sgd { momentum: 0.9, wd: 0.1, ..theirs };
    check_optimizer(ours.momentum(0.9).weight_decay(0.1), theirs);
    check_optimizer(ours.nesterov(0.9).weight_decay(0.1), torch::Sgd { nesterov: true, ..theirs });
}

#[test]
fn adam_matches_pytorch() {
    let (ours, theirs) = (Adam::new(0.01), torch::Adam::default());
    check_optimizer(ours, theirs);
    let theirs = torch::Adam { beta1: 0.8, beta2: 0.9, wd: 0.1, eps: 1e-3, ..theirs };
    check_optimizer(ours.betas(0.8, 0.9).weight_decay(0.1).epsilon(1e-3), theirs);
    check_optimizer(
        ours.decoupled_weight_decay(0.2),
        torch::AdamW { wd: 0.2, ..Default::default() },
    );
}

#[test]
fn schedules_follow_their_formulas() {
    let trainer = |schedule| Trainer::new(Adam::new(0.01)).schedule(schedule);
    check(
        || trainer(Schedule::Cosine).warm_up(10),
        torch::Adam::default(),
        |theirs, step| {
            let step = step as f64;
            let cosine = 0.5 + 0.5 * (PI * (step - 10.0) / 90.0).cos();
            theirs.set_lr(0.01 * if step < 10.0 { (step + 1.0) / 10.0 } else { cosine });
        },
    );
    check(
        || trainer(Schedule::Step { epochs: 5, factor: 0.5 }),
        torch::Adam::default(),
        |theirs, step| {
            theirs.set_lr(0.01 * 0.5f64.powi(step as i32 / 20));
        },
    );
}

#[test]
fn clipping_matches_pytorch() {
    let trainer = || Trainer::new(Sgd::new(0.01)).clip_norm(0.5);
    check(trainer, torch::Sgd::default(), |theirs, _| theirs.clip_grad_norm(0.5));
}
