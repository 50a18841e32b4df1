//! A file of each kind, as the first release that had that kind wrote it. They must never change.

use std::path::{Path, PathBuf};

use nn::ndarray::array;
use nn::{Adam, Cell, Dataset, Device, History, Loss, Mlp, Model, Prediction, Trainer};

pub fn stored(kind: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/nn/format-1/{kind}.safetensors"))
}

/// Processors round f32 sums differently.
#[track_caller]
fn check(found: impl Into<f64>, expected: f64) {
    let found = found.into();
    assert!((found - expected).abs() < 1e-5 * expected.abs().max(1.0), "{found}, not {expected}");
}

#[test]
fn an_mlp_gives_the_same_outputs() {
    let mlp = Mlp::load(stored("mlp"), Device::Cpu).unwrap();
    let layers = "Linear(2, 3), layer norm, gelu, dropout(0.1), Linear(3, 2)";
    assert_eq!(mlp.to_string(), layers);
    let outputs = mlp.predict(&array![[0.5, -1.0]]).unwrap();
    check(outputs[[0, 0]], -0.023_829_8);
    check(outputs[[0, 1]], -0.239_287);
}

#[test]
fn a_model_gives_the_same_predictions() {
    let model = Model::load(stored("model"), Device::Cpu).unwrap();
    assert_eq!((model.target(), model.history().epochs.len()), ("rent", 2));
    for (area, side, rent) in [(30.0.into(), "north", 560.9938), (Cell::Missing, "east", 550.5068)]
    {
        let predicted = model.predict_row(&[("area", area), ("side", side.into())]).unwrap();
        let Prediction::Number { mean, .. } = predicted else { panic!("{predicted:?}") };
        check(mean, rent);
    }
}

#[test]
fn a_model_reads_dates_and_cuts_off_numbers_as_it_did() {
    // `day` has the notation `day_first`, and `kg` the limits -10 and 20.
    let model = Model::load(stored("model-with-dates-and-limits"), Device::Cpu).unwrap();
    for (day, kg, price) in [("01/02/2021", 3.0, 78.074_499), ("2021-11-30", 500.0, 108.020_363)] {
        let predicted = model.predict_row(&[("day", day.into()), ("kg", kg.into())]).unwrap();
        let Prediction::Number { mean, .. } = predicted else { panic!("{predicted:?}") };
        check(mean, price);
    }
}

#[test]
fn an_ensemble_gives_the_same_predictions_and_intervals() {
    let model = Model::load(stored("ensemble"), Device::Cpu).unwrap();
    for (area, side, day, expected) in [
        (35.0.into(), "north", "2021-06-05", [699.246_898, 552.159_515, 846.334_280]),
        (Cell::Missing, "west", "2021-02-02", [702.709_844, 555.622_461, 849.797_226]),
    ] {
        let cells = [("area", area), ("side", side.into()), ("day", day.into())];
        let (target, predicted) = (&model.targets()[0], model.predict_row(&cells).unwrap());
        let [low, high] = target.interval(&predicted, 0.8).unwrap();
        let found = [target.expected_value(&predicted).unwrap(), low, high];
        found.into_iter().zip(expected).for_each(|(found, expected)| check(found, expected));
    }
}

fn train(checkpoint: &Path, epochs: usize, seed: u64) -> History {
    let data = Dataset::values(&array![[0.0], [1.0], [2.0]], &array![[1.0], [0.0], [3.0]]).unwrap();
    let mut mlp =
        Mlp::builder([1, 3, 1]).dropout(0.2).device(Device::Cpu).seed(seed).build().unwrap();
    let trainer = Trainer::new(Adam::new(0.05)).batch_size(2).epochs(epochs).checkpoint(checkpoint);
    let trainer = trainer.validation(data.clone()).early_stopping(9);
    trainer.fit(&mut mlp, Loss::SquaredError, &data).unwrap()
}

#[test]
fn a_checkpoint_resumes_to_the_same_loss() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    std::fs::copy(stored("checkpoint"), &path).unwrap();
    // The file holds two epochs from other first weights, so only resuming gives this.
    check(train(&path, 5, 2).last_loss(), 0.965_626_2);
}
