//! Every `--help` has an example, and the example runs.

use crate::samples::{self, NETWORKS, NGRAM_MODELS, TABLES, TEXTS};
use crate::shell::Shell;

#[test]
fn prob() {
    check("prob", &Shell::after(&[NETWORKS, TABLES]));
}

#[test]
fn lm() {
    check("lm", &Shell::after(&[TEXTS, NGRAM_MODELS]));
}

#[test]
fn nn() {
    let model = "nn train penguins.csv --target species --epochs 1 -o penguins.safetensors";
    let files = Shell::after(&[TABLES, model]);
    samples::write_images(files.folder());
    check("nn", &files);
}

#[test]
fn cnp() {
    let files = Shell::after(&[samples::SERIES]);
    samples::write_images(files.folder());
    let train = "cnp train --steps 1 --model plain --width 16";
    files.ok(&format!(
        "{train} data.csv --series country --x year --y life_exp -o life.safetensors"
    ));
    files.ok(&format!("{train} faces -o faces.safetensors"));
    check("cnp", &files);
}

/// Runs the examples of `program` and of each of its commands, each time on a copy of `files`.
#[track_caller]
fn check(program: &str, files: &Shell) {
    let overview = files.ok(&format!("{program} --help"));
    let listed = overview.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let commands = listed.lines().filter_map(|line| line.split_whitespace().next());
    for command in commands.filter(|&command| command != "help").chain([""]) {
        let help = files.ok(&format!("{program} {command} --help"));
        let (_, examples) = help.split_once("Example").unwrap().1.split_once(':').unwrap();
        assert!(examples.contains(&format!("{program} {command}")), "{help}");
        let copy = format!("cp -r '{}'/. .", files.folder().display());
        Shell::after(&[&copy, &samples::shortened(examples)]);
    }
}
