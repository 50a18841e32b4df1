//! From text to n-gram counts.
//!
//! One pass [encodes](encode) the text as word ids. Stretches of ids that fit in memory are then
//! [sorted](sort) into tries, called runs, and where there are several they are [merged](merge).
//! A run depends on nothing but its own stretch and the vocabulary. [Parts](part) take the same
//! way: their n-grams are encoded as a text whose tokens have weights.

mod encode;
mod merge;
pub(crate) mod part;
mod sort;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use encode::WordLimits;
pub use part::Part;

use crate::error::require;
use crate::progress::Observer;
use crate::storage::{Budget, Column};
use crate::text::Markers;
use crate::trie::Level;
use crate::{Result, Text, Tokenizer, Vocabulary, WordId};

/// How often each n-gram of a text occurs, for all orders up to one.
///
/// No n-gram crosses a line. Lookups fail only if the counts have moved to a disk that fails.
///
/// ```
/// let counts = lm::Trainer::new(2).count(&lm::Text::new("to be or not to be"))?;
/// let ids = counts.word_ids("to be");
/// assert_eq!(counts.count(&ids)?, 2);
/// assert_eq!(counts.followers(&ids[1..])?.len(), 2); // `or` and `</s>`
/// # Ok::<(), lm::Error>(())
/// ```
pub struct Counts {
    pub(crate) vocabulary: Vocabulary,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) levels: Vec<Arc<Level>>,
    pub(crate) counts: Vec<Column<u64>>,
    pub(crate) budget: Arc<Budget>,
    words: u64,
    sentences: u64,
}

impl Counts {
    /// The highest order counted.
    pub fn order(&self) -> usize {
        self.levels.len()
    }

    /// The words.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// How many words the text has, without sentence markers.
    pub fn words(&self) -> u64 {
        self.words
    }

    /// How many lines of the text have words.
    pub fn sentences(&self) -> u64 {
        self.sentences
    }

    /// How many different n-grams each order has, from the unigrams up. Every word of the
    /// vocabulary is a unigram.
    pub fn distinct(&self) -> Vec<u64> {
        self.levels.iter().map(|level| level.len() as u64).collect()
    }

    /// The ids of the tokens of `text`, without sentence markers.
    pub fn word_ids(&self, text: impl AsRef<[u8]>) -> Vec<WordId> {
        self.tokenizer.word_ids(&self.vocabulary, text.as_ref(), Markers::Dropped)
    }

    /// How often `ngram` occurs. Its length must be from 1 to the order.
    pub fn count(&self, ngram: &[WordId]) -> Result<u64> {
        self.check_length(ngram.len())?;
        self.find(ngram)?.map_or(Ok(0), |index| self.counts[ngram.len() - 1].get(index))
    }

    /// How often any word follows `context`, which must be shorter than the order. Without
    /// sentence markers that leaves out the times that the context ends a line.
    pub fn count_after(&self, context: &[WordId]) -> Result<u64> {
        let children = self.children(context)?;
        Ok(self.counts[context.len()].read(children)?.iter().sum())
    }

    /// The words seen after `context` and how often, the most frequent first. The context must
    /// be shorter than the order.
    pub fn followers(&self, context: &[WordId]) -> Result<Vec<(WordId, u64)>> {
        let children = self.children(context)?;
        let keys = self.levels[context.len()].keys.read(children.clone())?;
        let counts = self.counts[context.len()].read(children)?;
        let words = keys.iter().map(|&key| self.vocabulary.keys.id(key));
        let mut followers: Vec<_> = words.zip(counts.iter().copied()).collect();
        followers.retain(|&(_, count)| count > 0);
        followers.sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        Ok(followers)
    }

    pub(crate) fn of(text: &Text, plan: &Plan, budget: Arc<Budget>) -> Result<Self> {
        Self::of_encoded(encode::encode(text, plan, &budget)?, plan, budget)
    }

    pub(crate) fn of_parts(parts: &[Part], plan: &Plan, budget: Arc<Budget>) -> Result<Self> {
        Self::of_encoded(encode::encode_parts(parts, plan, &budget)?, plan, budget)
    }

    fn of_encoded(encoded: encode::Encoded, plan: &Plan, budget: Arc<Budget>) -> Result<Self> {
        let encode::Encoded { vocabulary, tokens, words, sentences } = encoded;
        let runs = sort::sort(&tokens, vocabulary.len(), plan, &budget)?;
        drop(tokens);
        let tallies = merge::merge(runs, plan, &budget)?;
        let (levels, counts) =
            tallies.into_iter().map(|tally| (Arc::new(tally.level), tally.counts)).unzip();
        Ok(Self { vocabulary, tokenizer: plan.tokenizer, levels, counts, budget, words, sentences })
    }

    fn check_length(&self, length: usize) -> Result<()> {
        require((1..=self.order()).contains(&length), || {
            format!("n-grams of {length} words were not counted; the order is {}", self.order())
        })
    }

    fn children(&self, context: &[WordId]) -> Result<Range<usize>> {
        self.check_length(context.len() + 1)?;
        let level = &self.levels[context.len()];
        self.find(context)?.map_or(Ok(0..0), |parent| level.children(parent..parent + 1))
    }

    /// The index of `ngram` in its level. The empty n-gram is the root.
    fn find(&self, ngram: &[WordId]) -> Result<Option<usize>> {
        let mut index = 0;
        for (level, &word) in self.levels.iter().zip(ngram) {
            let Some(child) = level.child(index, self.vocabulary.key(word))? else {
                return Ok(None);
            };
            index = child;
        }
        Ok(Some(index))
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Counts").field("distinct", &self.distinct()).finish_non_exhaustive()
    }
}

/// What is to be counted.
#[derive(Debug, Clone)]
pub(crate) struct Plan {
    pub order: usize,
    pub tokenizer: Tokenizer,
    /// Whether to refuse text that has no spaces between its words.
    pub requires_spaces: bool,
    pub sentence_markers: bool,
    pub limits: WordLimits,
    pub observer: Observer,
}

/// The places at which n-grams start, with the words that follow.
struct Tokens {
    /// Of a text: each sentence's words, with its markers if there are any, and then `NONE`.
    /// Of parts: n-grams, each padded to the order with `NONE`.
    words: Column<u32>,
    /// How many of `words` lie from one start to the next.
    stride: usize,
    /// Of parts: how many times each start counts.
    weights: Option<Column<u64>>,
}

impl Tokens {
    fn starts(&self) -> usize {
        self.words.len() / self.stride
    }
}

/// One level of a trie, with its counts.
struct Tally {
    level: Level,
    counts: Column<u64>,
}

/// What is to be appended to a [`Tally`].
#[derive(Default)]
struct Additions {
    fanouts: Vec<u32>,
    keys: Vec<u32>,
    counts: Vec<u64>,
}

impl Tally {
    fn new(budget: &Arc<Budget>, parents: usize, ngrams: usize) -> Result<Self> {
        Ok(Self {
            level: Level::new(budget, parents, ngrams)?,
            counts: Column::new(budget, ngrams)?,
        })
    }

    fn append(&mut self, additions: Additions) -> Result<()> {
        self.level.append(additions.fanouts, &additions.keys)?;
        self.counts.append(&additions.counts)
    }
}

/// Tries stored one after the other, as if each were a child of the same root.
struct Runs {
    tallies: Vec<Tally>,
    /// For each order, where each run's n-grams start, and where those of the last run end.
    bounds: Vec<Vec<usize>>,
}
