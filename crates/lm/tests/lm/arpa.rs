//! Reading and writing ARPA.

use std::collections::BTreeMap;

use lm::{Smoothing, Text, Tokenizer, Trainer, WordId};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::scoring::check_batches;
use crate::{check_error, fit, opened, prose, rng, saved, seeded};

const SMALL: &str = "\\data\\\nngram 1=5\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-2\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n\
    -0.25\ta\t-0.125\n-0.75\tb\n\n\\2-grams:\n-0.5\t<s> a\t-1\n-0.25\ta b\n\n\\3-grams:\n-0.125\t<s> a b\n\n\\end\\\n";

fn log10_probs(arpa: &str, sentence: &str) -> Vec<f32> {
    opened(arpa).unwrap().score_sentence(sentence).iter().map(|score| score.log10_prob()).collect()
}

#[test]
fn a_missing_context_that_backs_off_to_more_than_1_is_written_as_1() {
    let arpa = SMALL.replace("-0.75\tb", "-0.75\tb\t3").replace("<s> a b", "b a b");
    let written = saved(&opened(arpa).unwrap(), "m.arpa");
    assert!(String::from_utf8_lossy(&written).contains("\n0\tb a\t0\n"));
    opened(written).unwrap();
}

#[test]
fn every_toolkits_way_of_writing_gives_the_same_scores() {
    let variants = [
        SMALL.into(),
        SMALL.replace('\t', "   "),
        SMALL.replace('\n', " \r\n"),
        SMALL.replace('\n', "\n\n  "),
        SMALL.replace("\n\n", "\n").trim_end().into(),
        format!("\u{feff}{SMALL}"),
        format!("Made by hand. The mark is \\data\\\n\\1-grams:\np wd\n{SMALL}and more\n"),
        SMALL
            .replace("ngram 1=", "ngram  1 =   ")
            .replace("<unk>", "<UNK>")
            .replace("-0.25", "-2.5E-1"),
        SMALL.replace("<s> a b", "<s> a b\t0"),
        SMALL.replace("3=1", "3=1\nngram 4=0").replace("\\end", "\\4-grams:\n\\end"),
        SMALL.replace("3=1", "3=1\nngram 4=0"),
    ];
    for variant in variants {
        assert_eq!(log10_probs(&variant, "a b x"), [-0.5, -0.125, -2.0, -1.0], "{variant}");
        assert_eq!(log10_probs(&variant, "a a"), [-0.5, -1.375, -1.125], "{variant}");
    }
}

#[test]
fn missing_special_words_are_supplied() {
    let without = |line: &str| SMALL.replace(line, "").replace("1=5", "1=4");
    assert_eq!(log10_probs(&without("-2\t<unk>\n"), "b x"), [-1.25, -100.0, -1.0]);
    assert_eq!(log10_probs(&without("-99\t<s>\t-0.5\n"), "b"), [-0.75, -1.0]);
    assert_eq!(log10_probs(&without("-1\t</s>\n"), "b"), [-1.25, -2.0]);
    assert_eq!(log10_probs("\\data\\\nngram 1=1\n\\1-grams:\n0.00001 a\n\\end\\", "a"), [0.0]);
}

#[test]
fn a_faulty_file_is_an_error_with_its_line() {
    let check =
        |old: &str, new: &str, expected| check_error(opened(SMALL.replace(old, new)), expected);
    check("2=2", "2=3", ", line 17: the header is wrong: it promises 3 2-grams, and 2 come");
    check("1=5", "1=4", ", line 13: the header is wrong");
    check("2=2", "2=1999999999", ", line 17: the header is wrong");
    check("2=2", "2=99999999999", ", line 3: 99999999999 n-grams are past the limit");
    check("2=2", "2=two", ", line 3: `ngram 2=two` should be `ngram 2=COUNT`");
    check("\\end\\\n", "", ", line 19: the file is cut short");
    check("\\2-grams", "\\3-grams", ", line 13: `\\3-grams:` should be `\\2-grams:`");
    check("-0.25\ta b", "-0.25\ta", ", line 15: `-0.25 a` is not a log probability, 2 words");
    check("-0.25\ta b", "-0.25\ta c", ", line 15: `-0.25 a c` has `c`, which is no unigram");
    check(
        "-0.25\ta b",
        "0.25\ta b",
        ", line 15: `0.25 a b` does not start with a log10 probability",
    );
    check("-0.25\ta b", "nan\ta b", ", line 15: `nan a b` does not start");
    check("-0.25\ta b", "-0.25\ta b a", ", line 15: `-0.25 a b a` has no valid backoff");
    check("-0.25\ta b", "-0.25\t<s> a", ", line 17: the section that ends here has `<s> a` twice");
    check("-0.75\tb", "-0.75\ta", ", line 11: `-0.75 a` repeats a word");
    check("\\data\\", "", "this is no model");
    for end in 0..SMALL.len() - 1 {
        assert!(opened(&SMALL[..end]).is_err(), "cut at {end}");
    }
}

#[test]
fn a_round_trip_changes_nothing() {
    let text = prose(9, 300, 30_000);
    let trainers = [
        Trainer::new(4),
        Trainer::new(1).smoothing(Smoothing::ADD_ONE),
        Trainer::new(3).smoothing(Smoothing::Katz).prune([0, 1]).sentence_markers(false),
        Trainer::new(7).tokenizer(Tokenizer::Characters),
    ];
    for trainer in trainers {
        let model = fit(&trainer, &text);
        let arpa = saved(&model, "m.arpa");
        let read = opened(saved(&model, "m.arpa.gz")).unwrap();
        assert!(saved(&read, "m.arpa") == arpa);
        assert_eq!(
            read.evaluate(&Text::new(&text)).unwrap(),
            model.evaluate(&Text::new(&text)).unwrap()
        );
        let split = |model: &lm::Model| (model.info().tokenizer, model.info().sentence_markers);
        assert_eq!(split(&read), split(&model));
        check_form(str::from_utf8(&arpa).unwrap(), model.order());
        assert!(read.vocabulary().iter().eq(model.vocabulary().iter()));
    }
}

/// What NeMo, pyctcdecode and IRSTLM need of a file.
fn check_form(arpa: &str, order: usize) {
    assert!(arpa.starts_with("\\data\\\n"));
    let mut places = BTreeMap::new();
    for (section, length) in arpa.split("-grams:\n").skip(1).zip(1..) {
        let mut ngrams = Vec::new();
        for line in section.lines().take_while(|line| !line.is_empty()) {
            let fields: Vec<_> = line.split('\t').collect();
            assert_eq!(fields.len() == 3, length < order && fields[0] != "-99", "{line}");
            if length == 1 {
                places.insert(fields[1], places.len());
            }
            ngrams.push(Vec::from_iter(fields[1].split(' ').map(|word| places[word])));
        }
        assert!(ngrams.is_sorted() && !ngrams.is_empty(), "order {length}");
    }
}

#[test]
fn the_first_entry_of_a_repeated_marker_counts() {
    let repeated = SMALL.replace("1=5", "1=6").replace("-1\t</s>", "0\t</s>\t-0.5\n-1\t</s>");
    assert_eq!(log10_probs(&repeated, "b"), [-1.25, 0.0]);
}

#[test]
fn a_listed_word_may_hold_a_form_feed() {
    let model = opened(SMALL.replace('b', "b\x0cc")).unwrap();
    assert_ne!(model.word_id("b\x0cc"), WordId::UNKNOWN);
}

#[test]
fn methods_that_do_not_back_off_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.arpa");
    for method in [Smoothing::MaximumLikelihood, Smoothing::ADD_ONE] {
        let (trainer, expected) =
            (Trainer::new(2).smoothing(method), format!("ARPA cannot express {method}"));
        check_error(fit(&trainer, "a b").save(&path), &expected);
        check_error(trainer.fit_and_save(&Text::file("never read"), &path), &expected);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

/// ARPA's own rule, on a map from n-grams to their weights.
fn back_off(entries: &BTreeMap<Vec<usize>, [f32; 2]>, ngram: &[usize]) -> f32 {
    entries.get(ngram).map_or_else(
        || {
            entries.get(&ngram[..ngram.len() - 1]).map_or(0.0, |context| context[1])
                + back_off(entries, &ngram[1..])
        },
        |weights| weights[0],
    )
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Pruned models lack contexts and suffixes of the n-grams that they keep.
    #[test]
    fn any_set_of_ngrams_scores_by_arpas_rule(seed: u64, order in 2..6usize, each in 0..60usize) {
        let mut rng = rng(seed);
        let mut entries = BTreeMap::new();
        let (mut header, mut body) = (String::from("\\data\\\n"), String::new());
        for length in 1..=order {
            let mut lines = Vec::new();
            for index in 0..if length == 1 { 4 } else { each >> (seed >> (2 * length) & 3) } {
                let ngram: Vec<_> = (0..length).map(|_| if length == 1 { index } else { rng.random_range(0..4) }).collect();
                // Sixteenths add up exactly.
                let weights = [rng.random_range(-40..0), rng.random_range(-9..3)].map(|number: i8| f32::from(number) / 16.0);
                let words: String = ngram.iter().map(|word| format!("w{word} ")).collect();
                entries.entry(ngram).or_insert_with(|| {
                    lines.push(format!("{} {words}{}\n", weights[0], weights[1]));
                    weights
                });
            }
            lines.shuffle(&mut rng);
            header += &format!("ngram {length}={}\n", lines.len());
            body += &format!("\\{length}-grams:\n{}", lines.concat());
        }
        let model = opened(format!("{header}{body}\\end\\\n")).unwrap();
        let words: Vec<usize> = (0..700).map(|_| rng.random_range(0..4)).collect();
        let text: String = words.iter().map(|word| format!("w{word} ")).collect();
        for (at, score) in model.score_sentence(&text).iter().enumerate() {
            prop_assert_eq!(score.log10_prob(), back_off(&entries, &words[(at + 1).saturating_sub(order)..=at]));
        }
        check_batches(&model, &text);
    }

    #[test]
    fn a_garbled_file_never_panics(edits in prop::collection::vec((0..SMALL.len(), prop::sample::select(&b"\\\n\t 0-19ab=<\xff"[..])), 1..4)) {
        let mut bytes = SMALL.as_bytes().to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(model) = opened(bytes) {
            prop_assert!(!model.score(model.state_after("a"), WordId(1)).0.log10_prob().is_nan());
        }
    }
}

/// The file was written by the first release, from `a b a c`. It must never change.
#[test]
fn stored_arpa_keeps_its_tokenizer_and_its_answers() {
    let model = opened(include_bytes!("format-1.arpa")).unwrap();
    assert_eq!(
        (model.info().tokenizer, model.info().sentence_markers),
        (Tokenizer::BasicEnglish, false)
    );
    // Witten-Bell: `a` is followed twice, by two words, and p(b) = (1 + 3 / 4) / (4 + 3).
    let scores = model.score_sentence("A B");
    assert!((scores.last().unwrap().prob() - (1.0 + 2.0 * 0.25) / 4.0).abs() < 1e-6);
}
