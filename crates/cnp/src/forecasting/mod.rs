//! Forecasting the next steps of one series or many, from a table.

mod backtest;
mod regression;
mod tracks;
mod tuning;

use std::ops::Range;

use credence_files::{AsTable, lookalikes};
use ndarray::{Array1, Array2, Axis};
use nn::{Adam, Schedule, Trainer};
use rayon::prelude::*;

pub use backtest::{Accuracy, Backtest};

use crate::frame::Frame;
use crate::{Cnp, Columns, Context, Device, PointReader, Result, Warning};
use backtest::Split;
use tracks::{Track, Tracks};

/// The most steps ahead.
pub const MAX_HORIZON: usize = 10_000;

/// Settings for forecasting. By default it fine-tunes the [pretrained](Cnp::pretrained) model on
/// the past of the series, and calibrates it on the latest stretch of that past.
///
/// ```
/// use cnp::{Columns, Forecasting, TableSource};
///
/// let rows = (0..36).map(|at| format!("{}-{:02},{}\n", 2020 + at / 12, at % 12 + 1, 50 + at));
/// let table = TableSource::bytes(format!("month,sales\n{}", String::from_iter(rows)));
/// let columns = Columns::new("", ["month"], ["sales"]);
/// let found = Forecasting::new(3).fit(false).run(table, &columns, Forecasting::trainer())?;
/// assert_eq!(found.columns.notations[0].format(found.series[0].x[0]), "2023-01-01");
/// assert!((found.series[0].median[0] - 86.0).abs() < 1.0);
/// # Ok::<(), cnp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Forecasting {
    horizon: usize,
    season: Option<f64>,
    level: f64,
    fit: bool,
    steps: Option<usize>,
    device: Device,
}

/// What [`Forecasting::run`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecasts {
    /// The columns, as the table names and writes them.
    pub columns: Columns,
    /// In the order of the table.
    pub series: Vec<SeriesForecast>,
    /// The length of the season in steps, if there is one.
    pub season: Option<f64>,
    /// Whether fine-tuning did better than the pretrained model, and so was used.
    pub is_tuned: bool,
    /// It is absent if the series are too short or constant.
    pub backtest: Option<Backtest>,
    /// What speaks against trusting the forecasts.
    pub warnings: Vec<Warning>,
}

/// The past of one series, and its next steps.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeriesForecast {
    /// Its name, which is empty in a table of one series.
    pub name: String,
    /// The x and y of the known points, in order of time.
    pub known: Vec<(f64, f64)>,
    /// The times that are forecast.
    pub x: Vec<f64>,
    /// The value at each that is as likely too high as too low.
    pub median: Vec<f64>,
    /// The low ends of the intervals.
    pub low: Vec<f64>,
    /// The high ends of the intervals.
    pub high: Vec<f64>,
}

impl Forecasting {
    /// For the `horizon` steps after each series' last known point.
    pub fn new(horizon: usize) -> Self {
        Self { horizon, season: None, level: 0.95, fit: true, steps: None, device: Device::Auto }
    }

    /// Sets the length of the season in steps, or with 1 says that there is none. By default it
    /// comes from the dates or the data.
    pub fn season(self, steps: f64) -> Self {
        Self { season: Some(steps), ..self }
    }

    /// Sets the probability that an interval holds the true value. The default is 0.95.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// With `false`, the pretrained model is used as it is.
    pub fn fit(self, fit: bool) -> Self {
        Self { fit, ..self }
    }

    /// Sets the most steps of fine-tuning. By default there are 100 to 1,200, by the number of points.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Sets where it trains. The default is [`Device::Auto`].
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// A trainer that suits fine-tuning: batches of 32 windows, and Adam with Muon at a low rate.
    pub fn trainer<'a>() -> Trainer<'a> {
        let trainer = Trainer::new(Adam::new(3e-4).betas(0.95, 0.99).muon()).batch_size(32);
        trainer.warm_up(30).schedule(Schedule::Cosine).clip_norm(1.0)
    }

    /// Forecasts the one y of `columns`. The first x is the time, and any others are covariates. One
    /// that varies needs a row with no y for each time to forecast. If the column of the series has
    /// an empty name, the table holds one series.
    pub fn run(
        &self,
        table: impl AsTable,
        columns: &Columns,
        trainer: Trainer,
    ) -> Result<Forecasts> {
        self.check(columns)?;
        let (points, columns) = PointReader::read_history(table, columns)?;
        let mut warnings = Vec::new();
        let mut tracks = Tracks::new(&points, &columns, self.horizon, self.season, &mut warnings)?;
        let names = Vec::from_iter(tracks.all.iter().map(|track| track.name.clone()));
        let alike = lookalikes(&names).map(|names| names.map(Into::into));
        warnings.extend(
            alike.map(|names| Warning::Lookalikes { column: columns.series.clone(), names }),
        );

        let split = Split::new(&tracks, self.horizon);
        let windows = split.windows(&tracks, if self.fit { 2_048 } else { 96 });
        tracks.regress(|track| split.before(track));
        let (mut model, mut is_tuned) = (Cnp::pretrained(), false);
        let mut backtest = tracks.backtest(&model, &windows, self.level)?;
        if let Some(before) = backtest.as_ref().filter(|_| self.fit).map(|backtest| backtest.model)
        {
            if let Some(tuned) = tracks.tune(&model, self, &windows, trainer)?
                && let Some(after) = tracks.backtest(&tuned, &windows, self.level)?
                && after.model.mase < before.mase
            {
                (model, is_tuned) = (tuned, true);
            }
            // A series' windows overlap by half.
            let independent = (windows.len() + tracks.all.len().min(windows.len())) / 2;
            model.calibrate_by(&tracks.misses(&model, &windows)?, Some(independent))?;
            backtest = tracks.backtest(&model, &windows, self.level)?;
        }
        let is_worse = backtest.as_ref().is_some_and(|it| it.model.mase > it.seasonal_naive.mase);
        warnings.extend(is_worse.then_some(Warning::NaiveIsBetter));

        tracks.regress(|track| track.y.len());
        let of_track = |track: &Track| {
            let points = track.y.len();
            let found =
                tracks.forecast(&model, track, points, points..track.x.len(), self.level)?;
            let [median, low, high] =
                [0, 1, 2].map(|part| found.iter().map(|all| all[part]).collect());
            let known = track.x.iter().copied().zip(track.y.iter().copied()).collect();
            Ok(SeriesForecast {
                name: track.name.clone(),
                known,
                x: track.x[points..].into(),
                median,
                low,
                high,
            })
        };
        let series = tracks.all.par_iter().map(of_track).collect::<Result<_>>()?;
        Ok(Forecasts { columns, series, season: tracks.season, is_tuned, backtest, warnings })
    }

    fn check(&self, columns: &Columns) -> nn::Result<()> {
        let (horizon, level, season) = (self.horizon, self.level, self.season.unwrap_or(1.0));
        nn::Error::check(
            (1..=MAX_HORIZON).contains(&horizon),
            "the horizon",
            horizon,
            "1 to 10,000",
        )?;
        nn::Error::check(
            level > 0.0 && level < 1.0,
            "an interval's probability",
            level,
            "in (0, 1)",
        )?;
        let suits = season == 1.0 || (2.0..=10_000.0).contains(&season);
        nn::Error::check(suits, "the season", season, "2 to 10,000 steps, or 1 for none")?;
        nn::Error::check(!columns.x.is_empty(), "the number of x columns", 0, "at least 1")?;
        nn::Error::check(columns.y.len() == 1, "the number of y columns", columns.y.len(), "1")
    }
}

impl Tracks {
    /// That of the first `points` of a series.
    fn context<'a>(&self, model: &'a Cnp, track: &Track, points: usize) -> Result<Context<'a>> {
        Context::of_frame(Frame::of_history(model, self.history(track, points)))
    }

    /// The median and the two ends of the interval for each of `targets`, from the first `points`.
    fn forecast(
        &self,
        model: &Cnp,
        track: &Track,
        points: usize,
        targets: Range<usize>,
        level: f64,
    ) -> Result<Vec<[f64; 3]>> {
        let x = column(track.times[targets.clone()].iter().copied());
        let found = self.context(model, track, points)?.predict(&x)?;
        let ((low, high), median) = (found.interval(level)?, found.median());
        let floor = if self.may_be_negative { f64::MIN } else { 0.0 };
        let with_effects = |(at, [factor, term]): (usize, &[f64; 2])| {
            [&median, &low, &high].map(|all| (all[[at, 0]] * factor + term).max(floor))
        };
        Ok(track.effects[targets].iter().enumerate().map(with_effects).collect())
    }
}

fn column(values: impl Iterator<Item = f64>) -> Array2<f64> {
    Array1::from_iter(values).insert_axis(Axis(1))
}
