//! The knots of a number's piecewise-linear embedding, and the cycles of a time.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Rising numbers, at about equal steps of the training rows' distribution.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Knots {
    pub at: Vec<f64>,
    pub median: f64,
}

/// A part of a time that comes round again.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cycle {
    Hour,
    Weekday,
    Season,
}

const DAY: f64 = 86_400.0;

impl Knots {
    /// The knots of `numbers`, of which NaN are left out, if there are any others.
    pub fn new(numbers: impl Iterator<Item = f64>) -> Option<Self> {
        let mut all = Vec::from_iter(numbers.filter(|number| !number.is_nan()));
        all.sort_unstable_by(f64::total_cmp);
        let (median, most) = (*all.get(all.len() / 2)?, (all.len() / 100).clamp(48, 96));
        let levels = Vec::from_iter(all.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())));
        if levels.len() <= most {
            return Some(Self { at: levels.into_iter().map(|(level, _)| level).collect(), median });
        }
        // A common value, such as the zero of an amount, needs one knot, and leaves the rest to
        // the others. So no value counts for more than the step between two knots.
        let total =
            |step: f64| levels.iter().map(|&(_, count)| step.min(count as f64)).sum::<f64>();
        let step = (0..20).fold(f64::MAX, |step, _| total(step) / most as f64);
        let (mut at, mut passed) = (Vec::new(), 0.0);
        for &(level, count) in &levels {
            passed += step.min(count as f64);
            if passed >= step {
                at.push(level);
                passed -= step;
            }
        }
        // A knot just inside each end keeps a wild value from flattening the outermost segment.
        let [first, last, tail] = [0, all.len() - 1, all.len().div_ceil(500)];
        at.extend([first, first + tail, last - tail, last].map(|rank| all[rank]));
        at.sort_unstable_by(f64::total_cmp);
        at.dedup();
        Some(Self { at, median })
    }

    /// The index of the knot at or below `number`, plus its share of the way to the next. Beyond
    /// the knots it is that of the nearest.
    pub fn position(&self, number: f64) -> f32 {
        position(&self.at, number) as f32
    }

    /// Each knot less the median, over the interquartile range, and smoothly clipped to ±3.
    pub fn scaled(&self) -> Vec<f32> {
        let (at, quarter) = (&self.at, self.at.len() / 4);
        let range = (at[at.len() - 1 - quarter] - at[quarter]).max(f64::MIN_POSITIVE);
        let clip = |x: f64| (x / (x / 3.0).hypot(1.0)) as f32;
        at.iter().map(|knot| clip(((knot - self.median) / range).clamp(-1e9, 1e9))).collect()
    }
}

/// [`Knots::position`] for any rising `knots`, of which there must be one.
pub(super) fn position(knots: &[f64], number: f64) -> f64 {
    match knots.partition_point(|&knot| knot <= number) {
        0 => 0.0,
        above if above == knots.len() => (above - 1) as f64,
        above => {
            let [low, high] = [knots[above - 1], knots[above]];
            (above - 1) as f64 + (number - low) / (high - low)
        }
    }
}

impl Cycle {
    /// Those that come round often enough in a `span` of seconds to be told from a trend.
    pub fn within(span: f64) -> impl Iterator<Item = Self> {
        let all = [(Self::Hour, DAY), (Self::Weekday, 7.0 * DAY), (Self::Season, 330.0 * DAY)];
        all.into_iter().filter(move |&(_, least)| span >= least).map(|(cycle, _)| cycle)
    }

    /// The seconds of its unit, how many units it lasts, and how far into it 1970 began.
    pub fn period(self) -> [f64; 3] {
        match self {
            Self::Hour => [3600.0, 24.0, 0.0],
            Self::Weekday => [DAY, 7.0, 3.0],
            Self::Season => [DAY, 365.2425, 0.0],
        }
    }

    /// The hour of the day, the day of the week from Monday, or about the day of the year.
    pub fn of(self, seconds: f64) -> f64 {
        let [unit, length, start] = self.period();
        ((seconds / unit).floor() + start).rem_euclid(length)
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Hour => "hour",
            Self::Weekday => "weekday",
            Self::Season => "season",
        })
    }
}
