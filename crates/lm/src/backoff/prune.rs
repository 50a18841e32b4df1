//! Pruning by relative entropy (Stolcke, 1998), down to a given size.

use rayon::prelude::*;

use super::marginals::{Markers, frequencies};
use super::{Order, exp10, find_suffixes, normalize};
use crate::error::require;
use crate::storage::Budget;
use crate::{Estimate, Result};

/// About what an n-gram takes while a model is pruned.
const NGRAM_BYTES: u64 = 80;

/// Drops the n-grams that change the model least, until `size` is just within `most_bytes`. Unigrams stay.
pub(crate) fn prune_to_size(
    whole: Estimate,
    most_bytes: u64,
    cap: &Budget,
    size: impl Fn(&Estimate) -> Result<u64>,
) -> Result<Estimate> {
    let whole_bytes = size(&whole)?;
    if whole_bytes <= most_bytes {
        return Ok(whole);
    }
    let Estimate { info, vocabulary, layers, budget, .. } = whole;
    cap.require((NGRAM_BYTES * info.ngrams.iter().sum::<u64>()) as usize, "pruning by entropy")?;
    let orders = layers.into_iter().map(|layer| Order::of(&layer)).collect::<Result<Vec<_>>>()?;
    let markers = [vocabulary.start_marker(), vocabulary.end_marker()];
    let losses =
        losses(&orders, markers.map(|marker| marker.map(|id| vocabulary.key(id) as usize)));
    let mut ranked = losses[1..].concat();
    ranked.par_sort_unstable_by(|a, b| b.total_cmp(a));
    let keeping = |count: usize| {
        let threshold = ranked.get(count).copied().unwrap_or(f32::INFINITY);
        let layers = normalize(above(&orders, &losses, threshold), &budget)?;
        let mut info = info.clone();
        info.parameters.truncate(layers.len());
        let estimate = Estimate::from_layers(info, vocabulary.clone(), layers, budget.clone());
        size(&estimate).map(|bytes| (estimate, bytes))
    };

    let (mut best, mut best_bytes) = keeping(0)?;
    require(best_bytes <= most_bytes, || {
        format!(
            "the size is limited to {most_bytes} bytes, but the unigrams alone take {best_bytes}"
        )
    })?;
    // The size is nearly linear in the count, so a few steps of regula falsi come close.
    let (mut fitting, mut too_many, mut too_many_bytes) = (0, ranked.len(), whole_bytes);
    let aim = most_bytes - most_bytes / 400;
    while too_many > fitting + 1 && best_bytes < most_bytes - most_bytes / 200 {
        let share = (aim - best_bytes) as f64 / (too_many_bytes - best_bytes) as f64;
        let count =
            fitting + (((too_many - fitting) as f64 * share.clamp(0.01, 0.99)) as usize).max(1);
        match keeping(count)? {
            (estimate, bytes) if bytes <= most_bytes => {
                (best, best_bytes, fitting) = (estimate, bytes, count)
            }
            (_, bytes) => (too_many, too_many_bytes) = (count, bytes),
        }
    }
    Ok(best)
}

/// For each n-gram, the relative entropy that dropping it alone would cause, or that of a longer n-gram that
/// needs it as its context or its suffix, if that is more.
fn losses(orders: &[Order], markers: Markers) -> Vec<Vec<f32>> {
    let mut suffixes = Vec::new();
    while suffixes.len() < orders.len() {
        suffixes.push(find_suffixes(orders, &suffixes));
    }
    let mut losses = vec![vec![f32::INFINITY; orders[0].keys.len()]];
    let frequencies = frequencies(orders, &suffixes, markers);
    for ((order, lower), frequencies) in orders.iter().zip(&suffixes).skip(1).zip(frequencies) {
        let of_family = |(parent, frequency): (usize, f64)| {
            let [left, lower_left] = order.masses_left(parent, lower);
            order.children(parent).map(move |child| {
                let [prob, lower_prob] =
                    [order.log10_probs[child], lower[child].log10_prob].map(exp10);
                let backoff = (left + prob) / (lower_left + lower_prob);
                let own =
                    if prob > 0.0 { prob * (prob / (backoff * lower_prob)).ln() } else { 0.0 };
                let others = left * (left / lower_left / backoff).ln();
                ((frequency * (own + others)) as f32).min(f32::MAX)
            })
        };
        losses.push(frequencies.into_par_iter().enumerate().flat_map_iter(of_family).collect());
    }
    for depth in (2..orders.len()).rev() {
        for parent in 0..orders[depth - 1].keys.len() {
            for child in orders[depth].children(parent) {
                let (loss, suffix) = (losses[depth][child], suffixes[depth][child]);
                for (depth, index) in
                    [(depth - 1, parent), (usize::from(suffix.length) - 1, suffix.index as usize)]
                {
                    losses[depth][index] = losses[depth][index].max(loss);
                }
            }
        }
    }
    losses
}

/// The n-grams whose loss is above `threshold`, without the orders that this leaves empty.
fn above(orders: &[Order], losses: &[Vec<f32>], threshold: f32) -> Vec<Order> {
    let (mut kept, mut parents) = (Vec::new(), vec![0]);
    for (depth, (order, losses)) in orders.iter().zip(losses).enumerate() {
        let (mut children, mut starts) = (Vec::new(), vec![0]);
        for &parent in &parents {
            children.extend(
                order.children(parent).filter(|&child| depth == 0 || losses[child] > threshold),
            );
            starts.push(children.len() as u32);
        }
        // KenLM opens no model without an order of bigrams.
        if children.is_empty() && depth > 1 {
            break;
        }
        let keys = children.iter().map(|&child| order.keys[child]).collect();
        let log10_probs = children.iter().map(|&child| order.log10_probs[child]).collect();
        kept.push(Order { starts, keys, log10_probs, log10_backoffs: Vec::new() });
        parents = children;
    }
    kept
}
