//! Finding the step and the season of series from their points.

use super::profile::Cycle;
use super::smoothing::Smoothing;
use crate::transform::Transform;

/// The longest season that is looked for, in steps.
const LONGEST: usize = 400;
/// How many of a series' latest points are looked at, and about how many of all series'.
const SAMPLE: [usize; 2] = [2_000, 5_000];

/// The times of a series, in steps, and its values.
pub(crate) type Points<'a> = (&'a [f64], &'a [f64]);

/// The median gap between the different times of these series, if one has two.
pub(crate) fn usual_gap<'a>(series: impl IntoIterator<Item = &'a [f64]>) -> Option<f64> {
    let gaps = series.into_iter().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
    let mut gaps = Vec::from_iter(gaps.filter(|&gap| gap > 0.0));
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The season under which exponential smoothing predicts the series best. It is one of those that
/// a calendar `suggests`, or one that does clearly better than they and than having none.
pub(crate) fn find(series: &[Points], suggests: &[f64]) -> Option<f64> {
    let points: usize = series.iter().map(|one| one.0.len().min(SAMPLE[0])).sum();
    let sample = series.iter().step_by(points.div_ceil(SAMPLE[1]).max(1)).map(|(times, y)| {
        let first = times.len().saturating_sub(SAMPLE[0]);
        (&times[first..], &y[first..])
    });
    let sample = Vec::from_iter(sample.filter(|one| one.0.len() > 5));
    // The errors' weights follow the season, so all candidates are scored on the same points.
    let score = |season: Option<f64>| -> f64 {
        let each = sample.iter().map(|(times, y)| {
            let transform = *Transform::candidates(y.iter().copied()).last().expect("one suits");
            let fit = Smoothing::fit(times, y, transform, season.map(Cycle), y.len());
            let errors = (1..y.len()).map(|at| (fit.values[at] - fit.fitted(at)[0]).abs());
            -(y.len() as f64) * (errors.sum::<f64>() / y.len() as f64 + 1e-3).ln()
        });
        each.sum()
    };
    let points = sample.iter().map(|one| one.0.len()).sum::<usize>() as f64;
    let usual = suggests.first().copied();
    let mut best = (usual, score(usual));
    let found = peaks(&sample).into_iter().map(|lag| (lag as f64, 4.0 + 0.015 * points));
    for (season, margin) in suggests.iter().skip(1).map(|&season| (season, 2.0)).chain(found) {
        let score = score(Some(season));
        if score > best.1 + margin {
            best = (Some(season), score);
        }
    }
    best.0
}

/// In rising order, the lags at which the autocorrelation peaks highest: that of the changes, which
/// shows a season beside a trend, and that of the detrended values, which shows one under noise. A
/// series counts for the lags of which it spans about three.
fn peaks(series: &[Points]) -> Vec<usize> {
    // In short series a profile of almost any length seems to help, so a weak peak is no candidate.
    let points = series.iter().map(|one| one.0.len()).sum::<usize>() as f64;
    let (least, mut lags) = ((0.1 * points).max(1.5 * points.sqrt()), Vec::new());
    for is_differenced in [true, false] {
        let mut sums = vec![0.0; LONGEST + 2];
        for (times, y) in series {
            let (start, rise) = (times[0], y[y.len() - 1] - y[0]);
            let span = (times[times.len() - 1] - start).max(1.0);
            let length = (span as usize).min(2 * SAMPLE[0]) + 2;
            let mut grid = vec![0.0; length];
            let values = ndarray::Array1::from_iter((1..y.len()).map(|at| match is_differenced {
                true => y[at] - y[at - 1],
                false => y[at] - rise * (times[at] - start) / span,
            }));
            let (mean, std_dev) = (values.mean().unwrap_or(0.0), values.std(0.0));
            for (time, value) in times[1..].iter().zip(&values).filter(|_| std_dev > 0.0) {
                if let Some(place) = grid.get_mut((start + span - time).round() as usize) {
                    *place = ((value - mean) / std_dev).clamp(-3.0, 3.0);
                }
            }
            for (lag, sum) in sums.iter_mut().enumerate().take(length / 3 + 2) {
                *sum += ndarray::aview1(&grid[lag..]).dot(&ndarray::aview1(&grid[..length - lag]));
            }
        }
        let is_peak = |&lag: &usize| {
            sums[lag] > sums[lag - 1] && sums[lag] >= sums[lag + 1] && sums[lag + 1] != 0.0
        };
        let mut found =
            Vec::from_iter((2..=LONGEST).filter(is_peak).filter(|&lag| sums[lag] > least));
        found.sort_by(|&a, &b| sums[b].total_cmp(&sums[a]));
        lags.extend(found.into_iter().take(3));
    }
    lags.sort_unstable();
    lags.dedup();
    lags
}
