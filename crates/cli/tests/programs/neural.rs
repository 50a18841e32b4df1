//! The `nn` and `cnp` programs, on a folder of IDX files.

use std::fs;
use std::path::Path;

use assert_cmd::{Command, cargo_bin};
use serde_json::Value;
use tempfile::TempDir;

/// Images of 4x4 pixels, whose class is the row that is lit.
fn stripes() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (split, count) in [("train", 200u8), ("t10k", 8)] {
        let labels: Vec<u8> = (0..count).map(|image| image % 4).collect();
        let pixels =
            labels.iter().flat_map(|&row| (0..16).map(move |at| u8::from(at / 4 == row) * 255));
        let header = [0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, 4, 0, 0, 0, 4];
        let write =
            |name, bytes: Vec<u8>| credence_files::write(folder.path().join(name), bytes).unwrap();
        write(format!("{split}-images-idx3-ubyte"), header.into_iter().chain(pixels).collect());
        write(
            format!("{split}-labels-idx1-ubyte.gz"),
            [&[0, 0, 8, 1, 0, 0, 0, count], &labels[..]].concat(),
        );
    }
    folder
}

/// Runs a command line in `folder`, and gives its output, or its errors if `code` is not 0.
#[track_caller]
pub fn run(folder: &Path, line: &str, code: i32) -> String {
    let mut words = line.split(' ');
    let program = if words.next() == Some("nn") { cargo_bin!("nn") } else { cargo_bin!("cnp") };
    let assert = Command::new(program).current_dir(folder).args(words).assert().code(code);
    let output = assert.get_output();
    String::from_utf8_lossy(if code == 0 { &output.stdout } else { &output.stderr }).into()
}

#[track_caller]
pub fn json(folder: &Path, line: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{line} --json"), 0)).unwrap()
}

#[test]
fn nn_trains_scores_and_predicts() {
    let data = stripes();
    let folder = data.path();
    run(folder, "nn train . --hidden 16,8 --epochs 60 -o model --plot curve.svg", 0);
    assert_eq!(json(folder, "nn eval model .")["accuracy"], 1.0);
    let predicted = run(folder, "nn predict model . --json", 0);
    assert_eq!(predicted.lines().filter(|line| line.starts_with(r#"{"prediction":"3""#)).count(), 2);
    assert!(folder.join("curve.svg").exists() && !folder.join("model.checkpoint").exists());
}

#[test]
fn nn_names_what_is_wrong() {
    let data = stripes();
    let folder = data.path();
    assert!(run(folder, "nn train . -o model --device cuda:9", 1).contains("no GPU cuda:9"));
    assert!(run(folder, "nn train . -o model --device gpu", 2).contains("auto, cpu, cuda"));
    assert!(run(folder, "nn train . -o nowhere/model", 1).contains("cannot write nowhere/model"));
    let images = folder.join("train-images-idx3-ubyte");
    fs::write(&images, &fs::read(&images).unwrap()[..1000]).unwrap();
    assert!(run(folder, "nn train . -o model", 1).contains("ubyte: the IDX file is cut off"));
    assert!(!folder.join("model").exists());
}

#[test]
fn cnp_trains_scores_and_completes() {
    let data = stripes();
    let folder = data.path();
    run(folder, "cnp train . --steps 800 --width 32 -o model", 0);
    let rmse = json(folder, "cnp eval model . --context 12 --draws 100")["rmse"].as_f64().unwrap();
    assert!(rmse < 0.3, "{rmse}, where the mean image has 0.43");

    let stripe = cnp::Image::from_shape_fn((4, 4, 1), |(row, ..)| f32::from(row == 0));
    fs::write(folder.join("in.png"), cnp::encode_png(&stripe).unwrap()).unwrap();
    run(folder, "cnp complete model in.png --pixels 16 --size 12x8 -o out.png", 0);
    let filled = cnp::read_image(folder.join("out.png"), [4, 4, 1]).unwrap();
    assert!(filled[[0, 1, 0]] > 0.5 && filled[[3, 1, 0]] < 0.5, "{filled}");
    assert!(run(folder, "nn eval model .", 1).contains("it holds `cnp`"));
}
