//! Numbers as they are written around the world.
//!
//! Only a number like `1.234` or `1,234` can be read in two ways. What its mark means is settled by
//! the user, by its column's other cells, or by other columns that are wholly numeric.

use super::DecimalMark;
use super::missing::is_missing_number;

/// Why a cell gives no number. It prints as the end of a sentence that begins with the cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotANumber {
    /// It is something else, such as a category.
    #[error("is not a number; leave the cell empty if the value is missing")]
    Text,
    /// It is infinite, or too large for an `f64`.
    #[error("is not a finite number")]
    Infinite,
    /// It is like `1,234`, and the other cells do not show what the mark means.
    #[error(
        "is ambiguous: it may have decimals or a thousands separator; name the decimal mark \
         (--decimal point or --decimal comma)"
    )]
    Ambiguous,
}

/// Whether a column's name is a number with decimals, as if the row were data and no header.
pub(super) fn has_decimals(name: &str) -> bool {
    name.contains(['.', ',']) && name.replace(',', ".").parse::<f64>().is_ok()
}

/// How firmly wholly numeric columns show that a mark is the decimal one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    #[default]
    None,
    /// A few cells do, which might be lists such as `1,3`.
    Weak,
    Firm,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Shown {
    point: Evidence,
    comma: Evidence,
}

impl Shown {
    /// Columns that disagree are no guide to another, unless one side is firmer.
    pub fn together(columns: impl Iterator<Item = Self>) -> Self {
        let Self { point, comma } = columns.fold(Self::default(), |all, one| Self {
            point: all.point.max(one.point),
            comma: all.comma.max(one.comma),
        });
        let beyond = |one, other| if one > other { one } else { Evidence::None };
        Self { point: beyond(point, comma), comma: beyond(comma, point) }
    }

    /// For a column that the user does not take for numbers.
    pub fn weakened(self) -> Self {
        Self { point: self.point.min(Evidence::Weak), comma: self.comma.min(Evidence::Weak) }
    }
}

/// How one column writes its numbers, as far as its cells have shown.
#[derive(Debug, Clone, Copy)]
pub(super) struct NumberFormat {
    /// `None` for a format that has numbers of its own, which reach us with a point.
    delimiter: Option<u8>,
    pub given: Option<DecimalMark>,
    pub others: Shown,
    /// Whether some cell can only be read with a decimal point, and some only with a comma.
    point: bool,
    comma: bool,
    /// The size of the largest whole number, and of the smallest like `1.234`.
    largest_whole: f32,
    smallest_dotted: f32,
    /// Whether a cell was read that later ones may show in another light.
    pub has_judged: bool,
}

impl NumberFormat {
    pub fn new(delimiter: Option<u8>, given: Option<DecimalMark>) -> Self {
        Self {
            delimiter,
            given,
            others: Shown::default(),
            point: false,
            comma: false,
            largest_whole: 0.0,
            smallest_dotted: f32::INFINITY,
            has_judged: false,
        }
    }

    /// Learns from a column's first `cells`, and says what they show to other columns.
    pub fn survey<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Shown {
        let (mut filled, mut points, mut commas, mut is_numeric) = (0, 0, 0, true);
        for cell in cells {
            match self.parse(cell) {
                Ok(None) => continue,
                Err(NotANumber::Text) => is_numeric = false,
                _ => filled += 1,
            }
            points += usize::from(cell.contains('.'));
            commas += usize::from(cell.contains(','));
        }
        let evidence = |is_shown: bool, count: usize| match is_shown && is_numeric {
            false => Evidence::None,
            true if 2 * count < filled => Evidence::Weak,
            true => Evidence::Firm,
        };
        Shown { point: evidence(self.point, points), comma: evidence(self.comma, commas) }
    }

    /// Reads a cell, and learns from it.
    #[inline]
    pub fn parse(&mut self, text: &str) -> Result<Option<f64>, NotANumber> {
        let value = match fast_float2::parse::<f64, _>(text) {
            Ok(value) if value.is_finite() => value,
            _ => return self.parse_unusual(text),
        };
        if self.point && self.given != Some(DecimalMark::Comma) {
            return Ok(Some(value));
        } else if is_ambiguous(text, b'.') {
            self.smallest_dotted = self.smallest_dotted.min(value.abs() as f32);
            return self.judge(value, self.is_point_decimal());
        } else if text.as_bytes().contains(&b'.') {
            self.point = true;
        } else {
            self.largest_whole = self.largest_whole.max(value.abs() as f32);
        }
        Ok(Some(value))
    }

    fn parse_unusual(&mut self, text: &str) -> Result<Option<f64>, NotANumber> {
        if is_missing_number(text) {
            return Ok(None);
        } else if text.parse().is_ok_and(f64::is_infinite) {
            return Err(NotANumber::Infinite);
        } else if text.bytes().any(|byte| byte.is_ascii_alphabetic() && !b"eE".contains(&byte)) {
            return Err(NotANumber::Text);
        }
        let value = match ['.', ','].map(|mark| with_mark(text, mark)) {
            [None, None] => return Err(NotANumber::Text),
            [Some(value), None] => {
                self.point = true;
                value
            }
            [None, Some(value)] => {
                self.comma = true;
                value
            }
            [Some(value), _] if is_ambiguous(text, b'.') => {
                return self.judge(value, self.is_point_decimal());
            }
            [_, Some(value)] if is_ambiguous(text, b',') => {
                return self.judge(value, self.is_comma_decimal());
            }
            // As in `1 234,567`, whose thousands have a separator of their own.
            [Some(one), Some(other)] => {
                std::cmp::min_by(one, other, |a, b| a.abs().total_cmp(&b.abs()))
            }
        };
        if value.is_finite() { Ok(Some(value)) } else { Err(NotANumber::Infinite) }
    }

    fn judge(&mut self, value: f64, is_decimal: Option<bool>) -> Result<Option<f64>, NotANumber> {
        self.has_judged = true;
        let is_decimal = is_decimal.ok_or(NotANumber::Ambiguous)?;
        Ok(Some(if is_decimal { value } else { (value * 1e3).round() }))
    }

    /// What the point in `1.234` is. A column that mixes both decimal marks has no separators.
    fn is_point_decimal(&self) -> Option<bool> {
        let Some(delimiter) = self.delimiter else { return Some(true) };
        if let Some(given) = self.given {
            return Some(given == DecimalMark::Point);
        } else if self.point || self.comma || self.others.point == Evidence::Firm {
            return Some(self.point || !self.comma);
        }
        // That is how `684` stands beside `1.344`.
        let looks_grouped = (10.0 * self.smallest_dotted..1e3).contains(&self.largest_whole);
        // Where the decimal mark is a comma, spreadsheets put semicolons between the cells.
        match (self.others.comma, delimiter) {
            (Evidence::None, _) if looks_grouped => None,
            _ if looks_grouped => Some(false),
            (Evidence::None, b';') => (self.others.point == Evidence::Weak).then_some(true),
            (Evidence::None, _) | (Evidence::Weak, b',') => Some(true),
            (Evidence::Weak, _) | (Evidence::Firm, b',') => None,
            (Evidence::Firm, _) => Some(false),
        }
    }

    /// What the comma in `1,234` is.
    fn is_comma_decimal(&self) -> Option<bool> {
        let shows = |evidence, usual_delimiter| {
            evidence == Evidence::Firm
                || (evidence == Evidence::Weak && self.delimiter == Some(usual_delimiter))
        };
        match self.given {
            Some(given) => Some(given == DecimalMark::Comma),
            None if self.point || self.comma => Some(self.comma),
            None if shows(self.others.point, b',') => Some(false),
            None => shows(self.others.comma, b';').then_some(true),
        }
    }
}

/// Whether a number has one to three digits that do not start with 0, `mark`, and three digits.
#[inline]
pub(super) fn is_ambiguous(text: &str, mark: u8) -> bool {
    let [.., found, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = *text.as_bytes() else { return false };
    found == mark && {
        let whole = text[..text.len() - 4].trim_start_matches(['-', '+', '\u{2212}']).as_bytes();
        matches!(whole, [b'1'..=b'9', ..]) && whole.len() <= 3
    }
}

/// The value of `text` if `mark` is the decimal mark, and any other sets off thousands.
fn with_mark(text: &str, mark: char) -> Option<f64> {
    let (sign, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let has_sizes = (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3);
        let has_digits = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        (has_sizes && has_digits && !first.starts_with('0')).then_some(())?;
    }
    let plain = groups.concat() + &fraction.replacen(mark, ".", 1);
    let value: f64 = plain.parse().ok().filter(|_| !plain.starts_with(['-', '+']))?;
    Some(sign * value)
}
