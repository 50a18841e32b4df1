//! Interpolating models.

use lm::{Mixer, Model, Smoothing, Text, Tokenizer, Trainer, WordId};

use crate::{check_error, check_sums, fit, perplexity, prose};

/// Two texts that share some of their words.
fn texts(seed: u64, words: usize) -> [String; 2] {
    [prose(seed, 150, words), prose(seed + 100, 150, words).replace("w1", "v1")]
}

#[test]
fn a_listed_ngram_gets_the_weighted_sum_and_all_sums_are_one() {
    for markers in [true, false] {
        let texts = texts(1, 3000);
        let trainer = |order| Trainer::new(order).sentence_markers(markers);
        let models = [fit(&trainer(2), &texts[0]), fit(&trainer(4), &texts[1])];
        let mixture = Mixer::new(&models).weights(vec![1.0, 3.0]).mix().unwrap();
        assert_eq!((&mixture.weights[..], mixture.model.order()), (&[0.25, 0.75][..], 4));
        check_sums(&mixture.model, &[&texts[0][..900], &texts[1][..900]].join("\n"));
        // The second model lists each n-gram of its own text.
        for line in texts[1].lines() {
            let probs = |model: &Model| {
                let scores = model.score_sentence(line).into_iter();
                Vec::from_iter(
                    scores.map(|score| if score.is_unknown() { 0.0 } else { score.prob() }),
                )
            };
            let [first, second] = models.each_ref().map(probs);
            for (at, mixed) in probs(&mixture.model).into_iter().enumerate() {
                assert!((mixed / (0.25 * first[at] + 0.75 * second[at]) - 1.0).abs() < 1e-5);
            }
        }
        assert!(["w1", "v1"].iter().all(|word| mixture.model.word_id(word) != WordId::UNKNOWN));
    }
}

#[test]
fn tuned_weights_beat_others_on_the_held_out_text() {
    let models = texts(1, 8000).map(|text| fit(&Trainer::new(3), text));
    let held_out = format!("{}\n{}", texts(2, 3000)[0], texts(2, 1000)[1]);
    let tuned = Mixer::new(&models).tune_on(Text::new(&held_out)).mix().unwrap();
    assert!(tuned.weights[0] > tuned.weights[1], "{:?}", tuned.weights);
    assert!((tuned.perplexity.unwrap() / perplexity(&tuned.model, &held_out) - 1.0).abs() < 1e-9);
    for weights in [[0.5, 0.5], [0.8, 0.2], [0.95, 0.05]] {
        let given = Mixer::new(&models).weights(weights.into()).mix().unwrap();
        assert!(perplexity(&given.model, &held_out) > tuned.perplexity.unwrap());
    }
}

#[test]
fn models_that_do_not_go_together_are_refused() {
    let with = |trainer: Trainer| [fit(&Trainer::new(2), "a b"), fit(&trainer, "b c")];
    check_error(
        Mixer::new(&with(Trainer::new(2).tokenizer(Tokenizer::Text))).mix(),
        "the tokenizer text",
    );
    check_error(Mixer::new(&with(Trainer::new(2).sentence_markers(false))).mix(), "no markers");
    check_error(
        Mixer::new(&with(Trainer::new(2).smoothing(Smoothing::Lidstone(1.0)))).mix(),
        "does not back off",
    );
    let models = with(Trainer::new(2));
    check_error(Mixer::new(&models[..1]).mix(), "at least two");
    check_error(Mixer::new(&models).weights(vec![1.0, 0.0]).mix(), "one above 0 for each");
    check_error(Mixer::new(&models).tune_on(Text::new("")).mix(), "no words to tune on");
}
