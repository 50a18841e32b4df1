//! Linear interpolation of models, as one backoff model.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;

use super::{Order, exp10, normalize};
use crate::arpa::NEVER;
use crate::assemble::rows::{self, Row, row};
use crate::error::require;
use crate::estimate::WeightedLevel;
use crate::info::Unseen;
use crate::parallel::pieces;
use crate::scoring::{Convention, FIRST, tokenization};
use crate::stop::Stop;
use crate::storage::Budget;
use crate::stored::Target;
use crate::text::Cut;
use crate::trie::{self, Edge, check_size};
use crate::vocabulary::{Lexicon, Word};
use crate::{
    Batch, Estimate, Info, LanguageModel, MAX_TUNING_TOKENS, Model, Result, Text, Vocabulary,
    WordId,
};

/// Mixes models into one, in memory.
///
/// The mixture has the words and the n-grams of all of them. Each n-gram gets the weighted sum of the models'
/// probabilities, in which a word that a model lacks counts 0, and the backoffs are then set so that all sums
/// are 1. That is the static interpolation of SRILM.
///
/// ```
/// use lm::{Mixer, Text, Trainer};
///
/// let fit = |text| Trainer::new(2).fit(&Text::new(text));
/// let models = [fit("the tide turns\nthe tide is high")?, fit("the wind drops")?];
/// let mixture = Mixer::new(&models).tune_on(Text::new("the tide is high\nthe tide drops")).mix()?;
/// assert!(mixture.weights[0] > mixture.weights[1]);
/// assert_eq!(mixture.model.vocabulary().len(), 10);
/// # Ok::<(), lm::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Mixer<'a> {
    models: &'a [Model],
    weights: Option<Vec<f64>>,
    held_out: Option<Text<'a>>,
    stop: Stop,
}

/// The result of [`Mixer::mix`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mixture {
    /// The one model.
    pub model: Model,
    /// The weight of each model that went in. They sum to 1.
    pub weights: Vec<f64>,
    /// The new model's [perplexity](Model::evaluate) on the held-out text, if there was one.
    pub perplexity: Option<f64>,
}

/// One of the models, with its id for each word of the mixture.
struct Component<'a> {
    model: &'a Model,
    ids: Vec<WordId>,
}

impl<'a> Mixer<'a> {
    /// Mixes `models`, at equal weights unless others are given or tuned. They may differ in their words and
    /// their order, but not in their tokenizer or their sentence markers.
    pub fn new(models: &'a [Model]) -> Self {
        Self { models, weights: None, held_out: None, stop: Stop::default() }
    }

    /// Gives each model a weight above 0. They are scaled to sum to 1.
    pub fn weights(self, weights: Vec<f64>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Takes the weights under which the first [`MAX_TUNING_TOKENS`] of `held_out` are likeliest, by EM.
    pub fn tune_on(self, held_out: Text<'a>) -> Self {
        Self { held_out: Some(held_out), ..self }
    }

    /// Makes the work fail with [`Error::Cancelled`](crate::Error::Cancelled) soon after another
    /// thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// [Mixes](Self::mix) the models, and [saves](Model::save) the result.
    pub fn mix_and_save(&self, path: impl AsRef<Path>) -> Result<Mixture> {
        self.held_out.iter().try_for_each(|text| text.protect_from(path.as_ref()))?;
        let (target, mixture) = (Target::create(path.as_ref())?, self.mix()?);
        mixture.model.write(target, Budget::unlimited(self.stop.clone())).map(|()| mixture)
    }

    /// Mixes the models, and holds the result in memory.
    pub fn mix(&self) -> Result<Mixture> {
        self.check()?;
        let (budget, first) = (Budget::unlimited(self.stop.clone()), self.models[0].info());
        let vocabulary = all_words(self.models)?;
        let components = Vec::from_iter(self.models.iter().map(|model| {
            let ids = vocabulary.iter().map(|(_, word)| model.vocabulary().id(word)).collect();
            Component { model, ids }
        }));
        let mut weights = self.weights.clone().unwrap_or_else(|| vec![1.0; components.len()]);
        scale_to_one(&mut weights);
        let mut held_out = Batch::of(&vocabulary, first.tokenizer, 0);
        if let Some(text) = &self.held_out {
            for block in text.blocks(Cut::Lines) {
                held_out.add_text(&block?.bytes, false);
            }
            if held_out.len() == 0 {
                return Err(text.empty("tune on"));
            }
            tune(&mut weights, &components, &held_out, &self.stop)?;
        }

        let levels = all_ngrams(self.models, &vocabulary, &budget)?;
        let order = |depth: usize| {
            let log10_probs = mixed_probs(&levels[..=depth], &vocabulary, &components, &weights)?;
            Ok(Order { log10_probs, ..Order::of(&levels[depth])? })
        };
        let orders = (0..levels.len()).map(order).collect::<Result<_>>()?;
        drop(levels);
        let info = Info {
            tokenizer: first.tokenizer,
            sentence_markers: first.sentence_markers,
            smoothing: Some("mixture".into()),
            counted_unknown: Some(self.models.iter().any(|model| model.unknown_word().is_class)),
            ..Info::foreign(Vec::new())
        };
        let layers = normalize(orders, &budget)?;
        let model = Estimate::from_layers(info, vocabulary.clone(), layers, budget).to_model()?;
        self.models.iter().try_for_each(Model::check_unchanged)?;
        held_out.score(&model);
        let evaluation = held_out.evaluate(0..held_out.len(), Convention::of_literature(&model));
        Ok(Mixture {
            model,
            weights,
            perplexity: self.held_out.is_some().then(|| evaluation.perplexity()),
        })
    }

    fn check(&self) -> Result<()> {
        let count = self.models.len();
        require(count >= 2, || format!("mixing needs at least two models, and has {count}"))?;
        for model in self.models {
            let (name, first) = (model.path.display(), &self.models[0]);
            require(model.info().unseen == Unseen::BacksOff, || {
                format!(
                    "{name} does not back off, so it cannot be mixed; train it with another method"
                )
            })?;
            require(tokenization(model) == tokenization(first), || {
                let (own, other) = (tokenization(model), tokenization(first));
                format!("{name} has {own}, but the first model has {other}; train them alike")
            })?;
            model.require_words()?;
        }
        let Some(weights) = &self.weights else { return Ok(()) };
        require(self.held_out.is_none(), || {
            "give the weights or a text to tune them on, not both".into()
        })?;
        let total: f64 = weights.iter().sum();
        require(
            weights.len() == count
                && weights.iter().all(|&weight| weight > 0.0)
                && total.is_finite(),
            || {
                format!(
                    "the weights are {weights:?}; give one above 0 for each of the {count} models"
                )
            },
        )
    }
}

impl Component<'_> {
    /// The probability of each of some `words` of the mixture that `is_wanted`.
    fn probs(&self, words: &[u32], is_wanted: impl Fn(usize) -> bool) -> Vec<f64> {
        let own = Vec::from_iter(
            words.iter().map(|&word| self.ids[(word & !FIRST) as usize].0 | word & FIRST),
        );
        let scored = words.iter().zip(self.model.score_together(&own)).enumerate();
        let prob = |(_, (&word, score)): (usize, (&u32, crate::Score))| {
            let is_lacking = score.is_unknown() && word & !FIRST != WordId::UNKNOWN.0;
            if is_lacking { 0.0 } else { exp10(score.log10_prob()) }
        };
        scored.filter(|(at, _)| is_wanted(*at)).map(prob).collect()
    }
}

fn scale_to_one(weights: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

fn tune(
    weights: &mut [f64],
    components: &[Component],
    held_out: &Batch,
    stop: &Stop,
) -> Result<()> {
    const MOST_STEPS: usize = 2000;
    let words = &held_out.words[..held_out.len().min(MAX_TUNING_TOKENS)];
    let is_scored = |at: usize| words[at] & FIRST == 0 || !held_out.has_markers();
    let probs =
        Vec::from_iter(components.iter().map(|component| component.probs(words, is_scored)));
    for _ in 0..MOST_STEPS {
        stop.check()?;
        // A share of one token keeps a word that only one model has possible.
        let mut shares = vec![0.01; weights.len()];
        for token in 0..probs[0].len() {
            let parts = probs.iter().zip(&*weights).map(|(probs, weight)| probs[token] * weight);
            let total = parts.clone().sum::<f64>().max(f64::MIN_POSITIVE);
            shares.iter_mut().zip(parts).for_each(|(share, part)| *share += part / total);
        }
        scale_to_one(&mut shares);
        let has_settled = shares.iter().zip(&*weights).all(|(new, old)| (new - old).abs() < 1e-6);
        weights.copy_from_slice(&shares);
        if has_settled {
            break;
        }
    }
    Ok(())
}

fn all_words(models: &[Model]) -> Result<Vocabulary> {
    let (markers, mut lexicon) = (models[0].info().sentence_markers, Lexicon::with_room(0));
    let ordinary = |model: &Model| model.vocabulary().len() - if markers { 2 } else { 0 };
    let words = models.iter().flat_map(|model| model.vocabulary().iter().take(ordinary(model)));
    for (_, word) in words.chain(models[0].vocabulary().iter().skip(ordinary(&models[0]))) {
        lexicon.intern(Word::new(word))?;
    }
    Ok(Vocabulary::new(lexicon.freeze(), markers))
}

/// The trie of the n-grams that any of `models` has. Its weights are 0.
fn all_ngrams(
    models: &[Model],
    vocabulary: &Vocabulary,
    budget: &Arc<Budget>,
) -> Result<Vec<WeightedLevel>> {
    let unpacked =
        models.iter().map(|model| model.unpack(budget.clone())).collect::<Result<Vec<_>>>()?;
    let keys = Vec::from_iter(models.iter().map(Model::vocabulary).map(|own| {
        let key = |key| vocabulary.key(vocabulary.id(own.word(own.keys.id(key))));
        Vec::from_iter((0..own.len() as u32).map(key))
    }));
    // For each model, where its n-grams of the last order are in the new trie.
    let (mut places, mut levels) = (vec![vec![0]; models.len()], Vec::<WeightedLevel>::new());
    for depth in 0..models.iter().map(Model::order).max().unwrap_or(0) {
        let mut edges: Vec<Vec<Edge>> = vec![Vec::new(); models.len()];
        for (index, estimate) in unpacked.iter().enumerate() {
            let Some(WeightedLevel { level, .. }) = estimate.layers.get(depth) else { continue };
            let (parents, own) =
                (level.parents_of(0..level.len())?, level.keys.read(0..level.len())?);
            let edge = |(parent, &key): (u32, &u32)| {
                [places[index][parent as usize], keys[index][key as usize]]
            };
            edges[index] = parents.into_iter().zip(&*own).map(edge).collect();
        }
        let mut all: Vec<Row> = edges.iter().flatten().map(|&edge| row(edge, [0.0; 2])).collect();
        rows::sort(&mut all);
        all.dedup();
        check_size(depth + 1, all.len())?;
        let level =
            rows::layer(&all, levels.last().map_or(1, |last| last.level.len()), true, budget)?;
        places = edges.par_iter().map(|edges| rows::find(&level, edges)).collect::<Result<_>>()?;
        levels.push(level);
    }
    Ok(levels)
}

/// The log10 probability of each n-gram of the last of `levels`.
fn mixed_probs(
    levels: &[WeightedLevel],
    vocabulary: &Vocabulary,
    components: &[Component],
    weights: &[f64],
) -> Result<Vec<f32>> {
    let order = levels.len();
    let of_piece = |ngrams: std::ops::Range<usize>| {
        let mut sums = vec![0.0; ngrams.len()];
        let levels = levels.iter().map(|layer| &*layer.level);
        let mut words = trie::spell(levels, ngrams, |key| vocabulary.keys.id(key).0)?;
        words.iter_mut().step_by(order).for_each(|first| *first |= FIRST);
        for (component, weight) in components.iter().zip(weights) {
            let probs = component.probs(&words, |at| at % order == order - 1);
            sums.iter_mut().zip(probs).for_each(|(sum, prob)| *sum += weight * prob);
        }
        Ok(Vec::from_iter(sums.into_iter().map(|sum: f64| (sum.log10() as f32).clamp(NEVER, 0.0))))
    };
    let parts = Vec::from_iter(pieces(0..levels[order - 1].level.len(), 1 << 13));
    Ok(parts.into_par_iter().map(of_piece).collect::<Result<Vec<_>>>()?.concat())
}
