//! Quantising, and pruning by relative entropy.

use lm::{Converter, Model, Sampler, Smoothing, Trainer};
use rand::RngExt;

use crate::scoring::check_batches;
use crate::{
    check_error, check_sums, converted, fit, on_threads, opened, perplexity, prose, rng, saved,
    with_file,
};

/// A model, and text that follows its training text.
fn model_and_text(order: usize) -> (Model, String) {
    let text = prose(5, 400, 44_000);
    let (train, test) = text.split_at(text[..text.len() / 11 * 10].rfind('\n').unwrap());
    (fit(&Trainer::new(order), train), test.into())
}

#[test]
fn a_quantised_model_is_small_and_scores_nearly_alike() {
    for order in [1, 2, 5] {
        let (model, text) = model_and_text(order);
        for (bits, tolerance) in [(4, 0.05), (8, 0.002), (16, 1e-4)] {
            let (small, bytes) = converted(&model, Converter::new().bits(bits), "q.lm").unwrap();
            assert_eq!(
                (small.info().bits, &small.info().ngrams),
                (Some(bits), &model.info().ngrams)
            );
            assert!(
                (perplexity(&small, &text) / perplexity(&model, &text) - 1.0).abs() < tolerance
            );
            assert!(order < 5 || bits > 8 || 2 * bytes < model.size_in_bytes() as u64);
            check_batches(&small, &text);
            let arpa = opened(saved(&small, "q.arpa")).unwrap();
            assert_eq!(perplexity(&arpa, &text), perplexity(&small, &text));
            let draw = |model: &Model| {
                Sampler::new(model).sentence(model.sentence_start(), 30, &mut rng(1))
            };
            assert_eq!(draw(&arpa), draw(&small));
        }
    }
}

#[test]
fn a_stored_quantised_model_keeps_its_answers() {
    let model = opened(include_bytes!("format-2.lm")).unwrap();
    assert_eq!((model.info().bits, model.info().tokenizer.name()), (Some(4), "text"));
    assert!((perplexity(&model, "The ferry waits by the nets") - 9.0703).abs() < 1e-4);
}

#[test]
fn damage_to_a_quantised_model_never_crashes() {
    let (text, mut rng) = (prose(2, 120, 1500), rng(3));
    let small =
        converted(&fit(&Trainer::new(4), &text), Converter::new().bits(5), "q.lm").unwrap().0;
    let bytes = saved(&small, "q.lm");
    for _ in 0..200 {
        let mut changed = bytes.clone();
        (0..30).for_each(|_| changed[rng.random_range(1024..bytes.len())] = rng.random());
        with_file(changed, |path| {
            let model = Model::load_unverified(path).unwrap();
            model.score_sentences(&[&text]);
            Sampler::new(&model).sentence(model.state_after(&text[..200]), 5, &mut rng);
            check_error(model.verify(), "checksum");
        });
    }
}

#[test]
fn pruning_fills_the_size_and_keeps_the_sums() {
    let (model, text) = model_and_text(4);
    let mut last = perplexity(&model, &text);
    for bytes in [400_000, 100_000, 30_000] {
        for (name, converter) in [
            ("p.arpa", Converter::new()),
            ("q.lm", Converter::new().bits(8)),
            ("p.lm", Converter::new()),
        ] {
            let (pruned, size) = converted(&model, converter.max_size(bytes), name).unwrap();
            let is_whole = pruned.info().ngrams == model.info().ngrams;
            assert!(
                size <= bytes && (is_whole || size > bytes / 100 * 97),
                "{name}: {size} of {bytes} bytes"
            );
            if name == "p.lm" {
                check_sums(&pruned, &text[..2000]);
                assert!(std::mem::replace(&mut last, perplexity(&pruned, &text)) < last);
            }
        }
    }
    let on = |threads| {
        let convert =
            || converted(&model, Converter::new().max_size(100_000).bits(6), "p.lm").unwrap().0;
        saved(&on_threads(threads, convert), "p.lm")
    };
    assert!(on(1) == on(3));
}

#[test]
fn what_cannot_shrink_is_an_error() {
    let model = fit(&Trainer::new(2), "a b c");
    check_error(converted(&model, Converter::new().bits(1), "q.lm"), "from 2 to 16");
    check_error(converted(&model, Converter::new().bits(8), "q.arpa"), "cannot be quantised");
    check_error(
        converted(&model, Converter::new().max_size(50), "p.lm"),
        "the unigrams alone take",
    );
    let counted = fit(&Trainer::new(2).smoothing(Smoothing::MaximumLikelihood), "a b c");
    check_error(converted(&counted, Converter::new().bits(8), "q.lm"), "does not back off");
}
