//! The likeliest next words.

use super::{Model, State};
use crate::scoring::likeliest_first;
use crate::{Warning, WordId};

impl Model {
    /// A warning for each token of a prompt that is not in the vocabulary.
    pub fn prompt_warnings(&self, prompt: impl AsRef<[u8]>) -> Vec<Warning> {
        let tokens = self.info.tokenizer.tokenize(prompt).into_iter();
        let unknown = tokens.filter(|token| self.word_id(token) == WordId::UNKNOWN);
        unknown
            .map(|token| Warning::UnknownInPrompt(String::from_utf8_lossy(&token).into()))
            .collect()
    }

    /// The log10 probability of each word after `state`, by id, for all words but `<s>`. It takes
    /// time in proportion to the vocabulary.
    pub fn next_log10_probs(&self, state: State) -> Vec<f32> {
        let scramble = self.vocabulary.keys;
        let unigram =
            |id| self.tables[0].node(scramble.key(WordId(id))).unwrap_or_default().log10_prob;
        let mut probs: Vec<f32> = (0..self.vocabulary.predictable() as u32).map(unigram).collect();
        for (context, table) in self.contexts(&state).zip(&self.tables[1..]) {
            if let Some(floor) = self.floor {
                probs.fill(floor);
            }
            probs.iter_mut().for_each(|prob| *prob += context.log10_backoff);
            let words = table
                .children(context.children)
                .filter(|&(key, _)| (key as usize) < self.vocabulary.len());
            for (key, node) in words {
                if let Some(prob) = probs.get_mut(scramble.id(key).0 as usize) {
                    *prob = node.log10_prob;
                }
            }
        }
        probs
    }

    /// The `count` likeliest words after `state` with their log10 probabilities, the likeliest
    /// first and ties by id. Words of probability zero are left out.
    pub fn top_next(&self, state: State, count: usize) -> Vec<(WordId, f32)> {
        let mut best = Vec::new();
        let mut bar = f32::NEG_INFINITY;
        for (id, prob) in (0..).zip(self.next_log10_probs(state)) {
            if prob > bar {
                best.push((WordId(id), prob));
                // Thinning the list now and then raises the bar, which few words pass after that.
                if best.len() > count.saturating_mul(2) {
                    bar = best.select_nth_unstable_by(count, likeliest_first).1.1;
                    best.truncate(count);
                }
            }
        }
        best.sort_unstable_by(likeliest_first);
        best.truncate(count);
        best
    }
}
