//! Telling a column of measurements from one of categories.

/// A column with more different numbers than this holds measurements.
const MOST_LEVELS: usize = 10;

/// Whether a column is mostly many different numbers, or many amounts of one unit such as `12 kg`.
/// A cell of it that is no number is then a mistake, and no category.
///
/// `values` are its different texts that are not missing, each with its number or NaN.
pub fn holds_measurements(values: &[(impl AsRef<str>, f64)]) -> bool {
    let mut levels: Vec<f64> = values.iter().map(|value| value.1).filter(|x| !x.is_nan()).collect();
    let texts = values.len() - levels.len();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    let mut units = values.iter().map(|value| unit(value.0.as_ref()));
    let one_unit =
        units.next().flatten().is_some_and(|first| units.all(|unit| unit == Some(first)));
    levels.len() > MOST_LEVELS.max(texts) || (one_unit && texts > MOST_LEVELS)
}

/// What follows the number in `12.5 kg` or `$3`.
fn unit(text: &str) -> Option<&str> {
    let amount = text.trim_start_matches(['$', '€', '£', '¥', '-']);
    let rest = amount.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
    (rest.len() < amount.len()).then_some(rest)
}
