//! Printing numbers.

use std::fmt::{self, Display, Formatter};

/// The shortest text that reads back as the same `f64`, with an exponent if it is very large or
/// small.
pub(crate) struct Shortest(pub f64);

impl Display for Shortest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.0 == 0.0 || (1e-5..1e16).contains(&self.0.abs()) {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{:e}", self.0)
        }
    }
}

/// `value` to so many significant `digits`.
pub(crate) fn rounded(value: f64, digits: usize) -> Shortest {
    Shortest(format!("{value:.*e}", digits.max(1) - 1).parse().unwrap_or(value))
}

/// A list such as `[0.2, 0.8]`.
pub(crate) fn list<'a>(values: impl IntoIterator<Item = &'a f64>) -> String {
    let values: Vec<_> = values.into_iter().map(|&value| Shortest(value).to_string()).collect();
    format!("[{}]", values.join(", "))
}

/// A size such as `1.5 GB`.
pub(crate) fn bytes(count: f64) -> String {
    let units = [(1e15, "PB"), (1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) = units.into_iter().find(|unit| count >= unit.0).unwrap_or((1.0, "bytes"));
    format!("{} {unit}", rounded(count / size, 3))
}
