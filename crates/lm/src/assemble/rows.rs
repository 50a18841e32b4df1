//! Putting n-grams, which come in any order, into the levels of a trie.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::Result;
use crate::estimate::{WeightedLevel, WeightedLevelBuilder};
use crate::parallel::pieces;
use crate::storage::Budget;
use crate::trie::{Edge, NONE, find_children};

/// An n-gram's parent and key, and the bits of its log10 probability and backoff.
pub(crate) type Row = [u32; 4];

/// The n-grams whose context is not in the file. ARPA allows that, and a trie does not.
#[derive(Default)]
pub(crate) struct Orphans {
    /// The keys of each, end to end.
    pub keys: Vec<u32>,
    pub weights: Vec<[f32; 2]>,
}

pub(crate) fn row([parent, key]: Edge, weights: [f32; 2]) -> Row {
    [parent, key, weights[0].to_bits(), weights[1].to_bits()]
}

fn rank(row: &Row) -> u64 {
    u64::from(row[0]) << 32 | u64::from(row[1])
}

/// Sorts `rows`, and returns an edge that is there twice, if there is one.
pub(crate) fn sort(rows: &mut [Row]) -> Option<Edge> {
    if rows.is_sorted_by(|a, b| rank(a) < rank(b)) {
        return None;
    }
    rows.par_sort_unstable_by_key(rank);
    rows.array_windows().find(|[a, b]| rank(a) == rank(b)).map(|[row, _]| [row[0], row[1]])
}

/// The layer of sorted `rows` under as many `parents`.
pub(crate) fn layer(
    rows: &[Row],
    parents: usize,
    is_top: bool,
    budget: &Arc<Budget>,
) -> Result<WeightedLevel> {
    let mut layer = WeightedLevel::builder(budget, parents, rows.len())?;
    append(&mut layer, rows, 0..parents, is_top, budget)?;
    Ok(layer.finish())
}

/// Adds the next `parents` to `layer`, with the sorted `rows` that are their children.
pub(crate) fn append(
    layer: &mut WeightedLevelBuilder,
    rows: &[Row],
    parents: Range<usize>,
    is_top: bool,
    budget: &Budget,
) -> Result<()> {
    let mut rest = rows;
    for parents in pieces(parents, budget.piece_items()) {
        let rows;
        (rows, rest) = rest.split_at(rest.partition_point(|row| (row[0] as usize) < parents.end));
        let mut fanouts = vec![0; parents.len()];
        rows.iter().for_each(|row| fanouts[row[0] as usize - parents.start] += 1);
        layer.append(fanouts, &[], &[], &[])?;
        for rows in rows.chunks(budget.piece_items()) {
            let keys: Vec<_> = rows.iter().map(|row| row[1]).collect();
            let floats = |field: usize| {
                rows.iter().map(|row| f32::from_bits(row[field])).collect::<Vec<_>>()
            };
            layer.append(
                Vec::new(),
                &keys,
                &floats(2),
                &if is_top { Vec::new() } else { floats(3) },
            )?;
        }
    }
    Ok(())
}

/// The index in the last of `layers` of each n-gram's context, or [`NONE`]. The n-grams are one
/// word longer than that layer's, and their `keys` lie end to end.
pub(crate) fn contexts(layers: &[WeightedLevel], keys: &[u32]) -> Result<Vec<u32>> {
    let ngrams = keys.chunks_exact(layers.len() + 1);
    let mut indices: Vec<u32> = ngrams.clone().map(|keys| keys[0]).collect();
    for (depth, layer) in layers.iter().enumerate().skip(1) {
        let edges: Vec<Edge> = indices
            .iter()
            .zip(ngrams.clone())
            .map(|(&parent, keys)| [parent, keys[depth]])
            .collect();
        indices = find(layer, &edges)?;
    }
    Ok(indices)
}

/// The index in `layer` of each edge's child, or [`NONE`].
pub(crate) fn find(layer: &WeightedLevel, edges: &[Edge]) -> Result<Vec<u32>> {
    let level = &layer.level;
    let (starts, keys) =
        (level.starts.load(0..level.parents() + 1)?, level.keys.load(0..level.len())?);
    let starts = &starts[..];
    Ok(find_children(&keys, edges, |parent| {
        match starts.get(parent as usize..parent as usize + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }))
}

impl Orphans {
    /// Adds the missing contexts to `layers`, each with the probability that backing off gives
    /// it, so that no score changes. `rows`, the next order's, are renumbered to match, and the
    /// rows of the orphans themselves are returned.
    pub fn adopt(
        &self,
        layers: &mut [WeightedLevel],
        rows: &mut [Row],
        budget: &Arc<Budget>,
    ) -> Result<Vec<Row>> {
        let ngrams = self.keys.chunks_exact(layers.len() + 1);
        let mut parents: Vec<u32> = ngrams.clone().map(|keys| keys[0]).collect();
        let mut renumbered: Vec<u32> = (0..layers[0].level.len() as u32).collect();
        for depth in 1..layers.len() {
            let mut level_rows = unpack(&layers[depth])?;
            level_rows.iter_mut().for_each(|row| row[0] = renumbered[row[0] as usize]);
            let old: Vec<Edge> = level_rows.iter().map(|row| [row[0], row[1]]).collect();
            let parent_count = layers[depth - 1].level.len();
            layers[depth] = layer(&level_rows, parent_count, false, budget)?;

            let needed: Vec<Edge> = parents
                .iter()
                .zip(ngrams.clone())
                .map(|(&parent, keys)| [parent, keys[depth]])
                .collect();
            let found = find(&layers[depth], &needed)?;
            let mut missing = std::collections::BTreeMap::new();
            for ((&edge, keys), _) in
                needed.iter().zip(ngrams.clone()).zip(found).filter(|(_, found)| *found == NONE)
            {
                missing.insert(edge, &keys[..=depth]);
            }
            for (edge, keys) in missing {
                level_rows.push(row(edge, [backed_off(layers, keys)?, 0.0]));
            }
            sort(&mut level_rows);
            layers[depth] = layer(&level_rows, parent_count, false, budget)?;
            (renumbered, parents) = (find(&layers[depth], &old)?, find(&layers[depth], &needed)?);
        }
        rows.iter_mut().for_each(|row| row[0] = renumbered[row[0] as usize]);
        let edges =
            parents.into_iter().zip(ngrams).map(|(parent, keys)| [parent, keys[layers.len()]]);
        Ok(edges.zip(&self.weights).map(|(edge, &weights)| row(edge, weights)).collect())
    }
}

fn unpack(layer: &WeightedLevel) -> Result<Vec<Row>> {
    let all = 0..layer.level.len();
    let (parents, keys) =
        (layer.level.parents_of(all.clone())?, layer.level.keys.read(all.clone())?);
    let (probs, backoffs) = (layer.log10_probs.read(all.clone())?, layer.backoffs(all.clone())?);
    Ok(all.map(|at| row([parents[at], keys[at]], [probs[at], backoffs[at]])).collect())
}

/// The log10 probability of the last of `keys` after the others.
fn backed_off(layers: &[WeightedLevel], keys: &[u32]) -> Result<f32> {
    let index = |keys: &[u32]| {
        let mut steps = layers.iter().zip(keys);
        steps.try_fold(Some(0), |parent, (layer, &key)| {
            parent.map_or(Ok(None), |parent| layer.level.child(parent, key))
        })
    };
    let mut log10_prob = 0.0;
    for depth in 0..keys.len() {
        let ngram = &keys[keys.len() - 1 - depth..];
        if let Some(found) = index(ngram)? {
            log10_prob = layers[depth].log10_probs.get(found)?;
        } else if let Some(context) = index(&ngram[..depth])? {
            log10_prob += layers[depth - 1].log10_backoffs.get(context)?;
        }
    }
    Ok(log10_prob)
}
