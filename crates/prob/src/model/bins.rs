//! States that stand for ranges of numbers: `<5`, `5..7.5` and `>=7.5`, or in the interval notation
//! of pandas and R, `(5, 7.5]` and `[5,7.5)`.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use crate::number::Shortest;

/// The names of the bins between `cuts`, which rise. A bin holds its lower end.
pub(crate) fn names(cuts: &[f64]) -> Vec<String> {
    let edges = [&[f64::NEG_INFINITY], cuts, &[f64::INFINITY]].concat();
    edges.windows(2).map(|ends| name(ends[0], ends[1])).collect()
}

/// The cuts that these [`names`] came from.
pub(crate) fn cuts(names: &[String]) -> Vec<f64> {
    let lower_edge = |name: &String| match interval(name)?.0 {
        Included(edge) => Some(edge),
        _ => None,
    };
    names.iter().skip(1).filter_map(lower_edge).collect()
}

/// The name of the bin from `low` up to `high`.
pub(crate) fn name(low: f64, high: f64) -> String {
    match (low.is_finite(), high.is_finite()) {
        _ if low == high => Shortest(low).to_string(),
        (false, true) => format!("<{}", Shortest(high)),
        (true, false) => format!(">={}", Shortest(low)),
        _ => format!("{}..{}", Shortest(low), Shortest(high)),
    }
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
    only(&is_equal)
        .or_else(|| only(&|state| interval(state).is_some_and(|bin| bin.contains(&value))))
}

/// Whether all of `states` are bins.
pub(crate) fn are_bins(states: &[String]) -> bool {
    states.iter().all(|state| interval(state).is_some())
}

/// The lowest and the highest finite edge of the bins among `states`, if they differ.
pub(super) fn outer_edges(states: &[String]) -> Option<[f64; 2]> {
    let edges = states.iter().filter_map(|state| interval(state)).flat_map(<[_; 2]>::from);
    let finite = edges.filter_map(|edge| match edge {
        Included(edge) | Excluded(edge) if edge.is_finite() => Some(edge),
        _ => None,
    });
    let [low, high] = [finite.clone().reduce(f64::min)?, finite.reduce(f64::max)?];
    (low < high).then_some([low, high])
}

fn number(text: &str) -> Option<f64> {
    fast_float2::parse(text.trim()).ok()
}

/// `None` if `state` is no bin.
fn interval(state: &str) -> Option<(Bound<f64>, Bound<f64>)> {
    let edge = |text, is_closed| number(text).map(if is_closed { Included } else { Excluded });
    Some(match state.as_bytes() {
        [b'<', b'=', ..] => (Unbounded, edge(&state[2..], true)?),
        [b'>', b'=', ..] => (edge(&state[2..], true)?, Unbounded),
        [b'<', ..] => (Unbounded, edge(&state[1..], false)?),
        [b'>', ..] => (edge(&state[1..], false)?, Unbounded),
        // pyAgrum writes `[5;7.5[`.
        [open @ (b'(' | b'[' | b']'), .., close @ (b')' | b'[' | b']')] => {
            let (low, high) = state[1..state.len() - 1].split_once([',', ';'])?;
            (edge(low, *open == b'[')?, edge(high, *close == b']')?)
        }
        _ => {
            let (low, high) = state.split_once("..")?;
            (edge(low, true)?, edge(high, false)?)
        }
    })
}
