//! The binary format, whole and damaged.

use lm::{Model, Sampler, Smoothing, Text, Tokenizer, Trainer};
use rand::RngExt;

use crate::{check_error, fit, opened, prose, rng, saved, with_file};

#[test]
fn a_stored_model_keeps_its_tokenizer_and_its_answers() {
    let text = prose(1, 200, 3000).to_uppercase();
    for (method, name) in
        Smoothing::ALL.into_iter().zip(["m.lm", "m.gz", "m.zst"].into_iter().cycle())
    {
        let model =
            fit(&Trainer::new(3).tokenizer(Tokenizer::BasicEnglish).smoothing(method), &text);
        let read = opened(saved(&model, name)).unwrap();
        assert_eq!(read.info(), model.info());
        assert_eq!(
            read.evaluate(&Text::new(&text)).unwrap(),
            model.evaluate(&Text::new(&text)).unwrap()
        );
        assert_eq!(read.evaluate(&Text::new(&text)).unwrap().unknown_words(), 0);
    }
}

/// The file was written by the first release of format 1, from `stored_text`. It must never change.
#[test]
fn format_1_opens_with_the_same_answers() {
    let stored = opened(include_bytes!("format-1.lm")).unwrap();
    let fresh = fit(&Trainer::new(3), stored_text());
    for line in stored_text().lines().chain(["7 the never a-word-longer-than-sixteen-bytes"]) {
        for (stored, fresh) in
            stored.score_sentence(line).into_iter().zip(fresh.score_sentence(line))
        {
            assert_eq!(stored.ngram_length(), fresh.ngram_length());
            assert!((stored.log10_prob() - fresh.log10_prob()).abs() < 1e-6);
        }
    }
}

fn stored_text() -> String {
    (1..=60).map(|number| format!("the {number} a-word-longer-than-sixteen-bytes\n")).collect()
}

#[test]
fn any_changed_byte_and_any_cut_is_found() {
    let bytes = saved(&fit(&Trainer::new(3), "a b c\nb c d"), "m");
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(opened(changed).is_err(), "byte {at}");
        assert!(
            with_file(&bytes[..at], |path| Model::load_unverified(path)).is_err(),
            "cut at {at}"
        );
    }
    check_error(opened(&bytes[..bytes.len() - 1]), "model is damaged: it has");
    check_error(opened([&bytes[..8], &[3], &bytes[9..]].concat()), "the format version is 3");
    check_error(
        opened("mmap lm http://kheafield.com/code format version 5\n\0"),
        "shorter than its header says",
    );
}

#[test]
fn unverified_damage_never_crashes() {
    let text = prose(2, 120, 1500);
    let bytes = saved(&fit(&Trainer::new(4), &text), "m");
    let mut rng = rng(3);
    for round in 0..300 {
        let mut changed = bytes.clone();
        for _ in 0..1 + round {
            let at = rng.random_range(600..bytes.len() - 8);
            changed[at..at + 1 + round % 8].fill([0, 0xff, rng.random()][round % 3]);
        }
        with_file(changed, |path| {
            let model = Model::load_unverified(path).unwrap();
            check_error(model.verify(), "does not match its checksum");
            assert_eq!(model.evaluate(&Text::new(&text)).unwrap().words(), 1500);
            assert!(
                Sampler::new(&model).sentence(model.state_after(&text), 5, &mut rng).len() <= 5
            );
            assert!(model.top_next(model.sentence_start(), 5).len() <= 5);
            assert_eq!(model.vocabulary().iter().count(), model.vocabulary().len());
            check_error(model.save(path.with_extension("arpa")), "damaged");
        });
    }
}

#[test]
fn saving_over_an_open_model_leaves_it_whole() {
    with_file(saved(&fit(&Trainer::new(2), "a b"), "m"), |path| {
        let old = Model::load(path).unwrap();
        fit(&Trainer::new(1), "c").save(path).unwrap();
        old.verify().unwrap();
        assert_eq!((old.order(), Model::load(path).unwrap().order()), (2, 1));
    });
}

#[test]
fn writing_into_an_open_model_never_gives_a_wrong_score() {
    let bytes = saved(&fit(&Trainer::new(2), "a b"), "m");
    with_file(&bytes, |path| {
        let mut file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        let (copied, mapped) = (Model::load(path).unwrap(), Model::load_unverified(path).unwrap());
        let before = mapped.evaluate(&Text::new("a b")).unwrap();
        std::io::Write::write_all(&mut file, &vec![0; bytes.len()]).unwrap();
        assert_eq!(copied.evaluate(&Text::new("a b")).unwrap(), before);
        check_error(mapped.evaluate(&Text::new("a b")), "was overwritten");
        let documents = lm::Documents::new(&mapped);
        check_error(documents.for_each(&Text::new("a"), |_| panic!("scored")), "was overwritten");
        check_error(mapped.save(path.with_extension("copy")), "was overwritten");
    });
}
