//! ARPA files.

#![no_main]

use credence_fuzz::{file_of, ngrams, scratch, start, written};

fn seeds() -> Vec<Vec<u8>> {
    ngrams::seeds("seed.arpa", |trainer, text, path| trainer.fit_and_save(text, path))
}

libfuzzer_sys::fuzz_target!(init: start("arpa", seeds), |bytes: &[u8]| {
    let Ok(model) = lm::Model::load(file_of(bytes)) else { return };
    // Under the lowest cap, entries take the way that leads over the disk.
    let converter = lm::Converter::new().memory(lm::MIN_MEMORY);
    match converter.convert(scratch("input"), scratch("capped")) {
        Ok(_) => {
            let capped = std::fs::read(scratch("capped")).unwrap();
            assert!(capped == written("free", |path| model.save(path)));
        }
        Err(error) => assert!(matches!(error, lm::Error::TooLarge(_)), "{error}"),
    }
    let again = ngrams::exercise(&model).expect("it saves").expect("it reads back");
    assert_eq!(again.info(), model.info());
});
