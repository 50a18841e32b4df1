//! The counts as a smoothing method sees them.

use std::borrow::Cow;
use std::ops::Range;

use super::Smoothing;
use super::discounts::CountsOfCounts;
use super::suffixes::Suffixes;
use crate::info::Unseen;
use crate::links::Links;
use crate::parallel::{in_order, pieces};
use crate::progress::Observer;
use crate::storage::Column;
use crate::{Counts, Result, Stage};

/// Levels are numbered by depth here, with the unigrams at 0.
pub(super) struct Evidence<'a> {
    pub raw: &'a Counts,
    /// For each level below the top, how many different words come before each n-gram. Empty
    /// unless the method asks for that.
    preceded: Vec<Column<u32>>,
    /// For each level above the unigrams. Empty unless the method uses lower orders.
    pub suffixes: Vec<Links>,
}

impl<'a> Evidence<'a> {
    pub fn gather(raw: &'a Counts, method: Smoothing, observer: &Observer) -> Result<Self> {
        let mut evidence = Self { raw, preceded: Vec::new(), suffixes: Vec::new() };
        if method.unseen() != Unseen::BacksOff {
            return Ok(evidence);
        }
        for [lower, level] in raw.levels.array_windows() {
            observer.step(Stage::Linking, evidence.suffixes.len(), raw.order() - 1);
            let preceded = method.counts_contexts().then(|| Column::new(&raw.budget, lower.len()));
            let mut preceded = preceded.transpose()?;
            let mut find = |parent_links: Option<&Column<u32>>| {
                Links::find(
                    &Suffixes { level, parent_links },
                    lower,
                    preceded.as_mut(),
                    &raw.budget,
                )
            };
            let suffixes = match evidence.suffixes.last() {
                Some(parents) => parents.with_links(|links| find(Some(links)))?,
                None => find(None)?,
            };
            evidence.suffixes.push(suffixes);
            evidence.preceded.extend(preceded);
        }
        Ok(evidence)
    }

    /// The counts of some n-grams of the level at `depth`.
    pub fn counts(&self, depth: usize, ngrams: Range<usize>) -> Result<Cow<'_, [u64]>> {
        let mut counts = self.raw.counts[depth].read(ngrams.clone())?;
        if let Some(preceded) = self.preceded.get(depth) {
            // What only ever starts a line has nothing before it, and keeps its own count.
            for (count, &before) in counts.to_mut().iter_mut().zip(&*preceded.read(ngrams.clone())?)
            {
                *count = if before == 0 { *count } else { before.into() };
            }
        }
        if let Some(start) =
            self.start_marker().filter(|start| depth == 0 && ngrams.contains(start))
        {
            counts.to_mut()[start - ngrams.start] = 0;
        }
        Ok(counts)
    }

    /// The index of the unigram `<s>`, which is never predicted.
    pub fn start_marker(&self) -> Option<usize> {
        let vocabulary = &self.raw.vocabulary;
        vocabulary.start_marker().map(|start| vocabulary.key(start) as usize)
    }

    pub fn counts_of_counts(&self, depth: usize) -> Result<CountsOfCounts> {
        let budget = &self.raw.budget;
        let mut all = CountsOfCounts::default();
        in_order(
            budget.threads(),
            pieces(0..self.raw.levels[depth].len(), budget.piece_items()),
            |piece| {
                // Most counts are 1. Separate tallies keep their increments from queueing up.
                let mut lanes = [CountsOfCounts::default(); 4];
                for (index, &count) in self.counts(depth, piece)?.iter().enumerate() {
                    let lane = &mut lanes[index % 4];
                    lane[count.min(lane.len() as u64 - 1) as usize] += 1;
                }
                Ok::<_, crate::Error>(lanes)
            },
            |lanes| {
                lanes
                    .iter()
                    .for_each(|lane| all.iter_mut().zip(lane).for_each(|(all, more)| *all += more));
                Ok(())
            },
        )?;
        Ok(all)
    }
}
