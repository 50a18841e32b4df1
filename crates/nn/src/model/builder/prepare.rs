//! From a table's columns, or from images, to a model that is ready to train.

use std::path::Path;

use credence_files::{Column, LabelledImages, Table, lookalikes};
use ndarray::{Array1, Array2, Axis};

use super::ModelBuilder;
use super::columns::{Columns, warn_of_strays};
use super::split::Split;
use crate::dataset::{Field, Values};
use crate::ensemble::Learner;
use crate::model::feature::{Family, Feature};
use crate::model::optimum::Regression;
use crate::model::training::Method;
use crate::model::{Inputs, Model, Network, Target, Training, Warning};
use crate::{Dataset, Device, Error, History, Mlp, Result};

/// The most numbers that the encoded training table may hold.
pub const MAX_TABLE_ENTRIES: usize = 1 << 32;

/// What a network holds out by default: a share, up to a count of rows, given a least count.
const PLAIN_HOLD_OUT: (f64, f64, usize) = (0.15, 5000.0, 50);
const MEMBER_HOLD_OUT: (f64, f64, usize) = (0.1, 5000.0, 20);

/// Encodes rows, and says of each whether it has a wild cell.
type Encode<'a> = &'a dyn Fn(&Inputs, &[usize]) -> Result<(Array2<f32>, Vec<bool>)>;

impl ModelBuilder {
    /// Reads the training images of a folder of IDX files, to predict their labels.
    pub fn read_images(self, folder: impl AsRef<Path>) -> Result<Training> {
        let images = LabelledImages::read(folder, credence_files::Split::Train)?;
        let labels = Column::Numbers(images.labels.iter().map(|&label| label.into()).collect());
        let columns = Columns {
            table: Table::new(),
            inputs: Vec::new(),
            targets: vec![self.labels("label".into(), labels, true)],
            weights: None,
            split: Split::Stratified,
            rows: (0..images.labels.len()).collect(),
            warnings: Vec::new(),
        };
        let width = images.height * images.width;
        let encode = |_: &Inputs, rows: &[usize]| {
            let pixel = |(row, at): (usize, usize)| {
                f32::from(images.pixels[rows[row] * width + at]) / 255.0
            };
            Ok((Array2::from_shape_fn((rows.len(), width), pixel), vec![false; rows.len()]))
        };
        let (rows, size) = (self.split(&columns, &columns.rows)?, [images.height, images.width]);
        self.plain(&columns, Inputs::Pixels(size), rows, &encode)
    }

    /// A model of these `rows` of a table.
    pub(in crate::model) fn prepare(&self, columns: &Columns, rows: &[usize]) -> Result<Training> {
        let (mut notes, mut warnings) = (Vec::new(), columns.warnings.clone());
        let mut inputs = |rows| self.choose_inputs(columns, rows, &mut notes, &mut warnings);
        let mut training = if self.family() == Family::Ensemble {
            self.ensemble(columns, inputs(rows)?, rows)?
        } else {
            let rows = self.split(columns, rows)?;
            let encode = |inputs: &Inputs, rows: &[usize]| columns.encode(inputs.features(), rows);
            self.plain(columns, inputs(&rows[0])?, rows.clone(), &encode)?
        };
        let (unused, why) = (columns.table.rows() - columns.rows.len(), &columns.weights);
        let why = if why.is_some() { "no target or a weight of zero" } else { "no target" };
        notes.extend((unused > 0).then(|| format!("rows with {why} are left out: {unused}")));
        let after_targets = columns.targets.len();
        training.notes.splice(after_targets..after_targets, notes);
        Ok(Training { warnings, ..training })
    }

    fn choose_inputs(
        &self,
        columns: &Columns,
        rows: &[usize],
        notes: &mut Vec<String>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Inputs> {
        Error::check(
            rows.len() > 1 || self.family() != Family::Ensemble,
            "the count of rows with a target",
            rows.len(),
            "at least 2",
        )?;
        // With nothing else to predict from, a count of the rows must be meant, as for a trend.
        let (needs_row_numbers, mut features) = (columns.inputs.len() == 1, Vec::new());
        for (name, column) in &columns.inputs {
            let feature = match column {
                Column::RowNumbers(_) if !needs_row_numbers => {
                    Err("it names rows; if it is a measurement, name it as numeric (--numeric)")
                }
                _ => Feature::learn(name, column, rows, self.family()),
            };
            match feature {
                Ok(feature) => {
                    if self.family() == Family::Linear {
                        warnings.extend(warn_of_strays(column, name));
                    }
                    notes.push(feature.to_string());
                    warnings.extend(lookalikes(column.names()).map(|names| Warning::Lookalikes {
                        column: name.clone(),
                        names: names.map(Into::into),
                    }));
                    features.push(feature);
                }
                Err(reason) => notes.push(format!("{name}: left out, since {reason}")),
            }
        }
        if features.is_empty() {
            let problem = format!("no column can be an input: {}", notes.join("; "));
            return Err(columns.table.error(problem).into());
        }
        let inputs = Inputs::Columns(features);
        let size = inputs.width().saturating_mul(columns.table.rows());
        let allowed = format!("at most {MAX_TABLE_ENTRIES}; ignore some columns");
        Error::check(size <= MAX_TABLE_ENTRIES, "the encoded table's size", size, &allowed)?;
        Ok(inputs)
    }

    /// The share of so many `rows` that a network holds out.
    fn share(&self, rows: usize, (share, most, least): (f64, f64, usize)) -> Result<f64> {
        Error::check(rows > 1, "the count of rows with a target", rows, "at least 2")?;
        let share =
            self.hold_out.unwrap_or(match rows < least || self.family() == Family::Linear {
                true => 0.0,
                false => (most / rows as f64).min(share),
            });
        Error::check((0.0..1.0).contains(&share), "the held-out share", share, "in [0, 1)")?;
        Ok(share)
    }

    /// The `rows` that a plain MLP trains on, and those that it holds out.
    fn split(&self, columns: &Columns, rows: &[usize]) -> Result<[Vec<usize>; 2]> {
        let share = self.share(rows.len(), PLAIN_HOLD_OUT)?;
        let parts = columns.split.hold_out(&columns.targets[0], rows, share, self.seed);
        Error::check(
            !parts[0].is_empty(),
            "the held-out share",
            share,
            "small enough to leave a row",
        )?;
        Ok(parts)
    }

    fn targets(&self, columns: &Columns, rows: &[usize], family: Family) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for labels in &columns.targets {
            let mut target = Target::learn(labels, rows, self.loss, family)?;
            if self.balance {
                let mut totals = vec![0.0; target.classes().len()];
                Error::check(!totals.is_empty(), "the target", &labels.name, "a class to balance")?;
                for (&row, weight) in rows.iter().zip(weights(columns, rows)) {
                    labels.actual(row).inspect(|&class| totals[class as usize] += weight);
                }
                // A class that no training row has is never chosen.
                target.balance =
                    totals.iter().map(|&sum| if sum > 0.0 { 1.0 / sum } else { 0.0 }).collect();
            }
            targets.push(target);
        }
        Ok(targets)
    }

    fn plain(
        &self,
        columns: &Columns,
        inputs: Inputs,
        [train, held]: [Vec<usize>; 2],
        encode: Encode,
    ) -> Result<Training> {
        let [labels] = &columns.targets[..] else {
            let problem = "several targets need the default ensemble; leave out the network's \
                           settings, such as --hidden, or train a model for each target";
            return Err(Error::Data(problem.into()));
        };
        let family = if self.family() == Family::Linear { Family::Linear } else { Family::Mlp };
        let targets = self.targets(columns, &train, family)?;
        let (hidden, dropout) = match (&inputs, inputs.width()) {
            (Inputs::Pixels(_), _) => (vec![512], 0.3),
            (_, width) => (vec![if width < 128 { 64 } else { 256 }; 2], 0.0),
        };
        let hidden = self.hidden.as_ref().unwrap_or(&hidden);
        let mlp = Mlp::builder([&[inputs.width()], &hidden[..], &[targets[0].outputs()]].concat())
            .activation(self.activation.unwrap_or_default())
            .bias(!self.no_bias)
            .layer_norm(self.layer_norm)
            .dropout(self.dropout.unwrap_or(dropout))
            .init(self.init.unwrap_or_default())
            .device(self.device)
            .seed(self.seed)
            .build()?;

        let encoded = |rows: &[usize]| {
            Vec::from_iter(rows.iter().map(|&row| targets[0].encode(labels.actual(row))))
        };
        let dataset = |inputs: &Array2<f32>, rows: &[usize]| {
            let mut data = match targets[0].classes() {
                [] => Dataset::values(inputs, &Array1::from(encoded(rows)).insert_axis(Axis(1)))?,
                _ => Dataset::classes(
                    inputs,
                    &Vec::from_iter(encoded(rows).into_iter().map(|y| y as usize)),
                )?,
            };
            let weights = columns.weights.is_some().then(|| Values::Floats(weights(columns, rows)));
            data.fields.extend(weights.map(|weights| Field::new(vec![rows.len()], weights)));
            Ok::<_, Error>(data)
        };
        // One wild cell among the held-out rows would decide which epoch is kept.
        let (_, are_wild) = encode(&inputs, &held)?;
        let tame = Vec::from_iter(held.iter().zip(are_wild).filter(|it| !it.1).map(|it| *it.0));
        let held_out =
            (!tame.is_empty()).then(|| dataset(&encode(&inputs, &tame)?.0, &tame)).transpose()?;
        let (rows, _) = encode(&inputs, &train)?;
        let data = dataset(&rows, &train)?;
        let is_exact = family == Family::Linear && !inputs.features().is_empty() && held.is_empty();
        let regression = is_exact.then(|| Regression {
            inputs: rows,
            targets: encoded(&train),
            weights: weights(columns, &train),
        });
        let note = format!("{} rows train {mlp}; {} are held out", train.len(), held.len());
        let actual = vec![
            if is_exact { train } else { tame }.into_iter().map(|row| labels.actual(row)).collect(),
        ];
        let model =
            Model { network: Network::Plain(mlp), inputs, targets, history: History::default() };
        Ok(self.training(model, (data, held_out), Method::Plain(regression), actual, vec![note]))
    }

    fn ensemble(&self, columns: &Columns, inputs: Inputs, rows: &[usize]) -> Result<Training> {
        let targets = self.targets(columns, rows, Family::Ensemble)?;
        let heads = Vec::from_iter(targets.iter().map(|target| (target.loss, target.outputs())));
        let learner =
            Learner::new(inputs.features().iter().flat_map(Feature::slots).collect(), &heads)?;

        let share = self.share(rows.len(), MEMBER_HOLD_OUT)?;
        let places = columns.split.places(&columns.targets[0], rows, self.seed);
        let holders = columns.split.holders(&places, share);
        let held = Vec::from_iter((0..rows.len()).filter(|&at| holders[at] > 0.0));
        let encoded = Array2::from_shape_fn((rows.len(), targets.len()), |(at, index)| {
            targets[index].encode(columns.targets[index].actual(rows[at]))
        });
        let data = Dataset::from_arrays([
            columns.encode(inputs.features(), rows)?.0.into_dyn(),
            encoded.into_dyn(),
            Array1::from(weights(columns, rows)).into_dyn(),
            Array1::from(holders).into_dyn(),
        ])?;
        let held_out = (!held.is_empty()).then(|| data.select(&held)).transpose()?;
        let actual =
            columns.targets.iter().map(|it| held.iter().map(|&at| it.actual(rows[at])).collect());

        let weights = learner.first_weights(self.seed)?;
        let ensemble = learner.ensemble(weights.floats(), None)?;
        let mut notes = vec![format!(
            "{} rows train {ensemble}; {} are held out from some of them",
            rows.len(),
            held.len()
        )];
        if self.device.select()? != Device::Cpu {
            notes.push(
                "the ensemble trains on the CPU; a plain MLP (--hidden) would use the GPU".into(),
            );
        }
        let model = Model {
            network: Network::Ensemble(ensemble),
            inputs,
            targets,
            history: History::default(),
        };
        let method = Method::Ensemble { learner: Box::new(learner), weights };
        Ok(self.training(model, (data, held_out), method, actual.collect(), notes))
    }

    fn training(
        &self,
        model: Model,
        (data, held_out): (Dataset, Option<Dataset>),
        method: Method,
        actual: Vec<Vec<Option<f64>>>,
        last_notes: Vec<String>,
    ) -> Training {
        let note = |target: &Target| format!("predicting {target}, with the loss {}", target.loss);
        let notes = model.targets.iter().map(note).chain(last_notes).collect();
        Training {
            model,
            data,
            held_out,
            method,
            actual,
            notes,
            warnings: Vec::new(),
            seed: self.seed,
        }
    }
}

/// The weights of `rows`, scaled to a mean of 1 so that the learning rate keeps its meaning.
fn weights(columns: &Columns, rows: &[usize]) -> Vec<f32> {
    let Some(all) = &columns.weights else { return vec![1.0; rows.len()] };
    let mean: f64 = rows.iter().map(|&row| all[row] / rows.len() as f64).sum();
    rows.iter().map(|&row| (all[row] / mean) as f32).collect()
}
