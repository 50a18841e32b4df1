//! Scoring, evaluating and sampling with any language model.

mod batch;
mod evaluation;
mod sampler;
mod score;

pub(crate) use batch::FIRST;
pub use batch::{Batch, Scores};
pub(crate) use evaluation::Convention;
pub use evaluation::Evaluation;
pub(crate) use sampler::{Choices, draw_index, likeliest_first, running_sums, weight};
pub use sampler::{Sampler, Sampling};
pub use score::Score;

use rand::Rng;

use crate::text::Markers;
use crate::{Result, Text, Tokenizer, Vocabulary, WordId};

/// A model that gives each word a probability, given the words before it.
///
/// [`Model`](crate::Model) is one. Four methods make another, which then serves
/// [`Documents`](crate::Documents), [`Sampler`] and [`evaluate`](Self::evaluate):
///
/// ```
/// use lm::{LanguageModel, Score, Text, Tokenizer, Vocabulary, WordId};
///
/// struct Uniform(Vocabulary);
///
/// impl LanguageModel for Uniform {
///     type State = ();
///     fn vocabulary(&self) -> &Vocabulary { &self.0 }
///     fn tokenizer(&self) -> Tokenizer { Tokenizer::Words }
///     fn sentence_start(&self) {}
///     fn score_word(&self, _: &(), word: WordId) -> (Score, ()) {
///         let log10_prob = -(self.0.predictable() as f32).log10();
///         (Score::new(log10_prob, 0, word == WordId::UNKNOWN), ())
///     }
/// }
///
/// let model = Uniform(Vocabulary::from_words(["ebb", "flow"], true)?);
/// assert!((model.evaluate(&Text::new("ebb and flow"))?.perplexity() - 4.0).abs() < 1e-5);
/// # Ok::<(), lm::Error>(())
/// ```
pub trait LanguageModel: Sync + Sized {
    /// What the model remembers of the words so far.
    type State;

    /// The words, and the sentence markers if it has them.
    fn vocabulary(&self) -> &Vocabulary;

    /// How text is split before it is scored.
    fn tokenizer(&self) -> Tokenizer;

    /// The state before the first word of a sentence.
    fn sentence_start(&self) -> Self::State;

    /// Scores `word` after `state`, and gives the state that follows.
    fn score_word(&self, state: &Self::State, word: WordId) -> (Score, Self::State);

    /// One score for each of the batch's [words](Batch::words). That of an opening `<s>` is not used.
    ///
    /// Override it if many words are scored faster together.
    fn score_batch(&self, batch: &Batch) -> Vec<Score> {
        let mut state = self.sentence_start();
        let score = |(word, is_first)| {
            if is_first {
                state = self.sentence_start();
                if batch.has_markers() {
                    return Score::new(0.0, 0, false);
                }
            }
            let score;
            (score, state) = self.score_word(&state, word);
            score
        };
        batch.words().map(score).collect()
    }

    /// The log10 probability of each word after `state`, by id, for all words but `<s>`.
    fn next_log10_probs(&self, state: &Self::State) -> Vec<f32> {
        let ids = (0..self.vocabulary().predictable() as u32).map(WordId);
        ids.map(|id| self.score_word(state, id).0.log10_prob).collect()
    }

    /// Draws the word after `state`, for a [`Sampler`]. `None` if every word has probability zero.
    ///
    /// Override it if a draw needs no pass over the vocabulary.
    fn draw(
        &self,
        state: &Self::State,
        sampling: &Sampling,
        rng: &mut (impl Rng + ?Sized),
    ) -> Option<WordId> {
        sampling.draw_from(self.next_log10_probs(state), rng)
    }

    /// What the probability of `<unk>` stands for.
    fn unknown_word(&self) -> UnknownWord {
        UnknownWord { is_class: false, is_judged: false }
    }

    /// The log10 probability of `word` as a unigram, if the model has one. A document's
    /// [context gain](Evaluation::context_gain) needs it.
    fn log10_prob_without_context(&self, _word: WordId) -> Option<f32> {
        None
    }

    /// Whether scores depend on the words before. Without sentence markers, such a model takes a
    /// line's first word for context only when it is [evaluated](Self::evaluate).
    fn uses_context(&self) -> bool {
        true
    }

    /// Fails if the scores so far cannot be trusted. It is asked after each batch of a text.
    fn check_scores(&self) -> Result<()> {
        Ok(())
    }

    /// The ids of the tokens of `text`, without the sentence markers at its ends.
    fn word_ids(&self, text: &[u8]) -> Vec<WordId> {
        self.tokenizer().word_ids(self.vocabulary(), text, markers(self.vocabulary()))
    }

    /// Scores sentences of word ids, in parallel. The model adds its own markers.
    fn score_ids(&self, sentences: &[impl AsRef<[WordId]> + Sync]) -> Scores {
        let length = |sentence: &_| AsRef::<[WordId]>::as_ref(sentence).len();
        Scores::of(self, sentences, length, |batch, sentence| batch.add_words(sentence.as_ref()))
    }

    /// Tokenizes and scores sentences, in parallel. A newline within one is white space.
    fn score_sentences(&self, sentences: &[impl AsRef<[u8]> + Sync]) -> Scores {
        let length = |sentence: &_| AsRef::<[u8]>::as_ref(sentence).len() / 4;
        Scores::of(self, sentences, length, |batch, sentence| {
            batch.add_words(&self.word_ids(sentence.as_ref()))
        })
    }

    /// Scores all of `text`, in parallel and in constant memory, by the conventions of the
    /// literature.
    ///
    /// Blank lines are skipped. An unknown word gets the whole probability of `<unk>`, so this is
    /// no way to tell good text from bad: [`Documents`](crate::Documents) is.
    fn evaluate(&self, text: &Text) -> Result<Evaluation> {
        Evaluation::of(self, text)
    }
}

/// What the probability of `<unk>` stands for in a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UnknownWord {
    /// Whether it is that of all unknown words together, as where training counted `<unk>`. If not, it
    /// is what smoothing leaves for one unseen word.
    pub is_class: bool,
    /// Whether the model does not record that, so that it was judged from the probability.
    pub is_judged: bool,
}

/// What becomes of the markers in a text that is scored with `vocabulary`.
pub(crate) fn markers(vocabulary: &Vocabulary) -> Markers {
    if vocabulary.end_marker().is_some() { Markers::InnerKept } else { Markers::Dropped }
}

/// How `model` splits text, for a message. Models can be compared or mixed only if that is the same.
pub(crate) fn tokenization(model: &impl LanguageModel) -> String {
    let markers = if model.vocabulary().end_marker().is_some() { "markers" } else { "no markers" };
    format!("the tokenizer {} and {markers}", model.tokenizer())
}
