//! Making variables of the columns of a table.

use credence_files::{
    AsTable, Column, MOST_LEVELS, Missing, Table, Typing, composed, levels, lookalikes,
};

use super::Data;
use super::weights::{Candidate, Weights};
use crate::check::Check;
use crate::model::{Origin, UNKNOWN, Variables, bins};
use crate::number::{Shortest, rounded};
use crate::{Error, Remedy, Result, VarId, Variable, Warning};

/// The most different texts in a column that becomes a variable.
pub const MAX_CATEGORIES: usize = 1000;

/// How the columns of a table become variables.
#[derive(Debug, Clone)]
#[must_use]
pub struct Columns {
    bins: usize,
    typing: Typing,
    weights: Weights,
}

impl Columns {
    /// Each column becomes a variable, whose states are its different values in sorted order. A
    /// column of more than ten different numbers is cut into four bins of about equal counts, with
    /// names such as `<5`, `5..7.5` and `>=7.5`. Nothing, `?` and `NA` are missing, but `NA`
    /// is a state among places such as `EU`. A column that counts the rows is left out.
    pub fn new() -> Self {
        Self { bins: 4, typing: Typing::default(), weights: Weights::Unstated }
    }

    /// The number of bins, from 2 to [`MAX_CATEGORIES`]. Tied values can make them fewer.
    pub fn bins(self, bins: usize) -> Self {
        Self { bins, ..self }
    }

    /// Leaves these columns out.
    pub fn ignore(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.typing.ignored.extend(names.into_iter().map(Into::into));
        self
    }

    /// Takes each text in these columns for a state, even if it is a number.
    pub fn categorical(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.typing.categorical.extend(names.into_iter().map(Into::into));
        self
    }

    /// Takes these columns for measurements, even if they count the rows.
    pub fn numeric(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.typing.numeric.extend(names.into_iter().map(Into::into));
        self
    }

    /// Takes only these texts, and an empty cell, for missing. That keeps a category named `NA`, or
    /// gets rid of a code such as `-999`.
    pub fn missing(mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.typing.missing = Missing::only(texts);
        self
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

    /// Reads a table, from a path or from memory. Fails for a column with no values, with more than [`MAX_CATEGORIES`] texts,
    /// or with text among its measurements, and for rows that are no data.
    pub fn read(&self, table: impl AsTable) -> Result<Data> {
        let in_range = (2..=MAX_CATEGORIES).contains(&self.bins);
        Check("the columns").that(in_range, "bins", self.bins as f64, "from 2 to 1000")?;
        let mut table = Table::read(table, &self.typing)?;
        let (weighted_by, weights) = self.weights.read(&table)?.unzip();
        let used = Vec::from_iter(table.used().filter(|&at| Some(at) != weighted_by));
        let (mut variables, mut cells) = (Variables::default(), Vec::new());
        let (mut candidates, mut warnings) = (Vec::new(), Vec::new());
        let (names, path) = (table.names().to_vec(), table.path().to_owned());
        for &at in &used {
            let name = &names[at];
            let ignore = |problem: &str| {
                let problem = format!("`{name}` {problem}; ignore the column");
                Error::column(credence_files::Error::format(&path, problem), Remedy::Ignore)
            };
            let column = match table.column(at)? {
                Column::RowNumbers(_) if used.len() > 1 => {
                    warnings.push(Warning::RowNumbers(name.clone()));
                    continue;
                }
                // Bins are named by their numbers, so only dates such as 20200131 can have any.
                Column::Times(..) => Column::Numbers(table.numbers(at).map_err(|_| {
                    ignore("holds many dates or times, and is not named as categorical")
                })?),
                column => column,
            };
            table.release(at);
            candidates.extend(candidate(name, VarId::at(cells.len()), &column));
            let (states, codes, origin) = self.states(column, weights.as_deref().unwrap_or(&[]));
            if states.is_empty() {
                return Err(ignore("has no values"));
            } else if states.len() > MAX_CATEGORIES {
                return Err(ignore(&format!("has over {MAX_CATEGORIES} different texts")));
            }
            let variable = Variable::new(composed(name), states)?.with_origin(origin);
            warnings.extend(self.warnings(&variable));
            variables.push(variable)?;
            cells.push(codes);
        }
        if cells.is_empty() {
            return Err(table.error("no column is left to become a variable").into());
        }
        let data = Data { warnings, ..Data::from_columns(variables.into(), cells, table.rows()) };
        if self.weights == Weights::Unstated {
            candidates.iter().try_for_each(|one| data.refuse_frequencies(one, &path))?;
        }
        Ok(Data { weights, ..data })
    }

    /// The names of a column's states, each row's state, and what the states are.
    fn states(&self, column: Column, weights: &[f64]) -> (Vec<String>, Vec<u16>, Origin) {
        let column = column.into_categories(MOST_LEVELS, |level| Shortest(level).to_string());
        if let Column::Categories { names, codes } = column {
            let states = codes.iter().map(|code| code.map_or(UNKNOWN, |code| code as u16));
            return (names, states.collect(), Origin::Categories);
        }
        let numbers = column.numbers().unwrap_or_default();
        let (cuts, range) = cuts(numbers, weights, self.bins);
        let bin = |&x: &f64| {
            if x.is_nan() { UNKNOWN } else { cuts.partition_point(|&cut| cut <= x) as u16 }
        };
        (bins::names(&cuts), numbers.iter().map(bin).collect(), Origin::Bins(range))
    }

    /// Says where a text has been taken for a state of its own, and may be none.
    fn warnings(&self, variable: &Variable) -> impl Iterator<Item = Warning> {
        let column = || variable.name().to_owned();
        let has_na =
            !self.typing.missing.is_listed() && variable.states().iter().any(|text| text == "NA");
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

/// The column of the variable `id`, if it may hold the frequencies of the rows.
fn candidate<'a>(name: &'a str, id: VarId, column: &Column) -> Option<Candidate<'a>> {
    let numbers = column.numbers().filter(|numbers| numbers.iter().all(|&x| x >= 0.0))?;
    let is_varied = levels(numbers.iter().copied(), (numbers.len() / 2).clamp(2, 10)).is_none();
    let looks_counted = is_varied && numbers.iter().all(|x| x.fract() == 0.0);
    Some(Candidate { name, id: Some(id), looks_counted })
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
