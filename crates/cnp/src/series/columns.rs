//! Which columns of a table hold what.

use serde::{Deserialize, Serialize};

use super::Notation;

/// The names of the columns that make a table into series.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Columns {
    /// The column that says which series a row belongs to.
    pub series: String,
    /// Further columns that do so together with it.
    #[serde(default)]
    pub(super) more_series: Vec<String>,
    /// The inputs: numbers, times, or text beside those.
    pub x: Vec<String>,
    /// The outputs.
    pub y: Vec<String>,
    /// How each input is written. It is empty until a table has been read.
    pub notations: Vec<Notation>,
    /// For each input of text, its values, whose places are its x. It is empty for the others.
    #[serde(default)]
    pub(super) categories: Vec<Vec<String>>,
    /// The inputs that were constant within every series in training.
    #[serde(default)]
    pub(crate) constant: Vec<usize>,
    /// Whether every y must be above 0.
    pub(crate) positive: bool,
    #[serde(skip)]
    pub(super) group: Option<String>,
    #[serde(skip)]
    pub(super) allows_outliers: bool,
}

impl Columns {
    /// Names are found whatever their letter case.
    pub fn new(
        series: impl Into<String>,
        x: impl IntoIterator<Item = impl Into<String>>,
        y: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let (x, y) = (x.into_iter().map(Into::into), y.into_iter().map(Into::into));
        let (series, x, y) = (series.into(), x.collect(), y.collect());
        Self {
            series,
            x,
            y,
            notations: Vec::new(),
            more_series: Vec::new(),
            categories: Vec::new(),
            constant: Vec::new(),
            positive: false,
            group: None,
            allows_outliers: false,
        }
    }

    /// Tells series apart by all these columns, such as a shop and an item. With several, a series'
    /// name is their cells joined by `/`.
    pub fn by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut all = columns.into_iter().map(Into::into);
        Self { series: all.next().unwrap_or_default(), more_series: all.collect(), ..self }
    }

    /// All the columns that name a series.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        [&self.series].into_iter().chain(&self.more_series)
    }

    /// The cell in each of the [`keys`](Self::keys) for the series of this `name`.
    pub fn cells(&self, name: &str) -> Vec<String> {
        if self.more_series.is_empty() {
            return vec![name.into()];
        }
        let mut cells = Vec::from_iter(
            name.split('/').map(|cell| cell.replace("%2F", "/").replace("%25", "%")),
        );
        cells.resize(1 + self.more_series.len(), String::new());
        cells
    }

    /// The name of the series that has these [`cells`](Self::cells).
    pub(super) fn name(cells: &[impl AsRef<str>]) -> String {
        let escaped = |cell: &str| cell.replace('%', "%25").replace('/', "%2F");
        match cells {
            [only] => only.as_ref().into(),
            _ => Vec::from_iter(cells.iter().map(|cell| escaped(cell.as_ref()))).join("/"),
        }
    }

    /// Whether this input is text.
    pub fn is_text(&self, input: usize) -> bool {
        self.categories.get(input).is_some_and(|names| !names.is_empty())
    }

    /// An `x` of this input as its column writes it. NaN is empty.
    pub fn format(&self, input: usize, x: f64) -> String {
        match self.categories.get(input).and_then(|names| names.get(x as usize)) {
            _ if x.is_nan() => String::new(),
            Some(name) => name.clone(),
            None => self.notations.get(input).unwrap_or(&Notation::Number).format(x),
        }
    }

    /// The inputs that vary within a series. The others are its constant covariates.
    pub fn varying(&self) -> impl Iterator<Item = usize> {
        (0..self.x.len()).filter(|input| !self.constant.contains(input))
    }

    /// The same with the first input alone.
    pub fn without_covariates(&self) -> Self {
        let mut columns = Self { categories: Vec::new(), constant: Vec::new(), ..self.clone() };
        columns.x.truncate(1);
        columns.notations.truncate(1);
        columns
    }

    /// Series that share a value of this column, such as the sensors of one day, stay on one side
    /// when some are [held out](super::Series::hold_out).
    pub fn group(self, column: impl Into<String>) -> Self {
        Self { group: Some(column.into()), ..self }
    }

    /// Refuses a y that has no logarithm while its line is still known.
    pub fn positive(self, positive: bool) -> Self {
        Self { positive, ..self }
    }

    /// Lets a model train on a y that lies far from all others, which it otherwise takes for a slip.
    pub fn allow_outliers(self, allow: bool) -> Self {
        Self { allows_outliers: allow, ..self }
    }

    /// Whether they suit a model of this size.
    pub(crate) fn fit(&self, inputs: usize, outputs: usize) -> bool {
        [self.x.len(), self.notations.len(), self.y.len()] == [inputs, inputs, outputs]
            && self.constant.iter().all(|&input| input < inputs)
            && self.varying().next().is_some()
    }
}
