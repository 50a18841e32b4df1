//! Reading a table as observations of a model's variables.

use credence_files::{AsTable, Dictionary, Missing, NotANumber, Row, TableReader, did_you_mean};

use super::weights::{Candidate, Weights, weight};
use super::{Data, known};
use crate::model::{Origin, UNKNOWN, bins};
use crate::{Error, Explanation, FactorGraph, Posterior, Query, Result, VarId, Variable, Warning};

/// The rows of a table as evidence, read as they are needed.
///
/// Columns are matched to variables by name. A cell holds a state, a number that is a state or lies
/// in its bin, or a missing value (nothing, `?` or `NA`). A state named `NA` wins over the last. In a
/// learnt network, a category that training never saw is unobserved, with a warning.
///
/// Without labels, only their order tells cases apart. So an empty row then counts as a
/// case that observes nothing, unless only such rows follow it.
pub struct Cases<'a> {
    graph: &'a FactorGraph,
    table: TableReader,
    label: Option<usize>,
    missing: Missing,
    weights: Weights,
    /// The columns of targets.
    held_out: Vec<usize>,
    /// The columns that are variables.
    columns: Vec<Column>,
    /// How many cases have been answered, and how many of them failed.
    answered: [usize; 2],
}

/// A column that is a variable.
struct Column {
    at: usize,
    id: VarId,
    dictionary: Dictionary,
    /// The first doubt about one of its cells.
    warning: Option<Warning>,
    /// The cells so far that hold a category which training never saw.
    unseen: usize,
}

/// One row of [`Cases`].
#[derive(Debug, Clone)]
pub struct Case {
    /// Its line in the file.
    pub line: u64,
    /// Its cell in the column of labels, if there is one.
    pub label: Option<String>,
    /// What it observes, or what is wrong with one of its cells.
    pub evidence: Result<Vec<(VarId, usize)>>,
}

impl<'a> Cases<'a> {
    /// Opens a table, in which the column `label` tells the rows apart and is no evidence.
    ///
    /// Other columns that name no variable are [`ignored`](Self::ignored). Fails if all are, or if
    /// one looks like a misspelling of a variable that has no column.
    pub fn open(graph: &'a FactorGraph, table: impl AsTable, label: Option<&str>) -> Result<Self> {
        let table = TableReader::open(table)?.keep_empty_rows(label.is_none());
        let label = label.map(|name| table.column(name)).transpose()?;
        let mut cases = Self {
            graph,
            table,
            label,
            missing: Missing::default(),
            weights: Weights::Unstated,
            held_out: Vec::new(),
            columns: Vec::new(),
            answered: [0; 2],
        };
        let mut column_of = vec![None; graph.variables().len()];
        for (column, name) in cases.table.columns().iter().enumerate() {
            let Some(id) = graph.shared_variables().find(name).filter(|_| Some(column) != label)
            else {
                continue;
            };
            if let Some(other) = column_of[id.index()].replace(name) {
                return Err(cases.fault(format!(
                    "the columns `{other}` and `{name}` are the same variable; remove one"
                )));
            }
            cases.columns.push(Column {
                at: column,
                id,
                dictionary: Dictionary::default(),
                warning: None,
                unseen: 0,
            });
        }
        let absent = graph.ids().filter(|id| column_of[id.index()].is_none());
        let absent: Vec<_> = absent.map(|id| (bare(graph[id].name()), graph[id].name())).collect();
        for name in cases.ignored() {
            let plain = bare(name);
            if let Some((_, meant)) = absent.iter().find(|(other, _)| is_misspelling(&plain, other))
            {
                return Err(cases.fault(format!(
                    "the column `{name}` is no variable; did you mean `{meant}`? If not, remove it"
                )));
            }
        }
        if cases.columns.is_empty() {
            let first = &cases.table.columns()[0];
            let hint = did_you_mean(first, graph.variables().iter().map(Variable::name));
            return Err(cases.fault(format!(
                "no column is a variable of the model, and the first is `{first}`{hint}"
            )));
        }
        Ok(cases)
    }

    /// Takes only these texts, and an empty cell, for missing, even where one of them is a state or
    /// lies in a bin, as `-999` may.
    #[must_use]
    pub fn missing(mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.iter_mut().for_each(|column| column.dictionary = Dictionary::default());
        Self { missing: Missing::only(texts), ..self }
    }

    /// Does not take the columns of these variables for evidence. A table of test cases holds the
    /// true values of the [targets](crate::Query::targets), which would otherwise be the answers.
    #[must_use]
    pub fn hold_out(mut self, targets: &[VarId]) -> Self {
        let held_out = self.columns.extract_if(.., |column| targets.contains(&column.id));
        self.held_out.extend(held_out.map(|column| column.at));
        self
    }

    /// In [`into_data`](Self::into_data), lets each row
    /// stand for as many cases as this column says. Without it or
    /// [`unweighted`](Self::unweighted), what looks like a frequency table is refused.
    #[must_use]
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { weights: Weights::Column(column.into()), ..self }
    }

    /// Takes each row for one case, even if the rows look like those of a frequency table.
    #[must_use]
    pub fn unweighted(self) -> Self {
        Self { weights: Weights::None, ..self }
    }

    /// The doubts about the columns, and the first about each one's cells so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let ignored: Vec<_> = self.ignored().map(Into::into).collect();
        let held_out =
            Vec::from_iter(self.held_out.iter().map(|&at| self.table.columns()[at].clone()));
        let columns = [
            (!ignored.is_empty()).then_some(Warning::IgnoredColumns(ignored)),
            (!held_out.is_empty()).then_some(Warning::HeldOutColumns(held_out)),
        ];
        let cells = self.columns.iter().map(|column| column.warning.clone());
        let [cases, count] = self.answered;
        let unanswered = (count > 0).then_some(Warning::Unanswered { count, cases });
        columns.into_iter().chain(cells).chain([unanswered]).flatten().collect()
    }

    /// The name of the column of labels.
    pub fn label_name(&self) -> Option<&str> {
        Some(&self.table.columns()[self.label?])
    }

    /// The columns that are neither variables, nor the labels, nor the weights.
    pub fn ignored(&self) -> impl Iterator<Item = &str> {
        self.unused().map(|at| &self.table.columns()[at][..])
    }

    /// The next cases, each with its [exact](Query::batch) answer: as many as keep all threads busy
    /// in a few megabytes. After the last case it gives none.
    pub fn answer_some(&mut self, query: &Query) -> Result<Vec<(Case, Result<Posterior>)>> {
        self.some(|cases| query.batch(cases))
    }

    /// The same with each case's [most probable](Query::map) states of the query's targets.
    pub fn explain_some(&mut self, query: &Query) -> Result<Vec<(Case, Result<Explanation>)>> {
        self.some(|cases| query.map_batch(cases))
    }

    fn some<T>(
        &mut self,
        answer: impl FnOnce(&[&Vec<(VarId, usize)>]) -> Vec<Result<T>>,
    ) -> Result<Vec<(Case, Result<T>)>> {
        const NUMBERS: usize = 1 << 19;
        // A case and its answer take a few numbers for each variable, whether it is a target or not.
        let numbers: usize = self.graph.variables().iter().map(|it| it.states().len() + 4).sum();
        let count = (NUMBERS / numbers).max(8 * rayon::current_num_threads());
        let cases = self.by_ref().take(count).collect::<Result<Vec<_>>>()?;
        let mut answers =
            answer(&Vec::from_iter(cases.iter().flat_map(|case| &case.evidence))).into_iter();
        let all = Vec::from_iter(cases.into_iter().filter_map(|case| {
            let fault = case.evidence.as_ref().err().cloned();
            Some((case, fault.map(Err).or_else(|| answers.next())?))
        }));
        self.answered[0] += all.len();
        self.answered[1] += all.iter().filter(|(_, answer)| answer.is_err()).count();
        Ok(all)
    }

    /// All rows at once. Fails for a variable that has no column, or for any faulty cell.
    pub fn into_data(self) -> Result<Data> {
        let graph = self.graph;
        if self.columns.len() < graph.variables().len() {
            graph
                .variables()
                .iter()
                .try_for_each(|variable| self.table.column(variable.name()).map(drop))?;
            return Err(self.fault("each variable needs a column of its own".into()));
        }
        self.read(false)
    }

    /// All rows at once, to be [scored](FactorGraph::evaluate). A variable that has no column, and a
    /// category that training never saw, are unobserved, with a warning.
    pub fn into_test_data(self) -> Result<Data> {
        self.read(true)
    }

    fn read(mut self, may_be_unseen: bool) -> Result<Data> {
        let graph = self.graph;
        self.table = self.table.keep_empty_rows(false);
        let (mut columns, mut rows) = (vec![Vec::new(); graph.variables().len()], 0);
        let (weighted_by, mut weights) = (self.weights.column(&self.table)?, Vec::new());
        // The other columns that may hold frequencies, and whether their numbers are all whole.
        let unused = self.unused().filter(|_| self.weights == Weights::Unstated);
        let mut candidates: Vec<_> = unused.map(|at| (at, true)).collect();
        while let Some(row) = self.table.next_row()? {
            for column in &mut self.columns {
                let state = column.state(row, &graph[column.id], &self.missing, may_be_unseen)?;
                columns[column.id.index()].push(state);
            }
            weights.extend(weighted_by.map(|at| weight(row, at)).transpose()?);
            candidates.retain_mut(|(at, is_whole)| {
                let number = row.parse(*at).ok().flatten().filter(|&x| x >= 0.0);
                number.map(|x| *is_whole &= x.fract() == 0.0).is_some()
            });
            rows += 1;
        }
        let absent = graph.ids().filter(|id| columns[id.index()].len() < rows);
        let absent = Vec::from_iter(absent.map(|id| graph[id].name().to_owned()));
        columns.iter_mut().for_each(|column| column.resize(rows, UNKNOWN));
        let data = Data::from_columns(graph.shared_variables().clone(), columns, rows);
        for (at, looks_counted) in candidates {
            let candidate = Candidate { name: &self.table.columns()[at], id: None, looks_counted };
            data.refuse_frequencies(&candidate, self.table.path())?;
        }
        let (mut warnings, unseen) =
            (self.warnings(), self.columns.iter().map(|it| it.unseen).sum());
        warnings.extend((!absent.is_empty()).then_some(Warning::AbsentColumns(absent)));
        Ok(Data { weights: weighted_by.map(|_| weights), warnings, unseen, ..data })
    }

    fn unused(&self) -> impl Iterator<Item = usize> {
        let special = [self.label, self.weights.column(&self.table).ok().flatten()];
        (0..self.table.columns().len()).filter(move |at| {
            !special.contains(&Some(*at))
                && !self.held_out.contains(at)
                && self.columns.binary_search_by_key(at, |used| used.at).is_err()
        })
    }

    fn fault(&self, problem: String) -> Error {
        credence_files::Error::format(self.table.path(), problem).into()
    }
}

/// An error means that the file cannot be read any further.
impl Iterator for Cases<'_> {
    type Item = Result<Case>;

    fn next(&mut self) -> Option<Result<Case>> {
        let row = match self.table.next_row() {
            Ok(row) => row?,
            Err(error) => return Some(Err(error.into())),
        };
        let observation = |column: &mut Column| {
            let state = column.state(row, &self.graph[column.id], &self.missing, true);
            state.map(|state| Some((column.id, known(state)?))).transpose()
        };
        let evidence = self.columns.iter_mut().filter_map(observation).collect();
        let label = self.label.map(|at| row.text(at).into());
        Some(Ok(Case { line: row.line(), label, evidence }))
    }
}

impl Column {
    /// The state in this column's cell. `may_be_unseen` allows a category that training never saw.
    #[inline]
    fn state(
        &mut self,
        row: Row,
        variable: &Variable,
        missing: &Missing,
        may_be_unseen: bool,
    ) -> Result<u16> {
        let Self { at: column, ref mut dictionary, ref mut warning, .. } = *self;
        /// A column of measurements has ever new texts.
        const REMEMBERED: usize = 4096;
        let text = row.text(column);
        if let Some(state) = dictionary.get(text) {
            return Ok(state);
        }
        let state = match (variable.find(text), row.parse(column)) {
            _ if missing.is_listed() && missing.has(text) => Some(UNKNOWN),
            (Some(state), _) if variable.states()[state] == text => Some(state as u16),
            _ if missing.has(text) => Some(UNKNOWN),
            (Some(state), _) => Some(state as u16),
            (_, Ok(Some(number))) => {
                let state = variable.find_number(number);
                *warning = warning.take().or_else(|| state.and(variable.check_range(number)));
                state.map(|state| state as u16)
            }
            // Among numbers, `None` and `na` are missing too.
            (_, Ok(None)) if !missing.is_listed() && is_numeric(variable) => Some(UNKNOWN),
            (_, Err(fault @ NotANumber::Ambiguous)) => return Err(row.error(column, fault).into()),
            _ => None,
        };
        let hint = || did_you_mean(text, variable.states().iter().map(String::as_str));
        let state = match state {
            Some(state) => state,
            None if may_be_unseen && variable.origin() == Origin::Categories => {
                warning.get_or_insert_with(|| Warning::UnseenCategory {
                    variable: variable.name().into(),
                    text: text.into(),
                    hint: hint(),
                });
                self.unseen += 1;
                return Ok(UNKNOWN);
            }
            None => {
                return Err(row.error(column, format!("is none of its states{}", hint())).into());
            }
        };
        if dictionary.size() < REMEMBERED {
            dictionary.insert(text, state);
        }
        Ok(state)
    }
}

fn is_numeric(variable: &Variable) -> bool {
    let states = variable.states();
    bins::are_bins(states) || states.iter().all(|state| state.parse::<f64>().is_ok())
}

/// A name's letters and digits, in lower case.
fn bare(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// Short names and those that differ in a digit are often alike on purpose.
fn is_misspelling(name: &str, variable: &str) -> bool {
    let digits = |name: &str| name.replace(|c: char| !c.is_ascii_digit(), "");
    let is_near =
        || name.len().abs_diff(variable.len()) <= 1 && strsim::osa_distance(name, variable) <= 1;
    (name == variable && !name.is_empty())
        || (variable.len() >= 5 && is_near() && digits(name) == digits(variable))
}
