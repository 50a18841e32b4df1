//! Counting shards apart, and merging their parts.

use std::path::Path;

use lm::{MIN_MEMORY, Part, Smoothing, Text, Tokenizer, Trainer};
use proptest::prelude::*;
use rand::RngExt;

use crate::{check_error, fit, prose, rng, saved, seeded, with_file};

/// Deals the lines of `text` out to `shards` at random, and counts each.
fn count(trainer: &Trainer, text: &str, shards: usize, folder: &Path) -> Vec<Part> {
    let (mut texts, mut rng) = (vec![String::new(); shards], rng(1));
    text.lines().for_each(|line| texts[rng.random_range(0..shards)] += &format!("{line}\n"));
    let count = |(index, text): (usize, &String)| {
        let path = folder.join(format!("{index}.{}", ["part", "zst"][index % 2]));
        trainer.count_part(&Text::new(text), &path).unwrap();
        Part::open(path).unwrap()
    };
    texts.iter().enumerate().map(count).collect()
}

#[track_caller]
fn check(trainer: &Trainer, text: &str, shards: usize) {
    let folder = tempfile::tempdir().unwrap();
    let (parts, path) = (count(trainer, text, shards, folder.path()), folder.path().join("m"));
    trainer.merge_and_save(&parts, &path).unwrap();
    assert!(std::fs::read(path).unwrap() == saved(&fit(trainer, text), "m"), "{trainer:?}");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_split_gives_the_model_of_the_whole(
        seed: u64,
        order in 1..=7usize,
        length in 1..1500usize,
        shards in 1..6usize,
        markers: bool,
        tokenizer in prop::sample::select(&Tokenizer::ALL[..]),
        method in prop::sample::select(&Smoothing::ALL[1..]),
    ) {
        let text = prose(seed, 200, length).replace("w3 ", "<unk> ").replace(" w4 ", " \u{feff}w4 ");
        let trainer = Trainer::new(order).sentence_markers(markers).tokenizer(tokenizer);
        let trainer = trainer.smoothing(method);
        let limited = match seed % 4 {
            0 => trainer,
            1 => trainer.vocabulary_size(9),
            2 => trainer.vocabulary(["w1", "w", "w7", "never"]),
            _ => trainer.prune([2]),
        };
        check(&limited, &text, shards);
    }
}

#[test]
fn parts_merge_under_the_lowest_cap() {
    check(&Trainer::new(4).memory(MIN_MEMORY), &prose(8, 50_000, 600_000), 3);
}

#[test]
fn a_part_that_was_counted_otherwise_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let parts = count(&Trainer::new(3), "a b c", 1, folder.path());
    let found = "0.part: it was counted with order 3, the tokenizer words and markers, and not";
    for trainer in [
        Trainer::new(2),
        Trainer::new(3).tokenizer(Tokenizer::Characters),
        Trainer::new(3).sentence_markers(false),
    ] {
        check_error(trainer.merge(&parts), found);
    }
    let empty = count(&Trainer::new(3), "", 2, folder.path());
    check_error(Trainer::new(3).merge(&empty), "the text of 2 parts is empty");
    check_error(Trainer::new(3).merge(&parts), "0.part: it was replaced");
    check_error(Part::open("-"), "a part must be a file");
}

fn merged(bytes: impl AsRef<[u8]>) -> lm::Result<lm::Model> {
    let trainer = Trainer::new(3);
    with_file(bytes, |path| trainer.estimate(&trainer.merge(&[Part::open(path)?])?)?.to_model())
}

/// The file was written by the first release of format 1. It must never change.
const STORED: &[u8] = include_bytes!("format-1.part");

#[test]
fn format_1_gives_the_same_model() {
    let fresh = fit(&Trainer::new(3), "a b c\nb c d\na b c");
    assert!(saved(&merged(STORED).unwrap(), "m") == saved(&fresh, "m"));
}

#[test]
fn any_changed_byte_and_any_cut_is_found() {
    for at in 0..STORED.len() {
        let mut changed = STORED.to_vec();
        changed[at] ^= 1 << (at % 8);
        check_error(merged(changed), "model");
        check_error(merged(&STORED[..at]), "model is damaged: it is cut short");
    }
    check_error(merged(STORED.repeat(2)), "it goes on after its end");
    check_error(merged("the tide turns"), "this is no file of partial counts");
}

#[test]
fn damage_behind_a_sound_checksum_never_crashes() {
    let content = 20 + u32::from_le_bytes(STORED[12..16].try_into().unwrap()) as usize;
    let mut messages = String::new();
    for (at, byte) in (content..STORED.len() - 4).flat_map(|at| [(at, 0), (at, 3), (at, 0xff)]) {
        let mut changed = STORED.to_vec();
        changed[at] = byte;
        let (rest, checksum) = changed.split_last_chunk_mut().unwrap();
        *checksum = crc32fast::hash(&rest[content..]).to_le_bytes();
        messages.extend(merged(changed).err().map(|error| error.to_string()));
    }
    assert!(
        messages.contains("without its suffix") && messages.contains("disagree with its header")
    );
}
