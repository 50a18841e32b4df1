//! How one column becomes inputs of the network.

use std::fmt;

use credence_files::{Column, Notation, Strays, is_missing, levels};
use serde::{Deserialize, Serialize};

use super::Doubt;
use super::categories::Categories;
use super::knots::{Cycle, Knots};
use crate::ensemble::Slot;

/// One cell of a row. Numbers and strings convert into it, and NaN is missing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// A number, in the data's units.
    Number(f64),
    /// A category, or a date or time.
    Text(&'a str),
    /// No value.
    Missing,
}

impl<'a> Cell<'a> {
    pub(super) fn of(column: &'a Column, row: usize) -> Self {
        match column {
            Column::Categories { names, codes } => {
                codes[row].map_or(Self::Missing, |code| Self::Text(&names[code as usize]))
            }
            _ => column.numbers().map_or(Self::Missing, |numbers| numbers[row].into()),
        }
    }

    /// The seconds of a date or time.
    pub(super) fn time(text: &str, notation: Notation) -> Result<Self, &'static str> {
        let seconds = if is_missing(text) { Some(f64::NAN) } else { notation.parse(text) };
        seconds.map(Self::from).ok_or(
            "is not a date or time as the training rows write them; name another order of dates \
             (--date-order), or write them as 2020-01-31",
        )
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        if number.is_nan() { Self::Missing } else { Self::Number(number) }
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// A column, as the training rows showed it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Feature {
    pub name: String,
    pub encoding: Encoding,
    /// Whether a missing cell has an input or an embedding of its own, as it does if any was
    /// missing in training.
    pub flags_missing: bool,
    /// How its dates or times are written. They become seconds, and are then numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notation: Option<Notation>,
    /// Where its numbers are cut off, if stray ones would have set the scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<[f64; 2]>,
    /// The further slots that a time has in an ensemble.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycles: Vec<(Cycle, Knots)>,
}

/// The kind of model that a column is encoded for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Linear,
    Mlp,
    Ensemble,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    /// One input. A missing cell gets the mean.
    Number(Scale),
    /// An input for each name, in order, with its share of the training rows. A cell that is none
    /// of them gets those shares: the mean of the known ones.
    Category(Categories),
    /// A position among the knots of an ensemble's slot. A cell that is missing, where none was in
    /// training, gets the median's.
    Knots(Scale, Knots),
    /// The index of a category's vector in an ensemble's slot.
    Embedding(Categories),
}

/// The mean and standard deviation of some numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Scale {
    pub centre: f64,
    pub spread: f64,
}

/// A column keeps its commonest categories: so many as one-hot inputs, and so many as embeddings.
const MOST_CATEGORIES: [usize; 2] = [256, 100_000];
/// How many standard deviations from its mean a number is doubted.
const FAR: f32 = 10.0;

impl Scale {
    /// `None` unless the numbers at `rows` vary, within the range of an `f64`.
    pub fn of(numbers: &[f64], rows: &[usize], limits: Option<[f64; 2]>) -> Option<Self> {
        let known = || {
            let known = rows.iter().map(|&row| numbers[row]).filter(|number| !number.is_nan());
            known.map(|number| cut_off(number, limits))
        };
        let (first, count) = (known().next()?, known().count() as f64);
        let centre = first + known().map(|x| x - first).sum::<f64>() / count;
        let spread = (known().map(|x| (x - centre).powi(2)).sum::<f64>() / count).sqrt();
        spread.is_normal().then_some(Self { centre, spread })
    }

    pub fn apply(self, number: f64) -> f32 {
        ((number - self.centre) / self.spread) as f32
    }

    fn doubt(self, number: f64, is_cut_off: bool) -> Option<Doubt> {
        let far = (self.apply(number).abs() > FAR).then_some(Doubt::FarOutside);
        far.or(is_cut_off.then_some(Doubt::CutOff))
    }
}

impl Feature {
    /// Learns from `rows`, or says why the column is of no use. Stray numbers are cut off a little
    /// beyond the others, where the network can still tell them apart, unless the model is linear:
    /// its coefficients are of the numbers as they stand.
    pub fn learn(
        name: &str,
        column: &Column,
        rows: &[usize],
        family: Family,
    ) -> Result<Self, &'static str> {
        const CONSTANT: &str = "it does not vary";
        let flags_missing = rows.iter().any(|&row| Cell::of(column, row) == Cell::Missing);
        let (embeds, mut limits, mut cycles) = (family == Family::Ensemble, None, Vec::new());
        let encoding = match column {
            Column::Numbers(numbers) | Column::RowNumbers(numbers) | Column::Times(_, numbers) => {
                let values = || rows.iter().map(|&row| numbers[row]);
                limits = (family != Family::Linear).then(|| stray_limits(values())).flatten();
                let scale = match Scale::of(numbers, rows, limits) {
                    Some(scale) => scale,
                    // A column of ones and empty cells tells something by which are empty.
                    None => match levels(values(), 1) {
                        Some(only) if flags_missing && only.len() == 1 => {
                            Scale { centre: only[0], spread: 1.0 }
                        }
                        Some(_) => return Err(CONSTANT),
                        None => return Err("its numbers are too large or too small to scale"),
                    },
                };
                let kept = || values().filter(|x| !x.is_nan()).map(|x| cut_off(x, limits));
                match embeds.then(|| Knots::new(kept())).flatten() {
                    None => Encoding::Number(scale),
                    Some(knots) => {
                        let is_time = matches!(column, Column::Times(..));
                        let span = knots.at[knots.at.len() - 1] - knots.at[0];
                        for cycle in Cycle::within(span).filter(|_| is_time) {
                            let knots = Knots::new(kept().map(|seconds| cycle.of(seconds)));
                            cycles.extend(knots.filter(|it| it.at.len() > 1).map(|it| (cycle, it)));
                        }
                        Encoding::Knots(scale, knots)
                    }
                }
            }
            Column::Categories { names, codes } => {
                let mut counts = vec![0; names.len()];
                rows.iter().filter_map(|&row| codes[row]).for_each(|at| counts[at as usize] += 1);
                let known: usize = counts.iter().sum();
                let different = counts.iter().filter(|&&count| count > 0).count();
                if different + usize::from(flags_missing) < 2 {
                    return Err(CONSTANT);
                } else if known >= 20 && 10 * different > 9 * known {
                    return Err("it names rows");
                }
                let categories =
                    Categories::new(names, &counts, MOST_CATEGORIES[usize::from(embeds)]);
                if embeds {
                    Encoding::Embedding(categories)
                } else {
                    Encoding::Category(categories)
                }
            }
        };
        let notation = if let Column::Times(notation, _) = column { Some(*notation) } else { None };
        Ok(Self { name: name.into(), encoding, flags_missing, notation, limits, cycles })
    }

    /// How many inputs it makes.
    pub fn width(&self) -> usize {
        match &self.encoding {
            Encoding::Number(_) => 1 + usize::from(self.flags_missing),
            Encoding::Category(all) => all.known.len() + usize::from(self.flags_missing),
            Encoding::Knots(..) | Encoding::Embedding(_) => 1 + self.cycles.len(),
        }
    }

    /// Whether its cells are numbers or times.
    pub fn is_numeric(&self) -> bool {
        matches!(self.encoding, Encoding::Number(_) | Encoding::Knots(..))
    }

    /// Its slots in an ensemble. It has none if it is a plain MLP's.
    pub fn slots(&self) -> Vec<Slot> {
        match &self.encoding {
            Encoding::Knots(_, knots) => {
                let all = [knots].into_iter().chain(self.cycles.iter().map(|(_, knots)| knots));
                all.map(|knots| Slot::Knots(knots.scaled())).collect()
            }
            Encoding::Embedding(all) => {
                vec![Slot::Categories(all.known.iter().map(|it| it.1).collect())]
            }
            Encoding::Number(_) | Encoding::Category(_) => Vec::new(),
        }
    }

    /// Whether one that was read from a file can be used.
    pub fn is_sound(&self) -> bool {
        let rises = |it: &Knots| {
            !it.at.is_empty() && it.at.is_sorted_by(|a, b| (b - a).is_normal() && a < b)
        };
        match &self.encoding {
            Encoding::Knots(_, knots) => rises(knots) && self.cycles.iter().all(|it| rises(&it.1)),
            Encoding::Category(all) | Encoding::Embedding(all) => {
                !all.known.is_empty() && self.cycles.is_empty()
            }
            Encoding::Number(_) => true,
        }
    }

    /// Appends the inputs for `cell`, and says if the training rows had none like it.
    pub fn encode(&self, cell: Cell, inputs: &mut Vec<f32>) -> Result<Option<Doubt>, &'static str> {
        let (missing, doubt) = match (&self.encoding, cell) {
            (Encoding::Number(_) | Encoding::Knots(..), Cell::Text(text)) => {
                let notation = self.notation.ok_or("needs a number, not text")?;
                return self.encode(Cell::time(text, notation)?, inputs);
            }
            (Encoding::Number(scale), Cell::Number(number)) => {
                let kept = cut_off(number, self.limits);
                let scaled = scale.apply(kept);
                if scaled.is_nan() || scaled.abs() > 1e15 {
                    return Err("lies too far outside the training rows");
                }
                inputs.push(scaled);
                (false, scale.doubt(number, kept != number))
            }
            (Encoding::Number(_), Cell::Missing) => {
                inputs.push(0.0);
                (true, None)
            }
            (Encoding::Knots(scale, knots), Cell::Number(number)) => {
                inputs.push(knots.position(number));
                inputs.extend(self.cycles.iter().map(|(cycle, it)| it.position(cycle.of(number))));
                let limits =
                    self.limits.or(Some(widened([knots.at[0], knots.at[knots.at.len() - 1]])));
                (false, scale.doubt(number, cut_off(number, limits) != number))
            }
            (Encoding::Knots(_, knots), Cell::Missing) => {
                let all = [knots].into_iter().chain(self.cycles.iter().map(|(_, knots)| knots));
                inputs.extend(all.map(|knots| self.missing_position(knots)));
                (true, None)
            }
            (Encoding::Category(_) | Encoding::Embedding(_), Cell::Number(number)) => {
                return self.encode(Cell::Text(&number.to_string()), inputs);
            }
            (Encoding::Category(all) | Encoding::Embedding(all), _) => {
                let text = if let Cell::Text(text) = cell { text } else { "" };
                let exact = all.exactly(text);
                let missing = exact.is_none() && is_missing(text);
                let at = exact.or_else(|| (!missing).then(|| all.alike(text))?);
                let (count, is_flagged) = (all.known.len(), missing && self.flags_missing);
                if let Encoding::Embedding(_) = self.encoding {
                    inputs.push(at.unwrap_or(count + usize::from(!is_flagged)) as f32);
                } else if at.is_some() || is_flagged {
                    inputs.extend((0..count).map(|index| f32::from(Some(index) == at)));
                } else {
                    inputs.extend(all.known.iter().map(|&(_, share)| share));
                }
                (missing, (at.is_none() && !missing).then_some(Doubt::UnknownCategory))
            }
        };
        let is_plain = matches!(self.encoding, Encoding::Number(_) | Encoding::Category(_));
        inputs.extend((is_plain && self.flags_missing).then_some(f32::from(missing)));
        Ok(doubt.or((missing && !self.flags_missing).then_some(Doubt::NeverMissing)))
    }

    /// The position of a missing cell in the slot that has these `knots`.
    fn missing_position(&self, knots: &Knots) -> f32 {
        if self.flags_missing { knots.at.len() as f32 } else { knots.position(knots.median) }
    }
}

/// What is done with the column, as in `age: a number, standardised`.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.notation.is_some() { "a time, in seconds" } else { "a number" };
        let categories = |all: &Categories, most: usize| match all.known.len() {
            count if count == most => format!("its {most} commonest categories"),
            count => format!("{count} categories"),
        };
        write!(f, "{}: ", self.name)?;
        match &self.encoding {
            Encoding::Number(_) => write!(f, "{what}, standardised")?,
            Encoding::Knots(_, knots) => write!(f, "{what}, embedded on {} knots", knots.at.len())?,
            Encoding::Category(all) => {
                write!(f, "{}, one-hot", categories(all, MOST_CATEGORIES[0]))?
            }
            Encoding::Embedding(all) => {
                write!(f, "{}, embedded", categories(all, MOST_CATEGORIES[1]))?
            }
        }
        if !self.cycles.is_empty() {
            let cycles = Vec::from_iter(self.cycles.iter().map(|(cycle, _)| cycle.to_string()));
            write!(f, ", with its {}", cycles.join(" and its "))?;
        }
        if let Some([low, high]) = self.limits.map(|limits| limits.map(|limit| limit as f32)) {
            write!(f, "; some lie far from the rest, so all are cut off at {low} and {high}")?;
        }
        f.write_str(match (self.flags_missing, &self.encoding) {
            (false, _) => "",
            (_, Encoding::Number(_) | Encoding::Category(_)) => {
                "; one more input marks a missing cell"
            }
            _ => "; a missing cell has its own embedding",
        })
    }
}

/// Where to cut off `numbers`, if some of them are stray.
pub(super) fn stray_limits(numbers: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    Strays::among(numbers).map(|strays| widened(strays.usual))
}

/// A range with its own length added at each end.
pub(super) fn widened([low, high]: [f64; 2]) -> [f64; 2] {
    [low - (high - low), high + (high - low)]
}

pub(super) fn cut_off(number: f64, limits: Option<[f64; 2]>) -> f64 {
    limits.map_or(number, |[low, high]| number.max(low).min(high))
}
