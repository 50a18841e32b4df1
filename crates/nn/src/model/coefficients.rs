//! A model with no hidden layer, read as linear or logistic regression.

use ndarray::{Array1, Array2, Axis};

use super::feature::Encoding;
use super::target::Kind;
use super::{Inputs, Model};
use crate::Result;

/// The coefficients in the data's units, laid out as R does: a column's first category, and the
/// first class, are the baselines.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Coefficients {
    /// `(intercept)`, then `COLUMN`, `COLUMN=CATEGORY` and `COLUMN is missing`. A missing number
    /// counts as zero.
    pub terms: Vec<String>,
    /// The target or, for the log odds against the first class, each other class.
    pub outputs: Vec<String>,
    /// `[terms, outputs]`.
    pub values: Array2<f64>,
}

impl Model {
    /// Its coefficients, if it was trained on a table and has no hidden layer.
    pub fn coefficients(&self) -> Result<Option<Coefficients>> {
        let (Inputs::Columns(features), Some(mlp)) = (&self.inputs, self.linear()) else {
            return Ok(None);
        };
        let weights = mlp.linear_weights()?;
        let bias = weights.outer_iter().nth(mlp.inputs());
        let mut intercept = bias.map_or(Array1::zeros(weights.ncols()), |bias| bias.to_owned());
        let (mut rows, mut terms) = (weights.outer_iter(), Vec::new());
        let mut next = || rows.next().expect("there is a row for each input").to_owned();
        for feature in features {
            let name = &feature.name;
            // What the intercept takes on, and a missing cell must therefore give back.
            let baseline = match &feature.encoding {
                Encoding::Number(scale) => {
                    let slope = next() / scale.spread;
                    terms.push((name.clone(), slope.clone()));
                    slope * -scale.centre
                }
                Encoding::Category(all) => {
                    let first = next();
                    for (category, _) in &all.known[1..] {
                        terms.push((format!("{name}={category}"), next() - &first));
                    }
                    first
                }
                Encoding::Knots(..) | Encoding::Embedding(_) => return Ok(None),
            };
            intercept += &baseline;
            if feature.flags_missing {
                terms.push((format!("{name} is missing"), next() - &baseline));
            }
        }
        terms.insert(0, ("(intercept)".into(), intercept));
        let rows: Vec<_> = terms.iter().map(|(_, row)| row.view()).collect();
        let mut values = ndarray::stack(Axis(0), &rows).expect("the rows have one length");
        let outputs = match &self.targets[0].kind {
            Kind::Number { name, scale } => {
                values = &values.slice_axis(Axis(1), (..1).into()) * scale.spread;
                values[[0, 0]] += scale.centre;
                vec![name.clone()]
            }
            Kind::Classes { name, classes } => {
                if values.ncols() > 1 {
                    values = &values.slice_axis(Axis(1), (1..).into())
                        - &values.slice_axis(Axis(1), (..1).into());
                }
                classes[1..].iter().map(|class| format!("{name}={class}")).collect()
            }
        };
        Ok(Some(Coefficients {
            terms: terms.into_iter().map(|term| term.0).collect(),
            outputs,
            values,
        }))
    }
}
