//! Deciding what a column is: numbers, row numbers, times or categories.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::measurements::{holds_measurements, numbers_rows};
use super::memory::Role;
use super::missing::are_places;
use super::{NotANumber, Notation, Table};
use crate::{Result, composed};

/// A column of a [`Table`], with a value for each row. A missing number is NaN.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Measurements, counts or numeric codes.
    Numbers(Vec<f64>),
    /// Numbers that count or name the rows. They would leak whatever the rows are sorted by.
    RowNumbers(Vec<f64>),
    /// Many different dates or times, in seconds.
    Times(Notation, Vec<f64>),
    /// Texts.
    Categories {
        /// The different ones in order, with any numbers among them first.
        names: Vec<String>,
        /// Each row's index among the names.
        codes: Vec<Option<u32>>,
    },
}

type Parsed = std::result::Result<Option<f64>, NotANumber>;

impl Table {
    /// What a column is, with its values.
    ///
    /// A few stray texts among many different numbers or dates are an error, and so are amounts
    /// with a unit, since as categories they would make the column useless without a word.
    pub fn column(&self, column: usize) -> Result<Column> {
        match self.roles[column] {
            Role::Categorical => return Ok(self.categories(column, |_| f64::NAN)),
            Role::Numeric => return self.numbers(column).map(Column::Numbers),
            Role::Open | Role::Ignored => {}
        }
        if let Some((notation, seconds)) = self.many_times(column)? {
            return Ok(Column::Times(notation, seconds));
        }
        let (cells, parsed) = (&self.cells[column], self.parse(column));
        let has = |fault| parsed.contains(&Err(fault));
        let has_text = has(NotANumber::Text) || has(NotANumber::Infinite);
        let has_numbers = parsed.iter().any(|parsed| *parsed != Ok(None));
        // A word such as `None` is missing among numbers, unless the missing texts are listed.
        let is_word =
            |(text, parsed): (&str, &Parsed)| *parsed == Ok(None) && !self.missing.has(text);
        let has_words =
            (self.missing.is_listed() || !has_numbers) && cells.entries().zip(&parsed).any(is_word);
        // An `f64` would lose the last digits of a long code.
        let is_code = |text: &str| text.len() > 15 && text.bytes().all(|b| b.is_ascii_digit());
        if has_text || has_words || cells.entries().any(is_code) {
            let number = |entry: usize| parsed[entry].unwrap_or(None).unwrap_or(f64::NAN);
            let mut seen = HashSet::default();
            let values = cells.entries().enumerate().map(|(entry, text)| (text, number(entry)));
            let values = values.filter(|&(text, _)| !self.missing.has(text) && seen.insert(text));
            if !holds_measurements(&Vec::from_iter(values)) {
                return Ok(self.categories(column, number));
            }
        }
        let numbers =
            self.spread(column, parsed, ", or name the column as categorical (--categorical)")?;
        Ok(match numbers_rows(&self.names()[column], &numbers) {
            true => Column::RowNumbers(numbers),
            false => Column::Numbers(numbers),
        })
    }

    /// A column that must hold numbers, with NaN for a missing one.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.spread(column, self.parse(column), "")
    }

    /// Each entry as a number, in the light of the whole column.
    pub(super) fn parse(&self, column: usize) -> Vec<Parsed> {
        let (mut format, is_listed) = (self.header.formats[column], self.missing.is_listed());
        let pass = |format: &mut super::number::NumberFormat| {
            let parse = |text| match is_listed && self.missing.has(text) {
                true => Ok(None),
                false => format.parse(text),
            };
            self.cells[column].entries().map(parse).collect()
        };
        format.has_judged = false;
        let first = pass(&mut format);
        if format.has_judged { pass(&mut format) } else { first }
    }

    fn spread(&self, column: usize, parsed: Vec<Parsed>, remedy: &str) -> Result<Vec<f64>> {
        let cells = &self.cells[column];
        let number = |(entry, parsed): (usize, Parsed)| match parsed {
            Ok(number) => Ok(number.unwrap_or(f64::NAN)),
            Err(fault) => Err(self.cell_error(
                cells.first_row(entry),
                column,
                format_args!("{fault}{remedy}"),
            )),
        };
        Ok(cells.spread(&parsed.into_iter().enumerate().map(number).collect::<Result<Vec<_>>>()?))
    }

    /// The categories are ordered by the `number` of each entry, and those with NaN by their text.
    fn categories(&self, column: usize, number: impl Fn(usize) -> f64) -> Column {
        let cells = &self.cells[column];
        let texts: Vec<Cow<str>> = cells.entries().map(composed).collect();
        let mut numbers: HashMap<&str, f64> = HashMap::default();
        for (entry, text) in texts.iter().enumerate().filter(|(_, text)| !self.missing.has(text)) {
            numbers.insert(text, number(entry));
        }
        if !self.missing.is_listed()
            && texts.iter().any(|text| text == "NA")
            && are_places(&Vec::from_iter(numbers.keys().copied()))
        {
            numbers.insert("NA", f64::NAN);
        }
        // A column that went through floats has `1.0` beside `1`. Other codes stay as written.
        let whole = |text| {
            let is_known =
                |whole: &&str| whole.parse::<i64>().is_ok() && numbers.contains_key(whole);
            str::strip_suffix(text, ".0").filter(is_known)
        };
        let mut names = Vec::from_iter(numbers.iter().filter(|(text, _)| whole(text).is_none()));
        names.sort_unstable_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0)));
        let codes: HashMap<&str, u32> = names.iter().map(|name| *name.0).zip(0..).collect();
        let codes = texts.iter().map(|text| codes.get(whole(text).unwrap_or(text)).copied());
        Column::Categories {
            codes: cells.spread(&Vec::from_iter(codes)),
            names: names.into_iter().map(|name| (*name.0).into()).collect(),
        }
    }
}

impl Column {
    /// Its numbers or seconds, unless it holds categories.
    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Numbers(all) | Self::RowNumbers(all) | Self::Times(_, all) => Some(all),
            Self::Categories { .. } => None,
        }
    }

    /// Its categories, if it has any.
    pub fn names(&self) -> &[String] {
        if let Self::Categories { names, .. } = self { names } else { &[] }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Categories { codes, .. } => codes.len(),
            _ => self.numbers().map_or(0, <[_]>::len),
        }
    }

    /// Makes each different number a category, which `name` names, if there are at most `most`.
    #[must_use]
    pub fn into_categories(self, most: usize, name: impl Fn(f64) -> String) -> Self {
        let Some(numbers) = self.numbers() else { return self };
        let Some(levels) = levels(numbers.iter().copied(), most) else { return self };
        let code = |&number: &f64| {
            (!number.is_nan()).then(|| levels.partition_point(|&level| level < number) as u32)
        };
        let codes = numbers.iter().map(code).collect();
        Self::Categories { names: levels.into_iter().map(name).collect(), codes }
    }
}

/// The different `numbers` other than NaN in rising order, if there are at most `most`.
pub fn levels(numbers: impl IntoIterator<Item = f64>, most: usize) -> Option<Vec<f64>> {
    let mut seen = HashSet::default();
    for number in numbers.into_iter().filter(|number| !number.is_nan()) {
        // Adding zero turns -0 into 0.
        seen.insert((number + 0.0).to_bits());
        (seen.len() <= most).then_some(())?;
    }
    let mut levels: Vec<f64> = seen.into_iter().map(f64::from_bits).collect();
    levels.sort_unstable_by(f64::total_cmp);
    Some(levels)
}
