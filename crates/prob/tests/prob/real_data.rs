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

fn marginals(name: &str) -> prob::Posterior {
    FactorGraph::load(data(&format!("networks/{name}.gz"))).unwrap().query().exact().unwrap()
}

#[track_caller]
fn check_answers(posterior: &prob::Posterior, answers: &str, tolerance: f64) {
    let answers: Value =
        serde_json::from_str(&text(&format!("networks/{answers}.answer.json"))).unwrap();
    for (name, states) in answers["marginals"].as_object().unwrap() {
        for (state, p) in states.as_object().unwrap() {
            assert_close(
                &[posterior.probability(name, state).unwrap()],
                &[p.as_f64().unwrap()],
                tolerance,
            );
        }
    }
}

#[test]
#[ignore = "needs --data"]
fn xdsl_and_dsc_give_the_answers_of_their_twins_in_bif() {
    for (name, twin) in
        [("xdsl/Hepar_II.xdsl", "bif/hepar2.bif"), ("dsc/arcticwaters.dsc", "dsc/arcticwaters.bif")]
    {
        let posterior = marginals(name);
        for (variable, row) in marginals(twin).iter() {
            assert_close(posterior.of(variable.name()).unwrap(), row, 1e-6);
        }
    }
    check_answers(&marginals("dsc/alarm.dsc"), "dsc/alarm", 1e-6);
}

/// The stored answers are pyAgrum's, which lets the first parent vary fastest where GeNIe lets the
/// last. So they are those of the same files marked as aGrUM's own.
#[test]
#[ignore = "needs --data"]
fn xdsl_gives_pyagrums_answers_if_it_is_read_in_pyagrums_order() {
    for (name, path) in files("xdsl", ".xdsl.gz") {
        let text = credence_files::read_text(path, u64::MAX)
            .unwrap()
            .replace("<genie ", "<genie app=\"aGrUM\" /><genie ");
        // pyAgrum does not renormalise alarm's rows, which miss 1 by up to 1e-4.
        let tolerance = if name == "alarm" { 1e-4 } else { 1e-7 };
        check_answers(
            &FactorGraph::parse(&text).unwrap().query().exact().unwrap(),
            &format!("xdsl/{name}"),
            tolerance,
        );
    }
}

#[test]
#[ignore = "needs --data"]
fn dne_gives_the_beliefs_that_netica_stored() {
    let mut checked = 0;
    for (name, _) in files("dne", ".dne.gz").into_iter().filter(|file| file.0 != "EMTask1a") {
        let posterior = marginals(&format!("dne/{name}.dne"));
        for node in text(&format!("networks/dne/{name}.dne.gz")).split("\nnode ").skip(1) {
            let Some((_, belief)) = node.split_once("belief = (") else { continue };
            let belief =
                belief.split_once(')').unwrap().0.split(',').map(|p| p.trim().parse().unwrap());
            assert_close(
                posterior.of(node.split_once(' ').unwrap().0).unwrap(),
                &Vec::from_iter(belief),
                1e-6,
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 7);
}

/// The bounds are the better of pyAgrum 3.3.1's MIIC and bnlearn 5.1's tabu search on these samples.
#[test]
#[ignore = "needs --data"]
fn learnt_structures_are_as_near_the_truth_as_the_peers() {
    for (name, bound) in [("asia", 3), ("alarm", 73), ("insurance", 152), ("hailfinder", 174)] {
        let truth = FactorGraph::load(data(&format!("networks/bif/{name}.bif.gz"))).unwrap();
        let distance = |seed| {
            let learnt =
                Learner::new().learn(&truth.query().sample(5000, seed).unwrap()).unwrap().graph;
            learnt.structure().cpdag().compare(&truth.structure().cpdag()).unwrap().distance()
        };
        assert!((1..=5).map(distance).sum::<usize>() <= bound, "{name}");
    }
}

#[test]
#[ignore = "needs --data"]
fn classifiers_rank_at_least_as_well_as_pyagrums() {
    for (name, target, least) in [("pima", "Outcome", 0.838), ("german", "credit_risk", 0.728)] {
        let table = |part| data(&format!("tables/classify/{name}.{part}.csv.gz"));
        let graph = Learner::new()
            .target(target)
            .learn(&Data::read(table("train")).unwrap())
            .unwrap()
            .graph;
        let test =
            prob::Cases::open(&graph, table("test"), None).unwrap().into_test_data().unwrap();
        assert!(
            graph.evaluate(&test, Some(target)).unwrap().classification.unwrap().auc.unwrap()
                > least,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs --data"]
fn arc_strengths_on_sachs_are_near_bnlearns() {
    let table = Data::read(data("tables/sachs_discrete.tsv.gz")).unwrap();
    let strengths = Learner::new().bootstrap(&table, 50, || ()).unwrap();
    let theirs = text("tables/sachs_discrete.bnlearn_boot.csv").replace('"', "");
    let gaps = Vec::from_iter(theirs.lines().skip(1).map(|line| {
        let cells = Vec::from_iter(line.split(','));
        let ours = strengths
            .arcs()
            .into_iter()
            .find(|arc| [arc.from, arc.to].iter().all(|end| cells[..2].contains(end)));
        (ours.map_or(0.0, |arc| arc.strength) - cells[2].parse::<f64>().unwrap()).abs()
    }));
    let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
    assert!(mean < 0.1, "{mean}");
}
