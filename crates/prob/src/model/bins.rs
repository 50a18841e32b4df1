//! States that stand for ranges of numbers: `<5`, `5..7.5` and `>=7.5`.

use crate::number::Shortest;

/// The names of the bins between `cuts`, which rise. A bin holds its lower end.
pub(crate) fn names(cuts: &[f64]) -> Vec<String> {
    let first = cuts.first().map(|&cut| format!("<{}", Shortest(cut)));
    let inner = cuts.windows(2).map(|ends| format!("{}..{}", Shortest(ends[0]), Shortest(ends[1])));
    let last = cuts.last().map(|&cut| format!(">={}", Shortest(cut)));
    first.into_iter().chain(inner).chain(last).collect()
}

/// The only one of `states` that is `value` or holds it.
pub(super) fn find(states: &[String], value: f64) -> Option<usize> {
    let mut found = (0..states.len()).filter(|&at| holds(&states[at], value) == Some(true));
    found.next().filter(|_| found.next().is_none())
}

fn holds(state: &str, value: f64) -> Option<bool> {
    let number = |text: &str| fast_float2::parse::<f64, _>(text.trim()).ok();
    Some(match state.as_bytes() {
        [b'<', b'=', ..] => value <= number(&state[2..])?,
        [b'>', b'=', ..] => value >= number(&state[2..])?,
        [b'<', ..] => value < number(&state[1..])?,
        [b'>', ..] => value > number(&state[1..])?,
        _ => match state.split_once("..") {
            Some((low, high)) => (number(low)?..number(high)?).contains(&value),
            None => value == number(state)?,
        },
    })
}
