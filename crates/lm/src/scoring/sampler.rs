//! Drawing words from any model.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::f64::consts::LN_10;
use std::fmt;
use std::sync::{Arc, Mutex};

use rand::{Rng, RngExt};

use super::LanguageModel;
use crate::error::require;
use crate::parallel::lock;
use crate::{Model, Result, WordId};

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
///
/// With an n-gram model, it remembers the words of the large contexts that it meets, in up to 140 MB beside 16 bytes for
/// each word of the vocabulary. So keep one for many draws. Clones share that memory.
pub struct Sampler<'a, M = Model> {
    model: &'a M,
    sampling: Sampling,
}

/// A [`Sampler`]'s settings, for [`LanguageModel::draw`].
#[derive(Clone)]
pub struct Sampling {
    temperature: f64,
    top_k: Option<usize>,
    remembered: Arc<Mutex<Remembered>>,
}

#[derive(Default)]
struct Remembered {
    /// By depth and first slot.
    choices: HashMap<(usize, u32), Arc<Choices>>,
    words: usize,
}

/// Words to draw from, with their log10 probabilities.
pub(crate) struct Choices {
    pub words: Vec<(WordId, f32)>,
    /// The greatest of the probabilities.
    pub top: f32,
    /// The running sums of the words' weights, in units of the greatest.
    pub sums: Vec<f64>,
}

const MOST_REMEMBERED_WORDS: usize = 1 << 23;

impl<'a, M: LanguageModel> Sampler<'a, M> {
    /// A sampler of the model's own distribution.
    pub fn new(model: &'a M) -> Self {
        Self {
            model,
            sampling: Sampling { temperature: 1.0, top_k: None, remembered: Arc::default() },
        }
    }

    /// Raises each probability to the power `1 / temperature`. Below 1 that favours likely words.
    pub fn temperature(self, temperature: f64) -> Result<Self> {
        require(temperature > 0.0 && temperature.is_finite(), || {
            format!(
                "the temperature is {temperature}; it must be above 0, and a top-k of 1 is greedy"
            )
        })?;
        Ok(Self {
            sampling: Sampling { temperature, remembered: Arc::default(), ..self.sampling },
            ..self
        })
    }

    /// Draws from the `k` likeliest words only.
    pub fn top_k(self, k: usize) -> Result<Self> {
        require(k > 0, || "top-k is 0; it must be at least 1".into())?;
        Ok(Self { sampling: Sampling { top_k: Some(k), ..self.sampling }, ..self })
    }

    /// Draws the word after `state`. `None` if every word has probability zero there.
    pub fn next(&self, state: M::State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        self.model.draw(&state, &self.sampling, rng)
    }

    /// Draws words from `state` on, up to `</s>`, which is left out, or `max_words`.
    pub fn sentence(
        &self,
        mut state: M::State,
        max_words: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Vec<WordId> {
        let draw = || {
            let word = self
                .model
                .draw(&state, &self.sampling, rng)
                .filter(|&word| Some(word) != self.model.vocabulary().end_marker())?;
            state = self.model.score_word(&state, word).1;
            Some(word)
        };
        std::iter::from_fn(draw).take(max_words).collect()
    }
}

impl<M> Clone for Sampler<'_, M> {
    fn clone(&self) -> Self {
        Self { model: self.model, sampling: self.sampling.clone() }
    }
}

impl<M> fmt::Debug for Sampler<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sampler")
            .field("temperature", &self.sampling.temperature)
            .field("top_k", &self.sampling.top_k)
            .finish_non_exhaustive()
    }
}

impl Sampling {
    /// Each probability is raised to the power `1 / temperature`.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// How many of the likeliest words may be drawn, if not all.
    pub fn top_k(&self) -> Option<usize> {
        self.top_k
    }

    /// Draws a word with these settings, given the log10 probability of each by id.
    pub fn draw_from(
        &self,
        log10_probs: Vec<f32>,
        rng: &mut (impl Rng + ?Sized),
    ) -> Option<WordId> {
        let mut words: Vec<_> = (0..).map(WordId).zip(log10_probs).collect();
        if let Some(k) = self.top_k.filter(|&k| k < words.len()) {
            words.select_nth_unstable_by(k, likeliest_first);
            words.truncate(k);
            words.sort_unstable_by(likeliest_first);
        }
        Choices::new(words, self.temperature).draw(rng)
    }

    /// The choices that `make` gives for a context, remembered under its depth and first slot.
    pub(crate) fn remembered(
        &self,
        key: (usize, u32),
        make: impl FnOnce() -> Choices,
    ) -> Arc<Choices> {
        if let Some(choices) = lock(&self.remembered).choices.get(&key) {
            return choices.clone();
        }
        let (choices, mut remembered) = (Arc::new(make()), lock(&self.remembered));
        if key.0 == 0 || remembered.words < MOST_REMEMBERED_WORDS {
            remembered.words += if key.0 == 0 { 0 } else { choices.words.len() };
            remembered.choices.insert(key, choices.clone());
        }
        choices
    }
}

impl Choices {
    pub fn new(words: Vec<(WordId, f32)>, temperature: f64) -> Self {
        let top = words.iter().map(|word| word.1).fold(f32::NEG_INFINITY, f32::max);
        let sums = running_sums(words.iter().map(|word| weight(word.1 - top, temperature)));
        Self { words, top, sums }
    }

    pub fn draw(&self, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        Some(self.words[draw_index(&self.sums, rng)?].0)
    }
}

pub(crate) fn weight(log10_prob: f32, temperature: f64) -> f64 {
    ((f64::from(log10_prob) * LN_10 / temperature) as f32).exp().into()
}

pub(crate) fn running_sums(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sum = 0.0;
    let add = |weight| {
        sum += weight;
        sum
    };
    weights.map(add).collect()
}

/// An index, in proportion to the steps of `sums`. `None` unless their total is finite and above 0.
pub(crate) fn draw_index(sums: &[f64], rng: &mut (impl Rng + ?Sized)) -> Option<usize> {
    let drawn = rng.random::<f64>() * sums.last().filter(|total| total.is_finite())?;
    Some(sums.partition_point(|&sum| sum <= drawn)).filter(|&index| index < sums.len())
}

/// Orders words by falling probability, and ties by id.
pub(crate) fn likeliest_first(a: &(WordId, f32), b: &(WordId, f32)) -> Ordering {
    b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
}
