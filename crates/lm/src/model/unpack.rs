//! From a laid-out model back to plain levels, which is what the ARPA writer takes.

use super::table::Family;
use super::Model;
use crate::estimate::Layer;
use crate::storage::Budget;
use crate::{Error, Estimate, Result};

impl Model {
    pub(super) fn unpack(&self) -> Result<Estimate> {
        let budget = Budget::new(crate::DEFAULT_MEMORY, std::env::temp_dir());
        let words = self.vocabulary.len() as u32;
        let mut layers = Vec::new();
        let mut families = vec![Family { start: 0, len: words }];
        for (depth, (table, &ngrams)) in self.tables.iter().zip(&self.info.ngrams).enumerate() {
            let damaged = || Error::damaged(&self.path, format!("the n-grams of order {} are in disorder", depth + 1));
            let mut layer = Layer::builder(&budget, families.len(), ngrams as usize)?;
            let mut next = Vec::new();
            let (mut end, mut found) = (0, 0);
            for batch in families.chunks(budget.piece_items()) {
                let (mut fanouts, mut keys, mut probs, mut backoffs) = (vec![], vec![], vec![], vec![]);
                for &family in batch {
                    if family.start < end {
                        return Err(damaged());
                    }
                    end = family.start.saturating_add(family.len);
                    let before = keys.len();
                    let mut add = |(key, node): (u32, super::table::Node)| {
                        keys.push(key);
                        probs.push(node.log10_prob);
                        if depth + 1 < self.order() {
                            backoffs.push(node.log10_backoff);
                            next.push(node.children);
                        }
                    };
                    if depth == 0 {
                        (0..words).filter_map(|key| Some((key, table.node(key)?))).for_each(&mut add);
                    } else {
                        table.children(family).filter(|&(key, _)| key < words).for_each(&mut add);
                    }
                    fanouts.push((keys.len() - before) as u32);
                }
                found += keys.len() as u64;
                layer.append(fanouts, &keys, &probs, &backoffs)?;
            }
            if found != ngrams {
                return Err(damaged());
            }
            layers.push(layer.finish());
            families = next;
        }
        Ok(Estimate::from_layers(self.info.clone(), self.vocabulary.clone(), layers, budget))
    }
}
