//! The conditional neural process.

use cnp::ndarray::{Array2, Axis, array, s};
use cnp::nn::tch::{self, Device::Cpu};
use cnp::{Cnp, Curves, Device, Prediction, Rng, Score, TaskSource, Tasks};
use ndarray_rand::rand::seq::SliceRandom;

use crate::{check_error, largest_gap};

fn points(rng: &mut Rng, rows: usize, columns: i64) -> Array2<f32> {
    cnp::nn::to_array(&rng.normal(&[rows as i64, columns], Cpu).unwrap()).unwrap()
}

/// Runs `property` on models of 2 inputs and 3 outputs, with contexts of many sizes.
fn for_contexts(property: impl Fn(&Cnp, Array2<f32>, Array2<f32>, &mut Rng)) {
    for device in Device::available() {
        for (seed, rows) in [1, 2, 7, 50, 2500].into_iter().enumerate() {
            let model =
                Cnp::builder(2, 3).width(24).device(device).seed(seed as u64).build().unwrap();
            let mut rng = Rng::new(seed as u64);
            property(&model, points(&mut rng, rows, 2), points(&mut rng, rows, 3), &mut rng);
        }
    }
}

/// How far apart the two are, in f32 roundings of their largest number.
fn roundings_apart(a: &Prediction, b: &Prediction) -> f32 {
    let size = a.mean.iter().chain(&a.std_dev).fold(0.0, |size, value| value.abs().max(size));
    let gap = largest_gap(&a.mean, &b.mean).max(largest_gap(&a.std_dev, &b.std_dev));
    gap / (size * f32::EPSILON)
}

/// libtorch sums a lone row in another order than a batch, so each of the eight layers may round
/// differently.
#[track_caller]
fn check_same(a: &Prediction, b: &Prediction) {
    let apart = roundings_apart(a, b);
    assert!(apart < 16.0, "they are {apart} roundings apart");
}

#[test]
fn the_order_of_the_context_does_not_matter() {
    for_contexts(|model, x, y, rng| {
        let targets = points(rng, 9, 2);
        let predict = |x: &Array2<f32>, y: &Array2<f32>| {
            model.condition(x, y).unwrap().predict(&targets).unwrap()
        };
        let mut order: Vec<usize> = (0..x.nrows()).collect();
        order.shuffle(rng);
        check_same(
            &predict(&x, &y),
            &predict(&x.select(Axis(0), &order), &y.select(Axis(0), &order)),
        );
        assert!(largest_gap(&predict(&x, &y).mean, &predict(&x, &(&y + 3.0)).mean) > 1e-4);
    });
}

#[test]
fn adding_points_equals_encoding_afresh() {
    for_contexts(|model, x, y, rng| {
        let targets = points(rng, 9, 2);
        let mut context = model.condition(&x.slice(s![..-1, ..]), &y.slice(s![..-1, ..])).unwrap();
        let before = context.clone();
        context.add(&x.slice(s![-1.., ..]), &y.slice(s![-1.., ..])).unwrap();
        assert_eq!((before.points() + 1, context.points()), (x.nrows(), x.nrows()));
        let afresh = model.condition(&x, &y).unwrap().predict(&targets).unwrap();
        check_same(&context.predict(&targets).unwrap(), &afresh);
        // Even one point in 2,500 makes far more difference than rounding does.
        assert!(roundings_apart(&before.predict(&targets).unwrap(), &afresh) > 100.0);
    });
}

/// Curves in other units, with padding that must not be read.
struct InUnits(f64, f64);

impl TaskSource for InUnits {
    fn draw(&self, count: usize, rng: &mut Rng, device: tch::Device) -> cnp::Result<Tasks> {
        let tasks = Curves::fixed().context(3..=10).targets(10).draw(count, rng, device)?;
        let padding = tasks.context_mask.eq(0.0).unsqueeze(2);
        Ok(Tasks {
            context_y: (tasks.context_y * self.0 + self.1).masked_fill(&padding, f64::NAN),
            target_y: tasks.target_y * self.0 + self.1,
            ..tasks
        })
    }
}

#[test]
fn a_trained_model_uses_its_context_and_survives_a_file() {
    let source = InUnits(100.0, 5000.0);
    let tests = source.draw(200, &mut Rng::new(9), Cpu).unwrap();
    let score = |model: &Cnp| {
        let scores = (0..200).map(|index| model.score(&tests.get(index).unwrap()).unwrap());
        Score::mean(&scores.collect::<Vec<_>>()).ln_likelihood
    };
    for device in Device::available() {
        let mut model = Cnp::builder(1, 1).width(48).device(device).build().unwrap();
        let history = model.fit(&source, 800, Cnp::trainer()).unwrap();
        assert_eq!(history.notices, [""; 0]);
        let (ours, ignoring_the_context) = (score(&model), -1.42 - 100f64.ln());
        assert!(ours > ignoring_the_context + 0.1, "{ours}");
        assert!((history.last_loss() + ours).abs() < 0.1, "training and prediction disagree");

        let folder = tempfile::tempdir().unwrap();
        model.save(folder.path().join("model")).unwrap();
        let loaded = Cnp::load(folder.path().join("model"), Device::Cpu).unwrap();
        assert!((score(&loaded) - ours).abs() < 1e-4);
    }
}

#[test]
fn bad_points_are_named() {
    let mut model = Cnp::builder(1, 2).build().unwrap();
    check_error(
        model.condition(&array![[0.0]], &array![[1.0]]),
        "y has shape [1, 1], not [points, 2]",
    );
    check_error(
        model.condition(&array![[0.0], [1.0]], &array![[1.0, 1.0]]),
        "x has 2 points, but y has 1",
    );
    check_error(model.condition(&array![[f32::NAN]], &array![[1.0, 1.0]]), "x of point 1 is NaN");
    check_error(model.fit(&Curves::fixed(), 1, Cnp::trainer()), "context_y has shape [256, 50, 1]");
    check_error(Cnp::builder(1, 1).layers(1, 5).build(), "encoder layers is 1");
}
