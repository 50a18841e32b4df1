//! Telling a column of measurements from one of categories or of row numbers.

use super::{Notation, levels};

/// A column with more different numbers than this holds measurements.
pub const MOST_LEVELS: usize = 10;
/// The same for dates and times, of which the hours of a day or some months make good categories.
pub(super) const MOST_TIMES: usize = 50;

/// Whether a column is mostly many different numbers, or holds many dates, durations or amounts of
/// one unit such as `12 kg`. A cell of it that is no number is then a mistake, and no category.
///
/// `values` are its different texts that are not missing, each with its number or NaN.
pub(super) fn holds_measurements(values: &[(&str, f64)]) -> bool {
    let texts = Vec::from_iter(values.iter().filter(|v| v.1.is_nan()).map(|v| v.0));
    // `Store 12` is a name, but `approx. 12.5` is an amount.
    let has_decimals = || {
        let is_decimal = |three: &[u8]| matches!(three, [b'0'..=b'9', b'.' | b',', b'0'..=b'9']);
        texts.iter().any(|text| text.as_bytes().windows(3).any(is_decimal))
    };
    let mut units = texts.iter().map(|text| unit(text));
    let one_unit = units.next().flatten().is_some_and(|first| {
        units.all(|unit| unit == Some(first)) && (first[0].is_empty() || has_decimals())
    });
    levels(values.iter().map(|value| value.1), MOST_LEVELS.max(texts.len())).is_none()
        || (one_unit && texts.len() > MOST_LEVELS)
        || holds_times(&texts)
}

/// Whether a column of `numbers` counts or names the rows.
pub(super) fn numbers_rows(name: &str, numbers: &[f64]) -> bool {
    /// In fewer rows, 1, 2, 3 may well be doses.
    const FEWEST_ROWS: usize = 20;
    if numbers.is_empty() || numbers.iter().any(|number| number.fract() != 0.0) {
        return false;
    }
    let (rows, lower) = (numbers.len(), name.to_lowercase());
    let differ = |least: usize| levels(numbers.iter().copied(), least).is_none();
    // These are the names that pandas and R's readr give to a saved index.
    let is_index = lower.starts_with("unnamed: 0") || lower == "...1";
    let is_named_so = ["index", "row", "rownames", "rowid", "no", "#"].contains(&&*lower)
        || lower.rsplit([' ', '_', '-', '.']).next() == Some("id")
        || ["Id", "ID"].iter().any(|end| {
            name.strip_suffix(end).is_some_and(|rest| rest.ends_with(char::is_lowercase))
        });
    let [least, greatest] =
        [f64::min, f64::max].map(|pick| numbers.iter().copied().fold(numbers[0], pick));
    let are_years = least >= 1500.0 && greatest <= 2200.0;
    let counts_up = !are_years && numbers.array_windows().all(|[a, b]| b - a == 1.0);
    // Rows that were numbered may since have been shuffled, and a third of them dropped.
    let fills_range =
        (0.0..=1.0 + 0.1 * rows as f64).contains(&least) && greatest <= 1.5 * rows as f64;
    (is_index && differ(MOST_LEVELS))
        || ((is_index || is_named_so) && differ(rows * 9 / 10))
        || (rows >= FEWEST_ROWS && (counts_up || (fills_range && differ(rows - 1))))
}

/// Whether a column's different `texts` are many, and mostly dates, times or durations.
pub(super) fn holds_times(texts: &[&str]) -> bool {
    let is_time = |text: &&&str| {
        Notation::TIMES.iter().any(|notation| notation.parse(text).is_some())
            || (text.contains(':') && text.split(':').all(|part| part.parse::<f64>().is_ok()))
    };
    // A look at some is enough, and one stray word must not hide the dates.
    texts.len() > MOST_TIMES && texts[..MOST_TIMES].iter().filter(is_time).count() > MOST_TIMES / 2
}

/// The word before and the text after the number in `12.5 kg`, `ca. 3`, `(40)` or `1.2K`. A
/// currency before it counts as no word.
fn unit(text: &str) -> Option<[&str; 2]> {
    const CURRENCIES: &str = "AED ARS AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY \
        KES KRW MXN MYR NGN NOK NZD PHP PLN RM RMB Rp Rs RUB SAR SEK SGD THB TRY USD ZAR kr";
    let (before, amount) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let word = before.trim_matches(|c: char| !c.is_alphabetic() && c != '#');
    let is_currency =
        before.contains(['$', '€', '£', '¥']) || CURRENCIES.split(' ').any(|it| it == word);
    let word = if is_currency { "" } else { word };
    let rest = amount.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
    let is_bare = matches!(rest, ")" | "k" | "K" | "M" | "B");
    (word.is_empty() || before.ends_with(' ')).then_some([word, if is_bare { "" } else { rest }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_and_dates_are_measurements_and_codes_are_not() {
        let holds = |text: fn(usize) -> String| {
            let texts = Vec::from_iter((1..=60).map(text));
            let values = texts.iter().map(|text| (&**text, text.parse().unwrap_or(f64::NAN)));
            holds_measurements(&Vec::from_iter(values))
        };
        assert!(holds(|n| format!("€ {n}")) && holds(|n| format!("₹{n}")));
        assert!(holds(|n| if n % 4 == 0 { n.to_string() } else { format!("({n})") }));
        assert!(holds(|n| format!("{n}.5{}", ["K", "M"][n % 2])));
        assert!(holds(|n| format!("{n}:{:02}", n % 7)) && holds(|n| format!("{}-03-01", 1950 + n)));
        assert!(holds(|n| format!("USD {n}")) && holds(|n| format!("R${n}")));
        assert!(holds(|n| format!("pH {n}.5")) && !holds(|n| format!("Store {n}")));
        assert!(!holds(|n| format!("E{n}.9")) && !holds(|n| format!("#{n}")));
        assert!(!holds(|n| format!("{n}-{}", n + 4)));
    }
}
