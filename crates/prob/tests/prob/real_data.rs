//! Published networks and their answers.

use std::path::PathBuf;

use prob::{Data, Engine, FactorGraph, Learner, Prior};
use serde_json::Value;

use crate::common::assert_close;

/// The networks for which no answers were published. Any other's missing file fails the test.
const WITHOUT_ANSWERS: [&str; 8] = [
    "aima-alarm",
    "aima-wet-grass",
    "chest_clinic",
    "dog-problem",
    "golf",
    "hugin_experience",
    "hugin_industrial",
    "hugin_unnormalised",
];

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CREDENCE_DATA").expect("CREDENCE_DATA is set")).join(name)
}

/// The files of a folder under `networks` whose names end in `ending`, each with its stem.
fn files(folder: &str, ending: &str) -> Vec<(String, PathBuf)> {
    let paths =
        data("networks").join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let named =
        |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(ending)?.into(), path));
    let files: Vec<_> = paths.filter_map(named).collect();
    assert!(!files.is_empty());
    files
}

fn text(name: &str) -> String {
    String::from_utf8(credence_files::read(data(name)).unwrap()).unwrap()
}

#[test]
#[ignore = "needs --data"]
fn every_network_opens_gives_its_answers_and_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    // The other formats' copies are rounded.
    for (format, ending, tolerance) in
        [("bif", ".bif", 1e-9), ("net", ".net", 1e-5), ("xmlbif", ".xml", 1e-5)]
    {
        for (name, path) in files(format, &format!("{ending}.gz")) {
            println!("{}", path.display());
            let engine = Engine::new(FactorGraph::load(&path).unwrap());
            let copy = folder.path().join(format!("{name}{ending}"));
            engine.graph().save(&copy).unwrap();
            assert!(FactorGraph::load(&copy).unwrap() == *engine.graph());

            let answers = format!("networks/answers/{name}.json");
            if WITHOUT_ANSWERS.contains(&&*name) {
                assert_eq!(engine.query().exact().unwrap().ln_evidence(), 0.0);
                continue;
            }
            for case in
                serde_json::from_str::<Value>(&text(&answers)).unwrap()["cases"].as_array().unwrap()
            {
                let evidence = case["evidence"].as_object().unwrap().iter();
                let query = engine
                    .query()
                    .observe_all(evidence.map(|(name, state)| (name, state.as_str().unwrap())));
                let posterior = query.exact().unwrap();
                assert_close(
                    &[posterior.ln_evidence()],
                    &[case["log_evidence"].as_f64().unwrap()],
                    tolerance,
                );
                for (index, (name, states)) in
                    case["marginals"].as_object().unwrap().iter().enumerate()
                {
                    let alone = (index == 0).then(|| query.marginal(name).unwrap());
                    for (state, p) in states.as_object().unwrap() {
                        let found = posterior.probability(name, state).unwrap();
                        let again = alone
                            .as_ref()
                            .map_or(found, |table| table.probability([state]).unwrap());
                        assert_close(&[found, again], &[p.as_f64().unwrap(); 2], tolerance);
                    }
                }
            }
        }
    }
}

#[test]
#[ignore = "needs --data"]
fn every_uai_instance_gives_the_published_digits() {
    for (name, path) in files("uai", ".uai.gz") {
        println!("{name}");
        let graph = FactorGraph::load(&path).unwrap();
        let evidence =
            graph.load_evidence(data(&format!("networks/uai/{name}.uai.evid.gz"))).unwrap();
        let posterior = graph.query().observe_all(evidence).exact().unwrap();
        let published = |kind| -> Vec<f64> {
            let text = text(&format!("networks/uai/{name}.uai.{kind}.gz"));
            text.split_whitespace().skip(1).map(|word| word.parse().unwrap()).collect()
        };
        let rows = posterior.iter().flat_map(|(_, row)| [&[row.len() as f64], row].concat());
        assert_close(&rows.collect::<Vec<_>>(), &published("MAR")[1..], 1e-6);
        let log10 = posterior.ln_evidence() / std::f64::consts::LN_10;
        assert_eq!(format!("{log10:.5e}"), format!("{:.5e}", published("PR")[0]));
    }
}

#[test]
#[ignore = "needs --data"]
fn learning_alarm_scores_at_least_as_well_as_bnlearn() {
    let (truth, table) = (
        FactorGraph::load(data("networks/bif/alarm.bif.gz")).unwrap(),
        data("tables/alarm20k.csv.gz"),
    );
    let fit = truth.fit(&Data::read_for(&truth, &table).unwrap(), Prior::None).unwrap();
    assert_close(&[fit.bic], &[-210_846.0], 0.5);
    assert!(
        Learner::new().prior(Prior::None).learn(&Data::read(&table).unwrap()).unwrap().bic
            >= -212_057.0
    );
}

#[test]
#[ignore = "needs --data"]
fn tables_with_gaps_and_measurements_are_learnt() {
    for (name, missing) in [("vote", 392), ("mushroom", 2480), ("penguins", 19), ("anes96", 0)] {
        let table = Data::read(data(&format!("tables/{name}.csv.gz"))).unwrap();
        let [fit, unconnected] =
            [usize::MAX, 0].map(|most| Learner::new().max_parents(most).learn(&table).unwrap());
        assert!(table.missing() == missing && fit.converged && fit.bic > unconnected.bic, "{name}");
    }
}
