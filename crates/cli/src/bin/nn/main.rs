//! The `nn` program: train, score and use an MLP.

mod eval;
mod predict;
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
    /// Learn to predict a column of a CSV file, or the labels of IDX images
    #[command(after_help = "Examples:
  nn train penguins.csv --target species -o penguins.safetensors
  nn train survey.csv --target vote --hidden none -o logistic.safetensors
  nn train mnist/ --hidden 256,128 -o digits.safetensors")]
    Train(Box<train::Args>),
    /// Score a model, with its confusion matrix or residuals
    #[command(after_help = "Example: nn eval penguins.safetensors more-penguins.csv")]
    Eval(eval::Args),
    /// Write a prediction for each row, as CSV
    #[command(after_help = "Example: nn predict penguins.safetensors new.csv --keep ring")]
    Predict(predict::Args),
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
    })
}
