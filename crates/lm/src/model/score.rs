//! Scoring one word at a time.

use std::hint::select_unpredictable;

use super::Model;
use super::table::Node;
use crate::trie::NONE;
use crate::{MAX_ORDER, WordId};

/// All that a model needs to know of the words so far, in 64 bytes.
///
/// It drops the words that can no longer matter, so equal states give equal scores from then on,
/// and a decoder can merge them. It has a meaning only for the model that made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    /// The slots of the last word, the last two words and so on, or `NONE`.
    slots: [u32; MAX_ORDER - 1],
    len: u32,
}

impl State {
    /// The state that knows of no words, in which a word scores as a unigram.
    pub const EMPTY: Self = Self { slots: [NONE; MAX_ORDER - 1], len: 0 };
}

impl Default for State {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// What a model makes of one word.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Score {
    pub(super) log10_prob: f32,
    pub(super) ngram_length: u8,
    pub(super) unknown: bool,
}

impl Score {
    /// The base-10 logarithm of the word's probability.
    #[inline]
    pub fn log10_prob(self) -> f32 {
        self.log10_prob
    }

    /// The word's probability.
    pub fn prob(self) -> f64 {
        10f64.powf(self.log10_prob.into())
    }

    /// The length of the n-gram whose probability was used. It is 0 where a method that does not
    /// back off has not seen the n-gram.
    #[inline]
    pub fn ngram_length(self) -> usize {
        self.ngram_length.into()
    }

    /// Whether the word was scored as `<unk>`.
    #[inline]
    pub fn is_unknown(self) -> bool {
        self.unknown
    }
}

impl Model {
    /// The state before the first word of a sentence: after `<s>`, if the model has markers.
    pub fn sentence_start(&self) -> State {
        let start = self.vocabulary.start_marker();
        start.map_or(State::EMPTY, |start| self.score(State::EMPTY, start).1)
    }

    /// The state after a sentence has begun with the tokens of `text`.
    pub fn state_after(&self, text: impl AsRef<[u8]>) -> State {
        let step = |state, word| self.score(state, word).1;
        self.word_ids(text).into_iter().fold(self.sentence_start(), step)
    }

    /// Scores `word` after `state`, and gives the state that follows. An id that is out of range
    /// is `<unk>`.
    #[inline]
    pub fn score(&self, state: State, word: WordId) -> (Score, State) {
        let word = self.vocabulary.known(word);
        let key = self.vocabulary.keys.key(word);
        let fraction = self.vocabulary.keys.fraction(key);
        let mut next = State::EMPTY;
        let mut remember = |depth: usize, slot: u32, node: Node| {
            if let Some(place) = next.slots.get_mut(depth) {
                *place = select_unpredictable(node.is_context(), slot, NONE);
                next.len = select_unpredictable(node.is_context(), depth as u32 + 1, next.len);
            }
        };

        let unigram = self.tables[0].node(key).unwrap_or_default();
        let mut score = Score {
            log10_prob: unigram.log10_prob,
            ngram_length: 1,
            unknown: word == WordId::UNKNOWN,
        };
        remember(0, key, unigram);
        for (depth, (context, table)) in (1..).zip(self.contexts(&state).zip(&self.tables[1..])) {
            if let Some(floor) = self.floor {
                (score.log10_prob, score.ngram_length) = (floor, 0);
            }
            table.prefetch_record(context.children.window(fraction).wrapping_add(2));
            match table.find(context.children, key, fraction) {
                Some((slot, node)) => {
                    (score.log10_prob, score.ngram_length) = (node.log10_prob, depth as u8 + 1);
                    remember(depth, slot, node);
                }
                None => score.log10_prob += context.log10_backoff,
            }
        }
        if self.floor.is_some() {
            // Without backing off, a context counts at its full length even where it is unseen.
            next.len = (state.len + 1).min(self.order() as u32 - 1);
        }
        (score, next)
    }

    /// The contexts of `state`, the shortest first. One that was not seen has no children.
    #[inline(always)]
    pub(super) fn contexts(&self, state: &State) -> impl Iterator<Item = Node> {
        let slots = state.slots.iter().take(state.len as usize);
        slots.zip(&self.tables).map(|(&slot, table)| table.node(slot).unwrap_or_default())
    }
}
