//! From a laid-out model back to plain levels, which is what the ARPA writer takes.

use std::sync::Arc;

use super::table::{Node, Siblings, StoredLevel};
use super::{Model, Tables};
use crate::estimate::WeightedLevel;
use crate::storage::{Budget, Column};
use crate::{Error, Estimate, Result};

impl Model {
    pub(crate) fn unpack(&self, budget: Arc<Budget>) -> Result<Estimate> {
        // What is written from here on has no checksum of its own.
        self.verify()?;
        self.require_words()?;
        let layers = match &self.tables {
            Tables::Lossless(_) | Tables::Quantised(_) => self.unpack_forwards(&budget)?,
            Tables::Reversed(levels) => self.unpack_reversed(levels, &budget)?,
            Tables::Probing(_) => {
                let problem = "KenLM's probing layout holds only hashes of its n-grams, so they can be \
                               scored but not listed; give its ARPA file, or a trie";
                return Err(Error::format(&self.path, problem));
            }
        };
        Ok(Estimate::from_layers(self.info.clone(), self.vocabulary.clone(), layers, budget))
    }

    fn unpack_forwards(&self, budget: &Arc<Budget>) -> Result<Vec<WeightedLevel>> {
        let mut layers = Vec::new();
        let all_words = Siblings { start: 0, len: self.vocabulary.len() as u32 };
        let mut families = Column::from_slice(budget, &[all_words])?;
        for (depth, &ngrams) in self.info.ngrams.iter().enumerate() {
            let contexts = if depth + 1 == self.order() { 0 } else { ngrams as usize };
            let mut layer = WeightedLevel::builder(budget, families.len(), ngrams as usize)?;
            let parents = std::mem::replace(&mut families, Column::new(budget, contexts)?);
            let (mut reader, size) = (parents.reader(budget.piece_items()), budget.piece_items());
            let (mut fanouts, mut batch) = (Vec::new(), Vec::new());
            for parent in 0..parents.len() {
                fanouts.push(self.add_children(depth, reader.get(parent)?, &mut batch));
                if fanouts.len().max(batch.len()) < size && parent + 1 < parents.len() {
                    continue;
                }
                let (keys, probs): (Vec<_>, Vec<_>) =
                    batch.iter().map(|(key, node)| (key, node.log10_prob)).unzip();
                let nodes = batch.drain(..).filter(|_| contexts > 0);
                let (backoffs, children): (Vec<_>, Vec<_>) =
                    nodes.map(|(_, node)| (node.log10_backoff, node.children)).unzip();
                families.append(&children)?;
                layer.append(std::mem::take(&mut fanouts), &keys, &probs, &backoffs)?;
            }
            layers.push(layer.finish());
            if layers[depth].level.len() as u64 != ngrams {
                return Err(Error::damaged(&self.path, "its tables disagree with its header"));
            }
        }
        Ok(layers)
    }

    /// Appends the key and the node of each member of `family`, and returns how many there are.
    pub(super) fn add_children(
        &self,
        depth: usize,
        family: Siblings,
        ngrams: &mut Vec<(u32, Node)>,
    ) -> u32 {
        let (words, before) = (self.vocabulary.len() as u32, ngrams.len());
        let is_word = |&(key, _): &(u32, Node)| key < words;
        match &self.tables {
            _ if depth == 0 => {
                ngrams.extend((0..words).filter_map(|key| Some((key, self.node(0, key)?))));
            }
            Tables::Lossless(tables) => {
                ngrams.extend(tables[depth].children(family).filter(is_word))
            }
            Tables::Quantised(levels) => {
                ngrams.extend(levels[depth].children(family).filter(is_word))
            }
            Tables::Reversed(_) | Tables::Probing(_) => {}
        }
        (ngrams.len() - before) as u32
    }
}
