//! The `nn` and `cnp` programs, on IDX files and tables.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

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
    assert_eq!(
        predicted.lines().filter(|line| line.starts_with(r#"{"prediction":"3""#)).count(),
        2
    );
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
    run(folder, "cnp train . --steps 600 --width 16 -o model", 0);
    let rmse = json(folder, "cnp eval model . --context 12 --draws 100")["rmse"].as_f64().unwrap();
    assert!(rmse < 0.3, "{rmse}, where the mean image has 0.43");

    let stripe = cnp::Image::from_shape_fn((4, 4, 1), |(row, ..)| f32::from(row == 0));
    fs::write(folder.join("in.png"), cnp::encode_png(&stripe).unwrap()).unwrap();
    run(folder, "cnp complete model in.png --pixels 16 --size 12x8 -o out.png", 0);
    let filled = cnp::read_image(folder.join("out.png"), [4, 4, 1]).unwrap();
    assert!(filled[[0, 1, 0]] > 0.5 && filled[[3, 1, 0]] < 0.5, "{filled}");

    // What lies under the black of a mask must not show in the result.
    let mask = cnp::Image::from_shape_fn((4, 4, 1), |(_, column, _)| f32::from(column < 3));
    let masked = [&stripe, &(&stripe * &mask + (1.0 - &stripe) * (1.0 - &mask))].map(|image| {
        fs::write(folder.join("mask.png"), cnp::encode_png(&mask).unwrap()).unwrap();
        fs::write(folder.join("in.png"), cnp::encode_png(image).unwrap()).unwrap();
        let figures = json(folder, "cnp complete model in.png --mask mask.png -o out.png");
        assert_eq!(figures["pixels_seen"], 12);
        cnp::read_image(folder.join("out.png"), [4, 4, 1]).unwrap()
    });
    assert!(masked[0] == masked[1] && masked[0][[0, 3, 0]] > 0.5, "{masked:?}");
    assert!(run(folder, "nn eval model .", 1).contains("it holds `cnp`"));
}

/// `fruit.csv`, in which the weight tells the kind and the price is twice the weight.
fn fruit() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let row = |n: usize| format!("{n},{},{}\n", ["=plum", "<melon>"][n / 50], 2 * n);
    let rows: String = (0..100).map(row).collect();
    fs::write(folder.path().join("fruit.csv"), format!("weight,kind,price\n{rows}")).unwrap();
    folder
}

#[test]
fn nn_learns_a_table_with_no_other_flag() {
    let data = fruit();
    let folder = data.path();
    assert_eq!(json(folder, "nn train fruit.csv --target kind -o m")["held_out_accuracy"], 1.0);
    let by_sgd = json(folder, "nn train fruit.csv --target kind --optimizer sgd -o plain");
    assert_eq!(by_sgd["held_out_accuracy"], 1.0);
    let printed = run(folder, "nn eval m fruit.csv --plot curve.svg", 0);
    assert!(printed.contains("actual \\ predicted | <melon> | =plum"), "{printed}");
    assert!(fs::read_to_string(folder.join("curve.svg")).unwrap().contains("held out"));
    let printed = run(folder, "nn predict m fruit.csv --keep weight", 0);
    assert!(printed.starts_with("weight,prediction,p(<melon>),p(=plum)\n0,'=plum,"), "{printed}");
    for line in ["nn predict m fruit.csv -o m", "nn train fruit.csv --target kind -o fruit.csv"] {
        assert!(run(folder, line, 2).contains("would be overwritten"));
    }
    assert!(run(folder, "nn train fruit.csv -o m", 2).contains("--target COL"));
    assert!(run(folder, "nn train fruit.csv --target knid -o m", 1).contains("mean `kind`"));
}

#[test]
fn nn_cross_validates_ranks_columns_and_gives_intervals() {
    let data = fruit();
    let folder = data.path();
    let found = json(folder, "nn cv fruit.csv --target kind --folds 4 --epochs 20 --plot roc.svg");
    assert!(found["auc"].as_f64() > Some(0.98) && found["baseline_accuracy"] == 0.5, "{found}");
    assert!(found["recall"]["=plum"].as_f64() > Some(0.9) && found["folds"][3]["rows"] == 25);
    assert!(fs::read_to_string(folder.join("roc.svg")).unwrap().contains("false positive rate"));

    run(folder, "nn train fruit.csv --target price --numeric weight -o m", 0);
    let ranked = json(folder, "nn importance m fruit.csv --plot ranks.svg");
    assert_eq!(ranked["importance"][0]["column"], "weight");
    assert!(fs::read_to_string(folder.join("ranks.svg")).unwrap().contains("weight"));
    assert!(
        run(folder, "nn predict m fruit.csv --level 0.8", 0).starts_with("prediction,low,high\n")
    );
    assert!(
        run(folder, "nn predict m fruit.csv --level 0.999", 1).contains("at least 999 held-out")
    );
    assert!(run(folder, "nn predict m fruit.csv --level 95", 2).contains("such as 0.9"));
    assert!(
        json(folder, "nn eval m fruit.csv --diagnostics fit.svg")["coverage"].as_f64() > Some(0.9)
    );
}

#[test]
fn nn_gives_coefficients_and_residuals() {
    let data = fruit();
    let folder = data.path();
    let fitted = json(folder, "nn train fruit.csv --target price --ignore kind --hidden none -o m");
    assert!((fitted["coefficients"]["price"]["weight"].as_f64().unwrap() - 2.0).abs() < 1e-4);
    assert!(json(folder, "nn eval m fruit.csv --residuals r.csv")["rmse"].as_f64() < Some(1e-2));
    assert_eq!(fs::read_to_string(folder.join("r.csv")).unwrap().lines().count(), 101);
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_program_without_mpi_refuses_to_be_one_of_several_ranks() {
    let data = fruit();
    let mut nn = Command::new(cargo_bin!("nn"));
    nn.current_dir(&data).args("train fruit.csv --target kind -o m".split(' '));
    let errors = nn.env("OMPI_COMM_WORLD_SIZE", "2").assert().code(1).get_output().stderr.clone();
    assert!(String::from_utf8_lossy(&errors).contains("built without the feature `mpi`"));
    assert!(!data.path().join("m").exists());
}

#[test]
fn a_training_that_diverges_leaves_its_last_good_weights() {
    let data = fruit();
    let line = "nn train fruit.csv --target price --optimizer sgd --learning-rate 50 -o m";
    assert!(run(data.path(), line, 1).contains("Those weights are in m.last-good"));
    assert_eq!(json(data.path(), "nn eval m.last-good fruit.csv")["rows"], 100);
}

#[test]
fn a_training_that_is_interrupted_or_killed_ends_with_the_model_of_an_unbroken_one() {
    let data = fruit();
    let folder = data.path();
    let line = "train fruit.csv --target price --hold-out 0 --dropout 0.1 --epochs 12000 -o";
    run(folder, &format!("nn {line} unbroken"), 0);
    for signal in ["-INT", "-KILL"] {
        let mut command = std::process::Command::new(cargo_bin!("nn"));
        command.current_dir(folder).args(line.split(' ')).arg("broken").stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
        notes.find(|note| note.as_ref().unwrap().contains("rows train")).unwrap().unwrap();
        Command::new("sh")
            .args(["-c", &format!("kill {signal} {}", child.id())])
            .assert()
            .success();
        assert!(!child.wait().unwrap().success());
        assert!(folder.join("broken.checkpoint").exists() && !folder.join("broken").exists());
    }
    run(folder, &format!("nn {line} broken"), 0);
    assert!(fs::read(folder.join("broken")).unwrap() == fs::read(folder.join("unbroken")).unwrap());
}
