//! Microsoft's DSC files.

#![no_main]

use credence_fuzz::{networks, start};

const SEED: &str = r#"belief network "n" service { cost: fix = 4; }
node a { name: "A"; type: discrete[2] = { "x", "y" }; position: (6, 4); }
node b { type = discrete [ 2 ] { x, y }; }
node c { type: discrete[2] = { "x", "y" }; }
probability(a) { 0.8, 0.2; }
probability(b | a) { ("y"): 0.3, 0.7; default: 1, 0; }
probability(c | a, b) { function: max; (0, 0): 0.9, 0.1; (1, 0): 0.5, 0.5; (0, 1): 0.4, 0.6; }"#;

libfuzzer_sys::fuzz_target!(init: start("dsc", || vec![SEED.into()]), |text: &str| {
    networks::check(text, "copy.bif");
});
