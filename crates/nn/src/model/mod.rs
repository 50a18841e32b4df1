//! A network together with all that turns a file's rows into its inputs, and its outputs into answers.

mod builder;
mod categories;
mod coefficients;
mod cross_validation;
mod evaluation;
mod feature;
mod file;
mod importance;
mod intervals;
mod knots;
mod onnx;
mod optimum;
mod rows;
mod target;
mod training;
mod warning;

use std::ops::Range;

use credence_files::AsTable;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use builder::{MAX_TABLE_ENTRIES, ModelBuilder};
pub use coefficients::Coefficients;
pub use cross_validation::CrossValidation;
pub use evaluation::{Baseline, ClassScores, Coverage, Detail, Evaluation, Residuals, Sample};
pub use feature::Cell;
pub use importance::Importance;
pub use target::{MAX_CLASSES, Prediction, Target};
pub use training::{OptimizerKind, OptimizerSettings, Training};
pub use warning::{Doubt, Warning};

use crate::ensemble::Ensemble;
use crate::{Error, History, Loss, Mlp, Result};
use feature::{Encoding, Feature};

/// Predicts columns of a table from the others, or the class of an IDX image.
///
/// By default a table gets an ensemble of networks on learnt embeddings of its columns, and images
/// get a plain [`Mlp`].
/// It holds the scaling, the categories and the column names that it learnt from its training
/// rows, so it takes and gives the data's own units.
///
/// ```
/// use nn::{Model, Prediction, Table};
///
/// let vehicles = (0..60).map(|kg| if kg < 30 { "bike" } else { "van" });
/// let parcels = Table::new().with_column("kg", 0..60)?.with_column("vehicle", vehicles)?;
///
/// let training = Model::builder().read_table(&parcels, "vehicle")?; // or "parcels.csv"
/// let trainer = training.trainer();
/// let model = training.fit(trainer)?;
/// assert!(model.evaluate(&parcels)?.accuracy() > Some(0.9));
/// let Prediction::Class { name, .. } = model.predict_row(&[("kg", 55.0.into())])? else { panic!() };
/// assert_eq!(name, "van");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Model {
    network: Network,
    inputs: Inputs,
    /// There is at least one, and their outputs follow each other.
    targets: Vec<Target>,
    history: History,
}

#[derive(Debug)]
enum Network {
    Plain(Mlp),
    Ensemble(Ensemble),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Inputs {
    Columns(Vec<Feature>),
    /// The height and width. Each pixel is divided by 255.
    Pixels([usize; 2]),
}

/// The share of the targets that a prediction interval holds, unless another is asked for.
pub const DEFAULT_LEVEL: f64 = 0.95;

impl Model {
    /// Starts a model. Whatever is not set is chosen to suit the data.
    pub fn builder() -> ModelBuilder {
        ModelBuilder::default()
    }

    /// Its network, unless it is an ensemble.
    pub fn mlp(&self) -> Option<&Mlp> {
        if let Network::Plain(mlp) = &self.network { Some(mlp) } else { None }
    }

    /// The columns that it predicts. There is at least one.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The name of the first column that it predicts.
    pub fn target(&self) -> &str {
        self.targets[0].name()
    }

    /// The names of the columns that it predicts from, or none if it takes images.
    pub fn columns(&self) -> Vec<&str> {
        self.inputs.features().iter().map(|feature| feature.name.as_str()).collect()
    }

    /// The names of its first target's classes, or none if that is a number.
    pub fn classes(&self) -> &[String] {
        self.targets[0].classes()
    }

    /// The loss of its first target.
    pub fn loss(&self) -> Loss {
        self.targets[0].loss
    }

    /// The name in a table of results for `what` it says of `target`, such as `low`. Where there are
    /// several targets it is `price_low`.
    pub fn result_name(&self, target: &Target, what: &str) -> String {
        if self.targets.len() == 1 { what.into() } else { format!("{}_{what}", target.name()) }
    }

    /// How its training went. A regression trains on the standardised target. An ensemble's losses
    /// are the means of its members' own, and the ensemble does better than those.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// A loss of the [`history`](Self::history), in the data's units. That of several targets has
    /// no such units, and stays as it is.
    pub fn in_data_units(&self, loss: f64) -> f64 {
        if let [target] = &self.targets[..] { target.unscale(loss) } else { loss }
    }

    /// Predicts from one row's cells, which are matched to its columns by name. A model of several
    /// targets needs [`predict_batches`](Self::predict_batches).
    pub fn predict_row(&self, cells: &[(&str, Cell)]) -> Result<Prediction<'_>> {
        let (target, Inputs::Columns(features)) = (self.only_target()?, &self.inputs) else {
            return Err(Error::Data("this model takes images, not a table's rows".into()));
        };
        let names: Vec<&str> = cells.iter().map(|(name, _)| *name).collect();
        let mut inputs = Vec::new();
        for feature in features {
            let at = credence_files::find_name(&feature.name, &names);
            let fault = |problem| Error::Data(format!("the column `{}` {problem}", feature.name));
            feature
                .encode(cells[at.ok_or_else(|| fault("is absent"))?].1, &mut inputs)
                .map_err(fault)?;
        }
        Ok(target.predict(self.outputs(&inputs)?.as_slice().expect("a new array is contiguous")))
    }

    /// Predicts each row of a table in constant memory, or each test image of an IDX folder.
    /// `each` gets the row's cells from the columns `keep`, and the prediction. The result is
    /// what the user should know, such as how many cells held a new category.
    pub fn predict<E: From<Error>>(
        &self,
        table: impl AsTable,
        keep: &[String],
        mut each: impl FnMut(&[String], Prediction) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Warning>, E> {
        self.only_target()?;
        self.predict_batches(table, keep, |rows| {
            rows.into_iter().try_for_each(|(kept, mut only)| each(kept, only.remove(0)))
        })
    }

    /// The same, but `each` gets some rows at a time, with a prediction for each target. A batch
    /// ends early when a pipe pauses, so flushing after each one answers every row as it arrives.
    pub fn predict_batches<E: From<Error>>(
        &self,
        table: impl AsTable,
        keep: &[String],
        mut each: impl FnMut(Vec<(&[String], Vec<Prediction>)>) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Warning>, E> {
        self.scan(table.source(), keep, false, |batch| {
            let outputs = self.outputs(&batch.inputs)?;
            let row = |(row, outputs): (usize, &[f32])| {
                let predictions = self.heads().map(|(target, at)| target.predict(&outputs[at]));
                (&batch.kept[row * keep.len()..][..keep.len()], predictions.collect())
            };
            each(rows_of(&outputs).enumerate().map(row).collect())
        })
    }

    /// The network's outputs for encoded rows, one after the other.
    fn outputs(&self, inputs: &[f32]) -> Result<Array2<f32>> {
        let shape = (inputs.len() / self.inputs.width(), self.inputs.width());
        let inputs = ArrayView2::from_shape(shape, inputs).expect("the rows are whole");
        match &self.network {
            Network::Plain(mlp) => mlp.predict(&inputs),
            Network::Ensemble(ensemble) => Ok(ensemble.predict(inputs)),
        }
    }

    fn heads(&self) -> impl Iterator<Item = (&Target, Range<usize>)> {
        self.targets.iter().zip(consecutive(self.targets.iter().map(Target::outputs)))
    }

    fn only_target(&self) -> Result<&Target> {
        let problem = "this model has several targets, so call `predict_batches` or `evaluate_all`";
        let only = self.targets.first().filter(|_| self.targets.len() == 1);
        only.ok_or_else(|| Error::Data(problem.into()))
    }

    /// Its network, if that has no hidden layer.
    fn linear(&self) -> Option<&Mlp> {
        self.mlp().filter(|mlp| mlp.architecture().sizes.len() == 2)
    }
}

impl Inputs {
    fn features(&self) -> &[Feature] {
        if let Self::Columns(features) = self { features } else { &[] }
    }

    fn categorical_columns(&self) -> usize {
        self.features().iter().filter(|it| matches!(it.encoding, Encoding::Category(_))).count()
    }

    fn width(&self) -> usize {
        match self {
            Self::Columns(features) => features.iter().map(Feature::width).sum(),
            Self::Pixels([height, width]) => height.saturating_mul(*width),
        }
    }
}

/// Ranges of these `lengths` that follow each other from 0.
fn consecutive(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

fn rows_of(outputs: &Array2<f32>) -> impl Iterator<Item = &[f32]> {
    outputs.as_slice().expect("a new array is contiguous").chunks_exact(outputs.ncols())
}
