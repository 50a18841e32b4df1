//! `lm`'s binary models, behind their checksums.

#![no_main]

use credence_fuzz::{file_of, ngrams, start};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds =
        ngrams::seeds("seed.lm", |trainer, text, path| trainer.fit_and_save(text, path));
    seeds.extend(ngrams::seeds("seed.lm", |trainer, text, path| {
        trainer
            .fit_and_save(text, path)
            .and_then(|_| lm::Converter::new().bits(3).convert(path, path))
    }));
    seeds
}

libfuzzer_sys::fuzz_target!(init: start("binary", seeds), |bytes: &[u8]| {
    if let Ok(model) = lm::Model::load(file_of(&ngrams::with_checksums(bytes, false))) {
        ngrams::exercise(&model);
    }
});
