//! The `prob` program.

mod answers;
mod cases;
mod convert;
mod dist;
mod draw;
mod eval;
mod info;
mod learn;
mod query;
mod question;
mod sample;
mod settings;
mod structure;
mod why;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use credence_cli::Threads;
use prob::{Error, Remedy, Structure};

/// Queries, draws and learns Bayesian networks, and describes probability distributions.
///
/// A model is a file in BIF, XMLBIF, Hugin NET, GeNIe's XDSL, Netica's DNE, DSC or UAI.
/// Files may be compressed with gzip, zstd, xz or bzip2,
/// and `-` is standard input or output.
#[derive(Parser)]
#[command(name = "prob", version)]
#[command(after_help = "Examples:\n  prob query asia.bif -e smoke=yes -e dysp=yes -t lung\n  \
                        prob learn patients.csv -o patients.bif")]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print results as JSON, one object a line
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    threads: Threads,
}

#[derive(Subcommand)]
enum Command {
    Query(query::Args),
    Joint(answers::Joint),
    Map(answers::Map),
    Independent(answers::Independent),
    Next(answers::Next),
    Effect(why::Effect),
    Sensitivity(why::Sensitivity),
    Sample(sample::Args),
    Draw(draw::Args),
    Convert(convert::Args),
    Info(info::Args),
    Fit(learn::Fit),
    Learn(learn::Learn),
    Eval(eval::Args),
    Bootstrap(learn::Bootstrap),
    /// List, convert or draw the arcs of a model or of a file of arcs
    #[command(after_help = "Example: prob arcs asia.bif -o asia.csv")]
    Arcs(structure::Listing),
    /// The equivalence class of a graph, in which the arcs that no data could direct are undirected
    #[command(after_help = "Example: prob cpdag asia.bif -o class.svg")]
    Cpdag(structure::Listing),
    Compare(structure::Compare),
    Adjust(structure::Adjust),
    Dist(dist::Args),
}

fn main() -> ExitCode {
    run(std::env::args_os().collect())
}

/// The whole program, which the Python package holds too.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    credence_cli::run(|| {
        let Cli { command, json, threads } = Cli::parse_from(arguments);
        threads.apply()?;
        match command {
            Command::Query(args) => args.run(json),
            Command::Joint(args) => args.run(json),
            Command::Map(args) => args.run(json),
            Command::Independent(args) => args.run(json),
            Command::Next(args) => args.run(json),
            Command::Sample(args) => args.run(json),
            Command::Draw(args) => args.run(),
            Command::Convert(args) => args.run(),
            Command::Info(args) => args.run(json),
            Command::Fit(args) => args.run(json),
            Command::Learn(args) => args.run(json),
            Command::Eval(args) => args.run(json),
            Command::Bootstrap(args) => args.run(json),
            Command::Arcs(args) => args.run(Structure::clone, json),
            Command::Cpdag(args) => args.run(Structure::cpdag, json),
            Command::Compare(args) => args.run(json),
            Command::Adjust(args) => args.run(json),
            Command::Effect(args) => args.run(json),
            Command::Sensitivity(args) => args.run(json),
            Command::Dist(args) => args.run(json),
        }
        .map_err(name_the_option)
    })
}

/// Adds the options that settle an error, which the library knows nothing of.
fn name_the_option(error: anyhow::Error) -> anyhow::Error {
    let options = match error.downcast_ref() {
        Some(Error::TooLarge { .. }) => {
            "--memory SIZE, or `prob query --method propagation|weighting|gibbs`".into()
        }
        Some(Error::NotIdentified { parent, child }) => {
            format!("--confirm '{parent}->{child}', or `prob learn --require '{child}->{parent}'`")
        }
        Some(Error::Column { remedy: Remedy::Ignore, .. }) => "--ignore".into(),
        Some(Error::Column { remedy: Remedy::Weights, .. }) => {
            "--weights COL, or --no-weights".into()
        }
        _ => return error,
    };
    anyhow::anyhow!("{error} ({options})")
}
