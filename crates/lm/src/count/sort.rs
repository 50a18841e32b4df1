//! Sorting a stretch of text into a trie of its n-grams.
//!
//! The positions of the text are grouped by their word, each group by the next word, and so on.
//! Every group is an n-gram, and its size is the count. No n-gram is ever written out in full, so
//! the order and the size of the vocabulary cost nothing but further rounds.

use std::ops::Range;
use std::sync::Arc;

use super::{Additions, Plan, Runs, Tally, Tokens};
use crate::parallel::{in_order, pieces};
use crate::storage::{Budget, Buffer, prefetch};
use crate::trie::NONE;
use crate::{Result, Stage};

pub(super) fn sort(
    tokens: &Tokens,
    words: usize,
    plan: &Plan,
    budget: &Arc<Budget>,
) -> Result<Runs> {
    let Tokens { words: text, stride, weights } = tokens;
    // The keys, a position and perhaps a weight for each start, and room for the n-grams of the
    // commonest word.
    let start_bytes = 4 * stride + if weights.is_some() { 16 } else { 8 } + 2 * plan.order;
    let run_length = budget.array_items(start_bytes).min(MAX_RUN / stride);
    let expected = |order| {
        if order == 0 {
            1
        } else if order == 1 {
            words
        } else {
            tokens.starts()
        }
    };
    let tallies =
        (1..=plan.order).map(|order| Tally::new(budget, expected(order - 1), expected(order)));
    let mut runs =
        Runs { tallies: tallies.collect::<Result<_>>()?, bounds: vec![vec![0]; plan.order] };
    let mut done = 0;
    for stretch in pieces(0..tokens.starts(), run_length) {
        let end = text.len().min(stretch.end * stride + plan.order - 1);
        let keys = text.load(stretch.start * stride..end)?;
        let weights = weights.as_ref().map(|weights| weights.load(stretch.clone())).transpose()?;
        let buckets = Buckets::new(&keys[..stretch.len() * stride], *stride, words)?;
        let run = Run {
            text: &keys,
            weights: weights.as_deref(),
            buckets: &buckets,
            order: plan.order,
            all_words: stretch.start == 0,
        };
        let unigrams_before = runs.tallies[0].level.len();
        in_order(
            budget.threads(),
            buckets.tasks(budget.piece_items()).into_iter(),
            |task| Ok((buckets.positions(&task).len(), run.count(task))),
            |(starts, levels)| {
                done += starts;
                plan.observer.step(Stage::Counting, done, tokens.starts());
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

    fn new(keys: &[u32], stride: usize, words: usize) -> Result<Self> {
        let shift = words.next_power_of_two().trailing_zeros().saturating_sub(Self::BITS);
        let buckets = words.div_ceil(1 << shift);
        // The ends of sentences go to one more bucket, which is never read.
        let bucket = |key: u32| ((key >> shift) as usize).min(buckets);
        let mut starts = vec![0; buckets + 2];
        keys.iter().step_by(stride).for_each(|&key| starts[bucket(key) + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut positions = Buffer::zeroed(keys.len() / stride)?;
        let (slots, mut next) = (&mut positions[..], starts.clone());
        for (position, &key) in keys.iter().enumerate().step_by(stride) {
            let next = &mut next[bucket(key)];
            slots[*next as usize] = position as u32;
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

    fn positions(&self, buckets: &Range<usize>) -> &[u32] {
        &self.positions[self.starts[buckets.start] as usize..self.starts[buckets.end] as usize]
    }

    fn keys(&self, buckets: &Range<usize>) -> Range<u32> {
        (buckets.start << self.shift) as u32..(buckets.end << self.shift).min(self.words) as u32
    }
}

struct Run<'a> {
    text: &'a [u32],
    /// One for each `order` keys of `text`.
    weights: Option<&'a [u64]>,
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
        let positions = self.buckets.positions(&buckets);
        // A key in the high half, and a position in the low half.
        let mut items: Vec<u64> = positions.iter().map(|&position| position.into()).collect();
        let sizes: Vec<u64> =
            starts.array_windows().map(|[start, end]| (end - start).into()).collect();

        let mut unigrams = self.refine(&mut items, &sizes, 0);
        unigrams.fanouts.clear();
        if self.all_words {
            unigrams = with_absent_words(unigrams, self.buckets.keys(&buckets));
        }
        let mut weighed = Vec::from_iter(self.weigh(&items, &unigrams.counts));
        let mut levels = vec![unigrams];
        for depth in 1..self.order {
            levels.push(self.refine(&mut items, &levels[depth - 1].counts, depth));
            weighed.extend(self.weigh(&items, &levels[depth].counts));
        }
        levels.iter_mut().zip(weighed).for_each(|(level, counts)| level.counts = counts);
        levels
    }

    /// The weight of each group of `items`, if that is not simply its size.
    fn weigh(&self, items: &[u64], group_sizes: &[u64]) -> Option<Vec<u64>> {
        let weights = self.weights?;
        let weight = |&item: &u64| weights[(item as u32 / self.order as u32) as usize];
        let mut each = items.iter().map(weight).collect::<Vec<_>>().into_iter();
        Some(group_sizes.iter().map(|&size| each.by_ref().take(size as usize).sum()).collect())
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
