//! Text and JSON Lines, through each tokenizer.

#![no_main]

use std::sync::LazyLock;

use credence_fuzz::{ngrams, start};
use lm::{Documents, Model, Text, Tokenizer, Trainer};

static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let fit = |tokenizer| Trainer::new(3).tokenizer(tokenizer).fit(&Text::new(ngrams::TEXT));
    Tokenizer::ALL.map(|tokenizer| fit(tokenizer).unwrap()).into()
});

fn seeds() -> Vec<Vec<u8>> {
    let json = r#"{"id": [1, {}], "text": "a b\nc \ud83d"}"#;
    [ngrams::TEXT, "\u{feff}It's <br /> É, \"so\".\r\n<s> a </s>", json].map(Vec::from).into()
}

libfuzzer_sys::fuzz_target!(init: start("text", seeds), |bytes: &[u8]| {
    let (model, text) = (&MODELS[bytes.len() % MODELS.len()], Text::new(bytes));
    for documents in [Documents::new(model), Documents::new(model).json_field("text")] {
        _ = documents.for_each(&text, |document| {
            let mut tokens = 0;
            document.for_each_token(|_| {
                tokens += 1;
                lm::Result::Ok(())
            })?;
            assert_eq!(tokens, document.evaluation.tokens());
            lm::Result::Ok(())
        });
    }
    let trainer = Trainer::new(2).tokenizer(model.info().tokenizer).memory(lm::MIN_MEMORY);
    if let Ok(counts) = trainer.count(&text) {
        // Training drops the markers within a line, and scoring keeps them.
        let scored = model.evaluate(&text).unwrap().words();
        assert!(counts.words() == scored || (counts.words() < scored && bytes.contains(&b'>')));
    }
});
