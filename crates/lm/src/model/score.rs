//! Scoring one word at a time.

use std::hint::select_unpredictable;

use wide::u32x16;

use super::lookup::{Index, Suffixes};
use super::table::{Node, Siblings, StoredLevel};
use super::{Model, Tables};
use crate::{MAX_ORDER, Score, WordId};

/// All that a model needs to know of the words so far, in 64 bytes.
///
/// It drops the words that can no longer matter, so equal states give equal scores from then on,
/// and a decoder can merge them. It has a meaning only for the model that made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// How many contexts there are, and then the slots of the last word, the last two words and
    /// so on. Each is stored plus one, so that 0 is a context that is not in the model.
    ///
    /// For KenLM's files the count is followed by the keys of the words, the last first. Up to an order of
    /// [`BACKOFFS_AT`], the contexts' backoffs fit in too.
    pub(super) fields: [u32; MAX_ORDER],
}

const BACKOFFS_AT: usize = MAX_ORDER / 2;

impl State {
    /// The state that knows of no words, in which a word scores as a unigram.
    pub const EMPTY: Self = Self { fields: [0; MAX_ORDER] };

    /// The slot of each context, the shortest first. That of one that was not seen is out of range.
    #[inline(always)]
    pub(super) fn slots(&self) -> impl Iterator<Item = u32> {
        self.fields[1..].iter().take(self.fields[0] as usize).map(|slot| slot.wrapping_sub(1))
    }

    /// Sets a field that is still 0, if there is one at `index`. It writes the whole state, since
    /// copying a state of which only a part has just been written stalls the processor.
    #[inline(always)]
    fn set(&mut self, index: usize, value: u32) {
        const ONE_FIELD: [u32; 2 * MAX_ORDER] = {
            let mut masks = [0; 2 * MAX_ORDER];
            masks[MAX_ORDER] = u32::MAX;
            masks
        };
        let masks = ONE_FIELD[MAX_ORDER - index.min(MAX_ORDER)..].first_chunk();
        let masks = u32x16::from_array(*masks.unwrap_or(&[0; MAX_ORDER]));
        self.fields = (u32x16::from_array(self.fields) | masks & u32x16::splat(value)).to_array();
    }
}

impl Default for State {
    fn default() -> Self {
        Self::EMPTY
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
        self.score_text(self.sentence_start(), text).1
    }

    /// Scores `word` after `state`, and gives the state that follows. An id that is out of range
    /// is `<unk>`.
    #[inline]
    pub fn score(&self, state: State, word: WordId) -> (Score, State) {
        let word = self.vocabulary.known(word);
        match &self.tables {
            Tables::Lossless(tables) => self.score_forwards(tables, &state, word),
            Tables::Quantised(levels) => self.score_forwards(levels, &state, word),
            Tables::Reversed(levels) => self.score_reversed(&levels[..], &state, word),
            Tables::Probing(tables) => {
                tables.prefetch_suffixes(self.key(word), self.history(&state));
                self.score_reversed(tables, &state, word)
            }
        }
    }

    /// The log10 probability of all the tokens of `text` after `state`, and the state that follows. A
    /// decoder that proposes whole words uses it where the tokenizer may split one.
    pub fn score_text(&self, state: State, text: impl AsRef<[u8]>) -> (f32, State) {
        self.word_ids(text).into_iter().fold((0.0, state), |(sum, state), word| {
            let (score, next) = self.score(state, word);
            (sum + score.log10_prob, next)
        })
    }

    #[inline(never)]
    fn score_forwards(
        &self,
        tables: &[impl StoredLevel],
        state: &State,
        word: WordId,
    ) -> (Score, State) {
        let key = self.vocabulary.keys.key(word);
        let fraction = self.vocabulary.keys.fraction(key);

        // Memory for all orders is asked for first, so that the waits overlap.
        tables[0].prefetch_record(key);
        let mut contexts = [(Siblings::default(), 0.0); MAX_ORDER - 1];
        let mut count = 0;
        for ((slot, [shorter, table]), kept) in
            state.slots().zip(tables.array_windows()).zip(&mut contexts)
        {
            let context = shorter.node(slot).unwrap_or_default();
            table.prefetch_search(context.children, fraction);
            *kept = (context.children, context.log10_backoff);
            count += 1;
        }

        let (mut next, mut next_count) = (State::EMPTY, 0);
        let mut remember = |length: usize, slot: u32, node: Node| {
            let Some(longer) = tables.get(length) else { return };
            longer.prefetch_small(node.children);
            next.set(length, select_unpredictable(node.is_context(), slot.wrapping_add(1), 0));
            next_count = select_unpredictable(node.is_context(), length, next_count);
        };
        let unigram = tables[0].node(key).unwrap_or_default();
        let mut score = Score {
            log10_prob: unigram.log10_prob,
            ngram_length: 1,
            unknown: word == WordId::UNKNOWN,
        };
        remember(1, key, unigram);
        for (depth, &(family, log10_backoff)) in (1..).zip(&contexts[..count]) {
            if let Some(floor) = self.floor {
                (score.log10_prob, score.ngram_length) = (floor, 0);
            }
            let may_be_there = score.ngram_length() == depth || !self.has_all_suffixes;
            let found = may_be_there.then(|| tables[depth].find(family, key, fraction)).flatten();
            let Some((slot, node)) = found else {
                score.log10_prob += log10_backoff;
                continue;
            };
            (score.log10_prob, score.ngram_length) = (node.log10_prob, depth as u8 + 1);
            remember(depth + 1, slot, node);
        }
        if self.floor.is_some() {
            // Without backing off, a context counts at its full length even where it is unseen.
            next_count = (count + 1).min(self.order() - 1);
        }
        next.set(0, next_count as u32);
        (score, next)
    }

    #[inline(never)]
    fn score_reversed(
        &self,
        index: &(impl Index + ?Sized),
        state: &State,
        word: WordId,
    ) -> (Score, State) {
        let (key, history) = (self.key(word), self.history(state));
        let keeps_backoffs = self.order() <= BACKOFFS_AT;
        let Suffixes { mut log10_prob, longest, log10_backoffs } =
            Suffixes::find(index, key, history);
        let unused = longest - 1..history.len();
        if keeps_backoffs {
            let backoffs = &state.fields[BACKOFFS_AT..][unused];
            backoffs.iter().for_each(|&bits| log10_prob += f32::from_bits(bits));
        } else if let [last, earlier @ ..] = history {
            let backoffs = Suffixes::find(index, *last, earlier).log10_backoffs;
            backoffs[unused].iter().for_each(|backoff| log10_prob += backoff);
        }

        // KenLM gives a backoff of -0 to an n-gram that no word follows.
        let contexts = &log10_backoffs[..longest.min(self.order() - 1)];
        let last = contexts.iter().rposition(|backoff| backoff.to_bits() != (-0f32).to_bits());
        let (mut next, count) = (State::EMPTY, last.map_or(0, |last| last + 1));
        next.set(0, count as u32);
        for (length, (&key, backoff)) in (1..=count).zip([key].iter().chain(history).zip(contexts))
        {
            next.set(length, key);
            next.set(BACKOFFS_AT + length - 1, if keeps_backoffs { backoff.to_bits() } else { 0 });
        }
        let unknown = word == WordId::UNKNOWN;
        (Score { log10_prob, ngram_length: longest as u8, unknown }, next)
    }

    /// The keys of the words in a state of one of KenLM's files, the last first.
    #[inline(always)]
    pub(super) fn history<'a>(&self, state: &'a State) -> &'a [u32] {
        &state.fields[1..=(state.fields[0] as usize).min(self.order() - 1)]
    }

    /// The contexts of `state`, the shortest first. One that was not seen has no children.
    pub(super) fn contexts(&self, state: &State) -> impl Iterator<Item = Node> {
        let slots = (0..self.order() - 1).zip(state.slots());
        slots.map(|(depth, slot)| self.node(depth, slot).unwrap_or_default())
    }
}
