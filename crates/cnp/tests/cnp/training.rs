//! Training: our kernels against autograd, and what is learnt.

use cnp::ndarray::{Array2, array};
use cnp::{Cnp, Curves, Device, Kind, Result, Rng, Score, Task, TaskSource};
use rand::RngExt;

use crate::check_error;

/// Waves of two outputs in uneven tasks, with missing values and sometimes no context.
struct Waves {
    inputs: usize,
}

impl TaskSource for Waves {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        let (context, targets) = (rng.random_range(0..=7) * 10, rng.random_range(1..=70));
        let phase = rng.random_range(0.0..6.0);
        let [(context_x, context_y), (target_x, target_y)] = [context, targets].map(|rows| {
            let x = Array2::from_shape_simple_fn((rows, self.inputs), || rng.random::<f64>());
            let y = Array2::from_shape_fn((rows, 2), |(row, output)| match rng.random_bool(0.2) {
                true => f64::NAN,
                false => (phase + 5.0 * x.row(row).sum() + output as f64).sin(),
            });
            (x, y)
        });
        Ok(Task { context_x, context_y, target_x, target_y })
    }

    fn largest(&self) -> [usize; 2] {
        [75, 70]
    }
}

/// One pads the tasks of a batch and the other does not, so this also shows that neither padding
/// nor the other tasks reach a loss or a gradient.
#[cfg(feature = "torch")]
#[test]
fn our_kernels_take_the_steps_that_autograd_takes() {
    use cnp::nn::{Adam, Optimizer, Sgd, Trainer};

    use crate::largest_gap;

    let shapes = [(1, 16, 0.0), (2, 48, 0.5)];
    for (kind, (inputs, width, beta)) in Kind::ALL.into_iter().flat_map(|k| shapes.map(|s| (k, s)))
    {
        let (source, builder) = (Waves { inputs }, Cnp::builder(inputs, 2).kind(kind).beta(beta));
        let task = source.draw(&mut Rng::new(5)).unwrap();
        let train = |device, own: bool, rate: f64| {
            // Adam's own steps would magnify the rounding of tiny gradients, but for its epsilon.
            let muon = Adam::new(rate / 10.0).epsilon(0.1).decoupled_weight_decay(0.1).muon();
            let optimizer: Optimizer = if beta > 0.0 { muon.into() } else { Sgd::new(rate).into() };
            let mut model = builder.clone().width(width).layers(3).device(device).build().unwrap();
            let trainer = Trainer::new(optimizer).batch_size(5).fused_kernels(own);
            let history = model.fit(&source, 4, trainer).unwrap();
            assert_eq!(history.notices, [""; 0]);
            assert_eq!(history.method == "own kernels", own);
            (history.last_loss(), model.predict(&task).unwrap())
        };
        let (before, (loss, ours)) =
            (train(Device::Cpu, true, 1e-12).1, train(Device::Cpu, true, 0.02));
        for device in Device::available() {
            let (their_loss, theirs) = train(device, false, 0.02);
            assert!((loss - their_loss).abs() < 1e-5, "{kind}: {loss} and {their_loss}");
            for [before, ours, theirs] in [
                [&before.mean, &ours.mean, &theirs.mean],
                [&before.std_dev, &ours.std_dev, &theirs.std_dev],
            ] {
                let (moved, gap) = (largest_gap(before, ours), largest_gap(ours, theirs));
                assert!(gap < 5e-4 * moved, "{kind} moved by {moved}, and they differ by {gap}");
            }
        }
    }
}

#[test]
fn each_model_learns_to_use_its_context_and_survives_a_file() {
    let source = Waves { inputs: 1 };
    let score = |model: &Cnp| {
        let tasks = (0..100).map(|seed| source.draw(&mut Rng::new(seed)).unwrap());
        Score::pooled(tasks.map(|task| model.score(&task).unwrap())).ln_likelihood
    };
    for (device, kind) in Device::available().into_iter().flat_map(|d| Kind::ALL.map(|k| (d, k))) {
        let builder = Cnp::builder(1, 2).kind(kind).width(32).layers(4);
        let mut model = builder.device(device).build().unwrap();
        model.fit(&source, 400, Cnp::trainer().batch_size(4)).unwrap();
        let (ours, ignoring_the_context) = (score(&model), -1.07);
        assert!(ours > ignoring_the_context + 0.4, "{kind}: {ours}");

        let folder = tempfile::tempdir().unwrap();
        model.save(folder.path().join("model")).unwrap();
        let loaded = Cnp::load(folder.path().join("model"), Device::Cpu).unwrap();
        assert!((score(&loaded) - ours).abs() < 1e-4);
    }
}

#[test]
fn calibration_brings_the_intervals_to_their_level() {
    let mut model = Cnp::builder(1, 1).width(16).layers(2).build().unwrap();
    model.fit(&Curves::fixed(), 200, Cnp::trainer()).unwrap();
    let other = Curves::switching();
    let coverage = |model: &Cnp| {
        let tasks = (0..500).map(|seed| other.draw(&mut Rng::new(seed)).unwrap());
        Score::pooled(tasks.map(|task| model.score(&task).unwrap())).coverage_95
    };
    assert!(coverage(&model) < 0.9);
    model.calibrate(&other).unwrap();
    assert!((coverage(&model) - 0.95).abs() < 0.01);
}

#[test]
fn a_source_of_other_tasks_is_refused() {
    let mut model = Cnp::builder(1, 2).build().unwrap();
    check_error(model.fit(&Curves::fixed(), 1, Cnp::trainer()), "not [points, 2]");
    check_error(model.fit(&Curves::fixed().targets(0), 1, Cnp::trainer()), "a task's size");
    assert!(model.condition(&array![[0.0]], &array![[1.0, 2.0]]).is_ok());
}
