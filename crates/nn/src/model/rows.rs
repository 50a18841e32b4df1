//! Encoding a file's rows for a model, a batch at a time.

use std::collections::BTreeMap;

use credence_files::{
    LabelledImages, Notation, Row, Split, TableReader, TableSource, did_you_mean, is_missing,
};

use super::feature::{Cell, Feature};
use super::{Doubt, Inputs, Model, Target, Warning};
use crate::{Error, Result};

/// Encoded rows, one after the other.
#[derive(Default)]
pub(super) struct Batch {
    pub inputs: Vec<f32>,
    /// If they were asked for, each target's number or the place of its class, unless it is missing.
    pub actual: Vec<Option<f64>>,
    pub kept: Vec<String>,
}

/// A batch ends at this many inputs or at this many rows.
const BATCH: (usize, usize) = (1 << 21, 3840);

impl Model {
    /// Calls `each` for batches of a table's rows or of an IDX folder's test images, and gives
    /// warnings for the user.
    pub(super) fn scan<E: From<Error>>(
        &self,
        table: TableSource,
        keep: &[String],
        with_target: bool,
        mut each: impl FnMut(Batch) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Warning>, E> {
        let mut source = Source::open(self, table, keep, with_target)?;
        let most = BATCH.0.min(BATCH.1.saturating_mul(self.inputs.width()));
        loop {
            let (mut batch, mut more) = (Batch::default(), true);
            while more && batch.inputs.len() < most {
                more = source.read(self, &mut batch)?;
                if more && source.is_paused() {
                    break;
                }
            }
            each(batch)?;
            if !more {
                return Ok(source.warnings(self));
            }
        }
    }
}

/// A row's number or the place of its class. `new` counts the ratings that training never saw.
fn actual(
    target: &Target,
    row: Row,
    column: usize,
    new: &mut (u64, String),
) -> Result<Option<f64>> {
    if target.classes().is_empty() {
        return Ok(row.number(column)?);
    }
    let text = row.text(column);
    let class = target.class(text);
    if let (None, [_, ..], Ok(Some(rating))) = (class, target.ratings(), row.parse(column)) {
        *new = (new.0 + 1, text.into());
        let distances = target.ratings().iter().map(|known| (known - rating).abs()).enumerate();
        return Ok(distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(class, _)| class as f64));
    }
    if class.is_none() && !is_missing(text) {
        let hint = did_you_mean(text, target.classes().iter().map(String::as_str));
        return Err(row.error(column, format!("is no class of the training rows{hint}")).into());
    }
    Ok(class.map(|class| class as f64))
}

enum Source<'a> {
    Table {
        reader: Box<TableReader>,
        inputs: Vec<Input<'a>>,
        /// Each target's column, with its count of new ratings and the last of them.
        targets: Vec<(usize, (u64, String))>,
        keep: Vec<usize>,
    },
    Images {
        images: LabelledImages,
        next: usize,
        with_target: bool,
    },
}

struct Input<'a> {
    feature: &'a Feature,
    column: usize,
    /// How this table writes its dates or times, if it holds any.
    notation: Option<Notation>,
    /// How many cells gave each cause for doubt, and the first such.
    doubts: BTreeMap<Doubt, (u64, String)>,
}

impl<'a> Source<'a> {
    fn open(
        model: &'a Model,
        table: TableSource,
        keep: &[String],
        with_target: bool,
    ) -> Result<Self> {
        let path = &table.path().to_owned();
        let fault = |problem: String| Err(credence_files::Error::format(path, problem).into());
        match &model.inputs {
            Inputs::Pixels(_) if !path.is_dir() || !keep.is_empty() => {
                fault("this model takes a folder of IDX files, which has no columns".into())
            }
            Inputs::Pixels([height, width]) => {
                let images = LabelledImages::read(path, Split::Test)?;
                if (images.height, images.width) != (*height, *width) {
                    let found = format!("{}x{}", images.height, images.width);
                    return fault(format!("its images are {found}, the model's {height}x{width}"));
                }
                Ok(Self::Images { images, next: 0, with_target })
            }
            Inputs::Columns(features) => {
                // Scores wait for the end anyway, and are better off with a longer look at a pipe.
                let reader = Box::new(match with_target {
                    true => TableReader::open(table)?,
                    false => TableReader::open_live(table)?.keep_empty_rows(true),
                });
                let order = reader.dialect().date_order;
                let input = |feature: &'a Feature| {
                    Ok(Input {
                        feature,
                        column: reader.column(&feature.name)?,
                        notation: feature.notation.map(|trained| trained.in_order(order)),
                        doubts: BTreeMap::new(),
                    })
                };
                Ok(Self::Table {
                    inputs: features.iter().map(input).collect::<Result<_>>()?,
                    targets: (model.targets.iter().filter(|_| with_target))
                        .map(|target| Ok((reader.column(target.name())?, Default::default())))
                        .collect::<Result<_>>()?,
                    keep: keep
                        .iter()
                        .map(|name| Ok(reader.column(name)?))
                        .collect::<Result<_>>()?,
                    reader,
                })
            }
        }
    }

    /// Adds a row to `batch`, and says whether there was one.
    fn read(&mut self, model: &Model, batch: &mut Batch) -> Result<bool> {
        match self {
            Self::Images { images, next, with_target } => {
                let Some(label) = images.labels.get(*next) else { return Ok(false) };
                let size = images.height * images.width;
                let pixels = &images.pixels[*next * size..][..size];
                batch.inputs.extend(pixels.iter().map(|&pixel| f32::from(pixel) / 255.0));
                let unknown = || Error::Data(format!("no training image has the label {label}"));
                let class = || model.targets[0].class(&label.to_string()).ok_or_else(unknown);
                batch.actual.push(with_target.then(class).transpose()?.map(|class| class as f64));
                *next += 1;
            }
            Self::Table { reader, inputs, targets, keep } => {
                let Some(row) = reader.next_row()? else { return Ok(false) };
                for Input { feature, column, notation, doubts } in inputs {
                    let text = row.text(*column);
                    let cell = match (feature.is_numeric(), *notation) {
                        (true, None) => row.number(*column)?.map_or(Cell::Missing, Cell::Number),
                        (_, Some(notation)) => {
                            Cell::time(text, notation).map_err(|fault| row.error(*column, fault))?
                        }
                        _ => Cell::Text(text),
                    };
                    let encoded = feature.encode(cell, &mut batch.inputs);
                    if let Some(doubt) = encoded.map_err(|problem| row.error(*column, problem))? {
                        doubts.entry(doubt).or_insert_with(|| (0, text.into())).0 += 1;
                    }
                }
                for (target, (column, new)) in model.targets.iter().zip(targets) {
                    batch.actual.push(actual(target, row, *column, new)?);
                }
                batch.kept.extend(keep.iter().map(|&column| row.text(column).into()));
            }
        }
        Ok(true)
    }

    fn is_paused(&mut self) -> bool {
        if let Self::Table { reader, .. } = self { reader.is_paused() } else { false }
    }

    fn warnings(self, model: &Model) -> Vec<Warning> {
        let Self::Table { inputs, targets, .. } = self else { return Vec::new() };
        let warnings = inputs.into_iter().flat_map(|Input { feature, doubts, .. }| {
            doubts.into_iter().map(|(doubt, (count, example))| Warning::Cells {
                column: feature.name.clone(),
                doubt,
                count,
                example,
            })
        });
        let new = model.targets.iter().zip(targets).filter(|(_, (_, new))| new.0 > 0);
        let new = new.map(|(target, (_, (count, example)))| Warning::Cells {
            column: target.name().into(),
            doubt: Doubt::NewRating,
            count,
            example,
        });
        warnings.chain(new).collect()
    }
}
