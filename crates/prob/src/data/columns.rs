//! Making variables of the columns of a table.

use credence_files::{
    AsTable, Column, MOST_LEVELS, Missing, Table, Typing, composed, levels, lookalikes,
};

use super::Data;
use super::binning::{binned, quantile_cuts};
use super::weights::{Candidate, Weights};
use crate::check::Check;
use crate::model::{Origin, UNKNOWN, Variables};
use crate::number::{Shortest, list};
use crate::{Error, Remedy, Result, Structure, VarId, Variable, Warning};

/// The most different texts in a column that becomes a variable.
pub const MAX_CATEGORIES: usize = 1000;

/// How the columns of a table become variables.
#[derive(Debug, Clone)]
#[must_use]
pub struct Columns {
    bins: Option<usize>,
    edges: Vec<(String, Vec<f64>)>,
    typing: Typing,
    weights: Weights,
}

impl Columns {
    /// Each column becomes a variable, whose states are its different values in sorted order. A
    /// column of more than ten different numbers is cut into four bins of about equal counts, with
    /// names such as `<5`, `5..7.5` and `>=7.5`. Nothing, `?` and `NA` are missing, but `NA`
    /// is a state among places such as `EU`. A column that counts the rows is left out.
    pub fn new() -> Self {
        Self {
            bins: None,
            edges: Vec::new(),
            typing: Typing::default(),
            weights: Weights::Unstated,
        }
    }

    /// The number of bins, from 2 to [`MAX_CATEGORIES`]. Tied values can make them fewer.
    /// Unless it is set, a [classifier](crate::Learner::target) chooses its own bins.
    pub fn bins(self, bins: usize) -> Self {
        Self { bins: Some(bins), ..self }
    }

    /// Cuts this column at these edges, which rise. A bin holds its lower edge, and the first and the
    /// last bin are open, so 18 and 65 give `<18`, `18..65` and `>=65`.
    pub fn edges(mut self, column: impl Into<String>, edges: impl Into<Vec<f64>>) -> Self {
        let column = column.into();
        self.edges.insert(0, (column.clone(), edges.into()));
        self.numeric([column])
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
        self.read_some(table, None)
    }

    /// The same for the columns that are nodes of `structure`. Fails if a node has none.
    pub fn read_for(&self, structure: &Structure, table: impl AsTable) -> Result<Data> {
        self.read_some(table, Some(structure))
    }

    fn read_some(&self, table: impl AsTable, structure: Option<&Structure>) -> Result<Data> {
        let bins = self.bins.unwrap_or(4);
        Check("the columns").that(
            (2..=MAX_CATEGORIES).contains(&bins),
            "bins",
            bins as f64,
            "from 2 to 1000",
        )?;
        let mut table = Table::read(table, &self.typing)?;
        let (weighted_by, weights) = self.weights.read(&table)?.unzip();
        let mut used = Vec::from_iter(table.used().filter(|&at| Some(at) != weighted_by));
        let (given_cuts, mut measurements, mut others) =
            (self.cuts(&table)?, Vec::new(), Vec::new());
        if let Some(structure) = structure {
            let nodes = structure.matched(|name| Ok(table.find(name)?))?;
            others.extend(used.extract_if(.., |at| !nodes.contains(at)));
        }
        let (mut variables, mut cells) = (Variables::default(), Vec::new());
        let (mut candidates, mut warnings) = (Vec::new(), Vec::new());
        let (names, path) = (table.names().to_vec(), table.path().to_owned());
        // A column that is no node may still be that of the frequencies.
        for &at in &others {
            let column = table.numbers(at).map(Column::Numbers);
            candidates.extend(column.ok().and_then(|column| candidate(&names[at], None, &column)));
        }
        let ignored = Vec::from_iter(others.iter().map(|&at| names[at].clone()));
        warnings.extend((!ignored.is_empty()).then_some(Warning::IgnoredColumns(ignored)));
        for &at in &used {
            let name = &names[at];
            let ignore = |problem: &str| {
                let problem = format!("`{name}` {problem}; ignore the column");
                Error::column(credence_files::Error::format(&path, problem), Remedy::Ignore)
            };
            let column = match table.column(at)? {
                Column::RowNumbers(_) if used.len() > 1 && structure.is_none() => {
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
            let (id, cuts) = (VarId::at(cells.len()), given_cuts.iter().find(|cuts| cuts.0 == at));
            candidates.extend(candidate(name, Some(id), &column));
            let levels = if cuts.is_some() { 0 } else { MOST_LEVELS };
            let (states, codes, origin) = match column
                .into_categories(levels, |level| Shortest(level).to_string())
            {
                Column::Categories { names, codes } => {
                    let states = codes.iter().map(|code| code.map_or(UNKNOWN, |code| code as u16));
                    (names, states.collect(), Origin::Categories)
                }
                column => {
                    let numbers = column.numbers().unwrap_or_default();
                    measurements.extend(
                        (cuts.is_none() && self.bins.is_none()).then(|| (id, numbers.into())),
                    );
                    let even = || quantile_cuts(numbers, weights.as_deref().unwrap_or(&[]), bins);
                    binned(numbers, &cuts.map_or_else(even, |cuts| cuts.1.clone()))
                }
            };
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
        Ok(Data { weights, measurements, ..data })
    }

    /// The user's cuts for each column that has some.
    fn cuts(&self, table: &Table) -> Result<Vec<(usize, Vec<f64>)>> {
        let checked = |(name, edges): &(String, Vec<f64>)| {
            let cuts = Vec::from_iter(
                edges.iter().map(|edge| edge + 0.0).filter(|edge| !edge.is_infinite()),
            );
            let do_rise = edges.is_sorted_by(|a, b| a < b) && !cuts.iter().any(|cut| cut.is_nan());
            if !do_rise || !(1..MAX_CATEGORIES).contains(&cuts.len()) {
                return Err(Error::data(format!(
                    "the edges of `{name}` are {}, but must be 1 to {} numbers that rise",
                    list(edges.iter().take(20)),
                    MAX_CATEGORIES - 1
                )));
            }
            Ok((table.find(name)?, cuts))
        };
        self.edges.iter().map(checked).collect()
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
fn candidate<'a>(name: &'a str, id: Option<VarId>, column: &Column) -> Option<Candidate<'a>> {
    let numbers = column.numbers().filter(|numbers| numbers.iter().all(|&x| x >= 0.0))?;
    let is_varied = levels(numbers.iter().copied(), (numbers.len() / 2).clamp(2, 10)).is_none();
    let looks_counted = is_varied && numbers.iter().all(|x| x.fract() == 0.0);
    Some(Candidate { name, id, looks_counted })
}
