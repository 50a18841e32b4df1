//! WikiText-2, and models that other programs wrote. The references are KenLM 0.3.0's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lm::{Documents, Model, Text, Trainer};

use crate::scoring::check_batches;
use crate::{fit, opened, saved};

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
