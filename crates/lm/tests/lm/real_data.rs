//! WikiText-2, and models that other programs wrote. The references are KenLM 0.3.0's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lm::{Bounds, Converter, Documents, Evaluation, Model, Text, Tokenizer, Trainer};
use rand::seq::SliceRandom;
use serde_json::Value;

use crate::scoring::check_batches;
use crate::{converted, fit, opened, perplexity, rng, saved};

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CREDENCE_DATA").expect("CREDENCE_DATA is set")).join(name)
}

fn read(name: &str) -> String {
    String::from_utf8(credence_files::read(data(name)).unwrap()).unwrap()
}

fn wikitext(split: &str) -> String {
    read(&format!("wikitext-2/wiki.{split}.tokens.gz"))
}

#[test]
#[ignore = "needs --data"]
fn wikitext_has_kenlms_perplexities_in_14_bytes_an_ngram() {
    let [train, test] = ["train", "test"].map(|split| wikitext(split).replace("<unk>", "_unk_"));
    for (order, expected) in (2..).zip([269.8573, 230.8863, 226.0502, 224.8116]) {
        let model = fit(&Trainer::new(order), &train);
        let report = model.evaluate(&Text::new(&test)).unwrap();
        assert_eq!((report.tokens(), report.unknown_words()), (244_102, 0));
        assert!((report.perplexity() / expected - 1.0).abs() < 1e-4, "{}", report.perplexity());
        let ngrams: u64 = model.info().ngrams.iter().sum();
        assert!(order < 5 || ngrams == 5_760_820);
        assert!(model.size_in_bytes() as u64 <= 14 * ngrams);
    }
}

#[test]
#[ignore = "needs --data"]
fn wikitext_does_not_let_gibberish_through() {
    let model = fit(&Trainer::new(3), wikitext("train"));
    let gibberish = "xq zzkv qqj wvv ".repeat(20);
    assert!(model.evaluate(&Text::new(&gibberish)).unwrap().perplexity() < 20.0);
    let documents = Documents::new(&model);
    assert!(
        documents.score(&gibberish).perplexity()
            > 1000.0 * documents.score(wikitext("test")).perplexity()
    );
}

/// The weights of each n-gram of a file that has tabs between its fields.
fn entries(arpa: &str) -> BTreeMap<&str, [f32; 2]> {
    let fields = arpa
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>())
        .filter(|fields| fields.len() > 1);
    fields
        .map(|fields| {
            (
                fields[1],
                [fields[0], fields.get(2).unwrap_or(&"0")].map(|text| text.parse().unwrap()),
            )
        })
        .collect()
}

#[test]
#[ignore = "needs --data"]
fn entries_match_lmplz() {
    let ours = String::from_utf8(saved(
        &Trainer::new(3).fit_file(data("arpa/wt40.txt")).unwrap(),
        "m.arpa",
    ))
    .unwrap();
    let theirs = read("arpa/lmplz-wt40-3.arpa");
    let (ours, theirs) = (entries(&ours), entries(&theirs));
    assert!(ours.keys().eq(theirs.keys()));
    let gaps = ours
        .values()
        .flatten()
        .zip(theirs.values().flatten())
        .map(|(ours, theirs)| (ours - theirs).abs());
    let worst = gaps.fold(0.0, f32::max);
    assert!(worst < 2e-4, "{worst}");
}

#[test]
#[ignore = "needs --data"]
fn every_other_toolkits_model_opens() {
    let paths = data("arpa").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let models: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|end| end != "md" && end != "txt"))
        .collect();
    assert_eq!(models.len(), 15);
    for path in models {
        let model = Model::load(&path).unwrap();
        // The file's own lines hold each of its n-grams.
        let text = String::from_utf8(credence_files::read(&path).unwrap()).unwrap();
        let report = model.evaluate(&Text::new(&text)).unwrap();
        assert!(
            report.log10_prob().is_finite() && report.unknown_words() < report.words(),
            "{path:?}"
        );
        assert_eq!(
            opened(saved(&model, "m.arpa")).unwrap().evaluate(&Text::new(&text)).unwrap(),
            report,
            "{path:?}"
        );
        check_batches(&model, &text);
    }
}

fn records(name: &str) -> Vec<Value> {
    read(name).lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs --data"]
fn kenlms_files_give_kenlms_scores() {
    let cases = records("kenlm/kenlm-scores.jsonl");
    assert!(cases.len() > 200);
    for case in cases {
        let (name, text) = (case["model"].as_str().unwrap(), case["text"].as_str().unwrap());
        let model = Model::load(data("kenlm").join(name)).unwrap();
        let is_near = |found: f32, expected: &Value| {
            (f64::from(found) - expected.as_f64().unwrap()).abs() < 1e-5
        };
        let converted = (name.contains("trie") && model.vocabulary().has_words())
            .then(|| opened(saved(&model, "m.lm")).unwrap());
        for model in converted.iter().chain([&model]) {
            for (markers, key) in [(true, "score"), (false, "no_markers")] {
                let scores = model.score_tokens(text.as_bytes(), markers, markers);
                assert!(
                    is_near(scores.iter().map(|score| score.log10_prob()).sum(), &case[key]),
                    "{name}: {text}"
                );
            }
            let words =
                text.split(|c| matches!(c, ' ' | '\t'..='\r')).filter(|word| !word.is_empty());
            let words = words.chain(["</s>"]);
            let mut state = model.sentence_start();
            for (word, expected) in words.zip(case["full_scores"].as_array().unwrap()) {
                let score;
                (score, state) = model.score(state, model.word_id(word));
                assert!(is_near(score.log10_prob(), &expected[0]), "{name}: {word} in {text}");
                assert_eq!(score.is_unknown(), expected[2]);
                // KenLM's files add the suffixes that the ARPA file lacks, and count those as matches.
                assert!(
                    score.ngram_length() == expected[1] || name == "holes3.arpa",
                    "{name}: {text}"
                );
            }
        }
    }
}

/// The checksums are those of the pieces of sentencepiece 0.2.3, between spaces, with a document a line.
#[test]
#[ignore = "needs --data"]
#[cfg(feature = "subwords")]
fn sentencepiece_gives_its_own_pieces() {
    let labelled = records("documents/labelled.jsonl.gz");
    let texts = ["wikipedia", "chinese"].map(|name| read(&format!("documents/{name}.txt.gz")));
    let documents = labelled.iter().filter_map(|record| record["text"].as_str());
    for (preset, expected) in [
        (None, 0xc23c_2693),
        (Some(lm::Normalization::Ccnet), 0x49e8_a2e1),
        (Some(lm::Normalization::Datatrove), 0x748d_d6cc),
    ] {
        let tokenizer =
            Tokenizer::from_file(data("documents/wikitext-2.sp.model.gz"), preset).unwrap();
        let all = texts.iter().flat_map(|text| text.lines()).chain(documents.clone());
        let lines = Vec::from_iter(all.map(|text| tokenizer.tokenize(text).join(&b' ')));
        assert_eq!(crc32fast::hash(&lines.join(&b'\n')), expected, "{preset:?}");
    }
}

#[test]
#[ignore = "needs --data"]
fn the_manuals_filter_keeps_prose_and_drops_junk() {
    let labelled = records("documents/labelled.jsonl.gz");
    for train in [read("documents/wikipedia.txt.gz"), wikitext("train")] {
        let model = fit(&Trainer::new(5).tokenizer(Tokenizer::Text), train);
        let (documents, mut kinds) = (Documents::new(&model), BTreeMap::<_, Vec<_>>::new());
        for record in &labelled {
            let kind = record["label"].as_str().unwrap().split(':').next().unwrap();
            kinds.entry(kind).or_default().push(documents.score(record["text"].as_str().unwrap()));
        }
        let good = kinds.remove("good").unwrap();
        for third in 0..3 {
            let part = |is_sample: bool| {
                Vec::from_iter(
                    (0..good.len()).filter(|at| (at % 3 == third) == is_sample).map(|at| good[at]),
                )
            };
            let bounds = Bounds::like(&part(true), lm::DEFAULT_KEEP).unwrap();
            let kept = |all: &[Evaluation]| {
                all.iter().filter(|one| bounds.admit(one)).count() as f64 / all.len() as f64
            };
            assert!(kept(&part(true)) >= 0.95 && kept(&part(false)) >= 0.92, "{bounds:?}");
            assert!(kept(&Vec::from_iter(kinds.values().flatten().copied())) <= 0.03);
            assert!(kinds.values().all(|junk| kept(junk) <= 0.1));
        }
    }
}

#[test]
#[ignore = "needs --data"]
fn chinese_scores_better_than_its_scrambles() {
    let text = read("documents/chinese.txt.gz");
    let (test, train): (Vec<_>, Vec<_>) = text.lines().enumerate().partition(|(at, _)| at % 5 == 0);
    let train: String = train.into_iter().flat_map(|(_, line)| [line, "\n"]).collect();
    let model = fit(&Trainer::new(5).tokenizer(Tokenizer::Text), train);
    let is_better = |&&(seed, line): &&(usize, &str)| {
        let mut scrambled = Vec::from_iter(line.chars());
        scrambled.shuffle(&mut rng(seed as u64));
        let [real, scrambled] = [line.into(), String::from_iter(scrambled)]
            .map(|text| Documents::new(&model).score(text));
        real.perplexity() < scrambled.perplexity()
    };
    assert!(100 * test.iter().filter(is_better).count() >= 99 * test.len());
}

#[test]
#[ignore = "needs --data"]
fn wikitext_shrinks_at_little_cost() {
    let [train, test] = ["train", "test"].map(|split| wikitext(split).replace("<unk>", "_unk_"));
    let model = fit(&Trainer::new(5), &train);
    let (small, bytes) = converted(&model, Converter::new().bits(8), "q.lm").unwrap();
    // That is the size of KenLM's trie with `-q 8 -a 255`.
    assert!(bytes <= 25_600_000, "{bytes}");
    assert!((perplexity(&small, &test) / perplexity(&model, &test) - 1.0).abs() < 0.005);
    let by_counts = fit(&Trainer::new(5).prune([0, 1]), &train);
    let by_entropy =
        converted(&model, Converter::new().max_size(by_counts.size_in_bytes() as u64), "p.lm")
            .unwrap()
            .0;
    assert!(perplexity(&by_entropy, &test) < perplexity(&by_counts, &test));
}
