//! What a table may leave open about how it is written, for the user to settle.

use std::str::FromStr;

use super::Notation;

/// How a table is written. Whatever is `None` is judged from the table, and is an error where the
/// table does not settle it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialect {
    /// What stands between the cells of a row: `--delimiter`.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark of numbers such as `1.234` and `1,234`: `--decimal`.
    pub decimal: Option<DecimalMark>,
    /// The order of dates such as `01/02/03`: `--date-order`.
    pub date_order: Option<DateOrder>,
}

/// An ASCII character. It is parsed from itself, or from `comma`, `semicolon`, `tab`, `pipe` or
/// `space`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiter(pub(super) u8);

/// The other of the two marks separates thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    /// `point` or `.`.
    Point,
    /// `comma` or `,`.
    Comma,
}

/// The order of a date's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// `dmy`.
    DayFirst,
    /// `mdy`.
    MonthFirst,
    /// `ymd`.
    YearFirst,
}

/// A text is no value of a [`Dialect`]'s option.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("write {0}")]
pub struct ParseDialectError(&'static str);

impl DateOrder {
    /// The notation that reads dates in this order.
    pub fn notation(self) -> Notation {
        match self {
            Self::DayFirst => Notation::DayFirst,
            Self::MonthFirst => Notation::MonthFirst,
            Self::YearFirst => Notation::YearFirst,
        }
    }
}

impl FromStr for Delimiter {
    type Err = ParseDialectError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(match text.to_lowercase().as_bytes() {
            b"comma" => b',',
            b"semicolon" => b';',
            b"tab" | b"\\t" => b'\t',
            b"pipe" => b'|',
            b"space" => b' ',
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => byte,
            _ => return Err(ParseDialectError("comma, semicolon, tab, pipe, space or one sign")),
        }))
    }
}

impl FromStr for DecimalMark {
    type Err = ParseDialectError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_lowercase() {
            "." | "point" | "dot" | "period" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(ParseDialectError("point or comma")),
        }
    }
}

impl FromStr for DateOrder {
    type Err = ParseDialectError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_lowercase() {
            "dmy" | "day-first" => Ok(Self::DayFirst),
            "mdy" | "month-first" => Ok(Self::MonthFirst),
            "ymd" | "year-first" => Ok(Self::YearFirst),
            _ => Err(ParseDialectError("dmy, mdy or ymd")),
        }
    }
}
