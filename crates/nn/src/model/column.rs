//! A training table's columns, and telling numbers from categories.

use std::path::Path;

use credence_files::{
    NotANumber, Notation, Strays, TableReader, composed, holds_measurements, holds_times,
    is_missing, keeps_na,
};
use foldhash::HashMap;

use super::feature::Cell;
use crate::{Error, Result};

/// A table as text. It is read once, so that it may come from a pipe.
pub(super) struct Table {
    pub reader: TableReader,
    /// Each column's cells end to end, and where each one ends.
    texts: Vec<(String, Vec<usize>)>,
    lines: Vec<u64>,
}

pub(super) enum Column {
    /// A missing one is NaN.
    Numbers(Vec<f64>),
    /// The names in order, and each row's place among them.
    Categories { names: Vec<String>, codes: Vec<Option<u32>> },
}

impl Table {
    pub fn read(mut reader: TableReader) -> Result<Self> {
        let mut texts = vec![(String::new(), Vec::new()); reader.columns().len()];
        let (mut lines, mut header_lines) = (Vec::new(), Vec::new());
        while let Some(row) = reader.next_row()? {
            for (column, (text, ends)) in texts.iter_mut().enumerate() {
                text.push_str(&composed(row.text(column)));
                ends.push(text.len());
            }
            lines.push(row.line());
            header_lines.extend(row.repeats_header().then(|| row.line()));
        }
        let table = Self { reader, texts, lines };
        let named =
            |(at, name): (usize, &String)| table.cells(at).filter(|text| text == name).count();
        let most = || table.reader.columns().iter().enumerate().map(named).max().unwrap_or(0);
        table.reader.check_repeats(&header_lines, most)?;
        if table.lines.is_empty() { Err(table.fault("it has no rows")) } else { Ok(table) }
    }

    pub fn path(&self) -> &Path {
        self.reader.path()
    }

    pub fn fault(&self, problem: impl Into<String>) -> Error {
        credence_files::Error::format(self.path(), problem).into()
    }

    /// Numbers if each cell is one or is missing. A few stray cells among many different numbers
    /// are an error, since as categories they would make the column useless without a word.
    pub fn column(&self, column: usize) -> Result<Column> {
        let (mut numbers, mut has_text, mut first) =
            (Vec::with_capacity(self.lines.len()), false, None);
        // Finding that a text is no number takes far longer than looking it up.
        let mut known = HashMap::default();
        for (row, text) in self.cells(column).enumerate() {
            let parse = || self.reader.parse(column, text);
            let parsed = if has_text { *known.entry(text).or_insert_with(parse) } else { parse() };
            numbers.push(parsed.unwrap_or(None).unwrap_or(f64::NAN));
            has_text |= parsed == Err(NotANumber::Text);
            first = first.or(parsed.err().map(|fault| (row, text, fault)));
        }
        let Some((row, text, fault)) = first else { return Ok(Column::Numbers(numbers)) };
        let mut values = HashMap::default();
        self.cells(column).zip(numbers).for_each(|(text, number)| _ = values.insert(text, number));
        values.retain(|text, _| !is_missing(text));
        // The order of a hash map changes from run to run.
        let mut values = Vec::from_iter(values);
        values.sort_unstable_by_key(|value| value.0);
        if has_text && !holds_measurements(&values) {
            return Ok(self.categories(column));
        }
        let name = &self.reader.columns()[column];
        let problem = format!("`{text:.80}` in column `{name}` {fault}, or make it categorical");
        Err(credence_files::Error::at_line(self.path(), self.lines[row], problem).into())
    }

    /// The seconds of a column that holds many dates or times, and how it writes them.
    pub fn times(&self, column: usize) -> Result<Option<(Notation, Column)>> {
        let known = || self.cells(column).filter(|text| !is_missing(text));
        let suits =
            |notation: &Notation| known().take(5).all(|text| notation.parse(text).is_some());
        let notations = Vec::from_iter(Notation::TIMES.into_iter().filter(suits));
        let mut texts = Vec::from_iter(notations.first().into_iter().flat_map(|_| known()));
        texts.sort_unstable();
        texts.dedup();
        if !holds_times(&texts) {
            return Ok(None);
        }
        let read = |notation: Notation| {
            let seconds: Option<Vec<_>> = texts.iter().map(|text| notation.parse(text)).collect();
            Some((notation, seconds?))
        };
        let mut readings = notations.into_iter().filter_map(read);
        let Some((notation, seconds)) = readings.next() else { return Ok(None) };
        if notation == Notation::DayFirst && readings.any(|other| other.1 != seconds) {
            return Err(self.reader.ambiguous_dates(column).into());
        }
        let of_cell = |text| texts.binary_search(&text).map_or(f64::NAN, |at| seconds[at]);
        Ok(Some((notation, Column::Numbers(self.cells(column).map(of_cell).collect()))))
    }

    pub fn categories(&self, column: usize) -> Column {
        // `collect` would make room for a different text in each row.
        let mut codes = HashMap::default();
        self.cells(column).for_each(|text| _ = codes.insert(text, None));
        let mut names: Vec<&str> = codes.keys().copied().collect();
        let keeps_na = keeps_na(names.iter().copied().filter(|name| !is_missing(name)));
        names.retain(|&name| !is_missing(name) || (keeps_na && name == "NA"));
        // A column that went through floats has `1.0` beside `1`. Other codes stay as written.
        let is_known = |whole: &&str| whole.parse::<i64>().is_ok() && codes.contains_key(whole);
        let twins = names
            .iter()
            .filter_map(|&name| Some((name, name.strip_suffix(".0").filter(is_known)?)));
        let twins: HashMap<&str, &str> = twins.collect();
        names.retain(|name| !twins.contains_key(name));
        names.sort_unstable();
        codes.extend(names.iter().copied().zip((0..).map(Some)));
        for (twin, whole) in twins {
            codes.insert(twin, codes[whole]);
        }
        let codes = self.cells(column).map(|text| codes[text]).collect();
        Column::Categories { names: names.into_iter().map(String::from).collect(), codes }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        let (text, ends) = &self.texts[column];
        ends.iter().scan(0, move |start, &end| Some(&text[std::mem::replace(start, end)..end]))
    }
}

impl Column {
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(numbers) => numbers[row].into(),
            Self::Categories { names, codes } => {
                codes[row].map_or(Cell::Missing, |code| Cell::Text(&names[code as usize]))
            }
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Categories { codes, .. } => codes.len(),
        }
    }

    /// Two of its categories that may be one, spelt in two ways.
    pub fn spelt_alike(&self) -> Option<[&str; 2]> {
        let Self::Categories { names, .. } = self else { return None };
        credence_files::lookalikes(names)
    }

    /// What to say of two such categories.
    pub fn warn_of_spelling(&self, name: &str) -> Option<String> {
        let [one, other] = self.spelt_alike()?;
        Some(format!(
            "warning: `{one}` and `{other}` in column `{name}` are taken for two categories"
        ))
    }

    /// What to say of a number that lies far from all others.
    pub fn warn_of_strays(&self, name: &str) -> Option<String> {
        let Self::Numbers(numbers) = self else { return None };
        let Strays { farthest, usual: [low, high], .. } = Strays::among(numbers.iter().copied())?;
        Some(format!(
            "warning: `{name}` reaches {farthest}, where its other values lie from {low} to {high}; \
             empty such cells if they are slips or codes"
        ))
    }

    /// A category that only one row has.
    pub fn lone_category(&self) -> Option<&str> {
        let Self::Categories { names, codes } = self else { return None };
        let mut counts = vec![0usize; names.len()];
        codes.iter().flatten().for_each(|&code| counts[code as usize] += 1);
        Some(&names[counts.iter().position(|&count| count == 1)?])
    }

    /// Makes each different number a category.
    pub fn into_categories(self) -> Self {
        let Self::Numbers(numbers) = &self else { return self };
        let Some(values) = few_values(numbers, usize::MAX) else { return self };
        let code = |number: &f64| values.binary_search_by(|v| v.total_cmp(&(number + 0.0))).ok();
        Self::Categories {
            names: values.iter().map(f64::to_string).collect(),
            codes: numbers.iter().map(|number| code(number).map(|code| code as u32)).collect(),
        }
    }
}

/// The different values in rising order, if there are at most `most`.
pub(super) fn few_values(numbers: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut seen = HashMap::default();
    // Adding zero turns -0 into 0.
    for number in numbers.iter().filter(|number| !number.is_nan()).map(|number| number + 0.0) {
        seen.insert(number.to_bits(), number);
        (seen.len() <= most).then_some(())?;
    }
    let mut values: Vec<f64> = seen.into_values().collect();
    values.sort_by(f64::total_cmp);
    Some(values)
}
