//! UAI model files.

#![no_main]

use credence_fuzz::{networks, start};

const DIALECT: &str = r#"MARKOV 3 2 2 1 3 2 0 1 1 2 0 4 1 2 3 1e300 1 5 1 2"#;

libfuzzer_sys::fuzz_target!(init: start("uai", || networks::seeds("seed.uai", DIALECT)), |text: &str| {
    networks::check(text, "copy.uai");
});
