//! `cargo xtask pretrain`: trains the built-in model of `cnp` on synthetic series.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use cnp::{Cnp, Device};

/// Trains cnp's built-in model on synthetic series. The same command resumes a stopped run.
#[derive(Parser)]
#[command(bin_name = "cargo xtask pretrain", after_help = "Example: cargo xtask pretrain")]
struct Args {
    /// The model file to write. Until it is written, FILE.checkpoint holds the training
    #[arg(
        short,
        long,
        value_name = "FILE",
        default_value = "crates/cnp/src/pretrained/model.safetensors"
    )]
    output: PathBuf,

    /// How many steps to take
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    steps: usize,

    /// How many tasks a step takes
    #[arg(long, value_name = "N", default_value_t = 32)]
    batch_size: usize,

    /// The width of the layers, a multiple of 16
    #[arg(long, value_name = "N", default_value_t = 64)]
    width: usize,

    /// How many layers there are
    #[arg(long, value_name = "N", default_value_t = 4)]
    layers: usize,

    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: Device,
}

fn main() -> ExitCode {
    credence_cli::run(|| run(&Args::parse()))
}

fn run(args: &Args) -> Result<()> {
    let builder = Cnp::builder(1, 1).width(args.width).layers(args.layers);
    let mut model = builder.device(args.device).build()?;
    let (checkpoint, start) = (args.output.with_added_extension("checkpoint"), Instant::now());
    let trainer = Cnp::pretrainer().batch_size(args.batch_size).checkpoint(&checkpoint);
    let trainer = trainer.on_epoch(|epoch| {
        credence_cli::report(format_args!("{epoch}, after {:.0?}", start.elapsed()));
    });
    model.pretrain(args.steps, trainer)?.notices.iter().for_each(credence_cli::note);
    model.save(&args.output)?;
    Ok(std::fs::remove_file(checkpoint)?)
}
