//! Checking the points that a user gives.

use ndarray::ArrayRef2;

use crate::{Error, Result};

/// Refuses `points` unless they are finite and have this many `columns`.
pub(crate) fn check(name: &str, points: &ArrayRef2<f32>, columns: usize) -> Result<()> {
    if points.ncols() != columns {
        let found = points.shape();
        return Err(Error::Points(format!("{name} has shape {found:?}, not [points, {columns}]")));
    }
    match points.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some(((row, _), value)) => {
            Err(Error::Points(format!("{name} of point {} is {value}; leave it out", row + 1)))
        }
        None => Ok(()),
    }
}

/// Like [`check`], for an x and a y with a row for each point.
pub(crate) fn check_pairs(x: &ArrayRef2<f32>, y: &ArrayRef2<f32>, sizes: [usize; 2]) -> Result<()> {
    check("x", x, sizes[0])?;
    check("y", y, sizes[1])?;
    if x.nrows() != y.nrows() {
        return Err(Error::Points(format!("x has {} points, but y has {}", x.nrows(), y.nrows())));
    }
    Ok(())
}
