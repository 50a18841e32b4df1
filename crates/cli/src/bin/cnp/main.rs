//! The `cnp` program: forecast; or train a neural process on series or images, score it, and predict with it.

mod complete;
mod eval;
mod forecast;
mod plot;
mod predict;
mod query;
mod results;
mod sample;
mod train;
#[path = "../nn/training.rs"]
mod training;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use cnp::{Columns, Images, Series, Split, Warning};
use credence_cli::{TableFormat, progress};
use credence_files::input_name;

use training::{Common, note};

const EXAMPLE: &str =
    "Example: cnp train data.csv --series country --x year --y life_exp -o life.safetensors";

/// Forecasts series, and learns from many related ones to predict a new one from a few of its points.
#[derive(Parser)]
#[command(name = "cnp", version, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Forecast the next steps of one series or many
    #[command(
        after_help = "Example: cnp forecast sales.csv --series shop --x month --y sales --horizon 12"
    )]
    Forecast(forecast::Args),
    /// Train on a table of series or a folder of images
    #[command(after_help = EXAMPLE)]
    Train(train::Args),
    /// Score a model: it sees some random points of each series or test image, and predicts the rest
    #[command(after_help = "Example: cnp eval life.safetensors test.csv --context 3")]
    Eval(eval::Args),
    /// Predict from the known points of one series or many
    #[command(after_help = "Example: cnp predict life.safetensors seen.csv --grid 1952:2007:12")]
    Predict(predict::Args),
    /// Draw whole curves that agree with the known points
    #[command(
        after_help = "Example: cnp sample life.safetensors seen.csv --grid 1952:2007:12 --plot s.svg"
    )]
    Sample(sample::Args),
    /// Fill in an image from some of its pixels
    #[command(
        after_help = "Example: cnp complete faces.safetensors me.png --pixels 100 -o out.png"
    )]
    Complete(complete::Args),
}

fn main() -> ExitCode {
    run(std::env::args_os().collect())
}

/// The whole program, which the Python package holds too.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let Cli { command, common } = Cli::parse_from(arguments);
    common.run(matches!(command, Command::Train(_)), |common| match command {
        Command::Forecast(args) => forecast::run(&args, common),
        Command::Train(args) => train::run(&args, common),
        Command::Eval(args) => eval::run(&args, common),
        Command::Predict(args) => predict::run(&args, common),
        Command::Sample(args) => sample::run(&args, common),
        Command::Complete(args) => complete::run(&args, common),
    })
}

fn read_images(folder: &Path, split: Split) -> Result<Images> {
    let bar = progress::steps("reading images", 0);
    Ok(Images::read(folder, split, |total| progress::count(&bar, total))?)
}

fn read_series(path: &Path, format: TableFormat, columns: &Columns) -> Result<Series> {
    let series = Series::read(format.source(path), columns)?;
    if let count @ 1.. = series.skipped_rows() {
        note(format_args!("note: {}: {}", input_name(path), Warning::SkippedRows(count)));
    }
    Ok(series)
}
