//! From a laid-out model back to plain levels, which is what the ARPA writer takes.

use std::sync::Arc;

use super::Model;
use super::table::{Family, Node};
use crate::estimate::Layer;
use crate::storage::Budget;
use crate::{Estimate, Result};

impl Model {
    pub(super) fn unpack(&self, budget: Arc<Budget>) -> Result<Estimate> {
        // What is written from here on has no checksum of its own.
        self.verify()?;
        let mut layers = Vec::new();
        let mut families = vec![Family { start: 0, len: self.vocabulary.len() as u32 }];
        for (depth, &ngrams) in self.info.ngrams.iter().enumerate() {
            let is_top = depth + 1 == self.order();
            let mut layer = Layer::builder(&budget, families.len(), ngrams as usize)?;
            for batch in std::mem::take(&mut families).chunks(budget.piece_items()) {
                let mut ngrams = Vec::new();
                let fanouts =
                    batch.iter().map(|&family| self.add_children(depth, family, &mut ngrams));
                let fanouts = fanouts.collect();
                let (keys, probs): (Vec<_>, Vec<_>) =
                    ngrams.iter().map(|(key, node)| (key, node.log10_prob)).unzip();
                let contexts = if is_top { &[] } else { &ngrams[..] };
                let backoffs: Vec<_> =
                    contexts.iter().map(|(_, node)| node.log10_backoff).collect();
                families.extend(contexts.iter().map(|(_, node)| node.children));
                layer.append(fanouts, &keys, &probs, &backoffs)?;
            }
            layers.push(layer.finish());
            if layers[depth].level.len() as u64 != ngrams {
                return Err(crate::Error::damaged(
                    &self.path,
                    "its tables disagree with its header",
                ));
            }
        }
        Ok(Estimate::from_layers(self.info.clone(), self.vocabulary.clone(), layers, budget))
    }

    /// Appends the key and the node of each member of `family`, and returns how many there are.
    pub(super) fn add_children(
        &self,
        depth: usize,
        family: Family,
        ngrams: &mut Vec<(u32, Node)>,
    ) -> u32 {
        let (table, words, before) =
            (&self.tables[depth], self.vocabulary.len() as u32, ngrams.len());
        if depth == 0 {
            ngrams.extend((0..words).filter_map(|key| Some((key, table.node(key)?))));
        } else {
            ngrams.extend(table.children(family).filter(|&(key, _)| key < words));
        }
        (ngrams.len() - before) as u32
    }
}
