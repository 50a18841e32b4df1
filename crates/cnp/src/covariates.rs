//! Inputs beside the axes of a series, as numbers of about the size of 1.

use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

/// The most categories of one input that get an indicator. The rarer ones count as none.
const MOST_INDICATORS: usize = 24;

/// Standardised numbers, and centred indicators of categories.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Encoding(Vec<Term>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Term {
    input: usize,
    /// The code that an indicator stands for.
    category: Option<f64>,
    centre: f64,
    spread: f64,
}

impl Encoding {
    /// Of `inputs`, each with whether it is text, as they vary over `rows`. A category that only one
    /// row has would tell nothing but which row it is, so it gets no indicator.
    pub fn learn(
        inputs: impl IntoIterator<Item = (usize, bool)>,
        rows: &[ArrayView1<f64>],
    ) -> Self {
        let mut terms = Vec::new();
        for (input, is_text) in inputs {
            let mut values =
                Vec::from_iter(rows.iter().map(|row| row[input]).filter(|it| !it.is_nan()));
            let count = values.len() as f64;
            if !is_text {
                let values = Array1::from_vec(values);
                let centre = values.mean().unwrap_or(0.0);
                let spread = Some(count).filter(|&it| it > 1.0).map(|_| values.std(0.0));
                let spread = spread.filter(|&it| it.is_finite() && it > 1e-12 * centre.abs());
                terms.extend(spread.map(|spread| Term { input, category: None, centre, spread }));
                continue;
            }
            values.sort_by(f64::total_cmp);
            let mut groups = Vec::from_iter(values.chunk_by(|a, b| a == b));
            groups.retain(|group| (2..values.len()).contains(&group.len()));
            groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
            terms.extend(groups.iter().take(MOST_INDICATORS).map(|group| Term {
                input,
                category: Some(group[0]),
                centre: group.len() as f64 / count,
                spread: 0.7,
            }));
        }
        Self(terms)
    }

    /// How many numbers it gives.
    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Whether it reads only so many inputs.
    pub fn fits(&self, inputs: usize) -> bool {
        self.0.iter().all(|term| term.input < inputs && term.spread > 0.0)
    }

    /// The numbers for one row of inputs. A missing value counts as the mean.
    pub fn encode(&self, row: ArrayView1<f64>) -> impl Iterator<Item = f64> {
        self.0.iter().map(move |term| match row[term.input] {
            value if value.is_nan() => 0.0,
            value => {
                (term.category.map_or(value, |code| f64::from(value == code)) - term.centre)
                    / term.spread
            }
        })
    }
}

/// Solves ridge regression's normal equations, `(gram + penalty I) w = right`.
pub(crate) fn ridge(
    gram: &ndarray::Array2<f64>,
    right: &ndarray::Array2<f64>,
    penalty: f64,
) -> ndarray::Array2<f64> {
    use faer::linalg::solvers::Solve;
    let (size, count) = right.dim();
    let left =
        faer::Mat::from_fn(size, size, |i, j| gram[[i, j]] + if i == j { penalty } else { 0.0 });
    let right = faer::Mat::from_fn(size, count, |i, j| right[[i, j]]);
    match left.llt(faer::Side::Lower) {
        Ok(factor) => {
            let solved = factor.solve(&right);
            ndarray::Array2::from_shape_fn((size, count), |at| solved[at])
        }
        Err(_) => ndarray::Array2::zeros((size, count)),
    }
}
