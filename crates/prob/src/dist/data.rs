//! Checks and summaries of the data that a family is fitted to.

use super::Support;
use crate::number::Shortest;
use crate::{Error, Result};

/// Refuses empty data, and values outside `support`.
pub(super) fn check<'a>(
    family: &'static str,
    data: impl IntoIterator<Item = &'a f64>,
    support: Support,
) -> Result<()> {
    let mut data = data.into_iter().enumerate().peekable();
    if data.peek().is_none() {
        return Err(unfit(family, "there are no data"));
    }
    match data.find(|(_, x)| !support.contains(**x)) {
        Some((index, &x)) => {
            let problem =
                format!("the value at index {index} is {}, outside its range", Shortest(x));
            Err(unfit(family, problem))
        }
        None => Ok(()),
    }
}

/// As [`check`], and refuses data that are all the same, for which the likelihood has no maximum.
pub(super) fn check_spread(family: &'static str, data: &[f64], support: Support) -> Result<()> {
    check(family, data, support)?;
    if data.iter().all(|&x| x == data[0]) {
        return Err(unfit(family, "it needs at least two different values"));
    }
    Ok(())
}

/// The numbers that have a logarithm.
pub(super) const ABOVE_ZERO: Support = Support::interval(0_f64.next_up(), f64::INFINITY);

pub(super) fn unfit(family: &'static str, problem: impl Into<String>) -> Error {
    Error::Fit { family, problem: problem.into() }
}

/// The mean of `function` over `data`.
pub(super) fn mean(data: &[f64], function: impl Fn(f64) -> f64) -> f64 {
    let count = data.len() as f64;
    let rough = data.iter().map(|&x| function(x) / count).sum::<f64>();
    // A second pass recovers what the first one's rounding lost.
    rough + data.iter().map(|&x| (function(x) - rough) / count).sum::<f64>()
}

pub(super) fn median(data: &[f64]) -> f64 {
    let mut copy = data.to_vec();
    let mut ranked = |rank| *copy.select_nth_unstable_by(rank, f64::total_cmp).1;
    ranked((data.len() - 1) / 2).midpoint(ranked(data.len() / 2))
}
