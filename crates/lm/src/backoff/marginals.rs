//! How often each n-gram occurs in the text that a model generates.
//!
//! The chain rule would not do, since the lower orders of Kneser-Ney are no marginals (Chelba et al., 2010). So this
//! finds the stationary distribution of the model's states by power iteration (Roark et al., 2013).

use super::{Order, Suffix, exp10};

/// The keys of `<s>` and `</s>`.
pub(super) type Markers = [Option<usize>; 2];

/// A number for each n-gram of each order.
type Masses = Vec<Vec<f64>>;

/// Text forgets its start within a few words.
const MORE_STEPS: usize = 2;

pub(super) fn frequencies(orders: &[Order], suffixes: &[Vec<Suffix>], markers: Markers) -> Masses {
    let mut matches: Masses = orders.iter().map(|order| vec![0.0; order.keys.len()]).collect();
    matches[0] = unigram_masses(&orders[0], markers, 1.0);
    for _ in 0..orders.len() + MORE_STEPS {
        let visits = add_to_suffixes(matches, suffixes, markers, |depth, at| {
            exp10(orders[depth].log10_backoffs[at])
        });
        matches = step(orders, suffixes, markers, visits);
    }
    add_to_suffixes(matches, suffixes, markers, |_, _| 1.0)
}

fn unigram_masses(unigrams: &Order, [start, _]: Markers, total: f64) -> Vec<f64> {
    let mass =
        |(key, &log10_prob)| if Some(key) == start { 0.0 } else { total * exp10(log10_prob) };
    unigrams.log10_probs.iter().enumerate().map(mass).collect()
}

/// Adds each n-gram's mass, times its `weight`, to that of its suffix, from the top order down. What ends a sentence
/// starts the next.
fn add_to_suffixes(
    mut masses: Masses,
    suffixes: &[Vec<Suffix>],
    markers: Markers,
    weight: impl Fn(usize, usize) -> f64,
) -> Masses {
    for depth in (1..masses.len()).rev() {
        for (at, suffix) in suffixes[depth].iter().enumerate() {
            // Rounding can leave a mass just below 0.
            let mass = masses[depth][at].max(0.0) * weight(depth, at);
            masses[usize::from(suffix.length) - 1][suffix.index as usize] += mass;
        }
    }
    if let [Some(start), Some(end)] = markers {
        masses[0][start] = std::mem::take(&mut masses[0][end]);
    }
    masses
}

/// How often each n-gram is the longest match of the next word, given the `visits` to each context, which include
/// those by backing off.
fn step(orders: &[Order], suffixes: &[Vec<Suffix>], markers: Markers, visits: Masses) -> Masses {
    let to_root = visits[0]
        .iter()
        .zip(&orders[0].log10_backoffs)
        .map(|(visits, &backoff)| visits * exp10(backoff));
    let mut matches = vec![unigram_masses(&orders[0], markers, to_root.sum())];
    for (([contexts, order], suffixes), visits) in
        orders.array_windows().zip(&suffixes[1..]).zip(visits)
    {
        let mut masses = vec![0.0; order.keys.len()];
        for (parent, visits) in visits.into_iter().enumerate() {
            for child in order.children(parent) {
                masses[child] = visits * exp10(order.log10_probs[child]);
                // What backs off from a context takes no word that it lists.
                let Suffix { length, index, log10_prob } = suffixes[child];
                matches[usize::from(length) - 1][index as usize] -=
                    visits * exp10(contexts.log10_backoffs[parent] + log10_prob);
            }
        }
        matches.push(masses);
    }
    matches
}
