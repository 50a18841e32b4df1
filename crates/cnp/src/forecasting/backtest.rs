//! Forecasting the end of the past from what came before it, beside the seasonal naive forecast.

use std::ops::Range;

use rayon::prelude::*;

use super::tracks::{Track, Tracks};
use crate::calibration::Misses;
use crate::prediction::normal_quantile;
use crate::{Cnp, Result};

/// How well the end of the past was forecast from rolling origins.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Backtest {
    /// How many forecasts were made, each from one origin in one series.
    pub windows: usize,
    /// Of the model.
    pub model: Accuracy,
    /// Of repeating the last season or, with no season, the last value.
    pub seasonal_naive: Accuracy,
}

/// Means over a backtest's windows. The first two are in units of the mean absolute difference
/// between seasons in the past of each.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The mean absolute scaled error of the medians.
    pub mase: f64,
    /// The mean scaled interval score.
    pub msis: f64,
    /// The share of values inside their intervals.
    pub coverage: f64,
}

/// Some known points of a series, to be forecast from all before them.
#[derive(Debug, Clone)]
pub(super) struct Window {
    pub track: usize,
    pub targets: Range<usize>,
}

/// The end of each series that is held out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Split {
    horizon: f64,
    /// The most origins in a series.
    origins: usize,
}

impl Split {
    /// Few series get several origins each, half a horizon apart.
    pub fn new(tracks: &Tracks, horizon: usize) -> Self {
        Self { horizon: horizon as f64, origins: 96usize.div_ceil(tracks.all.len()).min(24) }
    }

    /// How many points of a series come before all its windows.
    pub fn before(self, track: &Track) -> usize {
        self.of(track).last().map_or(track.y.len(), |targets| targets.start)
    }

    /// At most `most` windows, spread over the series.
    pub fn windows(self, tracks: &Tracks, most: usize) -> Vec<Window> {
        let all = tracks.all.iter().enumerate();
        let all =
            Vec::from_iter(all.flat_map(|(track, one)| {
                self.of(one).map(move |targets| Window { track, targets })
            }));
        let count = all.len().min(most);
        (0..count).map(|at| all[at * all.len() / count].clone()).collect()
    }

    /// From the latest origin back. The first leaves at least half of the series before it, and the
    /// others two thirds.
    fn of(self, track: &Track) -> impl Iterator<Item = Range<usize>> {
        let (count, stride) = (track.y.len(), (self.horizon / 2.0).ceil());
        let latest = track.until(-self.horizon).max(count.div_ceil(2));
        let earlier =
            (1..self.origins).map(move |back| track.until(-self.horizon - back as f64 * stride));
        let starts =
            [latest].into_iter().chain(earlier.take_while(move |start| 3 * start >= 2 * count));
        let starts = starts.filter(|&start| start >= 3);
        starts
            .map(move |start| start..track.until(track.times[start - 1] + self.horizon))
            .filter(|it| !it.is_empty())
    }
}

impl Tracks {
    /// Scores `model`, with intervals that hold `level`. It is absent if no window has a past that varies.
    pub fn backtest(
        &self,
        model: &Cnp,
        windows: &[Window],
        level: f64,
    ) -> Result<Option<Backtest>> {
        let z = normal_quantile(0.5 + level / 2.0)?;
        let score =
            |window: &Window| {
                let (track, targets) = (&self.all[window.track], window.targets.clone());
                let Some(naive) = Naive::new(track, targets.start, self.season) else {
                    return Ok(None);
                };
                let ours = self.forecast(model, track, targets.start, targets.clone(), level)?;
                let theirs =
                    Vec::from_iter(targets.clone().map(|at| naive.forecast(track.times[at], z)));
                Ok(Some([ours, theirs].map(|all| {
                    Accuracy::of(&all, &track.y[targets.clone()], naive.mean_error, level)
                })))
            };
        let all = windows.par_iter().map(score).collect::<Result<Vec<_>>>()?;
        let all = Vec::from_iter(all.into_iter().flatten());
        let [model, seasonal_naive] = [0, 1].map(|side| {
            let mean = |part: fn(&Accuracy) -> f64| {
                all.iter().map(|both| part(&both[side])).sum::<f64>() / all.len() as f64
            };
            Accuracy {
                mase: mean(|it| it.mase),
                msis: mean(|it| it.msis),
                coverage: mean(|it| it.coverage),
            }
        });
        Ok((!all.is_empty()).then_some(Backtest { windows: all.len(), model, seasonal_naive }))
    }

    /// By how many standard deviations `model` misses each value of the `windows`.
    pub fn misses(&self, model: &Cnp, windows: &[Window]) -> Result<Vec<Misses>> {
        let of_window = |Window { track, targets }: &Window| {
            let track = &self.all[*track];
            let y = super::column(targets.clone().map(|at| track.adjusted(at)));
            let x = super::column(track.times[targets.clone()].iter().copied());
            self.context(model, track, targets.start)?.misses(&x, &y)
        };
        windows.par_iter().map(of_window).collect()
    }
}

impl Accuracy {
    /// Of medians with their low and high ends.
    fn of(forecasts: &[[f64; 3]], y: &[f64], unit: f64, level: f64) -> Self {
        let (mut sum, share) = (Self::default(), (y.len() as f64).recip());
        for (&[median, low, high], &y) in forecasts.iter().zip(y) {
            let outside = (low - y).max(y - high).max(0.0);
            sum.mase += share * (y - median).abs() / unit;
            sum.msis += share * (high - low + 2.0 / (1.0 - level) * outside) / unit;
            sum.coverage += share * f64::from(outside == 0.0);
        }
        sum
    }
}

/// The seasonal naive forecast from some first points. At a gap it takes the point before.
struct Naive<'a> {
    times: &'a [f64],
    y: &'a [f64],
    season: f64,
    /// The mean absolute and the root mean square difference between seasons.
    mean_error: f64,
    std_dev: f64,
}

impl<'a> Naive<'a> {
    fn new(track: &'a Track, points: usize, season: Option<f64>) -> Option<Self> {
        let (times, y) = (&track.times[..points], &track.y[..points]);
        let season = season.filter(|&season| times[points - 1] - times[0] > season).unwrap_or(1.0);
        let naive = Self { times, y, season, mean_error: 0.0, std_dev: 0.0 };
        let later = (0..points).filter(|&at| times[at] - season > times[0] - 0.5);
        let errors =
            ndarray::Array1::from_iter(later.map(|at| y[at] - naive.at(times[at] - season)));
        let (mean_error, std_dev) = (errors.abs().mean()?, errors.pow2().mean()?.sqrt());
        (mean_error > 0.0).then_some(Self { mean_error, std_dev, ..naive })
    }

    fn at(&self, time: f64) -> f64 {
        self.y[self.times.partition_point(|&own| own < time + 0.5).saturating_sub(1)]
    }

    fn forecast(&self, time: f64, z: f64) -> [f64; 3] {
        let seasons = ((time - self.times[self.y.len() - 1] - 0.25) / self.season).ceil().max(1.0);
        let (centre, reach) =
            (self.at(time - seasons * self.season), z * self.std_dev * seasons.sqrt());
        [centre, centre - reach, centre + reach]
    }
}
