//! The step between the times of series: a fixed length, some months, or a weekday.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};

use crate::Notation;
use crate::history::season::usual_gap;

const DAY: f64 = 86_400.0;
const WEEK: f64 = 7.0 * DAY;
const YEAR: f64 = 365.2425 * DAY;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The longest season that a calendar suggests, in steps.
const LONGEST_SEASON: f64 = 2_016.0;

/// How time is counted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Calendar {
    /// Steps of this length, which is in seconds for dates.
    Even { length: f64, is_dated: bool },
    /// So many months, landing on this day of the month, or its last. At 0, each series keeps its own.
    Months { count: i32, day: i8 },
    /// So many months, written as numbers such as 202401.
    MonthNumbers { count: i32 },
    /// Days, with no Saturdays and Sundays.
    Weekdays,
}

impl Calendar {
    /// Of series whose times each rise. It is absent if none has two different ones.
    pub fn find(series: &[&[f64]], notation: Notation) -> Option<Self> {
        let (gap, all) =
            (usual_gap(series.iter().copied())?, || series.iter().copied().flatten().copied());
        let gaps =
            || series.iter().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
        let is_dated = !matches!(notation, Notation::Number | Notation::Time);
        let is_month = |x: f64| {
            (190_001.0..210_013.0).contains(&x)
                && x.fract() == 0.0
                && (1.0..=12.0).contains(&(x % 100.0))
        };
        if notation == Notation::Number && all().all(is_month) {
            let months = Vec::from_iter(
                series
                    .iter()
                    .map(|times| Vec::from_iter(times.iter().map(|&x| month_of_number(x)))),
            );
            return Some(Self::MonthNumbers {
                count: usual_gap(months.iter().map(Vec::as_slice))? as i32,
            });
        }
        if is_dated && gap > 27.5 * DAY {
            let days = || all().filter_map(moment).map(|moment| moment.day());
            let (first, last) = (days().min()?, days().max()?);
            // The first and the last working day of a month move by a few days.
            if last - first <= 5 {
                let day = if first >= 26 { last } else { first };
                return Some(Self::Months { count: (12.0 * gap / YEAR).round() as i32, day });
            }
            // Each series may keep its own day, and a few dates may stray.
            let pairs = || series.iter().flat_map(|times| times.windows(2));
            let day = |x: f64| moment(x).map(|moment| moment.day());
            if 5 * pairs().filter(|pair| day(pair[0]) == day(pair[1])).count()
                >= 4 * pairs().count()
            {
                return Some(Self::Months { count: (12.0 * gap / YEAR).round() as i32, day: 0 });
            }
        }
        let weekends = gaps().filter(|&gap| gap >= 3.0 * DAY).count();
        if is_dated && gap == DAY && weekends >= 2 && all().all(|x| weekday(x) < 5.0) {
            return Some(Self::Weekdays);
        }
        // Times may be rounded, as 2020.083 is, so the mean step is more exact than the median.
        let steps = |length: f64| (length / gap).round();
        let is_even = gaps().all(|length| {
            (length / gap - steps(length)).abs() < 0.05 * steps(length).max(1.0).sqrt()
        });
        let length = if is_even && !is_dated {
            gaps().sum::<f64>() / gaps().map(steps).sum::<f64>()
        } else {
            gap
        };
        Some(Self::Even { length, is_dated })
    }

    /// How many steps `x` lies after `origin`.
    pub fn steps(self, origin: f64, x: f64) -> f64 {
        let count = |x: f64| match self {
            Self::Even { length, .. } => (x - origin) / length,
            Self::Months { count, .. } => {
                let months =
                    moment(x).map_or(0, |it| i32::from(it.year()) * 12 + i32::from(it.month()));
                f64::from(months) / f64::from(count)
            }
            Self::MonthNumbers { count } => month_of_number(x) / f64::from(count),
            Self::Weekdays => ((x + 3.0 * DAY) / WEEK).floor() * 5.0 + weekday(x),
        };
        let steps = count(x) - count(origin);
        // This takes in rounding, and the hour by which summer time moves a day.
        if (steps - steps.round()).abs() < 0.05 { steps.round() } else { steps }
    }

    /// The time that lies so many `steps` after `origin`, unless the calendar ends before it.
    pub fn after(self, origin: f64, steps: usize) -> Option<f64> {
        let ahead = steps as f64;
        match self {
            Self::Even { length, .. } => {
                let digits = 10f64.powi((6.0 - length.log10().floor()).clamp(0.0, 120.0) as i32);
                Some(((origin + ahead * length) * digits).round() / digits)
            }
            Self::Months { count, day } => {
                let (start, months) = (moment(origin)?, i64::from(count) * steps as i64);
                let day = if day == 0 { start.day() } else { day };
                let month = start
                    .date()
                    .first_of_month()
                    .checked_add(Span::new().try_months(months).ok()?)
                    .ok()?;
                let date =
                    Date::new(month.year(), month.month(), day.min(month.days_in_month())).ok()?;
                Some(seconds(date.to_datetime(start.time())))
            }
            Self::MonthNumbers { count } => {
                let months = month_of_number(origin) + ahead * f64::from(count);
                Some((months / 12.0).floor() * 100.0 + months % 12.0 + 1.0)
            }
            Self::Weekdays => {
                Some(origin + DAY * (ahead + 2.0 * ((weekday(origin) + ahead) / 5.0).floor()))
            }
        }
    }

    /// The seasons that such times usually have, in steps, with the likeliest first.
    pub fn seasons(self) -> Vec<f64> {
        let all = match self {
            Self::Even { is_dated: false, .. } => Vec::new(),
            Self::Even { length, .. } if length >= WEEK => vec![YEAR / length],
            Self::Even { length, .. } if length >= DAY => vec![WEEK / length],
            Self::Even { length, .. } if length >= 60.0 => vec![DAY / length, WEEK / length],
            Self::Even { length, .. } => vec![60.0 / length, 3_600.0 / length],
            Self::Months { count, .. } | Self::MonthNumbers { count } => {
                vec![12.0 / f64::from(count)]
            }
            Self::Weekdays => vec![5.0],
        };
        all.into_iter().filter(|season| (2.0..=LONGEST_SEASON).contains(season)).collect()
    }

    /// How many steps a year has, if it is a second season beside the week.
    pub fn year(self) -> Option<f64> {
        match self {
            Self::Even { length: DAY, is_dated: true } => Some(YEAR / DAY),
            Self::Weekdays => Some(5.0 * YEAR / WEEK),
            _ => None,
        }
    }
}

/// `count` even steps from `first` to `last`, in a column of this `notation`. Dates that lie whole
/// months apart move by calendar months, so that months and quarters land on their first days.
pub fn even_steps(first: f64, last: f64, count: usize, notation: Notation) -> Vec<f64> {
    let by_months = || {
        let Calendar::Months { count: months, day } = Calendar::find(&[&[first, last]], notation)?
        else {
            return None;
        };
        let each = Some(count.saturating_sub(1))
            .filter(|&gaps| (months as usize).is_multiple_of(gaps))
            .map(|gaps| months as usize / gaps)?;
        let calendar = Calendar::Months { count: each as i32, day };
        let all: Vec<f64> =
            (0..count).map(|step| calendar.after(first, step)).collect::<Option<_>>()?;
        ([all[0], all[count - 1]] == [first, last]).then_some(all)
    };
    by_months().unwrap_or_else(|| ndarray::Array1::linspace(first, last, count).to_vec())
}

/// At most `most` round times from `first` to `last`, for the ticks of an axis of this `notation`.
/// It gives none for plain numbers.
pub fn round_times(first: f64, last: f64, most: usize, notation: Notation) -> Vec<f64> {
    let least = (last - first) / most.max(1) as f64;
    let (Some(start), true) = (moment(first), notation != Notation::Number && least > 0.0) else {
        return Vec::new();
    };
    let minutes = [1, 2, 5, 15, 30, 60, 120, 180, 360, 720, 1_440, 2_880, 10_080, 20_160];
    let mut lengths = [1, 2, 5, 15, 30].into_iter().chain(minutes.map(|it| 60 * it)).map(f64::from);
    let (calendar, origin) = match lengths.find(|&length| length > least) {
        // Weeks begin on Mondays.
        Some(length) => (
            Calendar::Even { length, is_dated: true },
            first - (first + 3.0 * DAY).rem_euclid(length),
        ),
        None => {
            let mut counts = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1_200, 6_000].into_iter();
            let count =
                counts.find(|&count| f64::from(count) * YEAR / 12.0 > least).unwrap_or(24_000);
            let year = start.year() - start.year().rem_euclid((count / 12).max(1) as i16);
            let origin = Date::new(year, 1, 1).map_or(first, |date| seconds(date.into()));
            (Calendar::Months { count, day: 1 }, origin)
        }
    };
    let all = (0..most + 14).map_while(|step| calendar.after(origin, step));
    all.filter(|time| (first..=last).contains(time)).collect()
}

fn moment(seconds: f64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
}

fn seconds(moment: DateTime) -> f64 {
    moment.duration_since(EPOCH).as_secs_f64()
}

/// From 0 on Mondays.
fn weekday(x: f64) -> f64 {
    ((x / DAY).floor() + 3.0).rem_euclid(7.0)
}

fn month_of_number(x: f64) -> f64 {
    (x / 100.0).floor() * 12.0 + x % 100.0 - 1.0
}
