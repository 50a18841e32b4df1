//! States that stand for ranges of numbers: `<5`, `5..7.5` and `>=7.5`.

use crate::number::Shortest;

/// The names of the bins between `cuts`, which rise. A bin holds its lower end.
pub(crate) fn names(cuts: &[f64]) -> Vec<String> {
    let first = cuts.first().map(|&cut| format!("<{}", Shortest(cut)));
    let inner = cuts.windows(2).map(|ends| format!("{}..{}", Shortest(ends[0]), Shortest(ends[1])));
    let last = cuts.last().map(|&cut| format!(">={}", Shortest(cut)));
    first.into_iter().chain(inner).chain(last).collect()
}

/// The only one of `states` that is `value`, or else the only one that holds it.
pub(super) fn find(states: &[String], value: f64) -> Option<usize> {
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut found = (0..states.len()).filter(|&at| fits(&states[at]));
        found.next().filter(|_| found.next().is_none())
    };
    // From here on, whole numbers that differ can be the same `f64`.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let is_equal = |state: &str| {
        number(state) == Some(value) && (value.abs() < EXACT || state.contains(['e', 'E']))
    };
    only(&is_equal).or_else(|| only(&|state| holds(state, value) == Some(true)))
}

/// Whether all of `states` are bins.
pub(crate) fn are_bins(states: &[String]) -> bool {
    states.iter().all(|state| holds(state, 0.0).is_some())
}

fn number(text: &str) -> Option<f64> {
    fast_float2::parse(text.trim()).ok()
}

/// `None` if `state` is no bin.
fn holds(state: &str, value: f64) -> Option<bool> {
    Some(match state.as_bytes() {
        [b'<', b'=', ..] => value <= number(&state[2..])?,
        [b'>', b'=', ..] => value >= number(&state[2..])?,
        [b'<', ..] => value < number(&state[1..])?,
        [b'>', ..] => value > number(&state[1..])?,
        _ => {
            let (low, high) = state.split_once("..")?;
            (number(low)?..number(high)?).contains(&value)
        }
    })
}
