//! Numbers as they are written around the world, and the words for a missing value.

/// What programs and people write for a missing value. `Na` is sodium, and `None` a category.
const MISSING: [&str; 11] =
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"];

/// Whether `text` is empty, `?`, `NA`, `N/A`, `n/a`, `#N/A`, `<NA>`, `NaN`, `nan`, `NULL` or `null`.
///
/// For a category, first see whether the text is one that you know: `NA` may be North America.
pub fn is_missing(text: &str) -> bool {
    MISSING.contains(&text)
}

/// Whether `NA` is a category beside a column's `others`, which are not missing. Among two-letter
/// codes it is North America or Namibia, and beside a region such as `EMEA` the former.
pub fn keeps_na<'a>(mut others: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_code = |text: &str| text.len() == 2 && text.bytes().all(|b| b.is_ascii_uppercase());
    let is_region = |text: &str| ["APAC", "APJ", "EMEA", "EU", "LATAM"].contains(&text);
    others.clone().any(is_region) || (others.clone().next().is_some() && others.all(is_code))
}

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
        "may have decimals or a thousands separator; write decimals as in 1.2340, and no separator"
    )]
    Ambiguous,
}

/// Whether a column's name is a number with decimals, as if the row were data and no header.
pub(super) fn has_decimals(name: &str) -> bool {
    name.contains(['.', ',']) && name.replace(',', ".").parse::<f64>().is_ok()
}

/// The decimal marks for which there is evidence.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Marks {
    pub point: bool,
    pub comma: bool,
}

impl Marks {
    /// Takes note of a cell that can be read in one way only.
    pub fn note(&mut self, text: &str) {
        if text.contains(['.', ',']) {
            let [point, comma] = ['.', ','].map(|mark| with_mark(text, mark).is_some());
            self.point |= point && !comma;
            self.comma |= comma && !point;
        }
    }

    pub fn or(self, other: Self) -> Self {
        if self == Self::default() { other } else { self }
    }

    #[inline]
    pub fn parse(self, text: &str, delimiter: u8) -> Result<Option<f64>, NotANumber> {
        let is_safe = || (self.point && !self.comma) || text.bytes().nth_back(3) != Some(b'.');
        match fast_float2::parse::<f64, _>(text) {
            Ok(value) if value.is_finite() && is_safe() => Ok(Some(value)),
            _ => self.parse_unusual(text, delimiter),
        }
    }

    fn parse_unusual(self, text: &str, delimiter: u8) -> Result<Option<f64>, NotANumber> {
        if MISSING.iter().chain(&["None"]).any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        let value = match ['.', ','].map(|mark| with_mark(text, mark)) {
            [None, None] => return Err(NotANumber::Text),
            [Some(value), None] | [None, Some(value)] => value,
            [Some(point), Some(comma)] => match (self.point, self.comma) {
                (true, false) => point,
                (false, true) => comma,
                _ if point == comma => point,
                // A column that mixes both marks has no separators.
                (true, true) if point.abs() < comma.abs() => point,
                (true, true) => comma,
                // Where the decimal mark is a comma, spreadsheets put semicolons between cells.
                (false, false) if delimiter != b';' && text.contains('.') => point,
                (false, false) => return Err(NotANumber::Ambiguous),
            },
        };
        if value.is_finite() { Ok(Some(value)) } else { Err(NotANumber::Infinite) }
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
