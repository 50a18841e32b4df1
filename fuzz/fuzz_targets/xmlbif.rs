//! XMLBIF files.

#![no_main]

use credence_fuzz::{networks, start};

const DIALECT: &str = r#"<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ENTITY e "x"> <!ENTITY t "<TABLE>0.5 0.5</TABLE>"> ]>
<BIF><NETWORK>
<VARIABLE><NAME>a</NAME><OUTCOME>&e;</OUTCOME><OUTCOME><![CDATA[y]]></OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.8 <!-- y --> 0.2</TABLE></DEFINITION>
</NETWORK></BIF>"#;

libfuzzer_sys::fuzz_target!(init: start("xmlbif", || networks::seeds("seed.xml", DIALECT)), |text: &str| {
    networks::check(text, "copy.xml");
});
