//! SentencePiece models and tokenizer.json.

use lm::{Documents, Normalization, Part, Text, Tokenizer, Trainer, Warning};
use serde_json::json;

use crate::{check_error, fit, opened, perplexity, saved, with_file};

const PIECES: [(&str, f32); 11] = [
    ("▁t", -1.0),
    ("de", -2.0),
    ("▁ti", -3.0),
    ("▁tide", -4.0),
    ("00", -5.0),
    ("▁", -6.0),
    ("t", -7.0),
    ("i", -8.0),
    ("d", -9.0),
    ("e", -10.0),
    ("0", -11.0),
];

/// A SentencePiece model of [`PIECES`], as protocol buffers. The type 1 is unigram, and 2 BPE.
fn sentencepiece(kind: u8, normalization: Option<Normalization>) -> Tokenizer {
    let piece = |(text, score): (&str, f32), kind: u8| {
        let fields = [
            &[0x0a, text.len() as u8],
            text.as_bytes(),
            &[0x15],
            &score.to_le_bytes(),
            &[0x18, kind],
        ]
        .concat();
        [vec![0x0a, fields.len() as u8], fields].concat()
    };
    let pieces = PIECES.into_iter().flat_map(|normal| piece(normal, 1));
    let file = Vec::from_iter(
        piece(("<unk>", 0.0), 2).into_iter().chain(pieces).chain([0x12, 2, 0x18, kind]),
    );
    with_file(file, |path| Tokenizer::from_file(path, normalization)).unwrap()
}

fn split(tokenizer: Tokenizer, text: &str) -> String {
    String::from_utf8(tokenizer.tokenize(text).join(&b' ')).unwrap()
}

#[test]
fn each_kind_of_file_gives_its_pieces() {
    let text = "\u{feff} tide  tidde 東京t\r\n";
    assert_eq!(split(sentencepiece(1, None), text), "▁tide ▁ti d de ▁ 東京 t");
    assert_eq!(split(sentencepiece(2, None), text), "▁tide ▁ti d de ▁ <unk> t");
    let word_piece = json!({
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": {"[UNK]": 0, "tide": 1, "##s": 2},
        },
    });
    let tokenizer =
        with_file(word_piece.to_string(), |path| Tokenizer::from_file(path, None)).unwrap();
    assert_eq!(split(tokenizer, "Tides turn tide"), "tide ##s [UNK] tide");
    for tokenizer in [tokenizer, sentencepiece(1, None)] {
        assert_eq!(
            tokenizer.join(tokenizer.tokenize("tide tide").iter().map(Vec::as_slice)),
            b"tide tide"
        );
    }
}

#[test]
fn the_presets_normalise_as_their_pipelines_do() {
    let text = " ΟΔΟΣ naïve—«x»…\t1,5.25 ٣４\n〈İ〉 ";
    assert_eq!(Normalization::Ccnet.apply(text), "οδος naive - \"x\"...0,0.00 00<i>");
    assert_eq!(Normalization::Datatrove.apply(text), "οδος naive - \"x\"...0.0 0<i>");
}

#[test]
fn a_preset_scores_a_document_as_one_sentence_but_trains_on_its_lines() {
    let tokenizer = sentencepiece(1, Some(Normalization::Ccnet));
    let counts = Trainer::new(2).tokenizer(tokenizer).count(&Text::new("Tide 12\ntide")).unwrap();
    assert_eq!((counts.sentences(), counts.words()), (2, 4));
    let model = fit(&Trainer::new(2).tokenizer(tokenizer).vocabulary_size(2), "Tide 12\ntide");
    let (documents, score) = (Documents::new(&model), Documents::new(&model).score("TI\nDE 34"));
    assert_eq!((score.sentences(), score.tokens(), documents.unseen_word_count()), (1, 4, 1));
}

#[test]
fn models_and_parts_carry_their_tokenizer() {
    let (tokenizer, text) =
        (sentencepiece(1, Some(Normalization::Datatrove)), "Tide 12 tidde\ntide");
    let trainer = Trainer::new(2).tokenizer(tokenizer);
    let model = fit(&trainer, text);
    assert_eq!(opened(saved(&model, "m.lm")).unwrap().info().tokenizer, tokenizer);
    assert_eq!(tokenizer.saving_warning("m.arpa"), Some(Warning::TokenizerLeftOut));
    let foreign = opened(saved(&model, "m.arpa")).unwrap().with_tokenizer(tokenizer);
    assert_eq!(
        perplexity(&opened(saved(&foreign, "m.lm")).unwrap(), text),
        perplexity(&model, text)
    );
    with_file("", |path| {
        trainer.count_part(&Text::new(text), path).unwrap();
        let parts = [Part::open(path).unwrap()];
        assert_eq!(trainer.merge(&parts).unwrap().words(), 7);
        check_error(
            trainer.clone().tokenizer(sentencepiece(2, None)).merge(&parts),
            "count it again",
        );
    });
}

#[test]
fn what_is_no_tokenizer_is_an_error() {
    let open = |bytes: &str| with_file(bytes, |path| Tokenizer::from_file(path, None));
    check_error(open("some text"), "neither a tokenizer.json nor");
    check_error(open("{}"), "not a usable tokenizer.json");
    check_error(Tokenizer::chosen(Some("txet".as_ref()), None), "there is no tokenizer `txet`");
    check_error(Tokenizer::chosen(Some("en.sp.model".as_ref()), None), "cannot read en.sp.model");
    check_error(
        Tokenizer::chosen(Some("text".as_ref()), Some(Normalization::Ccnet)),
        "needs a SentencePiece",
    );
}
