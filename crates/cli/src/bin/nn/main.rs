//! The `nn` program: train, score and use a neural network.

mod cv;
mod diagnostics;
mod eval;
mod export;
mod importance;
mod predict;
mod scores;
mod settings;
mod train;
mod training;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use training::Common;

/// Trains and uses small neural networks.
#[derive(Parser)]
#[command(
    name = "nn",
    version,
    after_help = "Example: nn train penguins.csv --target species -o penguins.safetensors"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Learn to predict columns of a table, or the labels of IDX images
    #[command(after_help = "Examples:
  nn train penguins.csv --target species -o penguins.safetensors
  nn train survey.csv --target vote --hidden none -o logistic.safetensors
  nn train mnist/ --hidden 256,128 -o digits.safetensors")]
    Train(Box<train::Args>),
    /// Score a model on a table, beside the trivial baseline
    #[command(after_help = "Example: nn eval penguins.safetensors more-penguins.csv")]
    Eval(eval::Args),
    /// Write a prediction for each row, as CSV
    #[command(after_help = "Example: nn predict penguins.safetensors new.csv --keep ring")]
    Predict(predict::Args),
    /// Cross-validate: score each fold of a table with a model of the other rows
    #[command(after_help = "Example: nn cv penguins.csv --target species --plot roc.svg")]
    Cv(Box<cv::Args>),
    /// Rank the columns by permutation importance
    #[command(after_help = "Example: nn importance penguins.safetensors more-penguins.csv")]
    Importance(importance::Args),
    /// Write a model as ONNX, with its preprocessing inside
    #[command(after_help = "Example: nn export penguins.safetensors -o penguins.onnx")]
    Export(export::Args),
}

fn main() -> ExitCode {
    run(std::env::args_os().collect())
}

/// The whole program, which the Python package holds too.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let Cli { command, common } = Cli::parse_from(arguments);
    common.run(matches!(command, Command::Train(_)), |common| match command {
        Command::Train(args) => train::run(&args, common),
        Command::Eval(args) => eval::run(&args, common),
        Command::Predict(args) => predict::run(&args, common),
        Command::Cv(args) => cv::run(&args, common),
        Command::Importance(args) => importance::run(&args, common),
        Command::Export(args) => export::run(&args, common),
    })
}
