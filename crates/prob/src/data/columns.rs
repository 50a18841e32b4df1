//! Making variables of the columns of a CSV file.

use std::path::Path;

use credence_files::{
    NotANumber, Row, TableReader, composed, holds_measurements, keeps_na, lookalikes,
};

use super::Data;
use super::dictionary::Dictionary;
use super::missing::Missing;
use super::weights::{Candidate, Weights, weight};
use crate::check::Check;
use crate::model::{Origin, UNKNOWN, Variables, bins};
use crate::number::{Shortest, rounded};
use crate::{Error, Remedy, Result, VarId, Variable, Warning};

/// The most different texts in a column that becomes a variable.
pub const MAX_CATEGORIES: usize = 1000;

/// How the columns of a CSV file become variables.
#[derive(Debug, Clone)]
#[must_use]
pub struct Columns {
    bins: usize,
    ignored: Vec<String>,
    categorical: Vec<String>,
    missing: Missing,
    weights: Weights,
}

impl Columns {
    /// Each column becomes a variable, whose states are its different values in sorted order. A
    /// column of more than ten different numbers is cut into four bins of about equal counts, with
    /// names such as `<5`, `5..7.5` and `>=7.5`. Nothing, `?` and `NA` are missing, but `NA`
    /// is a state among codes such as `EU`.
    pub fn new() -> Self {
        Self {
            bins: 4,
            ignored: Vec::new(),
            categorical: Vec::new(),
            missing: Missing::default(),
            weights: Weights::Unstated,
        }
    }

    /// The number of bins, from 2 to [`MAX_CATEGORIES`]. Tied values can make them fewer.
    pub fn bins(self, bins: usize) -> Self {
        Self { bins, ..self }
    }

    /// Leaves these columns out.
    pub fn ignore(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored.extend(names.into_iter().map(Into::into));
        self
    }

    /// Takes each text in these columns for a state, even if it is a number.
    pub fn categorical(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.categorical.extend(names.into_iter().map(Into::into));
        self
    }

    /// Takes only these texts, and an empty cell, for missing. That keeps a category named `NA`, or
    /// gets rid of a code such as `-999`.
    pub fn missing(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { missing: Missing::only(texts), ..self }
    }

    /// Lets each row stand for as many cases as this column says. Without it or
    /// [`unweighted`](Self::unweighted), what looks like a frequency table is refused.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { weights: Weights::Column(column.into()), ..self }
    }

    /// Takes each row for one case, even if the rows look like those of a frequency table.
    pub fn unweighted(self) -> Self {
        Self { weights: Weights::None, ..self }
    }

    /// Reads the file. Fails for a column with no values, with more than [`MAX_CATEGORIES`] texts,
    /// or with text among its measurements, and for a row that repeats the header.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        let in_range = (2..=MAX_CATEGORIES).contains(&self.bins);
        Check("the columns").that(in_range, "bins", self.bins as f64, "from 2 to 1000")?;
        let mut table = TableReader::open(&path)?;
        let find = |names: &[String]| {
            names.iter().map(|name| Ok(table.column(name)?)).collect::<Result<Vec<_>>>()
        };
        let (ignored, categorical) = (find(&self.ignored)?, find(&self.categorical)?);
        let (weighted_by, mut weights) = (self.weights.column(&table)?, Vec::new());
        let used = (0..table.columns().len())
            .filter(|&at| !ignored.contains(&at) && Some(at) != weighted_by);
        let mut columns: Vec<_> = used
            .map(|at| Column { at, is_text: categorical.contains(&at), ..Column::default() })
            .collect();
        let (names, mut rows, mut header_lines) = (table.columns().to_vec(), 0, Vec::new());
        while let Some(row) = table.next_row()? {
            header_lines.extend(row.repeats_header().then(|| row.line()));
            columns.iter_mut().try_for_each(|column| column.push(row, self))?;
            weights.extend(weighted_by.map(|at| weight(row, at)).transpose()?);
            rows += 1;
        }
        let fault = |problem: String| credence_files::Error::format(path.as_ref(), problem);
        if rows == 0 {
            return Err(fault("it has a header, but no rows".into()).into());
        }
        let named = columns.iter().map(|column| column.count(&names[column.at]));
        table.check_repeats(&header_lines, || named.max().unwrap_or(0))?;
        let (mut variables, mut cells) = (Variables::default(), Vec::new());
        let mut candidates = Vec::new();
        for column in columns {
            let name = &names[column.at];
            let id = Some(VarId::at(cells.len()));
            let counted = column.looks_counted(rows);
            candidates.extend(counted.map(|looks_counted| Candidate { name, id, looks_counted }));
            let (states, codes, origin) = column.finish(self.bins, &weights)?;
            if states.is_empty() {
                let fault = fault(format!("the column `{name}` has no values; ignore it"));
                return Err(Error::column(fault, Remedy::Ignore));
            }
            variables.push(Variable::new(composed(name), states)?.with_origin(origin))?;
            cells.push(codes);
        }
        let warnings = variables.list().iter().flat_map(|one| self.warnings(one)).collect();
        let data = Data { warnings, ..Data::from_columns(variables.into(), cells, rows) };
        if self.weights == Weights::Unstated {
            candidates.iter().try_for_each(|one| data.refuse_frequencies(one, path.as_ref()))?;
        }
        Ok(Data { weights: weighted_by.map(|_| weights), ..data })
    }

    /// Says where a text has been taken for a state of its own, and may be none.
    fn warnings(&self, variable: &Variable) -> impl Iterator<Item = Warning> {
        let column = || variable.name().to_owned();
        let has_na = !self.missing.is_listed() && variable.states().iter().any(|text| text == "NA");
        let alike = lookalikes(variable.states())
            .map(|states| Warning::Lookalikes { column: column(), states: states.map(Into::into) });
        has_na.then(|| Warning::NaIsState(column())).into_iter().chain(alike)
    }
}

impl Default for Columns {
    fn default() -> Self {
        Self::new()
    }
}

/// The code of `NA`, until the other values show whether it is missing.
const NA: u16 = UNKNOWN - 1;

#[derive(Default)]
struct Column {
    at: usize,
    is_text: bool,
    dictionary: Dictionary,
    /// Each different text with its number, or NaN, and each row's index among them.
    values: Vec<(String, f64)>,
    codes: Vec<u16>,
    /// The rows' numbers, which take over once they are too many to list.
    numbers: Option<Vec<f64>>,
    /// What to say about the first text, should the column turn out to hold measurements.
    first_text: Option<credence_files::Error>,
}

impl Column {
    #[inline]
    fn push(&mut self, row: Row, settings: &Columns) -> Result<()> {
        if let Some(numbers) = &mut self.numbers {
            let number =
                if settings.missing.has(row.text(self.at)) { None } else { row.number(self.at)? };
            numbers.push(number.unwrap_or(f64::NAN));
            return Ok(());
        }
        match self.dictionary.get(row.text(self.at)) {
            Some(code) => self.codes.push(code),
            None => self.push_new(row, settings)?,
        }
        Ok(())
    }

    #[cold]
    fn push_new(&mut self, row: Row, settings: &Columns) -> Result<()> {
        let text = row.text(self.at);
        let code = match settings.missing.has(text) {
            true if text == "NA" && !settings.missing.is_listed() => NA,
            true => UNKNOWN,
            false => self.values.len() as u16,
        };
        self.dictionary.insert(text, code);
        self.codes.push(code);
        if code >= NA {
            return Ok(());
        }
        let number = match row.parse(self.at) {
            _ if self.is_text => f64::NAN,
            Ok(number) => number.unwrap_or(f64::NAN),
            Err(fault @ NotANumber::Ambiguous) => return Err(row.error(self.at, fault).into()),
            Err(fault) => {
                let problem = || format!("{fault}, or name the column as categorical");
                self.first_text.get_or_insert_with(|| row.error(self.at, problem()));
                f64::NAN
            }
        };
        self.values.push((composed(text).into(), number + 0.0));
        if self.values.len() > MAX_CATEGORIES {
            let problem =
                format!("is one of over {MAX_CATEGORIES} different texts there; ignore the column");
            let fault = Error::column(row.error(self.at, problem), Remedy::Ignore);
            self.numbers = Some(self.measurements()?.ok_or(fault)?);
            self.codes = Vec::new();
        }
        Ok(())
    }

    /// [`Candidate::looks_counted`], if the column may hold the frequencies of its `rows`.
    fn looks_counted(&self, rows: usize) -> Option<bool> {
        let mut numbers = self.values.iter().map(|value| value.1);
        let is_varied = self.values.len() > (rows / 2).clamp(2, 10);
        let may_be = !self.values.is_empty() && numbers.clone().all(|x| x >= 0.0);
        may_be.then(|| is_varied && numbers.all(|x| x.fract() == 0.0))
    }

    /// How many cells hold this text.
    fn count(&self, text: &str) -> usize {
        let code = self.dictionary.get(text);
        self.codes.iter().filter(|&&other| Some(other) == code).count()
    }

    /// Each row's number, if the column holds measurements. Fails if it does, and some cell is not
    /// a plain number.
    fn measurements(&mut self) -> Result<Option<Vec<f64>>> {
        if self.is_text || !holds_measurements(&self.values) {
            return Ok(None);
        }
        let number =
            |&code: &u16| self.values.get(usize::from(code)).map_or(f64::NAN, |value| value.1);
        self.first_text.take().map_or_else(
            || Ok(Some(self.codes.iter().map(number).collect())),
            |error| Err(Error::column(error, Remedy::Categorical)),
        )
    }

    /// The names of the states, each row's state, and what the states are.
    fn finish(mut self, bins: usize, weights: &[f64]) -> Result<(Vec<String>, Vec<u16>, Origin)> {
        if let Some(numbers) =
            self.numbers.take().map_or_else(|| self.measurements(), |all| Ok(Some(all)))?
        {
            let (cuts, range) = cuts(&numbers, weights, bins);
            let bin = |&x: &f64| {
                if x.is_nan() { UNKNOWN } else { cuts.partition_point(|&cut| cut <= x) as u16 }
            };
            return Ok((
                bins::names(&cuts),
                numbers.iter().map(bin).collect(),
                Origin::Bins(range),
            ));
        }
        if self.dictionary.get("NA") == Some(NA) && keeps_na(self.values.iter().map(|v| &*v.0)) {
            let own = self.values.len() as u16;
            self.codes.iter_mut().filter(|code| **code == NA).for_each(|code| *code = own);
            self.values.push(("NA".into(), f64::NAN));
        }
        // Among numbers alone, 12 and 12.0 are one state. Long codes would lose digits that way.
        let is_number = |(text, x): &(String, f64)| {
            !x.is_nan() && (text.len() <= 15 || !text.bytes().all(|byte| byte.is_ascii_digit()))
        };
        if self.values.iter().all(is_number) {
            self.values.iter_mut().for_each(|value| value.0 = Shortest(value.1).to_string());
        }
        let order =
            |a: &(String, f64), b: &(String, f64)| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(&b.0));
        let mut states = self.values.clone();
        states.sort_unstable_by(order);
        states.dedup_by(|a, b| a.0 == b.0);
        let place = |value| states.partition_point(|state| order(state, value).is_lt()) as u16;
        let places: Vec<_> = self.values.iter().map(place).collect();
        self.codes
            .iter_mut()
            .for_each(|code| *code = places.get(usize::from(*code)).copied().unwrap_or(UNKNOWN));
        Ok((states.into_iter().map(|state| state.0).collect(), self.codes, Origin::Categories))
    }
}

/// Where to cut numbers that are not all equal, and their range. Each bin takes its share of the
/// cases that are left, so that one very common value does not use up the bins. Without `weights`,
/// each number is one case.
fn cuts(numbers: &[f64], weights: &[f64], bins: usize) -> (Vec<f64>, [f64; 2]) {
    let mut sorted: Vec<_> = numbers.iter().copied().filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut weighted: Vec<_> = numbers.iter().zip(weights).filter(|row| !row.0.is_nan()).collect();
    weighted.sort_by(|a, b| a.0.total_cmp(b.0));
    let mut totals = vec![0.0];
    weighted.iter().for_each(|row| totals.push(totals[totals.len() - 1] + row.1));
    let cases_before = |at: usize| totals.get(at).copied().unwrap_or(at as f64);

    let (mut rest, mut cuts) = (&sorted[..], Vec::new());
    for left in (2..=bins).rev() {
        let start = sorted.len() - rest.len();
        let cases = |end: usize| cases_before(start + end) - cases_before(start);
        let share = cases(rest.len()) / left as f64;
        let share = if share >= 1.0 || weights.is_empty() { share.floor() } else { share };
        let middle = rest[(1..rest.len()).take_while(|&end| cases(end) <= share).count()];
        let ends = [rest.partition_point(|&x| x < middle), rest.partition_point(|&x| x <= middle)];
        let ends = ends.into_iter().filter(|end| (1..rest.len()).contains(end));
        let miss = |&end: &usize| (cases(end) - share).abs();
        let Some(end) = ends.min_by(|a, b| miss(a).total_cmp(&miss(b))) else { break };
        // Any number between the two neighbours makes the same cut, so take a short one.
        let (below, above) = (rest[end - 1], rest[end]);
        let mut short = (1..17).map(|digits| rounded(above, digits).0);
        cuts.push(short.find(|&cut| below < cut && cut <= above).unwrap_or(above));
        rest = &rest[end..];
    }
    (cuts, [sorted[0], sorted[sorted.len() - 1]])
}
