//! The model behind `credence.nn`'s estimators.

use std::path::PathBuf;
use std::sync::Arc;

use ndarray::Array2;
use nn::{DEFAULT_LEVEL, Device, Model, ModelBuilder, OptimizerSettings, Prediction, Trainer};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::Result;
use crate::table::{Batches, Column, Names, parsed, source};
use crate::work::run;
use crate::{With, pickle};

/// A network with the encoding of a table's columns.
#[pyclass(frozen, module = "credence._native")]
pub struct TableModel(Arc<Model>);

/// An estimator's parameters. The library has a default for each.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    hidden: Option<Vec<usize>>,
    activation: Option<String>,
    dropout: Option<f64>,
    layer_norm: bool,
    loss: Option<String>,
    balance: bool,
    epochs: Option<usize>,
    batch_size: Option<usize>,
    optimizer: Option<String>,
    learning_rate: Option<f64>,
    weight_decay: Option<f64>,
    hold_out: Option<f64>,
    patience: Option<usize>,
    ignore: Names,
    categorical: Names,
    numeric: Names,
    weights: Option<String>,
    split_by_group: Option<String>,
    split_by_time: Option<String>,
    seed: u64,
}

#[pymethods]
impl TableModel {
    /// Learns the columns `targets`, once the `added` ones have joined the table. It also gives the
    /// notes on what it decided.
    #[staticmethod]
    fn fit(
        data: &Bound<PyAny>,
        targets: Vec<String>,
        added: Vec<(String, Column)>,
        settings: Settings,
    ) -> Result<(Self, Vec<String>)> {
        let add =
            |table: Batches, (name, values): (String, Column)| table.with_column(&name, values);
        let table = match added.is_empty() {
            true => source(data, &[])?,
            false => added.into_iter().try_fold(Batches::of(data, &[])?, add)?.source(),
        };
        let kind = parsed(settings.optimizer.as_deref())?.unwrap_or_default();
        let builder = Model::builder()
            .for_optimizer(kind)
            .with(settings.hidden, ModelBuilder::hidden)
            .with(parsed(settings.activation.as_deref())?, ModelBuilder::activation)
            .with(settings.dropout, ModelBuilder::dropout)
            .with(parsed(settings.loss.as_deref())?, ModelBuilder::loss)
            .with(settings.hold_out, ModelBuilder::hold_out)
            .with(settings.weights, ModelBuilder::weights)
            .with(settings.split_by_group, ModelBuilder::split_by_group)
            .with(settings.split_by_time, ModelBuilder::split_by_time)
            .layer_norm(settings.layer_norm)
            .balance_classes(settings.balance)
            .ignore(settings.ignore.0)
            .categorical(settings.categorical.0)
            .numeric(settings.numeric.0)
            .seed(settings.seed);
        let optimizer = OptimizerSettings {
            kind,
            learning_rate: settings.learning_rate,
            weight_decay: settings.weight_decay,
            momentum: None,
        };
        let Settings { epochs, batch_size, patience, .. } = settings;
        run(data.py(), "reading", move |job| {
            let mut training = builder.read_table_for(table, &targets)?;
            let trainer = (training.trainer().optimizer(training.optimizer(optimizer)))
                .with(epochs, Trainer::epochs)
                .with(batch_size, Trainer::batch_size)
                .with(patience, Trainer::early_stopping);
            training.fit_in_place(job.watch(trainer))?;
            job.warn(training.warnings());
            let notes = training.notes().into();
            Ok((Self(training.into_model().into()), notes))
        })
    }

    /// A row for each row of the table, with each target's numbers in turn: the index of the class
    /// that is chosen and each one's probability; or the mean, the standard deviation and the ends
    /// of the interval of this `level`, with NaN for those that the model does not have.
    #[pyo3(signature = (data, level=None))]
    fn predict<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        level: Option<f64>,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let (model, table) = (self.0.clone(), source(data, &[])?);
        let found = run(data.py(), "predicting", move |job| {
            let (mut values, mut rows) = (Vec::new(), 0);
            let warnings = model.predict_batches(table, &[], |batch| {
                rows += batch.len();
                for (prediction, target) in
                    batch.iter().flat_map(|row| row.1.iter().zip(model.targets()))
                {
                    match prediction {
                        Prediction::Class { index, probabilities, .. } => {
                            values.push(*index as f64);
                            values.extend(probabilities.iter().copied().map(f64::from));
                        }
                        Prediction::Number { mean, std_dev } => {
                            values.extend([*mean, std_dev.unwrap_or(f64::NAN)]);
                            let interval =
                                target.interval(prediction, level.unwrap_or(DEFAULT_LEVEL));
                            values.extend(interval.unwrap_or([f64::NAN; 2]));
                        }
                    }
                }
                job.advance(rows as u64, None);
                job.check()
            })?;
            job.warn(warnings);
            let widths = model.targets().iter().map(|target| match target.classes().len() {
                0 => 4,
                classes => 1 + classes,
            });
            Ok(Array2::from_shape_vec((rows, widths.sum()), values).expect("each row is whole"))
        })?;
        Ok(found.into_pyarray(data.py()))
    }

    #[pyo3(signature = (path, level=None))]
    fn export_onnx(&self, py: Python, path: PathBuf, level: Option<f64>) -> Result<()> {
        let model = self.0.clone();
        run(py, "exporting", move |_| Ok(model.export_onnx(path, level.unwrap_or(DEFAULT_LEVEL))?))
    }

    /// Each target's classes, or none for a number.
    #[getter]
    fn classes(&self) -> Vec<&[String]> {
        self.0.targets().iter().map(|target| target.classes()).collect()
    }

    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.columns()
    }

    /// Each epoch's training loss, and any held-out loss, in the data's units.
    #[getter]
    fn losses(&self) -> Vec<(f64, Option<f64>)> {
        let (model, units) = (&self.0, |loss| self.0.in_data_units(loss));
        let epochs = model.history().epochs.iter();
        epochs.map(|epoch| (units(epoch.loss), epoch.validation.map(|it| units(it.loss)))).collect()
    }

    /// For a model with no hidden layer, each output's coefficients by term.
    #[expect(clippy::type_complexity)]
    fn coefficients(&self) -> Result<Option<Vec<(String, Vec<(String, f64)>)>>> {
        Ok(self.0.coefficients()?.map(|found| {
            let by_term = |values: ndarray::ArrayView1<f64>| {
                found.terms.iter().cloned().zip(values.to_vec()).collect()
            };
            found
                .outputs
                .iter()
                .cloned()
                .zip(found.values.columns().into_iter().map(by_term))
                .collect()
        }))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "opening the model", |_| Ok(Self(Model::load(path, Device::Cpu)?.into())))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        let model = self.0.clone();
        run(py, "saving", move |_| Ok(model.save(path)?))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<pickle::Reduced<'py>> {
        let model = this.get().0.clone();
        pickle::reduce(this, move |path| Ok(model.save(path)?))
    }

    #[staticmethod]
    fn _from_bytes(py: Python, bytes: PyBackedBytes) -> Result<Self> {
        pickle::restore(py, bytes, |path| Ok(Self(Model::load(path, Device::Cpu)?.into())))
    }
}

/// Whether a cell with this text counts as missing.
#[pyfunction]
pub fn is_missing(text: &str) -> bool {
    credence_files::is_missing(text)
}
