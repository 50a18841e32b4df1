//! `nn train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use credence_cli::arguments::usage;
use credence_cli::{TableFormat, print, table};
use nn::{
    Activation, Init, Loss, Model, ModelBuilder, OptimizerKind, OptimizerSettings, Precision,
    Schedule, Trainer, Training,
};
use serde_json::{Map, Value, json};

use super::training::{Common, Destination, note, print_figures, significant, warn};

#[derive(clap::Args)]
pub struct Args {
    /// A table, or a folder of IDX files
    data: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    format: TableFormat,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
struct Columns {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// Leave this column out; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    ignore: Vec<String>,
    /// Take this column's numbers as categories; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    categorical: Vec<String>,
    /// Use this column's numbers even though they count the rows; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    numeric: Vec<String>,
    /// The share of the rows held out for early stopping [default: 0.15, up to 5,000 rows]
    #[arg(long, value_name = "SHARE")]
    hold_out: Option<f64>,
    /// Weigh the classes equally, however many rows each has
    #[arg(long)]
    balance: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
struct Network {
    /// The hidden layers' widths, as in 256,128, or none for linear or logistic regression
    /// [default: 64,64; 256,256 from 128 inputs on; 512 for images]
    #[arg(long, value_name = "WIDTHS", value_parser = widths)]
    hidden: Option<Widths>,
    /// sigmoid, tanh, relu, gelu or silu
    #[arg(long, default_value_t, value_name = "NAME")]
    activation: Activation,
    /// The share of the hidden units dropped in training [default: 0; 0.3 for images]
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f64>,
    /// Normalise each hidden layer
    #[arg(long)]
    layer_norm: bool,
    /// Leave the biases out
    #[arg(long)]
    no_bias: bool,
    /// The first weights: torch, he, he-uniform, glorot, lecun or normal:STD_DEV
    #[arg(long, default_value = "torch", value_name = "NAME")]
    init: Init,
    /// cross-entropy, binary-cross-entropy, squared-error or gaussian-likelihood [default: by the
    /// target]
    #[arg(long, value_name = "NAME")]
    loss: Option<Loss>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
struct Steps {
    /// The most passes over the data [default: about 10,000 steps, and at least 15; about 100 steps
    /// where L-BFGS finishes a linear model]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The rows of a step [default: 32; 128 from 10,000 rows on; 1,024 with no hidden layer]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// adam, adamw, sgd or nesterov
    #[arg(long, default_value_t, value_name = "NAME")]
    optimizer: OptimizerKind,
    /// [default: 0.003, or 0.02 with no hidden layer; ten times that for sgd and nesterov]
    #[arg(long, alias = "lr", value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The momentum of sgd and nesterov, or Adam's first beta [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    momentum: Option<f64>,
    /// [default: 0; 0.01 for adamw]
    #[arg(long, value_name = "DECAY")]
    weight_decay: Option<f64>,
    /// constant, cosine or step:EPOCHS:FACTOR
    #[arg(long, default_value = "cosine", value_name = "NAME")]
    schedule: Schedule,
    /// Raise the learning rate over this many steps first
    #[arg(long, default_value_t = 0, value_name = "STEPS")]
    warm_up: usize,
    /// Scale the gradient down to this norm
    #[arg(long, value_name = "NORM")]
    clip: Option<f64>,
    /// Stop after this many epochs with no gain [default: a quarter of the default epochs, and at
    /// least 10]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Take the rows in the file's order
    #[arg(long)]
    no_shuffle: bool,
    /// What a GPU's large products may round to: f32, tf32 or bf16
    #[arg(long, default_value_t, value_name = "NAME")]
    precision: Precision,
}

#[derive(Clone)]
struct Widths(Vec<usize>);

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let Args { data, destination, columns, network, steps, format } = args;
    destination.check(data)?;
    let builder = network.apply(Model::builder().device(common.device).seed(common.seed));
    let builder = builder.ignore(&columns.ignore).categorical(&columns.categorical);
    let builder = builder.numeric(&columns.numeric);
    let builder =
        with(builder, columns.hold_out, ModelBuilder::hold_out).balance_classes(columns.balance);
    let mut training = match (&columns.target, data.is_dir()) {
        (Some(target), false) => builder.read_table(format.source(data), target)?,
        (None, true) => builder.read_images(data)?,
        _ => {
            return Err(usage("DATA must be a table with --target COL, or a folder without it"));
        }
    };
    let trainer = destination.watch(steps.trainer(&training), common)?;
    training.notes().iter().for_each(note);
    training.warnings().iter().for_each(warn);
    let said = training.warnings().len();
    let (outcome, model) = (training.fit_in_place(trainer), training.model());
    let save = |path: &Path| Ok(model.save(path)?);
    outcome.or_else(|error| destination.rescue(error, save))?;
    training.warnings()[said..].iter().for_each(warn);
    destination.finish(model.history(), save)?;
    report(model, common)
}

fn report(model: &Model, common: &Common) -> Result<()> {
    let history = model.history();
    let kept = history.best().or(history.epochs.last()).context("no epoch was finished")?;
    let mut figures =
        json!({"epochs": history.epochs.len(), "loss": model.in_data_units(kept.loss)});
    if let Some(score) = kept.validation {
        let loss = model.in_data_units(score.loss);
        figures["best_epoch"] = kept.number.into();
        figures["held_out_loss"] = loss.into();
        if let Some(accuracy) = score.accuracy {
            figures["held_out_accuracy"] = accuracy.into();
        } else if model.loss() == Loss::SquaredError {
            figures["held_out_rmse"] = loss.sqrt().into();
        }
    }
    let Some(found) = model.coefficients()? else { return print_figures(&figures, common) };
    if common.json {
        let by_term = |values: ndarray::ArrayView1<f64>| -> Value {
            found.terms.iter().cloned().zip(values.to_vec()).collect()
        };
        let by_output =
            found.outputs.iter().cloned().zip(found.values.columns().into_iter().map(by_term));
        figures["coefficients"] = by_output.collect::<Map<_, _>>().into();
        return print_figures(&figures, common);
    }
    print_figures(&figures, common)?;
    let rows = found.terms.iter().zip(found.values.rows()).map(|(term, values)| {
        Vec::from_iter([term.clone()].into_iter().chain(values.map(|&value| significant(value))))
    });
    Ok(print(format_args!("\n{}", table([&["term".into()], &found.outputs[..]].concat(), rows)))?)
}

impl Network {
    fn apply(&self, builder: ModelBuilder) -> ModelBuilder {
        let builder = builder.activation(self.activation).bias(!self.no_bias);
        let builder = builder.layer_norm(self.layer_norm).init(self.init);
        let builder =
            with(builder, self.hidden.clone(), |builder, widths| builder.hidden(widths.0));
        with(with(builder, self.dropout, ModelBuilder::dropout), self.loss, ModelBuilder::loss)
    }
}

impl Steps {
    fn trainer<'a>(&self, training: &Training) -> Trainer<'a> {
        let &Self { optimizer: kind, learning_rate, momentum, weight_decay, .. } = self;
        let optimizer =
            training.optimizer(OptimizerSettings { kind, learning_rate, momentum, weight_decay });
        let trainer = training.trainer().optimizer(optimizer).schedule(self.schedule);
        let trainer =
            trainer.warm_up(self.warm_up).shuffle(!self.no_shuffle).precision(self.precision);
        let trainer = with(trainer, self.epochs, Trainer::epochs);
        let trainer = with(trainer, self.batch_size, Trainer::batch_size);
        with(with(trainer, self.clip, Trainer::clip_norm), self.patience, Trainer::early_stopping)
    }
}

/// Applies a setting if it was given.
fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

fn widths(text: &str) -> Result<Widths> {
    if ["none", "0", ""].contains(&text) {
        return Ok(Widths(Vec::new()));
    }
    let widths: Result<_, _> = text.split(',').map(|width| width.trim().parse()).collect();
    widths.map(Widths).context("write whole numbers such as 256,128, or none")
}
