//! `cargo xtask`: fetches libtorch, data sets and peers, and starts everything else.

#![forbid(unsafe_code)]

mod cargo;
mod cluster;
mod compare;
mod data;
mod doctor;
mod install;
mod libtorch;
mod package;
mod paths;
mod python;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Builds, tests and measures Credence. Whatever a task needs, it finds or installs first.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", after_help = "Example: cargo xtask demo")]
struct Cli {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Run the five experiments at a small size on embedded data, and write an HTML report
    Demo(Passed),
    /// Run the experiments at full size; fail if one misses its figure
    Reproduce(Passed),
    /// Run every test, doctests and pytest too, without libtorch and then with it
    #[command(after_help = "Example: cargo xtask test --data ../shared/data")]
    Test {
        /// Also run the tests on the full data sets in this folder
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
        /// Also run the tests on Spark and MPI. It installs Spark with pip and, as root on Debian,
        /// Open MPI, libclang and Java
        #[arg(long)]
        cluster: bool,
        /// In place of the tests, install the crates and programs as a stranger would, and use
        /// them; this downloads every dependency again
        #[arg(long, conflicts_with_all = ["data", "cluster"])]
        install: bool,
        /// Leave out what needs libtorch
        #[arg(long, conflicts_with = "cluster")]
        no_torch: bool,
    },
    /// Check formatting, clippy, rustdoc, ruff and mypy, with warnings denied
    #[command(after_help = "Example: cargo xtask lint")]
    Lint,
    /// Build the four programs into target/release/
    #[command(after_help = "Example: cargo xtask build")]
    Build {
        /// Link libtorch, for CUDA, although there is no usable GPU here and LIBTORCH is not set
        #[arg(long)]
        torch: bool,
        /// Let nn and cnp train under mpirun; this needs Open MPI and libclang
        #[arg(long)]
        mpi: bool,
    },
    /// Build the Python package into target/wheels/
    #[command(after_help = "Example: cargo xtask wheel")]
    Wheel,
    /// Say which libtorch and devices there are, and what to do about anything missing
    #[command(after_help = "Example: cargo xtask doctor")]
    Doctor,
    /// Download or import data sets into the cache, and check them
    #[command(after_help = "Example: cargo xtask data mnist --from ../shared/data")]
    Data(data::Args),
    /// Run the criterion benchmarks, and write their HTML report
    #[command(after_help = "Example: cargo xtask bench cnp")]
    Bench {
        /// Run only the benchmarks whose names match this regular expression
        filter: Option<String>,
    },
    /// Time ours beside the peers, in one run
    #[command(after_help = "Example: cargo xtask compare nn --data ../shared/data")]
    Compare(compare::Args),
    /// Train cnp's built-in model again, on synthetic series; a stopped run resumes
    Pretrain(Passed),
    /// Build and run the program for distributions and factor graphs
    Prob(Passed),
    /// Build and run the program for n-gram models
    Lm(Passed),
    /// Build and run the program for MLPs
    Nn(Passed),
    /// Build and run the program for neural processes
    Cnp(Passed),
}

/// Arguments that another program reads, `--help` included. `--torch` links it with libtorch.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

fn main() -> ExitCode {
    match run(Cli::parse().task) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo(passed) => {
            cargo::start("experiments", [vec!["--demo".into()], passed.args].concat())
        }
        Task::Reproduce(Passed { mut args }) => {
            // The VAE needs libtorch's autograd.
            args.push("--torch".into());
            for folder in data::checked_folders()? {
                args.extend(["--data".into(), folder.into()]);
            }
            cargo::start("experiments", args)
        }
        Task::Test { install: true, no_torch, .. } => install::run(!no_torch),
        Task::Test { data, cluster, no_torch, .. } => {
            // What is missing is said before the long part.
            let spark = cluster.then(cluster::ensure).transpose()?;
            cargo::test(data.as_deref(), !no_torch)?;
            spark.map_or(Ok(()), |spark| cargo::test_cluster(&spark))
        }
        Task::Lint => cargo::lint().and_then(|()| python::lint()),
        Task::Build { torch, mpi } => cargo::build_programs(torch, mpi),
        Task::Wheel => package::wheel().map(|path| println!("{}", path.display())),
        Task::Doctor => doctor::run(),
        Task::Data(args) => data::run(&args),
        Task::Bench { filter } => cargo::bench(filter.as_deref()),
        Task::Compare(args) => compare::run(&args),
        Task::Pretrain(passed) => cargo::start("pretrain", passed.args),
        Task::Prob(passed) => cargo::start("prob", passed.args),
        Task::Lm(passed) => cargo::start("lm", passed.args),
        Task::Nn(passed) => cargo::start("nn", passed.args),
        Task::Cnp(passed) => cargo::start("cnp", passed.args),
    }
}
