//! An n-gram model as a [`LanguageModel`], and that trait's methods under the model's own name.

use std::path::Path;

use rand::Rng;

use super::draw::BackoffSampler;
use super::{Model, State};
use crate::{
    Batch, Evaluation, LanguageModel, Result, Sampling, Score, Scores, Text, Tokenizer,
    UnknownWord, Vocabulary, WordId,
};

impl Model {
    /// Scores sentences of word ids, in parallel. The model adds its own markers.
    pub fn score_ids(&self, sentences: &[impl AsRef<[WordId]> + Sync]) -> Scores {
        LanguageModel::score_ids(self, sentences)
    }

    /// Tokenizes and scores sentences, in parallel. A newline within one is white space.
    pub fn score_sentences(&self, sentences: &[impl AsRef<[u8]> + Sync]) -> Scores {
        LanguageModel::score_sentences(self, sentences)
    }

    /// Tokenizes and scores one sentence: each word, and `</s>` if the model has markers.
    pub fn score_sentence(&self, sentence: impl AsRef<[u8]>) -> Vec<Score> {
        let mut state = self.sentence_start();
        let score = |word| {
            let score;
            (score, state) = self.score(state, word);
            score
        };
        self.word_ids(sentence).into_iter().chain(self.vocabulary.end_marker()).map(score).collect()
    }

    /// Scores all of `text`, as [`LanguageModel::evaluate`] describes. Without sentence markers and
    /// above order 1, the first word of a line serves as context only.
    pub fn evaluate(&self, text: &Text) -> Result<Evaluation> {
        LanguageModel::evaluate(self, text)
    }

    /// [Evaluates](Self::evaluate) one [file](Text::file).
    pub fn evaluate_file(&self, path: impl AsRef<Path>) -> Result<Evaluation> {
        self.evaluate(&Text::file(path))
    }

    /// Whether `<unk>` seems to stand for all unknown words. If it was never counted, it has only what
    /// smoothing gives every word, so no word is less likely and no n-gram starts with it.
    fn judge_unknown_word(&self) -> bool {
        /// ARPA files are rounded.
        const MARGIN: f32 = 1e-4;
        /// Toolkits give a word that is never predicted -99.
        const NEVER: f32 = -98.0;
        let rarer = NEVER..self.unigram_log10_prob(WordId::UNKNOWN) - MARGIN;
        let is_rarer = |id| rarer.contains(&self.unigram_log10_prob(id));
        let is_followed = match self.node(0, self.key(WordId::UNKNOWN)) {
            Some(unknown) => self.order() > 1 && unknown.children.len > 0,
            None => self.score(State::EMPTY, WordId::UNKNOWN).1 != State::EMPTY,
        };
        is_followed || (1..self.vocabulary.predictable() as u32).rev().map(WordId).any(is_rarer)
    }
}

impl LanguageModel for Model {
    type State = State;

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn tokenizer(&self) -> Tokenizer {
        self.info.tokenizer
    }

    fn sentence_start(&self) -> State {
        Model::sentence_start(self)
    }

    #[inline]
    fn score_word(&self, state: &State, word: WordId) -> (Score, State) {
        self.score(*state, word)
    }

    fn score_batch(&self, batch: &Batch) -> Vec<Score> {
        self.score_together(&batch.words)
    }

    fn next_log10_probs(&self, state: &State) -> Vec<f32> {
        Model::next_log10_probs(self, *state)
    }

    fn draw(
        &self,
        state: &State,
        sampling: &Sampling,
        rng: &mut (impl Rng + ?Sized),
    ) -> Option<WordId> {
        BackoffSampler { model: self, sampling }.draw(*state, rng)
    }

    fn unknown_word(&self) -> UnknownWord {
        *self.unknown_word.get_or_init(|| UnknownWord {
            is_class: self.info.counted_unknown.unwrap_or_else(|| self.judge_unknown_word()),
            is_judged: self.info.counted_unknown.is_none(),
        })
    }

    #[inline]
    fn log10_prob_without_context(&self, word: WordId) -> Option<f32> {
        Some(self.unigram_log10_prob(word))
    }

    fn uses_context(&self) -> bool {
        self.order() > 1
    }

    fn check_scores(&self) -> Result<()> {
        self.check_unchanged()
    }
}
