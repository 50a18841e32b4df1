//! The settings of a model, and from its encoded rows to one that is ready to train.

mod table;

use std::collections::BTreeMap;
use std::path::Path;

use credence_files::{Column, LabelledImages, MOST_LEVELS, Split, Typing, levels};
use ndarray::{Array2, Axis, aview1};
use rand::seq::SliceRandom;

pub use table::MAX_TABLE_ENTRIES;

use super::feature::Cell;
use super::optimum::Regression;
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
    typing: Typing,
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

    /// Reads the training images of a folder of IDX files, to predict their labels.
    pub fn read_images(self, folder: impl AsRef<Path>) -> Result<Training> {
        let images = LabelledImages::read(folder, Split::Train)?;
        let labels = Column::Numbers(images.labels.iter().map(|&label| label.into()).collect());
        let targets = self.as_target(labels, true);
        let rows = self.split(&targets)?;
        let width = images.height * images.width;
        let inputs = rows.each_ref().map(|rows| {
            let pixel = |(row, at)| f32::from(images.pixels[rows[row] * width + at]) / 255.0;
            Array2::from_shape_fn((rows.len(), width), |at: (usize, usize)| pixel(at))
        });
        let size = [images.height, images.width];
        self.finish(Inputs::Pixels(size), inputs, ("label", &targets), &rows, Vec::new())
    }

    /// Turns a target's numbers into categories where they stand for classes.
    fn as_target(&self, column: Column, known_classes: bool) -> Column {
        let Some(numbers) = column.numbers() else { return column };
        let like_classes = |values: Vec<f64>| {
            let whole = values.iter().all(|value| value.fract() == 0.0);
            values.len() == 2 || (whole && numbers.len() >= 5 * values.len())
        };
        let classify = match self.loss {
            Some(loss) => matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy),
            None => {
                known_classes
                    || levels(numbers.iter().copied(), MOST_LEVELS).is_some_and(like_classes)
            }
        };
        if classify {
            column.into_categories(usize::MAX, |class| class.to_string())
        } else {
            column
        }
    }

    /// The rows to train on and those to hold out. Each class keeps a row to train on.
    fn split(&self, targets: &Column) -> Result<[Vec<usize>; 2]> {
        let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for row in 0..targets.rows() {
            match Cell::of(targets, row) {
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
        encoded: [Array2<f32>; 2],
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
        let mlp = Mlp::builder(sizes.clone())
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

        let classes = target.classes().len();
        Error::check(!self.balance || classes > 0, "the target", name, "a class to balance")?;
        let dataset = |inputs: Array2<f32>, rows: &[usize]| -> Result<_> {
            let targets = target.encode(targets, rows);
            let mut data = match classes {
                0 => Dataset::values(&inputs, &aview1(&targets).insert_axis(Axis(1)))?,
                _ => {
                    Dataset::classes(&inputs, &Vec::from_iter(targets.iter().map(|&y| y as usize)))?
                }
            };
            let class_weights = self.balance.then(|| balanced(&targets, classes));
            if let Some(weights) = &class_weights {
                data = data.with_class_weights(weights)?;
            }
            Ok((data, Regression { inputs, targets, class_weights }))
        };
        let [first, second] = encoded;
        let held_out = (held > 0).then(|| dataset(second, &rows[1])).transpose()?.map(|it| it.0);
        let (data, regression) = dataset(first, &rows[0])?;
        let is_linear = matches!(inputs, Inputs::Columns(_)) && sizes.len() == 2;
        let regression = (is_linear && held == 0).then_some(regression);
        let description = Description { inputs, target, loss, history: History::default() };
        let model = Model { mlp, description };
        Ok(Training {
            model,
            data,
            held_out,
            regression,
            notes,
            warnings: Vec::new(),
            seed: self.seed,
        })
    }
}

/// The weights under which each of the `classes` counts the same among the `targets`.
fn balanced(targets: &[f32], classes: usize) -> Vec<f64> {
    let mut counts = vec![0.0_f64; classes];
    targets.iter().for_each(|&class| counts[class as usize] += 1.0);
    counts.into_iter().map(|count| count.max(1.0).recip()).collect()
}
