//! Telling a column of measurements from one of categories.

use super::Notation;

/// A column with more different numbers than this holds measurements.
const MOST_LEVELS: usize = 10;
/// The same for dates and times, of which the hours of a day or some months make good categories.
const MOST_TIMES: usize = 50;

/// Whether a column is mostly many different numbers, or holds many dates, durations or amounts of
/// one unit such as `12 kg`. A cell of it that is no number is then a mistake, and no category.
///
/// `values` are its different texts that are not missing, each with its number or NaN.
pub fn holds_measurements(values: &[(impl AsRef<str>, f64)]) -> bool {
    let mut levels: Vec<f64> = values.iter().map(|value| value.1).filter(|x| !x.is_nan()).collect();
    let texts = Vec::from_iter(values.iter().filter(|v| v.1.is_nan()).map(|v| v.0.as_ref()));
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    let mut units = texts.iter().map(|text| unit(text));
    let one_unit =
        units.next().flatten().is_some_and(|first| units.all(|unit| unit == Some(first)));
    levels.len() > MOST_LEVELS.max(texts.len())
        || (one_unit && texts.len() > MOST_LEVELS)
        || holds_times(&texts)
}

/// Whether a column's different `texts` are many, and mostly dates, times or durations.
pub fn holds_times(texts: &[&str]) -> bool {
    let is_time = |text: &&&str| {
        Notation::TIMES.iter().any(|notation| notation.parse(text).is_some())
            || (text.contains(':') && text.split(':').all(|part| part.parse::<f64>().is_ok()))
    };
    // A look at some is enough, and one stray word must not hide the dates.
    texts.len() > MOST_TIMES && texts[..MOST_TIMES].iter().filter(is_time).count() > MOST_TIMES / 2
}

/// What follows the number in `12.5 kg`, `€ 3`, `(40)` or `1.2K`.
fn unit(text: &str) -> Option<&str> {
    let amount = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
    let rest = amount.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
    let is_bare = matches!(rest, ")" | "k" | "K" | "M" | "B");
    (rest.len() < amount.len()).then_some(if is_bare { "" } else { rest })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_and_dates_are_measurements_and_codes_are_not() {
        let holds = |text: fn(usize) -> String| {
            let value = |text: String| (text.clone(), text.parse().unwrap_or(f64::NAN));
            holds_measurements(&Vec::from_iter((1..=60).map(text).map(value)))
        };
        assert!(holds(|n| format!("€ {n}")) && holds(|n| format!("₹{n}")));
        assert!(holds(|n| if n % 4 == 0 { n.to_string() } else { format!("({n})") }));
        assert!(holds(|n| format!("{n}.5{}", ["K", "M"][n % 2])));
        assert!(holds(|n| format!("{n}:{:02}", n % 7)) && holds(|n| format!("{}-03-01", 1950 + n)));
        assert!(!holds(|n| format!("E{n}.9")) && !holds(|n| format!("#{n}")));
        assert!(!holds(|n| format!("{n}-{}", n + 4)));
    }
}
