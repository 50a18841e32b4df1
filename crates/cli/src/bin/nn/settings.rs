//! The options that `nn train` and `nn cv` share.

use anyhow::{Context, Result};
use nn::{
    Activation, Init, Loss, Model, ModelBuilder, OptimizerKind, OptimizerSettings, Precision,
    Schedule, Trainer, Training,
};

use super::training::Common;

#[derive(clap::Args)]
pub struct Settings {
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    steps: Steps,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
struct Columns {
    /// The column to predict; may be repeated
    #[arg(long, value_name = "COL")]
    target: Vec<String>,
    /// cross-entropy, binary-cross-entropy, squared-error or gaussian-likelihood [default: by the
    /// target]
    #[arg(long, value_name = "NAME")]
    loss: Option<Loss>,
    /// Leave this column out; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    ignore: Vec<String>,
    /// Take this column's numbers as categories; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    categorical: Vec<String>,
    /// Use this column's numbers even though they count the rows; may be repeated
    #[arg(long, value_name = "COL", requires = "target")]
    numeric: Vec<String>,
    /// Weigh each row's loss by this column
    #[arg(long, value_name = "COL", requires = "target")]
    weights: Option<String>,
    /// Hold out whole groups of rows, such as patients, which this column names; it is then no input
    #[arg(long, value_name = "COL", requires = "target", conflicts_with = "time")]
    group: Option<String>,
    /// Hold out the latest rows by this column
    #[arg(long, value_name = "COL", requires = "target")]
    time: Option<String>,
    /// The share of the rows that each network holds out, for early stopping and for prediction
    /// intervals [default: 0.1, or 0.15 for a plain MLP, up to 5,000 rows]
    #[arg(long, value_name = "SHARE")]
    hold_out: Option<f64>,
    /// Choose a class as if all were equally common; the probabilities stay true to the data
    #[arg(long)]
    balance: bool,
}

#[derive(clap::Args)]
#[command(
    next_help_heading = "A plain MLP, which any of these options chooses in place of the ensemble"
)]
struct Network {
    /// The hidden layers' widths, as in 256,128, or none for linear or logistic regression
    /// [default: 64,64; 256,256 from 128 inputs on; 512 for images]
    #[arg(long, value_name = "WIDTHS", value_parser = widths)]
    hidden: Option<Widths>,
    /// sigmoid, tanh, relu, gelu or silu [default: relu]
    #[arg(long, value_name = "NAME")]
    activation: Option<Activation>,
    /// The share of the hidden units dropped in training [default: 0; 0.3 for images]
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f64>,
    /// Normalise each hidden layer
    #[arg(long)]
    layer_norm: bool,
    /// Leave the biases out
    #[arg(long)]
    no_bias: bool,
    /// The first weights: torch, he, he-uniform, glorot, lecun or normal:STD_DEV [default: torch]
    #[arg(long, value_name = "NAME")]
    init: Option<Init>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
struct Steps {
    /// The most passes over the data [default: a few thousand steps for the ensemble; about 10,000
    /// steps, and at least 15, for a plain MLP; about 100 steps where L-BFGS finishes a linear model]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The rows of a step [default: 32 to 1,024 for the ensemble, by the table's size; for a plain
    /// MLP 32, or 128 from 10,000 rows on; 1,024 with no hidden layer]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// adam, adamw, sgd or nesterov; the ensemble's adam is adamw, and the last two choose a plain MLP
    #[arg(long, default_value_t, value_name = "NAME")]
    optimizer: OptimizerKind,
    /// [default: 0.005; 0.003 for a plain MLP, or 0.02 with no hidden layer; ten times that for sgd
    /// and nesterov]
    #[arg(long, alias = "lr", value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The momentum of sgd and nesterov, or Adam's first beta [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    momentum: Option<f64>,
    /// [default: 0.6 for the ensemble's adamw, or less from 3,000 rows on; otherwise 0, or 0.01 for
    /// adamw]
    #[arg(long, value_name = "DECAY")]
    weight_decay: Option<f64>,
    /// constant, cosine, one-cycle or step:EPOCHS:FACTOR [default: one-cycle; cosine for a plain MLP]
    #[arg(long, value_name = "NAME")]
    schedule: Option<Schedule>,
    /// Raise the learning rate over this many steps first
    #[arg(long, default_value_t = 0, value_name = "STEPS")]
    warm_up: usize,
    /// Scale the gradient down to this norm
    #[arg(long, value_name = "NORM")]
    clip: Option<f64>,
    /// Stop after this many epochs with no gain [default: 30% of the default epochs; 25%, and
    /// at least 10, for a plain MLP]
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

impl Settings {
    pub fn targets(&self) -> &[String] {
        &self.columns.target
    }

    pub fn builder(&self, common: &Common) -> ModelBuilder {
        self.columns.apply(
            self.network
                .apply(Model::builder().device(common.device).seed(common.seed))
                .for_optimizer(self.steps.optimizer),
        )
    }

    pub fn trainer<'a>(&self, training: &Training) -> Trainer<'a> {
        self.steps.trainer(training)
    }
}

impl Columns {
    fn apply(&self, builder: ModelBuilder) -> ModelBuilder {
        let builder = builder.ignore(&self.ignore).categorical(&self.categorical);
        let builder = builder.numeric(&self.numeric).balance_classes(self.balance);
        let builder = with(builder, self.loss, ModelBuilder::loss);
        let builder = with(builder, self.weights.as_ref(), ModelBuilder::weights);
        let builder = with(builder, self.group.as_ref(), ModelBuilder::split_by_group);
        let builder = with(builder, self.time.as_ref(), ModelBuilder::split_by_time);
        with(builder, self.hold_out, ModelBuilder::hold_out)
    }
}

impl Network {
    fn apply(&self, builder: ModelBuilder) -> ModelBuilder {
        let builder = builder.bias(!self.no_bias).layer_norm(self.layer_norm);
        let builder = with(builder, self.activation, ModelBuilder::activation);
        let builder =
            with(builder, self.hidden.clone(), |builder, widths| builder.hidden(widths.0));
        with(with(builder, self.dropout, ModelBuilder::dropout), self.init, ModelBuilder::init)
    }
}

impl Steps {
    fn trainer<'a>(&self, training: &Training) -> Trainer<'a> {
        let &Self { optimizer: kind, learning_rate, momentum, weight_decay, .. } = self;
        let optimizer =
            training.optimizer(OptimizerSettings { kind, learning_rate, momentum, weight_decay });
        let trainer =
            with(training.trainer().optimizer(optimizer), self.schedule, Trainer::schedule);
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
