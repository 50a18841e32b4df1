//! One series as the pretrained network sees it.
//!
//! Exponential smoothing makes a first forecast, and the network corrects its centre and its
//! spread. It sees the latest points, each beside what several simple methods had predicted for it.
//! Nothing depends on the units of time or of y.

mod profile;
pub(crate) mod season;
mod smoothing;

use credence_kernels::Matrix;
use credence_kernels::ops::HEAD;

use crate::frame::{Anchor, squash};
use crate::transform::Transform;
use crate::{Error, Result};
use profile::Cycle;
use smoothing::{AVERAGES, Smoothing};

/// How many of the latest points the network sees.
pub(crate) const WINDOW: usize = 64;
/// How many inputs say what kind of series it is among others. Pretraining leaves them at zero.
pub(crate) const TRAITS: usize = 6;
/// How many inputs the network has.
pub(crate) const INPUTS: usize = OWN + SHARED + TRAITS;
/// Those that differ from point to point, and those that a series' points share.
const OWN: usize = 23;
const SHARED: usize = 17;
/// The unit of time in the first input, in steps.
const TIME_UNIT: f64 = 32.0;

/// What is known of a series beside its points.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Setting {
    /// Its length in steps, at least 2.
    pub season: Option<f64>,
    /// Whether y may be negative, although these values are not.
    pub may_be_negative: bool,
    pub traits: [f32; TRAITS],
}

/// The known points of a series, smoothed.
#[derive(Debug, Clone)]
pub(crate) struct History {
    /// The time of the last point, from which the others are measured.
    origin: f64,
    times: Vec<f64>,
    cycle: Option<Cycle>,
    /// Under the transform that has predicted the series best, and under the other.
    best: Smoothing,
    other: Option<Smoothing>,
    /// The mean and standard deviation of the window.
    level: f64,
    scale: f64,
    shared: Vec<f32>,
}

/// A first prediction, in the units of the smoothing.
struct Guess {
    averages: [f64; AVERAGES],
    other: f64,
    spread: f64,
}

impl History {
    /// Of at least one `y`, at rising `times` that are counted in steps.
    pub fn new(times: &[f64], y: &[f64], setting: Setting) -> Self {
        let cycle = setting.season.map(Cycle);
        let first = times.len().saturating_sub(longest_history(setting.season));
        let (origin, y) = (times[times.len() - 1], &y[first..]);
        let times = Vec::from_iter(times[first..].iter().map(|time| time - origin));
        let (count, latest) = (y.len(), y.len().min(WINDOW));
        let transforms = match setting.may_be_negative {
            true => vec![Transform::default()],
            false => Transform::candidates(y.iter().copied()),
        };
        let mut fits =
            transforms.into_iter().map(|it| Smoothing::fit(&times, y, it, cycle, latest));
        let (mut best, mut other) = (fits.next().expect("no transform always suits"), fits.next());
        // A trend in the logarithm grows without bound, so that needs some evidence.
        if let Some(log) =
            other.as_mut().filter(|log| count > 4 && log.evidence > best.evidence + 1.0)
        {
            std::mem::swap(&mut best, log);
        }
        let window = ndarray::aview1(&best.values[count - latest..]);
        let (level, scale) = (window.mean().unwrap_or(0.0), window.std(0.0).max(best.noise));

        let (is_log, never_negative) =
            (best.transform.logarithm.is_some(), best.transform.never_negative);
        let size = if is_log { 1.0 } else { (best.mean + best.unit * level).abs() };
        let drift = (best.values[count - 1] - best.values[0]) / (count as f64).sqrt();
        let facts = [
            (count as f64).ln() - 3.5,
            setting.season.map_or(0.0, |season| season.ln() / 2.0),
            setting.season.map_or(0.0, |season| (-times[0] / season).ln_1p()),
            f64::from(is_log),
            f64::from(never_negative),
            other.as_ref().map_or(0.0, |other| squash((best.evidence - other.evidence) / 2.0)),
            (scale * best.unit / size).ln().clamp(-8.0, 2.0) / 2.0 + 1.0,
            y[count - latest..].iter().filter(|&&y| y == 0.0).count() as f64 / latest as f64,
            squash(drift / best.noise),
        ];
        let shared =
            best.summary().chain(facts).map(|fact| fact as f32).chain(setting.traits).collect();
        Self { origin, times, cycle, best, other, level, scale, shared }
    }

    /// The transform that the network works under.
    pub fn transform(&self) -> Transform {
        self.best.transform
    }

    /// The network's rows for the latest points.
    pub fn context(&self) -> Vec<f32> {
        let first = self.times.len().saturating_sub(WINDOW);
        let mut rows = Vec::with_capacity(WINDOW * (INPUTS + 2));
        for (at, (&time, &value)) in
            self.times.iter().zip(&self.best.values).enumerate().skip(first)
        {
            let guess = Guess {
                averages: self.best.fitted(at - first),
                other: self.of_other(|other| other.fitted(at - first)[0]),
                spread: self.best.noise,
            };
            self.push(time, at, &guess, Some(value), &mut rows);
            rows.extend([((value - self.level) / self.scale) as f32, 1.0]);
        }
        rows
    }

    /// Adds the network's inputs for a target at `time` to `rows`, and gives the first prediction.
    pub fn target(&self, time: f64, rows: &mut Vec<f32>) -> Anchor {
        let time = (time - self.origin).clamp(-1e9, 1e9);
        let before = self.times.partition_point(|&own| own <= time);
        let guess = match before == self.times.len() {
            true => Guess {
                averages: self.best.forecast(time),
                other: self.of_other(|other| other.forecast(time)[0]),
                spread: self.best.spread(time),
            },
            false => self.interpolate(time, before),
        };
        self.push(time, before, &guess, None, rows);
        let Smoothing { mean, unit, noise, .. } = self.best;
        let size = self.best.to_data(self.level + noise) - self.best.to_data(self.level);
        // With no season, a random walk with drift is hard to beat on real series that wander.
        let is_walk = self.cycle.is_none() && before == self.times.len() && before > 4;
        Anchor {
            doubt: 1.0,
            rival: is_walk
                .then(|| [mean + unit * self.drifted(time, before - 1), 0.6 * self.best.alpha()]),
            centre: mean + unit * guess.averages[0],
            scale: unit * guess.spread,
            traits: [size.max(1e-30).ln(), (self.times.len() as f64).ln(), time.max(1.0).ln()],
        }
    }

    /// Joins the seasonally adjusted neighbours by a line.
    fn interpolate(&self, time: f64, before: usize) -> Guess {
        let [(start, low), (end, high)] = [before.saturating_sub(1), before]
            .map(|at| (self.times[at], self.best.values[at] - self.best.seasonal(self.times[at])));
        let share = if end > start { (time - start) / (end - start) } else { 1.0 };
        let centre = low + share * (high - low) + self.best.seasonal(time);
        let wander = self.best.alpha().powi(2) * share * (end - time);
        let spread = self.best.noise * (0.5 + wander).sqrt();
        Guess { averages: [centre; AVERAGES], other: centre, spread }
    }

    /// A prediction under the other transform, in the units of the best. It is NaN if there is none.
    fn of_other(&self, predict: impl Fn(&Smoothing) -> f64) -> f64 {
        self.other
            .as_ref()
            .map_or(f64::NAN, |other| self.best.of_data(other.to_data(predict(other))))
    }

    /// The inputs of a point that follows the first `before` points. One of the context has a `value`.
    fn push(
        &self,
        time: f64,
        before: usize,
        guess: &Guess,
        value: Option<f64>,
        rows: &mut Vec<f32>,
    ) {
        let (values, centre) = (&self.best.values, guess.averages[0]);
        let beside =
            |other: f64| if other.is_nan() { 0.0 } else { squash((other - centre) / guess.spread) };
        let previous = before.saturating_sub(1);
        let since = time - self.times[previous];
        let next = self.times.get(before).filter(|_| value.is_none());
        let (far, near) = ((time / TIME_UNIT).abs(), 3.0);
        let own = [
            (far.min(near) + (far - near).max(0.0).ln_1p()).copysign(time),
            self.cycle.map_or(0.0, |cycle| time / cycle.0 - (time / cycle.0).round()),
            f64::from(next.is_some()),
            since.abs().ln_1p().min(8.0).copysign(since),
            next.map_or(0.0, |next| (next - time).ln_1p().min(8.0)),
            squash((centre - self.level) / self.scale),
            (guess.spread / self.scale).ln().min(6.0) / 2.0,
            (guess.spread / self.best.noise).ln().min(6.0),
            beside(value.unwrap_or(centre)),
            beside(guess.other),
            beside(values[previous]),
            beside(self.drifted(time, previous)),
            beside(self.season_before(time, before)),
            beside(self.level),
            beside(if self.best.transform.never_negative {
                self.best.of_data(0.0)
            } else {
                f64::NAN
            }) / 3.0,
            self.best.seasonal(time) / self.scale,
        ];
        let all = own.into_iter().chain(guess.averages[1..].iter().map(|&average| beside(average)));
        rows.extend(all.map(|input| input as f32).chain(self.shared.iter().copied()));
    }

    /// The straight line, in the data's units, from the first point through the `previous`.
    fn drifted(&self, time: f64, previous: usize) -> f64 {
        let adjusted = |at: usize| self.best.values[at] - self.best.seasonal(self.times[at]);
        let [first, last] = [0, previous].map(|at| self.best.to_data(adjusted(at)));
        let slope = (last - first) / (self.times[previous] - self.times[0]).max(1.0);
        self.best.of_data(last + slope * (time - self.times[previous])) + self.best.seasonal(time)
    }

    /// The seasonal naive forecast from the first `before` points, or NaN.
    fn season_before(&self, time: f64, before: usize) -> f64 {
        let (Some(Cycle(season)), Some(last)) = (self.cycle, self.times[..before].last()) else {
            return f64::NAN;
        };
        let wanted = time - season * ((time - last - 0.5) / season).ceil().max(1.0);
        let at = self.times[..before].partition_point(|&own| own < wanted - 0.5);
        if at < before && self.times[at] <= wanted + 0.5 { self.best.values[at] } else { f64::NAN }
    }
}

/// Refuses numbers whose squares would overflow.
pub(crate) fn check_sizes(mut values: impl Iterator<Item = f64>) -> Result<()> {
    let found = values.find(|value| value.abs() > 1e100);
    found.map_or(Ok(()), |value| Err(Error::Points(format!("{value:e} is too large to be scaled"))))
}

/// How many of the latest points are smoothed.
pub(crate) fn longest_history(season: Option<f64>) -> usize {
    season.map_or(0, |season| 6 * season as usize).max(512)
}

/// The frequencies of attention. In each head, four follow the time and two the season's phase.
pub(crate) fn frequencies(width: usize) -> Matrix {
    let (mut all, heads) = (Matrix::zeros(2, width), width / HEAD);
    for head in 0..heads {
        for pair in 0..4 {
            let rank = (pair * heads + head) as f32 / (4 * heads - 1) as f32;
            let period = 400.0 * (3.0f32 / 400.0).powf(rank);
            all.row_mut(0)[head * HEAD + 2 * pair..][..2].fill(TIME_UNIT as f32 / period);
        }
        for (pair, harmonic) in [(4, 1 + head % 2), (5, [2, 3, 3, 5, 4, 7][head % 6])] {
            all.row_mut(1)[head * HEAD + 2 * pair..][..2].fill(harmonic as f32);
        }
    }
    all
}
