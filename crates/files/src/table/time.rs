//! A cell that holds a number, a date or a time of day. The last two become seconds.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::DateOrder;

/// How a column is written. Its values are called x here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notation {
    /// Plain numbers.
    Number,
    /// Dates that can be read in one way only, with or without a time. The x is the seconds since
    /// 1970 began.
    Date,
    /// The same, where `01/02/2020` is in February.
    DayFirst,
    /// The same, where `01/02/2020` is in January.
    MonthFirst,
    /// The same, where `20/01/02` is in 2020.
    YearFirst,
    /// Dates and times with an offset, such as `Z` or `+01:00`. The x is the seconds since 1970
    /// began in UTC.
    Instant,
    /// Times of day. The x is the seconds since midnight.
    Time,
}

impl Notation {
    /// The x that `text` stands for, if it is written in this way.
    pub fn parse(self, text: &str) -> Option<f64> {
        let text = text.trim();
        if self == Self::Number {
            return text.parse().ok().filter(|number: &f64| number.is_finite());
        }
        let (date, time) = match text.find(':') {
            Some(colon) => text.split_at(text[..colon].rfind([' ', 'T']).map_or(0, |at| at + 1)),
            None => (text, "00:00"),
        };
        let (time, offset) = time_of_day(time)?;
        let seconds = time.duration_since(Time::MIN).as_secs_f64();
        if (self == Self::Time) != date.is_empty() || (self == Self::Instant) != offset.is_some() {
            return None;
        }
        if self == Self::Time {
            return Some(seconds);
        }
        let date = self.date(date.trim_end_matches([' ', 'T', ',']))?;
        let days = date.duration_since(EPOCH).as_secs_f64();
        Some(days + seconds - f64::from(offset.map_or(0, Offset::seconds)))
    }

    /// `x` as text that [`parse`](Self::parse) takes: ISO 8601, to the millisecond.
    pub fn format(self, x: f64) -> String {
        match (self, moment(x)) {
            (Self::Number, _) | (_, None) => x.to_string(),
            (Self::Time, Some(moment)) => moment.time().to_string(),
            (Self::Instant, Some(moment)) => format!("{moment}Z"),
            (_, Some(moment)) if moment.time() == Time::MIN => moment.date().to_string(),
            (_, Some(moment)) => format!("{} {}", moment.date(), moment.time()),
        }
    }

    /// Every notation.
    pub const ALL: &[Self] = &[
        Self::Number,
        Self::Date,
        Self::DayFirst,
        Self::MonthFirst,
        Self::YearFirst,
        Self::Instant,
        Self::Time,
    ];

    /// All but plain numbers.
    pub const TIMES: &[Self] = Self::ALL.split_at(1).1;

    /// Those of dates with no time zone.
    pub const DATES: &[Self] = Self::TIMES.split_at(4).0;

    /// The same, or for dates the notation of an `order` that the user has named.
    #[must_use]
    pub fn in_order(self, order: Option<DateOrder>) -> Self {
        order.filter(|_| Self::DATES.contains(&self)).map_or(self, DateOrder::notation)
    }

    /// Such as `a time of day such as 14:30`, for a message.
    pub fn example(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Date => "a date such as 2020-01-31, with no time zone",
            Self::DayFirst => "a date such as 31/01/2020 or 2020-01-31, with no time zone",
            Self::MonthFirst => "a date such as 01/31/2020 or 2020-01-31, with no time zone",
            Self::YearFirst => "a date such as 20/01/31 or 2020-01-31, with no time zone",
            Self::Instant => "a time with its offset, such as 2020-01-31T14:30Z",
            Self::Time => "a time of day such as 14:30",
        }
    }

    fn date(self, text: &str) -> Option<Date> {
        if let (8, Ok(digits @ 19_000_101..21_000_000)) = (text.len(), text.parse::<i32>()) {
            let [month, day] = [digits / 100 % 100, digits % 100].map(|part| part as i8);
            return Date::new((digits / 10_000) as i16, month, day).ok();
        }
        // A quarter, such as `2020Q1`, `2020-Q1` or `Q1 2020`, stands for its first day.
        if let Some((before, after)) = text.split_once(['Q', 'q']) {
            let (quarter, after) = after.split_at_checked(1)?;
            let year =
                if before.is_empty() { after } else { after.is_empty().then_some(before)? };
            let year = Some(year.trim_matches([' ', '-', '/'])).filter(|year| year.len() == 4)?;
            let quarter = quarter.parse::<i8>().ok().filter(|it| (1..=4).contains(it))?;
            return Date::new(year.parse().ok()?, 3 * quarter - 2, 1).ok();
        }
        // `%Y` would take the 20 of 01/02/20 for the year 20.
        let is_full = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
        // A format that fails takes as long as one that suits, so only the likely ones are tried.
        let has_words = text.contains(char::is_alphabetic);
        let plain: &[&str] = match (is_full, has_words) {
            (true, false) => {
                &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%Y-%m", "%Y/%m", "%m/%Y"]
            }
            (true, true) => &[
                "%d %b %Y",
                "%d %B %Y",
                "%d-%b-%Y",
                "%b %d, %Y",
                "%B %d, %Y",
                "%b %d %Y",
                "%B %d %Y",
                "%b %Y",
                "%B %Y",
            ],
            (false, _) => &["%d.%m.%y", "%d-%b-%y", "%d %b %y"],
        };
        let ordered: &[&str] = match (self, is_full) {
            (Self::DayFirst, true) => &["%d/%m/%Y", "%d-%m-%Y"],
            (Self::DayFirst, false) => &["%d/%m/%y", "%d-%m-%y"],
            (Self::MonthFirst, true) => &["%m/%d/%Y", "%m-%d-%Y"],
            (Self::MonthFirst, false) => &["%m/%d/%y", "%m-%d-%y"],
            (Self::YearFirst, false) if text.as_bytes().get(1).is_some_and(u8::is_ascii_digit) => {
                &["%y/%m/%d", "%y-%m-%d", "%y.%m.%d"]
            }
            _ => &[],
        };
        ordered.iter().chain(plain).find_map(|format| {
            let parts = strtime::parse(format, text).ok()?;
            Date::new(parts.year()?, parts.month()?, parts.day().unwrap_or(1)).ok()
        })
    }
}

const EPOCH: Date = Date::constant(1970, 1, 1);

/// The date and time `seconds` after 1970 began.
pub(super) fn moment(seconds: f64) -> Option<DateTime> {
    let since = SignedDuration::from_millis((seconds * 1e3).round() as i64);
    DateTime::from(EPOCH).checked_add(since).ok().filter(|_| !seconds.is_nan())
}

fn time_of_day(text: &str) -> Option<(Time, Option<Offset>)> {
    if let Some(local) = text.strip_suffix('Z').or(text.strip_suffix("UTC")) {
        return Some((time_of_day(local.trim_end())?.0, Some(Offset::UTC)));
    }
    if let Some(sign) = text.find(['+', '-']) {
        let midnight: Timestamp = format!("1970-01-01T00:00{}", &text[sign..]).parse().ok()?;
        let offset = Offset::from_seconds(-i32::try_from(midnight.as_second()).ok()?).ok()?;
        return Some((time_of_day(text[..sign].trim_end())?.0, Some(offset)));
    }
    let formats = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S%.f %p"];
    Some((formats.iter().find_map(|format| Time::strptime(format, text).ok())?, None))
}
