//! Predicting the rows of a table, each from the known points of its own series.

use std::collections::BTreeMap;

use credence_files::did_you_mean;
use ndarray::{Array2, Array3, Axis};
use nn::Rng;
use rayon::prelude::*;

use super::{Member, Points, Series};
use crate::{Cnp, Context, Error, Result};

/// A model with the known points of some series.
#[derive(Debug)]
pub struct Forecaster<'a> {
    pub(super) model: &'a Cnp,
    series: Series,
    /// The inputs of one row of each series, which holds its constant covariates.
    first_rows: BTreeMap<String, Vec<f64>>,
}

/// What is said about each row, `[rows, outputs]`. It is NaN for a row that lacks an x.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The means.
    pub mean: Array2<f64>,
    /// The medians, which differ from the means under a log y.
    pub median: Array2<f64>,
    /// The standard deviations.
    pub std_dev: Array2<f64>,
    /// The low ends of the intervals.
    pub low: Array2<f64>,
    /// The high ends of the intervals.
    pub high: Array2<f64>,
}

impl<'a> Forecaster<'a> {
    /// Takes as known the rows of `points` that have an x and a y. A series whose rows have no y
    /// has an empty context, and so has a table with no rows.
    pub fn new(model: &'a Cnp, points: &Points) -> Result<Self> {
        let mut series = Series::of(model.table_columns()?.clone(), points, None)?;
        if series.members.is_empty() {
            series.members.push(Member::new(
                String::new(),
                String::new(),
                &points.x,
                &points.y,
                vec![],
            ));
        }
        let first =
            |(name, rows): (&str, Vec<usize>)| (name.into(), points.x.row(rows[0]).to_vec());
        Ok(Self { model, series, first_rows: points.by_series().into_iter().map(first).collect() })
    }

    /// Gives each of `targets` the constant covariates that it lacks, from its series' context. Text
    /// that is given nowhere counts as no category, and a number that is given nowhere is an error.
    pub fn complete(&self, targets: &mut Points) -> Result<()> {
        let columns = &self.series.columns;
        for (row, mut x) in targets.x.outer_iter_mut().enumerate() {
            let name = targets.series.get(row).map_or("", String::as_str);
            for input in 0..x.len() {
                let is_constant = columns.constant.contains(&input);
                if is_constant && x[input].is_nan() {
                    x[input] = self.first_rows.get(name).map_or(f64::NAN, |first| first[input]);
                }
                if x[input].is_nan() && columns.is_text(input) {
                    x[input] = 0.0;
                } else if x[input].is_nan() && is_constant {
                    self.member(name)?;
                    let column = &columns.x[input];
                    return Err(Error::Points(format!(
                        "series `{name}` has no `{column}`; give it in a row of the context"
                    )));
                }
            }
        }
        Ok(())
    }

    /// The known points of each series.
    pub fn members(&self) -> &[Member] {
        &self.series.members
    }

    /// The known points of the series `name`. If there are none at all, any name will do.
    pub fn member(&self, name: &str) -> Result<&Member> {
        let members = self.members();
        if let Ok(at) = members.binary_search_by(|member| member.name.as_str().cmp(name)) {
            return Ok(&members[at]);
        }
        let problem = match members {
            [only] if only.name.is_empty() && only.x.is_empty() => return Ok(only),
            [only] if only.name.is_empty() => {
                format!("add the column `{}` to it", self.series.columns.series)
            }
            _ => {
                let hint = did_you_mean(name, members.iter().map(|member| member.name.as_str()));
                format!("a row with no y there would give it an empty context{hint}")
            }
        };
        Err(Error::Points(format!("the context has no series `{name}`; {problem}")))
    }

    /// The context of the series `name`.
    pub fn context(&self, name: &str) -> Result<Context<'a>> {
        let (model, member) = (self.model, self.member(name)?);
        model.condition(&member.x, &member.y)
    }

    /// [Draws](Context::sample) `count` curves of the series `name` at these `rows` of `targets`.
    /// A y that a row has already stays as it is.
    pub fn sample(
        &self,
        name: &str,
        targets: &Points,
        rows: &[usize],
        count: usize,
        rng: &mut Rng,
    ) -> Result<Array3<f64>> {
        let [x, y] = [&targets.x, &targets.y].map(|all| all.select(Axis(0), rows));
        self.context(name)?.sample_gaps(&x, &y, count, rng)
    }

    /// Predicts each of `targets` from its series, with intervals that hold `probability`.
    pub fn predict(&self, targets: &Points, probability: f64) -> Result<Forecast> {
        let of_series = |(name, mut rows): (&str, Vec<usize>)| {
            rows.retain(|&row| !targets.x.row(row).iter().any(|value| value.is_nan()));
            let prediction = self.context(name)?.predict(&targets.x.select(Axis(0), &rows))?;
            let (low, high) = prediction.interval(probability)?;
            Ok((rows, [prediction.median(), prediction.mean, prediction.std_dev, low, high]))
        };
        let parts =
            targets.by_series().into_par_iter().map(of_series).collect::<Result<Vec<_>>>()?;
        let mut all = [(); 5].map(|()| Array2::from_elem(targets.y.dim(), f64::NAN));
        for (rows, found) in parts {
            for (all, found) in all.iter_mut().zip(found) {
                rows.iter()
                    .zip(found.outer_iter())
                    .for_each(|(&row, x)| all.row_mut(row).assign(&x));
            }
        }
        let [median, mean, std_dev, low, high] = all;
        Ok(Forecast { mean, median, std_dev, low, high })
    }
}
