//! The likeliest next words, and sampling.

use std::f64::consts::LN_10;

use rand::Rng;

use super::{Model, State};
use crate::error::require;
use crate::{Result, WordId};

impl Model {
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
        let order = |a: &(WordId, f32), b: &(WordId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let mut best = Vec::new();
        let mut bar = f32::NEG_INFINITY;
        for (id, prob) in (0..).zip(self.next_log10_probs(state)) {
            if prob > bar {
                best.push((WordId(id), prob));
                // Thinning the list now and then raises the bar, which few words pass after that.
                if best.len() > count.saturating_mul(2) {
                    bar = best.select_nth_unstable_by(count, order).1.1;
                    best.truncate(count);
                }
            }
        }
        best.sort_unstable_by(order);
        best.truncate(count);
        best
    }
}

/// Draws words from a model.
///
/// ```
/// use rand::SeedableRng;
///
/// let model = lm::Trainer::new(3).fit(&lm::Text::new("the tide turns at noon"))?;
/// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(7);
/// let greedy = lm::Sampler::new(&model).top_k(1)?;
/// let words = greedy.sentence(model.state_after("the tide"), 20, &mut rng);
/// assert_eq!(words, model.word_ids("turns at noon"));
/// # Ok::<(), lm::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Sampler<'a> {
    model: &'a Model,
    temperature: f64,
    top_k: Option<usize>,
}

impl<'a> Sampler<'a> {
    /// A sampler of the model's own distribution.
    pub fn new(model: &'a Model) -> Self {
        Self { model, temperature: 1.0, top_k: None }
    }

    /// Raises each probability to the power `1 / temperature`. Below 1 that favours likely words.
    pub fn temperature(self, temperature: f64) -> Result<Self> {
        require(temperature > 0.0 && temperature.is_finite(), || {
            format!(
                "the temperature is {temperature}; it must be above 0, and a top-k of 1 is greedy"
            )
        })?;
        Ok(Self { temperature, ..self })
    }

    /// Draws from the `k` likeliest words only.
    pub fn top_k(self, k: usize) -> Result<Self> {
        require(k > 0, || "top-k is 0; it must be at least 1".into())?;
        Ok(Self { top_k: Some(k), ..self })
    }

    /// Draws the word after `state`. `None` if every word has probability zero there.
    pub fn next(&self, state: State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        let words = match self.top_k {
            Some(k) => self.model.top_next(state, k),
            None => (0..).map(WordId).zip(self.model.next_log10_probs(state)).collect(),
        };
        let top = words.iter().map(|word| word.1).fold(f32::NEG_INFINITY, f32::max);
        let weight = |prob: f32| ((f64::from(prob - top) * LN_10 / self.temperature) as f32).exp();
        let add = |sum: &mut f64, &(_, prob): &(WordId, f32)| {
            *sum += f64::from(weight(prob));
            Some(*sum)
        };
        let sums: Vec<f64> = words.iter().scan(0.0, add).collect();
        let drawn = rng.random::<f64>() * sums.last().filter(|total| total.is_finite())?;
        words.get(sums.partition_point(|&sum| sum <= drawn)).map(|word| word.0)
    }

    /// Draws words from `state` on, up to `</s>`, which is left out, or `max_words`.
    pub fn sentence(
        &self,
        mut state: State,
        max_words: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Vec<WordId> {
        let draw = || {
            let word = self
                .next(state, rng)
                .filter(|&word| Some(word) != self.model.vocabulary.end_marker())?;
            state = self.model.score(state, word).1;
            Some(word)
        };
        std::iter::from_fn(draw).take(max_words).collect()
    }
}
