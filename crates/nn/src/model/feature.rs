//! How one column becomes inputs of the network.

use std::cmp::Reverse;
use std::fmt;

use credence_files::{find_name, is_missing};
use serde::{Deserialize, Serialize};

use super::column::{Column, few_values};

/// One cell of a row. Numbers and strings convert into it, and NaN is missing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// A number, in the data's units.
    Number(f64),
    /// A category.
    Text(&'a str),
    /// No value.
    Missing,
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

impl Scale {
    /// `None` unless the numbers at `rows` vary, within the range of an `f64`.
    pub fn of(numbers: &[f64], rows: &[usize]) -> Option<Self> {
        let known = || rows.iter().map(|&row| numbers[row]).filter(|number| !number.is_nan());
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
    /// Learns from `rows`, or says why the column is of no use.
    pub fn learn(name: &str, column: &Column, rows: &[usize]) -> Result<Self, &'static str> {
        const CONSTANT: &str = "it does not vary";
        const IDENTIFIER: &str = "it names rows";
        let flags_missing = rows.iter().any(|&row| column.cell(row) == Cell::Missing);
        let encoding = match column {
            Column::Numbers(numbers) if is_identifier(name, numbers) => return Err(IDENTIFIER),
            Column::Numbers(numbers) => match Scale::of(numbers, rows) {
                Some(scale) => Encoding::Number(scale),
                // A column of ones and empty cells tells something by which are empty.
                None => {
                    match few_values(&rows.iter().map(|&r| numbers[r]).collect::<Vec<_>>(), 1) {
                        Some(only) if flags_missing && only.len() == 1 => {
                            Encoding::Number(Scale { centre: only[0], spread: 1.0 })
                        }
                        Some(_) => return Err(CONSTANT),
                        None => return Err("its numbers are too large or too small to scale"),
                    }
                }
            },
            Column::Categories { names, codes } => {
                let mut counts: Vec<_> = names.iter().map(|name| (Reverse(0), name)).collect();
                rows.iter().filter_map(|&row| codes[row]).for_each(|c| counts[c as usize].0.0 += 1);
                counts.retain(|&(Reverse(count), _)| count > 0);
                let known: usize = counts.iter().map(|(count, _)| count.0).sum();
                if counts.len() + usize::from(flags_missing) < 2 {
                    return Err(CONSTANT);
                } else if known >= 20 && 10 * counts.len() > 9 * known {
                    return Err(IDENTIFIER);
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
        Ok(Self { name: name.into(), encoding, flags_missing })
    }

    /// How many inputs it makes.
    pub fn width(&self) -> usize {
        usize::from(self.flags_missing)
            + if let Encoding::Category(known) = &self.encoding { known.len() } else { 1 }
    }

    /// Appends the inputs for `cell`, and says whether it is a category that has no input.
    pub fn encode(&self, cell: Cell, inputs: &mut Vec<f32>) -> Result<bool, &'static str> {
        let (missing, unknown) = match (&self.encoding, cell) {
            (Encoding::Number(_), Cell::Text(_)) => return Err("needs a number, not text"),
            (Encoding::Number(scale), Cell::Number(number)) => {
                let scaled = scale.apply(number);
                if scaled.is_nan() || scaled.abs() > 1e15 {
                    return Err("lies too far outside the training rows");
                }
                inputs.push(scaled);
                (false, false)
            }
            (Encoding::Number(_), Cell::Missing) => {
                inputs.push(0.0);
                (true, false)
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
                (missing, at.is_none() && !missing)
            }
        };
        inputs.extend(self.flags_missing.then_some(f32::from(missing)));
        Ok(unknown)
    }
}

/// What is done with the column, as in `age: a number, standardised`.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.name)?;
        match &self.encoding {
            Encoding::Number(_) => write!(f, "a number, standardised")?,
            Encoding::Category(known) if known.len() == MOST_CATEGORIES => {
                write!(f, "its {MOST_CATEGORIES} commonest categories, one-hot")?
            }
            Encoding::Category(known) => write!(f, "{} categories, one-hot", known.len())?,
        }
        f.write_str(if self.flags_missing { "; one more input marks a missing cell" } else { "" })
    }
}

/// The place of the category that `text` names, perhaps in another letter case or as `1.0` for `1`.
pub(super) fn find_category(text: &str, names: &[impl AsRef<str>]) -> Option<usize> {
    let as_number = || -> Option<String> {
        (text.replace(',', ".").parse::<f64>().ok()? + 0.0).to_string().into()
    };
    find_name(text, names).or_else(|| find_name(&as_number()?, names))
}

/// A row's number would leak the target of a file that is sorted by it.
fn is_identifier(name: &str, numbers: &[f64]) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit([' ', '_', '-', '.']).next().unwrap_or_default();
    let named_so = ["index", "row", "rownames", "rowid", "no", "#", "unnamed: 0"]
        .contains(&&*lower)
        || last_word == "id"
        || ["Id", "ID"].iter().any(|end| {
            name.strip_suffix(end).is_some_and(|rest| rest.ends_with(char::is_lowercase))
        });
    named_so && numbers.iter().all(|number| number.fract() == 0.0) && {
        few_values(numbers, numbers.len() * 9 / 10).is_none()
    }
}
