//! Sorting a stretch of text into a trie of its n-grams.
//!
//! The positions of the text are grouped by their word, each group by the next word, and so on.
//! Every group is an n-gram, and its size is the count. No n-gram is ever written out in full, so
//! the order and the size of the vocabulary cost nothing but further rounds.

use std::ops::Range;
use std::sync::Arc;

use super::{Additions, Plan, Runs, Tally};
use crate::parallel::{in_order, pieces};
use crate::storage::{Budget, Buffer, Column, prefetch};
use crate::trie::NONE;
use crate::{Result, Stage};

pub(super) fn sort(
    text: &Column<u32>,
    words: usize,
    plan: &Plan,
    budget: &Arc<Budget>,
) -> Result<Runs> {
    // A key and a position for each token, and room for the n-grams of the commonest word.
    let run_length = budget.array_items(12 + 2 * plan.order).min(MAX_RUN);
    let expected = |order| {
        if order == 0 {
            1
        } else if order == 1 {
            words
        } else {
            text.len()
        }
    };
    let tallies =
        (1..=plan.order).map(|order| Tally::new(budget, expected(order - 1), expected(order)));
    let mut runs =
        Runs { tallies: tallies.collect::<Result<_>>()?, bounds: vec![vec![0]; plan.order] };
    let mut done = 0;
    for stretch in pieces(0..text.len(), run_length) {
        let keys = text.load(stretch.start..text.len().min(stretch.end + plan.order - 1))?;
        let buckets = Buckets::new(&keys[..stretch.len()], words)?;
        let run = Run {
            text: &keys,
            buckets: &buckets,
            order: plan.order,
            all_words: stretch.start == 0,
        };
        let unigrams_before = runs.tallies[0].level.len();
        in_order(
            budget.threads(),
            buckets.tasks(budget.piece_items()).into_iter(),
            |task| Ok(run.count(task)),
            |levels| {
                done += levels[0].counts.iter().sum::<u64>() as usize;
                plan.observer.step(Stage::Counting, done, text.len());
                runs.tallies.iter_mut().zip(levels).try_for_each(|(tally, more)| tally.append(more))
            },
        )?;
        let unigrams = &mut runs.tallies[0].level;
        unigrams.append(vec![(unigrams.len() - unigrams_before) as u32], &[])?;
        for (bounds, tally) in runs.bounds.iter_mut().zip(&runs.tallies) {
            bounds.push(tally.level.len());
        }
    }
    Ok(runs)
}

const MAX_RUN: usize = 1 << 30;

/// The positions of a stretch, grouped by the high bits of their keys.
struct Buckets {
    positions: Buffer<u32>,
    /// Where each bucket starts in `positions`, and where the last one ends.
    starts: Vec<u32>,
    shift: u32,
    words: usize,
}

impl Buckets {
    /// More buckets would not stay in the cache while they fill.
    const BITS: u32 = 12;

    fn new(keys: &[u32], words: usize) -> Result<Self> {
        let shift = words.next_power_of_two().trailing_zeros().saturating_sub(Self::BITS);
        let buckets = words.div_ceil(1 << shift);
        // The ends of sentences go to one more bucket, which is never read.
        let bucket = |key: u32| ((key >> shift) as usize).min(buckets);
        let mut starts = vec![0; buckets + 2];
        keys.iter().for_each(|&key| starts[bucket(key) + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut positions = Buffer::zeroed(keys.len())?;
        let (slots, mut next) = (&mut positions[..], starts.clone());
        for (position, &key) in (0..).zip(keys) {
            let next = &mut next[bucket(key)];
            slots[*next as usize] = position;
            *next += 1;
        }
        starts.pop();
        Ok(Self { positions, starts, shift, words })
    }

    /// Ranges of buckets with about `size` positions each.
    fn tasks(&self, size: usize) -> Vec<Range<usize>> {
        let (mut tasks, mut first) = (Vec::new(), 0);
        for end in 1..self.starts.len() {
            let next = self.starts.get(end + 1);
            if next.is_none_or(|&next| (next - self.starts[first]) as usize > size) {
                tasks.push(std::mem::replace(&mut first, end)..end);
            }
        }
        tasks
    }

    fn keys(&self, buckets: &Range<usize>) -> Range<u32> {
        (buckets.start << self.shift) as u32..(buckets.end << self.shift).min(self.words) as u32
    }
}

struct Run<'a> {
    text: &'a [u32],
    buckets: &'a Buckets,
    order: usize,
    /// Whether to list the words that do not occur as well. The first run does, so that every
    /// word is a unigram in the end.
    all_words: bool,
}

impl Run<'_> {
    /// The n-grams that start in some buckets, for each order.
    fn count(&self, buckets: Range<usize>) -> Vec<Additions> {
        let starts = &self.buckets.starts[buckets.start..=buckets.end];
        let positions = &self.buckets.positions[starts[0] as usize..starts[buckets.len()] as usize];
        // A key in the high half, and a position in the low half.
        let mut items: Vec<u64> = positions.iter().map(|&position| position.into()).collect();
        let sizes: Vec<u64> =
            starts.array_windows().map(|[start, end]| (end - start).into()).collect();

        let mut unigrams = self.refine(&mut items, &sizes, 0);
        unigrams.fanouts.clear();
        if self.all_words {
            unigrams = with_absent_words(unigrams, self.buckets.keys(&buckets));
        }
        let mut levels = vec![unigrams];
        for depth in 1..self.order {
            levels.push(self.refine(&mut items, &levels[depth - 1].counts, depth));
        }
        levels
    }

    /// Splits each group of `items` by the word `depth` places on. Items whose sentence has ended
    /// by then are dropped.
    fn refine(&self, items: &mut Vec<u64>, group_sizes: &[u64], depth: usize) -> Additions {
        let key = |item: u64| (item >> 32) as u32;
        for index in 0..items.len() {
            let ahead = items.get(index + 32).map_or(0, |&item| item as u32);
            prefetch(self.text, ahead as usize + depth);
            let position = items[index] as u32;
            items[index] =
                u64::from(self.text[position as usize + depth]) << 32 | u64::from(position);
        }

        // Sort the groups and mark their first items. The loops then run over all items alike,
        // with no branch on the size of a group, which could not be predicted.
        let mut bounds = vec![0; group_sizes.len() + 1];
        let mut several = vec![0; group_sizes.len() + 1];
        let mut is_first = vec![false; items.len() + 1];
        let (mut end, mut to_sort) = (0, 0);
        for (group, &size) in group_sizes.iter().enumerate() {
            is_first[end] = true;
            end += size as usize;
            bounds[group + 1] = end as u32;
            several[to_sort] = group as u32;
            to_sort += usize::from(size > 1);
        }
        for &group in &several[..to_sort] {
            let members = bounds[group as usize] as usize..bounds[group as usize + 1] as usize;
            items[members].sort_unstable_by_key(|&item| key(item));
        }

        let mut keys = vec![0; items.len() + 1];
        let mut counts = vec![0; items.len() + 1];
        let mut ngrams_before = vec![0; items.len() + 1];
        let (mut ngrams, mut kept, mut previous) = (0, 0, NONE);
        for index in 0..items.len() {
            let item = items[index];
            let goes_on = key(item) != NONE;
            keys[ngrams] = key(item);
            counts[ngrams] = kept as u64;
            ngrams += usize::from(goes_on & (is_first[index] | (key(item) != previous)));
            ngrams_before[index + 1] = ngrams as u32;
            items[kept] = item;
            kept += usize::from(goes_on);
            previous = key(item);
        }
        items.truncate(kept);
        counts[ngrams] = kept as u64;
        let before = |bound: u32| ngrams_before[bound as usize];
        Additions {
            fanouts: bounds
                .array_windows()
                .map(|&[start, end]| before(end) - before(start))
                .collect(),
            keys: keys[..ngrams].to_vec(),
            counts: counts[..=ngrams].array_windows().map(|[start, end]| end - start).collect(),
        }
    }
}

fn with_absent_words(seen: Additions, keys: Range<u32>) -> Additions {
    let mut counts = vec![0; keys.len()];
    for (key, count) in seen.keys.into_iter().zip(seen.counts) {
        counts[(key - keys.start) as usize] = count;
    }
    Additions { fanouts: Vec::new(), keys: keys.collect(), counts }
}
