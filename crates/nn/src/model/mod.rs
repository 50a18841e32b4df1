//! An MLP together with all that turns a file's rows into its inputs, and its outputs into answers.

mod builder;
mod coefficients;
mod evaluation;
mod feature;
mod optimum;
mod rows;
mod target;
mod training;
mod warning;

use std::path::Path;

use credence_files::AsTable;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub use builder::{MAX_TABLE_ENTRIES, ModelBuilder};
pub use coefficients::Coefficients;
pub use evaluation::{Detail, Evaluation, Residuals};
pub use feature::Cell;
pub use target::{MAX_CLASSES, Prediction};
pub use training::{OptimizerKind, OptimizerSettings, Training};
pub use warning::{Doubt, Warning};

use crate::store::{self, Stored};
use crate::{Architecture, Device, Error, History, Loss, Mlp, MlpBuilder, Result};
use feature::{Encoding, Feature};
use target::Target;

/// Predicts one column of a table from the others, or the class of an IDX image.
///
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
    mlp: Mlp,
    description: Description,
}

#[derive(Debug, Serialize, Deserialize)]
struct Description {
    inputs: Inputs,
    target: Target,
    loss: Loss,
    history: History,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Inputs {
    Columns(Vec<Feature>),
    /// The height and width. Each pixel is divided by 255.
    Pixels([usize; 2]),
}

#[derive(Serialize, Deserialize)]
struct Header<A, D> {
    architecture: A,
    #[serde(flatten)]
    description: D,
}

const KIND: &str = "model";

impl Model {
    /// Starts a model. Whatever is not set is chosen to suit the data.
    pub fn builder() -> ModelBuilder {
        ModelBuilder::default()
    }

    /// Its network.
    pub fn mlp(&self) -> &Mlp {
        &self.mlp
    }

    /// The name of the column that it predicts.
    pub fn target(&self) -> &str {
        self.description.target.name()
    }

    /// The names of the columns that it predicts from, or none if it takes images.
    pub fn columns(&self) -> Vec<&str> {
        let Inputs::Columns(features) = &self.description.inputs else { return Vec::new() };
        features.iter().map(|feature| feature.name.as_str()).collect()
    }

    /// The names of its classes, or none if it predicts a number.
    pub fn classes(&self) -> &[String] {
        self.description.target.classes()
    }

    /// What it was trained to minimise.
    pub fn loss(&self) -> Loss {
        self.description.loss
    }

    /// How its training went. A regression trains on the standardised target.
    pub fn history(&self) -> &History {
        &self.description.history
    }

    /// A loss of the [`history`](Self::history), in the data's units.
    pub fn in_data_units(&self, loss: f64) -> f64 {
        self.description.target.unscale(self.loss(), loss)
    }

    /// Predicts from one row's cells, which are matched to its columns by name.
    pub fn predict_row(&self, cells: &[(&str, Cell)]) -> Result<Prediction<'_>> {
        let Inputs::Columns(features) = &self.description.inputs else {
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
        let outputs = self.outputs(inputs)?;
        Ok(self.prediction(outputs.as_slice().expect("a new array is contiguous")))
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
        self.predict_batches(table, keep, |rows| {
            rows.into_iter().try_for_each(|(kept, prediction)| each(kept, prediction))
        })
    }

    /// The same, but `each` gets some rows at a time. A batch ends early when a pipe pauses, so
    /// flushing after each one answers every row as it arrives.
    pub fn predict_batches<E: From<Error>>(
        &self,
        table: impl AsTable,
        keep: &[String],
        mut each: impl FnMut(Vec<(&[String], Prediction)>) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Warning>, E> {
        self.scan(table.source(), keep, false, |rows| {
            each(rows.iter().map(|row| (row.kept, self.prediction(row.outputs))).collect())
        })
    }

    /// Writes a safetensors file that [`load`](Self::load) opens on any device.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let header =
            Header { architecture: self.mlp.architecture(), description: &self.description };
        store::save(path.as_ref(), KIND, &header, self.mlp.named_weights()?)
    }

    /// Opens a file that [`save`](Self::save) wrote. A damaged one is an error.
    pub fn load(path: impl AsRef<Path>, device: Device) -> Result<Self> {
        let mut stored = Stored::read(path.as_ref())?;
        let header: Header<Architecture, Description> = stored.description(KIND)?;
        let Header { architecture, description } = header;
        let mlp = MlpBuilder::from(architecture).device(device).take_from(&mut stored, "")?;
        let outputs = description.target.outputs(description.loss);
        if description.inputs.width() != mlp.inputs() || outputs != Some(mlp.outputs()) {
            return Err(stored.fault("its columns do not fit its network"));
        }
        stored.finish().map(|()| Self { mlp, description })
    }

    /// The network's outputs for encoded rows, one after the other.
    fn outputs(&self, inputs: Vec<f32>) -> Result<Array2<f32>> {
        let shape = (inputs.len() / self.mlp.inputs(), self.mlp.inputs());
        self.mlp.predict(&Array2::from_shape_vec(shape, inputs).expect("the rows are whole"))
    }

    fn is_linear(&self) -> bool {
        self.mlp.architecture().sizes.len() == 2
    }

    fn prediction(&self, outputs: &[f32]) -> Prediction<'_> {
        self.description.target.predict(outputs)
    }
}

impl Inputs {
    fn categorical_columns(&self) -> usize {
        let Self::Columns(features) = self else { return 0 };
        features.iter().filter(|feature| matches!(feature.encoding, Encoding::Category(_))).count()
    }

    fn width(&self) -> usize {
        match self {
            Self::Columns(features) => features.iter().map(Feature::width).sum(),
            Self::Pixels([height, width]) => height.saturating_mul(*width),
        }
    }
}
