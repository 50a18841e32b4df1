//! Tokenizers, and text as people really save it.

use lm::{Text, Tokenizer, Trainer, WordId};
use proptest::prelude::*;

use crate::{check_error, fit, prose, saved, seeded};

#[track_caller]
fn check(tokenizer: Tokenizer, text: &[u8], expected: &[u8]) {
    assert_eq!(
        tokenizer.tokenize(text).join(&b'|').escape_ascii().to_string(),
        expected.escape_ascii().to_string()
    );
}

#[test]
fn tokenizers_split_as_documented() {
    check(Tokenizer::Words, b" Tide\tand\0wind,\r\n\x0bx\x0c\xff", b"Tide|and|wind,|x|\xff");
    check(Tokenizer::Words, b"<s> a </s> <s>b </so <unk>", b"a|b|</so|<unk>");
    check(Tokenizer::Words, b"\xef\xbb\xbfa \xef\xbb\xbf", b"a|\xef\xbb\xbf");
    check(
        Tokenizer::BasicEnglish,
        b"You can now install TorchText using pip!",
        b"you|can|now|install|torchtext|using|pip|!",
    );
    check(Tokenizer::BasicEnglish, b"A\xff\"B<BR />c;d", b"a\xffb|c|d");
    check(
        Tokenizer::Characters,
        b" a\xc3\xa9  \xe9\xe8 <unk> </s>",
        b"a|\xc3\xa9|<sp>|\xe9|\xe8|<sp>|<unk>",
    );
    let tokens = Tokenizer::Characters.tokenize("né ici");
    assert_eq!(Tokenizer::Characters.join(tokens.iter().map(Vec::as_slice)), "né ici".as_bytes());
    check_error("basic_englsh".parse::<Tokenizer>(), "did you mean `basic_english`?");
}

/// The steps of torchtext's tokenizer, one after the other.
fn basic_english(line: &str) -> Vec<Vec<u8>> {
    let mut line = line
        .to_lowercase()
        .replace('\'', " ' ")
        .replace('"', "")
        .replace('.', " . ")
        .replace("<br />", " ");
    for mark in [",", "(", ")", "!", "?"] {
        line = line.replace(mark, &format!(" {mark} "));
    }
    let line = line.replace([';', ':'], " ");
    let tokens = line.split(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c));
    tokens.filter(|token| !token.is_empty()).map(|token| token.into()).collect()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn words_match_a_plain_split(parts in prop::collection::vec((0..90usize, 0..6usize), 0..12)) {
        let part = |&(length, end): &(usize, usize)| [vec![b'a' + length as u8; length], vec![b" \t\r\n\0\xff"[end]]].concat();
        let text: Vec<u8> = parts.iter().flat_map(part).collect();
        let expected: Vec<_> = text.split(|byte| b" \t\r\n\0".contains(byte)).filter(|word| !word.is_empty()).collect();
        prop_assert_eq!(Tokenizer::Words.tokenize(&text), expected);
    }

    #[test]
    fn basic_english_matches_its_steps(parts in prop::collection::vec(prop::sample::select(&[
        "a", "Z", "Σ", "İ", "É", " ", "\u{a0}", "\u{85}", "\u{1c}", "\u{b}", "'", "\"", ".", ",", "(", "?", ";", ":",
        "<br />", "<BR", "/>", "<",
    ][..]), 0..24)) {
        let line = parts.concat();
        prop_assert_eq!(Tokenizer::BasicEnglish.tokenize(&line), basic_english(&line), "{:?}", line);
    }
}

#[test]
fn every_way_of_saving_gives_the_same_model() {
    let clean = prose(1, 50, 400).trim_end().to_owned() + "\n";
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\n\u{feff}"),
        clean.trim_end().into(),
        clean.replace('\n', " \n\n\t\n "),
        clean.lines().map(|line| format!("<s> {line} </s>\n")).collect(),
        clean.lines().map(|line| format!("\u{feff}<s>{line}</s>\r\n")).collect(),
        clean.replace(' ', "\x0c"),
    ];
    for tokenizer in Tokenizer::ALL {
        let trainer = Trainer::new(3).tokenizer(tokenizer);
        let model = fit(&trainer, &clean);
        let (bytes, report) = (saved(&model, "m"), model.evaluate(&Text::new(&clean)).unwrap());
        for (index, variant) in variants.iter().enumerate() {
            assert!(saved(&fit(&trainer, variant), "m") == bytes, "{tokenizer}, variant {index}");
            assert_eq!(
                model.evaluate(&Text::new(variant)).unwrap(),
                report,
                "{tokenizer}, variant {index}"
            );
        }
    }
}

#[test]
fn several_packed_files_are_one_text() {
    let folder = tempfile::tempdir().unwrap();
    let parts =
        [("a.txt", "the tide turns"), ("b.gz", "the wind\n"), ("c.txt", ""), ("d.zst", "turns")];
    parts
        .iter()
        .for_each(|(name, text)| credence_files::write(folder.path().join(name), text).unwrap());
    let files = Text::files(parts.map(|(name, _)| folder.path().join(name)));
    let whole = fit(&Trainer::new(3), "the tide turns\nthe wind\nturns\n");
    assert!(saved(&Trainer::new(3).fit(&files).unwrap(), "m") == saved(&whole, "m"));
}

#[test]
fn stray_bytes_keep_words_apart() {
    let model = fit(&Trainer::new(2), b"caf\xe9 caf\xe8 caf\xe9 caf\xef\xbf\xbd");
    let ids = [&b"caf\xe9"[..], b"caf\xe8", b"caf\xef\xbf\xbd"].map(|word| model.word_id(word));
    assert_eq!(ids, [1, 2, 3].map(WordId));
    assert_eq!(crate::opened(saved(&model, "m.arpa")).unwrap().word_id(b"caf\xe8"), WordId(2));
}

#[test]
fn a_line_longer_than_a_block_is_counted_whole() {
    let line = "ab <br /> c ".repeat(60_000);
    for (tokenizer, words) in [
        (Tokenizer::Words, 240_000),
        (Tokenizer::BasicEnglish, 120_000),
        (Tokenizer::Characters, 719_999),
    ] {
        let trainer = Trainer::new(3).tokenizer(tokenizer);
        let counts = trainer.count(&Text::new(&line)).unwrap();
        assert_eq!((counts.sentences(), counts.words()), (1, words), "{tokenizer}");
        assert_eq!(counts.count(&counts.word_ids("c ab")[..2]).unwrap(), 59_999, "{tokenizer}");
        assert_eq!(fit(&trainer, &line).evaluate(&Text::new(&line)).unwrap().tokens(), words + 1);
    }
}

#[test]
fn text_that_cannot_serve_is_an_error() {
    for empty in ["", "\n \r\n", "\u{feff}", "<s> </s>\n"] {
        check_error(
            Trainer::new(2).fit(&Text::new(empty)),
            "the text is empty: it holds no words to train on",
        );
        check_error(fit(&Trainer::new(2), "a").evaluate(&Text::new(empty)), "no words to score");
    }
    check_error(Trainer::new(2).fit(&Text::new(b"\xff\xfea\0b\0")), "UTF-16");
    check_error(Trainer::new(2).fit(&Text::new("a b\rc\r")), "lines end in CR alone");
    check_error(Trainer::new(2).fit_file("no-such-file.txt"), "cannot read no-such-file.txt");
}

#[test]
fn files_that_are_no_text_are_refused() {
    let model = fit(&Trainer::new(2), "a b");
    let wide = |encode: fn(u16) -> [u8; 2]| "the tide\n".encode_utf16().flat_map(encode).collect();
    let tar = |magic: &[u8]| [&[0; 257], magic].concat();
    let files: [(Vec<u8>, _); 9] = [
        (b"BZh91AY&SY\x01 x".into(), "unpack it"),
        (b"\xfd7zXZ\0\0 x".into(), "unpack it"),
        (b"PK\x03\x04 x".into(), "unpack it"),
        (tar(b"ustar  \0"), "unpack it"),
        (tar(b"ustar\x0000"), "unpack it"),
        (saved(&model, "m"), "a binary model"),
        (include_bytes!("format-1.part").into(), "partial counts"),
        (wide(u16::to_le_bytes), "UTF-16"),
        (wide(u16::to_be_bytes), "UTF-16"),
    ];
    for (file, expected) in files {
        check_error(Trainer::new(2).fit(&Text::new(&file)), expected);
        check_error(model.evaluate(&Text::new(&file)), expected);
    }
    for text in ["BZh9 starts it", "PK and PAR1", "PAR1 x", "a\0b\0c"] {
        assert_eq!(model.evaluate(&Text::new(text)).unwrap().sentences(), 1);
    }
}

#[test]
fn a_marker_within_a_line_is_scored_as_a_token() {
    let model = fit(&Trainer::new(3), "a b\nb a");
    let ids = ["a", "</s>", "<s>", "b"].map(|word| model.word_id(word));
    let expected: f64 =
        model.score_ids(&[ids]).as_flattened().iter().map(|s| f64::from(s.log10_prob())).sum();
    for line in ["a </s> <s> b", "<s>a</s><s>b</s>"] {
        assert_eq!(model.word_ids(line), ids);
        assert_eq!(model.evaluate(&Text::new(line)).unwrap().log10_prob(), expected);
    }
}

#[test]
fn text_without_spaces_needs_a_tokenizer() {
    for text in [
        "今天的天气很好。\n明天的天气不好。\n",
        "きょうはとてもいいてんきです\n",
        "วันนี้อากาศดีมากเราไปสวนกัน\n",
    ] {
        let refused = Trainer::new(3).fit(&Text::new(text));
        assert!(matches!(refused, Err(lm::Error::Unsegmented { .. })), "{text}");
        assert!(Trainer::new(3).tokenizer(Tokenizer::Words).fit(&Text::new(text)).is_ok());
    }
    for text in [
        "今天 的 天气 很 好 。",
        "วันนี้ อากาศ ดี มาก",
        "오늘은 날씨가 아주 좋습니다",
        "The sign on the old gate of the park said 今天的天气很好 in red",
    ] {
        assert!(Trainer::new(3).fit(&Text::new(text)).is_ok(), "{text}");
    }
}

#[test]
fn a_model_is_not_saved_over_its_text() {
    crate::with_file("a b", |path| {
        check_error(Trainer::new(2).fit_and_save(&Text::file(path), path), "would be overwritten");
        check_error(Trainer::new(2).count_part(&Text::file(path), path), "would be overwritten");
        assert_eq!(std::fs::read(path).unwrap(), b"a b");
    });
}

#[test]
fn raw_text_in_any_script_is_folded_and_split() {
    for (text, expected) in [
        ("It’s “ＷＩＤＥ”—ﬁne, cafe\u{301}!", "it|'|s|\"|wide|\"|-|fine|,|café|!"),
        ("co\u{ad}op\u{a0}3.5km ٤٢ <s>x <unk>", "coop|0|.|0km|00|x|<unk>"),
        ("ΟΔΟΣ οδος STRASSE Straße", "οδοσ|οδοσ|strasse|strasse"),
        ("東京ｶﾞスtower。", "東|京|ガ|ス|tower|。"),
        ("ที่นี่ हिन्दी 한국어 བོད་སྐད", "ที่|นี่|हिन्दी|한국어|བོད|་|སྐད"),
    ] {
        check(Tokenizer::Text, text.as_bytes(), expected.as_bytes());
    }
    check(Tokenizer::Text, b"Caf\xe9, x", b"caf\xe9|,|x");
}

#[test]
fn a_decoder_gets_the_scores_of_the_tokenized_sentence() {
    let model =
        fit(&Trainer::new(3).tokenizer(Tokenizer::Text), "the tide isn't high\nat 12 it turns");
    assert_eq!(model.word_id("The"), model.word_id("the"));
    assert_eq!(model.word_id("47"), model.word_id("00"));
    let (mut sum, mut state) = (0.0, model.sentence_start());
    for word in ["The", "Tide", "isn’t", "low"] {
        let (log10_prob, next) = model.score_text(state, word);
        (sum, state) = (sum + log10_prob, next);
    }
    sum += model.score(state, model.word_id("</s>")).0.log10_prob();
    let whole = lm::Documents::new(&model).score("The Tide isn’t low").log10_prob();
    assert!((f64::from(sum) - whole).abs() < 1e-5);
}
