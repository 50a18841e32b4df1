//! What a program that embeds the crate needs: models of its own, callbacks and cancelling.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lm::{
    Documents, Error, LanguageModel, Model, Sampler, Score, Stage, State, Text, Tokenizer, Trainer,
    Vocabulary, WordId,
};

use crate::{check_error, fit, prose, rng};

/// An n-gram model with none of its fast paths.
struct WordByWord(Model);

impl LanguageModel for WordByWord {
    type State = State;

    fn vocabulary(&self) -> &Vocabulary {
        self.0.vocabulary()
    }

    fn tokenizer(&self) -> Tokenizer {
        self.0.info().tokenizer
    }

    fn sentence_start(&self) -> State {
        self.0.sentence_start()
    }

    fn score_word(&self, state: &State, word: WordId) -> (Score, State) {
        self.0.score(*state, word)
    }
}

#[test]
fn four_methods_serve_evaluating_filtering_and_sampling() {
    let text = prose(2, 90, 2000);
    for markers in [true, false] {
        let model = fit(&Trainer::new(3).sentence_markers(markers), prose(1, 60, 3000));
        let own = WordByWord(model.clone());
        assert_eq!(
            own.evaluate(&Text::new(&text)).unwrap(),
            model.evaluate(&Text::new(&text)).unwrap()
        );
        let (found, expected) =
            (Documents::new(&own).score(&text), Documents::new(&model).score(&text));
        assert_eq!(
            (found.perplexity(), found.repetition()),
            (expected.perplexity(), expected.repetition())
        );
        assert_eq!(found.context_gain(), 0.0, "the four methods give no unigrams");
        let start = model.sentence_start();
        assert_eq!(
            Sampler::new(&own).top_k(3).unwrap().sentence(start, 30, &mut rng(1)),
            Sampler::new(&model).top_k(3).unwrap().sentence(start, 30, &mut rng(1))
        );
    }
    check_error(Vocabulary::from_words(["a", "</s>"], true), "`</s>` twice");
}

#[test]
fn training_can_be_cancelled_at_each_stage() {
    let (text, folder) = (prose(1, 500, 20_000), tempfile::tempdir().unwrap());
    for stage in [
        Stage::Reading,
        Stage::Counting,
        Stage::Linking,
        Stage::Tuning,
        Stage::Estimating,
        Stage::Writing,
    ] {
        let flag = Arc::new(AtomicBool::new(false));
        let trainer = Trainer::new(3).tune_on(Text::new("w1 w2")).stop_flag(flag.clone());
        let trainer = trainer.on_progress(move |progress| {
            flag.fetch_or(progress.stage == stage, Ordering::Relaxed);
        });
        let outcome = trainer.fit_and_save(&Text::new(&text), folder.path().join("m.arpa"));
        assert!(matches!(outcome, Err(Error::Cancelled)), "{stage:?}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let stopped = Text::new(&text).stop_flag(Arc::new(AtomicBool::new(true)));
    assert!(matches!(fit(&Trainer::new(1), "a").evaluate(&stopped), Err(Error::Cancelled)));
}
