//! ARPA files.

#![no_main]

use credence_fuzz::{file_of, ngrams, start};

fn seeds() -> Vec<Vec<u8>> {
    ngrams::seeds("seed.arpa", |trainer, text, path| trainer.fit_and_save(text, path))
}

libfuzzer_sys::fuzz_target!(init: start("arpa", seeds), |bytes: &[u8]| {
    let Ok(model) = lm::Model::open(file_of(bytes)) else { return };
    let again = ngrams::exercise(&model).expect("it saves").expect("it reads back");
    assert_eq!(again.info(), model.info());
});
