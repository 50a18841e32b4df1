//! KenLM's binary files. `kenlm/make.sh` made those of the tests from `kenlm/harbour.txt`.

use std::path::{Path, PathBuf};

use lm::{Converter, Model, Sampler, State, Trainer, WordId};
use rand::RngExt;

use crate::scoring::check_batches;
use crate::{check_error, fit, opened, perplexity, rng, saved, with_file};

const TEXT: &str = include_str!("kenlm/harbour.txt");
const OTHER_TEXT: &str =
    "the ferry waits for the tide at dusk\na heron <unk> leaves the quay\nnets the the";

fn file(layout: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/lm/kenlm/{layout}.bin"))
}

/// Each file with its order, and how far quantisation may move a word's score.
const LAYOUTS: [(&str, usize, f32); 7] = [
    ("probing", 4, 1e-6),
    ("probing-no-words", 4, 1e-6),
    ("probing-order-10", 10, 1e-6),
    ("trie", 4, 1e-6),
    ("trie-order-10", 10, 1e-6),
    ("trie-arrays", 4, 1e-6),
    ("trie-quantised-arrays-no-words", 4, 0.25),
];

#[track_caller]
fn check_scores(model: &Model, reference: &Model, tolerance: f32) {
    for line in TEXT.lines().chain(OTHER_TEXT.lines()) {
        for (found, expected) in
            model.score_sentence(line).into_iter().zip(reference.score_sentence(line))
        {
            assert!((found.log10_prob() - expected.log10_prob()).abs() <= tolerance, "{line}");
            assert_eq!(found.ngram_length(), expected.ngram_length(), "{line}");
            assert_eq!(found.is_unknown(), expected.is_unknown(), "{line}");
        }
    }
}

#[test]
fn every_layout_scores_as_the_model_that_it_was_built_from() {
    for (layout, order, tolerance) in LAYOUTS {
        let (model, reference) =
            (Model::load(file(layout)).unwrap(), fit(&Trainer::new(order), TEXT));
        assert!(model.is_kenlm());
        assert_eq!(model.info().ngrams, reference.info().ngrams);
        check_scores(&model, &reference, tolerance);
        check_batches(&model, &[TEXT, OTHER_TEXT].concat().repeat(10));
        assert_eq!(model.state_after("the gulls leaves"), model.state_after("nets nets leaves"));
        let mapped = Model::load_unverified(file(layout)).unwrap();
        assert_eq!(perplexity(&mapped, OTHER_TEXT), perplexity(&model, OTHER_TEXT));
    }
}

#[test]
fn a_model_with_words_predicts_them() {
    let (model, reference) = (Model::load(file("probing")).unwrap(), fit(&Trainer::new(4), TEXT));
    let best = |model: &Model| {
        let (word, log10_prob) = model.top_next(model.state_after("the ferry"), 1)[0];
        (model.vocabulary().word(word).to_vec(), log10_prob)
    };
    assert_eq!(best(&model), best(&reference));
    let drawn = Sampler::new(&model).top_k(1).unwrap().sentence(
        model.state_after("the ferry"),
        1,
        &mut rng(0),
    );
    assert_eq!(model.vocabulary().word(drawn[0]), best(&reference).0);
    check_error(Model::load(file("probing-no-words")).unwrap().require_words(), "build_binary -v");
}

#[test]
fn tries_convert_and_the_others_say_why_not() {
    for (layout, order, _) in LAYOUTS {
        let model = Model::load(file(layout)).unwrap();
        let folder = tempfile::tempdir().unwrap();
        for target in ["m.lm", "m.arpa.gz"].map(|name| folder.path().join(name)) {
            let done = Converter::new().memory(lm::MIN_MEMORY).convert(file(layout), &target);
            if !model.vocabulary().has_words() {
                check_error(done, "leaves the words out");
            } else if layout.starts_with("probing") {
                check_error(done, "only hashes");
            } else {
                assert_eq!(done.unwrap().order(), order);
                check_scores(&Model::load(&target).unwrap(), &model, 0.0);
            }
        }
    }
}

#[test]
fn a_name_of_kenlms_does_not_get_our_format() {
    let (model, folder) = (fit(&Trainer::new(2), TEXT), tempfile::tempdir().unwrap());
    for name in ["en.arpa.bin", "lm.binary", "m.KLM", "m.arpa.trie.bin", "m.klm.gz"] {
        check_error(model.save(folder.path().join(name)), "named as KenLM's binary files are");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert!(!opened(saved(&model, "m.bin")).unwrap().is_kenlm());
}

#[test]
fn damage_is_an_error_or_a_wrong_score() {
    let (mut rng, mut converted) = (rng(1), 0);
    for (layout, ..) in LAYOUTS {
        let bytes = std::fs::read(file(layout)).unwrap();
        for length in (0..bytes.len()).step_by(37).chain([bytes.len() - 1]) {
            assert!(opened(&bytes[..length]).is_err(), "{layout}, cut to {length} bytes");
        }
        for round in 0..150 {
            let mut changed = bytes.clone();
            for _ in 0..1 + round % 20 {
                let end = if round % 5 == 0 { 200 } else { bytes.len() };
                changed[rng.random_range(0..end)] = rng.random();
            }
            with_file(changed, |path| {
                let Ok(model) = Model::load(path) else { return };
                assert_eq!(
                    model.score_sentences(&[TEXT]).as_flattened().len(),
                    model.score_sentence(TEXT).len()
                );
                model.score(State::EMPTY, WordId(u32::MAX));
                converted += usize::from(model.save(path.with_file_name("m.arpa")).is_ok());
            });
        }
    }
    assert!(converted > 0);
}

#[test]
fn a_repeated_marker_and_a_listed_tokenizer_count() {
    let reference = fit(&Trainer::new(4).tokenizer(lm::Tokenizer::Text), TEXT);
    for layout in ["trie-repeated-end", "trie-repeated-end-no-words"] {
        let model = Model::load(file(layout)).unwrap();
        assert_eq!(model.info().tokenizer, lm::Tokenizer::Text);
        let line = "The FERRY waits for the tide";
        assert_eq!(model.score_sentence(line), reference.score_sentence(line));
    }
}
