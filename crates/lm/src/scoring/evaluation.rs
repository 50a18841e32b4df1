//! Cross-entropy and perplexity.

use std::f64::consts::LOG2_10;
use std::ops::{AddAssign, Range};

use super::batch::FIRST;
use super::{Batch, LanguageModel};
use crate::parallel::in_order;
use crate::text::Cut;
use crate::{Result, Text};

/// How well a model predicts some text. With no tokens, the averages are NaN.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Evaluation {
    sentences: u64,
    words: u64,
    tokens: u64,
    unknown: u64,
    impossible: u64,
    /// The sums for known and for unknown tokens.
    log10_probs: [f64; 2],
    /// Only [`Documents`](crate::Documents) measures these.
    pub(crate) repeats: u64,
    pub(crate) log10_context_gain: f64,
    pub(crate) log10_difference: Option<f64>,
}

impl Evaluation {
    /// How many lines had words.
    pub fn sentences(&self) -> u64 {
        self.sentences
    }

    /// How many words the text has, without sentence markers.
    pub fn words(&self) -> u64 {
        self.words
    }

    /// How many tokens were scored, `</s>` among them.
    pub fn tokens(&self) -> u64 {
        self.tokens
    }

    /// How many of the scored tokens were `<unk>`, in the text or for lack of the word.
    pub fn unknown_words(&self) -> u64 {
        self.unknown
    }

    /// The unknown words as a share of all words.
    pub fn unknown_share(&self) -> f64 {
        self.unknown as f64 / self.words as f64
    }

    /// How many tokens had probability zero. One is enough to make the entropy infinite.
    pub fn impossible_tokens(&self) -> u64 {
        self.impossible
    }

    /// The base-10 logarithm of the text's probability.
    pub fn log10_prob(&self) -> f64 {
        self.log10_probs[0] + self.log10_probs[1]
    }

    /// The cross-entropy.
    pub fn bits_per_token(&self) -> f64 {
        0.0 - self.log10_prob() * LOG2_10 / self.tokens as f64
    }

    /// Two to the power of the cross-entropy.
    pub fn perplexity(&self) -> f64 {
        self.bits_per_token().exp2()
    }

    /// The perplexity of the known tokens alone.
    pub fn perplexity_of_known(&self) -> f64 {
        (-self.log10_probs[0] * LOG2_10 / (self.tokens - self.unknown) as f64).exp2()
    }

    /// The share of a [document](crate::Documents)'s tokens that end a trigram that it has had within the last
    /// few thousand tokens. Text that repeats itself can have a low perplexity, and this gives it away.
    pub fn repetition(&self) -> f64 {
        self.repeats as f64 / self.tokens as f64
    }

    /// How many bits a token of a [document](crate::Documents) takes fewer than it would under the model's
    /// unigrams alone. That shows whether the words are in a natural order, however rare they are.
    pub fn context_gain(&self) -> f64 {
        self.log10_context_gain * LOG2_10 / self.tokens as f64
    }

    /// The cross-entropy less that under the [second model](crate::Documents::against), in bits a token (Moore and
    /// Lewis, 2010). It is negative where the first model fits better.
    ///
    /// A small model finds any unknown word likelier than a large one does, and would prefer gibberish. So a word
    /// that the first model lacks gets half the probability that the second gives it.
    pub fn cross_entropy_difference(&self) -> Option<f64> {
        Some(self.log10_difference? * LOG2_10 / self.tokens as f64)
    }
}

impl AddAssign for Evaluation {
    fn add_assign(&mut self, other: Self) {
        self.sentences += other.sentences;
        self.words += other.words;
        self.tokens += other.tokens;
        self.unknown += other.unknown;
        self.impossible += other.impossible;
        self.log10_probs[0] += other.log10_probs[0];
        self.log10_probs[1] += other.log10_probs[1];
        self.repeats += other.repeats;
        self.log10_context_gain += other.log10_context_gain;
        if let Some(difference) = other.log10_difference {
            *self.log10_difference.get_or_insert(0.0) += difference;
        }
    }
}

impl Evaluation {
    pub(super) fn of(model: &impl LanguageModel, text: &Text) -> Result<Self> {
        let convention = Convention::of_literature(model);
        let mut total = Evaluation::default();
        in_order(
            rayon::current_num_threads(),
            text.blocks(Cut::Lines),
            |block| {
                let bytes = block?.bytes;
                let mut batch = Batch::new(model, bytes.len() / 3);
                batch.add_text(&bytes, false);
                batch.score(model);
                model.check_scores()?;
                Ok(batch.evaluate(0..batch.len(), convention))
            },
            |part| {
                total += part;
                Result::Ok(())
            },
        )?;
        if total.tokens == 0 { Err(text.empty("score")) } else { Ok(total) }
    }
}

/// How scores are pooled.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Convention {
    /// Whether what starts a sentence is scored. `<s>` never is.
    pub scores_first: bool,
    /// An unknown word's share of the probability of `<unk>`.
    pub log10_unknown_share: f64,
}

impl Convention {
    pub fn of_literature(model: &impl LanguageModel) -> Self {
        let scores_first = model.vocabulary().start_marker().is_none() && !model.uses_context();
        Self { scores_first, log10_unknown_share: 0.0 }
    }
}

impl Batch<'_> {
    /// Pools the scores of the whole sentences in `range`.
    pub(crate) fn evaluate(&self, range: Range<usize>, convention: Convention) -> Evaluation {
        let mut pooled = Evaluation::default();
        let (mut known_sum, mut unknown_sum) = (0.0, 0.0);
        for (&word, score) in self.words[range.clone()].iter().zip(&self.scores[range.clone()]) {
            let is_first = word & FIRST != 0;
            let counts = convention.scores_first | !is_first;
            let masked = |keep: bool| {
                f32::from_bits(score.log10_prob.to_bits() & u32::from(keep).wrapping_neg())
            };
            pooled.sentences += u64::from(is_first);
            pooled.unknown += u64::from(counts & score.unknown);
            known_sum += f64::from(masked(counts & !score.unknown));
            unknown_sum += f64::from(masked(counts & score.unknown));
        }
        if known_sum + unknown_sum == f64::NEG_INFINITY {
            let scored = self.words[range.clone()].iter().zip(&self.scores[range.clone()]);
            let scored = scored.filter(|(word, _)| convention.scores_first || *word & FIRST == 0);
            pooled.impossible =
                scored.filter(|(_, score)| score.log10_prob == f32::NEG_INFINITY).count() as u64;
        }
        let all = range.len() as u64;
        pooled.words = all - if self.has_markers() { 2 * pooled.sentences } else { 0 };
        pooled.tokens = all - if convention.scores_first { 0 } else { pooled.sentences };
        pooled.log10_probs =
            [known_sum, unknown_sum + pooled.unknown as f64 * convention.log10_unknown_share];
        pooled
    }
}
