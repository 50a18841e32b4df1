//! Checking the points that a user gives.

use ndarray::ArrayRef2;

use crate::{Error, Result};

/// Refuses an x unless it is finite and has this many `columns`.
pub(crate) fn check_x(x: &ArrayRef2<f64>, columns: usize) -> Result<()> {
    check("x", x, columns, f64::is_finite)
}

/// Like [`check_x`], but NaN may stand for a missing value.
pub(crate) fn check_y(y: &ArrayRef2<f64>, columns: usize) -> Result<()> {
    check("y", y, columns, |value| !value.is_infinite())
}

/// Checks an x and a y with a row for each point.
pub(crate) fn check_pairs(x: &ArrayRef2<f64>, y: &ArrayRef2<f64>, sizes: [usize; 2]) -> Result<()> {
    check_x(x, sizes[0])?;
    check_y(y, sizes[1])?;
    if x.nrows() != y.nrows() {
        return Err(Error::Points(format!("x has {} points, but y has {}", x.nrows(), y.nrows())));
    }
    Ok(())
}

/// Puts `rows` in order of x. With y in the key too, the order in which they came changes nothing.
pub(crate) fn sort(rows: &mut [usize], x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) {
    let key = |row: usize| x.row(row).into_iter().chain(y.row(row));
    rows.sort_by(|&a, &b| {
        let mut orders = key(a).zip(key(b)).map(|(a, b)| a.total_cmp(b));
        orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    });
}

fn check(
    name: &str,
    all: &ArrayRef2<f64>,
    columns: usize,
    fine: impl Fn(f64) -> bool,
) -> Result<()> {
    if all.ncols() != columns {
        let found = all.shape();
        return Err(Error::Points(format!("{name} has shape {found:?}, not [points, {columns}]")));
    }
    match all.iter().enumerate().find(|(_, value)| !fine(**value)) {
        Some((at, value)) => {
            let point = at / columns + 1;
            Err(Error::Points(format!("{name} of point {point} is {value}; leave it out")))
        }
        None => Ok(()),
    }
}
