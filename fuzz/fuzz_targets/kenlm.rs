//! KenLM's binary files.

#![no_main]

use std::path::Path;

use credence_fuzz::{file_of, ngrams, start};

fn seeds() -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/lm/tests/lm/kenlm");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let models = paths.filter(|path| path.extension().is_some_and(|ending| ending == "bin"));
    models.map(|path| std::fs::read(path).unwrap()).collect()
}

libfuzzer_sys::fuzz_target!(init: start("kenlm", seeds), |bytes: &[u8]| {
    if let Ok(model) = lm::Model::load(file_of(bytes)) {
        model.score_sentences(&["the ferry leaves the quay at noon and the boats come in"]);
        ngrams::exercise(&model);
    }
});
