//! Scoring with tables in which an n-gram is found from one that is a word shorter.
//!
//! Ours add a word on the right. KenLM's add one on the left, and so are called reversed.

use std::ops::Deref;

use crate::scoring::FIRST;
use crate::{MAX_ORDER, Score};

/// The n-grams of all orders.
pub(super) trait Index {
    fn unigram(&self, key: u32, at: u32) -> Entry;

    fn prefetch_unigram(&self, key: u32);

    /// Searches the n-grams of `depth + 1` words.
    fn find(&self, depth: usize, lookup: Lookup) -> Option<Entry>;

    /// Appends what [`find`](Self::find) gives for each of `lookups`, in their order.
    fn find_all(&self, depth: usize, lookups: &[Lookup], found: &mut List<Entry>);
}

/// An n-gram that has been found.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// What leads to the longer n-grams: a slot, or a hash.
    pub link: u64,
    pub log10_prob: f32,
    pub log10_backoff: f32,
    /// The place of its last word in the text.
    pub at: u32,
    /// Whether it is known that there are no longer ones.
    pub is_leaf: bool,
}

/// The search for the n-gram that adds the word `key` to another.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookup {
    pub link: u64,
    pub key: u32,
    pub at: u32,
}

/// Scores a few hundred `keys`, in which [`FIRST`] marks the start of a sentence, an order at a time.
pub(super) fn score_all<const REVERSED: bool>(
    index: &(impl Index + ?Sized),
    order: usize,
    keys: &[u32],
    scores: &mut [Score],
) {
    let (mut found, mut lookups) = (List::with_room(keys.len()), List::with_room(keys.len()));
    keys.iter().for_each(|key| index.prefetch_unigram(key & !FIRST));
    (0..).zip(keys).for_each(|(at, key)| found.push_if(index.unigram(key & !FIRST, at), true));
    for length in 1..=order {
        for entry in &*found {
            let score = &mut scores[entry.at as usize];
            (score.log10_prob, score.ngram_length) = (entry.log10_prob, length as u8);
        }
        if length == order {
            break;
        }
        lookups.clear();
        // Every word after a context backs off, since an n-gram that is found replaces its score.
        for (number, context) in found.iter().enumerate() {
            let at = context.at + 1;
            let Some(&key) = keys.get(at as usize).filter(|&key| key & FIRST == 0) else {
                continue;
            };
            scores[at as usize].log10_prob += context.log10_backoff;
            if REVERSED {
                let suffix = found.get(number + 1).unwrap_or(context);
                let key = keys[at as usize - length] & !FIRST;
                let lookup = Lookup { link: suffix.link, key, at };
                lookups.push_if(lookup, (suffix.at == at) & !suffix.is_leaf);
            } else {
                lookups.push_if(Lookup { link: context.link, key, at }, true);
            }
        }
        found.clear();
        index.find_all(length, &lookups, &mut found);
    }
}

/// The n-grams of a reversed index that end in one word.
pub(super) struct Suffixes {
    /// That of the longest.
    pub log10_prob: f32,
    pub longest: usize,
    /// The shortest first.
    pub log10_backoffs: [f32; MAX_ORDER],
}

impl Suffixes {
    /// `history` has the keys of the words before `key`, the nearest first.
    #[inline(always)]
    pub fn find(index: &(impl Index + ?Sized), key: u32, history: &[u32]) -> Self {
        let (mut entry, mut longest) = (index.unigram(key, 0), 1);
        let mut log10_backoffs = [0.0; MAX_ORDER];
        log10_backoffs[0] = entry.log10_backoff;
        while !entry.is_leaf
            && let Some(&key) = history.get(longest - 1)
            && let Some(longer) = index.find(longest, Lookup { link: entry.link, key, at: 0 })
        {
            log10_backoffs[longest] = longer.log10_backoff;
            (entry, longest) = (longer, longest + 1);
        }
        Self { log10_prob: entry.log10_prob, longest, log10_backoffs }
    }
}

/// A list that is filled without a branch: it always writes, and counts only what belongs.
pub(super) struct List<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Copy + Default> List<T> {
    pub fn with_room(room: usize) -> Self {
        Self { items: vec![T::default(); room], len: 0 }
    }

    #[inline(always)]
    pub fn push_if(&mut self, item: T, belongs: bool) {
        self.items[self.len] = item;
        self.len += usize::from(belongs);
    }

    /// Changes each item, and keeps it if `change` returns true.
    #[inline(always)]
    pub fn update(&mut self, mut change: impl FnMut(&mut T) -> bool) {
        for index in 0..std::mem::take(&mut self.len) {
            let mut item = self.items[index];
            let is_kept = change(&mut item);
            self.push_if(item, is_kept);
        }
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}
