//! Applying one order's [`Rule`] to all of its contexts.

use std::f64::consts::LOG10_E;

use super::evidence::Evidence;
use super::rule::{Rule, Sums, as_float};
use crate::Result;
use crate::links::Gathered;
use crate::parallel::{in_order, pieces};
use crate::storage::Column;
use crate::trie::Families;

/// The log10 probability that marks an n-gram for pruning.
pub(super) const PRUNED: f32 = f32::NAN;

/// One order, smoothed.
pub(super) struct Smoothed {
    pub log10_probs: Column<f32>,
    /// One for each context, so they belong to the level below.
    pub log10_backoffs: Column<f32>,
    /// The probabilities in full, for the next order to build on. Empty at the top.
    pub probs: Column<f64>,
}

/// Unigrams are one context that may be larger than memory, so they take two passes.
pub(super) fn unigrams(evidence: &Evidence, rule: &Rule) -> Result<Smoothed> {
    let (budget, vocabulary) = (&evidence.raw.budget, &evidence.raw.vocabulary);
    let all = pieces(0..vocabulary.len(), budget.piece_items());
    let mut sums = Sums::default();
    for piece in all.clone() {
        evidence.counts(0, piece)?.iter().for_each(|&count| sums.add(count, rule.taken(count)));
    }
    let weights = rule.weights(sums);
    let uniform = weights.free / vocabulary.predictable() as f64;
    let mut smoothed = Smoothed::new(evidence, 0)?;
    for piece in all {
        let prob = |&count: &u64| weights.scale * rule.kept(count) + uniform;
        let probs: Vec<_> = evidence.counts(0, piece)?.iter().map(prob).collect();
        smoothed.log10_probs.append(&log10_probs(&probs))?;
        smoothed.probs.append(&probs)?;
    }
    if let Some(start) = evidence.start_marker() {
        smoothed.log10_probs.write(start, &[0.0])?;
    }
    Ok(smoothed)
}

/// An order above the unigrams.
pub(super) struct Order<'a> {
    pub evidence: &'a Evidence<'a>,
    pub depth: usize,
    pub rule: Rule,
    pub lower: Gathered<'a>,
    /// N-grams that occur at most this often give up their whole count.
    pub prune_up_to: u64,
}

impl Order<'_> {
    pub fn smooth(&self) -> Result<Smoothed> {
        let counts = self.evidence.raw;
        let is_top = self.depth + 1 == counts.order();
        let mut smoothed = Smoothed::new(self.evidence, self.depth)?;
        let families = counts.levels[self.depth].families(counts.budget.piece_items())?;
        in_order(
            counts.budget.threads_for(&families),
            families.into_iter(),
            |families| {
                let (probs, backoffs) = self.smooth_families(&families)?;
                Ok((
                    log10_probs(&probs),
                    backoffs.into_iter().map(log10).collect::<Vec<_>>(),
                    probs,
                ))
            },
            |(log10_probs, log10_backoffs, probs)| {
                smoothed.log10_probs.append(&log10_probs)?;
                smoothed.log10_backoffs.append(&log10_backoffs)?;
                smoothed.probs.append(if is_top { &[] } else { &probs })
            },
        )?;
        Ok(smoothed)
    }

    /// The children's probabilities and the parents' backoff weights.
    fn smooth_families(&self, families: &Families) -> Result<(Vec<f64>, Vec<f64>)> {
        let (all, rule) = (self.evidence.raw, &self.rule);
        let counts = self.evidence.counts(self.depth, families.children.clone())?;
        let mut is_pruned = vec![false; counts.len()];
        if self.prune_up_to > 0 {
            let raw = all.counts[self.depth].read(families.children.clone())?;
            is_pruned = raw.iter().map(|&count| count <= self.prune_up_to).collect();
        }
        // These start as the lower order's probabilities.
        let mut probs = self.lower.read(families.children.clone())?;
        let smooth_family = |children: std::ops::Range<usize>| {
            if children.is_empty() {
                return 1.0;
            }
            let (counts, is_pruned) = (&counts[children.clone()], &is_pruned[children.clone()]);
            let probs = &mut probs[children];
            let mut sums = Sums::default();
            let mut lower_unseen = 1.0;
            for ((&count, &is_pruned), &lower) in counts.iter().zip(is_pruned).zip(&*probs) {
                sums.add(count, if is_pruned { as_float(count) } else { rule.taken(count) });
                lower_unseen -= if is_pruned { 0.0 } else { lower };
            }
            let weights = rule.weights(sums);
            // Where every word has been seen there is none to back off to, so all of them share.
            let (backoff, mixed_in) = if rule.backs_off && lower_unseen > 1e-7 {
                (weights.free / lower_unseen, 0.0)
            } else {
                (weights.free, weights.free)
            };
            for ((prob, &count), &is_pruned) in probs.iter_mut().zip(counts).zip(is_pruned) {
                let smoothed = weights.scale * rule.kept(count) + mixed_in * *prob;
                *prob = if is_pruned { PRUNED.into() } else { smoothed };
            }
            // A context that has lost all its words is as good as unseen.
            if sums.taken == sums.total && is_pruned.iter().all(|&is| is) { 1.0 } else { backoff }
        };
        let backoffs =
            families.ranges(&all.levels[self.depth])?.into_iter().map(smooth_family).collect();
        Ok((probs, backoffs))
    }
}

impl Smoothed {
    fn new(evidence: &Evidence, depth: usize) -> Result<Self> {
        let counts = evidence.raw;
        let (budget, level) = (&counts.budget, &counts.levels[depth]);
        Ok(Self {
            log10_probs: Column::new(budget, level.len())?,
            log10_backoffs: Column::new(budget, level.parents())?,
            probs: Column::new(budget, if depth + 1 < counts.order() { level.len() } else { 0 })?,
        })
    }
}

fn log10_probs(probs: &[f64]) -> Vec<f32> {
    // Rounding may carry a probability just past 1, which other programs refuse.
    probs.iter().map(|&prob| log10(if prob > 1.0 { 1.0 } else { prob })).collect()
}

/// The system's `ln` is several times as fast as its `log10`.
fn log10(value: f64) -> f32 {
    (value.ln() * LOG10_E) as f32
}
