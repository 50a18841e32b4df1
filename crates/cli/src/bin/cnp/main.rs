//! The `cnp` program: train a neural process on images, score it, and fill images in.

mod complete;
#[path = "../nn/training.rs"]
mod training;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use cnp::{Cnp, Images, Rng, Score, Split};
use credence_cli::progress;
use serde_json::json;

use training::{Common, Destination, print_figures};

/// Trains and uses neural processes, which predict a function from a few of its points.
#[derive(Parser)]
#[command(name = "cnp", version, after_help = "Example: cnp train mnist/ -o digits.safetensors")]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Train on the training split of a folder of images
    #[command(after_help = "Example: cnp train faces/ --steps 4000 -o faces.safetensors")]
    Train {
        /// A folder of IDX files, or of PNG and JPEG files, which are squashed to 32x32
        data: PathBuf,
        /// How many steps to take, each on 16 images
        #[arg(long, default_value_t = 10_000)]
        steps: usize,
        /// The width of the layers
        #[arg(long, default_value_t = 128)]
        width: usize,
        #[command(flatten)]
        destination: Destination,
    },
    /// Score a model on the test split: it sees some random pixels, and predicts the rest
    #[command(after_help = "Example: cnp eval faces.safetensors faces/ --context 100")]
    Eval {
        /// The model file
        model: PathBuf,
        /// The folder of images
        data: PathBuf,
        /// How many pixels the model sees
        #[arg(long, value_name = "N")]
        context: usize,
        /// How many times an image and its context are drawn
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
        draws: u64,
    },
    /// Fill in an image from some of its pixels
    #[command(
        after_help = "Example: cnp complete faces.safetensors me.jpg --pixels 100 -o out.png"
    )]
    Complete(complete::Args),
}

fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    common.run(matches!(command, Command::Train { .. }), |common| run(command, common))
}

fn run(command: Command, common: &Common) -> Result<()> {
    match command {
        Command::Train { data, steps, width, destination } => {
            destination.check(&data)?;
            let images = read(&data, Split::Train)?;
            let builder = Cnp::builder_for_images(&images).width(width);
            let mut model = builder.device(common.device).seed(common.seed).build()?;
            let outcome = model.fit(&images, steps, destination.watch(Cnp::trainer(), common)?);
            let save = |path: &Path| Ok(model.save(path)?);
            let history = match outcome {
                Err(cnp::Error::Nn(error)) => return destination.rescue(error, save),
                other => other?,
            };
            destination.finish(&history, save)?;
            let figures = json!({"images": images.count(), "ln_likelihood": -history.last_loss()});
            print_figures(&figures, common)
        }
        Command::Eval { model, data, context, draws } => {
            let model = Cnp::load(model, common.device)?;
            let images = read(&data, Split::Test)?.with_channels(model.outputs())?;
            let mut rng = Rng::new(common.seed);
            let draws = progress::steps("scoring", draws).wrap_iter(0..draws);
            let scores = draws.map(|_| model.score(&images.task(context, &mut rng)?));
            let score = Score::mean(&scores.collect::<cnp::Result<Vec<_>>>()?);
            let figures = json!({
                "ln_likelihood": score.ln_likelihood,
                "rmse": score.rmse(),
                "coverage_95": score.coverage_95,
            });
            print_figures(&figures, common)
        }
        Command::Complete(args) => complete::run(&args, common),
    }
}

fn read(folder: &Path, split: Split) -> Result<Images> {
    let bar = progress::steps("reading images", 0);
    Ok(Images::read(folder, split, |total| progress::count(&bar, total))?)
}
