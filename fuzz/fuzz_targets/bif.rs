//! BIF files.

#![no_main]

use credence_fuzz::{networks, start};

const DIALECT: &str = r#"// a comment
network "n" { property "a; b" ; }
variable "a" { type discrete[2] { "x" "y" }; property position = (1, 2) ; }
variable b { /* } */ type discrete[2] { very low, high }; }
probability ( "b" "a" ) { table 0.1 0.8 0.9 0.2 ; }
probability ( a ) { default .8 2e-1; }"#;

libfuzzer_sys::fuzz_target!(init: start("bif", || networks::seeds("seed.bif", DIALECT)), |text: &str| {
    networks::check(text, "copy.bif");
});
