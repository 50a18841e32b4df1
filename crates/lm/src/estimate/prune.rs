//! Removing the n-grams that smoothing has marked as [`PRUNED`](super::probabilities::PRUNED).

use std::sync::Arc;

use super::WeightedLevel;
use crate::Result;
use crate::parallel::in_order;
use crate::storage::Budget;
use crate::trie::Families;

/// Thresholds never fall with the order, so a pruned n-gram's children are all pruned too.
pub(super) fn prune(layers: &mut [WeightedLevel], budget: &Arc<Budget>) -> Result<()> {
    // From the top down, since each level needs its parents' marks.
    for depth in (1..layers.len()).rev() {
        let (parents, layer) = (&layers[depth - 1], &layers[depth]);
        let mut kept = WeightedLevel::builder(budget, 0, 0)?;
        in_order(
            budget.threads(),
            layer.level.families(budget.piece_items())?.into_iter(),
            |families| survivors(parents, layer, &families),
            |(fanouts, keys, probs, backoffs)| kept.append(fanouts, &keys, &probs, &backoffs),
        )?;
        layers[depth] = kept.finish();
    }
    Ok(())
}

type Survivors = (Vec<u32>, Vec<u32>, Vec<f32>, Vec<f32>);

fn survivors(
    parents: &WeightedLevel,
    layer: &WeightedLevel,
    families: &Families,
) -> Result<Survivors> {
    let probs = layer.log10_probs.read(families.children.clone())?;
    let fanouts: Vec<u32> = (families.ranges(&layer.level)?.into_iter())
        .map(|children| probs[children].iter().filter(|prob| !prob.is_nan()).count() as u32)
        .collect();
    Ok((
        unmarked(&fanouts, &parents.log10_probs.read(families.parents.clone())?),
        unmarked(&layer.level.keys.read(families.children.clone())?, &probs),
        unmarked(&probs, &probs),
        unmarked(&layer.backoffs(families.children.clone())?, &probs),
    ))
}

fn unmarked<T: Copy>(items: &[T], probs: &[f32]) -> Vec<T> {
    items.iter().zip(probs).filter(|(_, prob)| !prob.is_nan()).map(|(&item, _)| item).collect()
}
