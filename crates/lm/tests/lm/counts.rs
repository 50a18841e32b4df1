//! Counting, and the vocabulary.

use lm::{Counts, Text, Trainer, WordId};
use proptest::prelude::*;

use crate::plain::Plain;
use crate::{check_error, prose, seeded};

fn count(trainer: Trainer, text: &str) -> Counts {
    trainer.count(&Text::new(text)).unwrap()
}

fn words(counts: &Counts) -> String {
    let words: Vec<_> =
        counts.vocabulary().iter().map(|(_, word)| String::from_utf8_lossy(word)).collect();
    words.join(" ")
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn counts_match_a_plain_count(seed: u64, order in 1..=lm::MAX_ORDER, size in 1..200usize, length in 1..600usize, markers: bool) {
        let text = prose(seed, size, length);
        let counts = count(Trainer::new(order).sentence_markers(markers), &text);
        let mut distinct = vec![0; order];
        distinct[0] = 1; // `<unk>`
        for (ngram, &expected) in &Plain::count(&text, order, markers).counts {
            let ids: Vec<_> = ngram.iter().map(|word| counts.vocabulary().id(word)).collect();
            prop_assert_eq!(counts.count(&ids).unwrap(), expected);
            distinct[ngram.len() - 1] += 1;
        }
        prop_assert_eq!(counts.distinct(), distinct);
        prop_assert_eq!(counts.words(), length as u64);
    }
}

#[test]
fn ids_go_by_falling_count_then_by_code_point() {
    let text = "é z b b a Z <unk> <unk> <unk> internationalists internationalism";
    let expected = "<unk> b Z a internationalism internationalists z é";
    assert_eq!(words(&count(Trainer::new(1).sentence_markers(false), text)), expected);
    let counts = count(Trainer::new(2), text);
    assert_eq!(words(&counts), format!("{expected} </s> <s>"));
    assert_eq!(counts.vocabulary().id("never"), WordId::UNKNOWN);
    assert_eq!(counts.count(&[WordId::UNKNOWN; 2]).unwrap(), 2);
}

#[test]
fn a_limited_vocabulary_counts_the_rest_as_unknown() {
    let check = |trainer: Trainer, kept: &str, unknown: u64| {
        let counts = count(trainer, "a b a c a b d");
        assert_eq!(words(&counts), format!("<unk> {kept} </s> <s>"));
        assert_eq!(counts.count(&[WordId::UNKNOWN]).unwrap(), unknown);
    };
    check(Trainer::new(2).vocabulary_size(3), "a b c", 1);
    check(Trainer::new(2).min_count(2), "a b", 2);
    check(Trainer::new(2).prune([2]), "a", 4);
    check(Trainer::new(2).vocabulary(["e", "d", "b", "b", "<s>", "<unk>"]), "b d e", 4);
}

#[test]
fn followers_and_their_total_leave_out_line_ends_without_markers() {
    let counts = count(Trainer::new(2).sentence_markers(false), "a b a c a b a\nc");
    let [a, b, c] = ["a", "b", "c"].map(|word| counts.vocabulary().id(word));
    assert_eq!(counts.followers(&[a]).unwrap(), [(b, 2), (c, 1)]);
    assert_eq!((counts.count(&[a]).unwrap(), counts.count_after(&[a]).unwrap()), (4, 3));
    assert_eq!(counts.count(&[b, c]).unwrap(), 0);
    check_error(counts.count(&[a, b, a]), "n-grams of 3 words were not counted");
}
