//! What a model says about itself.

use serde::{Deserialize, Serialize};

use crate::Tokenizer;

/// How a model was made, and how large it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Info {
    /// How text is split before it is scored.
    pub tokenizer: Tokenizer,
    /// Whether each line is scored between `<s>` and `</s>`.
    pub sentence_markers: bool,
    /// The [name](crate::Smoothing::name) of the smoothing method. ARPA does not record it.
    pub smoothing: Option<String>,
    /// For each order from the unigrams up, the method's parameters: lambda, the weight, or what
    /// is taken from counts of 1, 2 and so on. Empty for a model read from ARPA.
    pub parameters: Vec<Vec<f64>>,
    /// How many n-grams each order has, from the unigrams up.
    pub ngrams: Vec<u64>,
    /// Whether training counted `<unk>`, in the text or for words outside the vocabulary. ARPA and
    /// the files of release 0.2.0 do not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted_unknown: Option<bool>,
    /// How many bits each weight above the unigrams has, if the model is quantised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<u8>,
    pub(crate) unseen: Unseen,
}

impl Info {
    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.ngrams.len()
    }

    /// What is known of a backoff model whose file records only how many n-grams it has.
    pub(crate) fn foreign(ngrams: Vec<u64>) -> Self {
        Self {
            tokenizer: Tokenizer::default(),
            sentence_markers: true,
            smoothing: None,
            parameters: Vec::new(),
            ngrams,
            counted_unknown: None,
            bits: None,
            unseen: Unseen::BacksOff,
        }
    }
}

/// What an n-gram that the model does not hold is worth, before its context's weight is applied.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unseen {
    /// As much as the n-gram without its first word.
    BacksOff,
    Uniform,
    Impossible,
}
