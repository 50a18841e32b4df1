//! Scoring many words at once.
//!
//! A word's longer n-grams depend only on the previous word's shorter ones. So a few hundred words
//! go through the orders together, and each step's memory is fetched while the others are served.

use std::hint::select_unpredictable;

use super::Model;
use super::table::{Node, Siblings, Table};
use crate::parallel::pieces;
use crate::scoring::FIRST;
use crate::text::{Piece, split};
use crate::{MAX_ORDER, Score, WordId};

/// How many words go through the orders together. Their lines must stay in the nearest caches.
const STRETCH: usize = 512;

/// A busy processor drops some prefetches, so each record is asked for a second time, this many
/// steps before it is read.
const AHEAD: usize = 16;

impl Model {
    /// Scores `text` as KenLM does: one sentence of tokens between white space, whatever the
    /// model's tokenizer, in which `<s>` and `</s>` are words like any other. `after_start` puts it
    /// after `<s>`, and `with_end` adds the score of `</s>`, in a model that has those markers.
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
        vocabulary.lexicon.find_all(&tokens, |_, number| {
            words.push(vocabulary.known(WordId(number.unwrap_or(0))).0);
        });
        words.extend(vocabulary.end_marker().filter(|_| with_end).map(|id| id.0));
        words.iter_mut().take(1).for_each(|first| *first |= FIRST);
        let mut scores = self.score_together(&words);
        scores.drain(..usize::from(start.is_some()));
        scores
    }

    /// The score of each of `words`, in which [`FIRST`] marks the start of a sentence.
    pub(super) fn score_together(&self, words: &[u32]) -> Vec<Score> {
        let (mut scores, mut stretch) = (Vec::with_capacity(words.len()), Stretch::new());
        // Each stretch starts with the context of its first word, which is scored a second time.
        for fresh in pieces(0..words.len(), STRETCH - MAX_ORDER) {
            let start = fresh.start.saturating_sub(self.order() - 1);
            stretch.score(self, &words[start..fresh.end]);
            scores.extend_from_slice(&stretch.scores[fresh.start - start..fresh.end - start]);
        }
        scores
    }
}

/// A word's lookup among the children of one of its contexts.
#[derive(Clone, Copy, Default)]
struct Lookup {
    at: u32,
    family: Siblings,
    log10_backoff: f32,
    /// First the window to search, and then the slot whose tag matched.
    slot: u32,
}

/// The working memory for scoring [`STRETCH`] words. The loops append to their lists without a
/// branch: they always write, and count only what belongs.
struct Stretch {
    /// Each word's key, with [`FIRST`] set if the word has no context.
    keys: [u32; STRETCH],
    scores: [Score; STRETCH],
    open: [Lookup; STRETCH],
    matched: [Lookup; STRETCH],
}

impl Stretch {
    fn new() -> Self {
        let score = Score { log10_prob: 0.0, ngram_length: 0, unknown: false };
        let lookups = [Lookup::default(); STRETCH];
        Self { keys: [0; STRETCH], scores: [score; STRETCH], open: lookups, matched: lookups }
    }

    fn score(&mut self, model: &Model, words: &[u32]) {
        let (unigrams, scramble) = (&model.tables[0], model.vocabulary.keys);
        for (key, &word) in self.keys.iter_mut().zip(words) {
            let plain = scramble.key(WordId(word & !FIRST));
            unigrams.prefetch_record(plain);
            *key = plain | word & FIRST;
        }
        self.keys[words.len()] = FIRST;

        let mut open = 0;
        let next = model.tables.get(1).unwrap_or(unigrams);
        for (at, &word) in words.iter().enumerate() {
            unigrams.prefetch_record(self.keys[(at + AHEAD) % STRETCH] & !FIRST);
            let node = unigrams.node(self.keys[at % STRETCH] & !FIRST).unwrap_or_default();
            let unknown = word & !FIRST == WordId::UNKNOWN.0;
            self.scores[at % STRETCH] =
                Score { log10_prob: node.log10_prob, ngram_length: 1, unknown };
            open += self.extend(open, at, node, model, next);
        }
        for (depth, table) in model.tables.iter().enumerate().skip(1) {
            if let Some(floor) = model.floor {
                self.reset(words, depth, floor);
            }
            let matched = self.match_tags(open, table);
            open = self.read_records(matched, depth, model);
        }
    }

    /// Puts the lookup of the word after `at` among the children of `context` at `open[index]`.
    /// Returns 1 if it is needed, and otherwise 0.
    #[inline(always)]
    fn extend(
        &mut self,
        index: usize,
        at: usize,
        context: Node,
        model: &Model,
        table: &Table,
    ) -> usize {
        let key = self.keys[(at + 1) % STRETCH];
        let (family, log10_backoff) = (context.children, context.log10_backoff);
        let slot = family.window(model.vocabulary.keys.fraction(key));
        table.prefetch_tags(slot, family.len);
        self.open[index % STRETCH] = Lookup { at: at as u32 + 1, family, log10_backoff, slot };
        usize::from(key & FIRST == 0)
    }

    /// Moves the lookups whose tag is there to `matched`. All of them back off, since an n-gram
    /// that is found replaces the score anyway.
    #[inline(always)]
    fn match_tags(&mut self, open: usize, table: &Table) -> usize {
        let mut matched = 0;
        for mut lookup in self.open[..open].iter().copied() {
            let at = lookup.at as usize % STRETCH;
            let matches = table.matches(lookup.slot, lookup.family.len, self.keys[at]);
            let goes_on = (matches != 0) | lookup.family.is_crowded();
            lookup.slot = select_unpredictable(
                matches != 0,
                lookup.slot.wrapping_add(matches.trailing_zeros()),
                0,
            );
            table.prefetch_record(lookup.slot);
            self.scores[at].log10_prob += lookup.log10_backoff;
            self.matched[matched % STRETCH] = lookup;
            matched += usize::from(goes_on);
        }
        matched
    }

    /// Scores the matched lookups, and opens those of the next order.
    #[inline(always)]
    fn read_records(&mut self, matched: usize, depth: usize, model: &Model) -> usize {
        let table = &model.tables[depth];
        let next = model.tables.get(depth + 1).unwrap_or(table);
        let mut open = 0;
        for index in 0..matched {
            table.prefetch_record(self.matched[(index + AHEAD).min(matched - 1) % STRETCH].slot);
            let lookup = &self.matched[index % STRETCH];
            let at = lookup.at as usize % STRETCH;
            let key = self.keys[at];
            let likely = table
                .node(lookup.slot)
                .filter(|node| node.confirms(key) && !lookup.family.is_crowded());
            if let Some(node) = likely.or_else(|| search(model, table, lookup.family, key)) {
                self.scores[at].log10_prob = node.log10_prob;
                self.scores[at].ngram_length = depth as u8 + 1;
                open += self.extend(open, at, node, model, next);
            }
        }
        open
    }

    /// Forgets the lower orders' score of each word that has `depth` words before it.
    fn reset(&mut self, words: &[u32], depth: usize, floor: f32) {
        let mut history = 0;
        for (score, word) in self.scores.iter_mut().zip(words).skip(1) {
            history = if word & FIRST == 0 { history + 1 } else { 0 };
            if history >= depth {
                (score.log10_prob, score.ngram_length) = (floor, 0);
            }
        }
    }
}

/// The whole search, for the rare lookup that its first matching tag does not settle.
#[cold]
fn search(model: &Model, table: &Table, family: Siblings, key: u32) -> Option<Node> {
    table.find(family, key, model.vocabulary.keys.fraction(key)).map(|(_, node)| node)
}
