//! The smoothing methods, pruning and tuning.

use lm::{Model, Smoothing, State, Text, Tokenizer, Trainer, WordId};
use proptest::prelude::*;
use rand::RngExt;

use crate::plain::Plain;
use crate::{check_error, fit, on_threads, prose, rng, seeded};

/// Every start of some lines of `text`, which are seen, and of lines of random words.
fn contexts<'a>(text: &'a str, words: &[&'a str], seed: u64) -> Vec<Vec<&'a str>> {
    let mut rng = rng(seed);
    let mut lines: Vec<Vec<_>> =
        text.lines().take(3).map(|line| line.split_whitespace().take(14).collect()).collect();
    lines.extend((0..3).map(|_| (0..5).map(|_| words[rng.random_range(0..words.len())]).collect()));
    lines.iter().flat_map(|line| (0..=line.len()).map(|end| line[..end].to_vec())).collect()
}

fn state(model: &Model, context: &[&str]) -> State {
    context
        .iter()
        .fold(model.sentence_start(), |state, word| model.score(state, model.word_id(word)).1)
}

fn total(model: &Model, state: State) -> f64 {
    (0..model.vocabulary().predictable() as u32)
        .map(|id| model.score(state, WordId(id)).0.prob())
        .sum()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_method_matches_its_formula(seed: u64, order in 1..=6usize, size in 1..60usize, length in 1..900usize, markers: bool) {
        let text = prose(seed, size, length).replace("w3 ", "<unk> ");
        for method in Smoothing::ALL {
            let model = fit(&Trainer::new(order).sentence_markers(markers).smoothing(method), &text);
            let mut plain = Plain::count(&text, order, markers);
            if matches!(method, Smoothing::KneserNey | Smoothing::ModifiedKneserNey) {
                plain = plain.adjusted();
            }
            let words: Vec<_> = plain.words.iter().copied().collect();
            for context in contexts(&text, &words, seed) {
                let state = state(&model, &context);
                let context = [if markers { &["<s>"][..] } else { &[] }, &context].concat();
                for (word, expected) in words.iter().zip(plain.next(method, &model.info().parameters, &context)) {
                    let ours = model.score(state, model.word_id(word)).0.prob();
                    // Each order adds one f32 logarithm.
                    prop_assert!((ours - expected).abs() <= 1e-5 * expected, "{method}: p({word}|{context:?}) = {ours}, not {expected}");
                }
            }
        }
    }

    #[test]
    fn probabilities_sum_to_one(seed: u64, size in 1..300usize, length in 1..2000usize, markers: bool, prune in 0..3u64, limit in 1..400usize) {
        let text = prose(seed, size, length);
        let words: Vec<_> = text.split_whitespace().chain(["never", "</s>"]).collect();
        for (method, order) in Smoothing::ALL.into_iter().flat_map(|method| [1, 2, 3 + seed as usize % 14].map(|order| (method, order))) {
            let is_unsmoothed = method == Smoothing::MaximumLikelihood;
            let thresholds = [0, prune / 2, prune].into_iter().take(if is_unsmoothed { 0 } else { order });
            let trainer = Trainer::new(order).sentence_markers(markers).vocabulary_size(limit).prune(thresholds);
            let model = fit(&trainer.smoothing(method), &text);
            for context in contexts(&text, &words, seed) {
                let total = total(&model, state(&model, &context));
                let is_excused = is_unsmoothed && total == 0.0;
                prop_assert!((total - 1.0).abs() < 1e-5 || is_excused, "{method} {order} after {context:?}: {total}");
            }
        }
    }
}

#[test]
fn discounts_follow_from_the_counts_of_counts() {
    let text = prose(5, 3000, 20_000);
    let plain = Plain::count(&text, 3, true).adjusted();
    let parameters =
        |method| fit(&Trainer::new(3).smoothing(method), &text).info().parameters.clone();
    let (modified, single) =
        (parameters(Smoothing::ModifiedKneserNey), parameters(Smoothing::KneserNey));
    for depth in 0..3 {
        let expected = plain.discounts(depth + 1);
        assert!(
            modified[depth]
                .iter()
                .zip(expected)
                .all(|(ours, expected)| (ours - expected).abs() < 1e-12)
        );
        assert!((single[depth][0] - expected[0]).abs() < 1e-12);
    }
    // Katz's discounts free as much mass as there are n-grams seen once.
    let katz = &parameters(Smoothing::Katz)[1];
    let bigrams =
        || Plain::count(&text, 2, true).counts.into_iter().filter(|(ngram, _)| ngram.len() == 2);
    let freed: f64 = bigrams().filter_map(|(_, count)| katz.get(count as usize - 1)).sum();
    assert!((freed - bigrams().filter(|(_, count)| *count == 1).count() as f64).abs() < 1e-6);
}

#[test]
fn texts_that_give_no_discounts_train_with_fixed_ones() {
    let check = |trainer: Trainer, text: &str, expected: &[usize]| {
        let estimate = trainer.estimate(&trainer.count(&Text::new(text)).unwrap()).unwrap();
        assert_eq!(estimate.orders_with_fixed_discounts(), expected);
        assert!(
            estimate
                .to_model()
                .unwrap()
                .evaluate(&Text::new("w1 w2 x"))
                .unwrap()
                .perplexity()
                .is_finite()
        );
    };
    let text = prose(5, 3000, 20_000);
    check(Trainer::new(2), &text, &[]);
    check(Trainer::new(3), "one line of text", &[1, 2, 3]);
    check(Trainer::new(1).tokenizer(Tokenizer::Characters), &text, &[1]);
    check(Trainer::new(2).vocabulary_size(200), &text, &[1]);
}

#[test]
fn without_smoothing_unseen_ngrams_are_counted_as_impossible() {
    let trainer = Trainer::new(2).smoothing(Smoothing::MaximumLikelihood).sentence_markers(false);
    let report = fit(&trainer, "a b a c").evaluate(&Text::new("a b c a b")).unwrap();
    assert_eq!((report.tokens(), report.impossible_tokens()), (4, 2));
    assert_eq!((report.bits_per_token(), report.perplexity()), (f64::INFINITY, f64::INFINITY));
}

#[test]
fn pruning_drops_rare_ngrams_only() {
    let text = prose(2, 100, 5000);
    let plain = Plain::count(&text, 4, true);
    let kept = |length, threshold| {
        plain
            .counts
            .iter()
            .filter(|(ngram, count)| ngram.len() == length && **count > threshold)
            .count() as u64
    };
    let model = fit(&Trainer::new(4).prune([0, 1, 2]), &text);
    assert_eq!(model.info().ngrams, [kept(1, 0) + 1, kept(2, 1), kept(3, 2), kept(4, 2)]);
    assert_eq!(fit(&Trainer::new(3).prune([0, 9999]), &text).info().ngrams[1..], [0, 0]);
}

#[test]
fn tuning_finds_the_best_parameters_for_the_held_out_text() {
    let text = prose(3, 500, 24_000);
    let (train, held_out) = text.split_at(text.len() * 3 / 4);
    let bits = |trainer: &Trainer| {
        fit(trainer, train).evaluate(&Text::new(held_out)).unwrap().bits_per_token()
    };
    for method in Smoothing::ALL.into_iter().filter(|method| method.is_tunable()) {
        let trainer = Trainer::new(3).smoothing(method);
        let tuned = trainer.clone().tune_on(Text::new(held_out));
        let best = bits(&tuned);
        assert!(best < bits(&trainer), "{method}");
        for value in [0.003, 0.03, 0.3, 0.6, 0.9] {
            let rival = match method {
                Smoothing::Lidstone(_) => Trainer::new(3).smoothing(Smoothing::Lidstone(value)),
                Smoothing::JelinekMercer(_) => {
                    Trainer::new(3).smoothing(Smoothing::JelinekMercer(value))
                }
                Smoothing::ModifiedKneserNey => {
                    Trainer::new(3).smoothing(Smoothing::KneserNey).discount(value)
                }
                _ => trainer.clone().discount(value),
            };
            assert!(best < bits(&rival), "{method} loses to {value}");
        }
        let on = |threads| on_threads(threads, || fit(&tuned, train).info().clone());
        assert_eq!(on(1), on(3));
    }
}

#[test]
fn wrong_settings_are_named_before_any_text_is_read() {
    let check =
        |trainer: Trainer, expected| check_error(trainer.fit_file("no-such-file"), expected);
    let method = |method| Trainer::new(2).smoothing(method);
    check(Trainer::new(0), "the order is 0; it must be from 1 to 16");
    check(Trainer::new(17), "the order is 17");
    check(method(Smoothing::Lidstone(0.0)), "lambda is 0");
    check(method(Smoothing::Lidstone(f64::NAN)), "lambda is NaN");
    check(method(Smoothing::JelinekMercer(1.0)), "the weight is 1");
    check(method(Smoothing::KneserNey).discount(1.5), "the discount is 1.5");
    check(Trainer::new(2).discount(0.5), "takes no fixed discount");
    check(Trainer::new(3).prune([0, 2, 1]), "none below the one before");
    check(method(Smoothing::MaximumLikelihood).prune([0, 1]), "pruned");
    check(method(Smoothing::Katz).tune_on(Text::new("a")), "katz has no free parameters");
    check(Trainer::new(2).vocabulary_size(0), "no words at all");
    check(Trainer::new(2).vocabulary(["new york"]), "lists `new york`");
    check(Trainer::new(2).memory(1000), "at least 32 MB");
    check(Trainer::new(2).temp_dir("no-such-folder"), "no-such-folder is not a folder");
    check_error("kneser_nay".parse::<Smoothing>(), "did you mean `kneser-ney`?");
}
