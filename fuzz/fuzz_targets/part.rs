//! Files of partial counts, behind their checksums.

#![no_main]

use credence_fuzz::{file_of, ngrams, start};
use lm::{Part, Smoothing, Trainer};

fn seeds() -> Vec<Vec<u8>> {
    ngrams::seeds("seed.part", |trainer, text, path| trainer.count_part(text, path))
}

libfuzzer_sys::fuzz_target!(init: start("part", seeds), |bytes: &[u8]| {
    let Ok(part) = Part::open(file_of(&ngrams::with_checksums(bytes, true))) else { return };
    let trainer = Trainer::new(part.order())
        .tokenizer(part.tokenizer())
        .sentence_markers(part.sentence_markers())
        .smoothing(Smoothing::ALL[bytes.len() % Smoothing::ALL.len()])
        .memory(lm::MIN_MEMORY);
    if let Ok(counts) = trainer.merge(&[part])
        && let Ok(estimate) = trainer.estimate(&counts)
    {
        _ = estimate.to_model().unwrap().evaluate(&lm::Text::new(ngrams::TEXT));
    }
});
