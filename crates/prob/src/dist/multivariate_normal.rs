//! The multivariate normal distribution.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2, Axis, Slice};
use rand::Rng;
use statrs::consts::LN_SQRT_2PI;

use super::multivariate::check_length;
use super::{Family, Multivariate, Normal, Support, data};
use crate::check::Check;
use crate::{Error, Result, number};

/// The Gaussian of a vector, with density `exp(-½ dᵀ Σ⁻¹ d) / √det(2π Σ)` at `d = x - mean`.
#[derive(Debug, Clone, PartialEq)]
pub struct MultivariateNormal {
    mean: Array1<f64>,
    covariance: Array2<f64>,
    /// The lower triangular `L` with `L Lᵀ = covariance`.
    root: Array2<f64>,
    ln_normaliser: f64,
}

const NAME: &str = "MultivariateNormal";

impl MultivariateNormal {
    /// `covariance` is symmetric and positive definite, with a row for each component of `mean`.
    pub fn new(mean: impl Into<Array1<f64>>, covariance: Array2<f64>) -> Result<Self> {
        let (check, mean) = (Check(NAME), mean.into());
        Error::unless_shaped("covariance", covariance.shape(), &[mean.len(); 2])?;
        mean.iter().try_for_each(|&x| check.finite("the mean", x).map(drop))?;
        let is_plain = covariance == covariance.t() && covariance.sum().is_finite();
        for ((row, column), &entry) in covariance.indexed_iter().take_while(|_| !is_plain) {
            check.finite("a covariance", entry)?;
            let root = |at: usize| covariance[[at, at]].abs().sqrt();
            let symmetric =
                (entry - covariance[[column, row]]).abs() <= 1e-9 * root(row) * root(column);
            check.that(symmetric, "a covariance", entry, "the same across the diagonal")?;
        }
        let root = cholesky(&covariance)?;
        let ln_normaliser = root.diag().iter().map(|pivot| pivot.ln() + LN_SQRT_2PI).sum();
        Ok(Self { mean, covariance, root, ln_normaliser })
    }

    /// The mean of `data`, of shape `[rows, dimensions]`, and their covariance with divisor `rows`.
    pub fn fit(data: ArrayView2<f64>) -> Result<Self> {
        data::check(NAME, data, Support::REAL)?;
        let mean = data.map_axis(Axis(0), |column| data::mean(&column.to_vec(), |x| x));
        let centred = &data - &mean;
        Self::new(mean, centred.t().dot(&centred) / data.nrows() as f64).map_err(|_| {
            data::unfit(NAME, "a column is constant or follows from others, or rows are too few")
        })
    }
}

impl Multivariate for MultivariateNormal {
    fn dimensions(&self) -> usize {
        self.mean.len()
    }

    fn ln_density(&self, x: &[f64]) -> Result<f64> {
        check_length("x", x.len(), self.dimensions())?;
        if x.iter().any(|x| x.is_infinite()) {
            return Ok(f64::NEG_INFINITY);
        }
        let mut white = Array1::from(x.to_vec()) - &self.mean;
        for (i, column) in self.root.columns().into_iter().enumerate() {
            white[i] /= column[i];
            let known = white[i];
            let below = Slice::from(i + 1..);
            white
                .slice_axis_mut(Axis(0), below)
                .scaled_add(-known, &column.slice_axis(Axis(0), below));
        }
        Ok(-0.5 * white.dot(&white) - self.ln_normaliser)
    }

    fn mean(&self) -> Array1<f64> {
        self.mean.clone()
    }

    fn covariance(&self) -> Array2<f64> {
        self.covariance.clone()
    }

    fn entropy(&self) -> f64 {
        0.5 * self.dimensions() as f64 + self.ln_normaliser
    }

    fn sample(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let white = Normal::standard().sample_array(self.dimensions(), rng);
        let mut draw = self.mean.clone();
        self.root
            .columns()
            .into_iter()
            .zip(white)
            .for_each(|(column, z)| draw.scaled_add(z, &column));
        draw
    }

    fn sample_array(&self, rows: usize, rng: &mut dyn Rng) -> Array2<f64> {
        let white = Normal::standard().sample_array((rows, self.dimensions()), rng);
        white.dot(&self.root.t()) + &self.mean
    }
}

impl fmt::Display for MultivariateNormal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows: Vec<_> = self.covariance.outer_iter().map(number::list).collect();
        write!(f, "{NAME}(mean={}, covariance=[{}])", number::list(&self.mean), rows.join(", "))
    }
}

/// Written out here, because a linear algebra crate would take longer to build than all of `prob`.
fn cholesky(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    let size = matrix.nrows();
    // Its columns are made one after another, as rows, so that the loops run along memory.
    let mut columns = Vec::from_iter(matrix.iter().copied());
    for j in 0..size {
        let (done, rest) = columns.split_at_mut(j * size);
        let (above, column) = rest[..size].split_at_mut(j);
        above.fill(0.0);
        let fours = done.chunks_exact(4 * size);
        for earlier in fours.remainder().chunks_exact(size).map(|earlier| &earlier[j..]) {
            column.iter_mut().zip(earlier).for_each(|(entry, x)| *entry -= earlier[0] * x);
        }
        for four in fours {
            let [a, b, c, d] = [0, 1, 2, 3].map(|k| &four[k * size + j..][..column.len()]);
            for (i, entry) in column.iter_mut().enumerate() {
                *entry -= (a[0] * a[i] + b[0] * b[i]) + (c[0] * c[i] + d[0] * d[i]);
            }
        }
        // A singular matrix leaves rounding noise of either sign.
        let holds = column[0] > 4.0 * f64::EPSILON * (j + 1) as f64 * matrix[[j, j]];
        let range = "above 0: the matrix must be positive definite";
        let pivot = Check(NAME).that(holds, "a pivot of the covariance", column[0], range)?.sqrt();
        column.iter_mut().for_each(|entry| *entry /= pivot);
    }
    let columns = Array2::from_shape_vec(matrix.dim(), columns).expect("the matrix is square");
    Ok(columns.reversed_axes())
}
