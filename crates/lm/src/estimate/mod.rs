//! From counts to probabilities.

mod discounts;
mod evidence;
mod layer;
mod probabilities;
mod prune;
mod rule;
mod smoothing;
mod suffixes;
mod tune;

use std::fmt;
use std::sync::Arc;

pub(crate) use layer::{WeightedLevel, WeightedLevelBuilder};
pub use smoothing::Smoothing;
pub use tune::MAX_TUNING_TOKENS;

use crate::links::Gathered;
use crate::progress::Observer;
use crate::storage::{Budget, Column};
use crate::{Counts, Info, Result, Stage, Text, Vocabulary, Warning, WordId};
use evidence::Evidence;
use probabilities::Order;
use rule::Rule;

/// A trained model that is not yet laid out for scoring. It may be larger than the memory cap,
/// and [`save`](Self::save) stays under that cap.
pub struct Estimate {
    pub(crate) info: Info,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) layers: Vec<WeightedLevel>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) observer: Observer,
    fixed_discounts: Vec<usize>,
}

/// How counts are to be smoothed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Recipe<'a> {
    pub method: Smoothing,
    pub discount: Option<f64>,
    /// Thresholds from the unigrams up. The last serves all higher orders.
    pub prune: Vec<u64>,
    pub held_out: Option<Text<'a>>,
}

impl Estimate {
    /// How the model was made, and how large it is.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The orders for which the text gave no sound discounts, so that fixed ones were used: 0.5,
    /// 1 and 1.5 for counts of 1, 2 and 3. That is usual for a tiny text, for characters, and for
    /// the unigrams of a limited vocabulary.
    pub fn orders_with_fixed_discounts(&self) -> &[usize] {
        &self.fixed_discounts
    }

    /// What the user should know about the training.
    pub fn warnings(&self) -> Vec<Warning> {
        let fixed = Some(self.fixed_discounts.clone()).filter(|orders| !orders.is_empty());
        Vec::from_iter(fixed.map(Warning::FixedDiscounts))
    }

    /// A model whose weights are given. `info` gets the layers' sizes.
    pub(crate) fn from_layers(
        mut info: Info,
        vocabulary: Vocabulary,
        layers: Vec<WeightedLevel>,
        budget: Arc<Budget>,
    ) -> Self {
        info.ngrams = layers.iter().map(|layer| layer.level.len() as u64).collect();
        Self {
            info,
            vocabulary,
            layers,
            budget,
            observer: Observer::default(),
            fixed_discounts: Vec::new(),
        }
    }

    pub(crate) fn of(counts: &Counts, recipe: &Recipe, observer: &Observer) -> Result<Self> {
        let method = recipe.method;
        let mut evidence = Evidence::gather(counts, method, observer)?;
        let (mut parameters, mut fixed_discounts) = recipe.parameters(&evidence)?;
        if let Some(text) = &recipe.held_out {
            tune::tune(&evidence, method, text, &mut parameters, observer)?;
            fixed_discounts.clear();
        }

        let words = counts.vocabulary.predictable();
        let mut suffixes = std::mem::take(&mut evidence.suffixes).into_iter();
        let mut layers: Vec<WeightedLevel> = Vec::new();
        let mut lower_probs = Column::new(&counts.budget, 0)?;
        for (depth, level) in counts.levels.iter().enumerate() {
            observer.step(Stage::Estimating, depth, counts.order());
            let rule = Rule::new(method, &parameters[depth], words);
            let smoothed = if let Some(contexts) = layers.last_mut() {
                let suffixes = suffixes.next();
                let lower = match &suffixes {
                    Some(suffixes) => suffixes.gather(&lower_probs)?,
                    None => Gathered::Constant(1.0 / words as f64),
                };
                let prune_up_to = recipe.threshold(depth);
                let mut smoothed =
                    Order { evidence: &evidence, depth, rule, lower, prune_up_to }.smooth()?;
                std::mem::swap(&mut contexts.log10_backoffs, &mut smoothed.log10_backoffs);
                smoothed
            } else {
                probabilities::unigrams(&evidence, &rule)?
            };
            lower_probs = smoothed.probs;
            let (log10_probs, log10_backoffs) = (smoothed.log10_probs, smoothed.log10_backoffs);
            layers.push(WeightedLevel { level: level.clone(), log10_probs, log10_backoffs });
        }
        drop(evidence);
        if recipe.threshold(counts.order() - 1) > 0 {
            prune::prune(&mut layers, &counts.budget)?;
        }

        let info = Info {
            tokenizer: counts.tokenizer,
            sentence_markers: counts.vocabulary.start_marker().is_some(),
            smoothing: Some(method.name().into()),
            parameters,
            ngrams: Vec::new(),
            counted_unknown: Some(counts.count(&[WordId::UNKNOWN])? > 0),
            bits: None,
            unseen: method.unseen(),
        };
        let estimate =
            Self::from_layers(info, counts.vocabulary.clone(), layers, counts.budget.clone());
        Ok(Self { observer: observer.clone(), fixed_discounts, ..estimate })
    }
}

impl fmt::Debug for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Estimate").field("info", &self.info).finish_non_exhaustive()
    }
}

impl Recipe<'_> {
    pub fn threshold(&self, depth: usize) -> u64 {
        self.prune.get(depth).or(self.prune.last()).copied().unwrap_or(0)
    }

    /// Each order's parameters before tuning, and the orders whose discounts had to be fixed.
    fn parameters(&self, evidence: &Evidence) -> Result<(Vec<Vec<f64>>, Vec<usize>)> {
        let (mut all, mut fixed) = (Vec::new(), Vec::new());
        for depth in 0..evidence.raw.order() {
            all.push(match (self.method, self.discount) {
                (Smoothing::MaximumLikelihood | Smoothing::WittenBell, _) => Vec::new(),
                (Smoothing::Lidstone(given) | Smoothing::JelinekMercer(given), _)
                | (_, Some(given)) => vec![given],
                (method, None) => discounts::estimate(method, &evidence.counts_of_counts(depth)?)
                    .unwrap_or_else(|| {
                        fixed.push(depth + 1);
                        discounts::fixed(method)
                    }),
            });
        }
        Ok((all, fixed))
    }
}
