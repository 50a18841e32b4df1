//! What a model predicts, and reading it off the network's outputs.

use std::fmt;

use credence_files::Column;
use serde::{Deserialize, Serialize};

use super::feature::Scale;
use crate::{Error, Loss, Result, loss};

/// The most classes that a target may have.
pub const MAX_CLASSES: usize = 1000;

/// A model's answer for one row.
#[derive(Debug, Clone, PartialEq)]
pub enum Prediction<'a> {
    /// A classifier's.
    Class {
        /// The likeliest class.
        name: &'a str,
        /// Its place in [`Model::classes`](super::Model::classes).
        index: usize,
        /// The probability of each class.
        probabilities: Vec<f32>,
    },
    /// A regression's, in the data's units.
    Number {
        /// The expected value.
        mean: f64,
        /// Under [`Loss::GaussianLikelihood`], how far off that may be.
        std_dev: Option<f64>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Target {
    /// Where two classes have one output, it is the logit of the second.
    Classes { name: String, classes: Vec<String> },
    /// The network predicts the standardised number.
    Number { name: String, scale: Scale },
}

impl Target {
    /// Learns from `rows`, among which each class of `column` has one.
    pub fn learn(name: &str, column: &Column, rows: &[usize]) -> Result<Self> {
        let fault = |problem: &str| Error::Data(format!("the target `{name}` {problem}"));
        match column {
            Column::Numbers(numbers) | Column::RowNumbers(numbers) | Column::Times(_, numbers) => {
                let scale = Scale::of(numbers, rows, None).ok_or_else(|| fault("does not vary"))?;
                Ok(Self::Number { name: name.into(), scale })
            }
            Column::Categories { names, .. } => match names.len() {
                ..2 => Err(fault("does not vary")),
                count @ 2.. if count > MAX_CLASSES => Err(fault(&format!(
                    "has {count} classes, such as `{:.40}`, but may have {MAX_CLASSES}",
                    names[0]
                ))),
                count if column.rows() >= 20 && 4 * count > 3 * column.rows() => {
                    Err(fault(&format!(
                        "has {count} classes, such as `{:.40}`, and most have one row",
                        names[0]
                    )))
                }
                _ => Ok(Self::Classes { name: name.into(), classes: names.clone() }),
            },
        }
    }

    /// The network's targets for `rows` of the column that it was learnt from: standardised
    /// numbers, or the indices of classes.
    pub fn encode(&self, column: &Column, rows: &[usize]) -> Vec<f32> {
        let encode = |&row: &usize| match (self, column) {
            (_, Column::Categories { codes, .. }) => Some(codes[row]? as f32),
            (Self::Number { scale, .. }, _) => Some(scale.apply(column.numbers()?[row])),
            _ => None,
        };
        rows.iter().filter_map(encode).collect()
    }

    pub fn name(&self) -> &str {
        let (Self::Classes { name, .. } | Self::Number { name, .. }) = self;
        name
    }

    pub fn classes(&self) -> &[String] {
        if let Self::Classes { classes, .. } = self { classes } else { &[] }
    }

    /// How many outputs it needs under `loss`, if that loss suits it.
    pub fn outputs(&self, loss: Loss) -> Option<usize> {
        match (self, loss) {
            (Self::Classes { classes, .. }, Loss::CrossEntropy) if classes.len() > 1 => {
                Some(classes.len())
            }
            (Self::Classes { classes, .. }, Loss::BinaryCrossEntropy) if classes.len() == 2 => {
                Some(1)
            }
            (Self::Number { .. }, Loss::SquaredError) => Some(1),
            (Self::Number { .. }, Loss::GaussianLikelihood) => Some(2),
            _ => None,
        }
    }

    pub fn predict(&self, outputs: &[f32]) -> Prediction<'_> {
        match self {
            Self::Number { scale, .. } => Prediction::Number {
                mean: scale.centre + scale.spread * f64::from(outputs[0]),
                std_dev: outputs.get(1).map(|&raw| scale.spread * f64::from(loss::std_dev(raw))),
            },
            Self::Classes { classes, .. } => {
                let logits = if let &[logit] = outputs { &[0.0, logit] } else { outputs };
                let larger = |best, next| if logits[next] > logits[best] { next } else { best };
                let index = (0..logits.len()).fold(0, larger);
                let mut odds: Vec<f32> = logits.iter().map(|x| (x - logits[index]).exp()).collect();
                let total: f32 = odds.iter().sum();
                odds.iter_mut().for_each(|odds| *odds /= total);
                Prediction::Class { name: &classes[index], index, probabilities: odds }
            }
        }
    }

    /// One row's loss, as in training. `actual` is a number, or the place of a class.
    pub fn loss(&self, loss: Loss, outputs: &[f32], actual: f64) -> f64 {
        let value = match self {
            Self::Number { scale, .. } => [scale.apply(actual)],
            Self::Classes { .. } => [actual as f32],
        };
        let target = match loss {
            Loss::CrossEntropy => loss::Target::Class(actual as usize),
            _ => loss::Target::Values(&value),
        };
        loss.with_gradient(outputs, target, 1.0, &mut outputs.to_vec()).into()
    }

    /// Takes a loss from the standardised target to the data's units.
    pub fn unscale(&self, loss: Loss, value: f64) -> f64 {
        let Self::Number { scale, .. } = self else { return value };
        if loss == Loss::SquaredError {
            value * scale.spread.powi(2)
        } else {
            value + scale.spread.ln()
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Classes { name, classes } => {
                write!(f, "{name} as one of {} classes", classes.len())
            }
            Self::Number { name, .. } => write!(f, "{name} as a number"),
        }
    }
}
