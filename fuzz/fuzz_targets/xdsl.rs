//! GeNIe's XDSL files.

#![no_main]

use credence_fuzz::{networks, start};

const DIALECT: &str = r#"<smile><nodes>
<cpt id="a"><state id="x" label="X" /><state id="" /><intervals>0 1 2</intervals>
<probabilities>0.8 0.2</probabilities><property id="credence_index">1</property></cpt>
<deterministic id="b"><state id="x" /><state id="y" /><parents>a</parents>
<resultingstates>y x</resultingstates></deterministic>
<noisymax id="c"><state id="x" /><state id="y" /><parents>a b</parents><strengths>1 0 0 1</strengths>
<parameters>0.6 0.4 0 1 0.2 0.8 0 1 0.1 0.9</parameters><property id="credence_reversed" /></noisymax>
</nodes><extensions><genie app="GeNIe"><node id="a"><name>A</name><position>1 2 3 4</position>
<comment>c</comment></node></genie></extensions></smile>"#;

libfuzzer_sys::fuzz_target!(init: start("xdsl", || networks::seeds("seed.xdsl", DIALECT)), |text: &str| {
    networks::check(text, "copy.xdsl");
});
