//! Drawing words, without a pass over the vocabulary for each.
//!
//! After a state, a word takes its probability from the longest context that lists it, scaled by the
//! backoffs of the longer ones. So a draw picks a context by its scaled mass and then one of its
//! words, and starts again if a longer context lists that word too. That is rejection sampling, and
//! exact.

use std::sync::Arc;

use rand::Rng;

use super::table::Siblings;
use super::{Model, State};
use crate::scoring::{Choices, draw_index, likeliest_first, running_sums, weight};
use crate::{Sampling, WordId};

pub(super) struct BackoffSampler<'a> {
    pub model: &'a Model,
    pub sampling: &'a Sampling,
}

/// The words of one context, the likeliest first.
struct Level {
    choices: Arc<Choices>,
    /// The sum of the longer contexts' backoffs.
    log10_scale: f32,
    ngram_length: usize,
}

/// A smaller family is sorted sooner than it is looked up.
const FEWEST_REMEMBERED_WORDS: u32 = 32;
/// With a low temperature or large backoffs, nearly every draw may be turned down.
const MOST_TRIES: usize = 200;

impl BackoffSampler<'_> {
    pub fn draw(&self, state: State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        match self.sampling.top_k() {
            Some(k) => {
                Choices::new(self.likeliest(state, k), self.sampling.temperature()).draw(rng)
            }
            None => self
                .by_rejection(state, rng)
                .or_else(|| self.sampling.draw_from(self.model.next_log10_probs(state), rng)),
        }
    }

    /// `None` if no draw was accepted.
    fn by_rejection(&self, state: State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        let levels = self.levels(state)?;
        let top = |level: &Level| level.choices.top + level.log10_scale;
        let greatest = levels.iter().map(top).fold(f32::NEG_INFINITY, f32::max);
        let sums = running_sums(levels.iter().map(|level| {
            level.choices.sums.last().unwrap_or(&0.0)
                * weight(top(level) - greatest, self.sampling.temperature())
        }));
        (0..MOST_TRIES).find_map(|_| {
            let level = &levels[draw_index(&sums, rng)?];
            let word = level.choices.draw(rng)?;
            (self.model.score(state, word).0.ngram_length() == level.ngram_length).then_some(word)
        })
    }

    /// What [`Model::top_next`] gives, from the head of each level.
    fn likeliest(&self, state: State, k: usize) -> Vec<(WordId, f32)> {
        let Some(levels) = self.levels(state) else { return self.model.top_next(state, k) };
        let mut best = Vec::new();
        for level in levels {
            let bar = best.get(k - 1).map_or(f32::NEG_INFINITY, |&(_, log10_prob)| log10_prob);
            let scored = level
                .choices
                .words
                .iter()
                .map(|&(word, _)| (word, self.model.score(state, word).0));
            let own = scored.filter(|(_, score)| score.ngram_length() == level.ngram_length);
            let own = own.map(|(word, score)| (word, score.log10_prob()));
            best.extend(own.take_while(|&(_, prob)| prob >= bar && prob.is_finite()).take(k));
            best.sort_unstable_by(likeliest_first);
            best.truncate(k);
        }
        best
    }

    /// The contexts of `state` that have words, the longest first. `None` for a method that does
    /// not back off, and for KenLM's files.
    fn levels(&self, state: State) -> Option<Vec<Level>> {
        (self.model.floor.is_none() && !self.model.is_kenlm()).then_some(())?;
        let mut families =
            vec![(Siblings { start: 0, len: self.model.vocabulary.len() as u32 }, 0.0)];
        let contexts = self.model.contexts(&state);
        families.extend(contexts.map(|context| (context.children, context.log10_backoff)));
        let (mut levels, mut log10_scale) = (Vec::new(), 0.0);
        for (depth, (family, log10_backoff)) in families.into_iter().enumerate().rev() {
            let choices = self.choices(depth, family);
            if choices.top > f32::NEG_INFINITY {
                levels.push(Level { choices, log10_scale, ngram_length: depth + 1 });
            }
            log10_scale += log10_backoff;
        }
        Some(levels)
    }

    fn choices(&self, depth: usize, family: Siblings) -> Arc<Choices> {
        if family.len < FEWEST_REMEMBERED_WORDS {
            return Arc::new(self.sorted(depth, family));
        }
        self.sampling.remembered((depth, family.start), || self.sorted(depth, family))
    }

    fn sorted(&self, depth: usize, family: Siblings) -> Choices {
        let (vocabulary, mut children) = (&self.model.vocabulary, Vec::new());
        self.model.add_children(depth, family, &mut children);
        let words =
            children.into_iter().map(|(key, node)| (vocabulary.keys.id(key), node.log10_prob));
        let mut words: Vec<_> =
            words.filter(|word| Some(word.0) != vocabulary.start_marker()).collect();
        words.sort_unstable_by(likeliest_first);
        Choices::new(words, self.sampling.temperature())
    }
}
