//! What the user should know about series before trusting a result.

use std::fmt;

use credence_files::lookalikes;
use ndarray::ArrayRef2;

use super::{Forecaster, Member, Report, Series};
use crate::{Cnp, Result};

/// Something that is allowed, but may make a result less trustworthy.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// Two series have names that differ only in letter case or spacing.
    Lookalikes {
        /// The column of the series.
        column: String,
        /// The two names.
        names: [String; 2],
    },
    /// A y is [unusual](Cnp::unusual), as if it were in other units.
    Units {
        /// Its column.
        column: String,
        /// The y.
        value: f64,
    },
    /// An x lies [far outside](Cnp::far_outside) the training range.
    Extrapolation {
        /// Its column.
        column: String,
        /// The x, as its column writes it.
        value: String,
        /// The training range, written in the same way.
        range: [String; 2],
    },
    /// A series has over twice as many known points as any context had in training.
    LongContext {
        /// How many it has.
        points: usize,
        /// The [most in training](Cnp::training_context).
        trained: usize,
    },
    /// Some series have no known point.
    NoObservations {
        /// How many.
        count: usize,
        /// The name of the first.
        example: String,
    },
    /// Some series have no known point, and so get no forecast.
    NoHistory {
        /// How many.
        count: usize,
        /// The name of the first.
        example: String,
    },
    /// The seasonal naive forecast did better in the backtest.
    NaiveIsBetter,
    /// So many rows [lacked an x or every y](Series::skipped_rows).
    SkippedRows(usize),
    /// Only so many series were held out.
    FewHeldOut(usize),
    /// The fitted GP scores clearly better than the model on the held-out series.
    GpIsBetter,
}

impl Series {
    /// What is odd about them, whatever the model.
    pub fn warnings(&self) -> Vec<Warning> {
        Vec::from_iter(names(&self.members, &self.columns.series))
    }
}

impl Cnp {
    /// What is odd about the known points of `members`, for a model that was trained on a table.
    pub fn warnings(&self, members: &[Member]) -> Result<Vec<Warning>> {
        let columns = self.table_columns()?;
        let unusual = members.iter().find_map(|member| self.unusual(&member.y));
        let units =
            unusual.map(|(at, value)| Warning::Units { column: columns.y[at].clone(), value });
        let outside = members.iter().find_map(|member| self.extrapolation(&member.x));
        Ok([names(members, &columns.series), units, outside].into_iter().flatten().collect())
    }

    /// The warning for the first of `x` that lies far outside the table that it was trained on.
    pub fn extrapolation(&self, x: &ArrayRef2<f64>) -> Option<Warning> {
        let (columns, (input, value)) = (self.table_columns().ok()?, self.far_outside(x)?);
        let (low, high) = self.training_ranges()[input].clone().into_inner();
        let [value, range @ ..] = [value, low, high].map(|x| columns.format(input, x));
        Some(Warning::Extrapolation { column: columns.x[input].clone(), value, range })
    }
}

impl Forecaster<'_> {
    /// What is odd about the known points.
    pub fn warnings(&self) -> Result<Vec<Warning>> {
        let mut all = self.model.warnings(self.members())?;
        let points = self.members().iter().map(|one| one.x.nrows()).max().unwrap_or(0);
        let trained = self.model.training_context();
        all.extend(
            (points > 2 * trained && !self.model.takes_any_units())
                .then_some(Warning::LongContext { points, trained }),
        );
        let mut empty =
            self.members().iter().filter(|one| one.x.is_empty() && !one.name.is_empty());
        if let Some(first) = empty.next() {
            all.push(Warning::NoObservations {
                count: 1 + empty.count(),
                example: first.name.clone(),
            });
        }
        Ok(all)
    }
}

impl Report {
    /// What speaks against trusting the model or its scores.
    pub fn warnings(&self) -> Vec<Warning> {
        let few = (self.model.series < 10).then_some(Warning::FewHeldOut(self.model.series));
        let is_worse = self.model.score.ln_likelihood < self.gp.score.ln_likelihood - 0.05;
        few.into_iter().chain(is_worse.then_some(Warning::GpIsBetter)).collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Lookalikes { column, names: [one, other] } => {
                write!(f, "`{one}` and `{other}` in column `{column}` are taken for two series")
            }
            Self::Units { column, value } => {
                write!(f, "`{column}` reaches {value}, far from all in training; check its units")
            }
            Self::Extrapolation { column, value, range: [low, high] } => write!(
                f,
                "`{column}` reaches {value}, far outside the training range of {low} to {high}; do \
                 not trust the results there"
            ),
            Self::LongContext { points, trained } => write!(
                f,
                "a series has {points} known points, but training contexts had at most {trained}; \
                 the intervals may be off"
            ),
            Self::NoObservations { count, example } => write!(
                f,
                "series with no observations are predicted from the prior: {count}, such as `{example}`"
            ),
            Self::NoHistory { count, example } => {
                write!(
                    f,
                    "series with no observations get no forecast: {count}, such as `{example}`"
                )
            }
            Self::NaiveIsBetter => {
                f.write_str("the naive forecast had smaller errors in the backtest")
            }
            Self::SkippedRows(count) => write!(f, "rows left out for lack of an x or a y: {count}"),
            Self::FewHeldOut(count) => {
                write!(f, "the intervals and scores rest on only {count} held-out series")
            }
            Self::GpIsBetter => {
                f.write_str("the fitted GP does better; more series or more steps may help")
            }
        }
    }
}

fn names(members: &[Member], column: &str) -> Option<Warning> {
    let all = Vec::from_iter(members.iter().map(|member| member.name.clone()));
    Some(Warning::Lookalikes { column: column.into(), names: lookalikes(&all)?.map(Into::into) })
}
