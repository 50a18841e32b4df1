//! The score of one word.

/// What a model makes of one word.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Score {
    pub(crate) log10_prob: f32,
    pub(crate) ngram_length: u8,
    pub(crate) unknown: bool,
}

impl Score {
    /// A score from a [model of your own](crate::LanguageModel). One that has no n-grams gives 0 for
    /// their length.
    #[inline]
    pub fn new(log10_prob: f32, ngram_length: u8, is_unknown: bool) -> Self {
        Self { log10_prob, ngram_length, unknown: is_unknown }
    }

    /// The base-10 logarithm of the word's probability.
    #[inline]
    pub fn log10_prob(self) -> f32 {
        self.log10_prob
    }

    /// The word's probability.
    pub fn prob(self) -> f64 {
        10f64.powf(self.log10_prob.into())
    }

    /// The length of the n-gram whose probability was used. It is 0 where a method that does not
    /// back off has not seen the n-gram.
    #[inline]
    pub fn ngram_length(self) -> usize {
        self.ngram_length.into()
    }

    /// Whether the word was scored as `<unk>`.
    #[inline]
    pub fn is_unknown(self) -> bool {
        self.unknown
    }
}
