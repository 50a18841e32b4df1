//! The `nn` program: train, score and use an MLP.

mod training;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use credence_cli::print;
use ndarray::Array2;
use nn::{Adam, Dataset, LabelledImages, Loss, Mlp, Schedule, Split, Trainer};
use serde_json::json;

use training::{Common, Destination, print_figures};

/// Trains and uses small neural networks.
#[derive(Parser)]
#[command(name = "nn", version, after_help = "Example: nn train mnist/ -o digits.safetensors")]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Train a classifier on the training split of a folder of IDX files
    #[command(after_help = "Example: nn train mnist/ --hidden 256,128 -o digits.safetensors")]
    Train {
        /// The folder
        data: PathBuf,
        /// The width of each hidden layer
        #[arg(long, value_delimiter = ',', default_value = "256")]
        hidden: Vec<usize>,
        /// How many passes over the data
        #[arg(long, default_value_t = 10)]
        epochs: usize,
        #[command(flatten)]
        destination: Destination,
    },
    /// Score a model on the test split
    #[command(after_help = "Example: nn eval digits.safetensors mnist/")]
    Eval(Use),
    /// Print the class of each image of the test split
    #[command(after_help = "Example: nn predict digits.safetensors mnist/")]
    Predict(Use),
}

#[derive(clap::Args)]
struct Use {
    /// The model file
    model: PathBuf,
    /// The folder of IDX files
    data: PathBuf,
}

fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    credence_cli::run(|| run(command, &common.apply()?))
}

fn run(command: Command, common: &Common) -> Result<()> {
    let test = |folder: &Path| Dataset::images(&LabelledImages::read(folder, Split::Test)?);
    match command {
        Command::Train { data, hidden, epochs, destination } => {
            let images = LabelledImages::read(data, Split::Train)?;
            let classes = images.labels.iter().max().map_or(0, |&last| usize::from(last) + 1);
            let sizes = [vec![images.height * images.width], hidden, vec![classes]].concat();
            let mut mlp = Mlp::builder(sizes).device(common.device).seed(common.seed).build()?;
            let trainer = Trainer::new(Adam::new(3e-3)).schedule(Schedule::Cosine).batch_size(128);
            let trainer = destination.watch(trainer.epochs(epochs), common)?;
            let history = trainer.fit(&mut mlp, Loss::CrossEntropy, &Dataset::images(&images)?)?;
            destination.finish(&history, |path| Ok(mlp.save(path)?))?;
            print_figures(
                &json!({"epochs": history.epochs.len(), "loss": history.last_loss()}),
                common,
            )
        }
        Command::Eval(Use { model, data }) => {
            let score =
                Mlp::load(model, common.device)?.evaluate(Loss::CrossEntropy, &test(&data)?)?;
            print_figures(&json!({"loss": score.loss, "accuracy": score.accuracy}), common)
        }
        Command::Predict(Use { model, data }) => {
            let pixels: Array2<f32> = nn::to_array(&test(&data)?.tensors()[0])?;
            for logits in Mlp::load(model, common.device)?.predict(&pixels)?.rows() {
                let class = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
                print(if common.json { json!({"prediction": class}) } else { json!(class) })?;
            }
            Ok(())
        }
    }
}
