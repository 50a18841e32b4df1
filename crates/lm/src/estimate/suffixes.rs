//! Each n-gram's suffix, the n-gram without its first word.
//!
//! Smoothing sends counts down the [links](crate::links) to them, and brings probabilities up.

use std::ops::Range;
use std::path::Path;

use crate::links::Upper;
use crate::storage::Column;
use crate::trie::{Edge, Level, READ_AHEAD};
use crate::{Error, Result};

pub(super) struct Suffixes<'a> {
    pub level: &'a Level,
    /// The links of the lower level, in its own order. Unigrams have none.
    pub parent_links: Option<&'a Column<u32>>,
}

impl Upper for Suffixes<'_> {
    fn count(&self) -> usize {
        self.level.len()
    }

    /// An n-gram's suffix is the child of its parent's suffix that has the same key.
    fn edges(&self, ngrams: Range<usize>) -> Result<Vec<Edge>> {
        let mut edges: Vec<Edge> =
            self.level.keys.read(ngrams.clone())?.iter().map(|&key| [0, key]).collect();
        if let Some(parent_links) = self.parent_links {
            let mut parent_links = parent_links.reader(READ_AHEAD);
            for (edge, parent) in edges.iter_mut().zip(self.level.parents_of(ngrams)?) {
                edge[0] = parent_links.get(parent as usize)?;
            }
        }
        Ok(edges)
    }

    /// The counts of a text have every suffix, so these came from parts.
    fn missing(&self) -> Error {
        Error::damaged(Path::new("one of the parts"), "it has an n-gram without its suffix")
    }
}
