//! The program `lm`: n-gram language models.

mod common;
mod convert;
mod count;
mod documents;
mod eval;
mod filter;
mod info;
mod mix;
mod predict;
mod score;
mod scores;
mod train;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use credence_cli::Threads;

/// Trains n-gram language models, and scores, filters and generates text with them.
///
/// Text has one sentence a line, or is JSON Lines or Parquet. Files may be compressed with gzip, zstd, xz or bzip2, and `-` is standard
/// input or output. A model is ARPA, or a binary file of ours or of KenLM's.
#[derive(Parser)]
#[command(name = "lm", version)]
#[command(
    after_help = "Example:\n  lm train train.txt --order 5 -o wiki.lm\n  lm eval wiki.lm test.txt"
)]
struct Args {
    #[command(subcommand)]
    command: Command,

    /// Print results as JSON, one object a line
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    threads: Threads,
}

#[derive(clap::Subcommand)]
enum Command {
    Train(Box<train::Args>),
    Count(count::Args),
    Eval(eval::Args),
    Score(score::Args),
    Filter(filter::Args),
    Next(predict::NextArgs),
    Generate(predict::GenerateArgs),
    Convert(convert::Args),
    Mix(mix::Args),
    Info(info::Args),
}

fn main() -> ExitCode {
    run(std::env::args_os().collect())
}

/// The whole program, which the Python package holds too.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    #[cfg(unix)]
    common::catch_truncated_models();
    credence_cli::run(|| {
        let Args { command, json, threads } = Args::parse_from(arguments);
        threads.apply()?;
        match command {
            Command::Train(args) => train::run(*args, json),
            Command::Count(args) => count::run(&args, json),
            Command::Eval(args) => eval::run(&args, json),
            Command::Score(args) => score::run(&args, json),
            Command::Filter(args) => filter::run(&args, json),
            Command::Next(args) => predict::next(&args, json),
            Command::Generate(args) => predict::generate(&args, json),
            Command::Convert(args) => convert::run(&args, json),
            Command::Mix(args) => mix::run(&args, json),
            Command::Info(args) => info::run(&args, json),
        }
        .map_err(common::name_the_option)
    })
}
