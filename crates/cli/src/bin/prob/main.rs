//! The `prob` program.

mod dist;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Probability distributions and Bayesian networks.
#[derive(Parser)]
#[command(name = "prob", version, after_help = "Example:\n  prob dist binomial n=10 p=0.25 --at 2")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Dist(dist::Args),
}

fn main() -> ExitCode {
    credence_cli::run(|| match Cli::parse().command {
        Command::Dist(args) => dist::run(&args),
    })
}
