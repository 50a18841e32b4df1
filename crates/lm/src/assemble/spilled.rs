//! Putting a section into its level when the model does not fit under the memory cap.
//!
//! The entries wait in columns. Their contexts are found by [links](crate::links), a word at a time.
//! Then they are dealt out to ranges of contexts, each small enough to be sorted in memory.

use std::ops::Range;
use std::sync::Arc;

use super::rows::{self, Row, row};
use crate::estimate::WeightedLevel;
use crate::links::{Links, Upper};
use crate::parallel::pieces;
use crate::storage::{Budget, Buffer, Column};
use crate::trie::Edge;
use crate::{Error, Result};

/// The entries of one section, in the order of the file.
pub(crate) struct Spilled {
    order: usize,
    /// `order` for each entry.
    keys: Column<u32>,
    weights: Column<[f32; 2]>,
    /// The index in its level of the n-gram of each entry's first `depth` words, from depth 2 on.
    prefixes: Option<Column<u32>>,
    depth: usize,
    /// The cap under which the whole model would be read in memory.
    ample_bytes: u64,
    budget: Arc<Budget>,
}

/// A range of contexts, and the rows of their children.
struct Bucket {
    parents: Range<usize>,
    rows: Range<usize>,
}

impl Spilled {
    pub fn new(order: usize, ample_bytes: u64, budget: &Arc<Budget>) -> Result<Self> {
        let (keys, weights) = (Column::new(budget, 0)?, Column::new(budget, 0)?);
        Ok(Self {
            order,
            keys,
            weights,
            prefixes: None,
            depth: 1,
            ample_bytes,
            budget: budget.clone(),
        })
    }

    pub fn append(&mut self, keys: &[u32], weights: &[[f32; 2]]) -> Result<()> {
        self.keys.append(keys)?;
        self.weights.append(weights)
    }

    /// The layer after `layers`. `sort` orders some rows, and fails if one is there twice.
    pub fn into_layer(
        mut self,
        layers: &[WeightedLevel],
        is_top: bool,
        sort: impl Fn(&mut [Row]) -> Result<()>,
    ) -> Result<WeightedLevel> {
        for layer in &layers[1..] {
            self.prefixes =
                Some(Links::find(&self, &layer.level, None, &self.budget)?.into_links()?);
            self.depth += 1;
        }
        let (parents, budget) = (layers[self.order - 2].level.len(), &self.budget);
        let buckets = self.buckets(parents)?;
        let dealt = self.deal(&buckets)?;
        let mut layer = WeightedLevel::builder(budget, parents, self.count())?;
        for Bucket { parents, rows: range } in buckets {
            let mut rows = Buffer::<Row>::zeroed(range.len())?;
            for piece in pieces(range.clone(), budget.piece_items()) {
                rows[piece.start - range.start..][..piece.len()]
                    .copy_from_slice(&dealt.read(piece)?);
            }
            sort(&mut rows)?;
            rows::append(&mut layer, &rows, parents, is_top, budget)?;
        }
        Ok(layer.finish())
    }

    /// Cuts all `parents` into ranges whose children fit in memory.
    fn buckets(&self, parents: usize) -> Result<Vec<Bucket>> {
        const BINS: usize = 1 << 16;
        let width = parents.div_ceil(BINS);
        let mut sizes = vec![0; parents.div_ceil(width.max(1))];
        for piece in pieces(0..self.count(), self.budget.piece_items()) {
            self.edges(piece)?.iter().for_each(|&[parent, _]| sizes[parent as usize / width] += 1);
        }
        let (room, mut buckets, mut end) =
            (self.budget.array_items(size_of::<Row>()), Vec::<Bucket>::new(), 0);
        for (parents, size) in pieces(0..parents, width.max(1)).zip(sizes) {
            end += size;
            match buckets.last_mut().filter(|last| end - last.rows.start <= room) {
                Some(last) => (last.parents.end, last.rows.end) = (parents.end, end),
                None => buckets.push(Bucket { parents, rows: end - size..end }),
            }
        }
        Ok(buckets)
    }

    /// The rows, bucket by bucket.
    fn deal(&self, buckets: &[Bucket]) -> Result<Column<Row>> {
        let mut dealt = Column::new(&self.budget, self.count())?;
        let mut ends: Vec<_> = buckets.iter().map(|bucket| bucket.rows.start).collect();
        for piece in pieces(0..self.count(), self.budget.piece_items()) {
            let mut hands = vec![Vec::new(); buckets.len()];
            for (edge, &weights) in
                self.edges(piece.clone())?.into_iter().zip(&*self.weights.read(piece)?)
            {
                let bucket =
                    buckets.partition_point(|bucket| bucket.parents.end <= edge[0] as usize);
                hands[bucket].push(row(edge, weights));
            }
            for (hand, end) in hands.iter().zip(&mut ends).filter(|(hand, _)| !hand.is_empty()) {
                dealt.write(*end, hand)?;
                *end += hand.len();
            }
        }
        Ok(dealt)
    }
}

impl Upper for Spilled {
    fn count(&self) -> usize {
        self.weights.len()
    }

    /// The step from each prefix to the next word.
    fn edges(&self, entries: Range<usize>) -> Result<Vec<Edge>> {
        let keys = self.keys.read(entries.start * self.order..entries.end * self.order)?;
        let mut edges: Vec<_> =
            keys.chunks_exact(self.order).map(|keys| [keys[0], keys[self.depth]]).collect();
        if let Some(prefixes) = &self.prefixes {
            edges
                .iter_mut()
                .zip(&*prefixes.read(entries)?)
                .for_each(|(edge, &prefix)| edge[0] = prefix);
        }
        Ok(edges)
    }

    fn missing(&self) -> Error {
        Error::TooLarge(format!(
            "the model has {}-grams whose contexts it does not list, and those can be added only in \
             memory; raise the memory cap to {} MB",
            self.order,
            self.ample_bytes.div_ceil(1_000_000)
        ))
    }
}
