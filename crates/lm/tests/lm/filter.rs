//! Bounds from a sample, the measures beside perplexity, and records.

use lm::{BadRecords, Bounds, Documents, Text, Tokenizer, Trainer, Warning};
use rand::seq::SliceRandom;

use crate::{check_error, fit, prose, rng, with_file};

#[test]
fn bounds_like_a_sample_keep_its_kind_and_no_junk() {
    // Each word of this language is followed by one of a few others.
    let language = |seed, words| {
        let mut last = 0;
        let next = |step: &str| {
            last = (last * 7 + step[1..].parse::<usize>().unwrap() * 13 + 1) % 307;
            format!("w{last}")
        };
        Vec::from_iter(prose(seed, 30, words).split_whitespace().map(next))
    };
    let model = fit(&Trainer::new(3), language(0, 40_000).join(" "));
    let (documents, good) =
        (Documents::new(&model), Vec::from_iter((1..=300).map(|seed| language(seed, 80))));
    let score = |all: &[Vec<String>]| {
        Vec::from_iter(all.iter().map(|words| documents.score(words.join(" "))))
    };
    let bounds = Bounds::like(&score(&good[..100]), 0.95).unwrap();
    let kept = |all: &[Vec<String>]| score(all).iter().filter(|one| bounds.admit(one)).count();
    assert!(kept(&good[..100]) >= 95 && kept(&good[100..]) >= 184, "{bounds:?}");
    let mut shuffled = good.clone();
    shuffled.iter_mut().for_each(|words| words.shuffle(&mut rng(0)));
    let repeated = Vec::from_iter(
        good.iter().map(|words| Vec::from_iter(words[..8].iter().cycle().take(80).cloned())),
    );
    assert_eq!((kept(&shuffled), kept(&repeated)), (0, 0));
    check_error(Bounds::like(&score(&good[..3]), 0.95), "has 3 documents");
}

#[test]
fn the_measures_are_those_of_their_definitions() {
    let [own, general] = ["a b c\na b d", "d c b a e"].map(|text| fit(&Trainer::new(2), text));
    let scored = Documents::new(&own).against(&general).unwrap().score("a b c a b c a");
    // The second `a b c` and `b c a` repeat, of seven words and the end.
    assert_eq!(scored.repetition(), 2.0 / 8.0);
    let alone = |word| f64::from(own.score(lm::State::EMPTY, own.word_id(word)).0.log10_prob());
    let unigrams: f64 = "a b c a b c a </s>".split(' ').map(alone).sum();
    assert!(
        (scored.context_gain() - (scored.log10_prob() - unigrams) / 2f64.log10() / 8.0).abs()
            < 1e-6
    );
    let other = Documents::new(&general).score("a b c a b c a").bits_per_token();
    assert!(
        (scored.cross_entropy_difference().unwrap() - (scored.bits_per_token() - other)).abs()
            < 1e-9
    );
}

#[test]
fn text_that_is_split_otherwise_gets_a_warning() {
    let word =
        |word: &str| String::from_iter(word.bytes().map(|b| char::from(b % 26 + b'a'))) + "en";
    let words = Vec::from_iter(prose(1, 900, 9000).split_whitespace().map(word));
    let with = |end: &str| words.chunks(8).map(|words| words.join(" ") + end).collect::<String>();
    let warnings = |tokenizer, train: &str, text: &str| {
        let model = fit(&Trainer::new(2).tokenizer(tokenizer), train);
        let documents = Documents::new(&model);
        documents.warnings(&documents.score_all(&[text]).unwrap()[0])
    };
    let (raw, apart) = (with(".\n"), with(" .\n"));
    let attached = |in_model| {
        [Warning::OtherTokenization { tokens: "words with punctuation attached", in_model }]
    };
    assert_eq!(warnings(Tokenizer::Words, &apart, &raw), attached(false));
    assert_eq!(warnings(Tokenizer::Words, &raw, &apart), attached(true));
    assert_eq!(warnings(Tokenizer::Words, &apart.to_uppercase(), &apart).len(), 1);
    assert_eq!(warnings(Tokenizer::Words, &raw[..9000], &raw), []);
    assert_eq!(warnings(Tokenizer::Text, &apart[..9000], &raw.to_uppercase()), []);
}

#[test]
fn nested_fields_are_found_and_bad_records_set_aside() {
    let records = r#"{"page": {"body": "a b", "n": 1}}
{"page": {"bdy": "a"}}
{"page.body": "c"}
{"page": null}
{"page": {"body": "d"#;
    with_file(records, |path| {
        let text = Text::file(path).field("page.body");
        check_error(
            Trainer::new(2).count(&text),
            "line 2: the record has no field `page.body`; did you mean `page.bdy`?",
        );
        let pile = BadRecords::create(path.with_file_name("bad")).unwrap();
        assert_eq!(Trainer::new(2).count(&text.set_aside(&pile)).unwrap().words(), 3);
        assert_eq!(pile.commit().unwrap(), Some(Warning::RecordsSetAside(2)));
        let bad = std::fs::read_to_string(path.with_file_name("bad")).unwrap();
        assert!(bad.lines().eq(records.lines().skip(1).step_by(3)));
    });
}

#[test]
fn a_small_model_does_not_select_what_neither_model_knows() {
    let [small, large] =
        ["the tide turns".into(), prose(1, 5000, 20_000)].map(|text| fit(&Trainer::new(2), text));
    let documents = Documents::new(&small).against(&large).unwrap();
    let difference = |text: &str| documents.score(text).cross_entropy_difference().unwrap();
    assert!(difference("the tide turns") < 0.0 && difference(&"qx zzv ".repeat(20)) > 0.5);
    let other = fit(&Trainer::new(2).tokenizer(Tokenizer::Text), "a");
    check_error(Documents::new(&small).against(&other), "the second has the tokenizer text");
}

#[test]
fn bad_records_replace_neither_an_input_nor_an_output() {
    let model = fit(&Trainer::new(2), "a b");
    with_file("{\"text\": \"a\"}", |path| {
        let (text, output) = (
            |pile| Text::file(path).set_aside(&BadRecords::create(pile).unwrap()),
            path.with_extension("out"),
        );
        check_error(model.evaluate(&text(path)), "would be overwritten");
        let all = Bounds::default();
        check_error(
            Documents::new(&model).filter(&text(&output), &all, &output, None),
            "would be overwritten",
        );
    });
}
