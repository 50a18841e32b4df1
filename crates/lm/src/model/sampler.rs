//! Drawing words, without a pass over the vocabulary for each.
//!
//! After a state, a word takes its probability from the longest context that lists it, scaled by the
//! backoffs of the longer ones. So a draw picks a context by its scaled mass and then one of its
//! words, and starts again if a longer context lists that word too. That is rejection sampling, and
//! exact.

use std::collections::HashMap;
use std::f64::consts::LN_10;
use std::fmt;
use std::sync::{Arc, Mutex};

use rand::{Rng, RngExt};

use super::predict::likeliest_first;
use super::table::Family;
use super::{Model, State};
use crate::error::require;
use crate::parallel::lock;
use crate::{Result, WordId};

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
/// It remembers the words of the large contexts that it meets, in up to 140 MB beside 16 bytes for
/// each word of the vocabulary. So keep one for many draws. Clones share that memory.
#[derive(Clone)]
pub struct Sampler<'a> {
    model: &'a Model,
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
struct Choices {
    words: Vec<(WordId, f32)>,
    /// The greatest of the probabilities.
    top: f32,
    /// The running sums of the words' weights, in units of the greatest.
    sums: Vec<f64>,
}

/// The words of one context, the likeliest first.
struct Level {
    choices: Arc<Choices>,
    /// The sum of the longer contexts' backoffs.
    log10_scale: f32,
    ngram_length: usize,
}

const MOST_REMEMBERED_WORDS: usize = 1 << 23;
/// A smaller family is sorted sooner than it is looked up.
const FEWEST_REMEMBERED_WORDS: u32 = 32;
/// With a low temperature or large backoffs, nearly every draw may be turned down.
const MOST_TRIES: usize = 200;

impl<'a> Sampler<'a> {
    /// A sampler of the model's own distribution.
    pub fn new(model: &'a Model) -> Self {
        Self { model, temperature: 1.0, top_k: None, remembered: Arc::default() }
    }

    /// Raises each probability to the power `1 / temperature`. Below 1 that favours likely words.
    pub fn temperature(self, temperature: f64) -> Result<Self> {
        require(temperature > 0.0 && temperature.is_finite(), || {
            format!(
                "the temperature is {temperature}; it must be above 0, and a top-k of 1 is greedy"
            )
        })?;
        Ok(Self { temperature, remembered: Arc::default(), ..self })
    }

    /// Draws from the `k` likeliest words only.
    pub fn top_k(self, k: usize) -> Result<Self> {
        require(k > 0, || "top-k is 0; it must be at least 1".into())?;
        Ok(Self { top_k: Some(k), ..self })
    }

    /// Draws the word after `state`. `None` if every word has probability zero there.
    pub fn next(&self, state: State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        let words = match self.top_k {
            Some(k) => self.likeliest(state, k),
            None => match self.by_rejection(state, rng) {
                Some(word) => return Some(word),
                None => (0..).map(WordId).zip(self.model.next_log10_probs(state)).collect(),
            },
        };
        Choices::new(words, self.temperature).draw(rng)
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

    /// `None` if no draw was accepted.
    fn by_rejection(&self, state: State, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        let levels = self.levels(state)?;
        let top = |level: &Level| level.choices.top + level.log10_scale;
        let greatest = levels.iter().map(top).fold(f32::NEG_INFINITY, f32::max);
        let sums = running_sums(levels.iter().map(|level| {
            level.choices.sums.last().unwrap_or(&0.0)
                * weight(top(level) - greatest, self.temperature)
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
    /// not back off.
    fn levels(&self, state: State) -> Option<Vec<Level>> {
        self.model.floor.is_none().then_some(())?;
        let mut families =
            vec![(Family { start: 0, len: self.model.vocabulary.len() as u32 }, 0.0)];
        let contexts = self.model.contexts(&state).take(self.model.order() - 1);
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

    fn choices(&self, depth: usize, family: Family) -> Arc<Choices> {
        let (key, is_large) = ((depth, family.start), family.len >= FEWEST_REMEMBERED_WORDS);
        if is_large && let Some(choices) = lock(&self.remembered).choices.get(&key) {
            return choices.clone();
        }
        let (vocabulary, mut children) = (&self.model.vocabulary, Vec::new());
        self.model.add_children(depth, family, &mut children);
        let words =
            children.into_iter().map(|(key, node)| (vocabulary.keys.id(key), node.log10_prob));
        let mut words: Vec<_> =
            words.filter(|word| Some(word.0) != vocabulary.start_marker()).collect();
        words.sort_unstable_by(likeliest_first);
        let choices = Arc::new(Choices::new(words, self.temperature));
        let mut remembered = lock(&self.remembered);
        if is_large && (depth == 0 || remembered.words < MOST_REMEMBERED_WORDS) {
            remembered.words += if depth == 0 { 0 } else { choices.words.len() };
            remembered.choices.insert(key, choices.clone());
        }
        choices
    }
}

impl fmt::Debug for Sampler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sampler")
            .field("temperature", &self.temperature)
            .field("top_k", &self.top_k)
            .finish_non_exhaustive()
    }
}

impl Choices {
    fn new(words: Vec<(WordId, f32)>, temperature: f64) -> Self {
        let top = words.iter().map(|word| word.1).fold(f32::NEG_INFINITY, f32::max);
        let sums = running_sums(words.iter().map(|word| weight(word.1 - top, temperature)));
        Self { words, top, sums }
    }

    fn draw(&self, rng: &mut (impl Rng + ?Sized)) -> Option<WordId> {
        Some(self.words[draw_index(&self.sums, rng)?].0)
    }
}

fn weight(log10_prob: f32, temperature: f64) -> f64 {
    ((f64::from(log10_prob) * LN_10 / temperature) as f32).exp().into()
}

fn running_sums(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sum = 0.0;
    let add = |weight| {
        sum += weight;
        sum
    };
    weights.map(add).collect()
}

/// An index, in proportion to the steps of `sums`. `None` unless their total is finite and above 0.
fn draw_index(sums: &[f64], rng: &mut (impl Rng + ?Sized)) -> Option<usize> {
    let drawn = rng.random::<f64>() * sums.last().filter(|total| total.is_finite())?;
    Some(sums.partition_point(|&sum| sum <= drawn)).filter(|&index| index < sums.len())
}
