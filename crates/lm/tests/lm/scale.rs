//! The memory cap and the threads change nothing in a model.

use std::sync::{Arc, Mutex};

use lm::{Converter, MIN_MEMORY, Smoothing, Stage, Text, Trainer};

use crate::{check_error, fit, on_threads, prose, saved, with_file};

/// The saved model's bytes, and whether the text was counted in several runs.
fn train(trainer: &Trainer, text: &str, name: &str) -> (Vec<u8>, bool) {
    let folder = tempfile::tempdir().unwrap();
    let merged = Arc::new(Mutex::new(false));
    let flag = merged.clone();
    let trainer = trainer.clone().temp_dir(folder.path()).on_progress(move |progress| {
        assert!(progress.total.is_none_or(|total| progress.done <= total));
        *flag.lock().unwrap() |= progress.stage == Stage::Merging;
    });
    trainer.fit_and_save(&Text::new(text), folder.path().join(name)).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "a temporary file is left");
    (std::fs::read(folder.path().join(name)).unwrap(), *merged.lock().unwrap())
}

#[test]
fn the_lowest_cap_gives_the_same_bytes() {
    // Enough that the trigrams and 4-grams take several windows each.
    let text = prose(8, 90_000, 900_000);
    let held_out = Text::new(&text[..20_000]);
    let cases = [
        (Trainer::new(5), "m.lm"),
        (
            Trainer::new(4).smoothing(Smoothing::Katz).prune([0, 0, 1]).sentence_markers(false),
            "m.arpa",
        ),
        (Trainer::new(2).tune_on(held_out), "m.arpa"),
    ];
    for (trainer, name) in cases {
        let (free, merged) = on_threads(3, || train(&trainer, &text, name));
        assert!(!merged);
        let (capped, merged) =
            on_threads(1, || train(&trainer.clone().memory(MIN_MEMORY), &text, name));
        assert!(merged);
        assert!(free == capped, "{trainer:?}");
    }
}

#[test]
fn a_vocabulary_may_take_most_of_the_cap() {
    // 11 MB of words, for which there is no room twice.
    let text: String = (0..280_000).map(|word| format!("{word:040} ")).collect();
    let trainer = Trainer::new(2);
    let capped = train(&trainer.clone().memory(MIN_MEMORY), &text, "m.lm").0;
    assert!(capped == train(&trainer, &text, "m.lm").0);
}

#[test]
fn a_vocabulary_that_cannot_fit_is_an_error() {
    let text: String = (0..400_000).map(|word| format!("{word:040} ")).collect();
    check_error(
        Trainer::new(2).memory(MIN_MEMORY).count(&Text::new(&text)),
        "do not fit under the memory cap of 32 MB",
    );
}

#[test]
fn tuning_that_cannot_fit_is_an_error() {
    let text: String = (0..280_000).map(|word| format!("{word:040} ")).collect();
    let trainer = Trainer::new(2).memory(MIN_MEMORY).tune_on(Text::new(&text));
    check_error(trainer.fit(&Text::new(&text)), "tuning does not fit under the memory cap");
}

fn converted(arpa: impl AsRef<[u8]>, memory: usize) -> lm::Result<Vec<u8>> {
    with_file(arpa, |path| {
        Converter::new().memory(memory).convert(path, path.with_extension("lm"))?;
        Ok(std::fs::read(path.with_extension("lm")).unwrap())
    })
}

#[test]
fn arpa_converts_to_the_same_bytes_under_the_lowest_cap() {
    // Enough for several windows of trigrams, and several buckets.
    let arpa = saved(&fit(&Trainer::new(4), prose(8, 90_000, 800_000)), "m.arpa");
    let arpa = String::from_utf8(arpa).unwrap();
    let mut lines: Vec<_> = arpa.lines().collect();
    lines.split_mut(|line| !line.starts_with('-')).for_each(<[_]>::reverse);
    let arpa = lines.join("\n");
    assert!(converted(&arpa, MIN_MEMORY).unwrap() == converted(&arpa, usize::MAX).unwrap());
}

#[test]
fn a_binary_converts_to_the_same_arpa_under_the_lowest_cap() {
    let (trainer, text) = (Trainer::new(4), prose(8, 90_000, 800_000));
    let found = with_file(train(&trainer, &text, "m.lm").0, |path| {
        Converter::new().memory(MIN_MEMORY).convert(path, path.with_extension("arpa")).unwrap();
        std::fs::read(path.with_extension("arpa")).unwrap()
    });
    assert!(found == train(&trainer, &text, "m.arpa").0);
}

#[test]
fn faults_in_arpa_are_found_under_a_cap_too() {
    let arpa = |bigrams: &str| {
        format!(
            "\\data\\\nngram 1=2\nngram 2=2\nngram 3=1\n\\1-grams:\n-1 a\n-1 b\n\
             \\2-grams:\n{bigrams}\n\\3-grams:\n-1 a b a\n\\end\\\n"
        )
    };
    check_error(converted(arpa("-1 a b\n-1 a b"), MIN_MEMORY), "has `a b` twice");
    check_error(converted(arpa("-1 a a\n-1 b a"), MIN_MEMORY), "raise the memory cap to 33 MB");
    converted(arpa("-1 a a\n-1 b a"), 33_000_000).unwrap();
}
