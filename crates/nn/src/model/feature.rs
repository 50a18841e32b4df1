//! How one column becomes inputs of the network.

use std::cmp::Reverse;
use std::fmt;

use credence_files::{Column, Notation, Strays, find_name, is_missing, levels};
use serde::{Deserialize, Serialize};

use super::Doubt;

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
    /// Whether a last input says that the cell is missing, which it does if any was in training.
    pub flags_missing: bool,
    /// How its dates or times are written. They become seconds, and are then numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notation: Option<Notation>,
    /// Where its numbers are cut off, if stray ones would have set the scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<[f64; 2]>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    /// One input. A missing cell gets the mean.
    Number(Scale),
    /// An input for each name, in order, with its share of the training rows. A cell that is none
    /// of them gets those shares: the mean of the known ones.
    Category(Vec<(String, f32)>),
}

/// The mean and standard deviation of some numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Scale {
    pub centre: f64,
    pub spread: f64,
}

/// A column keeps its commonest categories.
const MOST_CATEGORIES: usize = 256;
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
}

impl Feature {
    /// Learns from `rows`, or says why the column is of no use. If it `tames` stray numbers, they
    /// are cut off a little beyond the others, where the network can still tell them apart.
    pub fn learn(
        name: &str,
        column: &Column,
        rows: &[usize],
        tames: bool,
    ) -> Result<Self, &'static str> {
        const CONSTANT: &str = "it does not vary";
        let flags_missing = rows.iter().any(|&row| Cell::of(column, row) == Cell::Missing);
        let mut limits = None;
        if let (Some(numbers), true) = (column.numbers(), tames) {
            let strays = Strays::among(rows.iter().map(|&row| numbers[row]));
            limits = strays
                .map(|Strays { usual: [low, high], .. }| [low - (high - low), high + (high - low)]);
        }
        let encoding = match column {
            Column::Numbers(numbers) | Column::RowNumbers(numbers) | Column::Times(_, numbers) => {
                match Scale::of(numbers, rows, limits) {
                    Some(scale) => Encoding::Number(scale),
                    // A column of ones and empty cells tells something by which are empty.
                    None => match levels(rows.iter().map(|&row| numbers[row]), 1) {
                        Some(only) if flags_missing && only.len() == 1 => {
                            Encoding::Number(Scale { centre: only[0], spread: 1.0 })
                        }
                        Some(_) => return Err(CONSTANT),
                        None => return Err("its numbers are too large or too small to scale"),
                    },
                }
            }
            Column::Categories { names, codes } => {
                let mut counts: Vec<_> = names.iter().map(|name| (Reverse(0), name)).collect();
                rows.iter().filter_map(|&row| codes[row]).for_each(|c| counts[c as usize].0.0 += 1);
                counts.retain(|&(Reverse(count), _)| count > 0);
                let known: usize = counts.iter().map(|(count, _)| count.0).sum();
                if counts.len() + usize::from(flags_missing) < 2 {
                    return Err(CONSTANT);
                } else if known >= 20 && 10 * counts.len() > 9 * known {
                    return Err("it names rows");
                }
                counts.sort_unstable();
                counts.truncate(MOST_CATEGORIES);
                counts.sort_unstable_by_key(|&(_, name)| name);
                let kept = counts.iter().map(|(count, _)| count.0).sum::<usize>() as f32;
                let share = |(count, name): (Reverse<usize>, &String)| {
                    (name.clone(), count.0 as f32 / kept)
                };
                Encoding::Category(counts.into_iter().map(share).collect())
            }
        };
        let notation = if let Column::Times(notation, _) = column { Some(*notation) } else { None };
        Ok(Self { name: name.into(), encoding, flags_missing, notation, limits })
    }

    /// How many inputs it makes.
    pub fn width(&self) -> usize {
        usize::from(self.flags_missing)
            + if let Encoding::Category(known) = &self.encoding { known.len() } else { 1 }
    }

    /// Appends the inputs for `cell`, and says if the training rows had none like it.
    pub fn encode(&self, cell: Cell, inputs: &mut Vec<f32>) -> Result<Option<Doubt>, &'static str> {
        let (missing, doubt) = match (&self.encoding, cell) {
            (Encoding::Number(_), Cell::Text(text)) => {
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
                let far = (scale.apply(number).abs() > FAR).then_some(Doubt::FarOutside);
                (false, far.or((kept != number).then_some(Doubt::CutOff)))
            }
            (Encoding::Number(_), Cell::Missing) => {
                inputs.push(0.0);
                (true, None)
            }
            (Encoding::Category(_), Cell::Number(number)) => {
                return self.encode(Cell::Text(&number.to_string()), inputs);
            }
            (Encoding::Category(known), _) => {
                let text = if let Cell::Text(text) = cell { text } else { "" };
                let exact = known.binary_search_by(|(name, _)| name.as_str().cmp(text)).ok();
                let missing = exact.is_none() && is_missing(text);
                let names = || known.iter().map(|(name, _)| name).collect::<Vec<_>>();
                let at = exact.or_else(|| (!missing).then(|| find_category(text, &names()))?);
                match at.is_some() || (missing && self.flags_missing) {
                    true => {
                        let first = inputs.len();
                        inputs.resize(first + known.len(), 0.0);
                        at.inspect(|at| inputs[first + at] = 1.0);
                    }
                    false => inputs.extend(known.iter().map(|&(_, share)| share)),
                }
                (missing, (at.is_none() && !missing).then_some(Doubt::UnknownCategory))
            }
        };
        inputs.extend(self.flags_missing.then_some(f32::from(missing)));
        Ok(doubt.or((missing && !self.flags_missing).then_some(Doubt::NeverMissing)))
    }
}

/// What is done with the column, as in `age: a number, standardised`.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.name)?;
        match &self.encoding {
            Encoding::Number(_) if self.notation.is_some() => {
                write!(f, "a time, in seconds, standardised")?
            }
            Encoding::Number(_) => write!(f, "a number, standardised")?,
            Encoding::Category(known) if known.len() == MOST_CATEGORIES => {
                write!(f, "its {MOST_CATEGORIES} commonest categories, one-hot")?
            }
            Encoding::Category(known) => write!(f, "{} categories, one-hot", known.len())?,
        }
        if let Some([low, high]) = self.limits.map(|limits| limits.map(|limit| limit as f32)) {
            write!(f, "; some lie far from the rest, so all are cut off at {low} and {high}")?;
        }
        f.write_str(if self.flags_missing { "; one more input marks a missing cell" } else { "" })
    }
}

/// It ends the sentence "Some of a column's cells ...".
fn cut_off(number: f64, limits: Option<[f64; 2]>) -> f64 {
    limits.map_or(number, |[low, high]| number.max(low).min(high))
}

/// The place of the category that `text` names, perhaps in another letter case or as `1.0` for `1`.
pub(super) fn find_category(text: &str, names: &[impl AsRef<str>]) -> Option<usize> {
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    find_name(text, names).or_else(|| {
        let wanted = Some(number(text)?);
        let mut equal = (0..names.len()).filter(|&at| number(names[at].as_ref()) == wanted);
        equal.next().filter(|_| equal.next().is_none())
    })
}
