//! Files that the first release wrote. They must never change, and always give these answers.

use std::path::{Path, PathBuf};

use prob::{Data, FactorGraph};

use crate::common::assert_close;

fn stored(ending: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/prob/stored/flag").with_extension(ending)
}

#[test]
fn each_format_gives_the_same_answer() {
    let named = FactorGraph::load(stored("bif")).unwrap();
    assert_eq!(named.variables()[1].states(), ["NA", "high, \"é\""]);
    for ending in ["bif", "xml", "net", "uai"] {
        let graph = FactorGraph::load(stored(ending)).unwrap();
        assert!(ending == "uai" || graph == named, "{ending}");
        let query = graph.query().observe_all(graph.load_evidence(stored("uai.evid")).unwrap());
        let (wind, joint) = (graph.ids().next().unwrap(), [0.1125, 0.121875, 0.1]);
        assert_close(query.marginal(wind).unwrap().values(), &joint.map(|p| p / 0.334375), 1e-12);
    }
}

#[test]
fn a_sample_keeps_its_states() {
    let data = Data::read_for(&FactorGraph::load(stored("bif")).unwrap(), stored("csv")).unwrap();
    assert_eq!((data.rows(), data.missing()), (4, 0));
    assert_eq!(data.row(0).flatten().collect::<Vec<_>>(), ["<5", "high, \"é\"", "=up"]);
}
