//! Netica's DNE files.

#![no_main]

use credence_fuzz::{networks, start};

const SEED: &str = r#"bnet n { visual V { f = font {size= 9;}; };
define node S { states = (on, off); statetitles = ("On", ""); };
node k { kind = CONSTANT; equation = "k = 1"; };
node a { discrete = FALSE; levels = (-INFINITY, 5, 9); parents = (b); functable = (7, #0); };
node b { numstates = 2; probs = (0.5, 0.5); title = "B \
	\| c"; comment = "d"; delays = (0); visual V { center = (6, 4); }; };
node c (S) { parents = (a); probs = ((0.9, 0.1), (@undef, *)); // ;
}; };"#;

libfuzzer_sys::fuzz_target!(init: start("dne", || vec![SEED.into()]), |text: &str| {
    networks::check(text, "copy.net");
});
