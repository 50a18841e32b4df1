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
    /// The inputs.
    pub x: Vec<String>,
    /// The outputs.
    pub y: Vec<String>,
    /// How each input is written. It is empty until a table has been read.
    pub notations: Vec<Notation>,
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
            positive: false,
            group: None,
            allows_outliers: false,
        }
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
    }
}
