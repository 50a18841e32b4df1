//! Evidence files, by name and as UAI.

#![no_main]

use std::sync::LazyLock;

use credence_fuzz::{networks, start, written};
use prob::FactorGraph;

static GRAPH: LazyLock<FactorGraph> = LazyLock::new(networks::network);

fn seeds() -> Vec<Vec<u8>> {
    let named = "# seen\nwind=>=7.5\r\n TIDE = Low";
    let evidence = GRAPH.parse_evidence(named, "seed").unwrap();
    vec![named.into(), written("seed", |path| GRAPH.save_evidence(path, &evidence))]
}

libfuzzer_sys::fuzz_target!(init: start("evidence", seeds), |text: &str| {
    for (id, state) in GRAPH.parse_evidence(text, "input").unwrap_or_default() {
        assert!(state.0 < GRAPH[id].states().len());
    }
});
