//! What the trainer learns, and what it refuses.

use nn::ndarray::{Array2, array};
use nn::{Adam, Dataset, Device, Loss, Mlp, Schedule, Sgd, Trainer};

use crate::{check_error, classes, inputs_and_classes, weights};

fn adam<'a>(epochs: usize) -> Trainer<'a> {
    Trainer::new(Adam::new(0.03)).epochs(epochs).schedule(Schedule::Cosine)
}

#[test]
fn a_deep_classifier_learns() {
    let data = classes(600, 5, 3);
    for device in Device::available() {
        let builder = Mlp::builder([5, 24, 24, 24, 3]).device(device);
        for builder in [builder.clone(), builder.layer_norm(true).dropout(0.1)] {
            let mut mlp = builder.build().unwrap();
            adam(15).fit(&mut mlp, Loss::CrossEntropy, &data).unwrap();
            assert!(mlp.evaluate(Loss::CrossEntropy, &data).unwrap().accuracy > Some(0.95));
        }
    }
}

#[test]
fn each_loss_reaches_its_known_optimum() {
    // With inputs of zero only the biases learn, and the optimum is a statistic of the targets.
    let (zeros, targets) = (Array2::zeros((4, 1)), array![[0.0], [1.0], [1.0], [1.0]]);
    let values = Dataset::values(&zeros, &targets).unwrap();
    let classes = || Dataset::classes(&zeros, &[0, 1, 1, 1]).unwrap();
    let balanced = classes().with_class_weights(&[3.0, 1.0]).unwrap();
    let (variance, entropy) = (0.1875, -0.25 * 0.25f64.ln() - 0.75 * 0.75f64.ln());
    let gaussian = 0.5 * (std::f64::consts::TAU * variance).ln() + 0.5;
    for device in Device::available() {
        for (loss, outputs, data, optimum) in [
            (Loss::SquaredError, 1, &values, variance),
            (Loss::GaussianLikelihood, 2, &values, gaussian),
            (Loss::BinaryCrossEntropy, 1, &values, entropy),
            (Loss::CrossEntropy, 2, &classes(), entropy),
            (Loss::CrossEntropy, 2, &balanced, 2f64.ln()),
            (Loss::BinaryCrossEntropy, 1, &balanced, 2f64.ln()),
        ] {
            let mut mlp = Mlp::builder([1, outputs]).device(device).build().unwrap();
            adam(500).fit(&mut mlp, loss, data).unwrap();
            let reached = mlp.evaluate(loss, data).unwrap().loss;
            assert!((reached - optimum).abs() < 1e-4, "{loss:?}: {reached}, not {optimum}");
        }
    }
}

#[test]
fn trainings_in_two_threads_give_what_they_give_alone() {
    for device in Device::available() {
        let train = move |seed| {
            let mut mlp =
                Mlp::builder([5, 16, 3]).dropout(0.3).device(device).seed(seed).build().unwrap();
            adam(20).seed(seed).fit(&mut mlp, Loss::CrossEntropy, &classes(200, 5, 3)).unwrap();
            weights(&mlp)
        };
        let alone = [1, 2].map(train);
        let threads = [1, 2].map(|seed| std::thread::spawn(move || train(seed)));
        assert_eq!(threads.map(|thread| thread.join().unwrap()), alone);
        assert_ne!(alone[0], alone[1]);
    }
}

#[test]
fn threads_share_one_network() {
    let (mlp, (x, _)) = (Mlp::builder([5, 8, 3]).build().unwrap(), inputs_and_classes(9, 5, 3));
    let other = std::thread::scope(|scope| scope.spawn(|| mlp.predict(&x).unwrap()).join());
    assert_eq!(other.unwrap(), mlp.predict(&x).unwrap());
}

#[test]
fn early_stopping_keeps_the_best_weights() {
    // The validation rows have other classes, so the better the fit, the worse they score.
    let (data, (x, y)) = (classes(100, 4, 2), inputs_and_classes(100, 4, 2));
    let opposite = || Dataset::classes(&x, &Vec::from_iter(y.iter().map(|y| 1 - y))).unwrap();
    for device in Device::available() {
        let mut mlp = Mlp::builder([4, 2]).device(device).build().unwrap();
        let trainer = adam(50).validation(opposite()).early_stopping(3);
        let history = trainer.fit(&mut mlp, Loss::CrossEntropy, &data).unwrap();
        assert_eq!((history.best_epoch, history.epochs.len()), (Some(1), 4));
        assert_eq!(
            mlp.evaluate(Loss::CrossEntropy, &opposite()).ok(),
            history.epochs[0].validation
        );
    }
}

#[test]
fn bad_settings_and_data_are_named() {
    check_error(Mlp::builder([3]).build(), "layer count is 0");
    check_error(Mlp::builder([3, 0, 1]).build(), "[3, 0, 1]");
    check_error(Mlp::builder([1 << 40, 1 << 40]).build(), "weight count");
    check_error(Mlp::builder([3, 1]).dropout(f64::NAN).build(), "dropout is NaN");
    check_error(Mlp::builder([3, 1]).device(Device::Cuda(99)).build(), "no GPU cuda:99");
    check_error("gpu".parse::<Device>(), "`gpu`");
    check_error(Dataset::classes(&Array2::zeros((0, 2)), &[]), "no rows");
    check_error(Dataset::classes(&Array2::zeros((3, 2)), &[0, 1]), "shape [2], but [3, ...]");

    let fit = |trainer: Trainer, data: &Dataset| {
        trainer.fit(&mut Mlp::builder([2, 2]).build().unwrap(), Loss::CrossEntropy, data)
    };
    let good = classes(10, 2, 2);
    check_error(fit(Trainer::new(Sgd::new(-1.0)), &good), "learning rate is -1");
    check_error(fit(adam(1).batch_size(0), &good), "batch size is 0");
    check_error(fit(adam(1).drop_last(true), &good), "at most the 10 rows");
    check_error(fit(adam(1).early_stopping(2), &good), "validation is absent");
    check_error(fit(adam(1), &classes(10, 3, 2)), "shape [10, 3], but [10, 2]");
    check_error(fit(adam(1), &Dataset::classes(&array![[0., 0.]], &[2]).unwrap()), "class is 2");
    let with_nan = Dataset::classes(&array![[0., 0.], [0., f32::NAN]], &[0, 1]).unwrap();
    check_error(fit(adam(1), &with_nan), "row 2 of the inputs is not finite");
}
