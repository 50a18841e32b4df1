//! What a model predicts, and reading it off the network's outputs.

use std::fmt;

use credence_files::{Column, Strays};
use credence_kernels::loss::normal_ln_density;
use serde::{Deserialize, Serialize};

use super::categories::Index;
use super::feature::{Cell, Family, Scale, cut_off, widened};
use super::intervals::{Case, Intervals};
use crate::{Error, Loss, Result, loss};

/// The most classes that a target may have.
pub const MAX_CLASSES: usize = 1000;

/// A model's answer for one row.
#[derive(Debug, Clone, PartialEq)]
pub enum Prediction<'a> {
    /// A classifier's.
    Class {
        /// The likeliest class or, if the classes were balanced, the one whose probability is
        /// the greatest multiple of its share of the training rows.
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

/// A column that a [`Model`](super::Model) predicts.
///
/// ```
/// use nn::{Model, Table};
///
/// let kg = || (0..200).map(|parcel| f64::from(parcel % 50));
/// let price = kg().zip([0.0, 1.0, 2.5].iter().cycle()).map(|(kg, fee)| 2.0 * kg + fee);
/// let parcels = Table::new().with_column("kg", kg())?.with_column("price", price)?;
/// let training = Model::builder().read_table(&parcels, "price")?;
/// let trainer = training.trainer();
/// let model = training.fit(trainer)?;
///
/// let prediction = model.predict_row(&[("kg", 20.0.into())])?;
/// let [low, high] = model.targets()[0].interval(&prediction, 0.95).unwrap();
/// assert!(35.0 < low && low < 41.0 && 41.0 < high && high < 47.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Serialize, Deserialize)]
pub struct Target {
    #[serde(rename = "target")]
    pub(super) kind: Kind,
    pub(super) loss: Loss,
    /// The least and the greatest prediction of a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) limits: Option<[f64; 2]>,
    /// Each class's number, if the classes are ordered ratings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) ratings: Vec<f64>,
    /// What each class's probability is multiplied by to choose one, if they are balanced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) balance: Vec<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) intervals: Option<Intervals>,
    #[serde(skip)]
    index: Index,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// Where two classes have one output, it is the logit of the second.
    Classes { name: String, classes: Vec<String> },
    /// The network predicts the standardised number.
    Number { name: String, scale: Scale },
}

/// A target's column, once it is known whether it holds classes.
#[derive(Debug)]
pub(super) struct Labels {
    pub name: String,
    pub column: Column,
    /// Each class's number, if they are ordered ratings.
    pub ratings: Vec<f64>,
}

impl Labels {
    /// A row's number, or the place of its class.
    pub fn actual(&self, row: usize) -> Option<f64> {
        match (&self.column, Cell::of(&self.column, row)) {
            (Column::Categories { codes, .. }, _) => codes[row].map(f64::from),
            (_, Cell::Number(number)) => Some(number),
            _ => None,
        }
    }
}

impl Target {
    /// The name of its column.
    pub fn name(&self) -> &str {
        let (Kind::Classes { name, .. } | Kind::Number { name, .. }) = &self.kind;
        name
    }

    /// The names of its classes, or none if it is a number.
    pub fn classes(&self) -> &[String] {
        if let Kind::Classes { classes, .. } = &self.kind { classes } else { &[] }
    }

    /// Each class's number if the classes are ordered ratings, such as 1 to 5, and otherwise none.
    pub fn ratings(&self) -> &[f64] {
        &self.ratings
    }

    /// What training minimised.
    pub fn loss(&self) -> Loss {
        self.loss
    }

    /// The expected value of a number or of a rating, given one of this target's predictions.
    pub fn expected_value(&self, prediction: &Prediction) -> Option<f64> {
        match prediction {
            Prediction::Number { mean, .. } => Some(*mean),
            Prediction::Class { probabilities, .. } => {
                let terms = self.ratings.iter().zip(probabilities).map(|(x, &p)| x * f64::from(p));
                terms.reduce(|sum, term| sum + term)
            }
        }
    }

    /// Whether it has prediction intervals of this `level`. A number or a rating does, if at least
    /// `level / (1 - level)` rows were held out, and `level` is at most 0.999.
    pub fn has_intervals(&self, level: f64) -> bool {
        level > 0.0 && self.intervals.as_ref().is_some_and(|it| it.factor(level).is_some())
    }

    /// The conformal prediction interval around the [expected value](Self::expected_value), which
    /// holds the share `level` of targets like the held-out ones, [if it has one](Self::has_intervals).
    pub fn interval(&self, prediction: &Prediction, level: f64) -> Option<[f64; 2]> {
        let (intervals, (mean, std_dev, _)) =
            (self.intervals.as_ref()?, self.case(prediction, 0.0)?);
        let half =
            intervals.factor(level).filter(|_| level > 0.0)? * intervals.spread(mean, std_dev);
        Some([mean - half, mean + half].map(|end| cut_off(end, Some(self.bounds()))))
    }

    /// Learns from `rows`. Without a `loss`, it takes the one that suits.
    pub(super) fn learn(
        labels: &Labels,
        rows: &[usize],
        loss: Option<Loss>,
        family: Family,
    ) -> Result<Self> {
        let (Labels { name, column, .. }, mut limits) = (labels, None);
        let fault = |problem: &str| Error::Data(format!("the target `{name}` {problem}"));
        let kind = match column {
            Column::Numbers(numbers) | Column::RowNumbers(numbers) | Column::Times(_, numbers) => {
                let values = rows.iter().map(|&row| numbers[row]);
                limits = (family != Family::Linear).then(|| limits_of(values, family)).flatten();
                let scale =
                    Scale::of(numbers, rows, limits).ok_or_else(|| fault("does not vary"))?;
                Kind::Number { name: name.into(), scale }
            }
            Column::Categories { names, .. } => match names.len() {
                ..2 => return Err(fault("does not vary")),
                count @ 2.. if count > MAX_CLASSES => {
                    return Err(fault(&format!(
                        "has {count} classes, such as `{:.40}`, but may have {MAX_CLASSES}",
                        names[0]
                    )));
                }
                count if column.rows() >= 20 && 4 * count > 3 * column.rows() => {
                    return Err(fault(&format!(
                        "has {count} classes, such as `{:.40}`, and most have one row",
                        names[0]
                    )));
                }
                _ => Kind::Classes { name: name.into(), classes: names.clone() },
            },
        };
        let loss = loss.unwrap_or(match column.names().len() {
            0 => Loss::SquaredError,
            2 => Loss::BinaryCrossEntropy,
            _ => Loss::CrossEntropy,
        });
        let (ratings, balance, index) = (labels.ratings.clone(), Vec::new(), Index::default());
        let target = Self { kind, loss, limits, ratings, balance, intervals: None, index };
        match target.is_sound() {
            true => Ok(target),
            false => Err(Error::Data(format!("the loss {loss} does not suit {target}"))),
        }
    }

    /// Whether its loss suits it, and one that was read from a file can be used.
    pub(super) fn is_sound(&self) -> bool {
        let classes = self.classes().len();
        let suits = match (&self.kind, self.loss) {
            (Kind::Classes { .. }, Loss::CrossEntropy) => classes > 1,
            (Kind::Classes { .. }, Loss::BinaryCrossEntropy) => classes == 2,
            (Kind::Number { .. }, Loss::SquaredError | Loss::GaussianLikelihood) => true,
            _ => false,
        };
        suits
            && [self.ratings.len(), self.balance.len()]
                .iter()
                .all(|count| [0, classes].contains(count))
            && self.intervals.as_ref().is_none_or(Intervals::is_sound)
    }

    /// How many of the network's outputs it takes.
    pub(super) fn outputs(&self) -> usize {
        match self.loss {
            Loss::CrossEntropy => self.classes().len(),
            Loss::BinaryCrossEntropy | Loss::SquaredError => 1,
            Loss::GaussianLikelihood => 2,
        }
    }

    /// What the network is to give for an `actual` number or place of a class, and NaN for none.
    pub(super) fn encode(&self, actual: Option<f64>) -> f32 {
        actual.map_or(f32::NAN, |actual| match &self.kind {
            Kind::Number { scale, .. } => scale.apply(cut_off(actual, self.limits)),
            Kind::Classes { .. } => actual as f32,
        })
    }

    /// The place of the class that `text` names.
    pub(super) fn class(&self, text: &str) -> Option<usize> {
        let exact = self.classes().iter().position(|class| class == text);
        exact.or_else(|| self.index.find(text, self.classes().iter()))
    }

    pub(super) fn predict(&self, outputs: &[f32]) -> Prediction<'_> {
        match &self.kind {
            Kind::Number { scale, .. } => Prediction::Number {
                mean: cut_off(scale.centre + scale.spread * f64::from(outputs[0]), self.limits),
                std_dev: outputs.get(1).map(|&raw| scale.spread * f64::from(loss::std_dev(raw))),
            },
            Kind::Classes { classes, .. } => {
                let logits = if let &[logit] = outputs { &[0.0, logit] } else { outputs };
                let top = logits.iter().copied().fold(f32::MIN, f32::max);
                let mut odds: Vec<f32> = logits.iter().map(|x| (x - top).exp()).collect();
                let total: f32 = odds.iter().sum();
                odds.iter_mut().for_each(|odds| *odds /= total);
                let merit = |class: usize| odds[class] * self.balance.get(class).unwrap_or(&1.0);
                let better = |best, next| if merit(next) > merit(best) { next } else { best };
                let index = (0..odds.len()).fold(0, better);
                Prediction::Class { name: &classes[index], index, probabilities: odds }
            }
        }
    }

    /// One row's loss in the data's units. `actual` is a number, or the place of a class.
    pub(super) fn loss_of(&self, outputs: &[f32], actual: f64) -> f64 {
        let target = match self.loss {
            Loss::CrossEntropy => loss::Target::Class(actual as usize),
            Loss::BinaryCrossEntropy => loss::Target::Values(&[actual as f32]),
            Loss::SquaredError | Loss::GaussianLikelihood => {
                let (mean, std_dev, _) =
                    self.case(&self.predict(outputs), actual).unwrap_or_default();
                let gaussian =
                    |std_dev: f64| -normal_ln_density((actual - mean) / std_dev, std_dev.ln());
                return std_dev.map_or((actual - mean).powi(2), gaussian);
            }
        };
        self.loss.with_gradient(outputs, target, 1.0, &mut outputs.to_vec()).into()
    }

    /// A prediction and its `actual` target as numbers, if it is a number or a rating.
    pub(super) fn case(&self, prediction: &Prediction, actual: f64) -> Option<Case> {
        let mean = self.expected_value(prediction)?;
        Some(match *prediction {
            Prediction::Number { std_dev, .. } => (mean, std_dev, actual),
            Prediction::Class { .. } => (mean, None, self.ratings[actual as usize]),
        })
    }

    /// Sets its intervals from the outputs for rows that were not trained on, and their targets.
    pub(super) fn calibrate<'a>(&mut self, rows: impl Iterator<Item = (&'a [f32], f64)>) {
        let case =
            |(outputs, actual)| self.case(&self.predict(outputs), cut_off(actual, self.limits));
        self.intervals = Intervals::new(rows.map_while(case).collect());
    }

    /// What the ends of an interval stay within.
    pub(super) fn bounds(&self) -> [f64; 2] {
        match (&self.ratings[..], self.limits) {
            ([least, .., greatest], _) => [*least, *greatest],
            (_, Some([least, _])) if least >= 0.0 => [0.0, f64::MAX],
            _ => [f64::MIN, f64::MAX],
        }
    }

    /// Takes a loss from the standardised target to the data's units.
    pub(super) fn unscale(&self, value: f64) -> f64 {
        match (&self.kind, self.loss) {
            (Kind::Classes { .. }, _) => value,
            (Kind::Number { scale, .. }, Loss::SquaredError) => value * scale.spread.powi(2),
            (Kind::Number { scale, .. }, _) => value + scale.spread.ln(),
        }
    }
}

/// The limits of the predictions of `values`. An ensemble stays within those that are not stray, and
/// a plain MLP may extrapolate as far again. Neither goes below zero if no value does.
fn limits_of(values: impl Iterator<Item = f64> + Clone, family: Family) -> Option<[f64; 2]> {
    let range = [values.clone().reduce(f64::min)?, values.clone().reduce(f64::max)?];
    let usual = slips(values).map_or(range, |slips| slips.usual);
    let [low, high] = widened(usual);
    let low = if usual[0] >= 0.0 { low.max(0.0) } else { low };
    Some(if family == Family::Ensemble {
        [low.max(range[0]), high.min(range[1])]
    } else {
        [low, high]
    })
}

/// A target's far values, if they are so few that they must be slips, or are a code such as -9999.
/// One that is common, such as the zero of an amount, is meant.
pub(super) fn slips(values: impl Iterator<Item = f64> + Clone) -> Option<Strays> {
    Strays::beyond(values.clone(), 4.0).filter(
        |&Strays { farthest, usual: [low, high], .. }| {
            let far = || values.clone().filter(|&value| value < low || value > high);
            let is_code = farthest.abs() >= 99.0 && (farthest.abs() + 1.0).log10().fract() == 0.0;
            far().count() <= (values.clone().count() / 500).max(3)
                || (is_code && far().all(|value| value == farthest))
        },
    )
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.ratings.is_empty() { "classes" } else { "ordered classes" };
        match self.classes().len() {
            0 => match self.limits.map(|limits| limits.map(|limit| limit as f32)) {
                Some([low, high]) => write!(f, "{} as a number from {low} to {high}", self.name()),
                None => write!(f, "{} as a number", self.name()),
            },
            count => write!(f, "{} as one of {count} {kind}", self.name()),
        }
    }
}
