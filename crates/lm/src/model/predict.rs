//! The likeliest next words.

use super::{Model, State};
use crate::scoring::likeliest_first;
use crate::{Error, Result, Warning, WordId};

impl Model {
    /// Fails if the model [has no words](crate::Vocabulary::has_words) to predict or to list.
    pub fn require_words(&self) -> Result<()> {
        let problem = "it was built with `build_binary -v`, which leaves the words out, so it can only \
                       score text";
        self.vocabulary.has_words().then_some(()).ok_or_else(|| Error::format(&self.path, problem))
    }

    /// A warning for each token of a prompt that is not in the vocabulary.
    pub fn prompt_warnings(&self, prompt: impl AsRef<[u8]>) -> Vec<Warning> {
        let tokens = self.info.tokenizer.tokenize(prompt).into_iter();
        let unknown = tokens.filter(|token| self.vocabulary.id(token) == WordId::UNKNOWN);
        unknown
            .map(|token| Warning::UnknownInPrompt(String::from_utf8_lossy(&token).into()))
            .collect()
    }

    /// The log10 probability of each word after `state`, by id, for all words but `<s>`. It takes
    /// time in proportion to the vocabulary.
    pub fn next_log10_probs(&self, state: State) -> Vec<f32> {
        let ids = (0..self.vocabulary.predictable() as u32).map(WordId);
        if self.is_kenlm() {
            return ids.map(|id| self.score(state, id).0.log10_prob).collect();
        }
        let mut probs = Vec::from_iter(ids.map(|id| self.unigram_log10_prob(id)));
        for (depth, context) in (1..).zip(self.contexts(&state)) {
            if let Some(floor) = self.floor {
                probs.fill(floor);
            }
            probs.iter_mut().for_each(|prob| *prob += context.log10_backoff);
            let mut children = Vec::new();
            self.add_children(depth, context.children, &mut children);
            for (key, node) in children {
                if let Some(prob) = probs.get_mut(self.vocabulary.keys.id(key).0 as usize) {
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
