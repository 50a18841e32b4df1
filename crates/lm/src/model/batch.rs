//! Scoring many words at once.
//!
//! A word's longer n-grams depend only on shorter ones. So a few hundred words go through the orders
//! together, and each step's memory is fetched while the others are served.

use super::stretch::Stretch;
use super::{Model, State, Tables, lookup};
use crate::parallel::pieces;
use crate::scoring::FIRST;
use crate::text::{Piece, split};
use crate::{MAX_ORDER, Score, WordId};

/// How many words go through the orders together. Their lines must stay in the nearest caches.
const STRETCH: usize = 512;
/// The same for a sentence or a beam, for which clearing the larger working memory would take too long.
const SHORT_STRETCH: usize = 64;

impl Model {
    /// What [`score`](Self::score) gives for each state and word. It is faster for more than a few, since their
    /// waits for memory overlap.
    pub fn score_beam(&self, hypotheses: &[(State, WordId)]) -> Vec<(Score, State)> {
        let mut scored = Vec::with_capacity(hypotheses.len());
        if let (Tables::Lossless(tables), None) = (&self.tables, self.floor) {
            let mut stretch = Stretch::<SHORT_STRETCH>::new(self, tables);
            hypotheses.chunks(SHORT_STRETCH).for_each(|some| stretch.score_beam(some, &mut scored));
            return scored;
        }
        for some in hypotheses.chunks(16) {
            if let Tables::Probing(tables) = &self.tables {
                for (state, word) in some {
                    tables.prefetch_suffixes(self.key(*word), self.history(state));
                }
            }
            scored.extend(some.iter().map(|&(state, word)| self.score(state, word)));
        }
        scored
    }

    /// Scores `text` as KenLM does: one sentence of [tokens](Self::word_id) between white space, in
    /// which `<s>` and `</s>` are words like any other. `after_start` puts it after `<s>`, and
    /// `with_end` adds the score of `</s>`, in a model that has those markers.
    pub fn score_tokens(&self, text: &[u8], after_start: bool, with_end: bool) -> Vec<Score> {
        let (vocabulary, mut tokens) = (&self.vocabulary, Vec::with_capacity(text.len() / 4 + 4));
        split::<true>(text, |piece| {
            if let Piece::Word(word) = piece {
                tokens.push(word);
            }
        });
        let start = vocabulary.start_marker().filter(|_| after_start);
        let mut words = Vec::with_capacity(tokens.len() + 2);
        words.extend(start.map(|id| id.0));
        let folds = self.info.tokenizer != crate::Tokenizer::Words;
        vocabulary.find_all(&tokens, |index, id| {
            let is_left = folds && id == WordId::UNKNOWN;
            words.push(if is_left { self.word_id(tokens[index].bytes()) } else { id }.0);
        });
        words.extend(vocabulary.end_marker().filter(|_| with_end).map(|id| id.0));
        words.iter_mut().take(1).for_each(|first| *first |= FIRST);
        let mut scores = self.score_together(&words);
        scores.drain(..usize::from(start.is_some()));
        scores
    }

    /// The score of each of `words`, in which [`FIRST`] marks the start of a sentence.
    pub(crate) fn score_together(&self, words: &[u32]) -> Vec<Score> {
        match &self.tables {
            Tables::Lossless(tables) if words.len() < 2 * SHORT_STRETCH => {
                let mut stretch = Stretch::<SHORT_STRETCH>::new(self, tables);
                self.in_stretches(words, SHORT_STRETCH, |words, skipped, scores| {
                    scores.extend_from_slice(&stretch.score(words)[skipped..]);
                })
            }
            Tables::Lossless(tables) => {
                let mut stretch = Stretch::<STRETCH>::new(self, tables);
                self.in_stretches(words, STRETCH, |words, skipped, scores| {
                    scores.extend_from_slice(&stretch.score(words)[skipped..]);
                })
            }
            Tables::Quantised(levels) => self.score_by_index::<false>(&levels[..], words),
            Tables::Reversed(levels) => self.score_by_index::<true>(&levels[..], words),
            Tables::Probing(tables) => self.score_by_index::<true>(tables, words),
        }
    }

    fn score_by_index<const REVERSED: bool>(
        &self,
        index: &(impl lookup::Index + ?Sized),
        words: &[u32],
    ) -> Vec<Score> {
        self.in_stretches(words, STRETCH, |words, skipped, all| {
            let key = |&word: &u32| self.key(WordId(word & !FIRST)) | word & FIRST;
            let blank = |&word: &u32| Score::new(0.0, 0, word & !FIRST == WordId::UNKNOWN.0);
            let keys = Vec::from_iter(words.iter().map(key));
            let mut scores = Vec::from_iter(words.iter().map(blank));
            lookup::score_all::<REVERSED>(index, self.order(), &keys, &mut scores);
            all.extend_from_slice(&scores[skipped..]);
        })
    }

    /// Hands `score` fewer than `room` words at a time. They start with the context of the first new word,
    /// and it is told how many scores to skip for that.
    #[inline(always)]
    fn in_stretches(
        &self,
        words: &[u32],
        room: usize,
        mut score: impl FnMut(&[u32], usize, &mut Vec<Score>),
    ) -> Vec<Score> {
        let mut scores = Vec::with_capacity(words.len());
        for fresh in pieces(0..words.len(), room - MAX_ORDER) {
            let start = fresh.start.saturating_sub(self.order() - 1);
            score(&words[start..fresh.end], fresh.start - start, &mut scores);
        }
        scores
    }
}
