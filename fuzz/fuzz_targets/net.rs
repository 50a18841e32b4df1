//! Hugin NET files.

#![no_main]

use credence_fuzz::{networks, start};

const DIALECT: &str = r#"class c { inputs = ();
discrete node a { states = ("" ""); state_values = (0 1 2); }
node b { label = "50%"; states = ("x" "y"); } % a comment
potential (a) { model_data = (); data = ( 80 20 ); }
potential (b | a) { } }"#;

libfuzzer_sys::fuzz_target!(init: start("net", || networks::seeds("seed.net", DIALECT)), |text: &str| {
    networks::check(text, "copy.net");
});
