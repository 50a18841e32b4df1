//! Merging runs into one trie, an order at a time.
//!
//! Once an order is merged, each of its n-grams has an index in the result. An n-gram of the next
//! order is then one number, its parent's index and its key, however many words it has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use super::{Additions, Plan, Runs, Tally};
use crate::storage::{Budget, Column, Reader};
use crate::trie::{READ_AHEAD, check_size};
use crate::{Result, Stage};

pub(super) fn merge(runs: Runs, plan: &Plan, budget: &Arc<Budget>) -> Result<Vec<Tally>> {
    let count = runs.bounds[0].len() - 1;
    if count == 1 {
        return Ok(runs.tallies);
    }
    let mut merged: Vec<Tally> = Vec::new();
    // Each run has a root of its own, and all of them become the one root.
    let mut parent_bounds: Vec<usize> = (0..=count).collect();
    let mut new_parents = Column::from_slice(budget, &vec![0; count])?;
    for (tally, bounds) in runs.tallies.into_iter().zip(runs.bounds) {
        plan.observer.step(Stage::Merging, merged.len(), plan.order);
        let window = (budget.array_items(32) / count).clamp(64, READ_AHEAD);
        let cursors = (0..count).map(|run| {
            let ngrams = bounds[run]..bounds[run + 1];
            Cursor::new(&tally, &new_parents, ngrams, parent_bounds[run], window)
        });
        let parents = merged.last().map_or(1, |parents| parents.level.len());
        let mut result = Tally::new(budget, parents, tally.level.len())?;
        let mut new_indices = Column::new(budget, tally.level.len())?;
        merge_order(cursors.collect(), parents, &mut result, &mut new_indices)?;
        check_size(merged.len() + 1, result.level.len())?;
        merged.push(result);
        (new_parents, parent_bounds) = (new_indices, bounds);
    }
    Ok(merged)
}

fn merge_order(
    mut cursors: Vec<Cursor>,
    parents: usize,
    result: &mut Tally,
    new_indices: &mut Column<u32>,
) -> Result<()> {
    let mut heads = BinaryHeap::new();
    for (run, cursor) in cursors.iter_mut().enumerate() {
        heads.extend(cursor.head()?.map(|edge| Reverse((edge, run))));
    }
    let mut more = Additions::default();
    let (mut closed_parents, mut fanout, mut ngrams, mut previous) = (0, 0, 0u32, None);
    loop {
        let head = heads.peek_mut();
        let edge = head.as_ref().map(|head| head.0.0);
        if edge != previous || edge.is_none() {
            while closed_parents < edge.map_or(parents, |edge| (edge >> 32) as usize) {
                more.fanouts.push(std::mem::take(&mut fanout));
                closed_parents += 1;
            }
            if edge.is_none() || more.keys.len() >= 16 * READ_AHEAD {
                result.append(std::mem::take(&mut more))?;
            }
            more.keys.extend(edge.map(|edge| edge as u32));
            more.counts.push(0);
            (fanout, ngrams, previous) = (fanout + 1, ngrams.wrapping_add(1), edge);
        }
        let Some(mut head) = head else { break };
        let cursor = &mut cursors[head.0.1];
        let last = more.counts.len() - 1;
        more.counts[last] += cursor.advance(ngrams.wrapping_sub(1), new_indices)?;
        match cursor.head()? {
            Some(edge) => head.0.0 = edge,
            None => drop(PeekMut::pop(head)),
        }
    }
    Ok(())
}

/// A place among one run's n-grams of one order.
struct Cursor<'a> {
    ngrams: Range<usize>,
    next_parent: usize,
    siblings_left: u32,
    new_parent: u32,
    starts: Reader<'a, u32>,
    keys: Reader<'a, u32>,
    counts: Reader<'a, u64>,
    new_parents: Reader<'a, u32>,
    /// Where the n-grams just passed went, until that is written.
    new_indices: Vec<u32>,
}

impl<'a> Cursor<'a> {
    fn new(
        tally: &'a Tally,
        new_parents: &'a Column<u32>,
        ngrams: Range<usize>,
        first_parent: usize,
        window: usize,
    ) -> Self {
        Self {
            ngrams,
            next_parent: first_parent,
            siblings_left: 0,
            new_parent: 0,
            starts: tally.level.starts.reader(window),
            keys: tally.level.keys.reader(window),
            counts: tally.counts.reader(window),
            new_parents: new_parents.reader(window),
            new_indices: Vec::with_capacity(window),
        }
    }

    /// The present n-gram, as its parent's new index and its key.
    #[inline]
    fn head(&mut self) -> Result<Option<u64>> {
        if self.ngrams.is_empty() {
            return Ok(None);
        }
        while self.siblings_left == 0 {
            let start = self.starts.get(self.next_parent)?;
            self.siblings_left = self.starts.get(self.next_parent + 1)?.wrapping_sub(start);
            self.new_parent = self.new_parents.get(self.next_parent)?;
            self.next_parent += 1;
        }
        Ok(Some(u64::from(self.new_parent) << 32 | u64::from(self.keys.get(self.ngrams.start)?)))
    }

    /// Notes the present n-gram's new index and steps past it. Returns its count.
    #[inline]
    fn advance(&mut self, new_index: u32, all: &mut Column<u32>) -> Result<u64> {
        let count = self.counts.get(self.ngrams.start)?;
        self.ngrams.start += 1;
        self.siblings_left -= 1;
        self.new_indices.push(new_index);
        if self.ngrams.is_empty() || self.new_indices.len() == self.new_indices.capacity() {
            all.write(self.ngrams.start - self.new_indices.len(), &self.new_indices)?;
            self.new_indices.clear();
        }
        Ok(count)
    }
}
