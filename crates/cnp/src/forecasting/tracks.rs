//! A table's series on one calendar, each with its past and the times to forecast.

use std::collections::HashMap;

use ndarray::{Array2, Axis};

use crate::calendar::Calendar;
use crate::covariates::Encoding;
use crate::history::{self, History, Setting, TRAITS, WINDOW, season};
use crate::{Columns, Error, Points, Result, Warning};

/// All the series that have a known point, in the order of the table.
pub(super) struct Tracks {
    pub all: Vec<Track>,
    pub season: Option<f64>,
    pub may_be_negative: bool,
    /// The mean and standard deviation of the logarithm of the series' levels.
    levels: [f64; 2],
}

/// One series.
pub(super) struct Track {
    pub name: String,
    /// The x of the known points, and then of those to forecast.
    pub x: Vec<f64>,
    /// The same in steps after the last known point.
    pub times: Vec<f64>,
    /// The known values.
    pub y: Vec<f64>,
    /// A row for each x, with the inputs that vary.
    pub inputs: Array2<f64>,
    /// For each x, the factor and the term that those inputs contribute to y.
    pub effects: Vec<[f64; 2]>,
    /// The constant covariates.
    traits: [f32; TRAITS],
}

/// The rows of one series in order of time: those with a y, and the later ones.
struct Rows<'a> {
    name: &'a str,
    known: Vec<usize>,
    later: Vec<usize>,
}

impl Tracks {
    pub fn new(
        points: &Points,
        columns: &Columns,
        horizon: usize,
        season: Option<f64>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let series = sort(points, columns, warnings)?;
        let values = series.len().saturating_mul(horizon);
        nn::Error::check(
            values <= 1 << 27,
            "the number of values to forecast",
            values,
            "at most 2^27",
        )?;
        let time = |&row: &usize| points.x[[row, 0]];
        let x =
            Vec::from_iter(series.iter().map(|rows| Vec::from_iter(rows.known.iter().map(time))));
        let calendar =
            Calendar::find(&Vec::from_iter(x.iter().map(Vec::as_slice)), columns.notations[0]);
        let calendar = calendar.ok_or_else(|| {
            Error::Points(format!(
                "no series has a y at two different `{}`, so the step between them is unknown",
                columns.x[0]
            ))
        })?;

        let is_constant = |&input: &usize| {
            series.iter().all(|rows| {
                let all = rows.known.iter().chain(&rows.later).map(|&row| points.x[[row, input]]);
                let mut all = all.filter(|value| !value.is_nan());
                all.next().is_none_or(|first| all.all(|value| value == first))
            })
        };
        let (constant, varying): (Vec<_>, Vec<_>) = (1..columns.x.len()).partition(is_constant);
        let encoding = |inputs: &[usize], rows: Vec<usize>| {
            let rows = Vec::from_iter(rows.into_iter().map(|row| points.x.row(row)));
            Encoding::learn(inputs.iter().map(|&input| (input, columns.is_text(input))), &rows)
        };
        let by_series = encoding(&constant, series.iter().map(|rows| rows.known[0]).collect());
        let by_time =
            encoding(&varying, series.iter().flat_map(|rows| rows.known.clone()).collect());

        let mut all = Vec::new();
        for (Rows { name, known, later }, mut x) in series.iter().zip(x) {
            let (origin, mut rows) = (x[x.len() - 1], known.clone());
            let mut times = Vec::from_iter(x.iter().map(|&x| calendar.steps(origin, x)));
            for step in 1..=horizon {
                let next = calendar.after(origin, step).filter(|&next| next > x[x.len() - 1]);
                let next = next.ok_or_else(|| {
                    Error::Points(format!(
                        "`{}` cannot go {step} steps past {origin}",
                        columns.x[0]
                    ))
                })?;
                x.push(next);
                times.push(step as f64);
                if !varying.is_empty() {
                    let at = later.partition_point(|row| {
                        calendar.steps(origin, time(row)) < step as f64 - 0.25
                    });
                    let row = later
                        .get(at)
                        .filter(|row| calendar.steps(origin, time(row)) < step as f64 + 0.25);
                    let lacks =
                        |&&input: &&usize| row.is_none_or(|&row| points.x[[row, input]].is_nan());
                    if let Some(&input) = varying.iter().find(lacks) {
                        return Err(Error::Points(format!(
                            "{} lacks `{}` at {}; a covariate that varies needs a row with an empty `{}` for each time to forecast",
                            called(name),
                            columns.x[input],
                            columns.notations[0].format(next),
                            columns.y[0]
                        )));
                    }
                    rows.extend(row);
                }
            }
            let inputs = rows.iter().flat_map(|&row| by_time.encode(points.x.row(row))).collect();
            let inputs =
                Array2::from_shape_vec((x.len(), by_time.width()), inputs).expect("it is sized");
            let y = points.y.select(Axis(0), known).into_iter().collect();
            let (traits, effects) =
                (traits(by_series.encode(points.x.row(known[0]))), vec![[1.0, 0.0]; x.len()]);
            all.push(Track { name: (*name).into(), x, times, y, inputs, effects, traits });
        }

        let levels = ndarray::Array1::from_iter(all.iter().map(|track| ln_level(&track.y)));
        let levels = [levels.mean().unwrap_or(0.0), levels.std(0.0).max(1.0)];
        let may_be_negative = points.y.iter().any(|&y| y < 0.0);
        let mut tracks = Self { may_be_negative, all, season: None, levels };
        tracks.season = match season {
            Some(given) => (given >= 2.0).then_some(given),
            None => tracks.find_season(calendar),
        };
        if let Some(year) = calendar.year()
            && tracks.season.is_none_or(|season| season < year / 2.0)
            && tracks.all.iter().any(|track| track.has_years(year))
        {
            tracks.all.iter_mut().for_each(|track| track.add_year(year));
        }
        Ok(tracks)
    }

    /// The effects of the inputs could hide the season, so they are taken out first.
    fn find_season(&mut self, calendar: Calendar) -> Option<f64> {
        self.regress(|track| track.y.len());
        let adjusted =
            |track: &Track| Vec::from_iter((0..track.y.len()).map(|at| track.adjusted(at)));
        let values = Vec::from_iter(self.all.iter().map(adjusted));
        let pasts =
            self.all.iter().zip(&values).map(|(track, y)| (&track.times[..y.len()], &y[..]));
        season::find(&Vec::from_iter(pasts), &calendar.seasons())
    }

    /// The first `points` of a series, with the effects of its inputs taken out.
    pub fn history(&self, track: &Track, points: usize) -> History {
        let kept = points.saturating_sub(history::longest_history(self.season))..points;
        let y = Vec::from_iter(kept.clone().map(|at| track.adjusted(at)));
        let mut traits = track.traits;
        traits[0] = ((ln_level(&y) - self.levels[0]) / self.levels[1]).clamp(-3.0, 3.0) as f32;
        // A negative cell in another series must not cost this one its logarithm.
        let may_be_negative = self.may_be_negative && y.iter().any(|&y| y <= 0.0);
        let setting = Setting { season: self.season, may_be_negative, traits };
        History::new(&track.times[kept], &y, setting)
    }
}

impl Track {
    /// A known y without the effects of the inputs.
    pub fn adjusted(&self, at: usize) -> f64 {
        (self.y[at] - self.effects[at][1]) / self.effects[at][0]
    }

    /// How many known points lie at or before `time`.
    pub fn until(&self, time: f64) -> usize {
        self.times[..self.y.len()].partition_point(|&own| own <= time + 0.25)
    }

    /// Whether it spans the nearly two years that tell a yearly season from the trend.
    fn has_years(&self, year: f64) -> bool {
        -self.times[0] > 1.9 * year
    }

    /// Daily data has a season of a year beside that of a week. Fourier terms stand for it.
    fn add_year(&mut self, year: f64) {
        const HARMONICS: usize = 8;
        let is_long = f64::from(self.has_years(year));
        let terms = Array2::from_shape_fn((self.x.len(), 2 * HARMONICS), |(at, term)| {
            let turns = (self.x[at] / (365.2425 * 86_400.0)) * (1 + term / 2) as f64
                + (term % 2) as f64 / 4.0;
            is_long * (std::f64::consts::TAU * turns).sin()
        });
        self.inputs = ndarray::concatenate![Axis(1), self.inputs, terms];
    }
}

fn sort<'a>(
    points: &'a Points,
    columns: &Columns,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Rows<'a>>> {
    let (mut all, mut places) = (Vec::<Rows>::new(), HashMap::new());
    let (time, y) = (|row: usize| points.x[[row, 0]], |row: usize| points.y[[row, 0]]);
    history::check_sizes(points.x.iter().chain(&points.y).copied())?;
    for row in (0..points.x.nrows()).filter(|&row| !time(row).is_nan()) {
        let name = points.series.get(row).map_or("", String::as_str);
        let place = *places.entry(name).or_insert_with(|| {
            all.push(Rows { name, known: Vec::new(), later: Vec::new() });
            all.len() - 1
        });
        if y(row).is_nan() { &mut all[place].later } else { &mut all[place].known }.push(row);
    }
    let untimed =
        (0..points.x.nrows()).filter(|&row| time(row).is_nan() && !y(row).is_nan()).count();
    warnings.extend((untimed > 0).then_some(Warning::SkippedRows(untimed)));
    let empty = Vec::from_iter(all.extract_if(.., |rows| rows.known.is_empty()));
    warnings.extend(
        empty
            .first()
            .map(|first| Warning::NoHistory { count: empty.len(), example: first.name.into() }),
    );
    for rows in &mut all {
        for part in [&mut rows.known, &mut rows.later] {
            part.sort_by(|&a, &b| time(a).total_cmp(&time(b)).then(y(a).total_cmp(&y(b))));
        }
        // A few times may repeat, as an hour does when summer time ends.
        let repeats =
            Vec::from_iter(rows.known.windows(2).filter(|pair| time(pair[0]) == time(pair[1])));
        if 50 * repeats.len() > rows.known.len() {
            return Err(Error::Points(format!(
                "{} has several rows at `{}` {}; name all the columns that tell series apart, or add up the rows of each time",
                called(rows.name),
                columns.x[0],
                columns.notations[0].format(time(repeats[0][0]))
            )));
        }
    }
    Ok(all)
}

fn called(name: &str) -> String {
    if name.is_empty() { "the series".into() } else { format!("series `{name}`") }
}

/// The network has few inputs for constant covariates, so further ones are added to those, with
/// signs that alternate.
fn traits(covariates: impl Iterator<Item = f64>) -> [f32; TRAITS] {
    let mut traits = [0.0; TRAITS];
    for (index, value) in covariates.enumerate() {
        let (round, place) = (index / (TRAITS - 1), index % (TRAITS - 1));
        let value = value.clamp(-3.0, 3.0) as f32;
        traits[1 + place] += value;
        if round > 0 {
            traits[1 + (place + round) % (TRAITS - 1)] -= value;
        }
    }
    traits
}

fn ln_level(y: &[f64]) -> f64 {
    let latest = &y[y.len().saturating_sub(WINDOW)..];
    let level = latest.iter().map(|y| y.abs()).sum::<f64>() / latest.len() as f64;
    if level > 0.0 { level.ln() } else { 0.0 }
}
