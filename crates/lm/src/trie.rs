//! The shape that counts, estimates and ARPA files share: a trie of n-grams, one level an order.
//!
//! An n-gram's parent is its context, the n-gram without its last word. A level lists the
//! children of each parent in turn, sorted by [key](crate::vocabulary::Keys). The unigrams are the
//! children of one root and are all there, so a unigram's index is its key. Counts and
//! probabilities are further columns in the same order.

use std::ops::Range;
use std::sync::Arc;

use crate::storage::{Budget, Column};
use crate::{Error, Result};

/// The highest order of a model.
pub const MAX_ORDER: usize = 16;

/// The most n-grams that one order can have.
pub const MAX_NGRAMS: usize = 2_000_000_000;

/// No index and no key. It sorts after all of them.
pub(crate) const NONE: u32 = u32::MAX;

/// How many items a [`Reader`](crate::storage::Reader) fetches when it is the only one.
pub(crate) const READ_AHEAD: usize = 1 << 12;

/// A parent's index and a child's key.
pub(crate) type Edge = [u32; 2];

pub(crate) struct Level {
    /// Where each parent's children start, and where those of the last one end.
    pub starts: Column<u32>,
    /// Each n-gram's last word.
    pub keys: Column<u32>,
    /// The last of `starts`.
    end: u32,
}

impl Level {
    /// An empty level with room for the expected numbers of `parents` and `ngrams`.
    pub fn new(budget: &Arc<Budget>, parents: usize, ngrams: usize) -> Result<Self> {
        let mut starts = Column::new(budget, parents + 1)?;
        starts.append(&[0])?;
        Ok(Self { starts, keys: Column::new(budget, ngrams)?, end: 0 })
    }

    /// Adds parents, given how many children each has, and children. The two need not keep step.
    pub fn append(&mut self, mut fanouts: Vec<u32>, keys: &[u32]) -> Result<()> {
        for fanout in &mut fanouts {
            // Unmerged runs may pass 2^32 together, and are read by differences alone.
            self.end = self.end.wrapping_add(*fanout);
            *fanout = self.end;
        }
        self.starts.append(&fanouts)?;
        self.keys.append(keys)
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn parents(&self) -> usize {
        self.starts.len() - 1
    }

    /// The children of all of `parents`.
    pub fn children(&self, parents: Range<usize>) -> Result<Range<usize>> {
        Ok(self.starts.get(parents.start)? as usize..self.starts.get(parents.end)? as usize)
    }

    pub fn child(&self, parent: usize, key: u32) -> Result<Option<usize>> {
        let children = self.children(parent..parent + 1)?;
        let index = self.keys.partition_point(children.clone(), |other| other < key)?;
        Ok((index < children.end && self.keys.get(index)? == key).then_some(index))
    }

    pub fn parent(&self, child: usize) -> Result<usize> {
        let not_after = |start| start as usize <= child;
        Ok(self.starts.partition_point(0..self.starts.len(), not_after)? - 1)
    }

    /// The parent of each of `children`.
    pub fn parents_of(&self, children: Range<usize>) -> Result<Vec<u32>> {
        if children.is_empty() {
            return Ok(Vec::new());
        }
        let (first, last) = (self.parent(children.start)?, self.parent(children.end - 1)?);
        // Each parent marks its first child, over the marks of childless ones before it.
        let mut parents = vec![first as u32; children.len()];
        for piece in crate::parallel::pieces(first + 1..last + 1, READ_AHEAD) {
            for (&start, parent) in self.starts.read(piece.clone())?.iter().zip(piece) {
                parents[start as usize - children.start] = parent as u32;
            }
        }
        let mut latest = 0;
        for parent in &mut parents {
            latest = latest.max(*parent);
            *parent = latest;
        }
        Ok(parents)
    }

    /// Replaces each of `indices`, which do not fall, by its parent.
    pub fn climb(&self, mut indices: &mut [u32]) -> Result<()> {
        while let Some(&first) = indices.first() {
            let near =
                indices.partition_point(|&index| ((index - first) as usize) < 4 * READ_AHEAD);
            let parents = self.parents_of(first as usize..indices[near - 1] as usize + 1)?;
            for index in indices.split_off_mut(..near).into_iter().flatten() {
                *index = parents[(*index - first) as usize];
            }
        }
        Ok(())
    }

    /// Cuts the parents into ranges of at most `size`, with at most `size` children in all unless
    /// one parent alone has more.
    pub fn families(&self, size: usize) -> Result<Vec<Families>> {
        let mut all = Vec::new();
        let mut first = 0;
        while first < self.parents() {
            let limit = self.starts.get(first)? as usize + size;
            let candidates = first + 2..self.starts.len().min(first + size + 1).max(first + 2);
            let end = self.starts.partition_point(candidates, |end| end as usize <= limit)? - 1;
            all.push(Families { parents: first..end, children: self.children(first..end)? });
            first = end;
        }
        Ok(all)
    }
}

/// Some parents in a row, with all their children.
#[derive(Clone)]
pub(crate) struct Families {
    pub parents: Range<usize>,
    pub children: Range<usize>,
}

impl Families {
    /// Each parent's children, counted from the first child of all.
    pub fn ranges(&self, level: &Level) -> Result<Vec<Range<usize>>> {
        let starts = level.starts.read(self.parents.start..self.parents.end + 1)?;
        let place = |start: u32| start as usize - self.children.start;
        Ok(starts.array_windows().map(|&[start, end]| place(start)..place(end)).collect())
    }
}

/// Refuses an order with more than [`MAX_NGRAMS`].
pub(crate) fn check_size(order: usize, ngrams: usize) -> Result<()> {
    if ngrams > MAX_NGRAMS {
        let problem = format!("order {order} has more n-grams than the limit of {MAX_NGRAMS}");
        return Err(Error::TooLarge(format!(
            "{problem}; lower the order, or limit the vocabulary"
        )));
    }
    Ok(())
}

/// The words of some `ngrams` of the last of `levels`, end to end, as `word` gives them for a key.
pub(crate) fn spell<'a, T: Clone + Default>(
    levels: impl DoubleEndedIterator<Item = &'a Level> + ExactSizeIterator,
    ngrams: Range<usize>,
    word: impl Fn(u32) -> T,
) -> Result<Vec<T>> {
    let order = levels.len();
    let mut words = vec![T::default(); ngrams.len() * order];
    let mut indices: Vec<u32> = (ngrams.start as u32..ngrams.end as u32).collect();
    // A place at a time, from the last to the first.
    for (place, level) in levels.enumerate().rev() {
        let mut keys = level.keys.reader(READ_AHEAD);
        for (words, &index) in words.chunks_exact_mut(order).zip(&indices) {
            words[place] = word(keys.get(index as usize)?);
        }
        if place > 0 {
            level.climb(&mut indices)?;
        }
    }
    Ok(words)
}

/// The index in `keys` of each edge's child, or [`NONE`]. `children` gives a parent's range.
///
/// All the bisections advance together, so that their cache misses overlap.
pub(crate) fn find_children(
    keys: &[u32],
    edges: &[Edge],
    children: impl Fn(u32) -> Range<u32>,
) -> Vec<u32> {
    #[derive(Clone, Copy, Default)]
    struct Search {
        low: u32,
        len: u32,
        key: u32,
        edge: u32,
    }
    const BATCH: usize = 512;

    let mut found = vec![NONE; edges.len()];
    let mut open = [Search::default(); BATCH];
    for (edges, found) in edges.chunks(BATCH).zip(found.chunks_mut(BATCH)) {
        let mut count = 0;
        for (edge, &[parent, key]) in edges.iter().enumerate() {
            let range = children(parent);
            let len = range.end - range.start;
            open[count % BATCH] = Search { low: range.start, len, key, edge: edge as u32 };
            found[edge] = if len > 0 { range.start } else { NONE };
            crate::storage::prefetch(keys, (range.start + len / 2) as usize);
            count += usize::from(len > 1);
        }
        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let mut search = open[index % BATCH];
                let half = search.len / 2;
                let passed = keys[(search.low + half) as usize] <= search.key;
                search.low += std::hint::select_unpredictable(passed, half, 0);
                search.len -= half;
                crate::storage::prefetch(keys, (search.low + search.len / 2) as usize);
                found[search.edge as usize] = search.low;
                open[count % BATCH] = search;
                count += usize::from(search.len > 1);
            }
        }
        for (found, [_, key]) in found.iter_mut().zip(edges) {
            if keys.get(*found as usize) != Some(key) {
                *found = NONE;
            }
        }
    }
    found
}
