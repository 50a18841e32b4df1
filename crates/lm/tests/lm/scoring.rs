//! Batches, states, next words and sampling.

use lm::{Model, Sampler, Score, Smoothing, State, Text, Trainer, WordId};
use proptest::prelude::*;

use crate::{check_error, fit, on_threads, prose, rng, seeded};

/// Checks every way of scoring against one word at a time.
#[track_caller]
pub fn check_batches(model: &Model, text: &str) {
    let lines: Vec<_> = text.lines().chain([""]).collect();
    let expected: Vec<Vec<Score>> = lines.iter().map(|line| model.score_sentence(line)).collect();
    let ids: Vec<_> = lines.iter().map(|line| model.word_ids(line)).collect();
    assert!(model.score_ids(&ids).iter().eq(&expected));
    assert!(model.score_sentences(&lines).iter().eq(&expected));
    let beam = Vec::from_iter(crate::states(model, text).into_iter().zip(ids.concat()));
    assert!(
        model
            .score_beam(&beam)
            .into_iter()
            .eq(beam.iter().map(|&(state, word)| model.score(state, word)))
    );
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn batches_equal_single_words(seed: u64, order in 1..=lm::MAX_ORDER, method in 0..8usize, markers: bool) {
        let text = prose(seed, 400, 6000);
        let (train, test) = text.split_at(text.len() / 2);
        let model = fit(&Trainer::new(order).smoothing(Smoothing::ALL[method]).sentence_markers(markers), train);
        check_batches(&model, test);
        check_batches(&model, &train.replace('\n', " "));
    }

    #[test]
    fn next_words_equal_single_words(seed: u64, order in 1..5usize, method in 0..8usize, count in 0..40usize) {
        let text = prose(seed, 100, 2000);
        let model = fit(&Trainer::new(order).smoothing(Smoothing::ALL[method]), &text);
        for context in ["", "w1", "w1 w1", "w2 never w1"] {
            let state = model.state_after(context);
            let ids = (0..model.vocabulary().predictable() as u32).map(WordId);
            let mut expected: Vec<_> = ids.map(|id| (id, model.score(state, id).0.log10_prob())).collect();
            prop_assert!(model.next_log10_probs(state).into_iter().eq(expected.iter().map(|word| word.1)));
            expected.retain(|word| word.1.is_finite());
            expected.sort_by(|a, b| b.1.total_cmp(&a.1));
            expected.truncate(count);
            prop_assert_eq!(model.top_next(state, count), expected);
        }
    }
}

#[test]
fn a_score_says_what_matched() {
    let model = fit(&Trainer::new(3), "a b c\nb d");
    let facts = |score: &Score| (score.ngram_length(), score.is_unknown());
    let scores: Vec<_> = model.score_sentence("a b d x c").iter().map(facts).collect();
    assert_eq!(scores, [(2, false), (3, false), (2, false), (1, true), (1, false), (2, false)]);
    assert_eq!(
        model.score(State::EMPTY, WordId(u32::MAX)),
        model.score(State::EMPTY, WordId::UNKNOWN)
    );
}

#[test]
fn states_forget_what_cannot_matter() {
    let model = fit(&Trainer::new(4), "a b c\nd b e");
    assert_eq!(model.state_after("c b"), model.state_after("e e b"));
    assert_ne!(model.state_after("a b"), model.state_after("d b"));
    assert_eq!(model.state_after("a never"), State::EMPTY);
    assert_eq!(size_of::<State>(), 64);
}

/// Above 65,535 words, different words share a tag.
#[test]
fn a_large_vocabulary_has_no_false_matches() {
    let words = 140_000;
    let line =
        |word: usize| format!("{} w{word}\n", if word.is_multiple_of(3) { "a" } else { "b" });
    let model = fit(&Trainer::new(2), (0..words).map(line).collect::<String>());
    let after_a = model.state_after("a");
    for word in 0..words {
        let length = model.score(after_a, model.word_id(format!("w{word}"))).0.ngram_length();
        assert_eq!(length, if word.is_multiple_of(3) { 2 } else { 1 });
    }
    check_batches(
        &model,
        &(0..words).map(|word| format!("a w{word} b w{word}\n")).collect::<String>(),
    );
}

/// Ids a Fibonacci number apart get neighbouring keys, which no number of gaps would spread.
#[test]
fn crowded_keys_are_found_and_take_no_extra_room() {
    let all: String =
        (0..40_000).map(|word| format!("w{word:05} w{word:05} w{word:05}\n")).collect();
    let with_followers = |stride: usize| {
        let pairs = (0..40).flat_map(|context| {
            (0..41).map(move |step| format!("c{context} w{:05}\n", step * stride))
        });
        let arpa = crate::saved(&fit(&Trainer::new(1).sentence_markers(false), &all), "m.arpa");
        let unigrams = String::from_utf8(arpa)
            .unwrap()
            .replace("ngram 1=40003", "ngram 1=40043\nngram 2=1640");
        let contexts: String = (0..40).map(|context| format!("-1 c{context} -1\n")).collect();
        let bigrams: String = pairs.clone().map(|pair| format!("-2 {pair}")).collect();
        let model = crate::opened(
            unigrams.replace("\\end\\", &format!("{contexts}\\2-grams:\n{bigrams}\\end\\")),
        )
        .unwrap();
        assert!(pairs.clone().all(|pair| model.score_sentence(pair)[1].log10_prob() == -2.0));
        assert_eq!(model.score_sentence("c0 w39999")[1].ngram_length(), 1);
        check_batches(&model, &pairs.chain(["c0 w39999".into()]).collect::<String>());
        model.size_in_bytes()
    };
    let spread = with_followers(1);
    assert!(
        [89, 144, 233, 377, 610, 987]
            .into_iter()
            .all(|stride| with_followers(stride) < spread + 10_000)
    );
}

#[test]
fn evaluation_is_the_same_on_any_number_of_threads() {
    let text = prose(4, 5000, 200_000);
    let model = fit(&Trainer::new(3), &text[..100_000]);
    let report = on_threads(1, || model.evaluate(&Text::new(&text)).unwrap());
    assert_eq!(on_threads(3, || model.evaluate(&Text::new(&text)).unwrap()), report);
    let scores = model.score_sentences(&text.lines().collect::<Vec<_>>());
    let sum: f64 = scores.as_flattened().iter().map(|score| f64::from(score.log10_prob())).sum();
    assert_eq!(report.tokens() as usize, scores.as_flattened().len());
    assert!((report.perplexity() / 10f64.powf(-sum / report.tokens() as f64) - 1.0).abs() < 1e-9);
}

#[test]
fn draws_follow_the_tempered_distribution() {
    let model = fit(&Trainer::new(2), prose(6, 8, 300));
    let state = model.state_after("w1");
    for (temperature, k) in [(1.0, None), (0.5, None), (3.0, Some(4))] {
        let sampler = Sampler::new(&model).temperature(temperature).unwrap();
        let sampler = k.into_iter().try_fold(sampler, Sampler::top_k).unwrap();
        let mut rng = rng(1);
        let draws: Vec<_> = (0..20_000).map(|_| sampler.next(state, &mut rng).unwrap()).collect();
        let allowed = model.top_next(state, k.unwrap_or(usize::MAX));
        assert!(draws.iter().all(|draw| allowed.iter().any(|word| word.0 == *draw)));
        let weight = |word: &(WordId, f32)| 10f64.powf(f64::from(word.1) / temperature);
        let total: f64 = allowed.iter().map(weight).sum();
        let term = |word: &(WordId, f32)| {
            let expected = draws.len() as f64 * weight(word) / total;
            (draws.iter().filter(|&&draw| draw == word.0).count() as f64 - expected).powi(2)
                / expected
        };
        // Chi-squared with at most 9 degrees of freedom passes 28 once in a thousand times.
        assert!(allowed.iter().map(term).sum::<f64>() < 28.0, "temperature {temperature}");
    }
    check_error(Sampler::new(&model).temperature(0.0), "the temperature is 0");
    check_error(Sampler::new(&model).top_k(0), "top-k is 0");
}

#[test]
fn a_sentence_ends_at_its_marker_its_limit_or_a_dead_end() {
    let draw = |markers, limit| {
        let trainer =
            Trainer::new(2).smoothing(Smoothing::MaximumLikelihood).sentence_markers(markers);
        let model = fit(&trainer, "a b c d");
        Sampler::new(&model).sentence(model.state_after("a"), limit, &mut rng(0)).len()
    };
    assert_eq!([draw(true, 9), draw(true, 2), draw(false, 9)], [3, 2, 3]);
}

proptest! {
    #![proptest_config(seeded(40))]

    /// One sampler serves many states, so that what it remembers is used too.
    #[test]
    fn draws_follow_the_plain_distribution(seed: u64, order in 1..=4usize, method in 1..8usize, cool: bool) {
        const DRAWS: usize = 3000;
        let trainer = Trainer::new(order).smoothing(Smoothing::ALL[method]).prune([0, seed % 2].into_iter().take(order));
        let (model, temperature) = (fit(&trainer, prose(seed, 80, 3000)), if cool { 0.4 } else { 1.5 });
        let (sampler, mut rng) = (Sampler::new(&model).temperature(temperature).unwrap(), rng(seed));
        let greedy = sampler.clone().top_k(1).unwrap();
        for start in ["", "w1", "w2 w1", "w1 w1 w1", "w70 never"] {
            let state = model.state_after(start);
            assert_eq!(greedy.next(state, &mut rng), Some(model.top_next(state, 1)[0].0));
            let weight = |log10_prob| 10f64.powf(f64::from(log10_prob) / temperature);
            let weights: Vec<_> = model.next_log10_probs(state).into_iter().map(weight).collect();
            let (total, mut counts) = (weights.iter().sum::<f64>(), vec![0.0; weights.len()]);
            (0..DRAWS).for_each(|_| counts[sampler.next(state, &mut rng).unwrap().0 as usize] += 1.0);
            let mut gap = 0.0;
            for (count, weight) in counts.iter().zip(weights) {
                gap += count / DRAWS as f64 - weight / total;
                // Kolmogorov's bound, which chance passes once in 100,000 times.
                assert!(gap.abs() * (DRAWS as f64).sqrt() < 2.5, "after `{start}`");
            }
        }
    }
}
