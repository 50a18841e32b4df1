//! The settings of a model.

mod columns;
mod prepare;
mod split;

use credence_files::{AsTable, Typing};

pub use prepare::MAX_TABLE_ENTRIES;

use super::feature::Family;
use super::{OptimizerKind, Training};
use crate::{Activation, Device, Init, Loss, Result};

/// Settings for a [`Model`](super::Model).
///
/// A table gets the ensemble, unless one of the settings from [`hidden`](Self::hidden) to
/// [`for_optimizer`](Self::for_optimizer) asks for a plain MLP. See [`MlpBuilder`](crate::MlpBuilder) for those.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ModelBuilder {
    hidden: Option<Vec<usize>>,
    activation: Option<Activation>,
    no_bias: bool,
    layer_norm: bool,
    dropout: Option<f64>,
    init: Option<Init>,
    loss: Option<Loss>,
    hold_out: Option<f64>,
    balance: bool,
    weights: Option<String>,
    split: SplitBy,
    typing: Typing,
    device: Device,
    pub(super) seed: u64,
}

#[derive(Debug, Clone, Default)]
enum SplitBy {
    #[default]
    Class,
    Group(String),
    Time(String),
}

impl ModelBuilder {
    /// Sets the width of each hidden layer. With none it is linear or logistic regression. A plain
    /// MLP's default is two of 64 for a table, or of 256 from 128 inputs on, and one of 512 for images.
    pub fn hidden(self, widths: impl IntoIterator<Item = usize>) -> Self {
        Self { hidden: Some(widths.into_iter().collect()), ..self }
    }

    /// Sets the function after each hidden layer.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Sets whether the layers have biases.
    pub fn bias(self, bias: bool) -> Self {
        Self { no_bias: !bias, ..self }
    }

    /// Sets whether each hidden layer is normalised before its activation.
    pub fn layer_norm(self, layer_norm: bool) -> Self {
        Self { layer_norm, ..self }
    }

    /// Sets the dropout. The default is none for a table, and 0.3 for images.
    pub fn dropout(self, probability: f64) -> Self {
        Self { dropout: Some(probability), ..self }
    }

    /// Sets how the weights are first drawn.
    pub fn init(self, init: Init) -> Self {
        Self { init: Some(init), ..self }
    }

    /// Says which optimizer will train it. SGD gets a plain MLP, since the ensemble's embeddings
    /// rely on Adam to even out the sizes of their gradients.
    pub fn for_optimizer(self, kind: OptimizerKind) -> Self {
        let is_sgd = matches!(kind, OptimizerKind::Sgd | OptimizerKind::Nesterov);
        Self { activation: self.activation.or(is_sgd.then(Activation::default)), ..self }
    }

    /// Sets the loss, and with it whether the target is a class or a number. By default it is a
    /// class if it is text, has two values, or has up to ten whole ones with five rows for each.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss: Some(loss), ..self }
    }

    /// Sets the share, in [0, 1), of the rows that each network holds out for early stopping and for
    /// prediction intervals. The default is up to 5,000 rows: 0.1 for the ensemble from 20 rows on,
    /// 0.15 for a plain MLP from 50 rows on, and none with no hidden layer.
    pub fn hold_out(self, share: f64) -> Self {
        Self { hold_out: Some(share), ..self }
    }

    /// Holds out whole groups of rows, such as a patient's visits, which this column names. It is
    /// then no input, since the model is meant for new groups.
    pub fn split_by_group(self, column: impl Into<String>) -> Self {
        Self { split: SplitBy::Group(column.into()), ..self }
    }

    /// Holds out the latest rows by this column of times or numbers, which stays an input.
    pub fn split_by_time(self, column: impl Into<String>) -> Self {
        Self { split: SplitBy::Time(column.into()), ..self }
    }

    /// Weighs each row's loss by this column, whose numbers are at least 0.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { weights: Some(column.into()), ..self }
    }

    /// Sets whether a class is chosen as if all were equally common, which gives the best mean
    /// recall. The probabilities stay true to the data.
    pub fn balance_classes(self, balance: bool) -> Self {
        Self { balance, ..self }
    }

    /// Leaves these columns out. So are those that do not vary, or that name the rows.
    pub fn ignore(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.typing.ignored = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Takes these columns as categories, even if they hold numbers.
    pub fn categorical(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.typing.categorical = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Takes these columns as measurements, even if they count the rows.
    pub fn numeric(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.typing.numeric = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Sets where the weights live.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds the held-out rows, the first weights and the training.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Reads a table, from a path or from memory, to predict its column `target`.
    pub fn read_table(self, table: impl AsTable, target: &str) -> Result<Training> {
        self.read_table_for(table, &[target])
    }

    /// The same for several `targets`, which share one ensemble. They may mix classes and numbers,
    /// and a row may lack some of them.
    pub fn read_table_for(
        self,
        table: impl AsTable,
        targets: &[impl AsRef<str>],
    ) -> Result<Training> {
        let columns = self.read_columns(table, targets)?;
        self.prepare(&columns, &columns.rows)
    }

    /// The kind of model that a table gets.
    fn family(&self) -> Family {
        let Self { hidden, activation, no_bias, layer_norm, dropout, init, .. } = self;
        match (hidden.as_deref(), activation, no_bias, layer_norm, dropout, init) {
            (None, None, false, false, None, None) => Family::Ensemble,
            (Some([]), ..) => Family::Linear,
            _ => Family::Mlp,
        }
    }
}
