//! The settings of a model, and from its encoded rows to one that is ready to train.

mod table;

use std::collections::BTreeMap;
use std::path::Path;

use credence_files::{LabelledImages, Split};
use rand::seq::SliceRandom;
use tch::{Kind, Tensor};

pub use table::MAX_TABLE_ENTRIES;

use super::column::{Column, few_values};
use super::feature::Cell;
use super::{Description, Inputs, Model, Target, Training};
use crate::{Activation, Dataset, Device, Error, History, Init, Loss, Mlp, Result, Rng};

/// Settings for a [`Model`]. See [`MlpBuilder`](crate::MlpBuilder) for those of its network.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ModelBuilder {
    hidden: Option<Vec<usize>>,
    activation: Activation,
    no_bias: bool,
    layer_norm: bool,
    dropout: Option<f64>,
    init: Init,
    loss: Option<Loss>,
    hold_out: Option<f64>,
    balance: bool,
    ignored: Vec<String>,
    categorical: Vec<String>,
    device: Device,
    seed: u64,
}

impl ModelBuilder {
    /// Sets the width of each hidden layer. With none it is linear or logistic regression. The
    /// default is two of 64 for a table, or of 256 from 128 inputs on, and one of 512 for images.
    pub fn hidden(self, widths: impl IntoIterator<Item = usize>) -> Self {
        Self { hidden: Some(widths.into_iter().collect()), ..self }
    }

    /// Sets the function after each hidden layer.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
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
        Self { init, ..self }
    }

    /// Sets the loss, and with it whether the target is a class or a number. By default it is a
    /// class if it is text, has two values, or has up to ten whole ones with five rows for each.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss: Some(loss), ..self }
    }

    /// Sets the share, in [0, 1), of each class's rows that is held out for early stopping. The
    /// default is 0.15, up to 5,000 rows; and none below 50 rows or with no hidden layer.
    pub fn hold_out(self, share: f64) -> Self {
        Self { hold_out: Some(share), ..self }
    }

    /// Sets whether each class weighs the same in the loss, however many rows it has.
    pub fn balance_classes(self, balance: bool) -> Self {
        Self { balance, ..self }
    }

    /// Leaves these columns out. So are those that do not vary, or that name the rows.
    pub fn ignore(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignored: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Takes these columns as categories, even if they hold numbers.
    pub fn categorical(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { categorical: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets where the weights live.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds the held-out rows, the first weights and the training.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Reads the training images of a folder of IDX files, to predict their labels.
    pub fn read_images(self, folder: impl AsRef<Path>) -> Result<Training> {
        let images = LabelledImages::read(folder, Split::Train)?;
        let labels = Column::Numbers(images.labels.iter().map(|&label| label.into()).collect());
        let targets = self.as_target(labels, true);
        let rows = self.split(&targets)?;
        let shape = [images.labels.len(), images.height * images.width].map(|size| size as i64);
        let pixels = Tensor::from_slice(&images.pixels).view(shape);
        let inputs = rows.each_ref().map(|rows| {
            let rows: Vec<i64> = rows.iter().map(|&row| row as i64).collect();
            pixels
                .index_select(0, &Tensor::from_slice(&rows))
                .to_kind(Kind::Float)
                .g_div_scalar_(255)
        });
        let size = [images.height, images.width];
        self.finish(Inputs::Pixels(size), inputs, ("label", &targets), &rows, Vec::new())
    }

    /// Turns a target's numbers into categories where they stand for classes.
    fn as_target(&self, column: Column, known_classes: bool) -> Column {
        let Column::Numbers(numbers) = &column else { return column };
        let like_classes = |values: Vec<f64>| {
            let whole = values.iter().all(|value| value.fract() == 0.0);
            values.len() == 2 || (whole && numbers.len() >= 5 * values.len())
        };
        let classify = match self.loss {
            Some(loss) => matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy),
            None => known_classes || few_values(numbers, 10).is_some_and(like_classes),
        };
        if classify { column.into_categories() } else { column }
    }

    /// The rows to train on and those to hold out. Each class keeps a row to train on.
    fn split(&self, targets: &Column) -> Result<[Vec<usize>; 2]> {
        let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for row in 0..targets.rows() {
            match targets.cell(row) {
                Cell::Missing => {}
                Cell::Number(_) => groups.entry("").or_default().push(row),
                Cell::Text(class) => groups.entry(class).or_default().push(row),
            }
        }
        let count: usize = groups.values().map(Vec::len).sum();
        Error::check(count > 1, "the count of rows with a target", count, "at least 2")?;
        let share = self.hold_out.unwrap_or(match count < 50 || self.hidden == Some(Vec::new()) {
            true => 0.0,
            false => (5000.0 / count as f64).min(0.15),
        });
        Error::check((0.0..1.0).contains(&share), "the held-out share", share, "in [0, 1)")?;
        let (mut rng, mut rows) = (Rng::new(self.seed), [Vec::new(), Vec::new()]);
        for mut group in groups.into_values() {
            group.shuffle(&mut rng);
            let held = ((share * group.len() as f64).round() as usize).min(group.len() - 1);
            rows[1].extend(group.drain(..held));
            rows[0].extend(group);
        }
        rows.iter_mut().for_each(|rows| rows.sort_unstable());
        Ok(rows)
    }

    fn finish(
        self,
        inputs: Inputs,
        encoded: [Tensor; 2],
        (name, targets): (&str, &Column),
        rows: &[Vec<usize>; 2],
        mut notes: Vec<String>,
    ) -> Result<Training> {
        let target = Target::learn(name, targets, &rows[0])?;
        let loss = self.loss.unwrap_or(match target.classes().len() {
            0 => Loss::SquaredError,
            2 => Loss::BinaryCrossEntropy,
            _ => Loss::CrossEntropy,
        });
        let unsuited = || Error::Data(format!("the loss {loss} does not suit {target}"));
        let outputs = target.outputs(loss).ok_or_else(unsuited)?;
        let (hidden, dropout) = match (&inputs, inputs.width()) {
            (Inputs::Pixels(_), _) => (vec![512], 0.3),
            (_, width) => (vec![if width < 128 { 64 } else { 256 }; 2], 0.0),
        };
        let sizes = [vec![inputs.width()], self.hidden.unwrap_or(hidden), vec![outputs]].concat();
        let mlp = Mlp::builder(sizes)
            .activation(self.activation)
            .bias(!self.no_bias)
            .layer_norm(self.layer_norm)
            .dropout(self.dropout.unwrap_or(dropout))
            .init(self.init)
            .device(self.device)
            .seed(self.seed)
            .build()?;

        let [trained, held] = rows.each_ref().map(Vec::len);
        notes.insert(0, format!("predicting {target}, with the loss {loss}"));
        let unused = targets.rows() - trained - held;
        notes.extend((unused > 0).then(|| format!("rows with no target are left out: {unused}")));
        notes.push(format!("{trained} rows train {mlp}; {held} are held out"));

        let dataset = |inputs: Tensor, rows: &[usize]| {
            let data = Dataset::new([inputs, target.encode(targets, rows)])?;
            if !self.balance {
                return Ok(data);
            }
            Error::check(!target.classes().is_empty(), "the target", name, "a class to balance")?;
            let counts = data.tensors()[1].bincount(None::<Tensor>, target.classes().len() as i64);
            data.with_class_weights(&Vec::<f64>::try_from(counts.clamp_min(1).reciprocal())?)
        };
        let [first, second] = encoded;
        let data = dataset(first, &rows[0])?;
        let held_out = (held > 0).then(|| dataset(second, &rows[1])).transpose()?;
        let description = Description { inputs, target, loss, history: History::default() };
        Ok(Training { model: Model { mlp, description }, data, held_out, notes, seed: self.seed })
    }
}
