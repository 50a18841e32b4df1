//! Learnt networks on cases that training did not have.

use prob::{Cases, Data, FactorGraph, Learner, Warning};

use crate::common::assert_close;
use crate::learning::file;

/// A network that was learnt from `table`, saved as `name` and loaded again.
fn learnt(table: &str, name: &str) -> FactorGraph {
    let folder = tempfile::tempdir().unwrap();
    let fit = Learner::new().learn(&Data::read(file(table)).unwrap()).unwrap();
    fit.graph.save(folder.path().join(name)).unwrap();
    FactorGraph::load(folder.path().join(name)).unwrap()
}

#[test]
fn what_training_never_saw_is_possible_and_a_target_is_no_evidence() {
    let rows =
        "0,0,a,a\n1,1,a,a\n0,0,b,b\n1,1,b,b\n".repeat(4) + "0,1,a,a\n1,0,a,a\n0,1,b,b\n1,0,b,b\n";
    for name in ["m.bif", "m.xml", "m.net"] {
        let graph = learnt(&format!("x,y,u,v\n{}", rows.repeat(10)), name);
        let (y, table) = (graph.id("y").unwrap(), file("x,u,v,y\n1,a,a,0\n1,a,b,1\n2,a,a,what\n"));
        let mut cases = Cases::open(&graph, &table, None).unwrap().hold_out(&[y]);
        let evidence: Vec<_> = cases.by_ref().map(|case| case.unwrap().evidence.unwrap()).collect();
        let answers = graph.query().targets([y]).batch(&evidence).into_iter();
        let found: Vec<_> = answers.map(|answer| answer.unwrap().of(y).unwrap()[1]).collect();
        assert_close(&found, &[0.8, 0.8, 0.5], 0.005);
        let warnings = cases.warnings();
        assert!(
            matches!(&warnings[..], [Warning::HeldOutColumns(_), Warning::UnseenCategory { text, .. }] if text == "2")
        );
    }
}

#[test]
fn a_number_far_outside_the_training_range_gets_a_warning() {
    let grams: String = (27..=63).map(|hundreds| format!("{hundreds}00\n")).collect();
    for name in ["m.bif", "m.xml", "m.net"] {
        let graph = learnt(&format!("mass\n{grams}"), name);
        for (value, is_far) in
            [(3.2, true), (-999.0, true), (9000.0, true), (2500.0, false), (6500.0, false)]
        {
            let warning =
                Warning::OutOfRange { variable: "mass".into(), value, range: [2700.0, 6300.0] };
            let expected = Vec::from_iter(is_far.then_some(warning));
            let table = file(&format!("mass\n4000\n{value}\n"));
            assert_eq!(Data::read_for(&graph, &table).unwrap().warnings(), expected);
            assert_eq!(graph.query().observe("mass", value).warnings(), expected);
            let evidence = graph.parse_evidence(&format!("mass={value}"), "e").unwrap();
            assert_eq!(evidence.warnings(), expected);
        }
    }
    // A file that records no range still has the edges of its bins.
    let mut graph = FactorGraph::new();
    graph.add_variable("mass", ["<3600", "3600..4750", ">=4750"]).unwrap();
    let warnings = [3.2, 5900.0].map(|value| graph.query().observe("mass", value).warnings().len());
    assert_eq!(warnings, [1, 0]);
}
