//! One order of a model while it is being made.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::storage::{Budget, Column};
use crate::trie::Level;

/// A level of the trie with its weights.
pub(crate) struct WeightedLevel {
    pub level: Arc<Level>,
    pub log10_probs: Column<f32>,
    /// Empty at the top order.
    pub log10_backoffs: Column<f32>,
}

/// A [`WeightedLevel`] that is still growing.
pub(crate) struct WeightedLevelBuilder {
    level: Level,
    log10_probs: Column<f32>,
    log10_backoffs: Column<f32>,
}

impl WeightedLevel {
    /// An empty layer with room for the expected numbers of `parents` and `ngrams`.
    pub fn builder(
        budget: &Arc<Budget>,
        parents: usize,
        ngrams: usize,
    ) -> Result<WeightedLevelBuilder> {
        Ok(WeightedLevelBuilder {
            level: Level::new(budget, parents, ngrams)?,
            log10_probs: Column::new(budget, ngrams)?,
            log10_backoffs: Column::new(budget, ngrams)?,
        })
    }

    /// The backoffs of some n-grams, or none at all at the top order.
    pub fn backoffs(&self, ngrams: Range<usize>) -> Result<Cow<'_, [f32]>> {
        self.log10_backoffs.read(if self.log10_backoffs.len() == 0 { 0..0 } else { ngrams })
    }
}

impl WeightedLevelBuilder {
    /// Adds parents, given how many children each has, and children.
    pub fn append(
        &mut self,
        fanouts: Vec<u32>,
        keys: &[u32],
        probs: &[f32],
        backoffs: &[f32],
    ) -> Result<()> {
        self.level.append(fanouts, keys)?;
        self.log10_probs.append(probs)?;
        self.log10_backoffs.append(backoffs)
    }

    pub fn finish(self) -> WeightedLevel {
        let Self { level, log10_probs, log10_backoffs } = self;
        WeightedLevel { level: Arc::new(level), log10_probs, log10_backoffs }
    }
}
