//! Scoring one word at a time.

use std::hint::select_unpredictable;

use wide::u32x16;

use super::Model;
use super::table::{Node, Siblings, Table};
use crate::{MAX_ORDER, Score, WordId};

/// All that a model needs to know of the words so far, in 64 bytes.
///
/// It drops the words that can no longer matter, so equal states give equal scores from then on,
/// and a decoder can merge them. It has a meaning only for the model that made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// How many contexts there are, and then the slots of the last word, the last two words and
    /// so on. Each is stored plus one, so that 0 is a context that is not in the model.
    fields: [u32; MAX_ORDER],
}

impl State {
    /// The state that knows of no words, in which a word scores as a unigram.
    pub const EMPTY: Self = Self { fields: [0; MAX_ORDER] };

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

        // Memory for all orders is asked for first, so that the waits overlap.
        self.tables[0].prefetch_record(key);
        let mut contexts = [(Siblings::default(), 0.0); MAX_ORDER - 1];
        let mut count = 0;
        let tables = self.tables[1..].iter();
        for ((context, table), kept) in self.contexts(&state).zip(tables).zip(&mut contexts) {
            table.prefetch_window(context.children.window(fraction), context.children.len);
            *kept = (context.children, context.log10_backoff);
            count += 1;
        }

        let (mut next, mut next_count) = (State::EMPTY, 0);
        let mut remember = |length: usize, slot: u32, node: Node| {
            let Some(longer) = self.tables.get(length) else { return };
            longer.prefetch_small(node.children);
            next.set(length, select_unpredictable(node.is_context(), slot.wrapping_add(1), 0));
            next_count = select_unpredictable(node.is_context(), length, next_count);
        };
        let unigram = self.tables[0].node(key).unwrap_or_default();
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
            let Some((slot, node)) = self.tables[depth].find(family, key, fraction) else {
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

    /// The contexts of `state`, the shortest first. One that was not seen has no children.
    #[inline(always)]
    pub(super) fn contexts(&self, state: &State) -> impl Iterator<Item = Node> {
        let slots = state.fields[1..].iter().take(state.fields[0] as usize);
        let node = |(slot, table): (&u32, &Table)| table.node(slot.wrapping_sub(1));
        slots.zip(&self.tables).map(move |context| node(context).unwrap_or_default())
    }
}
